//! An object was deleted while its controlling owner lives, and is stuck or still needed.

use std::rc::Rc;
use std::time::Duration;

use kinquest_model::answer::{Confidence, Severity, Via};
use kinquest_model::{Reference, Span, say};

use super::parts::{Draft, Role, Rule, advice, is_unanswered, need, spec_changed};
use crate::attribution::deletion_deed;
use crate::case::Case;
use crate::lives::{Life, cite_state};
use crate::record::{Reading, is_built_in};

pub const RULE: Rule =
    Rule { id: "deleted-while-wanted", severity: Severity::Error, role: Role::Hang, check, page: PAGE };

/// A deletion this soon after a change to the owner's spec is taken to follow from it.
const REACTION: Duration = Duration::from_secs(60);

fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    diagnose(case, life).into_iter().collect()
}

fn diagnose(case: &Case, life: &Rc<Life>) -> Option<Draft> {
    let deleted = life.deleted()?;
    let owner = case.ties.controller(life, deleted).filter(|owner| owner.born <= deleted)?;
    let attribution = case
        .deletions
        .of(life)
        .filter(|it| !it.is_cascade() && !it.is_by_platform() && it.via != Via::Eviction)?;
    // Without a request, a built-in controller's rollout looks just the same.
    if case.ties.is_in_teardown(life, deleted + case.stall_after)
        || (attribution.request.is_none() && is_built_in(&owner.key.resource) && life.is("pods"))
    {
        return None;
    }
    let stall = case.stalls.of(life);
    let needed = need(case, life);
    let is_asked_for = is_unanswered(case, life) || is_missed_by(case, life, &owner);
    if stall.is_none() && needed.is_none() && !is_asked_for {
        return None;
    }
    let is_by_its_controller = attribution.request.as_ref().is_none_or(|request| request.is_controller());
    let is_scale_down = is_by_its_controller
        && spec_changed(case, &owner, Span::new((deleted - REACTION).max(life.born), deleted));
    if needed.is_none() && !is_asked_for && (is_scale_down || is_replaced(case, life, &owner)) {
        return None;
    }
    let consequence = match (&needed, &stall) {
        (Some(need), _) => say!("and {} still needs it", &need.consumers[0].0.object),
        (None, Some(stall)) if stall.to.is_none() => say!("and its controller has not released it"),
        _ => say!("and it was still wanted"),
    };
    let statement = say!(
        "{}, while its owner, {}, was not being deleted, {}",
        advice::deleted(case, life),
        &owner.object,
        consequence
    );
    let ended = match (&needed, &stall) {
        (Some(need), _) => need.end.clone(),
        (None, Some(stall)) if !is_asked_for => stall.to.map(|to| (to, advice::release(case, life, stall))),
        _ => None,
    };
    let culprit = attribution
        .request
        .as_ref()
        .map(|it| advice::actor_timeline(say!("find out why it was deleted"), it.username()));
    let held =
        stall.iter().flat_map(|stall| &stall.finalizers).filter(|name| !case.catalogue.is_platform(name));
    let mut draft = Draft::new(&life.object, attribution.at, statement)
        .severity(if stall.is_none() && !is_by_its_controller { Severity::Warning } else { Severity::Error })
        .confidence(attribution.confidence.clamp(Confidence::Inferred, Confidence::Correlated))
        .ended(ended)
        .naming([&owner.object])
        .naming(needed.iter().flat_map(|need| &need.consumers).map(|(consumer, _)| &consumer.object))
        .set_off_by(deletion_deed(&case.deletions, life))
        .citing(case.deletions.cite_deletion(life))
        .citing(cite_state(&owner, "it is not being deleted"));
    // What waits for something, or whose handler says what it is stuck on, has a nearer cause.
    draft.is_cause = stall.as_ref().is_some_and(|stall| {
        case.waits.of(life, stall.moment).iter().all(|wait| wait.is_guess)
            && !case.remarks.since_stamp(life, stall.moment).iter().any(|it| it.remark.is_problem)
    });
    let force = advice::force(case, life, held.filter(|_| draft.is_cause));
    Some(draft.next([culprit.unwrap_or_else(|| advice::timeline(&life.object))]).next(force))
}

/// Its owner's status still names it long after it went, and what deleted it is not what made it.
fn is_missed_by(case: &Case, life: &Life, owner: &Life) -> bool {
    let names_it = |it: &Reference| {
        it.name == life.key.name && case.ties.target_key(owner, it).as_ref() == Some(&life.key)
    };
    let is_by_another = || {
        let deletion = case.deletions.of(life).and_then(|it| it.request.clone());
        deletion
            .zip(case.creations.of(life))
            .is_some_and(|(delete, create)| delete.sender() != create.sender())
    };
    life.gone_at().is_some_and(|gone| {
        let later = gone + case.stall_after;
        owner.until >= later
            && owner.shape_at(later).references.iter().any(names_it)
            && case.record.is_observed(&life.key, Span::new(gone, later))
            && case.lives.successor(life).is_none()
            && is_by_another()
    })
}

/// Another has taken its place: under its name, or under a name generated in the same way.
fn is_replaced(case: &Case, life: &Life, owner: &Life) -> bool {
    let stem = |life: &Life| life.body()["metadata"]["generateName"].as_str().map(str::to_owned);
    let deleted = life.deleted().unwrap_or(life.until);
    let takes_its_place = |other: &Rc<Life>| {
        other.key.resource == life.key.resource
            && **other != *life
            && other.born >= deleted.whole_second()
            && stem(other) == stem(life)
    };
    case.lives.successor(life).is_some()
        || (stem(life).is_some()
            && case.ties.dependents(owner, Span::new(deleted, life.until)).iter().any(takes_its_place))
}

const PAGE: &str = r"# deleted-while-wanted

An object was deleted although its owner lives on and still wants it.

A controller usually releases its children's finalizers only while their owner is being deleted. A child that
somebody else deletes earlier then hangs, and its name cannot be used again.

## When it fires

An object was deleted while its controlling owner was live, and it has stalled or is still needed. It is only
a warning where a person deleted it and it went.

## When it stays quiet

- Rollouts, evictions, and scale-downs within a minute of a change to the owner's spec.
- A replacement that completed.

## Evidence it needs

The watch or a snapshot. An audit log adds who deleted it, and is needed for the pods of built-in workloads.

## What to do

- Find out why the deleter did it: `kinquest timeline --actor USER` shows what else it did then.
- Make the owner's controller release and replace a child that is deleted under it.
- To recover now, save what the object holds, and only then remove its finalizer.
";
