//! YAML in which each line knows the field that it begins, so that a comment can follow it.

use serde_json::{Value, json};

#[derive(Default)]
pub(crate) struct YamlLine {
    /// Indentation and dashes.
    pub margin: String,
    /// A map's key, or else a list's plain item.
    pub key: String,
    pub rest: String,
    /// The JSON Pointer of the field that begins here.
    pub pointer: Option<String>,
}

/// What `is_field` holds for is written in one piece.
pub(crate) fn yaml_lines(value: &Value, is_field: &dyn Fn(&str) -> bool) -> Vec<YamlLine> {
    parts(value, "", is_field)
}

fn parts(value: &Value, pointer: &str, is_field: &dyn Fn(&str) -> bool) -> Vec<YamlLine> {
    let is_whole = |pointer: &str, part: &Value| {
        let has_parts = part.as_object().is_some_and(|it| !it.is_empty())
            || part.as_array().is_some_and(|it| !it.is_empty());
        is_field(pointer) || !has_parts
    };
    let mut lines = Vec::new();
    for (key, field) in value.as_object().into_iter().flatten() {
        let pointer = format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"));
        let written = yaml(&json!({key: 0}))
            .strip_suffix(": 0\n")
            .map_or_else(|| json!(key).to_string(), str::to_owned);
        if is_whole(&pointer, field) {
            let text = yaml(&json!({"k": field}));
            lines.extend(whole(written, &text[1..], Some(pointer).filter(|it| is_field(it))));
        } else {
            lines.push(YamlLine { key: written, rest: ":".into(), ..YamlLine::default() });
            let margin = if field.is_array() { "" } else { "  " };
            lines.extend(indented(parts(field, &pointer, is_field), margin, margin));
        }
    }
    for (position, item) in value.as_array().into_iter().flatten().enumerate() {
        let pointer = format!("{pointer}/{position}");
        let own = match is_whole(&pointer, item) {
            true => {
                let written = Some(yaml(item).trim_end().to_owned()).filter(|it| !it.contains('\n'));
                whole(
                    written.unwrap_or_else(|| item.to_string()),
                    "",
                    Some(pointer).filter(|it| is_field(it)),
                )
            }
            false => parts(item, &pointer, is_field),
        };
        lines.extend(indented(own, "- ", "  "));
    }
    lines
}

fn yaml(value: &Value) -> String {
    // JSON is YAML too.
    serde_saphyr::to_string(value).unwrap_or_else(|_| format!("{value}\n"))
}

fn whole(key: String, text: &str, pointer: Option<String>) -> Vec<YamlLine> {
    let mut lines = text.split_terminator('\n').map(str::to_owned);
    let first = YamlLine { key, rest: lines.next().unwrap_or_default(), pointer, margin: String::new() };
    [first].into_iter().chain(lines.map(|rest| YamlLine { rest, ..YamlLine::default() })).collect()
}

fn indented(mut lines: Vec<YamlLine>, first: &str, others: &str) -> Vec<YamlLine> {
    for (number, line) in lines.iter_mut().enumerate() {
        line.margin.insert_str(0, if number == 0 { first } else { others });
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn with_a_comment_after_each_field_it_reads_back_as_the_same_object() {
        let object = json!({
            "plain": {"a.b/c": "yes", "1": 1, "a: b": null, "empty": {}, "hash": "a # b", "long": "word ".repeat(60)},
            "items": [{"script": "set -e\n  run\n\n", "args": ["-v", "two\nlines"]}, {"lead": " space\nhere"}, {}],
            "finalizers": ["x.io/one", "true"],
            "nested": [[1, 2], []],
        });
        let is_field = |pointer: &str| {
            pointer.ends_with("args")
                || object.pointer(pointer).is_some_and(|it| !it.is_object() && !it.is_array())
        };
        let line = |YamlLine { margin, key, rest, pointer }| {
            format!("{margin}{key}{rest}{}\n", pointer.map(|it| format!("  # {it}")).unwrap_or_default())
        };
        let text: String = yaml_lines(&object, &is_field).into_iter().map(line).collect();
        assert_eq!(serde_saphyr::from_str::<Value>(&text).unwrap(), object, "{text}");
        assert!(
            text.contains("- x.io/one  # /finalizers/0\n") && text.contains("args:  # /items/0/args\n"),
            "{text}"
        );
    }
}
