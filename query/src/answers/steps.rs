//! A life's revisions, each with what it changed and the request that made it.

use std::rc::Rc;

use kinquest_model::answer::FieldChange;
use kinquest_model::{Change, Pick, Request, RequestFilter, Revision, Shape, Span, Time};
use serde_json::Value;

use crate::attribution::{Edit, Write, maker_among};
use crate::case::Case;
use crate::lives::Life;
use crate::record::{Reading, SECOND, SLOWEST_DELIVERY};

pub struct Step {
    pub revision: Revision,
    pub before: Rc<Value>,
    pub after: Rc<Value>,
    pub fields: Vec<FieldChange>,
    pub maker: Option<Rc<Request>>,
    pub is_stamp: bool,
    /// The finalizers that it added and removed.
    pub added: Vec<String>,
    pub removed: Vec<String>,
}

/// The requests that name a life in and just before a span.
pub fn requests_around(case: &Case, life: &Life, span: Span) -> Vec<Rc<Request>> {
    let born = if life.is_birth_known { life.born.whole_second() - SECOND } else { Time::MIN };
    let next = case
        .lives
        .successor(life)
        .map_or(Time::MAX, |next| case.creations.of(&next).map_or(next.born, |it| it.received));
    let earlier = case.lives.predecessor(life).and_then(|it| it.gone_at()).unwrap_or(Time::MIN);
    let from = case.creations.of(life).map_or(born.max(earlier), |creation| creation.received);
    let span = Span::new(from.max(span.from - SLOWEST_DELIVERY), span.to.min(next.shifted(-1)));
    let mut requests = case.record.requests(RequestFilter { span, ..RequestFilter::on(&life.key) }).to_vec();
    requests.retain(|request| request.is_about(&life.object));
    requests
}

/// The latest `limit` revisions in a span, and whether there were more.
pub fn steps(case: &Case, life: &Life, span: Span, limit: usize) -> (Vec<Step>, bool) {
    let mut revisions = case.record.revisions(&life.id, Pick::Within { span, limit: limit + 1 });
    revisions.retain(|revision| span.contains(revision.time));
    let truncated = revisions.len() > limit;
    let mut previous = match revisions.first().map(|first| (first.time, first.position())) {
        _ if truncated => Some(revisions.remove(0)),
        Some((time, position)) if span.from > Time::MIN => case
            .record
            .revisions(&life.id, Pick::At(time.shifted(-1)))
            .pop()
            .filter(|it| it.position() < position),
        _ => None,
    };
    let Some(first) = revisions.first() else { return (Vec::new(), truncated) };
    let writes =
        Write::all(life, &requests_around(case, life, Span::new(first.since.unwrap_or(first.time), span.to)));
    let deleter = || case.deletions.of(life).and_then(|attribution| attribution.request.clone());
    let value =
        |revision: &Revision| Rc::new(revision.body.as_ref().map(|body| body.value()).unwrap_or_default());
    let mut before = previous.as_ref().map(value).unwrap_or_default();
    let mut old: Option<Shape> = previous.take().and_then(|revision| revision.shape());
    let mut steps = Vec::new();
    for revision in revisions {
        let is_gone = revision.change == Change::Deleted;
        let (after, new) = if is_gone { (Rc::default(), None) } else { (value(&revision), revision.shape()) };
        let names =
            |shape: &Option<Shape>| shape.as_ref().map(|shape| shape.finalizers.clone()).unwrap_or_default();
        let lacking = |from: Vec<String>, other: Vec<String>| {
            from.into_iter().filter(|name| !other.contains(name)).collect::<Vec<_>>()
        };
        let (added, removed) = (lacking(names(&new), names(&old)), lacking(names(&old), names(&new)));
        let has_stamp = |shape: &Option<Shape>| shape.as_ref().is_some_and(|shape| shape.deadline.is_some());
        let is_stamp = has_stamp(&new) && old.is_some() && !has_stamp(&old);
        let fields = if is_gone { Vec::new() } else { crate::fields::changes(&before, &after) };
        let edit = match (removed.first(), added.first()) {
            (Some(name), _) => Edit::FinalizerRemoved(name),
            (None, Some(name)) => Edit::FinalizerAdded(name),
            _ if fields.iter().all(|field| field.path.starts_with("status")) => Edit::Status,
            _ => Edit::Other,
        };
        let shortens_grace =
            is_gone || fields.iter().any(|field| field.path == "metadata.deletionGracePeriodSeconds");
        let maker = match revision.change {
            Change::Added => case.creations.of(life),
            Change::Listed => None,
            _ if is_stamp || (is_gone && life.stamped.is_none()) => deleter(),
            _ if shortens_grace && removed.is_empty() => {
                let mut deletes = writes
                    .iter()
                    .map(|write| &write.request)
                    .filter(|it| it.is_deletion() && it.received <= revision.time);
                deletes.next_back().filter(|it| revision.time - it.completed <= SLOWEST_DELIVERY).cloned()
            }
            _ if writes.is_empty() => None,
            _ if added.is_empty() && removed.is_empty() => maker_among(&writes, &revision, edit),
            _ => case.authors.maker(life, &revision, edit),
        };
        steps.push(Step { revision, before, after: after.clone(), fields, maker, is_stamp, added, removed });
        (before, old) = (after, new);
    }
    (steps, truncated)
}
