//! Which parts of an object hold values that are masked.

use kinquest_model::redact;
use serde_json::{Map, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    Plain,
    /// The top of a ConfigMap, of a list of them, or of a patch to one.
    ConfigMap,
    /// A ConfigMap's metadata.
    Metadata,
    /// In a ConfigMap's annotations, which may hold a copy of it.
    Annotation,
    /// In a ConfigMap's data.
    Data,
    /// In a list or a map of environment variables.
    Environment,
    /// Text for people or a command line, which may quote a value.
    Prose,
    /// What names an object, ties it to others or tells its state. It shows even if a masked value is the same.
    Identity,
    /// A CRD's schema, which describes values and holds none.
    Schema,
}

impl Place {
    /// What a value here is called, if it is masked.
    pub(super) fn hides(self) -> Option<&'static str> {
        match self {
            Place::Data => Some("ConfigMap values"),
            Place::Environment => Some("environment variable values"),
            _ => None,
        }
    }

    /// A ConfigMap may be embedded in any object.
    pub(super) fn of_object(self, fields: &Map<String, Value>) -> Place {
        let is_config_map = fields.get("kind").is_some_and(|kind| kind == "ConfigMap");
        if is_config_map && self.hides().is_none() { Place::ConfigMap } else { self }
    }

    /// Where the value of a JSON Patch operation would land.
    pub(super) fn patched_by(self, operation: &Map<String, Value>) -> Option<Place> {
        let path = operation.get("op").and(operation.get("path"))?.as_str()?;
        Some(self.along(path.split('/').skip(1), operation.get("value")?))
    }

    /// The place of `value`, which lies at a path below this one.
    pub(super) fn along<'a>(self, path: impl Iterator<Item = &'a str>, value: &Value) -> Place {
        let (mut path, container) = (path.peekable(), Value::Array(Vec::new()));
        let mut place = self;
        while let Some(key) = path.next() {
            place = place.below(key, if path.peek().is_some() { &container } else { value });
        }
        place
    }

    /// The place of one field's value.
    pub(super) fn below(self, key: &str, value: &Value) -> Place {
        let names_something = || {
            key == "name" || key == "$patch" || ["From", "Ref", "Name"].iter().any(|end| key.ends_with(end))
        };
        match (self, key) {
            (Place::Data | Place::Schema, _) => self,
            (Place::Environment, _) if names_something() => Place::Identity,
            (Place::Environment, _) => self,
            (Place::ConfigMap, "data" | "binaryData") => Place::Data,
            (Place::ConfigMap, "items") => self,
            (Place::ConfigMap, "metadata") => Place::Metadata,
            (Place::Metadata, "annotations") => Place::Annotation,
            (_, "openAPIV3Schema") => Place::Schema,
            // A plain `env: prod` is a label.
            _ if is_environment(key) && (value.is_array() || value.is_object()) => Place::Environment,
            _ if redact::is_message(key) || key == "args" || key == "command" => Place::Prose,
            _ if identifies(key) => Place::Identity,
            (Place::Prose | Place::Identity | Place::Annotation, _) => self,
            _ => Place::Plain,
        }
    }
}

fn identifies(key: &str) -> bool {
    const FIELDS: &str = "apiVersion kind name namespace uid resourceVersion labels finalizers ownerReferences \
                          managedFields selector matchLabels matchExpressions taints subjects involvedObject \
                          regarding image type phase group apiGroups resources verbs names ip podIP \
                          holderIdentity component reportingComponent";
    const ENDINGS: [&str; 9] =
        ["Name", "Ref", "Refs", "Selector", "Policy", "Time", "Timestamp", "/tracking-id", "/release-name"];
    FIELDS.split(' ').any(|field| field == key)
        || ENDINGS.iter().any(|ending| key.ends_with(ending))
        || key.ends_with("/release-namespace")
}

/// Pods say `env`; custom resources also say `extraEnv`, `envVars` and the like.
fn is_environment(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    let endings = ["env", "envs", "envvars", "envvariables", "environment", "environmentvariables"];
    !key.starts_with('$') && endings.iter().any(|ending| key.ends_with(ending))
}
