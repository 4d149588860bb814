//! A view's URL, which holds all of its state.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use http::Uri;
use kinquest_model::answer::Citation;
use kinquest_model::{Ref, Span, Time};
use url::form_urlencoded;

use crate::http_error::HttpError;

/// The parameters into which people type times.
pub(super) const TIMES: [&str; 4] = ["at", "since", "until", "time"];
const MINUTE: Duration = Duration::from_secs(60);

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

    /// The same for the life that the name had at a time, which only matters where there is no UID.
    pub fn with_life(&self, object: &Ref, alive: Option<Time>) -> Address {
        let uid = object.uid.clone().or(alive.map(|time| format!("@{time}")));
        self.with_object(object).with_some("uid", uid)
    }

    /// With the timeline's entry for a cited record chosen.
    pub fn citing(&self, citation: &Citation) -> Address {
        self.with("near", citation.time)
            .with_some("request", citation.request.as_ref().map(|request| &request.audit_id))
            .with_some("version", citation.resource_version.as_ref())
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
        self.parsed(name, "a time such as 14:05 or 2026-03-01 14:05:00", read_time)
    }

    /// This address with a date for each time of day in it, if it has any. That is the day on which the record
    /// ends, or else the day before, where only that puts the time within the record.
    pub fn dated(&self, record: Span) -> Option<Address> {
        let mut dated = None;
        for name in TIMES {
            let Some(text) = self.typed(name) else { continue };
            let text = if text.find(':') == Some(1) { format!("0{text}") } else { text };
            let on = |day: Time| format!("{} {}", day.utc().date_naive(), text.trim_end_matches(" UTC"));
            let days = [record.to, record.to - Duration::from_secs(24 * 3600)].map(on);
            let fits = |text: &&String| read_time(text).is_some_and(|it| record.widened(MINUTE).contains(it));
            if read_time(&days[0]).is_some() {
                let address: &Address = dated.as_ref().unwrap_or(self);
                dated = Some(address.with(name, days.iter().find(fits).unwrap_or(&days[0])));
            }
        }
        dated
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
        let refuse = |text: &str| HttpError::invalid(format!("{name} should be {form}, not “{text}”"));
        self.typed(name).map(|text| parse(&text).ok_or_else(|| refuse(&text))).transpose()
    }
}

fn read_time(text: &str) -> Option<Time> {
    let text = text.trim_end_matches(" UTC");
    ["", "Z", ":00Z", "T00:00:00Z"].iter().find_map(|rest| format!("{text}{rest}").parse().ok())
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
    fn a_time_of_day_gets_the_date_on_which_it_lies_in_the_record() {
        let [from, to] = ["2026-03-01T22:00:00Z", "2026-03-02T09:30:00Z"].map(|it| it.parse().unwrap());
        let dated = |text| Address::new("/").with("at", text).dated(Span::new(from, to))?.typed("at");
        assert_eq!(dated("9:05").as_deref(), Some("2026-03-02 09:05"));
        assert_eq!(dated("23:10:07.5 UTC").as_deref(), Some("2026-03-01 23:10:07.5"));
        assert_eq!(dated("12:00").as_deref(), Some("2026-03-02 12:00"));
        assert_eq!([dated("2026-03-01 23:00"), dated("25:00"), dated("noon")], [None, None, None]);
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
