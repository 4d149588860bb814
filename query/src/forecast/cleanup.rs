//! What the handler of an operator's finalizer would delete, and what it would wait for.

use std::rc::Rc;

use kinquest_model::answer::Confidence;
use kinquest_model::{LifeFilter, Link, Time, say};

use super::consequence::Consequence;
use crate::case::Case;
use crate::catalogue::{Applier, Mark, WaitTie, wildcard_matches};
use crate::lives::Life;
use crate::waits::Awaited;

#[derive(Default)]
pub struct Cleanup {
    pub deletes: Vec<Consequence>,
    pub awaits: Vec<Awaited>,
}

pub fn has_mark(marks: &[Mark], life: &Life) -> bool {
    marks.iter().any(|mark| mark.is_on(life.body()))
}

/// The finalizers of a life that Kubernetes itself does not handle.
pub fn operators_finalizers<'a>(case: &Case, life: &'a Life, at: Time) -> Vec<&'a String> {
    life.shape_at(at).finalizers.iter().filter(|name| !case.catalogue.is_platform(name)).collect()
}

pub fn cleanup(case: &Case, life: &Life, finalizer: &str, at: Time) -> Cleanup {
    let mut awaits = case.waits.operators.foreseen(life, finalizer, at);
    let applier = case.trackers.applier(life).filter(|(_, it)| wildcard_matches(&it.finalizer, finalizer));
    let Some((tool, applier)) = applier else {
        // A handler removes its object's parts. What only uses the object has to go by itself.
        let is_part = |it: &&Awaited| it.tie != Some(WaitTie::Referrer) && !life.is("persistentvolumes");
        let deletion = |it: &Awaited| {
            let statement = say!("the handler of {} removes it: {}", finalizer, it.reason.clone());
            Consequence::new(&it.on, statement, it.confidence)
        };
        return Cleanup { deletes: awaits.iter().filter(is_part).map(deletion).collect(), awaits };
    };
    let pruned = pruned(case, life, applier, at);
    awaits.retain(|it| pruned.contains(&it.on));
    let statement = say!("{} applied it for {}, and deletes it with that", &tool.name, &life.object);
    let deletes = pruned.iter().map(|it| Consequence::new(it, statement.clone(), Confidence::Correlated));
    Cleanup { deletes: deletes.collect(), awaits }
}

fn pruned(case: &Case, life: &Life, applier: &Applier, at: Time) -> Vec<Rc<Life>> {
    let is_pruning = applier.deletes_if.is_empty() || has_mark(&applier.deletes_if, life);
    if !is_pruning || has_mark(&applier.deletes_unless, life) {
        return Vec::new();
    }
    let mut applied = applied_for(case, life, at);
    applied.retain(|it| !has_mark(&applier.spares, it));
    applied
}

/// What a sync tool has applied for a life: what its status lists or, with no such list, what has its mark.
pub fn applied_for(case: &Case, life: &Life, at: Time) -> Vec<Rc<Life>> {
    let listed = case.mentions.listed(life, at);
    if !listed.is_empty() {
        return listed;
    }
    let mut namespaces = vec!["", &life.key.namespace];
    namespaces.extend(life.body()["spec"]["targetNamespace"].as_str().filter(|it| *it != life.key.namespace));
    let labelled = namespaces.into_iter().flat_map(|namespace| {
        let link = Link::Label { namespace: namespace.to_owned(), value: life.key.name.clone() };
        case.lives.matching(LifeFilter { link: Some(link), ..Default::default() })
    });
    // Controllers copy labels to what they make.
    let is_applied = |it: &Rc<Life>| {
        it.exists_at(at)
            && it.shape_at(at).owners.is_empty()
            && case.trackers.named_by(it, at).iter().any(|tracker| **tracker == *life)
    };
    labelled.filter(is_applied).collect()
}
