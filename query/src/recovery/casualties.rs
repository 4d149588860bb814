//! What went in one deletion, and what that needs and has gone too.

use std::collections::HashSet;
use std::rc::Rc;

use kinquest_model::{LifeFilter, Span, Time};

use crate::attribution::LONGEST_ROUND;
use crate::case::Case;
use crate::forecast::{MAX_SWEPT, applied_for, contents};
use crate::lives::{CASCADE_DELAY, Life, has_owner};
use crate::record::{DEFINITIONS, MAX_RELATIVES, SECOND, SLOW_DELIVERY, is_built_in};
use crate::rules::parts::{advice, is_need};

pub struct Casualties {
    pub lives: Vec<Rc<Life>>,
    /// When the first of them was deleted.
    pub began: Time,
    pub truncated: bool,
}

/// All that went in the deletion that took a life, from its first object down.
pub fn casualties(case: &Case, life: &Rc<Life>) -> Casualties {
    let mut lives = case.cascades.of(life);
    let origin = lives[0].clone();
    let mut seen: HashSet<_> = lives.iter().map(|it| it.id.clone()).collect();
    let mut truncated = false;
    let mut deleted_in = |span: Span| {
        let found =
            case.lives.matching(LifeFilter { deleted: Some(span.widened(SECOND)), ..Default::default() });
        truncated |= found.len() >= MAX_RELATIVES;
        found
    };

    let mut peers = Vec::new();
    if let Some(span) = case.trackers.uninstall_around(&origin) {
        let release = case.trackers.release_of(&origin);
        peers.extend(deleted_in(span).into_iter().filter(|it| case.trackers.release_of(it) == release));
    }
    let request_of = |life: &Life| case.deletions.of(life).and_then(|it| it.request.clone());
    if let Some(sweep) = request_of(&origin).filter(|it| it.verb == "deletecollection") {
        let is_victim = |it: &Rc<Life>| request_of(it).is_some_and(|own| own.id == sweep.id);
        peers.extend(deleted_in(sweep.span().widened(SLOW_DELIVERY)).into_iter().filter(is_victim));
    }
    lives.extend(peers.into_iter().filter(|it| seen.insert(it.id.clone())));
    let began = lives.iter().filter_map(|it| case.deletions.asked_at(it)).min().unwrap_or(life.until);

    let mut next = 0;
    while let Some(parent) = lives.get(next).cloned().filter(|_| lives.len() < MAX_SWEPT) {
        let taken = taken_by(case, &parent);
        truncated |= taken.len() >= MAX_RELATIVES;
        lives.extend(taken.into_iter().filter(|it| seen.insert(it.id.clone())));
        next += 1;
    }
    Casualties { truncated: truncated || lives.len() >= MAX_SWEPT, lives, began }
}

/// The lives whose deletion followed from one life's.
fn taken_by(case: &Case, parent: &Rc<Life>) -> Vec<Rc<Life>> {
    let Some(deleted) = case.deletions.asked_at(parent) else { return Vec::new() };
    let (before, span) = (deleted.shifted(-1), Span::new(deleted - SECOND, parent.until + CASCADE_DELAY));
    let mut near = case.ties.dependents(parent, span);
    near.extend(case.ties.label_children(parent, span));
    near.extend(case.ties.referrers(parent, span).into_iter().map(|(it, _)| it));
    near.extend(parent.shape().references.iter().flat_map(|it| case.ties.targets(parent, it)));
    near.extend(applied_for(case, parent, before));
    // Without an audit log, the record may show only that a dependent went soon after its owner.
    let is_collected = |it: &Life| {
        has_owner(it, parent, it.until)
            && it.deleted().is_some_and(|own| span.contains(own))
            && case.deletions.of(it).is_some_and(|own| own.request.is_none())
    };
    near.retain(|it| case.cascades.parent(it).is_some_and(|(own, _)| own == *parent) || is_collected(it));
    near.extend(
        contents(case, parent, before)
            .into_iter()
            .filter(|it| it.asked.is_some() && !it.is_deleted_by(before - SECOND)),
    );
    near
}

/// What a life cannot be created or work without, and that is gone and has not been made again.
pub fn missing_for(case: &Case, life: &Life) -> Vec<Rc<Life>> {
    let (at, namespace) = (life.deleted().unwrap_or(life.until), &life.key.namespace);
    let definition = (!is_built_in(&life.key.resource)).then(|| life.key.resource.to_string());
    let mut containers = Vec::from_iter(case.lives.named("namespaces", "", namespace, at));
    containers.extend(definition.and_then(|name| case.lives.named(DEFINITIONS, "", &name, at)));

    let mut needed = Vec::new();
    for reference in life.shape().references.iter().filter(|it| is_need(it) || it.field == "roleRef") {
        needed.extend(case.ties.targets(life, reference).pop());
        if reference.field.ends_with("spec.serviceAccountName") {
            let user = format!("system:serviceaccount:{namespace}:{}", reference.name);
            // Rights that were taken away well before are no part of it.
            let bindings = case.rbac.bindings_of(&user, None).into_iter();
            needed.extend(bindings.filter(|it| it.span().overlaps(Span::new(at - LONGEST_ROUND, Time::MAX))));
        }
    }
    containers.extend(needed);
    containers.retain(|it| it.asked.is_some() && advice::made_again(case, it).is_none());
    containers
}
