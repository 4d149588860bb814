//! One name is deleted and created again and again, with no change to its owner's spec.

use std::collections::BTreeSet;
use std::rc::Rc;

use kinquest_model::answer::{Confidence, Severity, short_user};
use kinquest_model::{Span, spoken};

use super::advice;
use super::draft::Draft;
use super::intent::{LONGEST_ROUND, REPEATS, spec_changed};
use crate::case::Case;
use crate::lives::Life;
use crate::record::Reading;
use crate::wording::listed;

/// How many of the latest rounds are read for their actors.
const SAMPLED: usize = 10;

pub fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    diagnose(case, life).into_iter().collect()
}

fn parents(case: &Case, life: &Life) -> Vec<Rc<Life>> {
    let owners = case.ties.owners(life, life.until);
    if owners.is_empty() { case.ties.label_parents(life) } else { owners }
}

/// Whether `next` only repeats `life`, for the same parents with the same wishes.
fn repeats(case: &Case, life: &Life, next: &Life) -> bool {
    {
        let owners =
            |life: &Life| life.shape().owners.iter().map(|owner| owner.uid.clone()).collect::<Vec<_>>();
        let is_periodic = |owner: &Rc<Life>| owner.is("cronjobs.batch") || owner.is("jobs.batch");
        let changed = |parent: &Rc<Life>| {
            is_periodic(parent)
                || parent.is_deleted_by(next.born) && !parent.exists_at(next.born)
                || spec_changed(case, parent, Span::new(life.born, next.born))
        };
        next.born - life.born <= LONGEST_ROUND
            && owners(life) == owners(next)
            && case.deletions.of(life).is_some_and(|it| {
                !it.is_cascade() || it.via == kinquest_model::answer::Via::GarbageCollection
            })
            && !parents(case, life).iter().any(changed)
    }
}

fn diagnose(case: &Case, life: &Rc<Life>) -> Option<Draft> {
    let namesakes = case.lives.namesakes(&life.key);
    if namesakes.len() <= REPEATS {
        return None;
    }
    let rounds = namesakes
        .chunk_by(|life, next| repeats(case, life, next))
        .find(|run| run.contains(life))
        .filter(|run| run.len() > REPEATS)?;
    let (first, last) = (&rounds[0], &rounds[rounds.len() - 1]);
    let sample = &rounds[rounds.len().saturating_sub(SAMPLED)..];
    let deletes: Vec<_> =
        sample.iter().filter_map(|round| case.deletions.of(round)?.request.clone()).collect();
    let creates: Vec<_> = sample.iter().filter_map(|round| case.creations.of(round)).collect();
    // A person or a test that sets up and tears down again and again means to.
    if !deletes.is_empty()
        && !deletes
            .iter()
            .chain(&creates)
            .any(|request| request.is_controller() && request.platform_part().is_none())
        && deletes.iter().all(|it| !it.is_controller())
    {
        return None;
    }
    let users = |requests: &[Rc<kinquest_model::Request>]| {
        listed(requests.iter().map(|it| short_user(it.username())).collect::<BTreeSet<_>>())
    };
    let mut summary = format!(
        "{} was created {} times in {}, and deleted in between",
        last.label(),
        rounds.len(),
        spoken(last.born - first.born)
    );
    match (users(&creates), users(&deletes)) {
        (_, deleters) if deleters.is_empty() => {}
        (creators, deleters) if creators.is_empty() => summary += &format!(" by {deleters}"),
        (creators, deleters) if creators == deleters => summary += &format!(": {deleters} does both"),
        (creators, deleters) => summary += &format!(": {creators} creates it and {deleters} deletes it"),
    }
    // Requests alone show no owner, so one controller that does both may only be following its spec.
    let may_follow_a_spec =
        first.turns.is_empty() && (users(&creates) == users(&deletes) || deletes.is_empty());
    let last_move = last.deleted().unwrap_or(last.born);
    let is_over = case.record.now() - last_move
        > ((last.born - first.born) / rounds.len() as u32 * 3).max(case.stall_after);
    let draft = Draft::new(&last.object, first.born, summary)
        .severity(if may_follow_a_spec { Severity::Info } else { Severity::Warning })
        .confidence(if deletes.is_empty() { Confidence::Inferred } else { Confidence::Correlated })
        .ended(is_over.then(|| (last_move, "no further round followed".to_owned())))
        .naming(parents(case, last).iter().map(|parent| &parent.object))
        .naming(rounds.iter().rev().map(|round| &round.object))
        .citing(sample.iter().rev().take(3).flat_map(|round| {
            case.authors.cite_creation(round).into_iter().chain(case.deletions.cite_deletion(round))
        }))
        .next(deletes.last().map(|request| {
            format!("find out what makes it delete this: `{}`", advice::actor_timeline(request.username()))
        }));
    Some(draft.next([advice::timeline(&last.object)]))
}
