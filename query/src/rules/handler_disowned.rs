//! A class, a shard or a selector changed, so that the handler no longer takes a stalled object for its own.

use std::rc::Rc;

use kinquest_model::answer::{Fact, Mechanism, Severity};
use kinquest_model::{Span, Time, say};

use super::parts::{Draft, Reassignment, Role, Rule, advice, reassignment};
use crate::attribution::Hop;
use crate::case::Case;
use crate::lives::Life;
use crate::waits::Stall;

pub const RULE: Rule =
    Rule { id: "handler-disowned", severity: Severity::Error, role: Role::Hang, check, page: PAGE };

fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    case.stalls.of(life).map_or_else(Vec::new, |stall| {
        stall.explain(|finalizer, at| diagnose(case, life, &stall, finalizer, at))
    })
}

fn diagnose(case: &Case, life: &Rc<Life>, stall: &Stall, finalizer: &String, at: Time) -> Option<Draft> {
    let handler = case.handlers.of(life, finalizer, at);
    let Reassignment { deed, is_known, after } =
        reassignment(case, life, finalizer, handler.as_ref(), Span::new(stall.from, at))?;
    let (is_own, undo) = (deed.object == life.object, advice::set_back(&deed));
    let who = handler.as_ref().map_or(say!("its handler"), |it| say!("{}", Fact::user(&it.user)));
    let statement = say!(
        "{} no longer takes {} for its own, so nothing removes {}: {} {}, and the handler has not written to it since",
        who,
        &life.object,
        finalizer,
        deed.effect(),
        deed.when()
    );
    let draft = Draft::of_stall(case, life, stall, statement)
        .correlated_if(is_own && is_known && handler.is_some() && case.record.is_audited(&life.key, after))
        .through((!is_own).then(|| {
            Hop::new(&deed.object, Mechanism::Handler, say!("runs the handler, and was told to watch less"))
        }))
        .set_off_by(Some(deed));
    Some(draft.next([undo]).next(advice::force(case, life, [finalizer])))
}

const PAGE: &str = r"# handler-disowned

A finalizer's controller no longer takes the object for its own.

A controller that serves one class or shard stops seeing an object that moves to another, and its finalizer
stays behind.

## When it fires

A finalizer has stalled, a class, shard or selector changed after it was added, and the handler has not
written to the object since. The change may be to the object, or to the options of the handler's workload.
[The catalogue](../finalizers.md) lists class fields. Others count by their names, as `inferred`.

## When it stays quiet

- A change that the handler made, or has written after.
- Storage, priority and runtime classes, and node selectors.

## Evidence it needs

The watch, or an audit log with bodies, from before the change.

## What to do

- Set the field back until the controller has finished its cleanup.
- Before moving an object to another controller, let the first one release it.
";
