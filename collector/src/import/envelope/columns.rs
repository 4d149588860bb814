//! Audit events that were taken apart into columns or indexed fields, put together again.

use kinquest_model::{Level, Omission, Request};
use serde_json::{Map, Value};

use super::definition::Envelope;
use crate::audit::{Address, Entry, Event};
use crate::import::dump::kinds::built_in_resource;
use crate::import::fields::Fields;
use crate::import::format::Format;
use crate::import::phrases::Skip;
use crate::import::reading::Reading;
use crate::import::times;
use crate::import::wrapping::{Content, Wrapping};

pub const FORMAT: Format = Format::envelope("columns", "audit log as selected columns");

pub const ENVELOPE: Envelope = Envelope {
    object: open,
    telling_columns: &["protoPayload.methodName", "user.username", "verb"],
    columns: &[
        "impersonatedUser.username",
        "objectRef.apiGroup",
        "objectRef.apiVersion",
        "objectRef.resource",
        "objectRef.subresource",
        "objectRef.namespace",
        "objectRef.name",
        "objectRef.uid",
        "responseStatus.code",
        "responseStatus.details.uid",
    ],
    ..Envelope::NONE
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fidelity {
    /// Every field is there, though its type may have changed.
    Whole,
    /// A query may have left out any field. Bodies that are there are whole.
    Columns,
    /// A search index's copy, whose bodies have lost fields and types.
    Indexed,
    /// A query's columns, with bodies spread over them if they are there at all.
    Flattened,
}

/// Each native field, and its name in Log Analytics where that is more than a change of case.
const FIELDS: [(&str, &str); 15] = [
    ("auditID", ""),
    ("level", ""),
    ("stage", ""),
    ("requestURI", ""),
    ("verb", ""),
    ("userAgent", ""),
    ("requestReceivedTimestamp", "RequestReceivedTime"),
    ("stageTimestamp", "StageReceivedTime"),
    ("user", ""),
    ("impersonatedUser", ""),
    ("sourceIPs", ""),
    ("objectRef", ""),
    ("responseStatus", ""),
    ("annotations", ""),
    ("k8s_audit_level", ""),
];
const BODIES: [&str; 2] = ["requestObject", "responseObject"];

/// A row with dotted names, such as `user.username`.
fn open(fields: &Fields, wrapping: Wrapping, reading: &mut Reading) -> bool {
    let has_part = |prefix| fields.names().any(|name| name.starts_with(prefix));
    if has_part("protoPayload.") {
        let mut entry = nested(fields.to_map());
        entry.insert("split".into(), Value::Object(Map::new()));
        reading.open(Content::Json(&Value::from(entry).to_string()), wrapping);
    } else if has_part("user.") || has_part("objectRef.") || fields.has("AuditId") || fields.has("Verb") {
        let wrapping = wrapping.within(FORMAT, fields.time(&["@timestamp", "TimeGenerated", "_time"]));
        accept(nested(fields.to_map()), Fidelity::Flattened, wrapping, reading);
    } else {
        return false;
    }
    true
}

fn nested(flat: Map<String, Value>) -> Map<String, Value> {
    const DEEPEST: usize = 8;
    let mut root = Map::new();
    for (name, value) in flat {
        let mut steps: Vec<&str> = name.splitn(DEEPEST, '.').collect();
        let last = steps.pop().unwrap_or_default();
        let inner = steps.into_iter().try_fold(&mut root, |outer, step| {
            outer.entry(step).or_insert_with(|| Map::new().into()).as_object_mut()
        });
        inner.into_iter().zip([value]).for_each(|(inner, value)| drop(inner.insert(last.to_owned(), value)));
    }
    root
}

pub fn accept(row: Map<String, Value>, fidelity: Fidelity, wrapping: Wrapping, reading: &mut Reading) {
    reading.entry(entry(row, fidelity, wrapping), wrapping.format.unwrap_or(FORMAT));
}

fn entry(mut row: Map<String, Value>, fidelity: Fidelity, wrapping: Wrapping) -> Result<Entry, Skip> {
    let is_selection = matches!(fidelity, Fidelity::Columns | Fidelity::Flattened);
    let has_local_time = row.keys().any(|name| name.contains(" ["));
    let mut take = |names: [&str; 2]| {
        let name = row
            .keys()
            .find(|own| names.iter().any(|name| !name.is_empty() && name.eq_ignore_ascii_case(own)))?;
        row.remove(&name.clone()).map(parsed)
    };
    let mut event: Map<_, _> =
        FIELDS.iter().filter_map(|&(name, alias)| Some((name.to_owned(), take([name, alias])?))).collect();
    let mut omissions = Vec::new();
    for name in BODIES {
        match take([name, ""]) {
            Some(Value::Null) => {}
            None if !is_selection => {}
            Some(body) if is_intact(&body, fidelity) => drop(event.insert(name.to_owned(), body)),
            _ => omissions.push(Omission::Bodies),
        }
    }
    if is_selection && !event.contains_key("impersonatedUser") {
        omissions.push(Omission::Impersonation);
    }
    let bodies: Vec<_> = BODIES.iter().filter_map(|name| event.remove_entry(*name)).collect();
    let mut event = Value::from(event);
    prune(&mut event);
    if !event["user"]["username"].is_string() && is_selection {
        return Err(Skip::TooFewColumns);
    }
    restore_types(&mut event)?;
    bodies.into_iter().for_each(|(name, body)| event[name] = body);
    let entry = Event::parse(&event.to_string()).and_then(|event| event.into_entry(wrapping.time));
    let mut entry = entry.map_err(|error| match error.into() {
        Skip::NoTime if has_local_time => Skip::AmbiguousTime,
        Skip::BadEvent if is_selection => Skip::TooFewColumns,
        other => other,
    })?;
    if let Entry::Request(request) = &mut entry {
        restore_address(request, &mut omissions)?;
        let has_no_bodies = request.level == Level::Metadata && event["level"].is_string();
        request
            .omissions
            .extend(omissions.into_iter().filter(|it| !(has_no_bodies && *it == Omission::Bodies)));
        request.omissions.sort();
        request.omissions.dedup();
    }
    Ok(entry)
}

/// Exports hold structured columns as JSON text, and the Azure CLI prints a null as `None`.
fn parsed(cell: Value) -> Value {
    match cell.as_str() {
        Some("" | "None") => Value::Null,
        Some(text) if text.starts_with(['{', '[']) => serde_json::from_str(text).unwrap_or(cell),
        _ => cell,
    }
}

fn is_intact(body: &Value, fidelity: Fidelity) -> bool {
    match fidelity {
        Fidelity::Whole | Fidelity::Columns => body.is_object() || body.is_array(),
        Fidelity::Indexed => {
            body["kind"] == "Status" || (body["kind"] == "DeleteOptions" && !body["dryRun"].is_string())
        }
        Fidelity::Flattened => false,
    }
}

fn prune(value: &mut Value) {
    if let Value::Object(fields) = value {
        fields.retain(|_, field| !field.is_null());
        fields.values_mut().for_each(prune);
    }
}

fn restore_types(event: &mut Value) -> Result<(), Skip> {
    for name in ["requestReceivedTimestamp", "stageTimestamp"] {
        if let Some(Value::String(text)) = event.get_mut(name) {
            let time = times::parse(text).ok_or(Skip::AmbiguousTime)?.to_string();
            *text = if text.contains('.') { time } else { time.replace(".000000", "") };
        }
    }
    for list in ["/sourceIPs", "/user/groups", "/impersonatedUser/groups"] {
        if let Some(list) = event.pointer_mut(list) {
            *list = leaves(String::new(), list.take()).into_iter().map(|(_, item)| item).collect();
        }
    }
    for (map, holds_lists) in
        [("/annotations", false), ("/user/extra", true), ("/impersonatedUser/extra", true)]
    {
        let Some(map) = event.pointer_mut(map) else { continue };
        let mut restored = Map::new();
        for (name, text) in leaves(String::new(), map.take()) {
            // Elasticsearch has `_` for the dots of a key's domain.
            let name = name
                .split_once('/')
                .map_or(name.clone(), |(domain, rest)| format!("{}/{rest}", domain.replace('_', ".")));
            match restored.entry(name).or_insert(Value::Array(Vec::new())) {
                Value::Array(items) if holds_lists => items.push(text.into()),
                other => *other = text.into(),
            }
        }
        *map = restored.into();
    }
    if let Some(code) = event.pointer_mut("/responseStatus/code").filter(|code| !code.is_u64()) {
        let number = code.as_f64().or_else(|| code.as_str()?.replace(',', ".").parse().ok());
        *code = (number.unwrap_or(0.0) as u16).into();
    }
    if let Some(Value::Object(details)) = event.pointer_mut("/responseStatus/details") {
        details.retain(|name, value| name != "causes" || value.is_array());
    }
    if let Some(group) = event.pointer_mut("/objectRef/apiGroup").filter(|group| *group == "core") {
        *group = "".into();
    }
    Ok(())
}

/// Every scalar within, under its dotted name without list positions.
fn leaves(name: String, value: Value) -> Vec<(String, String)> {
    let inner = |step: String| match (name.as_str(), step.parse::<usize>()) {
        (_, Ok(_)) => name.clone(),
        ("", _) => step,
        _ => format!("{name}.{step}"),
    };
    match value {
        Value::Object(fields) => {
            fields.into_iter().flat_map(|(step, field)| leaves(inner(step), field)).collect()
        }
        Value::Array(items) => items.into_iter().flat_map(|item| leaves(name.clone(), item)).collect(),
        Value::String(text) => vec![(name, text)],
        other => vec![(name, other.to_string())],
    }
}

/// The URI is whole where `objectRef` may lack columns. Without it, the row must leave no doubt.
fn restore_address(request: &mut Request, omissions: &mut Vec<Omission>) -> Result<(), Skip> {
    if let Some(mut address) = Address::of(&request.uri) {
        if address.key.name.is_empty() {
            address.key.name = std::mem::take(&mut request.key.name);
        }
        (request.key, request.api_version, request.subresource) =
            (address.key, address.api_version, address.subresource);
    } else if request.uri.is_empty() {
        let known = built_in_resource(&request.key.resource.resource)
            .filter(|_| request.key.resource.group.is_empty());
        let lacks_group = known.is_none() && request.key.resource.group.is_empty();
        let lacks_namespace =
            known.as_ref().is_some_and(|(_, namespaced)| *namespaced) && request.key.namespace.is_empty();
        if lacks_group
            || (request.is_write() && lacks_namespace)
            || (request.verb == "delete" && request.key.name.is_empty())
        {
            return Err(Skip::TooFewColumns);
        }
        request.key.resource = known.map_or(request.key.resource.clone(), |(resource, _)| resource);
        request.uri = format!("/{}/{}/{}", request.key.resource, request.key.namespace, request.key.name);
        omissions.push(Omission::Query);
    }
    Ok(())
}
