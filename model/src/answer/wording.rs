//! Makes English of statements and steps, and formats their times.

use std::time::Duration;

use serde_json::Value;

use super::{Count, Covered, Fact, Statement, Step};
use crate::{Span, Time, spoken};

/// How many items of a list are named.
const MOST_LISTED: usize = 3;
/// How many characters of a quotation are kept.
const LONGEST_QUOTE: usize = 480;

/// Writes times in UTC. They carry their date unless the whole record lies in that one day.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Clock {
    only_day: Option<chrono::NaiveDate>,
}

impl Clock {
    /// Gives every time its date.
    pub const DATED: Clock = Clock { only_day: None };

    pub fn over(record: Span) -> Clock {
        let day = record.from.utc().date_naive();
        Clock { only_day: (day == record.to.utc().date_naive()).then_some(day) }
    }

    /// The clock of an answer with this coverage.
    pub fn of(coverage: &Covered) -> Clock {
        coverage.from.zip(coverage.to).map_or(Clock::DATED, |(from, to)| Clock::over(Span::new(from, to)))
    }

    pub fn seconds(self, time: Time) -> String {
        let is_plain = self.only_day == Some(time.utc().date_naive());
        time.utc().format(if is_plain { "%H:%M:%S" } else { "%Y-%m-%d %H:%M:%S" }).to_string()
    }

    pub fn tenths(self, time: Time) -> String {
        format!("{}.{}", self.seconds(time), time.utc().timestamp_subsec_millis() / 100)
    }

    pub fn millis(self, time: Time) -> String {
        format!("{}.{:03}", self.seconds(time), time.utc().timestamp_subsec_millis())
    }
}

impl Statement {
    pub fn text(&self, clock: Clock) -> String {
        let mut facts = self.facts.iter();
        let mut parts = self.form.split("{}");
        let first = parts.next().unwrap_or_default().to_owned();
        parts.fold(first, |text, part| {
            text + &facts.next().map(|it| it.text(clock)).unwrap_or_default() + part
        })
    }
}

impl Fact {
    pub fn text(&self, clock: Clock) -> String {
        match self {
            Fact::Object(object) if object.name.is_empty() => object.kind.clone(),
            Fact::Object(object) => format!("{}/{}", object.kind, object.name),
            Fact::Located(object) => object.to_string(),
            Fact::User(user) => short_user(user).to_owned(),
            Fact::Time(time) => clock.seconds(*time),
            Fact::Seconds(seconds) => spoken(Duration::from_millis((seconds * 1e3).round() as u64)),
            Fact::Count(count) => count.to_string(),
            Fact::Name(name) => name.clone(),
            Fact::Quote(text) => clipped(text),
            Fact::Change(change) => {
                let side = |value: &Option<Value>| match value {
                    None => "(none)".to_owned(),
                    Some(Value::String(text)) => clipped(text),
                    Some(other) => clipped(&other.to_string()),
                };
                format!("{}: {} → {}", change.path, side(&change.before), side(&change.after))
            }
            Fact::Clause(clause) => clause.text(clock),
            Fact::List(items) => {
                let named: Vec<_> = items.iter().take(MOST_LISTED).map(|item| item.text(clock)).collect();
                match &named[..] {
                    _ if items.len() > MOST_LISTED => {
                        format!("{} and {} more", named.join(", "), items.len() - MOST_LISTED)
                    }
                    [first @ .., last] if !first.is_empty() => format!("{} and {last}", first.join(", ")),
                    _ => named.concat(),
                }
            }
        }
    }
}

/// `1 pod`, `at least 200 lives`, `twice`.
impl std::fmt::Display for Count {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(if self.at_least { "at least " } else { "" })?;
        match (self.count, &*self.noun) {
            (1, "time") => f.write_str("once"),
            (2, "time") => f.write_str("twice"),
            (1, noun) => write!(f, "1 {noun}"),
            (count, "life") => write!(f, "{count} lives"),
            (count, noun) => write!(f, "{count} {noun}s"),
        }
    }
}

impl Step {
    pub fn text(&self, clock: Clock) -> String {
        match &self.command {
            Some(command) if self.statement.is_empty() => command.clone(),
            Some(command) => format!("{}: `{command}`", self.statement.text(clock)),
            None => self.statement.text(clock),
        }
    }
}

/// A service account as `namespace:name`; any other user as it is.
pub fn short_user(user: &str) -> &str {
    user.strip_prefix("system:serviceaccount:").unwrap_or(user)
}

/// Text from the cluster on one line. A long one loses its middle, since errors end with their cause.
pub fn clipped(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let (length, head) = (line.chars().count(), LONGEST_QUOTE / 4);
    if length <= LONGEST_QUOTE {
        return line;
    }
    line.chars().take(head).chain(['…']).chain(line.chars().skip(length - LONGEST_QUOTE + head)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Ref, say};

    fn at(text: &str) -> Time {
        text.parse().unwrap()
    }

    fn pod(name: &str) -> Ref {
        Ref { kind: "Pod".into(), name: name.into(), namespace: Some("shop".into()), ..Ref::default() }
    }

    #[test]
    fn times_carry_their_date_once_the_record_spans_two_days() {
        let (morning, noon) = (at("2026-03-01T08:00:00Z"), at("2026-03-01T12:00:00Z"));
        let one_day = Clock::over(Span::new(morning, noon));
        assert_eq!(one_day.seconds(noon), "12:00:00");
        assert_eq!(one_day.seconds(at("2026-02-27T10:00:00Z")), "2026-02-27 10:00:00");
        let five_days = Clock::over(Span::new(at("2026-02-25T08:00:00Z"), noon));
        assert_eq!(five_days.seconds(noon), "2026-03-01 12:00:00");
    }

    #[test]
    fn text_from_the_cluster_is_never_taken_for_a_hole() {
        let said = say!("{} says “{}”", &pod("{}"), Fact::quote("a {} b"))
            .and(say!(" {}", Fact::bounded_count(200, 200, "life")));
        assert_eq!(said.text(Clock::DATED), "Pod/{} says “a {} b” at least 200 lives");
        assert_eq!(serde_json::from_value::<Statement>(serde_json::to_value(&said).unwrap()).unwrap(), said);
    }

    #[test]
    fn a_long_quotation_keeps_its_end() {
        let quoted = clipped(&format!("reconcile failed: {} connection refused", "x ".repeat(500)));
        assert!(quoted.starts_with("reconcile failed") && quoted.ends_with("connection refused"));
        assert_eq!(quoted.chars().count(), LONGEST_QUOTE + 1);
    }

    #[test]
    fn a_gist_drops_the_subject_and_the_time_but_not_the_actor() {
        let gist = |name, time, user| {
            say!("{} went at {}{}", &pod(name), at(time), say!(" by {}", Fact::user(user)))
                .gist(Some(&pod(name)))
        };
        assert_eq!(gist("a", "2026-03-01T08:00:00Z", "ci"), gist("b", "2026-03-01T09:00:00Z", "ci"));
        assert_ne!(gist("a", "2026-03-01T08:00:00Z", "ci"), gist("a", "2026-03-01T08:00:00Z", "sre"));
    }
}
