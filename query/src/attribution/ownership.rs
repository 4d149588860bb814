//! What `managedFields` says about one field.

use kinquest_model::Time;
use serde_json::{Map, Value};

use crate::fields::Hop;

/// `{}` stands both for a map that is owned whole and for one that was empty. Go clients send these empty.
const SENT_EMPTY: [&str; 9] = [
    "metadata",
    "labels",
    "annotations",
    "spec",
    "status",
    "resources",
    "securityContext",
    "strategy",
    "updateStrategy",
];

/// One entry of `managedFields`.
#[derive(Clone, Copy)]
pub struct Manager<'a>(&'a Value);

impl<'a> Manager<'a> {
    pub fn all(body: &'a Value) -> impl Iterator<Item = Manager<'a>> {
        body["metadata"]["managedFields"].as_array().into_iter().flatten().map(Manager)
    }

    /// Those that own the field itself, or else a list or map that holds it and is owned whole.
    pub fn owning(body: &'a Value, route: &[Hop]) -> Vec<Manager<'a>> {
        let depths: Vec<_> = Manager::all(body).filter_map(|it| Some((it, it.owned_depth(route)?))).collect();
        let deepest = depths.iter().map(|(_, depth)| *depth).max();
        depths.into_iter().filter(|(_, depth)| Some(*depth) == deepest).map(|(it, _)| it).collect()
    }

    /// An anonymized record keeps only the top-level fields and the finalizers.
    pub fn lists_its_fields(self) -> bool {
        let tops = self.0["fieldsV1"].as_object().into_iter().flat_map(Map::values);
        tops.filter_map(Value::as_object).flat_map(Map::keys).any(|field| field != "f:finalizers")
    }

    pub fn name(self) -> &'a str {
        self.0["manager"].as_str().unwrap_or_default()
    }

    /// The second in which it last changed any of its fields. A write through `scale` leaves none.
    pub fn time(self) -> Option<Time> {
        self.0["time"].as_str()?.parse().ok()
    }

    /// Whether it wrote after an earlier state: its time has moved, or the field has become its own.
    pub fn wrote_since(self, before: &Value, route: &[Hop]) -> bool {
        let is_same = |old: &Manager| {
            ["manager", "operation", "subresource", "time"].iter().all(|field| old.0[field] == self.0[field])
        };
        Manager::all(before).find(is_same).is_none_or(|old| old.owned_depth(route).is_none())
    }

    /// How much of the route leads to something that it owns.
    fn owned_depth(self, route: &[Hop]) -> Option<usize> {
        let mut owned = self.0["fieldsV1"].as_object()?;
        for (depth, hop) in route.iter().enumerate() {
            if owned.is_empty() {
                let was_empty = |above: &Hop| matches!(above, Hop::Key(key) if SENT_EMPTY.contains(key));
                let is_whole =
                    matches!(hop, Hop::Item { .. }) || !route[..depth].last().is_none_or(was_empty);
                return is_whole.then_some(depth);
            }
            owned = member(owned, hop)?.as_object()?;
        }
        Some(route.len())
    }
}

fn member<'a>(owned: &'a Map<String, Value>, hop: &Hop) -> Option<&'a Value> {
    match *hop {
        Hop::Key(key) => owned.get(&format!("f:{key}")),
        Hop::Item { item, .. } if !item.is_object() => owned.get(&format!("v:{item}")),
        Hop::Item { item, key, .. } => {
            // An item may leave out a key that has a default, such as a port's protocol.
            let names_it = |keys: Map<String, Value>| {
                keys.keys().any(|key| item.get(key).is_some())
                    && keys.iter().all(|(key, value)| item.get(key).is_none_or(|own| own == value))
            };
            let is_keyed = |name: &str| {
                name.strip_prefix("k:").and_then(|it| serde_json::from_str(it).ok()).is_some_and(names_it)
            };
            key.and_then(|key| owned.get(&format!("k:{{\"{key}\":{}}}", item[key])))
                .or_else(|| owned.iter().find(|(name, _)| is_keyed(name)).map(|(_, fields)| fields))
        }
    }
}
