//! Whether a finalizer's handler is running.

use std::rc::Rc;
use std::time::Duration;

use kinquest_model::answer::{Actor, EntryKind, HandlerState, Statement};
use kinquest_model::{
    GroupResource, Limit, ObjectKey, Ref, Request, RequestFilter, Span, Time, say, service_account,
};

use super::actors::Actors;
use super::crashes::{Crash, crash};
use super::deletions::Deletions;
use super::edits::{Deed, Edits};
use super::handlers::Suspect;
use super::telling::when_deleted;
use crate::lives::{Life, Lives, Ties, condition};
use crate::record::Chronicle;

/// A handler is alive if it was heard from within this long.
const RECENTLY: Duration = Duration::from_secs(120);

pub enum Absence {
    Deleted,
    ScaledToZero(Option<Box<Deed>>),
    /// Nothing runs as the account, and the record does not show what did.
    NoPod,
}

pub struct Health {
    pub state: HandlerState,
    pub workload: Option<Rc<Life>>,
    /// How it is gone, and since when.
    pub absence: Option<(Absence, Time)>,
    pub crash: Option<Crash>,
    pub last_request: Option<Rc<Request>>,
}

impl Health {
    /// A clause that follows the account's name.
    pub fn phrase(&self, deletions: &Deletions) -> Statement {
        match (&self.absence, &self.workload, &self.crash) {
            (Some((Absence::Deleted, _)), Some(workload), _) => {
                say!("whose {} was deleted {}", &workload.object, when_deleted(deletions, workload))
            }
            (Some((Absence::ScaledToZero(Some(deed)), _)), ..) => {
                say!("whose {} was scaled to zero {}", &deed.object, deed.when())
            }
            (Some((Absence::ScaledToZero(None), _)), Some(workload), _) => {
                say!("whose {} is scaled to zero", &workload.object)
            }
            (Some(_), ..) => say!("as which no pod runs"),
            (None, _, Some(crash)) => say!("whose {} {}", &crash.patient.object, crash.how.clone()),
            (None, Some(workload), _) if self.state == HandlerState::Alive => {
                say!("which is running in {}", &workload.object)
            }
            (None, None, _) if self.state == HandlerState::Alive => say!("which is running"),
            (None, Some(workload), _) => say!("for whose {} no ready pod is recorded", &workload.object),
            (None, None, _) => match &self.last_request {
                Some(request) => say!("which was last heard from at {}", request.received),
                None => say!("which the record does not show running"),
            },
        }
    }
}

pub struct Vitals {
    pub record: Rc<Chronicle>,
    pub lives: Rc<Lives>,
    pub ties: Rc<Ties>,
    pub edits: Rc<Edits>,
    pub actors: Rc<Actors>,
}

impl Vitals {
    pub fn of(&self, handler: &Suspect, at: Time) -> Health {
        let filter = RequestFilter {
            // What retention has carried forward from before the record begins was not its last word.
            span: Span::new(self.record.sight().extent().map_or(Time::MIN, |extent| extent.from), at),
            limit: Some(Limit::Last(1)),
            ..RequestFilter::by(&handler.user)
        };
        let last_request = self.record.requests(filter).first().cloned();
        let is_heard = last_request.as_ref().is_some_and(|request| at - request.received <= RECENTLY);
        let running = self.actors.running_as(&handler.user, Span::new(Time::MIN, at));
        let Some(workloads) = self.workloads(handler, &running, at) else {
            return Health {
                state: HandlerState::Unknown,
                workload: None,
                absence: None,
                crash: None,
                last_request: None,
            };
        };
        let mut absences: Vec<_> =
            workloads.iter().map(|workload| (workload.clone(), self.absence(workload, at))).collect();
        let present =
            absences.iter().find(|(_, absence)| absence.is_none()).map(|(workload, _)| workload.clone());
        if present.is_some() || absences.is_empty() {
            let is_ready = |pod: &Rc<Life>| {
                pod.is("pods")
                    && pod.is_live_at(at)
                    && condition(&self.lives.body_at(pod, at), "Ready")
                        .is_some_and(|it| it["status"] == "True")
            };
            let crash = present.as_ref().and_then(|workload| {
                let is_its = |pod: &&Rc<Life>| {
                    pod.is("pods") && pod.is_live_at(at) && self.runner(pod, at).as_ref() == Some(workload)
                };
                crash(
                    &self.lives,
                    &self.record,
                    workload,
                    &running.iter().filter(is_its).cloned().collect::<Vec<_>>(),
                    at,
                )
            });
            let is_alive = crash.is_none() && (is_heard || running.iter().any(is_ready));
            let no_pod = (!is_alive && present.is_none() && self.lists_pods_of(&handler.user, at))
                .then_some((Absence::NoPod, Time::MIN));
            let state = if is_alive {
                HandlerState::Alive
            } else if no_pod.is_some() {
                HandlerState::Gone
            } else {
                HandlerState::Unknown
            };
            return Health { state, workload: present, absence: no_pod, crash, last_request };
        }
        absences.sort_by_key(|(_, absence)| absence.as_ref().map(|(_, since)| *since));
        let (workload, absence) =
            absences.pop().map_or((None, None), |(workload, absence)| (Some(workload), absence));
        Health { state: HandlerState::Gone, workload, absence, crash: None, last_request }
    }

