//! Requests that a deletion needs keep failing.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;
use std::time::Duration;

use kinquest_model::answer::{CitationKind, Confidence, Fact, Mechanism, Severity, State, Statement};
use kinquest_model::{LifeFilter, Limit, Request, RequestFilter, Span, Time, say};

use super::parts::{Draft, Refusal, Refuser, Role, Rule, advice, for_lack, refuser};
use crate::attribution::Hop;
use crate::case::Case;
use crate::lives::Life;
use crate::record::{MAX_RELATIVES, Reading};
use crate::waits::Stall;

pub const RULE: Rule =
    Rule { id: "cleanup-refused", severity: Severity::Error, role: Role::Hang, check, page: PAGE };

const KEEPS_FAILING: usize = 3;
/// The longest that controller-runtime waits between two attempts.
const BACK_OFF: Duration = Duration::from_secs(1_000);
/// How many of a handler's refusals, and how many blockers' refusals, are read.
const MAX_ELSEWHERE: usize = 500;
const MAX_AWAITED: usize = 200;

fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    let stalled = case.stalls.of(life).and_then(|stall| {
        let of_requests = stall.moments().into_iter().find_map(|at| refused_cleanup(case, life, &stall, at));
        of_requests.or_else(|| reported(case, life, &stall))
    });
    Vec::from_iter(stalled.or_else(|| refused_deletion(case, life)))
}

/// The longest run of one sender's refusals for one reason that no success has followed by `at`.
fn failing(case: &Case, refused: &[Rc<Request>], at: Time) -> Option<(Refusal, Vec<Rc<Request>>)> {
    let mut groups: BTreeMap<(&str, Refusal), Vec<Rc<Request>>> = BTreeMap::new();
    let mut seen = HashSet::new();
    for request in refused.iter().filter(|it| !it.is_dry_run() && seen.insert(it.natural_key())) {
        if let Some(refusal) = Refusal::of(request) {
            groups.entry((request.username(), refusal)).or_default().push(request.clone());
        }
    }
    groups.retain(|_, requests| requests.len() >= KEEPS_FAILING);
    for ((user, _), requests) in &mut groups {
        requests.sort_by_key(|request| request.received);
        let (span, mut last_success) = (Span::new(requests[0].received, at), BTreeMap::new());
        requests.retain(|request| {
            let same = (request.key.clone(), request.subresource.clone(), request.verb.clone());
            let success = last_success.entry(same).or_insert_with(|| {
                let (user, subresource) = (Some((*user).to_owned()), Some(request.subresource.clone()));
                let (failed, limit) = (Some(false), Some(Limit::Last(20)));
                let passed = case.record.requests(RequestFilter {
                    user,
                    subresource,
                    failed,
                    span,
                    limit,
                    ..RequestFilter::on(&request.key)
                });
                passed.iter().rfind(|it| it.verb == request.verb && it.took_effect()).map(|it| it.received)
            });
            *success < Some(request.received)
        });
    }
    let lasting = groups.into_iter().filter(|(_, requests)| requests.len() >= KEEPS_FAILING);
    lasting.max_by_key(|(_, requests)| requests.len()).map(|((_, refusal), requests)| (refusal, requests))
}

