//! The handler is alive, has nothing left to wait for, and has made no attempt.

use std::rc::Rc;

use kinquest_model::answer::{EntryKind, Fact, HandlerState, Severity, State};
use kinquest_model::{Change, Limit, Pick, Request, RequestFilter, Source, Span, Time, say};

use super::parts::{Draft, Refusal, Role, Rule, advice, last_step};
use crate::attribution::{Deed, Suspect};
use crate::case::Case;
use crate::lives::{Life, has_any, last_holds, sounds_like_waiting};
use crate::record::{Reading, SECOND, USUAL_DELIVERY};
use crate::waits::Stall;

pub const RULE: Rule =
    Rule { id: "idle-handler", severity: Severity::Error, role: Role::LastResort, check, page: PAGE };

fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    let Some(stall) = case.stalls.of(life) else { return Vec::new() };
    stall.finalizers.iter().filter_map(|finalizer| diagnose(case, life, &stall, finalizer)).collect()
}

fn diagnose(case: &Case, life: &Rc<Life>, stall: &Stall, finalizer: &str) -> Option<Draft> {
    let handler = case.handlers.of(life, finalizer, stall.moment)?;
    // A dependent that is being deleted may be waited for, even where nothing shows that.
    let mut children = case.ties.dependents(life, stall.span());
    children.extend(case.ties.label_children(life, stall.span()));
    children.extend(case.waits.awaited(life, finalizer, stall.span()).into_iter().map(|it| it.on));
    let is_leaving = |child: &Rc<Life>| {
        child.state_at(stall.moment) == State::Terminating && !case.ties.ancestors(life).contains(child)
    };
    let has_spoken = || {
        case.remarks
            .since_stamp(life, stall.moment)
            .iter()
            .any(|it| it.remark.is_problem && !sounds_like_waiting(&it.remark.message))
    };
    if !case.waits.of(life, stall.moment).is_empty() || children.iter().any(is_leaving) || has_spoken() {
        return None;
    }
    let last_gone = children
        .iter()
        .filter(|child| child.gone_at().is_some_and(|gone| stall.span().contains(gone)))
        .max_by_key(|it| it.gone_at());
    // The watch shows a change later than its request does, and the handler may have acted in between.
    let asked = case.deletions.of(life).and_then(|it| Some(it.request.as_ref()?.completed));
    let asked = asked.filter(|_| life.stamped == Some(stall.from)).unwrap_or(stall.from);
    let since = last_gone.and_then(|child| went_at(case, child)).unwrap_or(asked);
    let end = stall.to.unwrap_or(stall.moment);

    // Silence counts only where it would have been broken.
    let is_audited = case.record.is_audited(&life.key, Span::new(since, end));
    if !is_audited && !case.record.sight().covers(Source::Watch, &life.key, Span::new(since, end)) {
        return None;
    }
    let attempt = first_attempt(case, life, &children, &handler, Span::new(since, end), is_audited);
    let idle = Span::new(since, attempt.unwrap_or(end));
    let is_over = stall.to.is_some_and(|to| to - idle.to < case.stall_after);
    if idle.length() < case.stall_after || (attempt.is_some() && !is_over) {
        return None;
    }
    let health = case.vitals.of(&handler, idle.to.min(stall.moment));
    // An account that is only suspected must have been heard from while the object waited, or have cleaned up.
    let cleanup = last_gone.and_then(|child| case.deletions.of(child)?.request.clone());
    let is_heard_since = health.last_request.as_ref().is_some_and(|request| request.received > since)
        || cleanup.is_some_and(|request| request.received > asked && request.username() == handler.user);

    let was_running = case.vitals.of(&handler, since + case.stall_after).state == HandlerState::Alive;
    if health.state != HandlerState::Alive
        || !was_running
        || !(handler.is_seen() || is_heard_since || !is_audited)
    {
        return None;
    }

    let after = last_gone.map_or(say!("it was stamped"), |child| say!("{} went", &child.object));
    let (user, object) = (Fact::user(&handler.user), &life.object);
    let statement = match is_over {
        true => say!(
            "{} was running and {} had nothing left to wait for, yet it made no attempt in the {} since {} at {}",
            user,
            object,
            idle.length(),
            after,
            since
        ),
        false => say!(
            "{} is running and {} has nothing left to wait for, yet it has made no attempt in the {} since {} at {}",
            user,
            object,
            idle.length(),
            after,
            since
        ),
    };
    let touch = is_over.then(|| releasing_touch(case, life, &handler, idle)).flatten();
    let statement = statement.and(touch.as_ref().map(|touch| {
        say!(
            "; confirmed: it acted as soon as {} touched the object, so it had missed a wake-up",
            Fact::user(touch.username())
        )
    }));
    let switch = touch.is_none().then(|| policy_change(case, life, finalizer, &handler, end)).flatten();
    let statement = statement.and(switch.as_ref().map(|deed| {
        say!(
            "; it may heed {} only under the setting that it was added for, and {} {}",
            finalizer,
            deed.effect(),
            deed.when()
        )
    }));
    let undo = switch.as_ref().map(|deed| {
        advice::risk_loss(
            say!(
                "setting {} back would run the cleanup that the change may have been meant to prevent; if it was, remove the finalizer by hand instead",
                Fact::list(deed.fields.iter().map(|it| &it.path))
            ),
            None,
        )
    });
    let wake = advice::wake(say!("wake the handler with a harmless change"), object);
    let is_by_another = case.deletions.of(life).is_some_and(|it| {
        !it.is_cascade() && it.request.as_ref().is_some_and(|it| it.username() != handler.user)
    });
    let is_unexpected =
        is_by_another && case.ties.controller(life, end).is_some() && !case.ties.is_in_teardown(life, end);
    let severity = match &touch {
        // A snapshot shows neither what it waited for nor what became of its handler meanwhile.
        _ if life.turns.iter().all(|turn| turn.revision.change == Change::Listed)
            && !case.record.sight().covers(
                Source::Watch,
                &life.key,
                Span::new(end - case.stall_after, end),
            ) =>
        {
            Severity::Info
        }
        None if is_over => Severity::Warning,
        // A controller releases a child when the owner goes, not when somebody else deletes the child.
        None if is_unexpected => Severity::Info,
        _ => Severity::Error,
    };
    let draft = Draft::of_stall(case, life, stall, statement)
        .severity(severity)
        .correlated_if(touch.is_some())
        .naming(health.workload.iter().chain(last_gone).map(|life| &life.object))
        .citing(last_gone.into_iter().flat_map(|child| case.deletions.cite_deletion(child)))
        .citing(health.last_request.iter().map(|it| it.cite(&case.record.kinds().reference(&it.key, ""))))
        .citing(touch.map(|touch| touch.cite(&life.object)))
        .set_off_by(switch)
        .next([wake])
        .next(undo)
        .next(health.workload.as_deref().map(advice::handler_logs));
    Some(draft.next([advice::timeline(&life.object)]))
}

