//! What a request's body, and the webhooks that changed it, say about one field.

use kinquest_model::answer::MutatingWebhook;
use kinquest_model::{Json, Request};
use serde::Deserialize;
use serde_json::Value;

use crate::fields::{Hop, Leaf};

/// Logged at every level: whether a webhook changed the request.
const MUTATION: &str = "mutation.webhook.admission.k8s.io/";
/// Logged at level Request and above: how.
const PATCH: &str = "patch.webhook.admission.k8s.io/";

/// How far a body bears a field out, least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mention {
    Absent,
    /// With another value, which the server may have put into its usual form.
    Named,
    /// With the value that it then had, or as removed.
    Exact,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Call {
    configuration: String,
    webhook: String,
    mutated: bool,
    patch: Value,
}

impl Call {
    fn named(&self) -> MutatingWebhook {
        MutatingWebhook { name: self.webhook.clone(), configuration: self.configuration.clone() }
    }
}

pub struct Payload {
    /// `Null` where it was not logged.
    body: Value,
    /// The webhooks that changed the request, in the order in which they were called.
    calls: Vec<Call>,
}

impl Payload {
    pub fn of(request: &Request) -> Payload {
        let call = |prefix: &str, turn: &str| -> Option<Call> {
            serde_json::from_str(request.annotations.get(&format!("{prefix}{turn}"))?).ok()
        };
        let turns = request
            .annotations
            .keys()
            .filter_map(|key| key.strip_prefix(MUTATION).or(key.strip_prefix(PATCH)));
        let mut turns: Vec<&str> = turns.collect();
        // Such as `round_0_index_12`.
        turns.sort_by_key(|turn| {
            (turn.split('_').filter_map(|it| it.parse().ok()).collect::<Vec<u32>>(), *turn)
        });
        turns.dedup();
        let calls = turns
            .iter()
            .filter_map(|turn| call(PATCH, turn).or(call(MUTATION, turn).filter(|it| it.mutated)));
        let mut body = request.request_body.as_ref().map(Json::value).unwrap_or_default();
        // The server moves a Secret's `stringData` into its `data`.
        if let Some(Value::Object(plain)) = body.as_object_mut().and_then(|it| it.remove("stringData")) {
            let data = body["data"].as_object().cloned().unwrap_or_default();
            body["data"] = data.into_iter().chain(plain).collect();
        }
        Payload { body, calls: calls.collect() }
    }

    pub fn is_logged(&self) -> bool {
        self.body.is_object() || self.body.is_array()
    }

    /// The version that the sender required the object to have.
    pub fn precondition(&self) -> Option<&str> {
        self.body["metadata"]["resourceVersion"].as_str()
    }

    pub fn mention(&self, leaf: &Leaf) -> Mention {
        match &self.body {
            Value::Object(_) => in_document(&self.body, &leaf.route, leaf),
            operations => in_operations(operations, leaf),
        }
    }

    /// The last webhook whose patch wrote the field.
    pub fn webhook_behind(&self, leaf: &Leaf) -> Option<MutatingWebhook> {
        let mentions = self.calls.iter().map(|call| (in_operations(&call.patch, leaf), call));
        let (mention, call) = mentions.max_by_key(|(mention, _)| *mention)?;
        (mention > Mention::Absent).then(|| call.named())
    }

    /// The webhooks that changed the request in a way that the log does not show.
    pub fn unseen_webhooks(&self) -> Vec<MutatingWebhook> {
        self.calls.iter().filter(|call| call.patch.is_null()).fold(Vec::new(), |mut all, call| {
            all.extend(Some(call.named()).filter(|it| !all.contains(it)));
            all
        })
    }
}

/// In a whole object or a merge patch, of which `part` stands where `route` begins.
fn in_document(part: &Value, route: &[Hop], leaf: &Leaf) -> Mention {
    let removes = |does: bool| if does && leaf.after.is_none() { Mention::Exact } else { Mention::Absent };
    if part.is_null() || part["$patch"] == "delete" {
        return removes(true);
    }
    match (route, leaf.after.as_deref()) {
        ([], None) => Mention::Absent,
        ([], Some(value)) if value == part => Mention::Exact,
        ([], Some(_)) => Mention::Named,
        ([Hop::Key(key), rest @ ..], _) => match part.get(key) {
            Some(field) => in_document(field, rest, leaf),
            None => {
                let dropped = part[format!("$deleteFromPrimitiveList/{key}")].as_array();
                removes(
                    dropped.is_some_and(|items| items.iter().any(|it| leaf.before.as_deref() == Some(it))),
                )
            }
        },
        ([hop, rest @ ..], _) => {
            let alike = part.as_array().into_iter().flatten().filter(|item| hop.is_like(item));
            // A merge patch replaces a list, so leaving a finalizer out removes it.
            alike.map(|item| in_document(item, rest, leaf)).max().unwrap_or(removes(rest.is_empty()))
        }
    }
}

fn in_operations(operations: &Value, leaf: &Leaf) -> Mention {
    let mentions = operations.as_array().into_iter().flatten().filter_map(|it| in_operation(it, leaf));
    mentions.max().unwrap_or(Mention::Absent)
}

/// In one operation of a JSON Patch. Later ones may shift a list, so only the value can vouch for an item
/// at another position.
fn in_operation(operation: &Value, leaf: &Leaf) -> Option<Mention> {
    let steps: Vec<_> = operation["path"].as_str()?.split('/').skip(1).collect();
    let (verb, value) = (operation["op"].as_str().filter(|verb| *verb != "test")?, operation.get("value"));
    let mut is_in_place = true;
    for (depth, (step, hop)) in steps.iter().zip(&leaf.route).enumerate() {
        match (*hop, value.filter(|_| depth + 1 == steps.len() && leaf.after.is_some())) {
            (Hop::Key(key), _) => (key == step.replace("~1", "/").replace("~0", "~")).then_some(())?,
            (Hop::Item { key, .. }, Some(item)) => {
                hop.is_like(item).then_some(())?;
                is_in_place &= key.is_some();
            }
            (Hop::Item { position, .. }, None) => is_in_place &= step.parse() == Ok(position),
        }
    }
    let mention = match (leaf.route.get(steps.len()..), value) {
        // It edits a plain list, or moves or copies a value to here.
        (None, _) => Mention::Named,
        (Some(_), None) if verb != "remove" => Mention::Named,
        (Some(rest), value) => in_document(value.unwrap_or(&Value::Null), rest, leaf),
    };
    Some(mention).filter(|it| is_in_place || (*it == Mention::Exact && leaf.after.is_some()))
}
