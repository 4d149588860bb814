//! A view's URL, which holds all of its state.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use http::Uri;
use kinquest_model::{Ref, Time};
use url::form_urlencoded;

use crate::http_error::HttpError;

#[derive(Clone, Debug, Default)]
pub(crate) struct Address {
    path: String,
    /// None is empty: a form sends its blank fields too.
    pairs: Vec<(String, String)>,
}

impl Address {
    pub fn new(path: &str) -> Address {
        Address { path: path.to_owned(), pairs: Vec::new() }
    }

    pub fn of(uri: &Uri) -> Address {
        let pairs = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned();
        let pairs = pairs.filter(|(_, value)| !value.trim().is_empty()).collect();
        Address { path: uri.path().to_owned(), pairs }
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    pub fn with(&self, name: &str, value: impl fmt::Display) -> Address {
        self.with_some(name, Some(value))
    }

    pub fn with_some(&self, name: &str, value: Option<impl fmt::Display>) -> Address {
        let mut changed = self.without(&[name]);
        let value = value.map(|value| value.to_string()).filter(|value| !value.is_empty());
        changed.pairs.extend(value.map(|value| (name.to_owned(), value)));
        changed
    }

    pub fn with_object(&self, object: &Ref) -> Address {
        self.with_some("object", (!object.kind.is_empty()).then(|| object.target()))
            .with_some("namespace", object.namespace.as_ref())
            .with_some("uid", object.uid.as_ref())
    }

    pub fn without(&self, names: &[&str]) -> Address {
        let pairs = self.pairs.iter().filter(|(name, _)| !names.contains(&name.as_str())).cloned().collect();
        Address { path: self.path.clone(), pairs }
    }

    /// For a form that leads back to this view.
    pub fn pairs(&self) -> Vec<(String, String)> {
        self.pairs.clone()
    }

    /// Empty where there is no such parameter.
    pub fn get(&self, name: &str) -> &str {
        self.pairs.iter().find(|(own, _)| own == name).map_or("", |(_, value)| value)
    }

    pub fn text(&self, name: &str) -> Option<String> {
        Some(self.get(name).to_owned()).filter(|value| !value.is_empty())
    }

    /// Typed into a form, so without the spaces that pasting leaves around it.
    pub fn typed(&self, name: &str) -> Option<String> {
        self.text(name).map(|text| text.trim().to_owned())
    }

    pub fn number<N: FromStr>(&self, name: &str) -> Result<Option<N>, HttpError> {
        self.parsed(name, "a whole number", |text| text.parse().ok())
    }

    /// RFC 3339, or the same without an offset, which is then UTC as everywhere on the page.
    pub fn time(&self, name: &str) -> Result<Option<Time>, HttpError> {
        let parse = |text: &str| {
            let text = text.trim_end_matches(" UTC");
            ["", "Z", ":00Z", "T00:00:00Z"].iter().find_map(|rest| format!("{text}{rest}").parse().ok())
        };
        self.parsed(name, "a time such as 2026-03-01 14:05:00", parse)
    }

    pub fn seconds(&self, name: &str) -> Result<Option<f64>, HttpError> {
        let bare = |text: &str| Duration::try_from_secs_f64(text.parse().ok()?).ok();
        let parse = |text: &str| bare(text).or_else(|| humantime::parse_duration(text).ok());
        Ok(self.parsed(name, "a duration such as 30s or 2m", parse)?.map(|duration| duration.as_secs_f64()))
    }

    fn parsed<T>(
        &self,
        name: &str,
        form: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>, HttpError> {
        let refuse = |text: &str| HttpError::invalid(format!("`{name}` should be {form}, not “{text}”"));
        self.typed(name).map(|text| parse(&text).ok_or_else(|| refuse(&text))).transpose()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.pairs).finish();
        // Both are allowed in a query, and people read these links.
        let query = query.replace("%2F", "/").replace("%3A", ":");
        write!(f, "{}{}{query}", self.path, if query.is_empty() { "" } else { "?" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_survives_a_link() {
        let name = "a/b:c &d=%2F#<\"é";
        let link = Address::new("/object").with("object", name).with("namespace", "").to_string();
        let read = Address::of(&link.parse().unwrap());
        assert_eq!((read.get("object"), read.text("namespace")), (name, None));
    }

    #[test]
    fn times_and_durations_are_read_as_people_type_them() {
        let typed = |text| Address::new("/").with("x", text);
        let noon: Time = "2026-03-01T12:00:00Z".parse().unwrap();
        for text in ["2026-03-01T14:00:00+02:00", "2026-03-01 12:00:00 UTC", " 2026-03-01T12:00"] {
            assert_eq!(typed(text).time("x").unwrap(), Some(noon), "{text}");
        }
        assert_eq!(typed("1m 30s").seconds("x").unwrap(), typed("90").seconds("x").unwrap());
        assert!(typed("noon").time("x").is_err() && typed("-1").seconds("x").is_err());
    }
}
