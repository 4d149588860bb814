//! Changed fields and their values.

use kinquest_model::answer::FieldChange;
use serde_json::Value;

use crate::Setting;
use crate::document::Field;
use crate::words::shorten;

/// The first `most`, with `write` putting their values into words.
pub fn fields(
    setting: Setting,
    changes: &[FieldChange],
    most: usize,
    write: impl Fn(&Value) -> String,
) -> Vec<Field> {
    let field = |change: &FieldChange| match change.incomparable {
        true => {
            Field::Remark(format!("? {}: hashed under different keys, so it may have changed", change.path))
        }
        false => Field::Changed {
            path: change.path.clone(),
            before: change.before.as_ref().map(&write),
            after: change.after.as_ref().map(&write),
        },
    };
    let (shown, left_out) = setting.fit(changes, most);
    let more = (left_out > 0).then(|| Field::Remark(setting.left_out(left_out).to_string()));
    shown.iter().map(field).chain(more).collect()
}

/// As JSON of at most `most` characters, but without quotes around a word that cannot be taken for anything else.
pub fn in_a_line(value: &Value, most: usize) -> String {
    let is_word = |text: &&str| {
        !text.is_empty()
            && !text.contains(char::is_whitespace)
            && serde_json::from_str::<Value>(text).is_err()
    };
    shorten(&value.as_str().filter(is_word).map_or_else(|| value.to_string(), str::to_owned), most)
}

/// Over as many lines as it has, with structures as YAML.
pub fn in_full(value: &Value, most: usize) -> String {
    match value {
        Value::String(text) if text.contains('\n') => shorten(text.trim_end(), most),
        // JSON is YAML too.
        Value::Object(_) | Value::Array(_) => {
            shorten(serde_saphyr::to_string(value).unwrap_or_else(|_| format!("{value:#}")).trim_end(), most)
        }
        scalar => in_a_line(scalar, most),
    }
}
