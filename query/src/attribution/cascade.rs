//! Follows a deletion back to the one that set it off. Each step needs a mechanism that the record shows.

use std::collections::HashSet;
use std::rc::Rc;

use kinquest_model::answer::{Mechanism, Via};
use kinquest_model::{LifeFilter, Request, Span};
use serde_json::Value;

use super::deletions::{Attribution, Deletions};
use super::handlers::Handlers;
use super::tracking::Trackers;
use crate::lives::{
    CASCADE_DELAY, Life, LifeId, MAX_DEPTH, Mentions, Ties, Turn, is_named_by_own_label, precedes,
};
use crate::memo::Memo;
use crate::record::{Reading, SECOND, SLOW_DELIVERY, SLOWEST_DELIVERY, is_built_in};

/// How many objects that were being deleted are asked whether a controller was cleaning up for them.
const MAX_TERMINATING: usize = 50;

type Parent = Option<(Rc<Life>, Mechanism)>;

pub struct Cascades {
    ties: Rc<Ties>,
    mentions: Rc<Mentions>,
    deletions: Rc<Deletions>,
    handlers: Rc<Handlers>,
    trackers: Rc<Trackers>,
    parents: Memo<LifeId, Parent>,
}

/// The UIDs among a life's labels and annotations, which stand in for an owner reference across namespaces.
fn uid_marks(life: &Life) -> impl Iterator<Item = &str> {
    let marks = ["labels", "annotations"].map(|part| life.body()["metadata"][part].as_object());
    let marks = marks.into_iter().flatten().flatten().filter(|(key, _)| key.to_lowercase().ends_with("uid"));
    marks.filter_map(|(_, value)| value.as_str())
}

impl Cascades {
    pub fn new(
        ties: Rc<Ties>,
        mentions: Rc<Mentions>,
        deletions: Rc<Deletions>,
        handlers: Rc<Handlers>,
        trackers: Rc<Trackers>,
    ) -> Cascades {
        Cascades { ties, mentions, deletions, handlers, trackers, parents: Memo::default() }
    }

    /// From the first deletion of the cascade down to this life.
    pub fn of(&self, life: &Rc<Life>) -> Vec<Rc<Life>> {
        let (mut chain, mut seen) = (vec![life.clone()], HashSet::from([life.id.clone()]));
        while let Some((parent, _)) = self.parent(&chain[chain.len() - 1]).filter(|_| chain.len() < MAX_DEPTH)
        {
            if !seen.insert(parent.id.clone()) {
                break;
            }
            chain.push(parent);
        }
        chain.reverse();
        chain
    }

    /// The life whose deletion brought this one's about, and how.
    pub fn parent(&self, life: &Life) -> Parent {
        self.parents.get(&life.id, || {
            let attribution = self.deletions.of(life)?;
            let at = attribution.at;
            let contained = |container: Option<Rc<Life>>| Some((container?, Mechanism::Container));
            match attribution.via {
                Via::Crd => contained(self.ties.deleted_definition(life, at)),
                Via::Namespace => contained(
                    self.ties
                        .lives
                        .named("namespaces", "", &life.key.namespace, at)
                        .filter(|it| it.asked.is_some()),
                ),
                // The collector acts once the last owner has gone, however long that takes it.
                Via::GarbageCollection => {
                    let mut owners = self.ties.owners(life, at);
                    owners.retain(|owner| {
                        owner.is_deleted_by(at + SLOWEST_DELIVERY)
                            && (!owner.is_deleted_by(life.born - SECOND) || owner.exists_at(life.born))
                    });
                    Some((owners.into_iter().max_by_key(|it| it.deleted())?, Mechanism::Owner))
                }
                Via::Eviction => self.served(life, attribution.request.as_deref()?),
                _ => self.passed_down(life, &attribution),
            }
        })
    }

