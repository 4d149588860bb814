//! Finds what can be anywhere in an object, under any encodings: a Secret's manifest, the witness's path,
//! an Event's text.

use serde_json::Value;

use super::body::{Pass, annotations, is_command};
use super::encoded::{Documents, Edit};
use super::{MASK, is_hash, manifest, text};

const WITNESS: &str = "/witness/";

/// Where a value stands, which decides how a string there is read.
#[derive(Clone, Copy, Default)]
pub(super) struct Context {
    /// Diagnoses quote it, so it is masked and never hashed whole.
    is_message: bool,
    /// It may repeat a value that was hashed.
    is_annotation: bool,
    /// It is below the top of the body.
    is_nested: bool,
}

/// Whether a field of this name holds what a controller has to say.
pub fn is_message(field: &str) -> bool {
    ["message", "note", "error", "errors", "reason", "description"].contains(&field)
        || ["Message", "Error", "Errors"].iter().any(|end| field.ends_with(end))
}

fn has_values(object: &Value) -> bool {
    ["data", "stringData"].iter().any(|name| object[name].is_object() || object[name].is_string())
}

impl Pass<'_> {
    /// Whether one layer of text, taken as it is, may hold anything that [`Pass::embedded`] replaces.
    pub(super) fn is_suspect(&self, text: &str) -> bool {
        manifest::may_occur_in(text)
            || (self.is_webhook_configuration() && text.contains("witness"))
            || (self.is_event() && text::holds_credential(text))
    }

    pub(super) fn embedded(&mut self, value: &mut Value, context: Context) {
        match value {
            Value::String(text) => self.string(text, context),
            Value::Array(items) => {
                for item in items {
                    self.embedded(item, context);
                }
            }
            Value::Object(_) => self.fields(value, context),
            _ => {}
        }
    }

    fn fields(&mut self, object: &mut Value, context: Context) {
        if object["kind"] == "Secret" && has_values(object) {
            self.found_manifest = true;
            return self.secret(&self.holder(object), object);
        }
        let (is_list, is_untyped) = (object["kind"] == "SecretList", object.get("kind").is_none());
        // Kustomize's patches name what they are for.
        let patches_a_secret = object["target"]["kind"] == "Secret";
        let may_be_secret = is_untyped && context.is_nested && self.is_partial;
        for (name, field) in object.as_object_mut().into_iter().flatten() {
            match name.as_str() {
                "openAPIV3Schema" | "fieldsV1" => {}
                "stringData" if field.is_object() && is_untyped => self.hash_all(name, field),
                "data" if field.is_object() && may_be_secret => self.hash_all(name, field),
                "patch" if patches_a_secret && field.as_str().is_some_and(manifest::names_values) => {
                    self.hash_all(name, field)
                }
                "items" if is_list => {
                    for item in field.as_array_mut().into_iter().flatten() {
                        self.secret(&self.holder(item), item);
                    }
                }
                _ => {
                    self.embedded(field, Context { is_message: is_message(name), is_nested: true, ..context })
                }
            }
        }
    }

    fn hash_all(&mut self, name: &str, value: &mut Value) {
        self.leaves(&self.holder(&Value::Null), name, value, name == "data");
    }

    /// Once an object's values are hashed: the annotations that repeat one, or record the command that set it.
    pub(super) fn repeats(&mut self, object: &mut Value) {
        let holder = self.holder(object);
        for (name, value) in annotations(object) {
            let text = value.as_str().unwrap_or_default();
            // These tie the object to its release or its application.
            let is_name =
                name.ends_with("name") || name.ends_with("namespace") || name.ends_with("tracking-id");
            if is_command(name, text) {
                self.leaves(&holder, name, value, false);
            } else if !is_name && text != holder.name && text != holder.namespace {
                self.embedded(value, Context { is_annotation: true, is_nested: true, is_message: false });
            }
        }
    }

    fn string(&mut self, text: &mut String, context: Context) {
        let decoder = self.decoder;
        let is_repeat =
            |pass: &Self, text: &str| context.is_annotation && pass.secrets().any(|it| text.contains(it));
        if !decoder.reveals(text, &|layer| self.is_suspect(layer) || is_repeat(self, layer)) {
            return;
        }
        if self.is_webhook_configuration() {
            self.witness_path(text);
        }
        if context.is_message || self.is_event() {
            return self.prose(text);
        }
        let is_hidden = match Documents::parse(text).filter(|_| !manifest::seems_to_be_in(&comments(text))) {
            Some(documents) => {
                match decoder.deeper(|| documents.edited(|document| self.embedded(document, context))) {
                    Some(Some(edited)) => *text = edited,
                    Some(None) => {}
                    None => return self.hash_whole(text),
                }
                // In a key, a number or a comment.
                is_repeat(self, text)
            }
            None if manifest::seems_to_be_in(text) || is_repeat(self, text) => true,
            None => {
                decoder.edit_runs(text, &mut |edit| match edit {
                    Edit::Decoded(inner) => self.string(inner, context),
                    Edit::Opaque(run) => self.hash_whole(run),
                });
                false
            }
        };
        if is_hidden {
            self.hash_whole(text);
        }
    }

    /// Redacts a copy of the subject that a tool keeps in an annotation.
    pub(super) fn copy_of_subject(&mut self, text: &mut String) {
        let decoder = self.decoder;
        let has_path = |layer: &str| self.paths.iter().any(|path| path.may_occur_in(layer));
        if !decoder.reveals(text, &has_path) {
            return;
        }
        match Documents::parse(text) {
            Some(documents) => match decoder.deeper(|| documents.edited(|copy| self.object(copy))) {
                Some(Some(edited)) => *text = edited,
                Some(None) => {}
                None => self.hash_whole(text),
            },
            None if has_path(text) => self.hash_whole(text),
            None => decoder.edit_runs(text, &mut |edit| match edit {
                Edit::Decoded(inner) => self.copy_of_subject(inner),
                Edit::Opaque(run) => self.hash_whole(run),
            }),
        }
    }

    pub(super) fn hash_whole(&self, text: &mut String) {
        if !self.is_hidden(text) {
            *text = self.hash(&self.holder(&Value::Null), "", text.as_bytes());
        }
    }

    /// Masks the values that were hashed, and credentials.
    pub(super) fn prose(&self, text: &mut String) {
        for value in self.secrets() {
            if text.contains(value) {
                *text = text.replace(value, MASK);
            }
        }
        text::mask_prose(text, self.decoder);
    }

    pub(super) fn witness_path(&self, text: &mut String) {
        let mut from = 0;
        while let Some(start) = text[from..].find(WITNESS).map(|at| from + at + WITNESS.len()) {
            let is_end = |c: char| c.is_whitespace() || "\"\\?[]".contains(c);
            let end = text[start..].find(is_end).map_or(text.len(), |length| start + length);
            if end > start && !is_hash(&text[start..end]) {
                let hash = self.digest([b"", b"", WITNESS.as_bytes(), &text.as_bytes()[start..end]]);
                text.replace_range(start..end, &hash);
            }
            from = start;
        }
    }
}

/// A manifest that is commented out keeps its values, which no parser shows.
fn comments(yaml: &str) -> String {
    yaml.lines().filter(|line| line.trim_start().starts_with('#')).collect::<Vec<_>>().join("\n")
}
