//! Takes known values and credentials out of every string of an answer, whether or not facts stand behind it.

use std::collections::HashSet;
use std::sync::LazyLock;

use kinquest_model::answer::{
    Blame, Check, Diffs, ErrorKind, Impact, Shown, Status, Stuck, Timeline, Tree, Verdict,
};
use kinquest_model::{AnswerError, Time};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Walk;

/// Parts of objects, which are masked by their place in the object.
const OF_OBJECTS: [&str; 6] = ["body", "before", "after", "value", "manifests", "incomplete"];
/// Places in an object. One is the asker's own text, and masking that would confirm a guess.
const PLACES: [&str; 2] = ["pointer", "field"];
/// These show in any case, so a sentence or a command may repeat them.
const NAMES: [&str; 10] =
    ["name", "namespace", "kind", "apiVersion", "uid", "user", "image", "finalizers", "rule", "form"];

/// The words of the answers' closed sets. A variable may have one for its value.
static WORDS: LazyLock<HashSet<String>> = LazyLock::new(|| {
    let mut schema =
        schemars::schema_for!((Verdict, Shown, Tree, Diffs, Blame, Impact, Timeline, Stuck, Check, Status))
            .to_value();
    let mut words = HashSet::new();
    each_string("", &mut schema, &mut |key, word| {
        words.extend(["enum", "const"].contains(&key).then(|| word.clone()));
    });
    words
});

/// Visits each string with the field that holds it. A fact's tag is no field.
fn each_string(key: &str, value: &mut Value, visit: &mut impl FnMut(&str, &mut String)) {
    match value {
        Value::String(text) => visit(key, text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_string(key, item, visit)),
        Value::Object(fields) => {
            let is_fact = fields.len() == 1 && ["facts", "list"].contains(&key);
            for (key, field) in fields.iter_mut().filter(|(key, _)| !OF_OBJECTS.contains(&key.as_str())) {
                each_string(if is_fact && field.is_string() { "" } else { key }, field, visit);
            }
        }
        _ => {}
    }
}

impl Walk<'_> {
    pub fn spare_names(&mut self, answer: &impl Serialize) {
        each_string("", &mut serde_json::to_value(answer).unwrap_or_default(), &mut |key, text| {
            if NAMES.contains(&key) {
                self.state.echoes.spare(text);
            }
        });
    }

    pub fn strings<A: Serialize + DeserializeOwned>(&mut self, answer: &A) -> Result<A, AnswerError> {
        let failed = |error: serde_json::Error| AnswerError::new(ErrorKind::Failed, error.to_string());
        let mut value = serde_json::to_value(answer).map_err(failed)?;
        each_string("", &mut value, &mut |key, text| match key {
            "uri" => self.uri(text),
            _ if PLACES.contains(&key) => {}
            _ if NAMES.contains(&key) || WORDS.contains(text) || text.parse::<Time>().is_ok() => {}
            _ => self.prose(text),
        });
        serde_json::from_value(value).map_err(failed)
    }
}
