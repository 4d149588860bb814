//! Keeps hashes and masks out of manifests. Applied, either would pass for the value that it stands for.

use kinquest_model::Json;
use kinquest_model::answer::{Restore, Unrecoverable};
use kinquest_model::redact::encoded::Decoder;
use kinquest_model::redact::{MASK, holds_hash};
use serde_json::Value;

use crate::fields::field_path;

fn is_hidden(text: &str) -> bool {
    let stands_in = |text: &str| holds_hash(text) || text.contains(MASK) || text.contains("[masked");
    text == Json::LEFT_OUT || Decoder::default().reveals(text, &stands_in)
}

/// Puts null for each hidden value, and notes its path.
fn blank(path: &str, value: &mut Value, paths: &mut Vec<String>) {
    match value {
        Value::String(text) if is_hidden(text) => {
            *value = Value::Null;
            paths.push(path.to_owned());
        }
        Value::Array(items) => {
            items
                .iter_mut()
                .enumerate()
                .for_each(|(index, item)| blank(&format!("{path}[{index}]"), item, paths));
        }
        Value::Object(fields) => {
            fields.iter_mut().for_each(|(key, field)| blank(&field_path(path, key), field, paths))
        }
        _ => {}
    }
}

/// The paths of a manifest's hidden values, which are taken out of it.
pub fn hidden_in(manifest: &mut Value) -> Vec<String> {
    let mut paths = Vec::new();
    blank("", manifest, &mut paths);
    if let Some(annotations) = manifest.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut) {
        annotations.retain(|_, value| !value.is_null());
    }
    paths
}

/// Moves each manifest that has a hidden value to `unrecoverable`. One that only loses annotations stays too.
/// Whatever masks an answer has to call this afterwards.
pub fn withhold(restore: &mut Restore) {
    for Unrecoverable { incomplete, keys, .. } in &mut restore.unrecoverable {
        keys.extend(incomplete.iter_mut().flat_map(hidden_in));
    }
    let all = std::mem::take(&mut restore.manifests).into_iter().zip(std::mem::take(&mut restore.restored));
    for (mut manifest, restored) in all {
        let is_abridged = Json::from(&manifest).is_abridged();
        let keys = hidden_in(&mut manifest);
        let is_usable = keys.iter().all(|path| path.starts_with("metadata.annotations"));
        let reason = match restored.object.kind.as_str() {
            _ if is_usable => "it comes back without these annotations, whose values are hidden",
            _ if is_abridged => "these values are hidden, or were too large to record",
            "Secret" => "a Secret's values are never recorded",
            _ => "these values are redacted or masked, and it would not be the same without them",
        };
        if !keys.is_empty() {
            let (object, incomplete) = (restored.object.clone(), (!is_usable).then(|| manifest.clone()));
            restore.unrecoverable.push(Unrecoverable { object, reason: reason.to_owned(), keys, incomplete });
        }
        if is_usable {
            restore.manifests.push(manifest);
            restore.restored.push(restored);
        }
    }
}
