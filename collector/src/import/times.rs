//! Times as log stores, loggers and spreadsheets write them.

use std::time::Duration;

use chrono::{DateTime, Datelike, NaiveDateTime};
use kinquest_model::Time;

/// Zones differ from UTC by less than this.
const ZONES: Duration = Duration::from_secs(24 * 3600);

/// RFC 3339 and its relatives, Go's default form, and epoch numbers in any unit. No zone means UTC.
///
/// Of dates with slashes, only the year-first form and the Azure portal's `3/14/2026, 1:02:03.456 PM` are
/// read. In any other, the day could be the month.
pub(super) fn parse(text: &str) -> Option<Time> {
    const ZONED: [&str; 2] = ["%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%d %H:%M:%S%.f %z"];
    const ZONELESS: [&str; 3] = ["%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f", "%Y/%m/%d %H:%M:%S%.f"];
    let text = text.trim();
    if !text.starts_with(|c: char| c.is_ascii_digit()) || text.len() > 80 {
        return None;
    }
    let zoned = |form| DateTime::parse_and_remainder(text, form).ok().map(|(time, _)| time.to_utc().into());
    let bare = text.trim_end_matches(" UTC");
    let zoneless = |form| NaiveDateTime::parse_from_str(bare, form).ok().map(|time| time.and_utc().into());
    let is_portal = (text.ends_with(" AM") || text.ends_with(" PM")) && !text.starts_with('0');
    text.parse()
        .ok()
        .or_else(|| epoch(text))
        .or_else(|| ZONED.into_iter().find_map(zoned))
        .or_else(|| ZONELESS.into_iter().filter(|_| text.find(['-', '/']) == Some(4)).find_map(zoneless))
        .or_else(|| is_portal.then(|| zoneless("%m/%d/%Y, %I:%M:%S%.f %p"))?)
}

/// A time whose form has no year takes the one that puts it shortly before `near`.
pub(super) fn yearless(text: &str, form: &str, near: Time) -> Option<Time> {
    let in_year =
        |year| NaiveDateTime::parse_from_str(&format!("{year:04} {text}"), &format!("%Y {form}")).ok();
    // February 29 comes within eight years.
    let limit = near + ZONES;
    let years = (0..8).map(|back| limit.utc().year() - back);
    years.filter_map(in_year).map(|time| Time::from(time.and_utc())).find(|time| *time <= limit)
}

/// No clock that is right, in whatever zone, has passed this yet.
pub(super) fn tomorrow() -> Time {
    Time::now() + ZONES
}

/// Orders times so that the latest comes last, but for those in the future, which count only if all are.
pub(super) fn credit(time: &Time) -> (bool, Time) {
    (*time <= tomorrow(), *time)
}

/// The unit is the one that gives a year from 2001 to 2286.
fn epoch(text: &str) -> Option<Time> {
    let number: f64 = text.parse().ok()?;
    let in_range = |micros: &f64| (1e15..1e16).contains(micros);
    let micros = [1e6, 1e3, 1.0, 1e-3].into_iter().map(|factor| number * factor).find(in_range)?;
    Some(Time::from_micros(micros.round() as i64))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_gives_the_same_instant() {
        for text in [
            "2026-03-14T13:02:03.25Z",
            "2026-03-14T15:02:03.250+0200",
            "2026-03-14 13:02:03.250",
            "2026-03-14 13:02:03.25 UTC",
            "2026-03-14 14:02:03.25 +0100 CET m=+1.65",
            "2026/03/14 13:02:03.25",
            "3/14/2026, 1:02:03.250 PM",
            "1773493323.25",
            "1.77349332325e+09",
            "1773493323250",
            "1773493323250000000",
        ] {
            assert_eq!(parse(text), "2026-03-14T13:02:03.25Z".parse().ok(), "{text}");
        }
    }

    #[test]
    fn a_day_that_could_be_the_month_is_not_guessed() {
        for text in ["03/04/2026 13:02:03", "03/04/26 13:02:03", "03/04/2026, 1:02:03 PM", "46095.54", "12"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
