//! Cuts a result to what a model's context can take. It stays valid JSON, and says what it lost.

use kinquest_evidence::text::shorten;
use serde_json::{Map, Value, json};

const MOST_BYTES: usize = 48 << 10;
const LONGEST_TEXT: usize = 4000;
/// Lists in order of time, of which the end matters most. All others have what matters most first.
const CHRONICLES: [&str; 3] = ["entries", "changes", "remarks"];

pub(super) fn fits(answer: &Value) -> bool {
    size(answer) <= MOST_BYTES
}

pub(super) fn fit(mut answer: Value) -> Value {
    if fits(&answer) {
        return answer;
    }
    let (mut left_out, is_history) = (Map::new(), answer["field"].is_string());
    shorten_texts(&mut answer, &mut left_out);
    // The margin is for the account of what was left out.
    while let Some(excess) = size(&answer).checked_sub(MOST_BYTES - 1024).filter(|excess| *excess > 0) {
        let Some((name, items)) = largest_list("", &mut answer) else {
            answer = json!({"note": "the result is too large to show; ask for less"});
            break;
        };
        let each = items.iter().map(size).sum::<usize>().div_ceil(items.len());
        // At most half at a time, so that no one list bears it all.
        let surplus = excess.div_ceil(each).clamp(1, items.len() / 2);
        match CHRONICLES.contains(&name) || (is_history && name == "fields") {
            true => drop(items.drain(..surplus)),
            false => items.truncate(items.len() - surplus),
        }
        count(&mut left_out, &shorten(name, 40), surplus);
    }
    if let Value::Object(fields) = &mut answer {
        fields.entry("truncated").and_modify(|truncated| *truncated = true.into());
        fields.insert("leftOut".into(), left_out.into_iter().take(12).collect());
    }
    answer
}

fn size(value: &Value) -> usize {
    value.to_string().len()
}

fn count(left_out: &mut Map<String, Value>, what: &str, more: usize) {
    let earlier = left_out.get(what).and_then(Value::as_u64).unwrap_or(0);
    left_out.insert(what.to_owned(), (earlier + more as u64).into());
}

fn shorten_texts(value: &mut Value, left_out: &mut Map<String, Value>) {
    match value {
        Value::String(text) if text.chars().count() > LONGEST_TEXT => {
            count(left_out, "characters", text.chars().count() - LONGEST_TEXT);
            *text = shorten(text, LONGEST_TEXT);
        }
        Value::Array(items) => items.iter_mut().for_each(|item| shorten_texts(item, left_out)),
        Value::Object(fields) => fields.values_mut().for_each(|field| shorten_texts(field, left_out)),
        _ => {}
    }
}

/// Follows the bulk of a value down to a list that can lose items, with the name of its field.
fn largest_list<'a>(name: &'a str, value: &'a mut Value) -> Option<(&'a str, &'a mut Vec<Value>)> {
    match value {
        Value::Array(items) => match items.len() {
            0 | 1 => largest_list(name, items.first_mut()?),
            _ => Some((name, items)),
        },
        Value::Object(fields) => {
            let lists = fields.iter_mut().filter_map(|(name, field)| largest_list(name, field));
            lists.max_by_key(|(_, items)| items.iter().map(size).sum::<usize>())
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chronicle_keeps_its_end_and_a_ranking_its_start() {
        let many: Value = (0..9000).map(|number| json!({"number": number})).collect();
        let cut = fit(json!({"headline": "h", "truncated": false, "entries": many, "findings": many}));
        let (entries, findings) = (cut["entries"].as_array().unwrap(), cut["findings"].as_array().unwrap());
        assert!((MOST_BYTES / 2..=MOST_BYTES).contains(&size(&cut)));
        assert_eq!(
            (&entries[entries.len() - 1]["number"], &findings[0]["number"]),
            (&json!(8999), &json!(0))
        );
        assert_eq!(
            cut["leftOut"],
            json!({"findings": 9000 - findings.len(), "entries": 9000 - entries.len()})
        );
        assert_eq!((&cut["headline"], &cut["truncated"]), (&json!("h"), &json!(true)));
    }

    #[test]
    fn whatever_its_shape_a_result_fits() {
        let wide: Map<_, _> = (0..9000).map(|number| (format!("field{number}"), json!(1))).collect();
        for answer in [json!({"rows": [{"body": "x".repeat(1 << 20)}]}), json!({"rows": [wide]})] {
            let cut = fit(answer);
            assert!(size(&cut) <= MOST_BYTES && cut.get("leftOut").is_some());
        }
        assert_eq!(fit(json!({"rows": [1, 2]})), json!({"rows": [1, 2]}));
    }
}