    fn passed_down(&self, life: &Life, attribution: &Attribution) -> Parent {
        let (at, sender) = (attribution.at, attribution.request.as_deref());
        let request_of = |parent: &Life| self.deletions.of(parent).and_then(|it| it.request.clone());
        let came_first = |parent: &Life| match request_of(parent).filter(|_| sender.is_some()) {
            // A lagging watch shows a parent's deletion later than its request does.
            Some(request) => {
                request.received <= at && parent.gone_at().is_none_or(|gone| at <= gone + CASCADE_DELAY)
            }
            // One that went some time in a gap may have gone later, and a request can have other reasons.
            None => {
                precedes(parent, life, at) && (sender.is_none() || parent.is_deleted_by(at + SLOW_DELIVERY))
            }
        };
        let is_same_sender = |parent: &Life| {
            sender.zip(request_of(parent)).is_some_and(|(own, other)| own.sender() == other.sender())
        };
        // A person who deletes a child by hand starts a deletion of their own.
        let passes_down = |parent: &Life| {
            sender.is_none_or(|it| it.is_controller())
                || (parent.exists_at(at) && parent.stamped.is_some() && is_same_sender(parent))
        };
        let claims = life.shape().references.iter().filter(|it| it.field == "spec.claimRef");
        let claims =
            claims.filter_map(|it| Some((self.ties.lives.life(it.uid.as_ref()?)?, Mechanism::Reference)));
        let owners = self.ties.owners(life, at).into_iter().map(|owner| (owner, Mechanism::Owner));
        let tracker =
            sender.and_then(|it| self.trackers.of(life, it)).map(|it| (it.life, Mechanism::Tracking));
        let is_operators = sender.is_some_and(|it| it.is_controller() && it.platform_part().is_none());
        let sources = uid_marks(life).filter(|uid| is_operators && *uid != life.id);
        let sources = sources.filter_map(|uid| Some((self.ties.lives.life(uid)?, Mechanism::Tracking)));
        let mut parents = tracker.into_iter().chain(owners).chain(claims).chain(sources);
        let parent =
            parents.find(|(parent, _)| parent.asked.is_some() && came_first(parent) && passes_down(parent));
        // An uninstall begins by marking the record of the release, which it deletes last.
        let release = || {
            let (record, ..) = self.trackers.release(life, sender?).filter(|it| it.is_removal)?.work?;
            is_same_sender(&record).then_some((record, Mechanism::Tracking))
        };
        let labelled = || {
            sender.filter(|it| it.is_controller() && it.platform_part().is_none())?;
            let parents = self
                .ties
                .label_parents(life)
                .into_iter()
                .filter(|it| it.asked.is_some() && is_named_by_own_label(life, it) && came_first(it));
            Some((parents.max_by_key(|it| it.deleted())?, Mechanism::Label))
        };
        parent.or_else(release).or_else(|| self.served(life, sender?)).or_else(labelled)
    }

    /// A terminating object that is tied to a life, and whose finalizer the sender of its deletion handles.
    fn served(&self, life: &Life, request: &Request) -> Parent {
        let at =
            (request.is_controller() && request.platform_part().is_none()).then_some(request.received)?;
        let is_cleaning = |other: &Life| {
            let handles = |name: &String| {
                !self.trackers.catalogue.is_platform(name)
                    && self.handlers.suspects(other, name).iter().any(|it| it.user == request.username())
            };
            other != life
                && other.exists_at(at)
                && self.deletions.asked_at(other).is_some_and(|asked| asked <= at)
                && other.shape_at(at).finalizers.iter().any(handles)
        };
        let referrers = self.ties.referrers(life, Span::instant(at)).into_iter().map(|(it, _)| it);
        let targets = life.shape_at(at).references.iter().flat_map(|it| self.ties.targets(life, it));
        let referring = referrers.chain(targets).map(|it| (it, Mechanism::Reference));
        let labelled = self.ties.label_parents(life).into_iter().map(|it| (it, Mechanism::Label));
        referring.chain(labelled).find(|(other, _)| is_cleaning(other)).or_else(|| {
            let terminating = Some(Span::instant(at).widened(SECOND));
            let others = self.ties.lives.matching(LifeFilter {
                terminating,
                limit: Some(MAX_TERMINATING),
                ..Default::default()
            });
            let bare = self.mentions.bare_references(life);
            let tie = |other: &Life| {
                let body = other.turn_at(at).map_or(&Value::Null, Turn::body);
                let is_listed = self.mentions.inventory(other, body).contains(&life.key);
                is_listed
                    .then_some(Mechanism::Tracking)
                    .or(bare.iter().any(|(_, key)| *key == other.key).then_some(Mechanism::Reference))
            };
            let custom = others.into_iter().filter(|it| !is_built_in(&it.key.resource));
            custom
                .filter_map(|other| Some((tie(&other)?, other)))
                .find(|(_, other)| is_cleaning(other))
                .map(|(tie, other)| (other, tie))
        })
    }
}
