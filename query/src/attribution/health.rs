//! Whether a finalizer's handler is running.

use std::rc::Rc;
use std::time::Duration;

use kinquest_model::answer::{Actor, HandlerState, short_user};
use kinquest_model::{
    Change, GroupResource, Limit, ObjectKey, Request, RequestFilter, Span, Time, service_account,
};

use super::actors::Actors;
use super::authors::{Authors, Edit};
use super::deletions::Deletions;
use super::handlers::Identified;
use crate::lives::{Life, Lives, Ties, condition};
use crate::record::{Chronicle, Reading};
use crate::wording::clock;

/// A handler is alive if it was heard from within this long.
const RECENTLY: Duration = Duration::from_secs(120);

pub enum Absence {
    Deleted,
    ScaledToZero(Option<Rc<Request>>),
    /// Nothing runs as the account, and the record does not show what did.
    NoPod,
}

pub struct Health {
    pub state: HandlerState,
    pub workload: Option<Rc<Life>>,
    /// How it is gone, and since when.
    pub absence: Option<(Absence, Time)>,
    pub last_request: Option<Rc<Request>>,
}

impl Health {
    /// A clause that follows the account's name.
    pub fn phrase(&self, deletions: &Deletions) -> String {
        let workload = self.workload.as_ref().map(|workload| workload.label()).unwrap_or_default();
        match (&self.absence, self.state) {
            (Some((Absence::Deleted, since)), _) => {
                let by = self
                    .workload
                    .as_ref()
                    .and_then(|it| deletions.of(it))
                    .map(|it| it.by())
                    .unwrap_or_default();
                format!("whose {workload} was deleted at {}{by}", clock(*since))
            }
            (Some((Absence::ScaledToZero(Some(request)), _)), _) => {
                format!(
                    "whose {workload} was scaled to zero at {} by {}",
                    clock(request.received),
                    short_user(request.username())
                )
            }
            (Some((Absence::ScaledToZero(None), _)), _) => format!("whose {workload} is scaled to zero"),
            (Some((Absence::NoPod, _)), _) => "as which no pod runs".to_owned(),
            (None, HandlerState::Alive) if self.workload.is_some() => {
                format!("which is running in {workload}")
            }
            (None, HandlerState::Alive) => "which is running".to_owned(),
            (None, _) if self.workload.is_some() => format!("whose {workload} has no ready pod"),
            (None, _) => match &self.last_request {
                Some(request) => format!("which was last heard from at {}", clock(request.received)),
                None => "which the record does not show running".to_owned(),
            },
        }
    }
}

pub struct Vitals {
    pub record: Rc<Chronicle>,
    pub lives: Rc<Lives>,
    pub ties: Rc<Ties>,
    pub authors: Rc<Authors>,
    pub actors: Rc<Actors>,
}

impl Vitals {
    pub fn of(&self, handler: &Identified, at: Time) -> Health {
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
            let is_alive = is_heard || running.iter().any(is_ready);
            let no_pod = (!is_alive && present.is_none() && self.lists_pods_of(&handler.user, at))
                .then_some((Absence::NoPod, Time::MIN));
            let state = if is_alive {
                HandlerState::Alive
            } else if no_pod.is_some() {
                HandlerState::Gone
            } else {
                HandlerState::Unknown
            };
            return Health { state, workload: present, absence: no_pod, last_request };
        }
        absences.sort_by_key(|(_, absence)| absence.as_ref().map(|(_, since)| *since));
        let (workload, absence) =
            absences.pop().map_or((None, None), |(workload, absence)| (Some(workload), absence));
        Health { state: HandlerState::Gone, workload, absence, last_request }
    }

    /// The workloads that are or were the handler: the one that its token names and any made again under
    /// that name, or else all that run as its account. `None` if those are plainly other programs.
    fn workloads(&self, handler: &Identified, running: &[Rc<Life>], at: Time) -> Option<Vec<Rc<Life>>> {
        let mut tops: Vec<Rc<Life>> = Vec::new();
        for life in running.iter().filter(|life| life.born <= at) {
            let top = self
                .ties
                .topmost_owner(life, at)
                .map_or(Some(life.clone()), |top| self.lives.life(top.uid.as_ref()?));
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
            own.as_ref().is_some_and(|own| own.kind == top.object.kind && own.name == top.key.name)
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

    fn absence(&self, workload: &Life, at: Time) -> Option<(Absence, Time)> {
        if let Some(deleted) = workload.deleted().filter(|deleted| *deleted <= at) {
            // Deleting with `--cascade=orphan` leaves the pods running.
            let is_orphaned =
                workload.turns.iter().any(|turn| turn.shape.finalizers.iter().any(|it| it == "orphan"));
            return (!is_orphaned).then_some((Absence::Deleted, deleted));
        }
        let is_zero = |body: &serde_json::Value| body["spec"]["replicas"] == 0;
        if !is_zero(&self.lives.body_at(workload, at)) {
            return None;
        }
        let recent = self.record.revisions(
            &workload.id,
            kinquest_model::Pick::Within { span: Span::new(Time::MIN, at), limit: 30 },
        );
        let scaled = recent
            .iter()
            .rev()
            .take_while(|it| it.body.as_ref().is_some_and(|body| is_zero(&body.value())))
            .last();
        let scaled = scaled.filter(|revision| revision.is_prompt() && revision.change == Change::Modified);
        let request = scaled.and_then(|revision| self.authors.maker(workload, revision, Edit::Other));
        Some((Absence::ScaledToZero(request), scaled.map_or(Time::MIN, |revision| revision.time)))
    }

    /// Whether the record would show a pod of this account if there were one.
    fn lists_pods_of(&self, user: &str, at: Time) -> bool {
        service_account(user).is_some_and(|(namespace, _)| {
            self.record.is_listed_at(&ObjectKey::new(GroupResource::named("pods"), namespace, ""), at)
        })
    }
}
