//! JSON text that is carried without being parsed.

use std::fmt;
use std::sync::{Arc, LazyLock, OnceLock, Weak};

use memchr::memmem::Finder;
use serde::ser::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::outline::{Items, Outline};

/// Valid JSON on one line, kept byte for byte and cheap to clone.
#[derive(Clone)]
pub struct Json(Arc<Document>);

/// Stands for a [`Json`] without keeping it in memory.
#[derive(Clone)]
pub struct WeakJson(Weak<Document>);

impl WeakJson {
    pub fn upgrade(&self) -> Option<Json> {
        self.0.upgrade().map(Json)
    }
}

struct Document {
    text: Text,
    outline: OnceLock<Outline>,
    items: OnceLock<Option<Box<Items>>>,
}

enum Text {
    Checked(Box<RawValue>),
    /// Cut from a stored record. It is checked only if it is written out again.
    Trusted(Box<str>),
}

impl Json {
    /// The text that stands for a value of an object that was too large to record whole.
    pub const LEFT_OUT: &str = "[left out: too large to record]";

    pub fn parse(text: &str) -> Result<Json, serde_json::Error> {
        serde_json::from_str::<&RawValue>(text).map(Json::from)
    }

    pub(crate) fn trusted(text: &str) -> Json {
        Json::new(Text::Trusted(text.into()))
    }

    fn checked(raw: Box<RawValue>) -> Json {
        Json::new(Text::Checked(raw))
    }

    fn new(text: Text) -> Json {
        Json(Arc::new(Document { text, outline: OnceLock::new(), items: OnceLock::new() }))
    }

    pub fn downgrade(&self) -> WeakJson {
        WeakJson(Arc::downgrade(&self.0))
    }

    pub fn text(&self) -> &str {
        match &self.0.text {
            Text::Checked(raw) => raw.get(),
            Text::Trusted(text) => text,
        }
    }

    /// The object with null for all but its `kind`, `apiVersion` and metadata, and for its annotations and
    /// `managedFields`. A list, or what is no object, is given whole.
    pub fn head(&self) -> &str {
        self.outline().head().unwrap_or(self.text())
    }

    /// The text of one of the top-level fields that an outline notes.
    pub(crate) fn field(&self, name: &str) -> Option<&str> {
        self.text().get(self.outline().field(name)?)
    }

    /// `None` unless it is a list; and then the item with this UID, if there is one. A list is scanned only once.
    pub fn item(&self, uid: &str) -> Option<Option<&str>> {
        let items = self.0.items.get_or_init(|| Items::of(self.text()).map(Box::new)).as_ref()?;
        Some(items.place(uid).and_then(|place| self.text().get(place)))
    }

    fn outline(&self) -> &Outline {
        self.0.outline.get_or_init(|| Outline::of(self.text()))
    }

    /// Whether some value has given way to [`Json::LEFT_OUT`].
    pub fn is_abridged(&self) -> bool {
        static STAND_IN: LazyLock<Finder> =
            LazyLock::new(|| Finder::new(&format!("\"{}\"", Json::LEFT_OUT)).into_owned());
        STAND_IN.find(self.text().as_bytes()).is_some()
    }

    /// The parsed document; `Null` if it nests too deeply to be parsed.
    pub fn value(&self) -> Value {
        serde_json::from_str(self.text()).unwrap_or_default()
    }

    /// An item of a typed list with the `kind` and `apiVersion` that lists leave out.
    pub fn typed(item: &RawValue, api_version: &str, kind: &str) -> Json {
        let Some(fields) = item.get().strip_prefix('{') else { return item.into() };
        let comma = if fields.trim_start().starts_with('}') { "" } else { "," };
        let (kind, api_version) = (Value::from(kind), Value::from(api_version));
        Json::parse(&format!(r#"{{"kind":{kind},"apiVersion":{api_version}{comma}{fields}"#))
            .unwrap_or_else(|_| item.into())
    }
}

impl From<&RawValue> for Json {
    fn from(raw: &RawValue) -> Json {
        if memchr::memchr2(b'\n', b'\r', raw.get().as_bytes()).is_none() {
            return Json::checked(raw.to_owned());
        }
        // A line break in valid JSON is only ever white space between tokens.
        let one_line: String = raw.get().split(['\n', '\r']).map(str::trim_start).collect();
        Json::checked(RawValue::from_string(one_line).unwrap_or_default())
    }
}

impl From<&Value> for Json {
    fn from(value: &Value) -> Json {
        Json::checked(serde_json::value::to_raw_value(value).unwrap_or_default())
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0.text {
            Text::Checked(raw) => raw.serialize(serializer),
            Text::Trusted(text) => {
                serde_json::from_str::<&RawValue>(text).map_err(S::Error::custom)?.serialize(serializer)
            }
        }
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Json, D::Error> {
        Box::deserialize(deserializer).map(Json::checked)
    }
}

impl fmt::Debug for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text())
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Json) -> bool {
        self.text() == other.text()
    }
}

impl Eq for Json {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pretty_json_is_folded_to_one_line() {
        let json = Json::parse("{\r\n  \"a\": \" x\\n \",\n  \"b\": 1\n}").unwrap();
        assert_eq!(json.text(), r#"{"a": " x\n ","b": 1}"#);
    }

    #[test]
    fn list_items_get_their_type() {
        let typed = |text| Json::typed(serde_json::from_str(text).unwrap(), "v1", "Pod").text().to_owned();
        assert_eq!(typed(r#"{"spec":{}}"#), r#"{"kind":"Pod","apiVersion":"v1","spec":{}}"#);
        assert_eq!(typed("{}"), r#"{"kind":"Pod","apiVersion":"v1"}"#);
    }
}
