//! Finds the fields by which one object refers to another.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

/// A `…Ref` or `…Name` field, or one of the few built-in fields that refer without saying so.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reference {
    /// The field's path without list positions, such as `spec.volumes.persistentVolumeClaim.claimName`.
    pub field: String,
    /// Stated by the reference or fixed by Kubernetes; otherwise only the field's name hints at it.
    pub kind: Option<String>,
    pub namespace: Option<String>,
    pub name: String,
    pub uid: Option<String>,
    /// The referrer works without it.
    pub optional: bool,
}

/// Built-in fields whose kind is fixed. `None` marks a field that names no object.
fn fixed_kind(path: &str, field: &str) -> Option<Option<&'static str>> {
    let is_in = |parent| path.rsplit('.').next() == Some(parent);
    Some(Some(match field {
        "claimName" if is_in("persistentVolumeClaim") => "PersistentVolumeClaim",
        "secretName" | "secretRef" | "secretKeyRef" | "imagePullSecrets" => "Secret",
        "secret" if is_in("sources") => "Secret",
        "configMapRef" | "configMapKeyRef" => "ConfigMap",
        "configMap" if is_in("volumes") || is_in("sources") => "ConfigMap",
        "serviceAccountName" => "ServiceAccount",
        "nodeName" | "nominatedNodeName" => "Node",
        "volumeName" if is_in("spec") => "PersistentVolume",
        "persistentVolumeName" => "PersistentVolume",
        "storageClassName" => "StorageClass",
        "priorityClassName" => "PriorityClass",
        "schedulerName" | "containerName" | "generateName" | "signerName" | "displayName" => {
            return Some(None);
        }
        _ => return None,
    }))
}

/// Appends the references in one top-level field of an object.
pub(crate) fn collect(field: &str, value: &str, found: &mut Vec<Reference>) {
    let mut walk = Walk { path: String::with_capacity(128), found, optional: false };
    let mut reader = serde_json::Deserializer::from_str(value);
    // Only nesting too deep to parse fails here, and what was found above it stands.
    let _ = walk.field(field, |seed| seed.deserialize(&mut reader));
}

struct Walk<'a> {
    path: String,
    found: &'a mut Vec<Reference>,
    /// Whether the value last visited was `true`.
    optional: bool,
}

enum Seed<'a, 'b> {
    Descend(&'a mut Walk<'b>),
    Read(&'a mut Value),
}

impl<'b> Walk<'b> {
    fn field<E>(&mut self, name: &str, read: impl FnOnce(Seed<'_, 'b>) -> Result<(), E>) -> Result<(), E> {
        let fixed = fixed_kind(&self.path, name);
        let refers = match fixed {
            Some(kind) => kind.is_some(),
            None => name == "subjects" || ["Ref", "Refs", "Name"].iter().any(|suffix| name.ends_with(suffix)),
        };
        let parent_length = self.path.len();
        if parent_length > 0 {
            self.path.push('.');
        }
        self.path.push_str(name);
        let result = if refers {
            let mut value = Value::Null;
            read(Seed::Read(&mut value)).map(|()| self.note(&value, fixed.flatten()))
        } else {
            read(Seed::Descend(self))
        };
        self.path.truncate(parent_length);
        result
    }

    fn note(&mut self, value: &Value, kind: Option<&str>) {
        if let Value::Array(items) = value {
            return items.iter().for_each(|item| self.note(item, kind));
        }
        let text = |value: &Value| value.as_str().filter(|text| !text.is_empty()).map(str::to_owned);
        let Some(name) = text(value).or_else(|| text(&value["name"])) else { return };
        self.found.push(Reference {
            field: self.path.clone(),
            kind: text(&value["kind"]).or(kind.map(str::to_owned)),
            namespace: text(&value["namespace"]),
            name,
            uid: text(&value["uid"]),
            optional: value["optional"] == true || self.path.ends_with("imagePullSecrets"),
        });
    }
}

impl<'de> DeserializeSeed<'de> for Seed<'_, '_> {
    type Value = ();
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        match self {
            Seed::Descend(walk) => deserializer.deserialize_any(walk),
            Seed::Read(value) => Value::deserialize(deserializer).map(|read| *value = read),
        }
    }
}

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Visitor<'de> for &mut Walk<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let (first, mut optional) = (self.found.len(), false);
        while let Some(Key(name)) = map.next_key()? {
            // A template's labels and annotations are free text.
            if name == "labels" || name == "annotations" {
                map.next_value::<IgnoredAny>()?;
                continue;
            }
            self.optional = false;
            self.field(&name, |seed| map.next_value_seed(seed))?;
            optional |= name == "optional" && self.optional;
        }
        // `optional` stands beside a volume's `secretName`.
        self.found[first..].iter_mut().for_each(|reference| reference.optional |= optional);
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(Seed::Descend(self))?.is_some() {}
        Ok(())
    }

    fn visit_bool<E>(self, value: bool) -> Result<(), E> {
        self.optional = value;
        Ok(())
    }

    fn visit_str<E>(self, _: &str) -> Result<(), E> {
        Ok(())
    }

    fn visit_i64<E>(self, _: i64) -> Result<(), E> {
        Ok(())
    }

    fn visit_u64<E>(self, _: u64) -> Result<(), E> {
        Ok(())
    }

    fn visit_f64<E>(self, _: f64) -> Result<(), E> {
        Ok(())
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }
}