fn refused_cleanup(case: &Case, life: &Rc<Life>, stall: &Stall, at: Time) -> Option<Draft> {
    let span = Span::new(life.stamped?.whole_second(), at);
    let refused = |filter| {
        case.record
            .requests(RequestFilter { failed: Some(true), limit: Some(Limit::Last(MAX_ELSEWHERE)), ..filter })
            .to_vec()
    };
    let handlers: Vec<_> =
        stall.finalizers.iter().filter_map(|name| case.handlers.of(life, name, at)).collect();
    // Someone who is refused the right to force it is not its cleanup.
    let is_cleanup = |it: &Request| {
        it.platform_part().is_some()
            || stall.finalizers.iter().any(|name| case.handlers.may_be_handlers(life, name, it))
    };
    let mut near = case.record.refusals_on(&life.key, &["get", "update", "patch", "delete"], span).to_vec();
    let mut is_cut = near.len() >= MAX_RELATIVES;
    let waits = case.waits.of(life, at);
    let awaited: Vec<_> =
        waits.iter().filter(|it| !it.is_for_service && it.on.is_live_at(at)).take(MAX_AWAITED).collect();
    for wait in awaited.iter().filter(|_| !life.is("namespaces")) {
        let own = case.record.refusals_on(&wait.on.key, &["delete", "create"], span);
        is_cut |= own.len() >= MAX_RELATIVES;
        near.extend(own.iter().filter(|it| it.is_deletion()).cloned());
    }
    if life.is("namespaces") {
        let namespace = Some(life.key.name.clone());
        let sweeps = refused(RequestFilter {
            namespace,
            verbs: &["delete", "deletecollection"],
            span,
            ..Default::default()
        });
        is_cut |= sweeps.len() >= MAX_ELSEWHERE;
        near.extend(sweeps);
    }
    near.retain(|it| is_cleanup(it));
    let found = failing(case, &near, at).map(|found| (found, true)).or_else(|| {
        // A handler that backs off may have been refused for other objects before this one's turn.
        let earlier = Span::new(span.from - BACK_OFF, at);
        let elsewhere: Vec<_> = handlers
            .iter()
            .flat_map(|it| refused(RequestFilter { span: earlier, ..RequestFilter::by(&it.user) }))
            .collect();
        is_cut |= elsewhere.len() >= MAX_ELSEWHERE;
        let mut bearing = BTreeMap::new();
        let bears = |it: &&Rc<Request>| {
            *bearing
                .entry((it.key.clone(), Refusal::of(it)))
                .or_insert_with(|| bears_on(case, life, it, &near))
        };
        let all: Vec<_> = near.iter().chain(elsewhere.iter().filter(bears)).cloned().collect();
        let found = failing(case, &all, at)
            .filter(|(_, requests)| requests.iter().any(|it| span.contains(it.received)))?;
        let is_near = found.1.iter().any(|it| near.iter().any(|own| Rc::ptr_eq(own, it)));
        Some((found, is_near))
    });
    // A right that is seen to have been taken away will be missed at every attempt, however few there have been.
    let certain = || {
        let last =
            near.iter().max_by_key(|it| it.received).filter(|it| Refusal::of(it) == Some(Refusal::Rbac))?;
        let refuser = refuser(case, &Refusal::Rbac, Some(last), last.completed);
        let denied = near.iter().filter(|it| Refusal::of(it) == Some(Refusal::Rbac)).cloned().collect();
        (refuser.deed.is_some() && refuser.mended.is_none()).then_some(((Refusal::Rbac, denied), true))
    };
    let ((refusal, mut requests), is_near) = found.or_else(certain)?;
    // The one to show is for this object, if any was.
    requests.sort_by_key(|it| (near.iter().any(|own| own.key == it.key), it.received));
    let draft = describe(
        case,
        life,
        Draft::of_stall(case, life, stall, Statement::default()),
        &refusal,
        &requests,
        is_cut,
    );
    // Whatever refuses the handler's update would refuse this one too, and a budget is there to protect its pods.
    let is_own_update = requests.iter().any(|it| it.key == life.key);
    let can_force = match refusal {
        Refusal::Rbac | Refusal::TerminatingNamespace(_) => true,
        Refusal::Budget(_) | Refusal::Budgets => false,
        _ => !is_own_update,
    };
    Some(draft.correlated_if(is_near).next(advice::force(
        case,
        life,
        stall.finalizers.iter().filter(|_| can_force),
    )))
}

