//! Creates that a terminating object stood in the way of.

use std::rc::Rc;

use kinquest_model::{Request, Source, Span, Time};

use crate::case::Case;
use crate::lives::{Life, Said};
use crate::record::{Lack, Reading, SECOND, holes};

/// The creates that ran into a terminating object.
pub struct Attempts {
    pub requests: Vec<Rc<Request>>,
    /// The objects of which a controller reports the failure.
    pub blocked: Vec<Said>,
    pub first: Time,
}

pub fn attempts(case: &Case, life: &Life) -> Option<Attempts> {
    let span = Span::new(life.stamped?.whole_second(), life.gone_at().unwrap_or(Time::MAX));
    // A successful retry in good time settles it, and most deletions are followed by nothing at all.
    if case.record.now() - span.from < case.stall_after {
        return None;
    }
    let mut requests: Vec<_> = case
        .record
        .refusals_on(&life.key, &["create"], span)
        .iter()
        .filter(|it| it.is_creation() && it.code() == Some(409))
        .cloned()
        .collect();
    requests.retain(|it| {
        !it.is_dry_run()
            && (it.hit_terminating() || (it.message().is_empty() && Some(it.received) > life.stamped))
    });
    if requests.is_empty() && case.record.has_source(Source::Witness) {
        // Admission comes before the conflict, which a create of a name that is taken always gets.
        let certain = Span::new(span.from + SECOND, span.to - SECOND);
        requests.extend(
            case.record
                .requests_on(&life.key, &["create"], certain)
                .iter()
                .filter(|it| it.is_creation() && it.outcome.is_none())
                .cloned(),
        );
    }
    let is_worth_asking = !requests.is_empty()
        || (life.until - span.from >= case.stall_after
            && !case.record.is_audited(&life.key, Span::new(span.from, life.until)));
    let blocked = if is_worth_asking { blocked(case, life, span) } else { Vec::new() };
    let first =
        requests.iter().map(|it| it.received).chain(blocked.iter().map(|said| said.remark.from)).min()?;
    Some(Attempts { requests, blocked, first })
}

/// Events and log lines about its owners and their other dependents that quote the conflict.
fn blocked(case: &Case, life: &Life, span: Span) -> Vec<Said> {
    let owners = case.ties.owners(life, span.from);
    let siblings: Vec<_> =
        owners.iter().flat_map(|owner| case.ties.dependents(owner, span)).take(50).collect();
    let quotes = |said: &Said| {
        said.remark.message.contains("is being deleted")
            && said.remark.message.contains(&format!("\"{}\"", life.key.name))
    };
    let of = |other: &Rc<Life>| {
        case.remarks
            .events_said(other, span)
            .into_iter()
            .chain(case.remarks.logs_said(other, span))
            .rfind(quotes)
    };
    siblings.iter().chain(&owners).filter_map(of).collect()
}

pub fn is_unanswered(case: &Case, life: &Life) -> bool {
    attempts(case, life).is_some_and(|attempts| unanswered_until(case, life, &attempts).is_some())
        && case.lives.successor(life).is_none()
}

/// Until when the name is known not to have been created again, if that is longer than the threshold.
pub fn unanswered_until(case: &Case, life: &Life, attempts: &Attempts) -> Option<Time> {
    let until = case.lives.successor(life).map_or(case.record.now(), |next| next.born);
    let rest = Span::new(life.until, until - SECOND * 5);
    let is_known = rest.length().is_zero()
        || case.record.is_observed(&life.key, rest)
        || case.record.is_listed_at(&life.key, until);
    // A life can come and go in a gap of the watch, unless the log is unbroken there.
    let is_blind = |hole: &Span| {
        case.record.sight().has_gap(Source::Watch, &life.key, *hole)
            && case.record.lack(Source::Audit, &life.key, *hole) >= Some(Lack::Seam)
    };
    let unwatched = holes(rest, &case.record.sight().seen(Source::Watch, &life.key), SECOND);
    let followed = unwatched.into_iter().find(is_blind).map_or(until, |hole| hole.from);
    (is_known && followed - attempts.first >= case.stall_after).then_some(until)
}
