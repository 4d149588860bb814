//! What `managedFields` shows of who wrote an object: a field manager, a subresource and a second.

use kinquest_model::{Request, Span, Time};
use serde_json::Value;

use super::life::Turn;
use crate::record::{Reading, SECOND};

fn entries(body: &Value) -> impl Iterator<Item = &Value> {
    body["metadata"]["managedFields"].as_array().into_iter().flatten()
}

fn time_of(entry: &Value) -> Option<Time> {
    entry["time"].as_str()?.parse().ok()
}

/// The field manager that owns a finalizer, and the second in which it last wrote.
pub fn finalizer_manager(turn: &Turn, finalizer: &str) -> Option<(String, Option<Time>)> {
    let field = format!("v:{}", Value::from(finalizer));
    let entry =
        entries(turn.body()).find(|it| it["fieldsV1"]["f:metadata"]["f:finalizers"].get(&field).is_some())?;
    Some((entry["manager"].as_str()?.to_owned(), time_of(entry)))
}

fn is_within(fields: &Value, others: &Value) -> bool {
    let mut own = fields.as_object().into_iter().flatten();
    own.all(|(name, inner)| others.get(name).is_some_and(|other| is_within(inner, other)))
}

/// The entries that a change renewed, or gave more fields.
fn writers<'a>(before: &'a Value, after: &'a Value) -> impl Iterator<Item = &'a Value> {
    entries(after).filter(move |entry| {
        let is_same =
            |old: &&Value| ["manager", "operation", "subresource"].iter().all(|it| old[it] == entry[it]);
        let old = entries(before).find(is_same);
        old.is_none_or(|old| old["time"] != entry["time"] || !is_within(&entry["fieldsV1"], &old["fieldsV1"]))
    })
}

/// The field manager whose entry a change touched, if there is just one that gained by it.
pub fn change_manager(before: &Value, after: &Value) -> Option<String> {
    match writers(before, after).collect::<Vec<_>>()[..] {
        [entry] => entry["manager"].as_str().map(str::to_owned),
        _ => None,
    }
}

fn could_be_of(entry: &Value, request: &Request) -> bool {
    let is_then = |second: Time| request.possible_span().overlaps(Span::new(second, second + SECOND));
    request.field_manager().is_none_or(|manager| entry["manager"] == manager)
        // Before Kubernetes 1.22, entries name no subresource.
        && entry["subresource"].as_str().is_none_or(|it| it == request.subresource)
        && time_of(entry).is_none_or(is_then)
}

/// Whether the entries allow that a request made a change. Taking a field away leaves no trace in them.
pub fn could_have_written(request: &Request, before: &Value, after: &Value, sets_a_field: bool) -> bool {
    let mut writers = writers(before, after).peekable();
    match writers.peek() {
        Some(_) => writers.any(|entry| could_be_of(entry, request)),
        // A manager that sets its own field twice in one second leaves its entry as it was.
        None if sets_a_field && entries(after).next().is_some() => {
            entries(after).any(|it| could_be_of(it, request))
        }
        None => true,
    }
}

/// Whether the entries show no other writer between two states.
pub fn is_only_writer(request: &Request, before: &Value, after: &Value) -> bool {
    entries(before).next().is_none() || writers(before, after).all(|entry| could_be_of(entry, request))
}
