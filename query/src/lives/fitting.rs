//! Finds the requests that asked for a life's deletion, whether or not they brought it about.

use std::rc::Rc;
use std::time::Duration;

use kinquest_model::{Limit, ObjectKey, Omission, Request, RequestFilter, Source, Span};
use serde_json::Value;

use super::creations::Creations;
use super::life::Life;
use crate::record::{Chronicle, Reading, SECOND, USUAL_DELIVERY};
use crate::selector::Selector;

/// How far off a log shipper's time may be.
const SHIPPER_SLACK: Duration = Duration::from_secs(5);

/// The API server's time limit for a request: one may have begun this long before its effect.
const LONGEST_REQUEST: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Asking {
    pub request: Rc<Request>,
    /// False for a `deletecollection` of which the record cannot tell whether it selected the object.
    pub covers: bool,
    pub carries_uid: bool,
}

impl Asking {
    /// The request's span, widened where its times are not the API server's own.
    pub fn span(&self) -> Span {
        let request = &self.request;
        request.span().widened(match request.source {
            _ if request.omissions.contains(&Omission::ExactTime) => SHIPPER_SLACK,
            Source::Witness => SECOND / 10,
            _ => Duration::ZERO,
        })
    }

    pub fn is_named(&self) -> bool {
        self.request.verb != "deletecollection"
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
        found.extend(
            unrefused(&collection, &["deletecollection"]).iter().filter_map(|it| selecting(it, life)),
        );
        found.retain(|asking| asking.request.may_have_taken_effect() && asking.span().overlaps(span));
        found.sort_by_key(|asking| asking.request.received);
        self.drop_other_lives(life, &mut found);
        found
    }

    /// Timestamps have whole seconds, so a name that is reused at once needs its creates to tell lives apart.
    fn drop_other_lives(&self, life: &Life, found: &mut Vec<Asking>) {
        let began = life.born.whole_second();
        found.retain(|asking| !life.is_birth_known || asking.span().to >= began);
        let is_near = |asking: &Asking| !asking.carries_uid && asking.request.received < began + SECOND * 2;
        if let Some(creation) = found.iter().any(is_near).then(|| self.creations.of(life)).flatten() {
            found.retain(|asking| asking.carries_uid || asking.span().to >= creation.completed);
        }
        let Some(first) = found.first().filter(|_| found.len() > 1).map(|first| first.request.received)
        else {
            return;
        };
        let last = found.last().map_or(first, |last| last.request.received);
        let creates = self.record.requests_on(&life.key, &["create"], Span::new(first, last));
        if let Some(next) =
            creates.iter().find(|it| it.is_creation() && it.took_effect() && it.received > life.born)
        {
            found.retain(|asking| asking.carries_uid || asking.request.received < next.received);
        }
    }
}

/// `None` where a `deletecollection` is known to have passed the life by.
fn selecting(request: &Rc<Request>, life: &Life) -> Option<Asking> {
    let asking = |covers, carries_uid| Some(Asking { request: request.clone(), covers, carries_uid });
    if let (Some(victims), Some(uid)) = (request.victims(), &life.object.uid) {
        return asking(true, true).filter(|_| victims.contains(uid));
    }
    let selector = |name| request.query_parameter(name).unwrap_or_default().parse::<Selector>().ok();
    let (Some(labels), Some(fields)) = (selector("labelSelector"), selector("fieldSelector")) else {
        return asking(false, false);
    };
    if request.omissions.contains(&Omission::Query) && request.platform_part().is_none() {
        return asking(false, false);
    }
    let Some(turn) = life.turn_at(request.received) else {
        return asking(labels.is_empty() && fields.is_empty(), false);
    };
    let field = |path: &str| {
        let value = path.split('.').fold(life.body(), |value, step| &value[step]);
        Some(value.as_str().map_or_else(
            || if *value == Value::Null { String::new() } else { value.to_string() },
            str::to_owned,
        ))
    };
    // The watch may show a change of labels only after the request that selected on it.
    let later = life.shape_at(request.completed + USUAL_DELIVERY);
    match (labels.matches(&turn.shape.labels), labels.matches(&later.labels)) {
        (false, false) => None,
        (before, after) => asking(before && after, false).filter(|_| fields.matches_by(field)),
    }
}
