//! Finds the requests that asked for a life's deletion, whether or not they brought it about.

use std::rc::Rc;
use std::time::Duration;

use kinquest_model::{Limit, ObjectKey, Request, RequestFilter, Source, Span};

use super::creations::Creations;
use super::life::Life;
use super::sweeps::selects;
use crate::record::{Chronicle, Reading, SHIPPER_SLACK};

/// The API server's time limit for a request: one may have begun this long before its effect.
const LONGEST_REQUEST: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Asking {
    pub request: Rc<Request>,
    /// False where the record cannot tell whether its selector matched, or which life of the name it hit.
    pub covers: bool,
    pub carries_uid: bool,
}

impl Asking {
    pub fn span(&self) -> Span {
        self.request.possible_span()
    }

    /// It succeeded and cannot have been a dry run, which Kubernetes' own controllers never send.
    pub fn is_certain(&self) -> bool {
        let request = &self.request;
        self.covers
            && request.succeeded()
            && (!request.may_hide_dry_run() || request.platform_part().is_some())
    }

    /// A kubelet deletes a pod to confirm that it has stopped, after someone else has stamped it.
    pub fn only_confirms(&self) -> bool {
        self.request.platform_part() == Some("kubelet") && self.request.key.resource.is("pods")
    }
}

pub struct Askings {
    pub record: Rc<Chronicle>,
    pub creations: Rc<Creations>,
}

impl Askings {
    /// The deletes, evictions and `deletecollection`s that overlap a span, were not refused or shown to be
    /// dry runs, and can have hit this life. Oldest first.
    pub fn of(&self, life: &Life, span: Span) -> Vec<Asking> {
        // A restore undid whatever was asked for before it.
        let span = Span::new(span.from.max(self.record.restored_at(&life.id).unwrap_or(span.from)), span.to);
        let received = Span::new(span.from - LONGEST_REQUEST, span.to + SHIPPER_SLACK);
        let verbs: &[&str] = match (life.is("pods"), self.record.has_source(Source::Witness)) {
            (false, false) => &["delete"],
            _ => &["delete", "create", "deletecollection"],
        };
        let unrefused = |key: &ObjectKey, verbs| {
            let (failed, limit) = (Some(false), Some(Limit::First(500)));
            self.record.requests(RequestFilter {
                verbs,
                span: received,
                failed,
                limit,
                ..RequestFilter::on(key)
            })
        };
        let named = unrefused(&life.key, verbs);
        let named = named.iter().filter(|request| request.is_deletion() && request.is_about(&life.object));
        let mut found: Vec<_> = named
            .map(|it| Asking {
                request: it.clone(),
                covers: true,
                carries_uid: it.carried_uid().is_some() && life.object.uid.is_some(),
            })
            .collect();
        let collection = ObjectKey { name: String::new(), ..life.key.clone() };
        let is_near =
            |request: &Request| request.may_have_taken_effect() && request.possible_span().overlaps(span);
        let sweeps = unrefused(&collection, &["deletecollection"]);
        found.extend(sweeps.iter().filter(|it| is_near(it)).filter_map(|it| self.sweeping(it, life)));
        found.retain(|asking| is_near(&asking.request));
        found.sort_by_key(|asking| asking.request.received);
        if found.iter().any(|asking| !asking.carries_uid) {
            let tenure = self.creations.tenure(life, received.to);
            found.retain(|asking| asking.carries_uid || tenure.may_include(asking.span()));
            let is_exact =
                |asking: &&mut Asking| !asking.carries_uid && asking.span() == asking.request.span();
            found
                .iter_mut()
                .filter(is_exact)
                .for_each(|asking| asking.covers &= tenure.includes(asking.span()));
        }
        found
    }

    /// `None` where a `deletecollection` passed the life by, or found it stamped.
    fn sweeping(&self, request: &Rc<Request>, life: &Life) -> Option<Asking> {
        let stated = life.object.uid.as_ref().and_then(|uid| request.was_first_to_select(uid));
        let (selected, carries_uid) =
            (stated.or_else(|| selects(&self.record, request, life)), stated.is_some());
        (selected != Some(false)).then(|| Asking {
            request: request.clone(),
            covers: selected.is_some(),
            carries_uid,
        })
    }
}
