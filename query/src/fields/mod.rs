//! Compares two states of an object field by field, as a person would read them.

mod leaves;
mod pattern;
mod trails;

use ahash::{HashMap, HashSet};

use kinquest_model::answer::FieldChange;
use kinquest_model::redact;
use serde_json::{Map, Value};

pub(crate) use self::leaves::{Hop, Leaf, leaves, without_noise};
pub(crate) use self::pattern::Pattern;
pub(crate) use self::trails::Trails;

/// Fields that change with every write, or that repeat the rest of the object.
const NOISE: [&str; 3] = [
    "metadata.managedFields",
    "metadata.resourceVersion",
    r#"metadata.annotations["kubectl.kubernetes.io/last-applied-configuration"]"#,
];

/// Fields that identify an item in a list, the most readable first.
const LIST_KEYS: [&str; 11] = [
    "name",
    "type",
    "uid",
    "key",
    "mountPath",
    "containerPort",
    "port",
    "ip",
    "address",
    "topologyKey",
    "id",
];

/// What differs, in the order of the fields. `Null` stands for an object that is not there.
pub fn changes(before: &Value, after: &Value) -> Vec<FieldChange> {
    let mut found = Changes(Vec::new());
    found.compare("", present(before), present(after));
    found.0
}

fn present(value: &Value) -> Option<&Value> {
    (!value.is_null()).then_some(value)
}

struct Changes(Vec<FieldChange>);

impl Changes {
    fn compare(&mut self, path: &str, before: Option<&Value>, after: Option<&Value>) {
        if before == after || NOISE.contains(&path) {
            return;
        }
        let no_fields = Map::new();
        let fields = |value| Option::map_or(value, Some(&no_fields), Value::as_object);
        let items =
            |value| Option::map_or(value, Some(&[][..]), |value: &Value| value.as_array().map(Vec::as_slice));
        match (fields(before), fields(after), items(before), items(after)) {
            // An empty map such as `emptyDir: {}` means something, and has no field to show it by.
            (Some(old), Some(new), ..) if !old.is_empty() || !new.is_empty() => {
                for key in old.keys().chain(new.keys().filter(|key| !old.contains_key(*key))) {
                    self.compare(
                        &field_path(path, key),
                        old.get(key).and_then(present),
                        new.get(key).and_then(present),
                    );
                }
            }
            (.., Some(old), Some(new)) if self.compare_lists(path, old, new) => {}
            _ => self.note(path.to_owned(), before, after),
        }
    }

    /// False where the items cannot be paired, so that the two lists are best shown whole.
    fn compare_lists(&mut self, path: &str, old: &[Value], new: &[Value]) -> bool {
        if path.ends_with(".finalizers") {
            for removed in old.iter().filter(|item| !new.contains(item)) {
                self.note(path.to_owned(), Some(removed), None);
            }
            for added in new.iter().filter(|item| !old.contains(item)) {
                self.note(path.to_owned(), None, Some(added));
            }
        } else if let Some(key) =
            LIST_KEYS.into_iter().find(|key| identifies(key, old) && identifies(key, new))
        {
            self.compare_by_key(path, key, old, new);
        } else if old.len() == new.len() && old.iter().chain(new).all(Value::is_object) {
            for (position, (old, new)) in old.iter().zip(new).enumerate() {
                self.compare(&format!("{path}[{position}]"), Some(old), Some(new));
            }
        } else {
            return false;
        }
        true
    }

    fn compare_by_key(&mut self, path: &str, key: &str, old: &[Value], new: &[Value]) {
        let item_path = |item: &Value| match &item[key] {
            Value::String(text) => format!("{path}[{key}={text}]"),
            number => format!("{path}[{key}={number}]"),
        };
        let mut unpaired: HashMap<_, _> =
            new.iter().zip(0..).map(|(item, place)| (&item[key], place)).collect();
        let mut places = Vec::new();
        for item in old {
            match unpaired.remove(&item[key]) {
                Some(place) => {
                    places.push(place);
                    if *item != new[place] {
                        self.compare(&item_path(item), Some(item), Some(&new[place]));
                    }
                }
                None => self.note(item_path(item), Some(item), None),
            }
        }
        // Order matters in some lists, such as init containers, so a bare reordering must show.
        if !places.is_sorted() && unpaired.is_empty() && old.len() == new.len() {
            let order = |items: &[Value]| items.iter().map(|item| item[key].clone()).collect::<Value>();
            self.note(format!("{path}[*].{key}"), Some(&order(old)), Some(&order(new)));
        }
        for item in new.iter().filter(|item| unpaired.contains_key(&item[key])) {
            self.note(item_path(item), None, Some(item));
        }
    }

