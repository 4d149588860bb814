//! An object's metadata as pipelines, YAML libraries and hands respell it, put back as Kubernetes writes it.
//!
//! Nothing later reads an object with one mistyped field, so a field that cannot be put back is left out,
//! and named in `metadata.unreadable`.

use std::borrow::Cow;
use std::collections::BTreeMap;

use kinquest_model::{Json, Owner, Revision, Time};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::phrases::Skip;
use super::times;

/// The fields that decide an object's life cycle, and what to report for each.
const FIELDS: [(&str, Option<Skip>); 7] = [
    ("creationTimestamp", Some(Skip::BadCreationTimestamp)),
    ("deletionTimestamp", Some(Skip::BadDeletionTimestamp)),
    ("deletionGracePeriodSeconds", Some(Skip::BadGracePeriod)),
    ("finalizers", Some(Skip::BadFinalizers)),
    ("ownerReferences", Some(Skip::BadOwnerReferences)),
    ("labels", Some(Skip::BadLabels)),
    // Revisions that have none are put in order by their times.
    ("resourceVersion", None),
];

/// Each is tried in turn, until one gives what the field should hold.
const RESPELLINGS: [fn(&Value) -> Option<Value>; 7] = [
    |value| (value == "").then_some(Value::Null),
    |value| serde_json::from_str(value.as_str()?).ok(),
    |value| Some(times::parse(&text(value))?.utc().format("%FT%TZ").to_string().into()),
    |value| value.as_f64().filter(|it| it.fract() == 0.0).map(|it| (it as i64).into()),
    |value| value.is_number().then(|| text(value).into()),
    |value| Some(value.as_object()?.iter().map(|(key, it)| (key.clone(), Value::from(text(it)))).collect()),
    |value| {
        Some(value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().map(item).collect())
    },
];

#[derive(Deserialize)]
struct Body<'a> {
    #[serde(borrow)]
    metadata: Option<Metadata<'a>>,
    #[serde(borrow)]
    items: Option<Vec<Body<'a>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(dead_code, reason = "most fields are only checked")]
struct Metadata<'a> {
    creation_timestamp: Option<Time>,
    deletion_timestamp: Option<Time>,
    deletion_grace_period_seconds: Option<i64>,
    finalizers: Option<Vec<String>>,
    owner_references: Option<Vec<Owner>>,
    labels: Option<BTreeMap<String, String>>,
    #[serde(borrow)]
    resource_version: Option<Cow<'a, str>>,
}

impl Metadata<'_> {
    fn is_possible(&self) -> bool {
        // A long grace period puts the deadline far ahead.
        let grace = self.deletion_grace_period_seconds.unwrap_or(0).saturating_mul(-1_000_000);
        let stamped = self.deletion_timestamp.map(|deadline| deadline.shifted(grace));
        self.creation_timestamp.iter().chain(&stamped).all(crate::audit::is_possible)
    }
}

impl Body<'_> {
    fn is_possible(&self) -> bool {
        self.metadata.as_ref().is_none_or(Metadata::is_possible)
            && self.items.iter().flatten().all(Body::is_possible)
    }
}

/// Mends an object or a list of them, and returns what it could not. One that needs nothing keeps its bytes.
pub(super) fn mend(body: &mut Json) -> Vec<Skip> {
    if serde_json::from_str::<Body>(body.head()).is_ok_and(|it| it.is_possible()) {
        return Vec::new();
    }
    let (before, mut lost) = (body.value(), Vec::new());
    let mut object = before.clone();
    mend_object(&mut object, &mut lost);
    let items = object.get_mut("items").and_then(Value::as_array_mut);
    items.into_iter().flatten().for_each(|item| mend_object(item, &mut lost));
    if object != before {
        *body = Json::from(&object);
    }
    lost
}

fn mend_object(object: &mut Value, lost: &mut Vec<Skip>) {
    let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) else { return };
    let grace = metadata.get("deletionGracePeriodSeconds").and_then(Value::as_i64);
    let mut unreadable = Vec::new();
    for (name, reason) in FIELDS {
        let Some(value) = metadata.get_mut(name) else { continue };
        let fits = |value: &Value| {
            let mut alone = json!({"deletionGracePeriodSeconds": grace});
            alone[name] = value.clone();
            Metadata::deserialize(&alone).is_ok_and(|it| it.is_possible())
        };
        if fits(value) {
            continue;
        }
        match RESPELLINGS.iter().filter_map(|respell| respell(value)).find(fits) {
            Some(mended) => *value = mended,
            None => {
                metadata.shift_remove(name);
                lost.extend(reason);
                unreadable.extend(reason.map(|_| name));
            }
        }
    }
    if !unreadable.is_empty() {
        metadata.insert(Revision::UNREADABLE.to_owned(), unreadable.into());
    }
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// An owner reference may have its flags as text, and nulls for what it lacks.
fn item(value: &Value) -> Value {
    let Some(fields) = value.as_object() else { return value.clone() };
    let retyped = fields.iter().filter(|(_, field)| !field.is_null()).map(|(key, field)| {
        let is_flag = matches!(key.as_str(), "controller" | "blockOwnerDeletion");
        let flag = text(field).to_lowercase().parse::<bool>().ok().filter(|_| is_flag);
        (key.clone(), flag.map_or_else(|| text(field).into(), Value::from))
    });
    retyped.collect::<Map<_, _>>().into()
}
