//! Words for numbers, times, users and the answers' closed sets.

use indicatif::{HumanBytes, HumanCount};
use kinquest_model::answer::{Actor, Clock, Confidence, EntryKind, Severity, State, short_user};
use kinquest_model::{Source, Span, Time, service_account};

use crate::document::{Role, Target, Text, Tone};

/// `2,048`.
pub fn grouped(count: impl TryInto<u64>) -> String {
    HumanCount(count.try_into().unwrap_or(u64::MAX)).to_string()
}

/// `1 object`, `2,048 objects`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

pub fn size(bytes: u64) -> String {
    HumanBytes(bytes).to_string()
}

/// `2026-03-01 03:40:00 to 04:09:11 UTC`.
pub fn period(from: Time, to: Time) -> String {
    let start = Clock::DATED.seconds(from);
    match from.whole_second() == to.whole_second() {
        true => format!("{start} UTC"),
        false => format!("{start} to {} UTC", Clock::over(Span::new(from, to)).seconds(to)),
    }
}

/// `2026-03-01 UTC`, or the first and the last day.
pub fn days(from: Time, to: Time) -> String {
    let [first, last] = [from, to].map(|time| time.utc().date_naive());
    if first == last { format!("{first} UTC") } else { format!("{first} to {last} UTC") }
}

/// At most `limit` characters. The middle goes, because generated names differ at their ends, and errors end
/// with their cause.
pub fn shorten(text: &str, limit: usize) -> String {
    let length = text.chars().count();
    if length <= limit {
        return text.to_owned();
    }
    let kept = limit.saturating_sub(1);
    let tail = kept * 2 / 5;
    text.chars().take(kept - tail).chain(['…']).chain(text.chars().skip(length - tail)).collect()
}

pub fn user(username: &str) -> Text {
    Text::link(Target::User(username.to_owned()), username)
}

/// Without the prefix that all service accounts share.
pub fn user_in_short(username: &str) -> Text {
    Text::link(Target::User(username.to_owned()), short_user(username))
}

/// Several controllers often share one account, so a workload that is named otherwise comes first.
pub fn short_actor(actor: &Actor) -> String {
    let account = service_account(&actor.user).map(|(_, name)| name);
    match actor.workload.as_ref().filter(|workload| account.is_some_and(|name| name != workload.name)) {
        Some(workload) => format!("{} as {}", workload.name, short_user(&actor.user)),
        None => short_user(&actor.user).to_owned(),
    }
}

pub fn rule(id: &str) -> Text {
    Text::link(Target::Rule(id.to_owned()), id)
}

pub fn confidence(confidence: Confidence) -> Text {
    let (tone, meaning) = match confidence {
        Confidence::Proven => (Tone::Good, "The record shows it directly"),
        Confidence::Correlated => (Tone::Good, "One request fits the name and the time"),
        Confidence::Inferred => (Tone::Warning, "From owners, Events or a cascade"),
        Confidence::Unknown => (Tone::Warning, "The record does not show it"),
    };
    Text::new(Role::Badge(Some(meaning)), confidence.as_str()).toned(tone)
}

pub fn severity(severity: Severity) -> Text {
    match severity {
        Severity::Error => Text::badge(severity, Tone::Bad).strong(),
        Severity::Warning => Text::badge(severity, Tone::Warning),
        Severity::Info => Text::badge(severity, Tone::Faint),
    }
}

pub fn state(state: State) -> Text {
    let tone = match state {
        State::Live => Tone::Good,
        State::Terminating => Tone::Warning,
        State::Gone => Tone::Faint,
    };
    Text::badge(state, tone)
}

pub fn source(source: Source) -> &'static str {
    match source {
        Source::Audit => "audit log",
        Source::Witness => "admission witness",
        Source::Logs => "controller logs",
        Source::Watch | Source::Dump => source.as_str(),
    }
}

/// What an entry of a timeline tells of.
pub fn happening(kind: EntryKind) -> String {
    match kind {
        EntryKind::Stamped => "deletion asked".into(),
        EntryKind::Deleted => "gone".into(),
        EntryKind::Listed => "first seen".into(),
        other => other.as_str().replace('-', " "),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_grouped_in_thousands() {
        let said = [1, 999, 1000, 1_234_567].map(|count| counted(count, "gap"));
        assert_eq!(said, ["1 gap", "999 gaps", "1,000 gaps", "1,234,567 gaps"]);
    }

    #[test]
    fn a_date_is_repeated_only_when_it_changes() {
        let [noon, evening, next] = ["2026-03-01T12:00:00Z", "2026-03-01T19:30:00Z", "2026-03-02T01:00:00Z"]
            .map(|time| time.parse().unwrap());
        assert_eq!(period(noon, evening), "2026-03-01 12:00:00 to 19:30:00 UTC");
        assert_eq!(period(noon, next), "2026-03-01 12:00:00 to 2026-03-02 01:00:00 UTC");
    }

    #[test]
    fn long_names_keep_both_ends() {
        assert_eq!(shorten("orders-restore-7d9f8-x2k4p", 16), "orders-re…-x2k4p");
        assert_eq!(shorten("né", 2), "né");
        assert_eq!(shorten("abc", 0), "…");
    }
}
