//! `managedFields`: who set each field. Taking a field away leaves no trace of who did it.

use kinquest_model::Time;

use super::{CONTENTS, Field, Kind};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Managed(Vec<Entry>);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Manager {
    pub name: &'static str,
    pub applies: bool,
    pub subresource: &'static str,
}

#[derive(Clone, Debug, PartialEq)]
struct Entry {
    manager: Manager,
    time: Time,
    fields: Vec<Field>,
}

impl Managed {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A write takes the fields that it `changed` from every manager, and gives its own those that it `set`.
    pub fn record(&mut self, manager: Manager, now: Time, changed: &[Field], set: &[Field]) {
        self.0.iter_mut().for_each(|entry| entry.fields.retain(|field| !changed.contains(field)));
        if !set.is_empty() {
            let position = self.0.iter().position(|entry| entry.manager == manager).unwrap_or_else(|| {
                self.0.push(Entry { manager, time: now.whole_second(), fields: Vec::new() });
                self.0.len() - 1
            });
            let own = &mut self.0[position];
            let gained: Vec<_> = set.iter().filter(|field| !own.fields.contains(field)).collect();
            if !gained.is_empty() {
                own.time = now.whole_second();
            }
            own.fields.extend(gained);
        }
        self.0.retain(|entry| !entry.fields.is_empty());
    }

    pub fn json(&self, kind: Kind, timestamp: impl Fn(Time) -> String) -> String {
        let entries = self.0.iter().map(|Entry { manager, time, fields }| {
            let (name, time, fields) = (manager.name, timestamp(*time), field_set(kind, fields));
            let operation = if manager.applies { "Apply" } else { "Update" };
            let subresource = match manager.subresource {
                "" => String::new(),
                name => format!(r#","subresource":"{name}""#),
            };
            format!(r#"{{"manager":"{name}","operation":"{operation}","time":"{time}","fieldsV1":{fields}{subresource}}}"#)
        });
        format!("[{}]", entries.collect::<Vec<_>>().join(","))
    }
}

fn field_set(kind: Kind, fields: &[Field]) -> String {
    let within = |name: &str, parts: Vec<String>| {
        (!parts.is_empty()).then(|| format!(r#""f:{name}":{{{}}}"#, parts.join(",")))
    };
    let leaves = |leaves: &[(Field, &str)]| -> Vec<String> {
        leaves
            .iter()
            .filter(|(field, _)| fields.contains(field))
            .map(|(_, name)| format!(r#""f:{name}":{{}}"#))
            .collect()
    };
    let finalizers = fields.iter().filter_map(|field| match field {
        Field::Finalizer(name) if *name != CONTENTS => Some(format!(r#""v:\"{name}\"":{{}}"#)),
        _ => None,
    });
    let mut metadata = leaves(&[(Field::Owner, "ownerReferences")]);
    metadata.extend(within("labels", leaves(&[(Field::Tier, "tier")])));
    metadata.extend(within("finalizers", finalizers.collect()));
    let (content, setting) = match kind {
        Kind::ConfigMap | Kind::Secret => ("data", "level"),
        Kind::Cart => ("spec", "size"),
        Kind::Pod => ("spec", "containers"),
        Kind::Lease => ("spec", "renewTime"),
        _ => ("spec", "minReadySeconds"),
    };
    let parts = [
        within("metadata", metadata),
        within(content, leaves(&[(Field::Spec, setting), (Field::Replicas, "replicas")])),
        within("status", leaves(&[(Field::Status, "collisionCount"), (Field::Phase, "phase")])),
    ];
    format!("{{{}}}", parts.into_iter().flatten().collect::<Vec<_>>().join(","))
}
