//! Follows a deletion back to the one that set it off.

use std::rc::Rc;
use std::sync::Arc;

use kinquest_model::answer::Via;
use kinquest_model::{Request, Span};

use super::deletions::Deletions;
use super::handlers::Handlers;
use crate::catalogue::Catalogue;
use crate::lives::{CASCADE_DELAY, Life, Lives, MAX_DEPTH, Ties, precedes};
use crate::record::{Reading, SECOND, SLOWEST_DELIVERY};

pub struct Cascades {
    pub catalogue: Arc<Catalogue>,
    pub lives: Rc<Lives>,
    pub ties: Rc<Ties>,
    pub deletions: Rc<Deletions>,
    pub handlers: Rc<Handlers>,
}

impl Cascades {
    /// From the first deletion of the cascade down to this life.
    pub fn of(&self, life: &Rc<Life>) -> Vec<Rc<Life>> {
        let mut chain = vec![life.clone()];
        while let Some(cause) =
            self.cause(&chain[0]).filter(|cause| !chain.contains(cause) && chain.len() < MAX_DEPTH)
        {
            chain.insert(0, cause);
        }
        chain
    }

    fn cause(&self, life: &Life) -> Option<Rc<Life>> {
        let attribution = self.deletions.of(life)?;
        let at = attribution.at;
        let came_first = |parent: &Rc<Life>| {
            let own = self.deletions.of(parent);
            match own.as_ref().and_then(|own| own.request.as_ref()).filter(|_| attribution.request.is_some())
            {
                // A lagging watch shows a parent's deletion later than its request does.
                Some(request) => {
                    request.received <= at && parent.gone_at().is_none_or(|gone| at <= gone + CASCADE_DELAY)
                }
                None => precedes(parent, life, at),
            }
        };
        match attribution.via {
            Via::Crd => self.ties.deleted_definition(life, at),
            Via::Namespace => {
                self.lives.named("namespaces", "", &life.key.namespace, at).filter(|it| it.asked.is_some())
            }
            // The collector acts once the last owner has gone, however long that takes it.
            Via::GarbageCollection => {
                let owners = self
                    .ties
                    .owners(life, at)
                    .into_iter()
                    .filter(|owner| owner.is_deleted_by(at + SLOWEST_DELIVERY));
                owners
                    .filter(|owner| !owner.is_deleted_by(life.born - SECOND) || owner.exists_at(life.born))
                    .max_by_key(|it| it.deleted())
            }
            Via::Eviction => None,
            _ => {
                let sender = attribution.request.as_ref();
                let passes_down = |parent: &Rc<Life>| {
                    let parents = || self.deletions.of(parent).and_then(|it| it.request.clone());
                    let is_same_sender =
                        || sender.zip(parents()).is_some_and(|(own, other)| own.sender() == other.sender());
                    // A person who deletes a child by hand starts a deletion of their own.
                    sender.is_none_or(|request| request.is_controller())
                        || (parent.exists_at(at) && is_same_sender() && parent.stamped.is_some())
                };
                let claim = life
                    .shape()
                    .references
                    .iter()
                    .filter(|it| it.field == "spec.claimRef")
                    .filter_map(|it| self.lives.life(it.uid.as_ref()?));
                let mut labelled = self.ties.label_parents(life);
                labelled.retain(|parent| {
                    sender.is_some_and(|it| it.platform_part().is_none()) && parent.stamped.is_some()
                });
                labelled.sort_by_key(|parent| std::cmp::Reverse(parent.deleted()));
                let mut parents = self.ties.owners(life, at).into_iter().chain(claim).chain(labelled);
                let parent = parents
                    .find(|parent| parent.asked.is_some() && came_first(parent) && passes_down(parent));
                parent.or_else(|| self.cleaned_up_for(life, sender?))
            }
        }
    }

    /// A terminating object that refers to a life, and whose finalizer the sender of its deletion handles.
    fn cleaned_up_for(&self, life: &Life, request: &Request) -> Option<Rc<Life>> {
        let at =
            (request.is_controller() && request.platform_part().is_none()).then_some(request.received)?;
        let is_cleaning = |referrer: &Rc<Life>| {
            let handles = |name: &String| {
                !self.catalogue.is_platform(name)
                    && self.handlers.handling(referrer, name).includes(request.username())
            };
            referrer.exists_at(at)
                && self.deletions.asked_at(referrer).is_some_and(|asked| asked <= at)
                && referrer.shape_at(at).finalizers.iter().any(handles)
        };
        self.ties
            .referrers(life, Span::instant(at))
            .into_iter()
            .map(|(referrer, _)| referrer)
            .find(is_cleaning)
    }
}
