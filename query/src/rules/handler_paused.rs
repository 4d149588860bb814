//! A mark on a stalled object, its owner or what it refers to tells the handler to leave it alone.

use std::rc::Rc;

use kinquest_model::answer::{Confidence, Fact, FieldChange, Severity};
use kinquest_model::{Span, Time, say};

use super::parts::{Draft, Refusal, Role, Rule, advice, pause_over};
use crate::attribution::Hop;
use crate::case::Case;
use crate::lives::{Life, Said, cite_state, has_any};
use crate::waits::Stall;

pub const RULE: Rule =
    Rule { id: "handler-paused", severity: Severity::Error, role: Role::Hang, check, page: PAGE };

fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    let Some(stall) = case.stalls.of(life) else { return Vec::new() };
    let Some(finalizer) = stall.finalizers.iter().find(|name| !case.catalogue.is_platform(name)) else {
        return Vec::new();
    };
    Vec::from_iter(stall.moments().into_iter().find_map(|at| diagnose(case, life, &stall, finalizer, at)))
}

fn diagnose(case: &Case, life: &Rc<Life>, stall: &Stall, finalizer: &String, at: Time) -> Option<Draft> {
    let (pause, mechanism) = pause_over(case, life, at)?;
    let said = case.remarks.since_stamp(life, at);
    let speaks_of_it = |said: &&Said| {
        has_any(&format!("{} {}", said.remark.reason, said.remark.message), &["paus", "suspend"])
    };
    let confirmation = said.iter().rfind(speaks_of_it);
    // A handler that is being refused, reports other trouble or has deleted something is at work after all.
    let refused = case.record.refusals_on(&life.key, &["update", "patch"], Span::new(stall.from, at));
    let is_at_work = said.iter().any(|it| it.remark.is_problem)
        || refused
            .iter()
            .any(|it| Refusal::of(it).is_some() && case.handlers.may_be_handlers(life, finalizer, it))
        || case
            .waits
            .awaited(life, finalizer, stall.span())
            .iter()
            .any(|it| it.on.stamped.is_some() && it.confidence > Confidence::Inferred && !pause.is_known);
    if is_at_work && confirmation.is_none() {
        return None;
    }
    let deed = case.edits.last(&pause.marked, at, |field| field.path == pause.path);
    let is_own = pause.marked == *life;
    let mark = Fact::from(FieldChange {
        path: pause.path.clone(),
        before: None,
        after: Some(pause.value.clone()),
        incomparable: false,
    });
    let place = if is_own { say!("it") } else { say!("{}", &pause.marked.object) };
    let is_sure = confirmation.is_some() || (pause.is_known && is_own);
    let statement = match is_sure {
        true => say!(
            "the handler of {} leaves {} alone, since {} is paused by {}",
            finalizer,
            &life.object,
            place,
            &pause.path
        ),
        false => say!(
            "{} may still hold {} because {} is paused by {}",
            finalizer,
            &life.object,
            place,
            &pause.path
        ),
    }
    .and(deed.as_ref().map(|deed| say!(", set {}", deed.when())))
    .and(confirmation.map(|said| say!("; {}", said.quoted())));
    let lift = advice::risk_loss(
        say!(
            "a cleanup that runs may delete what {} manages, so ask why it was paused before lifting the pause",
            &life.object
        ),
        pause.lifting(),
    );
    let draft = Draft::of_stall(case, life, stall, statement)
        .correlated_if(is_sure)
        .through((!is_own).then(|| Hop::new(&pause.marked.object, mechanism, say!("is paused ({})", mark))))
        .set_off_by(deed)
        .citing(cite_state(&pause.marked, format!("{} is set", pause.path)))
        .citing(confirmation.map(|said| said.citation.clone()));
    Some(draft.next([lift]))
}

const PAGE: &str = r"# handler-paused

A finalizer's controller was told to leave the object alone.

Many controllers skip a paused object even when it is being deleted. The finding names the mark and who set
it.

## When it fires

A finalizer has stalled while the object, an owner or an object of its project that it refers to has a pause
mark. [The catalogue](../finalizers.md) lists marks. Other annotations, labels and fields count by their
names, as `inferred`.

## When it stays quiet

- A handler that is being refused or reports other trouble, and says nothing of a pause.
- A paused Deployment or a suspended Job, which stops no finalizer.

## Evidence it needs

The watch or a snapshot. An audit log adds who set the mark.

## What to do

- Ask why it was paused: that may have been to keep the cleanup from deleting something.
- Then lift the pause, and the deletion goes on.
";