/// Whether a handler's first refusal for some other object would hold up the cleanup of this one too.
fn bears_on(case: &Case, life: &Rc<Life>, refused: &Request, near: &[Rc<Request>]) -> bool {
    let refusal = Refusal::of(refused);
    let is_general = matches!(refusal, Some(Refusal::Rbac | Refusal::Webhook { is_down: true, .. }));
    let is_here = [&refused.key.namespace, &life.key.namespace].iter().any(|it| it.is_empty())
        || refused.key.namespace == life.key.namespace;
    if is_general && near.iter().any(|it| Refusal::of(it) == refusal) {
        return true;
    } else if refused.key.resource == life.key.resource {
        // A controller that may not read or write this kind can release none of it.
        return is_general && is_here;
    }
    let target =
        case.lives.namesakes(&refused.key).iter().rfind(|it| it.exists_at(refused.received)).cloned();
    let kin: Vec<_> = target
        .iter()
        .flat_map(|target| {
            let named = target.shape().references.iter().flat_map(|it| case.ties.targets(target, it));
            case.ties.ancestors(target).into_iter().chain(named).collect::<Vec<_>>()
        })
        .collect();
    let named = life.shape().references.iter().any(|it| it.name == refused.key.name);
    let is_anothers = kin.iter().any(|it| {
        it.key.resource == life.key.resource || it.state_at(refused.received) == State::Terminating
    });
    // What a create is for does not exist, and only its name may say whose it is.
    let rivals = || {
        case.lives.matching(LifeFilter {
            resource: Some(life.key.resource.clone()),
            alive: Some(refused.span()),
            limit: Some(50),
            ..Default::default()
        })
    };
    let is_named_for_another = || {
        rivals().iter().any(|it| {
            it != life && refused.key.name.contains(&it.key.name) && !life.key.name.contains(&it.key.name)
        })
    };
    let began_with_it = life.stamped.is_some_and(|stamped| refused.received >= stamped.whole_second());
    kin.contains(life)
        || named
        || (began_with_it && (is_here || is_general) && !is_anothers && !is_named_for_another())
}

/// A deletion that never begins, such as a drain that a disruption budget holds up.
fn refused_deletion(case: &Case, life: &Life) -> Option<Draft> {
    let verbs: &[&str] = if life.is("pods") { &["delete", "create"] } else { &["delete"] };
    let span = Span::new(life.born.whole_second(), life.deleted().unwrap_or(Time::MAX));
    let mut refused = case.record.refusals_on(&life.key, verbs, span).to_vec();
    let is_cut = refused.len() >= MAX_RELATIVES;
    // A person without the right to delete is RBAC at work.
    refused.retain(|it| it.is_deletion() && (it.is_controller() || Refusal::of(it) != Some(Refusal::Rbac)));
    let end =
        (refused.len() >= KEEPS_FAILING).then(|| case.deletions.asked_at(life).unwrap_or(life.until))?;
    let (refusal, requests) = failing(case, &refused, end.shifted(-1))?;
    // Tries that lie far apart are separate attempts, each of them given up.
    let patience = case.stall_after.max(BACK_OFF);
    let requests = requests
        .chunk_by(|a, b| b.received - a.received <= patience)
        .next_back()
        .filter(|it| it.len() >= KEEPS_FAILING)?;
    let (first, last) = (requests[0].received, requests.last()?.received);
    let pace = requests.windows(2).map(|pair| pair[1].received - pair[0].received).max()?;
    let is_given_up = end - last > (pace * 3).max(case.stall_after / 2);
    if (if is_given_up { last } else { end }) - first < case.stall_after {
        return None;
    }
    let ended = match is_given_up {
        true => Some((last, say!("it was given up"))),
        false => life.asked.map(|_| (end, advice::deleted(case, life))),
    };
    let draft = Draft::new(&life.object, first, Statement::default())
        .severity(Severity::Warning)
        .harmless_if(is_given_up);
    Some(describe(
        case,
        life,
        draft.confidence(Confidence::Correlated).ended(ended),
        &refusal,
        requests,
        is_cut,
    ))
}

