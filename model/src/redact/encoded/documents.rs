//! JSON and YAML that a string holds.

use serde_json::Value;

/// One or more documents, each an object, a list or quoted text.
pub struct Documents {
    values: Vec<Value>,
    is_yaml: bool,
}

impl Documents {
    pub fn parse(text: &str) -> Option<Documents> {
        Documents::json(text).or_else(|| Documents::yaml(text))
    }

    pub fn json(text: &str) -> Option<Documents> {
        let text = text.trim_start_matches('\u{feff}').trim_start();
        text.starts_with(['{', '[', '"']).then_some(())?;
        let values = serde_json::Deserializer::from_str(text).into_iter().collect::<Result<_, _>>().ok()?;
        Some(Documents { values, is_yaml: false })
    }

    fn yaml(text: &str) -> Option<Documents> {
        (text.contains(": ") || text.contains(":\n") || text.contains("\":")).then_some(())?;
        // An alias is refused: the value that it stands for would stay at its anchor.
        let options = serde_saphyr::options! {
            strict_booleans: true,
            with_snippet: false,
            budget: serde_saphyr::budget! { max_depth: 40, max_aliases: 0 },
        };
        let mut values: Vec<Value> = serde_saphyr::from_multiple_with_options(text, options).ok()?;
        values.retain(|value| !value.is_null());
        // Prose is a YAML scalar, and a script can pass for a map whose first key is `echo 'kind`.
        let is_field = |key: &String| !key.contains([' ', '"', '\'', ',', '{', '=']);
        let has_structure =
            |value: &Value| value.as_object().map_or(value.is_array(), |it| it.keys().all(is_field));
        (!values.is_empty() && values.iter().all(has_structure))
            .then_some(Documents { values, is_yaml: true })
    }

    /// The text anew, if `edit` changes anything. YAML loses its comments.
    pub fn edited(self, edit: impl FnMut(&mut Value)) -> Option<String> {
        let mut edited = self.values.clone();
        edited.iter_mut().for_each(edit);
        if edited == self.values {
            return None;
        }
        let write = |value: &Value| {
            let yaml = self.is_yaml.then(|| serde_saphyr::to_string(value).ok()).flatten();
            yaml.unwrap_or_else(|| value.to_string())
        };
        Some(edited.iter().map(write).collect::<Vec<_>>().join(if self.is_yaml { "\n---\n" } else { "\n" }))
    }
}
