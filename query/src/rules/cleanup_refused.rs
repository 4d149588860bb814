//! Requests that a deletion needs keep failing.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use kinquest_model::answer::{Confidence, Severity, short_user};
use kinquest_model::{Limit, Request, RequestFilter, Span, Time};

use super::advice;
use super::draft::Draft;
use super::refuser::{Refusal, refuser};
use crate::case::Case;
use crate::lives::{Life, label};
use crate::record::Reading;
use crate::waits::Stall;
use crate::wording::times;

const KEEPS_FAILING: usize = 3;

/// The longest that controller-runtime waits between two attempts.
const BACK_OFF: Duration = Duration::from_secs(1_000);

pub fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    let stalled = case.stalls.of(life).and_then(|stall| {
        let of_requests = stall.moments().into_iter().find_map(|at| refused_cleanup(case, life, &stall, at));
        of_requests.or_else(|| reported(case, life, &stall))
    });
    stalled.or_else(|| refused_deletion(case, life)).into_iter().collect()
}

/// The longest run of one sender's refusals for one reason that no success has followed by `at`.
fn failing(
    case: &Case,
    refused: impl IntoIterator<Item = Rc<Request>>,
    at: Time,
) -> Option<(Refusal, Vec<Rc<Request>>)> {
    let mut groups: BTreeMap<(String, Refusal), Vec<Rc<Request>>> = BTreeMap::new();
    for request in refused.into_iter().filter(|request| !request.is_dry_run()) {
        let Some(refusal) = Refusal::of(&request) else { continue };
        let group = groups.entry((request.username().to_owned(), refusal)).or_default();
        if !group.iter().any(|seen| seen.natural_key() == request.natural_key()) {
            group.push(request);
        }
    }
    groups.retain(|_, requests| requests.len() >= KEEPS_FAILING);
    for ((user, _), requests) in &mut groups {
        let mut last_success = BTreeMap::new();
        let since = requests.iter().map(|request| request.received).min().unwrap_or(at);
        requests.retain(|request| {
            let same = (request.key.clone(), request.subresource.clone(), request.verb.clone());
            let success = last_success.entry(same).or_insert_with(|| {
                let (user, subresource) = (Some(user.clone()), Some(request.subresource.clone()));
                let filter = RequestFilter {
                    user,
                    subresource,
                    failed: Some(false),
                    span: Span::new(since, at),
                    limit: Some(Limit::Last(20)),
                    ..RequestFilter::on(&request.key)
                };
                case.record
                    .requests(filter)
                    .iter()
                    .rfind(|it| it.verb == request.verb && it.took_effect())
                    .map(|it| it.received)
            });
            *success < Some(request.received)
        });
        requests.sort_by_key(|request| request.received);
    }
    let longest = groups
        .into_iter()
        .filter(|(_, requests)| requests.len() >= KEEPS_FAILING)
        .max_by_key(|(_, requests)| requests.len());
    longest.map(|((_, refusal), requests)| (refusal, requests))
}

fn refused_cleanup(case: &Case, life: &Rc<Life>, stall: &Stall, at: Time) -> Option<Draft> {
    let span = Span::new(life.stamped?.whole_second(), at);
    let refused = |filter: RequestFilter| {
        case.record
            .requests(RequestFilter { failed: Some(true), limit: Some(Limit::Last(500)), ..filter })
            .to_vec()
    };
    let handlers: Vec<_> =
        stall.finalizers.iter().filter_map(|name| case.handlers.identify_handler(life, name, at)).collect();
    let mut near = case.record.refusals_on(&life.key, &["get", "update", "patch", "delete"], span).to_vec();
    // Someone who is refused the right to force it is not its cleanup.
    near.retain(|it| {
        handlers.iter().any(|handler| handler.user == it.username())
            || it.platform_part().is_some()
            || (handlers.is_empty() && it.is_controller())
    });
    for wait in
        case.waits.of(life, at).iter().filter(|wait| !wait.is_for_service && wait.on.is_live_at(at)).take(20)
    {
        near.extend(
            case.record
                .refusals_on(&wait.on.key, &["delete", "create"], span)
                .iter()
                .filter(|it| it.is_deletion())
                .cloned(),
        );
    }
    if life.is("namespaces") {
        near.extend(refused(RequestFilter {
            namespace: Some(life.key.name.clone()),
            verbs: &["delete", "deletecollection"],
            span,
            ..Default::default()
        }));
    }
    // A handler that backs off may have been refused for other objects before this one's turn.
    let earlier = Span::new(span.from - if near.is_empty() { Duration::ZERO } else { BACK_OFF }, at);
    let elsewhere = handlers
        .iter()
        .flat_map(|handler| refused(RequestFilter { span: earlier, ..RequestFilter::by(&handler.user) }));
    let (refusal, requests) = failing(case, near.clone(), at)
        .or_else(|| failing(case, near.iter().cloned().chain(elsewhere), at))?;
    let is_near =
        requests.iter().any(|request| near.iter().any(|it| it.natural_key() == request.natural_key()));
    let draft = Draft::of_stall(case, life, stall, String::new());
    let draft = describe(case, draft, &refusal, &requests, at).confidence(if is_near {
        Confidence::Correlated
    } else {
        Confidence::Inferred
    });
    // Whatever refuses the handler's update would refuse this one too.
    let can_force = matches!(refusal, Refusal::Rbac | Refusal::TerminatingNamespace(_)) || !is_near;
    Some(draft.next(
        stall.finalizers.iter().filter(|_| can_force).filter_map(|name| advice::force(case, life, name)),
    ))
}

