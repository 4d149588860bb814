//! The verdict on one object.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::rc::Rc;

use kinquest_model::answer::{Blocker, Covered, Fact, Severity, State, Statement, Verdict};
use kinquest_model::question::ObjectQuestion;
use kinquest_model::{AnswerError, Span, Time, say};

use super::cause::RootCause;
use super::deletion::deletion;
use super::finalizers::finalizers;
use super::resolve::{Resolved, resolve, target};
use super::summary::summary;
use super::unexplained::unexplained;
use super::{cause, notes, ranking};
use crate::attribution::by;
use crate::case::Case;
use crate::inquiry::Inquiry;
use crate::lives::{Life, family};
use crate::record::SECOND;
use crate::rules::parts::data_fate;
use crate::rules::{Diagnosis, Examiner, Role, Rule};
use crate::waits::{Chain, ChainLink};

/// How many relatives and blockers the rules look at.
const MAX_EXAMINED: usize = 300;
const MAX_REMARKS: usize = 8;
const MAX_OTHER_LIVES: usize = 10;

pub fn why(inquiry: &Inquiry, question: &ObjectQuestion) -> Result<Verdict, AnswerError> {
    let Resolved { case, life, note: lives_note } = resolve(inquiry, target!(question))?;
    let (case, examiner) = (&*case, &inquiry.examiner);
    let at = if life.gone.is_some() { case.record.now().max(life.until) } else { life.until };
    let chain = Chain::of(&case.waits, &life, at);
    let (mut diagnoses, examined, is_partial) = diagnose(examiner, case, &life, &chain);

    let stall = case.stalls.of(&life);
    let is_stuck = stall.as_ref().is_some_and(|stall| stall.to.is_none());
    let root = cause::of_stall(examiner, case, &life).or_else(|| {
        (!is_stuck)
            .then(|| cause::of_deletion(examiner, case, &life).or_else(|| cause::among(&diagnoses, &life)))?
    });
    if let Some(RootCause { diagnosis, .. }) = &root {
        diagnoses.retain(|it| {
            (it.rank, it.subject(), &it.draft.statement)
                != (diagnosis.rank, diagnosis.subject(), &diagnosis.draft.statement)
        });
        diagnoses.insert(0, diagnosis.clone());
    }
    let end = chain.leaves().find(|wait| !wait.is_guess && !wait.is_for_service && wait.on.stamped.is_some());

    let since = life.deleted().map_or(Time::MIN, |deleted| deleted - SECOND * 5);
    let mut remarks: Vec<_> =
        case.remarks.about(&life, Span::new(since, Time::MAX)).into_iter().map(|said| said.remark).collect();
    remarks.drain(..remarks.len().saturating_sub(MAX_REMARKS));
    let mut others: Vec<_> =
        case.lives.namesakes(&life.key).iter().filter(|other| **other != life).cloned().collect();
    others.sort_by_key(|other| (other.born.micros() - life.born.micros()).abs());
    others.truncate(MAX_OTHER_LIVES);
    others.sort_by_key(|other| other.born);

    let mut notes = Vec::from_iter(lives_note);
    notes.extend(notes::of_verdict(case, &life));
    notes.extend(
        [&life]
            .into_iter()
            .chain(chain.leaves().map(|wait| &wait.on).take(5))
            .find_map(|it| notes::other_cluster(case, it)),
    );
    if is_partial || chain.truncated {
        notes.push(
            "Only part of its family and blockers was examined; `kinquest check` examines everything."
                .to_owned(),
        );
    }
    Ok(Verdict {
        object: life.object.clone(),
        state: life.state(),
        headline: case.text(&headline(case, &life)),
        unexplained: (is_stuck && root.is_none())
            .then(|| unexplained(case, end.map_or(&life, |wait| &wait.on))),
        cause: root.map(|root| root.cause(case, &life)),
        data: life.asked.and_then(|_| data_fate(case, &life)).map(|fate| case.text(&fate.statement)),
        at,
        created_at: life.is_birth_known.then_some(life.born),
        created_by: case.creations.of(&life).map(|request| case.actors.of(&request)),
        gone_at: life.gone_at(),
        deletion: deletion(case, &life),
        finalizers: finalizers(case, &life),
        blockers: chain.links.iter().map(|link| blocker(case, link, at)).collect(),
        progress: case.stalls.describe_progress(&life).map(|it| case.text(&it)),
        findings: ranking::findings(ranking::merge(diagnoses), case.record.clock()),
        remarks,
        other_lives: others.iter().map(|other| summary(inquiry, other)).collect(),
        notes,
        coverage: coverage(case, &life, &examined),
    })
}

fn blocker(case: &Case, ChainLink { wait, depth, is_leaf }: &ChainLink, at: Time) -> Blocker {
    let state = wait.on.state_at(at);
    Blocker {
        object: wait.on.object.clone(),
        waited_on_by: wait.waiter.object.clone(),
        finalizer: wait.finalizer.clone(),
        reason: case.text(&wait.reason),
        confidence: Some(wait.confidence),
        leaf: *is_leaf,
        state,
        held_by: if state == State::Terminating {
            wait.on.shape_at(at).finalizers.clone()
        } else {
            Vec::new()
        },
        depth: *depth,
    }
}

fn coverage(case: &Case, life: &Life, examined: &[Rc<Life>]) -> Covered {
    let keys: Vec<_> = examined.iter().map(|life| &life.key).collect();
    let until = life.gone_at().map_or(Time::MAX, |gone| gone + case.stall_after);
    let mut coverage = case.record.covered(Span::new(life.born, until), Some(&keys));
    // Any resource that cannot be seen now may hold a Namespace.
    if life.is("namespaces") && life.state() == State::Terminating {
        let mut blind = case.record.sight().gaps(Span::new(life.until - SECOND, Time::MAX), None);
        blind.retain(|gap| {
            gap.namespace.as_ref().is_none_or(|it| *it == life.key.name) && !coverage.gaps.contains(gap)
        });
        coverage.gaps.extend(blind);
    }
    coverage
}

