//! Takes a change apart down to single fields, each with the way to it, so that each can have its own author.

use std::borrow::Cow;
use std::collections::{HashMap, VecDeque};

use kinquest_model::answer::FieldChange;
use kinquest_model::redact;
use serde_json::{Map, Value};

use super::{LIST_KEYS, NOISE, field_path, identifies, present};

/// One step down into an object.
#[derive(Clone, Copy, Debug)]
pub enum Hop<'a> {
    Key(&'a str),
    /// `key` is the field that tells the list's items apart.
    Item {
        position: usize,
        item: &'a Value,
        key: Option<&'static str>,
    },
}

impl Hop<'_> {
    /// Whether an item of another version of the list, or of a patch to it, may be this one.
    pub fn is_like(&self, other: &Value) -> bool {
        match *self {
            Hop::Key(_) => false,
            Hop::Item { item, .. } if !item.is_object() => item == other,
            Hop::Item { item, key, .. } => {
                // A patch gives only its own merge key, which need not be ours.
                let shared = |key: &&str| item.get(key).is_some() && other.get(key).is_some();
                key.and(key.into_iter().chain(LIST_KEYS).find(shared))
                    .is_none_or(|key| item[key] == other[key])
            }
        }
    }
}

/// A field that has no fields of its own: a scalar, an empty map, a plain list or one finalizer.
#[derive(Clone, Debug)]
pub struct Leaf<'a> {
    /// In the later state, or in the earlier for what was removed.
    pub route: Vec<Hop<'a>>,
    pub before: Option<Cow<'a, Value>>,
    pub after: Option<Cow<'a, Value>>,
    /// Where only a list's order changed: the field of its items that the two values list.
    pub ordered_by: Option<&'static str>,
}

impl<'a> Leaf<'a> {
    pub(super) fn new(route: &[Hop<'a>], before: Option<&'a Value>, after: Option<&'a Value>) -> Leaf<'a> {
        let (before, after) = (before.map(Cow::Borrowed), after.map(Cow::Borrowed));
        Leaf { route: route.to_vec(), before, after, ordered_by: None }
    }

    /// Whether it is the field with these keys, or lies below that.
    pub fn is_within(&self, keys: &[&str]) -> bool {
        self.route.len() >= keys.len()
            && self.route.iter().zip(keys).all(|(hop, key)| matches!(hop, Hop::Key(own) if own == key))
    }

    /// As [`super::changes`] writes it.
    pub fn path(&self) -> String {
        self.ordered_by.iter().fold(path(&self.route), |path, key| format!("{path}[*].{key}"))
    }

    pub fn pointer(&self) -> String {
        let step = |hop: &Hop| match hop {
            Hop::Key(key) => format!("/{}", key.replace('~', "~0").replace('/', "~1")),
            Hop::Item { position, .. } => format!("/{position}"),
        };
        self.route.iter().map(step).collect()
    }

    pub fn change(&self) -> FieldChange {
        let (before, after) = (self.before.as_deref(), self.after.as_deref());
        let texts = before.and_then(Value::as_str).zip(after.and_then(Value::as_str));
        let incomparable = texts.is_some_and(|(before, after)| redact::under_different_keys(before, after));
        FieldChange { path: self.path(), before: before.cloned(), after: after.cloned(), incomparable }
    }
}

fn path(route: &[Hop]) -> String {
    route.iter().fold(String::new(), |path, hop| match *hop {
        Hop::Key(key) => field_path(&path, key),
        Hop::Item { item, .. } if !item.is_object() => path,
        Hop::Item { item, key: Some(key), .. } => match &item[key] {
            Value::String(text) => format!("{path}[{key}={text}]"),
            number => format!("{path}[{key}={number}]"),
        },
        Hop::Item { position, .. } => format!("{path}[{position}]"),
    })
}

fn is_noise(route: &[Hop]) -> bool {
    matches!(route, [Hop::Key("metadata"), _] | [Hop::Key("metadata"), _, _])
        && NOISE.contains(&&*path(route))
}

/// The object without the fields that [`leaves`] passes over.
pub fn without_noise(mut body: Value) -> Value {
    fn prune(parent: &str, value: &mut Value) {
        let Value::Object(fields) = value else { return };
        fields.retain(|key, field| {
            let (path, was_empty) = (field_path(parent, key), field.as_object().is_none_or(Map::is_empty));
            if NOISE.iter().any(|noise| noise.starts_with(&path)) {
                prune(&path, field);
            }
            !NOISE.contains(&&*path) && (was_empty || !field.as_object().is_some_and(Map::is_empty))
        });
    }
    prune("", &mut body);
    body
}

/// The leaves that differ, in the order of the fields. From `Null`, those are all that `after` has.
pub fn leaves<'a>(before: &'a Value, after: &'a Value) -> Vec<Leaf<'a>> {
    let mut descent = Descent { route: Vec::new(), found: Vec::new() };
    descent.compare(present(before), present(after));
    descent.found
}

struct Descent<'a> {
    route: Vec<Hop<'a>>,
    found: Vec<Leaf<'a>>,
}

impl<'a> Descent<'a> {
    fn is_set(&self) -> bool {
        matches!(self.route.last(), Some(Hop::Key("finalizers")))
    }

