//! The parts of the catalogue that say where in an object to look.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::fields::field_path;

/// One set of objects that a finalizer waits for.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct WaitsOn {
    pub by: WaitTie,
    /// Only objects of this kind.
    pub kind: Option<String>,
    /// Only where the object that has the finalizer is of this kind.
    pub of: Option<String>,
    /// Only through this field, for a reference or a referrer.
    pub field: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum WaitTie {
    /// What it owns.
    Dependent,
    /// What refers to it.
    Referrer,
    /// What it refers to.
    Reference,
    /// What its status lists.
    Listed,
    /// What has its name as the value of a label.
    Labelled,
    /// The pods that a drain of this Node evicts.
    Drain,
}

/// An annotation, a label or a field, with `*` for any text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Mark {
    annotation: Option<String>,
    label: Option<String>,
    field: Option<String>,
    /// Without one, any value but `false` counts.
    pub value: Option<String>,
    /// The API group of the objects on which it has this meaning.
    pub group: Option<String>,
}

impl Mark {
    /// Whether an object has it. Its value may be one of several that commas separate.
    pub(crate) fn is_on(&self, body: &Value) -> bool {
        let found = match (&self.annotation, &self.label, &self.field) {
            (Some(key), ..) => &body["metadata"]["annotations"][key],
            (_, Some(key), _) => &body["metadata"]["labels"][key],
            (.., path) => path.iter().flat_map(|it| it.split('.')).fold(body, |value, field| &value[field]),
        };
        let text = found.as_str().map_or_else(|| found.to_string(), str::to_owned);
        let is_wanted = |wanted: &String| text.split(',').any(|it| it.trim().eq_ignore_ascii_case(wanted));
        !found.is_null() && self.value.as_ref().map_or(text != "false", is_wanted)
    }

    /// As `diff` writes it; `None` unless it names exactly one place.
    pub(crate) fn path(&self) -> Option<String> {
        match (&self.annotation, &self.label, &self.field) {
            (Some(key), None, None) => Some(field_path("metadata.annotations", key)),
            (None, Some(key), None) => Some(field_path("metadata.labels", key)),
            (None, None, field) => field.clone(),
            _ => None,
        }
    }
}

/// How an object names the one that a sync tool applies it for.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Tracking {
    /// The label or annotation whose value is that object's name.
    pub key: String,
    /// `KIND.GROUP`.
    pub kind: String,
    /// The name ends before this.
    pub until: Option<String>,
    /// The label or annotation whose value is its namespace.
    pub namespace_key: Option<String>,
    /// Or else what parts its namespace from its name, where the value has both.
    pub namespace_separator: Option<String>,
    /// Its fields that hold the revision of the source.
    #[serde(default)]
    pub revision_fields: Vec<String>,
}

/// How a tool records each revision of a release, in a Secret or a ConfigMap.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Releases {
    /// What every such record has.
    pub labels: BTreeMap<String, String>,
    pub name_label: String,
    pub revision_label: String,
    pub status_label: String,
    /// For each status that means work under way, the word for that work.
    pub operations: BTreeMap<String, String>,
    /// The status in which the whole release is being removed.
    pub removal_status: String,
    /// The annotations by which an object names its release, and marks itself as a hook.
    pub name_annotation: String,
    pub namespace_annotation: String,
    pub hook_annotation: String,
}

/// What a sync tool does with the objects that it applied for an Application, a Kustomization or the like.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Applier {
    /// `KIND.GROUP`.
    pub kind: String,
    /// The finalizer under which it deletes them, with `*` for any text.
    pub finalizer: String,
    /// If there are any, it deletes them only with one of these.
    pub deletes_if: Vec<Mark>,
    /// With one of these it lets go at once, and deletes nothing.
    pub deletes_unless: Vec<Mark>,
    /// It leaves an object that has one of these.
    pub spares: Vec<Mark>,
    /// With one of these, it makes again what somebody deleted.
    pub heals_if: Vec<Mark>,
}
