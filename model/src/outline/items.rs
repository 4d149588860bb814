//! Where each item of a list lies, by its UID.

use std::collections::HashMap;
use std::ops::Range;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::Subject;

pub(crate) struct Items(HashMap<String, Range<usize>>);

#[derive(Deserialize)]
struct List<'a> {
    #[serde(borrow)]
    items: Vec<&'a RawValue>,
}

#[derive(Deserialize)]
struct Item {
    metadata: Subject,
}

impl Items {
    pub fn of(json: &str) -> Option<Items> {
        let place = |item: &RawValue| {
            let Item { metadata } = serde_json::from_str(item.get()).ok()?;
            let start = item.get().as_ptr().addr() - json.as_ptr().addr();
            Some((metadata.uid, start..start + item.get().len()))
        };
        Some(Items(serde_json::from_str::<List>(json).ok()?.items.into_iter().filter_map(place).collect()))
    }

    pub fn place(&self, uid: &str) -> Option<Range<usize>> {
        self.0.get(uid).cloned()
    }
}

#[cfg(test)]
mod tests {
    use crate::Json;

    #[test]
    fn an_item_is_found_by_its_uid() {
        let list = r#"{"items": [7, {"metadata": {"uid": "a"}}, {"metadata": {"uid": "b"}, "c": 1}]}"#;
        let list = Json::parse(list).unwrap();
        assert_eq!(list.item("b"), Some(Some(r#"{"metadata": {"uid": "b"}, "c": 1}"#)));
        assert_eq!(list.item("c"), Some(None));
        assert_eq!(Json::parse(r#"{"items": null}"#).unwrap().item("a"), None);
    }
}
