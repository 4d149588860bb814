//! Finds the objects that a log line names.

use std::sync::LazyLock;

use kinquest_model::Mention;
use regex::Regex;
use serde_json::{Map, Value};

use crate::import::dump::kinds::built_in_resource;
use crate::import::limits::LOG_LINE_BYTES;

/// A line's fields.
pub type Context = Map<String, Value>;

const MOST: usize = 8;

/// Fields that name no object, whatever they look like.
const NOT_OBJECTS: [&str; 16] = [
    "msg",
    "message",
    "error",
    "err",
    "stacktrace",
    "caller",
    "logger",
    "source",
    "file",
    "path",
    "apiVersion",
    "version",
    "image",
    "finalizer",
    "name",
    "namespace",
];

/// Fields that hold an object without saying its kind.
const ANY_KIND: [&str; 9] =
    ["object", "obj", "item", "key", "request", "req", "resource", "cr", "NamespacedName"];

/// The garbage collector's `[v1/Pod, namespace: a, name: b, …]`, the API server's `pods "b"`, and `a/b`.
static IN_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"/([A-Za-z0-9]+), namespace: ([a-z0-9-]*), name: ([^ ,\]]+)
        |(?:^|[ (])([A-Za-z][A-Za-z0-9]*)(?:\.[a-z0-9.-]+)? "([a-z0-9][a-z0-9.:-]*)"
        |(?:^|[ "'(\[=])([a-z0-9][a-z0-9-]*/[a-z0-9][a-z0-9./-]*)"#;
    Regex::new(&pattern.split('\n').map(str::trim_start).collect::<String>()).expect("a constant pattern")
});

fn is_name(text: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-.:".contains(&byte);
    (1..=253).contains(&text.len()) && text.bytes().all(is_allowed)
}

/// `namespace/name`, but not `apps/v1`, `example.com/finalizer` or `3/5`.
fn namespaced(text: &str) -> Option<(&str, &str)> {
    let (namespace, name) = text.split_once('/')?;
    let is_version = matches!(name.as_bytes(), [b'v', b'0'..=b'9', ..]) || name.parse::<f64>().is_ok();
    ((namespace.is_empty() || is_name(namespace)) && !namespace.contains('.') && !is_version)
        .then_some((namespace, name))
}

#[derive(Default)]
struct Found(Vec<Mention>);

impl Found {
    fn add(&mut self, kind: &str, namespace: &str, name: &str) {
        let kind = if ANY_KIND.contains(&kind) || kind.len() > 63 { "" } else { kind };
        if !is_name(name) || !(namespace.is_empty() || is_name(namespace)) {
            return;
        }
        let is_same = |known: &&mut Mention| {
            let fits = |a: &str, b: &str| {
                a.is_empty() || b.is_empty() || a.to_lowercase().starts_with(&b.to_lowercase())
            };
            known.name == name
                && fits(&known.namespace, namespace)
                && (fits(&known.kind, kind) || fits(kind, &known.kind))
        };
        match self.0.iter_mut().find(is_same) {
            Some(known) if known.kind.is_empty() => kind.clone_into(&mut known.kind),
            Some(_) => {}
            None => {
                self.0.push(Mention { kind: kind.into(), namespace: namespace.into(), name: name.into() })
            }
        }
        self.0.truncate(MOST);
    }

    fn in_text(&mut self, text: &str, namespace: &str) {
        for found in IN_TEXT.captures_iter(&text[..text.floor_char_boundary(LOG_LINE_BYTES)]).take(4 * MOST) {
            let part = |group| found.get(group).map_or("", |part| part.as_str());
            self.add(part(1), part(2), part(3));
            // The API server says `pods "b"` or `Pod "b"`. Other words before a quote are prose.
            if part(4).ends_with('s') || (part(4).starts_with(char::is_uppercase) && part(4) != "User") {
                self.add(part(4), if is_cluster_scoped(part(4)) { "" } else { namespace }, part(5));
            }
            if let Some((namespace, name)) = namespaced(part(6).trim_end_matches('.')) {
                self.add("", namespace, name);
            }
        }
    }
}

fn is_cluster_scoped(word: &str) -> bool {
    let word = word.to_lowercase();
    built_in_resource(&word)
        .or_else(|| built_in_resource(&format!("{word}s")))
        .is_some_and(|(_, namespaced)| !namespaced)
}

/// The object being reconciled comes first.
pub fn find(context: &Context, texts: [&str; 2]) -> Vec<Mention> {
    let text =
        |names: &[&str]| names.iter().find_map(|name| context.get(*name)?.as_str()).unwrap_or_default();
    let kind = text(&["controllerKind", "reconciler kind", "kind"]);
    let namespace = text(&["namespace", "Request.Namespace", "Namespace"]);
    let mut found = Found::default();
    // A reconciler that logs its own `name` hides controller-runtime's, so the field named for the kind leads.
    let own = context.get(kind).into_iter().map(|value| (kind, value));
    own.for_each(|(key, value)| field(key, value, namespace, &mut found));
    found.add(kind, namespace, text(&["name", "Request.Name", "Name"]));
    let others = context
        .iter()
        .filter(|(key, _)| !NOT_OBJECTS.contains(&key.as_str()) && !key.starts_with("controller"));
    others.take(64).for_each(|(key, value)| field(key, value, namespace, &mut found));
    let namespace = found.0.first().map_or(namespace, |first| &first.namespace).to_owned();
    texts.into_iter().for_each(|text| found.in_text(text, &namespace));
    found.0
}

fn field(key: &str, value: &Value, namespace: &str, found: &mut Found) {
    let stem = key.trim_end_matches("Name").trim_end_matches(".name").trim_end_matches('.');
    match value {
        Value::Object(reference) => {
            let text = |names: [&str; 2]| names.iter().find_map(|name| reference.get(*name)?.as_str());
            if let Some(name) = text(["name", "Name"]) {
                found.add(
                    text(["kind", "Kind"]).unwrap_or(key),
                    text(["namespace", "Namespace"]).unwrap_or_default(),
                    name,
                );
            }
        }
        Value::String(text) if text.starts_with('[') => found.in_text(text, namespace),
        Value::String(text) => match namespaced(text) {
            Some((namespace, name)) => found.add(key, namespace, name),
            None if built_in_resource(&format!("{}s", stem.to_lowercase())).is_some() => {
                found.add(stem, if is_cluster_scoped(stem) { "" } else { namespace }, text);
            }
            None => {}
        },
        _ => {}
    }
}
