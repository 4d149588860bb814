//! Label and field selectors, as `kubectl -l` and `deletecollection` take them.

use std::collections::BTreeMap;
use std::str::FromStr;

#[derive(Debug, Default)]
pub struct Selector(Vec<Requirement>);

#[derive(Debug)]
struct Requirement {
    key: String,
    /// `None` asks only whether the key is there.
    values: Option<Vec<String>>,
    negated: bool,
}

impl FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Selector, String> {
        let mut depth = 0;
        let terms = text.split(|c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            c == ',' && depth == 0
        });
        let terms = terms.map(str::trim).filter(|term| !term.is_empty());
        let parsed = terms.map(|term| requirement(term).ok_or_else(|| format!("`{term}` is not a selector")));
        parsed.collect::<Result<_, _>>().map(Selector)
    }
}

fn requirement(term: &str) -> Option<Requirement> {
    let list = |text: &str| text.split(',').map(|value| value.trim().to_owned()).collect::<Vec<_>>();
    let (key, values, negated) = if let Some((head, values)) = term.split_once('(') {
        let (key, operator) = head.trim().split_once(char::is_whitespace)?;
        let negated = ["in", "notin"].iter().position(|word| *word == operator.trim())? == 1;
        (key, Some(list(values.strip_suffix(')')?)), negated)
    } else if let Some((key, value)) = term.split_once("!=") {
        (key, Some(list(value)), true)
    } else if let Some((key, value)) = term.split_once('=') {
        (key, Some(list(value.strip_prefix('=').unwrap_or(value))), false)
    } else {
        (term.trim_start_matches('!'), None, term.starts_with('!'))
    };
    let key = key.trim();
    let is_key = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
    is_key.then(|| Requirement { key: key.to_owned(), values, negated })
}

impl Selector {
    /// Reads `matchLabels` and `matchExpressions`. `None` for a null selector, which selects nothing.
    pub fn of_object(selector: &serde_json::Value) -> Option<Selector> {
        let text = |value: &serde_json::Value| value.as_str().unwrap_or_default().to_owned();
        let labels =
            selector.as_object()?.get("matchLabels").and_then(|it| it.as_object()).into_iter().flatten();
        let labels = labels.map(|(key, value)| Requirement {
            key: key.clone(),
            values: Some(vec![text(value)]),
            negated: false,
        });
        let expressions =
            selector["matchExpressions"].as_array().into_iter().flatten().map(|it| Requirement {
                key: text(&it["key"]),
                values: it["values"]
                    .as_array()
                    .filter(|it| !it.is_empty())
                    .map(|values| values.iter().map(text).collect()),
                negated: it["operator"] == "NotIn" || it["operator"] == "DoesNotExist",
            });
        Some(Selector(labels.chain(expressions).collect()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn matches(&self, labels: &BTreeMap<String, String>) -> bool {
        self.matches_by(|key| labels.get(key).cloned())
    }

    pub fn matches_by(&self, value_of: impl Fn(&str) -> Option<String>) -> bool {
        self.0.iter().all(|requirement| requirement.holds(value_of(&requirement.key)))
    }

    /// Where only some values are known, and the others are `None`: whether it matches, if those decide that.
    pub fn decided_by(&self, known: impl Fn(&str) -> Option<String>) -> Option<bool> {
        let each = || self.0.iter().map(|it| known(&it.key).map(|value| it.holds(Some(value))));
        if each().any(|holds| holds == Some(false)) {
            Some(false)
        } else {
            each().all(|it| it.is_some()).then_some(true)
        }
    }
}

impl Requirement {
    fn holds(&self, value: Option<String>) -> bool {
        value.is_some_and(|value| self.values.as_ref().is_none_or(|values| values.contains(&value)))
            != self.negated
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_operator_is_read() {
        let labels = BTreeMap::from([("tier".to_owned(), "old".to_owned())]);
        let matches = |text: &str| text.parse::<Selector>().unwrap().matches(&labels);
        for text in
            ["", "tier", "!app", "tier=old", "tier==old", "app!=x", "tier in (new, old),app notin (x)"]
        {
            assert!(matches(text), "{text}");
        }
        for text in ["app", "!tier", "tier=new", "tier!=old", "tier notin (old)", "tier=old,app"] {
            assert!(!matches(text), "{text}");
        }
    }

    #[test]
    fn what_is_no_selector_is_refused() {
        for text in ["tier in (old", "tier within (old)", "=old", "size>3"] {
            assert!(text.parse::<Selector>().is_err(), "{text}");
        }
    }
}
