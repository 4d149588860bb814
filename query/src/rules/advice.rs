//! Next steps and phrases that several rules share.

use kinquest_model::answer::short_user;
use kinquest_model::{Ref, shell_word};
use serde_json::json;

use crate::case::Case;
use crate::lives::{Life, last_holds};
use crate::record::Reading;
use crate::waits::Stall;
use crate::wording::clock;

pub fn timeline(object: &Ref) -> String {
    format!("kinquest timeline {}", object.arguments())
}

pub fn why(object: &Ref) -> String {
    format!("kinquest why {}", object.arguments())
}

pub fn actor_timeline(user: &str) -> String {
    format!("kinquest timeline --actor {}", shell_word(user))
}

pub fn handler_logs(workload: Option<&Ref>) -> Option<String> {
    Some(format!("kubectl logs {}", workload?.arguments()))
}

/// Nothing can be created in a namespace that is being deleted.
pub fn can_restore(case: &Case, life: &Life) -> bool {
    life.key.namespace.is_empty()
        || case
            .lives
            .named("namespaces", "", &life.key.namespace, case.record.now())
            .is_none_or(|namespace| namespace.asked.is_none())
}

/// How to get a deleted object back, where that is possible.
pub fn restore(case: &Case, life: &Life) -> String {
    if !can_restore(case, life) {
        return format!(
            "{} cannot be created again, because its namespace is being deleted or is gone",
            life.label()
        );
    }
    let note = match life.key.resource.resource.as_str() {
        _ if life.turns.is_empty() => return format!("create {} again from its source", life.label()),
        "secrets" => " (its values were never recorded)",
        "persistentvolumeclaims" => " (that brings no data back, unless its volume was retained)",
        _ => "",
    };
    let uid = shell_word(life.uid());
    format!(
        "create {} again{note}: `kinquest show {} --uid {uid}` prints its last state",
        life.label(),
        life.object.arguments()
    )
}

/// The step that comes last, with what it would leak. There is none once the finalizer is off.
pub fn force(case: &Case, life: &Life, finalizer: &str) -> Option<String> {
    let finalizers = life.body()["metadata"]["finalizers"].as_array().filter(|_| life.gone.is_none())?;
    let path = format!("/metadata/finalizers/{}", finalizers.iter().position(|name| name == finalizer)?);
    let patch = json!([{"op": "test", "path": path, "value": finalizer}, {"op": "remove", "path": path}]);
    Some(format!(
        "as a last resort, remove the finalizer by hand ({}): `kubectl patch {} --type json -p {}`",
        leak(case, finalizer),
        life.object.arguments(),
        shell_word(&patch.to_string())
    ))
}

pub fn leak<'a>(case: &'a Case, finalizer: &str) -> &'a str {
    case.catalogue
        .finalizer(finalizer)
        .map_or("whatever it cleans up, in the cluster or outside, may be left behind", |entry| &entry.leaks)
}

/// What ended a stall.
pub fn release(case: &Case, life: &Life, stall: &Stall) -> String {
    let holds = last_holds(life);
    let last = holds
        .iter()
        .filter(|hold| stall.finalizers.iter().any(|name| name == hold.name))
        .max_by_key(|hold| hold.until);
    match last {
        None => format!("{} went", life.label()),
        Some(hold) if hold.until.is_none() => "the deletion moved on".to_owned(),
        Some(hold) => match case.authors.remover(life, hold) {
            Some(request) => format!("{} removed {}", short_user(request.username()), hold.name),
            None => format!("{} was removed", hold.name),
        },
    }
}

/// `Kind/name was deleted at TIME by USER`, as far as that is known.
pub fn deleted(case: &Case, life: &Life) -> String {
    format!("{} was deleted {}", life.label(), when_deleted(case, life))
}

pub fn when_deleted(case: &Case, life: &Life) -> String {
    let Some(attribution) = case.deletions.of(life) else { return "at an unknown time".to_owned() };
    match attribution.window {
        Some(window) if clock(window.from) != clock(window.to) => {
            format!("between {} and {}", clock(window.from), clock(window.to))
        }
        _ => format!("at {}{}", clock(attribution.at), attribution.by()),
    }
}