    /// The workloads that are or were the handler: the one that its token names and any made again under
    /// that name, or else all that run as its account. `None` if those are plainly other programs.
    fn workloads(&self, handler: &Suspect, running: &[Rc<Life>], at: Time) -> Option<Vec<Rc<Life>>> {
        let mut tops: Vec<Rc<Life>> = Vec::new();
        for life in running.iter().filter(|life| life.born <= at) {
            let top = self.runner(life, at);
            // A Job that borrows the account is not the controller.
            tops.extend(top.filter(|top| !tops.contains(top) && top.key.resource.group != "batch"));
        }
        let Actor { pod, workload: own, .. } =
            handler.request.as_ref().map(|request| self.actors.of(request)).unwrap_or_default();
        // A pod that was never recorded still has its workload's name in its own.
        if let Some(pod) =
            pod.filter(|pod| !tops.is_empty() && running.iter().all(|it| it.object.uid != pod.uid))
        {
            tops.retain(|top| pod.name.starts_with(&top.key.name));
            return Some(tops).filter(|tops| !tops.is_empty());
        }
        let is_own = |top: &Rc<Life>| {
            let above = handler.request.as_ref().and_then(|it| self.ties.topmost_owner(top, it.received));
            let is = |it: &Ref| own.as_ref().is_some_and(|own| own.kind == it.kind && own.name == it.name);
            is(&top.object) || above.as_ref().is_some_and(is)
        };
        let replaced = tops.iter().filter(|top| is_own(top)).filter_map(|top| top.deleted()).min();
        if tops.iter().any(is_own) {
            // One that appeared around its removal is taken for its successor, as after a rename.
            tops.retain(|top| {
                is_own(top) || replaced.is_some_and(|replaced| top.born >= replaced && top.is_live_at(at))
            });
        }
        Some(tops)
    }

    /// The workload that keeps a pod running. An installer's object above that cannot be scaled, and has no log.
    fn runner(&self, life: &Rc<Life>, at: Time) -> Option<Rc<Life>> {
        let line = std::iter::successors(Some(life.clone()), |it| self.ties.controller(it, at));
        let workload = line.take(3).find(|it| it.key.resource.group == "apps" && !it.is("replicasets.apps"));
        workload.or_else(|| {
            self.ties
                .topmost_owner(life, at)
                .map_or(Some(life.clone()), |top| self.lives.life(top.uid.as_ref()?))
        })
    }

    fn absence(&self, workload: &Life, at: Time) -> Option<(Absence, Time)> {
        if let Some(deleted) = workload.deleted().filter(|deleted| *deleted <= at) {
            // Deleting with `--cascade=orphan` leaves the pods running.
            let is_orphaned =
                workload.turns.iter().any(|turn| turn.shape.finalizers.iter().any(|it| it == "orphan"));
            return (!is_orphaned).then_some((Absence::Deleted, deleted));
        }
        if self.lives.body_at(workload, at)["spec"]["replicas"] != 0 {
            return None;
        }
        let scaled = self
            .edits
            .last(workload, at, |field| field.path == "spec.replicas")
            .filter(|it| it.kind == EntryKind::Changed);
        let since = scaled.as_ref().map_or(Time::MIN, |deed| deed.at);
        Some((Absence::ScaledToZero(scaled.map(Box::new)), since))
    }

    /// Whether the record would show a pod of this account if there were one.
    fn lists_pods_of(&self, user: &str, at: Time) -> bool {
        service_account(user).is_some_and(|(namespace, _)| {
            self.record.is_listed_at(&ObjectKey::new(GroupResource::named("pods"), namespace, ""), at)
        })
    }
}