/// Somebody else's change to what a deletion is to do, after the finalizer was added.
fn policy_change(case: &Case, life: &Life, finalizer: &str, handler: &Suspect, at: Time) -> Option<Deed> {
    let added = last_holds(life).iter().find(|hold| hold.name == finalizer)?.added.time();
    let deed = case.edits.last(life, at, |field| {
        !field.path.starts_with("status")
            && has_any(
                &last_step(&field.path),
                &["delet", "reclaim", "cleanup", "finaliz", "prune", "terminationpolicy"],
            )
    })?;
    let is_own = deed.request.as_ref().is_some_and(|it| it.username() == handler.user);
    (deed.kind == EntryKind::Changed && deed.at > added && !is_own).then_some(deed)
}

/// When the request that let a life go was answered, or else when it was seen to go.
fn went_at(case: &Case, life: &Life) -> Option<Time> {
    let holds = last_holds(life);
    let request = match holds.iter().find(|hold| hold.removed.is_some_and(|it| it.change == Change::Deleted))
    {
        Some(last) => case.authors.remover(life, last),
        None => case.deletions.of(life).and_then(|it| it.request.clone()).filter(|_| life.stamped.is_none()),
    };
    request.map(|request| request.completed).or(life.gone_at())
}

/// The first sign that the handler worked on the object: a request for it or its children, a refused
/// request for anything, an Event, a log line or, without an audit log, any change.
fn first_attempt(
    case: &Case,
    life: &Life,
    children: &[Rc<Life>],
    handler: &Suspect,
    span: Span,
    is_audited: bool,
) -> Option<Time> {
    let by_handler = |filter| {
        case.record.requests(RequestFilter {
            user: Some(handler.user.clone()),
            span,
            limit: Some(Limit::First(20)),
            ..filter
        })
    };
    let is_attempt = |request: &&Rc<Request>| request.is_write() || request.verb == "get";
    let keys = children.iter().take(20).map(|child| &child.key).chain([&life.key]);
    // The delete that stamped it can follow a whole-second timestamp.
    let asked = case.deletions.of(life).and_then(|it| it.request.clone());
    let is_stamp = |request: &Rc<Request>| {
        asked.as_ref().is_some_and(|asked| asked.natural_key() == request.natural_key())
    };
    let direct = keys.filter_map(|key| {
        by_handler(RequestFilter::on(key))
            .iter()
            .filter(is_attempt)
            .find(|it| !is_stamp(it))
            .map(|it| it.received)
    });
    let refused = by_handler(RequestFilter { failed: Some(true), ..Default::default() });
    let refused = refused.iter().filter(|it| Refusal::of(it).is_some()).map(|it| it.received);
    let said = case
        .remarks
        .events_said(life, span)
        .into_iter()
        .chain(case.remarks.logs_said(life, span))
        .filter(|said| said.remark.to > span.from);
    let changes = (!is_audited).then(|| {
        case.record.revisions(
            &life.id,
            Pick::Within { span: Span::new(span.from + USUAL_DELIVERY, span.to), limit: 200 },
        )
    });
    let changed = changes.into_iter().flatten().map(|revision| revision.time);
    direct.chain(refused).chain(said.map(|said| said.remark.from.max(span.from))).chain(changed).min()
}

