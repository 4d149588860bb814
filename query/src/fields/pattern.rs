//! A path as people type it, and the fields that it picks.

use std::str::FromStr;

use kinquest_model::AnswerError;
use kinquest_model::answer::ErrorKind;
use serde_json::Value;

use super::LIST_KEYS;
use super::leaves::{Hop, Leaf};

const LONGEST: usize = 1_000;

#[derive(Debug, PartialEq)]
enum Part {
    /// A key, one dotted piece of a key, a position or a finalizer.
    Word(String),
    Item {
        key: String,
        value: String,
    },
    Any,
}

/// Takes what `diff` prints, kubectl's JSONPath and a JSON Pointer. A list that is not indexed stands for all
/// its items, and `.` for the whole object.
#[derive(Debug, PartialEq)]
pub struct Pattern(Vec<Part>);

impl Pattern {
    pub const WHOLE: Pattern = Pattern(Vec::new());

    /// One that picks at least the fields that are printed with this path.
    pub fn around(path: &str) -> Option<Pattern> {
        path.split('[').next()?.parse().ok()
    }

    /// Whether the leaf is at or below the path.
    pub fn picks(&self, leaf: &Leaf) -> bool {
        let is_list = [&leaf.before, &leaf.after].into_iter().flatten().any(|value| value.is_array());
        picks(&self.0, &leaf.route, is_list)
    }
}

fn picks(parts: &[Part], route: &[Hop], is_list: bool) -> bool {
    let (Some((part, rest)), Some((hop, below))) = (parts.split_first(), route.split_first()) else {
        // A plain list is one field, so a path into it picks it whole.
        return match parts.first() {
            Some(Part::Word(word)) => is_list && word.parse::<usize>().is_ok(),
            Some(part) => is_list && *part == Part::Any,
            None => true,
        };
    };
    match (part, *hop) {
        (Part::Any, _) => picks(rest, below, is_list),
        (Part::Item { key, value }, Hop::Item { item, .. }) => {
            is_text(&item[key], value) && picks(rest, below, is_list)
        }
        (Part::Item { .. }, Hop::Key(_)) => false,
        (Part::Word(_), Hop::Key(key)) => after(parts, key).is_some_and(|rest| picks(rest, below, is_list)),
        (Part::Word(word), Hop::Item { position, item, .. }) => {
            match (word.parse::<usize>(), item.as_str()) {
                (Ok(wanted), _) => wanted == position && picks(rest, below, is_list),
                (_, Some(finalizer)) => after(parts, finalizer).is_some_and(<[Part]>::is_empty),
                (_, None) => picks(parts, below, is_list),
            }
        }
    }
}

fn is_text(value: &Value, text: &str) -> bool {
    value
        .as_str()
        .map_or_else(|| value.is_number() && text.parse().ok().as_ref() == Some(value), |own| own == text)
}

/// What follows the words that spell a key. People leave the dots in a label's name unquoted.
fn after<'a>(parts: &'a [Part], key: &str) -> Option<&'a [Part]> {
    let (Part::Word(word), rest) = parts.split_first()? else { return None };
    match key.strip_prefix(word.as_str())? {
        "" => Some(rest),
        more => after(rest, more.strip_prefix('.')?),
    }
}

fn invalid(problem: &str) -> AnswerError {
    AnswerError::new(ErrorKind::Invalid, format!("the field's path {problem}"))
        .hint("write it as in spec.replicas, spec.containers[name=app].image or metadata.labels[\"a.io/b\"]")
}

impl FromStr for Pattern {
    type Err = AnswerError;

    fn from_str(text: &str) -> Result<Pattern, AnswerError> {
        let text = text.trim();
        if text.is_empty() || text.len() > LONGEST {
            return Err(invalid(if text.is_empty() { "is empty" } else { "is too long" }));
        }
        if let Some(pointer) = text.strip_prefix('/') {
            let word = |step: &str| Part::Word(step.replace("~1", "/").replace("~0", "~"));
            return Ok(Pattern(pointer.split_terminator('/').map(word).collect()));
        }
        let text = text.strip_prefix('{').and_then(|it| it.strip_suffix('}')).unwrap_or(text);
        let mut rest = text.strip_prefix('$').unwrap_or(text);
        let mut parts = Vec::new();
        while !rest.is_empty() {
            let end = match rest.strip_prefix('[') {
                Some(inside) => {
                    closing_bracket(inside).ok_or_else(|| invalid("has a [ that is not closed"))? + 2
                }
                None => rest.find(['.', '[']).map_or(rest.len(), |end| end.max(1)),
            };
            match &rest[..end] {
                "." => {}
                "*" => parts.push(Part::Any),
                bracket if bracket.starts_with('[') => parts.push(bracketed(bracket[1..end - 1].trim())?),
                // JSONPath escapes the dots in a key.
                word => parts.push(Part::Word(word.trim_end_matches('\\').to_owned())),
            }
            rest = &rest[end..];
        }
        Ok(Pattern(parts))
    }
}