    fn has_parts(&self, value: &Value) -> bool {
        match value {
            Value::Object(fields) => fields.values().any(|field| !field.is_null()),
            Value::Array(items) => !items.is_empty() && (self.is_set() || items.iter().all(Value::is_object)),
            _ => false,
        }
    }

    fn below(&mut self, hop: Hop<'a>, before: Option<&'a Value>, after: Option<&'a Value>) {
        if before != after {
            self.route.push(hop);
            if !is_noise(&self.route) {
                self.compare(before.and_then(present), after.and_then(present));
            }
            self.route.pop();
        }
    }

    fn compare(&mut self, before: Option<&'a Value>, after: Option<&'a Value>) {
        let sides = || [before, after].into_iter().flatten();
        let is_list = |side: &Value| side.as_array().is_some_and(|it| it.is_empty() || self.has_parts(side));
        if before == after {
        } else if !sides().any(|side| self.has_parts(side)) {
            self.found.push(Leaf::new(&self.route, before, after));
        } else if sides().all(Value::is_object) {
            let keys =
                |side: Option<&'a Value>| side.and_then(Value::as_object).into_iter().flat_map(Map::keys);
            let field = |side: Option<&'a Value>, key: &str| side?.get(key);
            for key in keys(before).chain(keys(after).filter(|key| field(before, key).is_none())) {
                self.below(Hop::Key(key), field(before, key), field(after, key));
            }
        } else if sides().all(is_list) {
            self.compare_lists(items(before), items(after));
        } else {
            self.compare(before, None);
            self.compare(None, after);
        }
    }

