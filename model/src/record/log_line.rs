//! One line that a controller logged.

use serde::{Deserialize, Serialize};

use crate::Time;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LogLine {
    pub time: Time,
    /// Who wrote it: `namespace/pod/container` where that is known, else the file's name.
    pub origin: String,
    /// Tells apart identical lines that one origin logged at the same time; the first is 0.
    #[serde(skip_serializing_if = "is_first")]
    pub repeat: u32,
    /// `debug`, `info`, `warning` or `error`; empty where the line does not say.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub level: String,
    pub message: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub error: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub controller: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reconcile_id: String,
    /// The objects that it names; the one being reconciled comes first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mentions: Vec<Mention>,
    /// The whole line, with recognisable credentials masked.
    pub text: String,
}

impl LogLine {
    /// Whether it mentions a name. A mention without a namespace matches any.
    pub fn names(&self, namespace: &str, name: &str) -> bool {
        self.mentions
            .iter()
            .any(|it| it.name == name && (it.namespace.is_empty() || it.namespace == namespace))
    }
}

fn is_first(repeat: &u32) -> bool {
    *repeat == 0
}

/// An object as a log line names it. Only the name is always there.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Mention {
    /// A kind or a resource, in any case.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub kind: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    pub name: String,
}