fn closing_bracket(inside: &str) -> Option<usize> {
    match inside.chars().next()? {
        quote @ ('"' | '\'') => inside[1..].find(&format!("{quote}]")).map(|end| end + 2),
        _ => inside.find(']'),
    }
}

fn unquoted(text: &str) -> Option<String> {
    let single = || Some(text.strip_prefix('\'')?.strip_suffix('\'')?.replace("\\.", "."));
    serde_json::from_str(text).ok().or_else(single)
}

fn bracketed(inside: &str) -> Result<Part, AnswerError> {
    if let Some(word) = unquoted(inside) {
        return Ok(Part::Word(word));
    }
    let filter = inside.strip_prefix("?(@.").and_then(|it| it.strip_suffix(')'));
    let Some((key, value)) = filter.map_or_else(|| inside.split_once('='), |it| it.split_once("==")) else {
        return match inside {
            "" | "*" => Ok(Part::Any),
            _ if inside.starts_with(['?', '-']) => Err(invalid("picks items in a way that is not supported")),
            word => Ok(Part::Word(word.to_owned())),
        };
    };
    let (key, value) = (key.trim(), value.trim());
    // Any other field would let a masked value be guessed.
    if !LIST_KEYS.contains(&key) {
        return Err(invalid(&format!(
            "can pick an item only by its position or its {}",
            LIST_KEYS.join(", ")
        )));
    }
    Ok(Part::Item { key: key.to_owned(), value: unquoted(value).unwrap_or_else(|| value.to_owned()) })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::leaves;
    use super::*;

    fn object() -> Value {
        json!({
            "metadata": {"labels": {"a.io/b": "label", "a": "short"}, "finalizers": ["x.io/one", "two"]},
            "spec": {"containers": [
                {"name": "app", "image": "first", "args": ["-v"], "ports": [{"containerPort": 80}]},
                {"name": "proxy", "image": "second"},
            ]},
        })
    }

    fn picked(path: &str) -> Value {
        let (pattern, object) = (path.parse::<Pattern>().unwrap(), object());
        leaves(&Value::Null, &object)
            .iter()
            .filter(|it| pattern.picks(it))
            .map(|it| it.change().after)
            .collect()
    }

    #[test]
    fn every_printed_path_and_pointer_picks_its_field() {
        let object = object();
        for leaf in leaves(&Value::Null, &object) {
            assert!(leaf.path().parse::<Pattern>().unwrap().picks(&leaf), "{}", leaf.path());
            assert_eq!(picked(&leaf.pointer()), json!([leaf.after]));
        }
    }

    #[test]
    fn a_path_may_be_written_in_the_usual_ways() {
        let ways: [(&[&str], Value); 8] = [
            (
                &["metadata.labels.a.io/b", r"{.metadata.labels.a\.io/b}", "$.metadata.labels['a.io/b']"],
                json!(["label"]),
            ),
            (&["metadata.labels.a", "metadata.labels[a]"], json!(["short"])),
            (
                &["spec.containers[1].image", r#".spec.containers[?(@.name=="proxy")].image"#],
                json!(["second"]),
            ),
            (
                &["spec.containers.image", "spec.containers[*].image", "spec.containers[].image"],
                json!(["first", "second"]),
            ),
            (&["spec.containers[0].args[0]"], json!([["-v"]])),
            (&["spec.containers.ports[containerPort=80]"], json!([80])),
            (&["metadata.finalizers[x.io/one]", "metadata.finalizers[0]"], json!(["x.io/one"])),
            (&["spec.container", "spec.containers.image.tag", "metadata.label", "image"], json!([])),
        ];
        for (paths, expected) in ways {
            paths.iter().for_each(|path| assert_eq!(picked(path), expected, "{path}"));
        }
        assert_eq!(".".parse(), Ok(Pattern::WHOLE));
    }

    #[test]
    fn a_bad_path_is_refused_without_being_quoted() {
        for path in
            ["", "spec[hunter2", "spec[\"hunter2]", "é[", "env[value=hunter2]", "a[-1]", &"a".repeat(2000)]
        {
            let error = path.parse::<Pattern>().unwrap_err();
            assert!(error.kind == ErrorKind::Invalid && !error.message.contains("hunter2"), "{path}");
        }
    }
}