/// A deletion that never begins, such as a drain that a disruption budget holds up.
fn refused_deletion(case: &Case, life: &Life) -> Option<Draft> {
    let verbs: &[&str] = if life.is("pods") { &["delete", "create"] } else { &["delete"] };
    let mut refused = case
        .record
        .refusals_on(
            &life.key,
            verbs,
            Span::new(life.born.whole_second(), life.deleted().unwrap_or(Time::MAX)),
        )
        .to_vec();
    // A person without the right to delete is RBAC at work.
    refused.retain(|request| {
        request.is_deletion() && (request.is_controller() || Refusal::of(request) != Some(Refusal::Rbac))
    });
    let end =
        (refused.len() >= KEEPS_FAILING).then(|| case.deletions.asked_at(life).unwrap_or(life.until))?;
    let (refusal, requests) = failing(case, refused, end.shifted(-1))?;
    let first = requests.first().filter(|first| end - first.received >= case.stall_after)?;
    let draft = Draft::new(&life.object, first.received, String::new())
        .severity(Severity::Warning)
        .confidence(Confidence::Correlated);
    let ended = life.asked.map(|_| (end, advice::deleted(case, life)));
    Some(describe(case, draft, &refusal, &requests, requests.last()?.completed).ended(ended))
}

fn describe(case: &Case, draft: Draft, refusal: &Refusal, requests: &[Rc<Request>], at: Time) -> Draft {
    let (first, last) = (&requests[0], &requests[requests.len() - 1]);
    let target = case.record.kinds().reference(&last.key, "");
    let what = if target.name.is_empty() { last.key.resource.to_string() } else { label(&target) };
    let refuser = refuser(case, refusal, Some(first), at);
    let summary = format!(
        "{} was refused {} {}; the last was its {} of {what}",
        short_user(last.username()),
        times(requests.len()),
        refuser.clause,
        last.action(),
    );
    let hit = case.lives.namesakes(&last.key).iter().rfind(|life| life.exists_at(last.received)).cloned();
    let cited = [first, last].map(|request| request.cite(&case.record.kinds().reference(&request.key, "")));
    draft
        .saying(summary)
        .naming(&refuser.objects)
        .naming(hit.iter().map(|life| &life.object))
        .citing(cited)
        .citing(refuser.evidence)
        .next([refuser.remedy])
}

/// Where no audit log shows the requests, a condition or a repeated Event may quote the refusal.
fn reported(case: &Case, life: &Life, stall: &Stall) -> Option<Draft> {
    if case.record.is_audited(&life.key, stall.span()) {
        return None;
    }
    let said = case.remarks.about(life, stall.span()).into_iter().rev().filter(|said| said.remark.is_problem);
    let lasting = said.filter(|said| {
        said.remark.count >= KEEPS_FAILING as u64
            || said.remark.kind == kinquest_model::answer::CitationKind::Revision
    });
    let (refusal, said) =
        lasting.filter_map(|said| Some((Refusal::quoted_in(&said.remark.message)?, said))).next()?;
    let refuser = refuser(case, &refusal, None, stall.moment);
    let summary = format!("the cleanup of {} is refused {}: {}", life.label(), refuser.clause, said.quoted());
    Some(
        Draft::of_stall(case, life, stall, summary)
            .naming(&refuser.objects)
            .citing([said.citation])
            .citing(refuser.evidence)
            .next([refuser.remedy]),
    )
}