    fn note(&mut self, path: String, before: Option<&Value>, after: Option<&Value>) {
        let texts = before.and_then(Value::as_str).zip(after.and_then(Value::as_str));
        let incomparable = texts.is_some_and(|(before, after)| redact::under_different_keys(before, after));
        self.0.push(FieldChange { path, before: before.cloned(), after: after.cloned(), incomparable });
    }
}

/// Whether every item has its own value for this field.
fn identifies(key: &str, items: &[Value]) -> bool {
    let mut seen = HashSet::default();
    items
        .iter()
        .map(|item| &item[key])
        .all(|value| (value.is_string() || value.is_number()) && seen.insert(value))
}

pub(crate) fn field_path(parent: &str, key: &str) -> String {
    let plain = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
    match (parent, plain) {
        ("", true) => key.to_owned(),
        (_, true) => format!("{parent}.{key}"),
        (_, false) => format!("{parent}[{}]", Value::from(key)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn lines(before: Value, after: Value) -> Vec<String> {
        let side = |value: Option<Value>| value.map_or("-".into(), |value| value.to_string());
        let line =
            |change: FieldChange| format!("{} {} {}", change.path, side(change.before), side(change.after));
        changes(&before, &after).into_iter().map(line).collect()
    }

    #[test]
    fn items_are_paired_by_their_key_and_not_their_position() {
        let before = json!({"spec": {"containers": [{"name": "app", "image": "a:1"}, {"name": "old"}]}});
        let after = json!({"spec": {"containers": [{"name": "proxy"}, {"name": "app", "image": "a:2"}]}});
        assert_eq!(
            lines(before, after),
            [
                r#"spec.containers[name=app].image "a:1" "a:2""#,
                r#"spec.containers[name=old] {"name":"old"} -"#,
                r#"spec.containers[name=proxy] - {"name":"proxy"}"#,
            ]
        );
    }

    #[test]
    fn a_key_that_repeats_gives_way_to_the_next_and_then_to_position() {
        let mounts = |read_only| json!({"m": [{"name": "v", "mountPath": "/a"}, {"name": "v", "mountPath": "/b", "readOnly": read_only}]});
        assert_eq!(lines(mounts(true), mounts(false)), ["m[mountPath=/b].readOnly true false"]);
        let rules = |verb| json!({"rules": [{"verbs": ["get"]}, {"verbs": [verb]}]});
        assert_eq!(lines(rules("list"), rules("watch")), [r#"rules[1].verbs ["list"] ["watch"]"#]);
    }

    #[test]
    fn finalizers_are_a_set_and_other_lists_have_an_order() {
        let held = |names: &[&str]| json!({"metadata": {"finalizers": names}});
        assert_eq!(lines(held(&["a", "b"]), held(&["b", "a"])), [""; 0]);
        assert_eq!(
            lines(held(&["a", "b"]), held(&["c", "b"])),
            [r#"metadata.finalizers "a" -"#, r#"metadata.finalizers - "c""#]
        );
        assert_eq!(lines(held(&["a"]), json!({"metadata": {}})), [r#"metadata.finalizers "a" -"#]);
        let steps = |first, second| json!({"steps": [{"name": first}, {"name": second}]});
        assert_eq!(lines(steps("a", "b"), steps("b", "a")), [r#"steps[*].name ["a","b"] ["b","a"]"#]);
    }

    #[test]
    fn bookkeeping_is_left_out_even_of_a_creation() {
        let object = json!({"metadata": {
            "resourceVersion": "7",
            "managedFields": [{"manager": "m"}],
            "annotations": {"kubectl.kubernetes.io/last-applied-configuration": "{}"},
            "labels": {"app.kubernetes.io/name": "shop"},
            "creationTimestamp": null,
        }, "emptyDir": {}});
        assert_eq!(
            lines(Value::Null, object),
            [r#"metadata.labels["app.kubernetes.io/name"] - "shop""#, "emptyDir - {}"]
        );
    }

    #[test]
    fn hashes_compare_only_under_one_key() {
        let secret = |key: &str, value: &str| json!({"data": {"password": format!("redacted:{}:{}", key.repeat(8), value.repeat(24))}});
        assert!(!changes(&secret("a", "1"), &secret("a", "2"))[0].incomparable);
        assert!(changes(&secret("a", "1"), &secret("b", "2"))[0].incomparable);
    }

    #[test]
    fn a_change_of_type_is_one_change() {
        assert_eq!(lines(json!({"a": {"b": 1}}), json!({"a": [1]})), [r#"a {"b":1} [1]"#]);
    }
}