    fn compare_lists(&mut self, old: &'a [Value], new: &'a [Value]) {
        let Pairing { key, earlier } = Pairing::of(old, new);
        let mut is_kept = vec![false; old.len()];
        earlier.iter().flatten().for_each(|position| is_kept[*position] = true);
        for (position, item) in old.iter().enumerate().filter(|(position, _)| !is_kept[*position]) {
            self.below(Hop::Item { position, item, key }, Some(item), None);
        }
        for (position, (item, earlier)) in new.iter().zip(&earlier).enumerate() {
            self.below(Hop::Item { position, item, key }, earlier.map(|earlier| &old[earlier]), Some(item));
        }
        if !self.is_set() && !earlier.iter().flatten().is_sorted() {
            let order = |items: &[Value]| {
                Some(Cow::Owned(
                    items.iter().map(|item| key.map_or(item, |key| &item[key]).clone()).collect(),
                ))
            };
            self.found.push(Leaf {
                route: self.route.clone(),
                before: order(old),
                after: order(new),
                ordered_by: key,
            });
        }
    }
}

pub(super) fn items(list: Option<&Value>) -> &[Value] {
    list.and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// Which items of two versions of a list are the same item.
pub(super) struct Pairing {
    pub key: Option<&'static str>,
    /// For each new item, its position among the old.
    pub earlier: Vec<Option<usize>>,
}

impl Pairing {
    pub fn of<'a>(old: &'a [Value], new: &'a [Value]) -> Pairing {
        let key = LIST_KEYS.into_iter().find(|key| identifies(key, old) && identifies(key, new));
        let identity = |item: &'a Value| key.map_or(item, |key| &item[key]);
        let mut free: HashMap<&Value, VecDeque<usize>> = HashMap::new();
        for (position, item) in old.iter().enumerate() {
            free.entry(identity(item)).or_default().push_back(position);
        }
        let mut earlier: Vec<_> = new.iter().map(|item| free.get_mut(identity(item))?.pop_front()).collect();
        // Without a key, as many items gone as come are taken to have been edited.
        if key.is_none() && old.len() == new.len() && old.iter().chain(new).all(Value::is_object) {
            let mut left: Vec<usize> = free.into_values().flatten().collect();
            left.sort_unstable();
            earlier.iter_mut().filter(|it| it.is_none()).zip(left).for_each(|(it, old)| *it = Some(old));
        }
        Pairing { key, earlier }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn lines(before: Value, after: Value) -> Vec<String> {
        let side = |value: &Option<Cow<Value>>| value.as_ref().map_or("-".into(), |value| value.to_string());
        let line = |leaf: &Leaf| format!("{} {} {}", leaf.path(), side(&leaf.before), side(&leaf.after));
        leaves(&before, &after).iter().map(line).collect()
    }

    #[test]
    fn a_new_item_is_as_many_fields_as_it_has() {
        let after =
            json!({"c": [{"name": "a", "args": ["x"], "dir": {}}], "finalizers": ["f"], "none": null});
        let expected = [r#"c[name=a].name - "a""#, r#"c[name=a].args - ["x"]"#, "c[name=a].dir - {}"];
        assert_eq!(lines(Value::Null, after), [&expected[..], &[r#"finalizers - "f""#]].concat());
    }

    #[test]
    fn items_without_a_key_keep_their_identity_when_they_move() {
        let rules =
            |verbs: &[&str]| json!({"r": verbs.iter().map(|it| json!({"verb": it})).collect::<Value>()});
        assert_eq!(lines(rules(&["get"]), rules(&["list", "get"])), [r#"r[0].verb - "list""#]);
        assert_eq!(lines(rules(&["get", "list"]), rules(&["get", "watch"])), [r#"r[1].verb "list" "watch""#]);
        let swapped = r#"r [{"verb":"a"},{"verb":"b"}] [{"verb":"b"},{"verb":"a"}]"#;
        assert_eq!(lines(rules(&["a", "b"]), rules(&["b", "a"])), [swapped]);
    }

    #[test]
    fn a_change_of_type_removes_the_old_fields_and_a_new_order_is_one_change() {
        assert_eq!(lines(json!({"a": {"b": 1}}), json!({"a": [1]})), ["a.b 1 -", "a - [1]"]);
        let steps = |first, second| json!({"s": [{"name": first}, {"name": second}]});
        assert_eq!(lines(steps("a", "b"), steps("b", "a")), [r#"s[*].name ["a","b"] ["b","a"]"#]);
    }

    #[test]
    fn bookkeeping_is_no_field() {
        let copy = json!({"kubectl.kubernetes.io/last-applied-configuration": "{}"});
        let object = json!({"metadata": {"name": "a", "resourceVersion": "7", "annotations": copy}});
        assert_eq!(lines(Value::Null, object.clone()), [r#"metadata.name - "a""#]);
        assert_eq!(without_noise(object), json!({"metadata": {"name": "a"}}));
    }
}
