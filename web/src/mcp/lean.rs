//! Takes out of a result the facts and steps that its sentences already tell.

use serde_json::Value;

/// A field, and the one beside it that says the same.
const TOLD: [(&str, &str); 2] = [("statement", "summary"), ("steps", "next")];
/// What these hold is the cluster's, whatever its fields are called.
const DATA: [&str; 5] = ["rows", "body", "before", "after", "value"];

pub(super) fn drop_repeats(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_repeats),
        Value::Object(fields) => {
            for (typed, sentence) in TOLD {
                if fields.contains_key(sentence) {
                    fields.shift_remove(typed);
                }
            }
            fields
                .iter_mut()
                .filter(|(name, _)| !DATA.contains(&name.as_str()))
                .for_each(|it| drop_repeats(it.1));
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn sentences_and_the_clusters_data_stay() {
        let (whole, lean) = (
            json!({"summary": "s", "statement": {}, "next": [], "steps": []}),
            json!({"summary": "s", "next": []}),
        );
        let mut result = json!({"findings": [whole], "fields": [{"after": whole}], "rows": [whole]});
        drop_repeats(&mut result);
        assert_eq!(result, json!({"findings": [lean], "fields": [{"after": whole}], "rows": [whole]}));
    }
}
