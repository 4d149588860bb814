//! Masks one record's bodies and texts, and whatever their strings hold encoded.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use kinquest_model::redact::encoded::{Decoder, Documents, Edit};
use kinquest_model::{Json, redact};
use regex::Regex;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::echoes::pattern;
use super::{MASKED, Place, State, commands};

const CREDENTIALS: &str = "credentials in text";
const REPEATS: &str = "messages that quoted a masked value";
const ARGUMENTS: &str = "arguments of commands";

/// Variables or a ConfigMap in YAML that does not parse, such as a template.
static UNPARSED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?m)^[ "-]*(?:(?:env|extraEnv)"?: *\r?$|kind"?: *"?ConfigMap\b)"#));

pub(super) struct Walk<'a> {
    pub state: &'a mut State,
    pub decoder: &'a Decoder,
}

impl Walk<'_> {
    /// Where there is nothing to mask, the bytes stay as they were recorded.
    pub fn body(&mut self, place: Place, json: &mut Json) {
        let original = serde_json::from_str::<Value>(json.text()).ok();
        let mut masked = original.clone().unwrap_or_else(|| shallow(json));
        self.object(place, &mut masked);
        if original.as_ref() != Some(&masked) {
            *json = Json::from(&masked);
        }
    }

    pub fn object(&mut self, place: Place, object: &mut Value) {
        let known = self.state.echoes.count();
        self.value(place, "", object);
        // An annotation comes before the value that it repeats.
        if self.state.echoes.count() > known && !self.state.knows_all_names {
            self.value(place, "", object);
        }
    }

    /// `label` is the variable or key that a value here belongs to.
    pub fn value(&mut self, place: Place, label: &str, value: &mut Value) {
        match value {
            Value::Array(items) => {
                if place.hides().is_none() && place != Place::Identity {
                    self.arguments(items);
                }
                for item in items {
                    self.value(place, label, item);
                }
            }
            Value::Object(fields) => self.fields(place.of_object(fields), fields),
            Value::Null | Value::Bool(_) => {}
            Value::Number(_) | Value::String(_) => self.leaf(place, label, value),
        }
    }

    fn fields(&mut self, place: Place, fields: &mut Map<String, Value>) {
        let variable = fields.get("name").and_then(Value::as_str).map(str::to_owned);
        let patched = place.patched_by(fields);
        for (key, value) in fields {
            let (below, label) = match (patched, key.as_str()) {
                (Some(target), "value") => (target, ""),
                (Some(_), "path") => (Place::Identity, ""),
                (_, "value") => (place.below(key, value), variable.as_deref().unwrap_or_default()),
                _ => (place.below(key, value), key.as_str()),
            };
            match value {
                Value::String(text)
                    if key == "value" && below.hides().is_none() && redact::names_a_credential(label) =>
                {
                    self.replace(text, redact::MASK.to_owned(), CREDENTIALS);
                }
                _ => self.value(below, label, value),
            }
        }
    }

    /// A credential may stand apart from its flag.
    fn arguments(&mut self, items: &mut [Value]) {
        let words: Option<Vec<_>> = items.iter().map(|item| item.as_str().map(str::to_owned)).collect();
        let Some(mut words) = words else { return };
        redact::mask_command(&mut words);
        for (item, masked) in items.iter_mut().zip(words) {
            if let Value::String(text) = item {
                self.replace(text, masked, CREDENTIALS);
            }
        }
    }

    fn leaf(&mut self, place: Place, label: &str, value: &mut Value) {
        let state = &mut *self.state;
        if let Some(sort) = place.hides().filter(|_| !state.keeps_values) {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            // A bundle may be exported from a bundle.
            let was_masked = redact::is_stand_in(&text);
            if text.is_empty() || redact::is_hash(&text) || (was_masked && !state.numberless) {
                return;
            }
            if !was_masked {
                state.echoes.learn(&text);
                *state.tally.entry(sort).or_default() += 1;
            }
            *value = state.numbers.stand_in(if state.numberless { "" } else { label }, &text).into();
        } else if let Value::String(text) = value {
            if place == Place::Identity && ["name", "finalizers"].contains(&label) {
                state.echoes.spare(text);
            }
            if !state.keeps_values
                && let Some(masked) = commands::recorded(text)
            {
                self.replace(text, masked, ARGUMENTS);
            }
            // A field may refer to an object by its bare name.
            let may_refer =
                place == Place::Plain && !self.state.knows_all_names && is_name(text) && !label.contains('/');
            self.text(if may_refer { Place::Identity } else { place }, text);
        }
    }

    pub fn prose(&mut self, text: &mut String) {
        self.text(Place::Prose, text);
    }

    pub fn uri(&mut self, uri: &mut String) {
        if let Some(masked) = commands::in_uri(uri) {
            self.replace(uri, masked, ARGUMENTS);
        }
        self.credentials(uri);
    }

    fn text(&mut self, place: Place, text: &mut String) {
        if matches!(place, Place::Identity | Place::Schema) {
            return self.credentials(text);
        }
        let is_document = self.documents(place, text);
        self.credentials(text);
        if !self.state.keeps_values {
            let masked = self.state.echoes.remove(text, place == Place::Prose);
            self.replace(text, masked, REPEATS);
        }
        if !is_document {
            let decoder = self.decoder;
            decoder.edit_runs(text, &mut |edit| match edit {
                Edit::Decoded(inner) => self.text(place, inner),
                Edit::Opaque(run) => MASKED.clone_into(run),
            });
        }
    }

    /// Tools keep a copy of what they applied in an annotation, and manifests in fields of their own.
    fn documents(&mut self, place: Place, text: &mut String) -> bool {
        let may_be_yaml = place != Place::Prose && text.contains('\n');
        let Some(documents) = (if may_be_yaml { Documents::parse(text) } else { Documents::json(text) })
        else {
            if may_be_yaml && !self.state.keeps_values && UNPARSED.is_match(text) {
                self.replace(text, MASKED.to_owned(), "templates that may hold values");
            }
            return false;
        };
        let (top, decoder) =
            (if place == Place::Annotation { Place::ConfigMap } else { Place::Plain }, self.decoder);
        let edited = decoder.deeper(|| documents.edited(|document| self.value(top, "", document)));
        if let Some(edited) = edited.unwrap_or(Some(MASKED.to_owned())) {
            *text = edited;
        }
        true
    }

    fn credentials(&mut self, text: &mut String) {
        if let std::borrow::Cow::Owned(masked) = redact::mask(text) {
            self.replace(text, masked, CREDENTIALS);
        }
    }

    fn replace(&mut self, text: &mut String, masked: String, sort: &'static str) {
        if masked != *text {
            *text = masked;
            *self.state.tally.entry(sort).or_default() += 1;
        }
    }
}

fn is_name(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-.".contains(&byte))
}

/// A top-level field that nests too deeply to be looked through is masked whole.
fn shallow(body: &Json) -> Value {
    let fields: BTreeMap<String, &RawValue> = serde_json::from_str(body.text()).unwrap_or_default();
    // Parsed inside a list, so that what passes here also parses as a field.
    let parse = |raw: &RawValue| serde_json::from_str::<[Value; 1]>(&format!("[{raw}]")).map(|[value]| value);
    fields.into_iter().map(|(key, raw)| (key, parse(raw).unwrap_or(MASKED.into()))).collect()
}
