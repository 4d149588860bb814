//! A life's revisions, each with what it changed and the request that made it.

use std::rc::Rc;

use kinquest_model::{Pick, Request, RequestFilter, Span, Time};

pub use crate::attribution::Step;
use crate::case::Case;
use crate::lives::Life;
use crate::record::{Reading, SECOND, SLOWEST_DELIVERY};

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
    let previous = match revisions.first().map(|first| (first.time, first.position())) {
        _ if truncated => Some(revisions.remove(0)),
        Some((time, position)) if span.from > Time::MIN => case
            .record
            .revisions(&life.id, Pick::At(time.shifted(-1)))
            .pop()
            .filter(|it| it.position() < position),
        _ => None,
    };
    (case.authors.steps(life, previous, revisions), truncated)
}
