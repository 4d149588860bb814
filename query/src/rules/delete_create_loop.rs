//! One name is deleted and created again and again, with no change to its owner's spec.

use std::rc::Rc;

use kinquest_model::answer::{Fact, Severity, Via};
use kinquest_model::{Span, say};

use super::parts::{Draft, Role, Rule, advice, is_made_by_hand, spec_changed};
use crate::attribution::{LONGEST_ROUND, REPEATS};
use crate::case::Case;
use crate::lives::{Life, MAX_NAMESAKES};
use crate::record::Reading;

pub const RULE: Rule =
    Rule { id: "delete-create-loop", severity: Severity::Warning, role: Role::Harm, check, page: PAGE };

/// How many of the latest rounds are read for their actors.
const SAMPLED: usize = 10;

fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    Vec::from_iter(diagnose(case, life))
}

fn parents(case: &Case, life: &Life) -> Vec<Rc<Life>> {
    let owners = case.ties.owners(life, life.until);
    if owners.is_empty() { case.ties.label_parents(life) } else { owners }
}

/// Whether `next` only repeats `life`, for the same parents with the same wishes.
fn repeats(case: &Case, life: &Life, next: &Life) -> bool {
    let owners = |life: &Life| life.shape().owners.iter().map(|owner| owner.uid.clone()).collect::<Vec<_>>();
    let changed = |parent: &Rc<Life>| {
        parent.is("cronjobs.batch")
            || parent.is("jobs.batch")
            || (parent.is_deleted_by(next.born) && !parent.exists_at(next.born))
            || spec_changed(case, parent, Span::new(life.born, next.born))
    };
    next.born - life.born <= LONGEST_ROUND
        && owners(life) == owners(next)
        && case.deletions.of(life).is_some_and(|it| {
            it.via != Via::Eviction && (!it.is_cascade() || it.via == Via::GarbageCollection)
        })
        && !parents(case, life).iter().any(changed)
}

fn diagnose(case: &Case, life: &Rc<Life>) -> Option<Draft> {
    let namesakes = case.lives.namesakes(&life.key);
    if namesakes.len() <= REPEATS {
        return None;
    }
    let is_repeat =
        |life: &Rc<Life>, next: &Rc<Life>| case.repeats.get(&next.id, || repeats(case, life, next));
    let rounds =
        namesakes.chunk_by(is_repeat).find(|run| run.contains(life)).filter(|run| run.len() > REPEATS)?;
    let (first, last) = (&rounds[0], &rounds[rounds.len() - 1]);
    let sample = &rounds[rounds.len().saturating_sub(SAMPLED)..];
    let deletes: Vec<_> =
        sample.iter().filter_map(|round| case.deletions.of(round)?.request.clone()).collect();
    let creates: Vec<_> = sample.iter().filter_map(|round| case.creations.of(round)).collect();
    // A person, a pipeline or a test that sets up or tears down again and again means to.
    let by_hand = deletes.iter().filter(|it| !it.is_controller()).count();
    if by_hand * 2 > deletes.len() || sample.iter().all(|round| is_made_by_hand(case, round)) {
        return None;
    }
    let is_cut = namesakes.len() >= MAX_NAMESAKES && *first == namesakes[0];
    let count = Fact::bounded_count(rounds.len(), if is_cut { 0 } else { usize::MAX }, "time");
    let (creators, deleters) = (advice::users(&creates), advice::users(&deletes));
    let is_one = creators == deleters;
    let sides = match (creates.is_empty(), deletes.is_empty()) {
        (_, true) => None,
        (true, _) => Some(say!(" by {}", deleters)),
        _ if is_one => Some(say!(": {} does both", deleters)),
        _ => Some(say!(": {} creates it and {} deletes it", creators, deleters)),
    };
    let statement = say!(
        "{} was created {} in {}, and deleted in between{}",
        &last.object,
        count,
        last.born - first.born,
        sides
    );
    // Requests alone show no owner, so one controller that does both may only be following its spec. And where an
    // audit log lacks the deletes, they may have been anybody's.
    let is_doubtful = (first.turns.is_empty() && is_one) || (deletes.is_empty() && !creates.is_empty());
    let last_move = last.deleted().unwrap_or(last.born);
    let is_over = case.record.now() - last_move
        > ((last.born - first.born) / rounds.len() as u32 * 3).max(case.stall_after);
    let latest = sample.iter().rev().take(3);
    let draft = Draft::new(&last.object, first.born, statement)
        .harmless_if(is_doubtful)
        .correlated_if(!deletes.is_empty())
        .ended(is_over.then(|| (last_move, say!("no further round followed"))))
        .naming(parents(case, last).iter().map(|parent| &parent.object))
        .naming(rounds.iter().rev().map(|round| &round.object))
        .citing(latest.flat_map(|round| {
            case.authors.cite_creation(round).into_iter().chain(case.deletions.cite_deletion(round))
        }))
        .next(
            deletes
                .last()
                .map(|it| advice::actor_timeline(say!("find out what makes it delete this"), it.username())),
        );
    Some(draft.next([advice::timeline(&last.object)]))
}

const PAGE: &str = r"# delete-create-loop

One name is deleted and created again and again.

Two controllers disagree on whether the object should exist, or one never finds it as it expects. Each round
looks healthy alone.

## When it fires

A name has had five lives, each within 15 minutes of the one before, with no change to its owner's spec.

## When it stays quiet

- A StatefulSet's rolling update, evictions, and the runs of a Job or a CronJob.
- A person, a pipeline or a test that creates or deletes it each time. Without an audit log, the field manager
  tells.

## Evidence it needs

The watch. An audit log adds who deletes and who creates. It is `info` where a log lacks the deletes, or shows
one controller doing both and no owner.

## What to do

- Compare two rounds with `kinquest timeline` and `kinquest show --uid`.
- Give the object one controller, or mend the comparison that makes the controller replace it.
";