/// Someone else's write to the object, just before its handler at last acted.
fn releasing_touch(case: &Case, life: &Life, handler: &Suspect, idle: Span) -> Option<Rc<Request>> {
    let writes = case.record.requests_on(
        &life.key,
        &["update", "patch"],
        Span::new(idle.from.max(idle.to - SECOND * 5), idle.to),
    );
    let acted = case.record.requests_on(
        &life.key,
        &["update", "patch"],
        Span::new(idle.to, idle.to + case.stall_after),
    );
    acted.iter().find(|write| write.username() == handler.user)?;
    writes.iter().rfind(|write| write.took_effect() && write.username() != handler.user).cloned()
}

const PAGE: &str = r"# idle-handler

A finalizer's controller is running, has nothing left to wait for, and has not acted.

This is a missed wake-up. The controller looked once, saw something still there, and was not told when that
went. A touch that has nothing to do with the deletion then releases the object, which confirms the finding.

## When it fires

The handler is alive, meaning that it made a request or renewed a Lease in the last two minutes and its
workload is not gone. It has made no attempt for `--stall-after` since the last thing that it waited for went.
If the object's deletion policy was changed after the finalizer was added, the finding says who changed it.

## When it stays quiet

- Any other rule explains the wait: this is the diagnosis of last resort.
- The object waits for something, or a dependent of it is still being deleted.
- A gap in coverage, across which silence means nothing.
- A handler that is trying: a request, an Event or a log line about the object counts.

## Evidence it needs

Unbroken coverage of the wait, because the finding rests on nothing happening. An audit log shows that no
request was made. The watch alone shows only that nothing changed. With a snapshot in place of the watch it is
`info`, since an upgrade or a dependent that has since gone would not show.

## What to do

- Touch the object, for instance with `kubectl annotate`, so that it is reconciled.
- In the controller, watch whatever the finalizer waits for, or requeue while it waits.
- Look for `missing-owner-reference` in the same family: a child without one wakes nobody.
";
