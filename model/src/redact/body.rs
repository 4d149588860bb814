//! Finds the secret values in objects, lists, patches and replies.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Map, Value, json};

use super::embedded::Context;
use super::encoded::{Decoder, Documents};
use super::{Key, MASK, SecretPath, is_hash, is_stand_in, manifest, message};
use crate::{Json, ObjectKey};

/// The fields of a Secret, of DeleteOptions and of a Table that hold no value. Any other is hashed,
/// because a misspelt `stringdata` is logged as it was sent.
const HARMLESS: [&str; 12] = [
    "kind",
    "apiVersion",
    "metadata",
    "type",
    "immutable",
    "preconditions",
    "propagationPolicy",
    "gracePeriodSeconds",
    "orphanDependents",
    "dryRun",
    "ignoreStoreReadErrorWithClusterBreakingPotential",
    "columnDefinitions",
];

/// Parts of the names of annotations in which tools keep a copy of the object, or of its token.
const COPIES: [&str; 5] = ["applied", "original", "last-handled", "token-secret.value", "manifest"];

/// Shorter values would match ordinary words.
const SHORTEST_TRACED: usize = 8;
const MOST_TRACED: usize = 256;
/// A JSON Patch's path becomes a nested document, which is walked recursively.
const DEEPEST_POINTER: usize = 64;

/// The redaction of one record.
pub(super) struct Pass<'a> {
    key: Option<&'a Key>,
    subject: &'a ObjectKey,
    pub paths: Vec<&'a SecretPath>,
    pub decoder: &'a Decoder,
    /// The body is a patch that may reach into a Secret's manifest without repeating its `kind`.
    pub is_partial: bool,
    pub found_manifest: bool,
    /// The values hashed so far, to find them again in annotations and messages.
    seen: Vec<String>,
}

/// Whose values are being hashed.
pub(super) struct Holder {
    pub namespace: String,
    pub name: String,
}

