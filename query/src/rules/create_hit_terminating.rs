//! A create ran into a terminating object, and no create of that name has succeeded since.

use std::rc::Rc;

use kinquest_model::answer::{Citation, Confidence, Severity, short_user};
use kinquest_model::{Request, Source, Span, Time};

use super::advice;
use super::draft::Draft;
use crate::case::Case;
use crate::lives::{Life, Said, label};
use crate::record::{Reading, SECOND};
use crate::wording::{agreeing, clock, listed, times};

struct Attempts {
    requests: Vec<Rc<Request>>,
    /// The objects of which a controller reports the failure.
    blocked: Vec<Said>,
    first: Time,
}

fn attempts(case: &Case, life: &Life) -> Option<Attempts> {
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
fn unanswered_until(case: &Case, life: &Life, attempts: &Attempts) -> Option<Time> {
    let until = case.lives.successor(life).map_or(case.record.now(), |next| next.born);
    let rest = Span::new(life.until, until - SECOND * 5);
    let is_known = rest.length().is_zero()
        || case.record.is_observed(&life.key, rest)
        || case.record.is_listed_at(&life.key, until);
    (is_known && until - attempts.first >= case.stall_after).then_some(until)
}

pub fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    let Some(attempts) = attempts(case, life) else { return Vec::new() };
    let Some(until) = unanswered_until(case, life, &attempts) else { return Vec::new() };
    let next = case.lives.successor(life);
    let mut users: Vec<_> = attempts.requests.iter().map(|request| request.username()).collect();
    users.sort_unstable();
    users.dedup();
    let mut summary = match attempts.requests.len() {
        0 => format!(
            "a controller reports that it cannot create {} while the old one is terminating",
            life.label()
        ),
        count => format!(
            "{} tried {} to create {} while the old one was terminating",
            listed(users.iter().map(|it| short_user(it))),
            times(count),
            life.label()
        ),
    };
    if let (Some(gone), None) = (life.gone, &next) {
        let when = if gone.length() < SECOND { "at" } else { "some time before" };
        summary += &format!(", and not again after that went {when} {}", clock(gone.to));
    }
    let blocked: Vec<_> =
        attempts.blocked.iter().map(|said| &said.remark.object).filter(|it| **it != life.object).collect();
    if !blocked.is_empty() {
        let names = listed(blocked.iter().map(|it| label(it)));
        summary += &format!("; {names} {} blocked on it", agreeing(blocked.len(), "is", "are"));
    }
    let cited: Vec<Citation> = [attempts.requests.first(), attempts.requests.last()]
        .into_iter()
        .flatten()
        .map(|it| it.cite(&life.object))
        .collect();
    let step = match life.gone {
        Some(_) => "make the controller create it again, as by touching its owner, and have it retry on AlreadyExists while the object in the way has a deletionTimestamp".to_owned(),
        None => format!("the name stays taken until the old {} has gone", life.object.kind),
    };
    let draft = Draft::new(&life.object, attempts.first, summary)
        .severity(if next.is_some() { Severity::Info } else { Severity::Error })
        .confidence(if cited.is_empty() { Confidence::Inferred } else { Confidence::Correlated })
        .ended(next.map(|_| (until, "a later create succeeded".to_owned())))
        .naming(attempts.blocked.iter().map(|said| &said.remark.object))
        .citing(cited)
        .citing(case.deletions.cite_deletion(life))
        .citing(attempts.blocked.iter().map(|said| said.citation.clone()));
    vec![draft.next([step, advice::timeline(&life.object)])]
}
