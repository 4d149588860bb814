//! The handler of a stalled finalizer cannot run.

use std::rc::Rc;
use std::time::Duration;

use kinquest_model::answer::{EntryKind, Mechanism, Severity};
use kinquest_model::{Limit, RequestFilter, Span, Time, say};

use super::parts::{Draft, Refusal, Role, Rule, advice, refuser};
use crate::attribution::{Health, Hop, deletion_deed};
use crate::case::Case;
use crate::lives::{Life, cite_state};
use crate::waits::Stall;

pub const RULE: Rule =
    Rule { id: "handler-crashing", severity: Severity::Error, role: Role::Hang, check, page: PAGE };

/// A handler that first dies within this long of a stamp may be dying of it.
const AT_ONCE: Duration = Duration::from_secs(30);

fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    case.stalls.of(life).map_or_else(Vec::new, |stall| {
        stall.explain(|finalizer, at| diagnose(case, life, &stall, finalizer, at))
    })
}

fn diagnose(case: &Case, life: &Life, stall: &Stall, finalizer: &String, at: Time) -> Option<Draft> {
    let handler = case.handlers.of(life, finalizer, at)?;
    let Health { crash, workload, .. } = case.vitals.of(&handler, at);
    // A pod that has only just failed may be a restart.
    let (crash, workload) =
        crash.filter(|it| it.since.is_none_or(|since| at - since >= case.stall_after / 2)).zip(workload)?;
    let stamped = life.stamped?;
    // A controller that may not renew its Lease or fill its cache exits.
    let around = Span::new(crash.since.unwrap_or(stall.from) - AT_ONCE * 2, at);
    let refused = case.record.requests(RequestFilter {
        failed: Some(true),
        span: around,
        limit: Some(Limit::Last(200)),
        ..RequestFilter::by(&handler.user)
    });
    let denied = refused.iter().rev().filter(|it| crash.has_run && Refusal::of(it) == Some(Refusal::Rbac));
    let denial = denied
        .take(3)
        .map(|it| refuser(case, &Refusal::Rbac, Some(it), it.completed))
        .find(|it| it.deed.is_some());
    let is_since_stamp = denial.is_none()
        && crash.has_run
        && crash
            .since
            .is_some_and(|since| Span::new(stamped.whole_second(), stamped + AT_ONCE).contains(since));
    let began = crash.since.map(|since| match since < stamped {
        _ if is_since_stamp => say!(
            "; that began {} after {} was deleted, so this deletion may be what it dies of",
            since - stamped,
            &life.object
        ),
        true => say!("; that began at {}, before this deletion", since),
        false => say!("; that began at {}", since),
    });
    let pod =
        (crash.patient != workload).then(|| say!(": its {}", &crash.patient.object)).unwrap_or(say!(": it"));
    let statement = say!(
        "{} is handled by {}, which cannot run{} {}{}",
        finalizer,
        &workload.object,
        pod,
        crash.how.clone(),
        began
    );
    // A change just before its trouble began, such as a new image or a lower memory limit.
    let change = crash.since.filter(|_| !is_since_stamp && denial.is_none()).and_then(|since| {
        let deed = case.edits.last(&workload, since, |field| field.path.starts_with("spec.template"))?;
        (deed.kind == EntryKind::Changed
            && crash.patient.born >= deed.at.whole_second()
            && since - deed.at <= AT_ONCE * 4)
            .then_some(deed)
    });
    let statement = statement
        .and(change.as_ref().map(|deed| say!(", in a pod made after {} {}", deed.effect(), deed.when())));
    let patient = crash.patient.object.arguments();
    let look = match crash.has_run {
        true => advice::look(say!("read how it died"), format!("kubectl logs {patient} --previous")),
        false => advice::look(say!("see what keeps it from starting"), format!("kubectl describe {patient}")),
    };
    let mut draft = Draft::of_stall(case, life, stall, statement);
    if let Some(denial) = denial {
        let mended = denial.mended.clone().map(|it| say!(". Since then {}", it));
        draft.statement = draft.statement.and(say!("; it was being refused {}{}", denial.clause, mended));
        draft = draft
            .through(
                denial
                    .objects
                    .first()
                    .map(|root| Hop::new(root, Mechanism::Refusal, say!("is why its requests were refused"))),
            )
            .set_off_by(denial.deed)
            .citing(denial.evidence)
            .next(denial.remedy.into_iter().filter(|_| denial.mended.is_none()));
    }
    let draft = draft
        .correlated_if(handler.is_seen())
        .through([Hop::new(
            &workload.object,
            Mechanism::Handler,
            say!("runs the handler of {}, and {}", finalizer, crash.how.clone()),
        )])
        .naming([&crash.patient.object])
        .set_off_by(change.or_else(|| deletion_deed(&case.deletions, life).filter(|_| is_since_stamp)))
        .citing(cite_state(&crash.patient, "it cannot run"));
    Some(draft.next([look]).next(advice::force(case, life, [finalizer])))
}

const PAGE: &str = r"# handler-crashing

The controller that would remove a finalizer cannot run.

Its workload is there and it may even renew its Lease between restarts, so it looks alive. If it began to die
when the object was deleted, that deletion may be what kills it.

## When it fires

A finalizer has stalled, and no pod of its handler's workload is well: they crash, are killed for memory,
cannot start or be scheduled, or cannot be created. The finding says when that began, and names a change to
the workload that the failing pod came from, or rights that it had just lost.

## When it stays quiet

- One restart, or trouble that is younger than half of `--stall-after`.
- A rollout in which an older pod is still ready.

## Evidence it needs

The watch or a snapshot with the handler's pods, and [a known handler](../finalizers.md).

## What to do

- Read the log of the container's previous run, or describe the pod.
- If this object is what kills it, mend the object's spec or the controller. Every other object of that
  controller is waiting too.
";
