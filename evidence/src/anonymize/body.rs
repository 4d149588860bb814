//! Rewrites an object. A string stays only where it is known to be safe.

use kinquest_model::ObjectKey;
use serde_json::{Map, Value, json};

use super::aliases::IDENTIFIER;
use super::fields::{Field, Meaning, is_among, is_field};
use super::{Anonymizer, is_uuid, phrases};

impl Anonymizer {
    pub(super) fn body(&mut self, key: &ObjectKey, body: &mut Value) {
        let own_names = |object: &Value| object["metadata"]["name"].as_str().map(str::to_owned);
        let mut objects = vec![("/metadata/name".to_owned(), own_names(body))];
        let items = body["items"].as_array().into_iter().flatten().enumerate();
        objects.extend(items.map(|(n, item)| (format!("/items/{n}/metadata/name"), own_names(item))));
        objects.push(("/details/name".to_owned(), body["details"]["name"].as_str().map(str::to_owned)));
        self.walk(Field::default(), body);
        // Only the resource says what sort of name an object's own is, as a list's items have no kind.
        for (pointer, name) in objects {
            if let Some((place, name)) = body.pointer_mut(&pointer).zip(name) {
                *place = self.name_in(&key.resource.resource, &name).into();
            }
        }
    }

    fn walk(&mut self, field: Field, value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.walk(field, item)),
            Value::Object(fields) => *fields = self.fields(field.name, std::mem::take(fields)),
            Value::String(text) => *text = self.text(field, text),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    fn fields(&mut self, parent: &str, fields: Map<String, Value>) -> Map<String, Value> {
        let text = |key: &str| fields.get(key).and_then(Value::as_str).map(str::to_owned);
        let (kind, patched) = (text("kind").unwrap_or_default(), text("op").and(text("path")));
        let (label, mut rewritten) = (text("key").unwrap_or_default(), Map::new());
        for (key, mut value) in fields {
            match (key.as_str(), &value, &patched) {
                ("openAPIV3Schema", ..) => continue,
                ("fieldsV1", ..) => value = self.managed_fields(&value),
                ("name", Value::String(name), _)
                    if is_among("Node CSINode ServiceAccount User Group", &kind) =>
                {
                    value = self.name_in(&format!("{}s", kind.to_lowercase()), name).into();
                }
                ("name", Value::String(name), _)
                    if is_among("CustomResourceDefinition APIService", &kind) =>
                {
                    value = name.as_str().into();
                }
                ("path" | "from", Value::String(path), Some(_)) => value = self.pointer(path).into(),
                ("value", _, Some(path)) => {
                    let steps = path.rsplit('/').filter(|step| *step != "-" && step.parse::<u32>().is_err());
                    let mut steps = steps.map(unescaped);
                    let (name, parent) = (steps.next().unwrap_or_default(), steps.next().unwrap_or_default());
                    self.walk(Field { parent: &parent, name: &name, label: "" }, &mut value);
                }
                _ => self.walk(Field { parent, name: &key, label: &label }, &mut value),
            }
            rewritten.insert(self.key_in(parent, &key), value);
        }
        rewritten
    }

    fn key_in(&mut self, parent: &str, key: &str) -> String {
        // The keys of these maps are the user's own, and are often names.
        if is_among("data binaryData stringData disruptedPods", parent)
            || (!is_field(parent, key) && self.names.contains(key))
        {
            self.aliases.name(key)
        } else if is_field(parent, key) {
            self.aliases.key(key)
        } else {
            self.aliases.alias(IDENTIFIER, key)
        }
    }

    /// The path of a JSON Patch operation, with the keys that its target now has.
    fn pointer(&mut self, pointer: &str) -> String {
        let steps: Vec<_> = pointer.split('/').map(unescaped).collect();
        let rewritten = steps.windows(2).map(|pair| self.key_in(&pair[0], &pair[1]));
        rewritten.map(|key| format!("/{}", key.replace('~', "~0").replace('/', "~1"))).collect()
    }