fn describe(
    case: &Case,
    life: &Life,
    draft: Draft,
    refusal: &Refusal,
    requests: &[Rc<Request>],
    is_cut: bool,
) -> Draft {
    let (first, last) = (&requests[0], &requests[requests.len() - 1]);
    let hit = case.lives.namesakes(&last.key).iter().rfind(|it| it.exists_at(last.received)).cloned();
    let target =
        hit.as_ref().map_or_else(|| case.record.kinds().reference(&last.key, ""), |it| it.object.clone());
    let what =
        if target.name.is_empty() { Fact::from(last.key.resource.to_string()) } else { Fact::from(&target) };
    let count = Fact::bounded_count(requests.len(), if is_cut { 0 } else { usize::MAX }, "time");
    let refuser = for_lack(case, life, refusal, last)
        .unwrap_or_else(|| refuser(case, refusal, Some(last), last.completed));
    let statement = say!(
        "{} was refused {} {}; the last was its {} of {}",
        Fact::user(last.username()),
        count.clone(),
        refuser.clause.clone(),
        last.action(),
        what
    );
    let awaited = hit
        .filter(|it| **it != *life)
        .map(|it| Hop::new(&it.object, Mechanism::Wait, say!("its {} was refused {}", last.action(), count)));
    let cited = [first, last].map(|request| advice::cite_request(case, request));
    blamed(Draft { statement, ..draft }, life, refuser, say!("is why the {} is refused", last.action()))
        .through(awaited)
        .citing(cited)
}

fn blamed(draft: Draft, life: &Life, refuser: Refuser, link: Statement) -> Draft {
    let (statement, steps) = match refuser.mended.filter(|_| draft.end.is_none()) {
        Some(mended) => (
            draft.statement.clone().and(say!(". Since then {}, and it has not tried again", mended)),
            vec![advice::wake(
                say!("it may be backing off, so wake it with a harmless change"),
                &life.object,
            )],
        ),
        None => (
            draft.statement.clone(),
            if draft.end.is_none() { refuser.remedy } else { vec![advice::timeline(&life.object)] },
        ),
    };
    Draft { statement, ..draft }
        .through(refuser.objects.first().map(|root| Hop::new(root, Mechanism::Refusal, link)))
        .naming(&refuser.objects)
        .set_off_by(refuser.deed)
        .citing(refuser.evidence)
        .next(steps)
}

/// Where no audit log shows the requests, a condition or a repeated Event may quote the refusal.
fn reported(case: &Case, life: &Life, stall: &Stall) -> Option<Draft> {
    if case.record.is_audited(&life.key, stall.span()) {
        return None;
    }
    let said = case.remarks.about(life, stall.span()).into_iter().rev().filter(|said| said.remark.is_problem);
    let mut lasting =
        said.filter(|it| it.remark.count >= KEEPS_FAILING as u64 || it.remark.kind == CitationKind::Revision);
    let (refusal, said) = lasting.find_map(|said| Some((Refusal::quoted_in(&said.remark.message)?, said)))?;
    let refuser = refuser(case, &refusal, None, stall.moment);
    let statement =
        say!("the cleanup of {} is refused {}: {}", &life.object, refuser.clause.clone(), said.quoted());
    let draft = Draft::of_stall(case, life, stall, statement).citing([said.citation]);
    Some(blamed(draft, life, refuser, say!("is why its cleanup is refused")))
}

const PAGE: &str = r"# cleanup-refused

Requests that a deletion needs keep being refused.

The controller is trying, and the API server says no: RBAC, an admission webhook or policy, a terminating
namespace or a disruption budget. The finding names the binding, webhook or budget, and who last changed it.
Where a webhook or a policy says that something is missing, it names that thing's deletion instead.

## When it fires

A deletion has stalled, and at least three requests that it needs were refused with no success since: the
handler's for the object, and its deletes and evictions of what the object waits for. One is enough where the
right that it needed is seen to have been taken away. A 5xx counts, and so does a 422 after a mutating webhook
changed the request. Its refusals for other objects count, with less confidence, unless they belong to another
deletion. It also fires, as a warning, while the delete or eviction itself has been refused for
`--stall-after`.

## When it stays quiet

- The 404s and 409s of ordinary reconciling.
- A drain that is refused for less than `--stall-after`. One that was given up later is `info`.
- A person who has no right to delete the object or to force it.

## Evidence it needs

An audit log at any level. Without one, it needs a condition or a repeated Event that quotes the refusal.

## What to do

- Restore the binding, mend or narrow the webhook, or make room in the budget. The controller's next try
  should then pass.
- Nothing can be created in a terminating namespace. A cleanup that needs a new Job or Secret has to run it
  elsewhere.
- In teardown scripts, remove an operator's RBAC and webhooks after its objects have gone.
";