fn headline(case: &Case, life: &Life) -> Statement {
    let object = Fact::located(&life.object);
    let Some(attribution) = case.deletions.of(life) else {
        return match life.turns.is_empty() || case.record.now() - life.until > SECOND * 10 {
            true => say!("{} may still be live: the record shows no deletion of it", object),
            false => say!("{} is live: nobody has asked for its deletion", object),
        };
    };
    let Some(gone) = life.gone else {
        return say!("{} has been Terminating for {}", object, life.until - attribution.at);
    };
    let when = match attribution.window.filter(|window| window.length() >= SECOND) {
        Some(window) => say!("between {} and {}", window.from, window.to),
        None => say!("at {}", attribution.at),
    };
    let end = life.stamped.and_then(|_| match gone.length() >= SECOND {
        true => Some(say!(", and had gone by {}", gone.to)),
        false => (gone.from - attribution.at >= SECOND)
            .then(|| say!(", and went {} later", gone.from - attribution.at)),
    });
    say!("{} was deleted {}{}{}", object, when, by(attribution.request.as_deref()), end)
}

/// What the rules find of a life, its blockers and its family; the lives examined; and whether some were left out.
fn diagnose(
    examiner: &Examiner,
    case: &Case,
    life: &Rc<Life>,
    chain: &Chain,
) -> (Vec<Diagnosis>, Vec<Rc<Life>>, bool) {
    // A stall that is over is explained by what it waited for then.
    let ended = case.stalls.of(life).filter(|stall| stall.to.is_some());
    let earlier = ended.map(|stall| Chain::of(&case.waits, life, stall.onset)).unwrap_or_default();
    let links = || chain.links.iter().chain(&earlier.links).filter(|link| !link.wait.is_for_service);
    let blockers: Vec<_> =
        links().filter(|it| it.is_leaf).chain(links()).map(|link| link.wait.on.clone()).collect();

    let family = family(&case.ties, life, Span::ALL);
    let mut relatives: Vec<_> = family.members.into_iter().map(|member| member.life).collect();
    // What a blocker lacks or has lost explains the wait too.
    let held = blockers.iter().take(10).filter(|it| it.stamped.is_some());
    relatives.extend(held.flat_map(|it| case.ties.label_children(it, it.span())));
    relatives.extend(case.lives.successor(life));
    relatives.sort_by_key(|relative| Reverse((relative.state() == State::Terminating, relative.deleted())));

    let mut seen = HashSet::new();
    let mut examined: Vec<_> = [life]
        .into_iter()
        .chain(&blockers)
        .chain(&relatives)
        .filter(|it| seen.insert(it.id.clone()))
        .cloned()
        .collect();
    let is_partial = family.truncated || examined.len() > MAX_EXAMINED;
    examined.truncate(MAX_EXAMINED);

    let owners = case.ties.owners(life, life.until);
    let above: Vec<_> = owners.iter().flat_map(|owner| case.ties.owners(owner, life.until)).collect();
    let mut all = examiner.examine(life, |_| true);
    for other in &examined[1..] {
        let is_near =
            owners.contains(other) || above.contains(other) || blockers.iter().take(10).any(|it| it == other);
        // Why a relative was deleted is its own affair, unless that was a fault.
        let is_chosen = |rule: &Rule| (rule.role != Role::Churn || is_near) && rule.severity > Severity::Info;
        let mut own = examiner.examine(other, is_chosen);
        let is_explained = own.iter().any(|it| it.rule.role != Role::Stall && it.explains_a_wait());
        let merely_waits =
            || chain.links.iter().any(|link| link.wait.waiter == *other && !link.wait.is_guess);
        let is_told = blockers.contains(other) && (is_explained || merely_waits());
        own.retain(|it| {
            if it.rule.role == Role::Stall {
                !is_told
            } else {
                it.is_fault() || it.rule.role != Role::Deletion
            }
        });
        all.extend(own);
    }
    for earlier in case.cascades.of(life).iter().filter(|it| *it != life) {
        all.extend(examiner.examine(earlier, |rule| rule.role == Role::Deletion));
    }
    // A sibling is no family, but what happens to it may be about this object.
    let siblings = owners.iter().flat_map(|owner| case.ties.dependents(owner, life.span()));
    let siblings = siblings.filter(|it| {
        it.asked.is_some() && it.key.resource != life.key.resource && seen.insert(it.id.clone())
    });
    for sibling in siblings.take(50) {
        let found =
            examiner.examine(&sibling, |rule| rule.role != Role::Churn && rule.severity > Severity::Info);
        all.extend(found.into_iter().filter(|it| it.draft.objects.contains(&life.object)));
    }
    ranking::rank(&mut all);
    // The stall at the end of the chain comes before those that wait for it, whose advice is only to look there.
    let end = chain
        .leaves()
        .find(|wait| wait.on.stamped.is_some() && !wait.is_for_service)
        .map_or(life, |wait| &wait.on);
    let is_stall = |it: &Diagnosis| it.rule.role == Role::Stall && it.is_fault();
    if let Some((first, own)) = all
        .iter()
        .position(is_stall)
        .zip(all.iter().position(|it| is_stall(it) && *it.subject() == end.object))
    {
        all[first..=own].rotate_right(1);
    }
    (all, examined, is_partial)
}
