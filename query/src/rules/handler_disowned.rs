//! A class, a shard or a selector changed, so that the handler no longer takes a stalled object for its own.

use std::rc::Rc;
use std::time::Duration;

use kinquest_model::answer::{EntryKind, Fact, FieldChange, Mechanism, Severity};
use kinquest_model::{Request, Span, Time, say};
use serde_json::Value;

use super::parts::{Draft, Role, Rule, advice, last_step};
use crate::attribution::{Hop, MAX_SEARCHED};
use crate::case::Case;
use crate::lives::{Life, has_any, last_holds};
use crate::record::Reading;
use crate::waits::Stall;

pub const RULE: Rule =
    Rule { id: "handler-disowned", severity: Severity::Error, role: Role::Hang, check, page: PAGE };

/// A handler may go on for this long with what it had already queued.
const SETTLING: Duration = Duration::from_secs(2);
const SIGNS: [&str; 7] =
    ["class", "shard", "selector", "watch-", "controllername", "controller-id", "instanceid"];

fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    case.stalls.of(life).map_or_else(Vec::new, |stall| {
        stall.explain(|finalizer, at| diagnose(case, life, &stall, finalizer, at))
    })
}

/// The arguments and variables of a workload's containers.
fn options(workload: &Value) -> String {
    let containers = workload["spec"]["template"]["spec"]["containers"].as_array().into_iter().flatten();
    containers.map(|it| format!("{} {} {}", it["command"], it["args"], it["env"])).collect()
}

fn diagnose(case: &Case, life: &Rc<Life>, stall: &Stall, finalizer: &String, at: Time) -> Option<Draft> {
    let holds = last_holds(life);
    let hold = holds.iter().find(|hold| hold.name == finalizer && !case.catalogue.is_platform(finalizer))?;
    let handler = case.handlers.of(life, finalizer, at);
    let workload = handler.as_ref().and_then(|it| case.vitals.of(it, at).workload);
    let options = workload.as_ref().map(|it| options(&case.lives.body_at(it, at))).unwrap_or_default();
    let since = Span::new(hold.added.time().shifted(1), at);

    let is_known = |field: &FieldChange| {
        let label =
            field.path.strip_prefix("metadata.labels").map(|key| key.trim_matches(['.', '[', ']', '"']));
        case.catalogue.is_class_field(&life.key.resource.group, &field.path)
            || label.is_some_and(|key| key.len() > 3 && options.contains(&format!("{key}=")))
    };
    let is_class = |field: &&FieldChange| {
        let step = last_step(&field.path);
        // Storage, priority and machine classes are what an object gets, not whose it is.
        let is_likely = has_any(&step, &SIGNS)
            && !has_any(&step, &["storage", "priority", "runtime", "node", "instanceclass", "snapshot"]);
        !field.path.starts_with("status") && (is_known(field) || is_likely)
    };
    let own = case.edits.within(life, since, MAX_SEARCHED).into_iter().rev().find_map(|alteration| {
        let fields: Vec<_> = alteration.fields.iter().filter(is_class).collect();
        (!fields.is_empty()).then(|| case.edits.deed(life, &alteration, fields))
    });
    let narrowed = || {
        let narrows = |field: &FieldChange| {
            let words = |side: &Option<Value>| {
                side.iter()
                    .flat_map(|it| it.as_array().cloned().unwrap_or(vec![it.clone()]))
                    .collect::<Vec<_>>()
            };
            let (old, new) = (words(&field.before), words(&field.after));
            let mut differing = new.iter().filter(|it| !old.contains(it));
            has_any(&field.path, &[".args", ".env", ".command"])
                && differing.any(|it| has_any(&format!("{} {it}", field.path).replace('_', "-"), &SIGNS))
        };
        case.edits
            .last(workload.as_ref()?, at, narrows)
            .filter(|deed| deed.kind == EntryKind::Changed && since.contains(deed.at))
    };
    let deed = own.or_else(narrowed)?;
    let is_handlers = |request: &Request| handler.as_ref().is_some_and(|it| it.user == request.username());
    let is_own = deed.object == life.object;
    // A handler that is changed runs on as it was until its new pod has taken over.
    let after = Span::new(if is_own { deed.at + SETTLING } else { (deed.at + SETTLING).max(stall.from) }, at);
    let has_written =
        case.record.requests_on(&life.key, &["update", "patch"], after).iter().any(|it| is_handlers(it));
    let has_spoken = handler.is_none()
        && case.remarks.since_stamp(life, at).iter().any(|said| after.contains(said.remark.to));
    if deed.request.as_deref().is_some_and(is_handlers) || has_written || has_spoken {
        return None;
    }
    let who = handler.as_ref().map_or(say!("its handler"), |it| say!("{}", Fact::user(&it.user)));
    let statement = say!(
        "{} no longer takes {} for its own, so nothing removes {}: {} {}, and the handler has not written to it since",
        who,
        &life.object,
        finalizer,
        deed.effect(),
        deed.when()
    );
    let undo = advice::mend(
        say!(
            "set {} back until the handler has finished its cleanup",
            Fact::list(deed.fields.iter().map(|it| &it.path))
        ),
        format!("kinquest diff {}", deed.object.arguments()),
    );
    let draft = Draft::of_stall(case, life, stall, statement)
        .correlated_if(
            is_own
                && deed.fields.iter().any(is_known)
                && handler.is_some()
                && case.record.is_audited(&life.key, after),
        )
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
