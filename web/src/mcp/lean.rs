//! Takes out of a result what it tells twice, such as the facts and steps behind its sentences.

use kinquest_model::answer::{Blame, Restore};
use serde_json::{Value, json};

use super::bound::fits;

/// A field, and the one beside it that says the same.
const TOLD: [(&str, &str); 3] = [("statement", "summary"), ("statement", "reason"), ("steps", "next")];
/// What these hold is the cluster's, whatever its fields are called.
const DATA: [&str; 7] = ["rows", "manifests", "incomplete", "body", "before", "after", "value"];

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

/// The fields repeat the body, and their actors and requests repeat each other. `diff` has those in full.
pub(super) fn blame(blame: Blame) -> Value {
    let mut lean = json!(Blame { body: Value::Null, ..blame });
    for field in lean["fields"].as_array_mut().into_iter().flatten() {
        for (part, kept) in [("actor", ["user", "impersonatedBy"]), ("request", ["user", "auditID"])] {
            if let Some(all) = field[part].as_object_mut() {
                all.retain(|name, value| kept.contains(&name.as_str()) && !value.is_null());
            }
        }
        if let Some(field) = field.as_object_mut() {
            field.retain(|name, value| {
                name == "value" || (name != "pointer" && !value.is_null() && *value != json!([]))
            });
        }
    }
    lean
}

/// A manifest that was cut to fit would still apply, so they come whole or not at all.
pub(super) fn restore(mut restore: Restore) -> Restore {
    if !fits(&json!(restore)) {
        restore.manifests.clear();
        restore.unrecoverable.iter_mut().for_each(|it| it.incomplete = None);
        restore
            .notes
            .insert(0, "The manifests are too large to show; `kinquest restore` prints them.".into());
    }
    restore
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