    fn text(&mut self, field: Field, text: &str) -> String {
        match field.meaning(text) {
            Meaning::Harmless => text.to_owned(),
            // These must go on matching the records' keys, even where a registry shares a group's domain.
            Meaning::Group | Meaning::Vocabulary if field.name != "finalizers" && self.is_served(text) => {
                text.to_owned()
            }
            Meaning::Vocabulary => self.aliases.key(text),
            Meaning::Group if field.name != "group" => self.aliases.key(text),
            Meaning::Name => self.aliases.name(text),
            Meaning::PerhapsName if self.names.contains(text) => self.aliases.name(text),
            Meaning::PerhapsName if let Some(mut progress) = progress(text) => {
                self.walk(Field::default(), &mut progress);
                progress.to_string()
            }
            Meaning::Process => text.split('_').map(|part| self.process(part)).collect::<Vec<_>>().join("_"),
            Meaning::TrackingId => self.tracking_id(text).unwrap_or_else(|| self.other(field.name, text)),
            Meaning::Host => self.aliases.host(text),
            Meaning::Account => self.aliases.account(text),
            Meaning::User => self.aliases.user(text),
            Meaning::Uid => self.uid(text),
            Meaning::Image => self.image(text),
            Meaning::Message => self.message(text),
            Meaning::PerhapsName | Meaning::Group | Meaning::Unknown => self.other(field.name, text),
        }
    }

    fn process(&mut self, part: &str) -> String {
        match is_uuid(part) {
            true => part.to_owned(),
            false if self.names.contains(part) => self.aliases.name(part),
            false => self.aliases.host(part),
        }
    }

    fn tracking_id(&mut self, id: &str) -> Option<String> {
        let (application, rest) = id.split_once(':')?;
        let (kind, object) = rest.split_once(':')?;
        let (namespace, name) = object.split_once('/')?;
        let resource = format!("{}s", kind.rsplit_once('/')?.1.to_lowercase());
        let (application, namespace) = (self.aliases.name(application), self.aliases.name(namespace));
        Some(format!("{application}:{kind}:{namespace}/{}", self.name_in(&resource, name)))
    }

    /// Numbered, so that a change still shows.
    fn other(&mut self, field: &str, text: &str) -> String {
        self.left_out += 1;
        self.numbers.stand_in(field, text)
    }

    pub(super) fn message(&mut self, text: &str) -> String {
        self.left_out += u64::from(!text.is_empty());
        phrases::reduce(text, &mut self.aliases)
    }

    fn image(&mut self, image: &str) -> String {
        match image.split_once('/').filter(|(registry, _)| registry.contains(['.', ':'])) {
            Some((registry, rest)) => format!("{}/{}", self.aliases.host(registry), self.aliases.name(rest)),
            None => self.aliases.name(image),
        }
    }

    fn is_served(&self, version_or_group: &str) -> bool {
        let group = version_or_group.split('/').next().unwrap_or_default();
        self.groups.contains(group)
    }

    /// Keys at any depth may hold names and addresses. This keeps who owns which finalizer, and who writes
    /// the spec and the status.
    fn managed_fields(&mut self, owned: &Value) -> Value {
        let mut kept = Map::new();
        for (top, below) in owned.as_object().into_iter().flatten() {
            let names = below.get("f:finalizers").and_then(Value::as_object);
            let names =
                names.map(|it| it.keys().map(|name| (self.aliases.key(name), json!({}))).collect::<Value>());
            kept.insert(top.clone(), names.map_or(json!({}), |names| json!({"f:finalizers": names})));
        }
        kept.into()
    }
}

fn unescaped(step: &str) -> String {
    step.replace("~1", "/").replace("~0", "~")
}

/// An operator's note of how its attempts fare, as kopf keeps in an annotation.
fn progress(text: &str) -> Option<Value> {
    let mut fields = serde_json::from_str::<Map<String, Value>>(text).ok()?;
    fields.retain(|field, _| is_among("started retries success failure message", field));
    (fields.contains_key("retries") && !fields.values().any(Value::is_object)).then(|| fields.into())
}
