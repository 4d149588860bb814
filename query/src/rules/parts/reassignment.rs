//! Finds a change of class, shard or selector after which a handler has left an object alone.

use std::time::Duration;

use kinquest_model::answer::{EntryKind, FieldChange};
use kinquest_model::{Request, Span};
use serde_json::Value;

use super::intent::last_step;
use crate::attribution::{Deed, MAX_SEARCHED, Suspect};
use crate::case::Case;
use crate::lives::{Life, has_any, last_holds};
use crate::record::Reading;

/// A handler may go on for this long with what it had already queued.
const SETTLING: Duration = Duration::from_secs(2);
const SIGNS: [&str; 7] =
    ["class", "shard", "selector", "watch-", "controllername", "controller-id", "instanceid"];

pub struct Reassignment {
    /// To the object, or to the handler's workload.
    pub deed: Deed,
    /// The catalogue or the handler's options name the field; otherwise only its name suggests what it means.
    pub is_known: bool,
    /// The handler has not written to the object in this span.
    pub after: Span,
}

/// The arguments and variables of a workload's containers.
fn options(workload: &Value) -> String {
    let containers = workload["spec"]["template"]["spec"]["containers"].as_array().into_iter().flatten();
    containers.map(|it| format!("{} {} {}", it["command"], it["args"], it["env"])).collect()
}

pub fn reassignment(
    case: &Case,
    life: &Life,
    finalizer: &str,
    handler: Option<&Suspect>,
    waiting: Span,
) -> Option<Reassignment> {
    let at = waiting.to;
    let holds = last_holds(life);
    let hold = holds.iter().find(|hold| hold.name == finalizer && !case.catalogue.is_platform(finalizer))?;
    let workload = handler.and_then(|it| case.vitals.of(it, at).workload);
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
    let is_handlers = |request: &Request| handler.is_some_and(|it| it.user == request.username());
    let is_own = deed.object == life.object;
    // A handler that is changed runs on as it was until its new pod has taken over.
    let after =
        Span::new(if is_own { deed.at + SETTLING } else { (deed.at + SETTLING).max(waiting.from) }, at);
    let has_written =
        case.record.requests_on(&life.key, &["update", "patch"], after).iter().any(|it| is_handlers(it));
    let has_spoken = handler.is_none()
        && case.remarks.since_stamp(life, at).iter().any(|said| after.contains(said.remark.to));
    if deed.request.as_deref().is_some_and(is_handlers) || has_written || has_spoken {
        return None;
    }
    Some(Reassignment { is_known: deed.fields.iter().any(is_known), deed, after })
}