impl<'a> Pass<'a> {
    pub fn new(
        key: Option<&'a Key>,
        subject: &'a ObjectKey,
        paths: Vec<&'a SecretPath>,
        decoder: &'a Decoder,
    ) -> Pass<'a> {
        Pass { key, subject, paths, decoder, is_partial: false, found_manifest: false, seen: Vec::new() }
    }

    pub fn json(&mut self, body: &mut Json) {
        if !self.may_hold_secrets(body.text()) {
            return;
        }
        let Ok(mut document) = serde_json::from_str::<Value>(body.text()) else {
            // Too deep to be searched.
            *body =
                Json::from(&Value::from(self.hash(&self.holder(&Value::Null), "", body.text().as_bytes())));
            return;
        };
        // A Secret is always written anew: its text may repeat a key, and only the last was parsed.
        let original = (!self.is_secret()).then(|| document.clone());
        self.document(&mut document);
        if original.is_none_or(|original| original != document) {
            *body = Json::from(&document);
        }
    }

    /// An error's text, which may quote what was sent.
    pub fn message(&self, text: &mut String, code: u16) {
        if self.is_secret() || (!self.paths.is_empty() && matches!(code, 400 | 422)) {
            *text = message::scrub(text, &self.subject.name);
        }
        if self.is_webhook_configuration() {
            self.witness_path(text);
        }
        self.prose(text);
    }

    /// The values that were hashed. One that is also the object's name is no secret, and diagnoses read the name.
    pub fn secrets(&self) -> impl Iterator<Item = &String> {
        self.seen
            .iter()
            .filter(|value| !self.subject.name.contains(*value) && self.subject.namespace != **value)
    }

    pub fn webhook_patch(&mut self, annotation: &mut String) {
        if !self.may_hold_secrets(annotation) {
            return;
        }
        let mut logged: Value = serde_json::from_str(annotation).unwrap_or_default();
        *annotation = match logged.get_mut("patch") {
            Some(patch) => {
                self.document(patch);
                logged.to_string()
            }
            None => MASK.to_owned(),
        };
    }

    fn is_secret(&self) -> bool {
        self.subject.resource.is("secrets")
    }

    pub fn is_event(&self) -> bool {
        self.subject.resource.is("events")
    }

    pub fn is_webhook_configuration(&self) -> bool {
        self.subject.resource.resource.ends_with("webhookconfigurations")
    }

    fn may_hold_secrets(&self, text: &str) -> bool {
        let is_suspect =
            |layer: &str| self.is_suspect(layer) || self.paths.iter().any(|path| path.may_occur_in(layer));
        self.is_secret()
            || (text[..text.floor_char_boundary(64)].contains("\"Status\"") && text.contains("\"message\""))
            || (self.is_partial && manifest::names_data(text))
            || self.decoder.reveals(text, &is_suspect)
    }

    fn document(&mut self, document: &mut Value) {
        match document {
            Value::Array(operations) => operations.iter_mut().for_each(|it| self.operation(it)),
            Value::Object(fields) if is_status(fields) => self.status(document),
            _ => self.object(document),
        }
    }

    /// Puts the value of a JSON Patch operation where it would go, and redacts that as an object.
    fn operation(&mut self, operation: &mut Value) {
        let pointer = operation["path"].as_str().filter(|it| it.is_empty() || it.starts_with('/'));
        let pointer = pointer.filter(|it| it.matches('/').count() < DEEPEST_POINTER).map(str::to_owned);
        let Some(pointer) = pointer else { return self.object(operation) };
        let Some(value) = operation.get_mut("value") else { return };
        let steps: Vec<_> =
            pointer.split('/').skip(1).map(|s| s.replace("~1", "/").replace("~0", "~")).collect();
        let mut placed = steps.iter().rev().fold(value.take(), |inner, step| json!({ step: inner }));
        self.object(&mut placed);
        *value = placed.pointer_mut(&pointer).map_or(MASK.into(), Value::take);
    }

    fn status(&mut self, status: &mut Value) {
        let code = status["code"].as_u64().and_then(|code| u16::try_from(code).ok()).unwrap_or(422);
        let scrub = |holder: &mut Value| {
            if let Some(Value::String(text)) = holder.get_mut("message") {
                self.message(text, code);
            }
        };
        scrub(status);
        if let Some(Value::Array(causes)) = status.pointer_mut("/details/causes") {
            causes.iter_mut().for_each(scrub);
        }
    }

    /// The subject, a list or table of its kind, or a merge patch.
    pub fn object(&mut self, object: &mut Value) {
        let holder = self.holder(object);
        for (list, inner) in [("items", ""), ("rows", "/object")] {
            let items = object.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten();
            items.filter_map(|item| item.pointer_mut(inner)).for_each(|item| self.object(item));
        }
        if self.is_secret() {
            return self.secret(&holder, object);
        }
        for path in self.paths.clone() {
            path.visit(object, &mut |key, value| self.leaves(&holder, key, value, false));
        }
        for (_, copy) in annotations(object).filter(|(name, _)| is_copy(name)) {
            if let Value::String(copy) = copy {
                self.copy_of_subject(copy);
            }
        }
        self.embedded(object, Context::default());
        if self.found_manifest || !self.seen.is_empty() {
            self.repeats(object);
        }
    }

    pub fn secret(&mut self, holder: &Holder, secret: &mut Value) {
        let Value::Object(fields) = secret else { return self.leaves(holder, "", secret, false) };
        for (name, field) in fields {
            let is_list = matches!(name.as_str(), "items" | "rows") && field.is_array() && self.is_secret();
            if !HARMLESS.contains(&name.as_str()) && !is_list {
                self.leaves(holder, name, field, name == "data");
            }
        }
        for (name, value) in annotations(secret) {
            let text = value.as_str().unwrap_or_default();
            let quotes_data = text.contains("\"data\"") || text.contains("\"stringData\"");
            // JSON may only quote a copy, in a message that is to stay readable.
            let encodes_data = !text.starts_with('{') && self.decoder.reveals(text, &manifest::lists_values);
            if is_copy(name) || quotes_data || encodes_data {
                self.copy_of_secret(holder, name, value);
            }
        }
        self.repeats(secret);
    }

    /// An annotation that holds a copy of a Secret keeps its structure if it is JSON.
    fn copy_of_secret(&mut self, holder: &Holder, name: &str, annotation: &mut Value) {
        let copy =
            annotation.as_str().filter(|text| text.trim_start().starts_with('{')).and_then(Documents::json);
        match copy.map(|copy| copy.edited(|copy| self.secret(holder, copy))) {
            Some(Some(edited)) => *annotation = edited.into(),
            Some(None) => {}
            None => self.leaves(holder, name, annotation, false),
        }
    }

    /// Hashes every value within, and keeps the keys. A null stays: in a patch it removes the key.
    pub fn leaves(&mut self, holder: &Holder, key: &str, value: &mut Value, is_base64: bool) {
        let text = match value {
            Value::Null => return,
            Value::String(text) if self.is_hidden(text) => return,
            Value::String(text) if key == "$patch" && matches!(text.as_str(), "replace" | "delete") => return,
            Value::Array(items) => {
                return items.iter_mut().for_each(|item| self.leaves(holder, key, item, is_base64));
            }
            Value::Object(fields) => {
                return fields.iter_mut().for_each(|(key, field)| self.leaves(holder, key, field, is_base64));
            }
            Value::String(text) => std::mem::take(text),
            Value::Bool(_) | Value::Number(_) => value.to_string(),
        };
        // Decoded, so that `data` and `stringData` give one hash for one value.
        let decoded = is_base64.then(|| BASE64_STANDARD.decode(&text).ok()).flatten();
        *value = self.hash(holder, key, decoded.as_deref().unwrap_or(text.as_bytes())).into();
        if text.len() >= SHORTEST_TRACED && self.seen.len() < MOST_TRACED {
            let other =
                decoded.map_or_else(|| Some(BASE64_STANDARD.encode(&text)), |it| String::from_utf8(it).ok());
            self.seen.extend(other.filter(|other| other.len() >= SHORTEST_TRACED));
            self.seen.push(text);
        }
    }

    /// Without a key, what a bundle's masking left counts too.
    pub fn is_hidden(&self, text: &str) -> bool {
        is_hash(text) || (self.key.is_none() && is_stand_in(text))
    }

    pub fn hash(&self, holder: &Holder, key: &str, value: &[u8]) -> String {
        self.digest([holder.namespace.as_bytes(), holder.name.as_bytes(), key.as_bytes(), value])
    }

    pub fn digest(&self, parts: [&[u8]; 4]) -> String {
        self.key.map_or_else(|| MASK.to_owned(), |key| key.hash(parts))
    }

    /// A patch does not name its object, and a request for a list names none.
    pub fn holder(&self, object: &Value) -> Holder {
        let field = |name: &str, or: &str| object["metadata"][name].as_str().unwrap_or(or).to_owned();
        Holder {
            namespace: field("namespace", &self.subject.namespace),
            name: field("name", &self.subject.name),
        }
    }
}

fn is_status(fields: &Map<String, Value>) -> bool {
    // A patch may call itself anything.
    const OWN: [&str; 8] =
        ["kind", "apiVersion", "metadata", "status", "message", "reason", "details", "code"];
    fields.get("kind").is_some_and(|kind| kind == "Status")
        && fields.keys().all(|key| OWN.contains(&key.as_str()))
}

/// The command that set a value outlasts it, and a patch that records one has no value to compare with.
pub(super) fn is_command(annotation: &str, text: &str) -> bool {
    annotation.ends_with("change-cause") || text.contains("--from-literal")
}

fn is_copy(annotation: &str) -> bool {
    COPIES.iter().any(|part| annotation.contains(part))
}

pub(super) fn annotations(object: &mut Value) -> impl Iterator<Item = (&String, &mut Value)> {
    object.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut).into_iter().flatten()
}
