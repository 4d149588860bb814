//! Without a request there is no actor, but the objects around a deletion may show how it was done.

use std::rc::Rc;

use kinquest_model::answer::{Fact, Remark, Statement, Via, clipped};
use kinquest_model::{Span, Time, say};

use super::steps::EVICTED;
use crate::lives::{Life, Lives, Remarks, Ties, condition, deletion_version, precedes, version};
use crate::record::{SECOND, USUAL_DELIVERY, is_built_in};

pub struct Inference {
    pub lives: Rc<Lives>,
    pub ties: Rc<Ties>,
    pub remarks: Rc<Remarks>,
}

impl Inference {
    pub fn of(&self, life: &Life, at: Time, window: Option<Span>) -> Option<(Via, Statement)> {
        let span = window.unwrap_or(Span::instant(at));
        let namespace = || {
            self.lives.named("namespaces", "", &life.key.namespace, at).filter(|it| precedes(it, life, at))
        };
        let owners = self.ties.owners(life, at);
        // Under an operator's finalizer, it is the operator that deletes dependents.
        let releases = |owner: &Rc<Life>| {
            let is_foreground = owner
                .turns
                .iter()
                .any(|turn| turn.shape.finalizers.iter().any(|it| it == "foregroundDeletion"));
            let has_gone = match owner.disappearance.as_ref().and_then(version).zip(deletion_version(life)) {
                Some((gone, deleted)) => gone < deleted,
                None => owner.gone.is_some_and(|gone| gone.from <= span.to + USUAL_DELIVERY),
            };
            precedes(owner, life, at) && (is_foreground || has_gone)
        };
        let is_collected = !owners.is_empty()
            && owners.len() == life.shape_at(at).owners.len()
            && owners.iter().all(releases);
        if self.ties.deleted_definition(life, at).is_some() {
            Some((
                Via::Crd,
                say!(
                    "its CustomResourceDefinition was being deleted, which takes the instances with no request for each"
                ),
            ))
        } else if disruption(life).is_some_and(|(reason, _)| reason == EVICTED) {
            Some((Via::Eviction, say!("the pod's DisruptionTarget condition says that it was evicted")))
        } else if let Some(namespace) = (!life.key.namespace.is_empty()).then(namespace).flatten() {
            Some((Via::Namespace, say!("{} was being deleted", &namespace.object)))
        } else if is_collected {
            let owner = &owners[0].object;
            Some((
                Via::GarbageCollection,
                match owners[0].gone.filter(|gone| gone.length() > SECOND && gone.overlaps(span)) {
                    Some(_) => say!(
                        "its owner, {}, went in the same gap, which does not show which went first",
                        owner
                    ),
                    None => say!("its owner, {}, had been deleted", owner),
                },
            ))
        } else if let Some(event) = self.deletion_event(life) {
            Some((Via::Delete, say!("an Event on {} says: {}", &event.object, Fact::Quote(event.message))))
        } else {
            let owner = owners.iter().find(|owner| precedes(owner, life, at));
            owner.map(|it| {
                (
                    Via::Unknown,
                    say!(
                        "its owner, {}, was being deleted, so a controller may have passed that down",
                        &it.object
                    ),
                )
            })
        }
    }

    /// The Event in which a built-in controller says that it deleted this.
    pub fn deletion_event(&self, life: &Life) -> Option<Remark> {
        let owner = self.ties.controller(life, Time::MAX).filter(|owner| is_built_in(&owner.key.resource))?;
        let names_it = |event: &Remark| event.message.split([' ', ':']).any(|word| word == life.key.name);
        let span = Span::instant(life.deleted()?).widened(SECOND * 5);
        self.remarks
            .events(&owner, span)
            .into_iter()
            .find(|event| event.reason == "SuccessfulDelete" && names_it(event))
    }
}

/// The reason and message of a pod's `DisruptionTarget` condition.
pub fn disruption(life: &Life) -> Option<(String, String)> {
    let target = condition(life.is("pods").then(|| life.body())?, "DisruptionTarget")
        .filter(|it| it["status"] == "True")?;
    Some((target["reason"].as_str()?.to_owned(), clipped(target["message"].as_str().unwrap_or_default())))
}
