//! The answer to `timeline`: a row for each entry.

use kinquest_model::answer::{Entry, EntryKind, Timeline};

use crate::document::{Block, Table, Text, Tone};
use crate::parts::{limits, whereabouts};
use crate::setting::home;
use crate::words::{days, user, user_in_short};
use crate::{Detail, Document, Setting, text};

const TRUNCATED: &str = "Some of it is left out. Raise --limit, or narrow it with --since and --until.";

pub fn timeline(timeline: &Timeline, detail: Detail) -> Document {
    let setting = setting(timeline, detail);
    let title = match (&timeline.object, &timeline.actor) {
        (Some(object), Some(actor)) => format!("What {actor} did to {object} and its family"),
        (Some(object), None) => format!("{object} and its family"),
        (None, Some(actor)) => format!("What {actor} did"),
        (None, None) => "What happened".to_owned(),
    };
    let elsewhere = setting.home.filter(|_| timeline.object.as_ref().and_then(home).is_none());
    let mut document = Document::default();
    document.headline(text![title, elsewhere.map(|namespace| format!(" in namespace {namespace}"))]);
    match timeline.entries.is_empty() {
        true => document.paragraph("Nothing is recorded in that range."),
        false => document.add(Block::Table(table(timeline, &timeline.entries, detail))),
    };
    let truncated = timeline.truncated.then(|| TRUNCATED.to_owned());
    let notes: Vec<String> = truncated.into_iter().chain(timeline.notes.iter().cloned()).collect();
    document.rows(limits(setting, &notes, &timeline.coverage, 3));
    document
}

/// At home in its object's namespace, or else in the one that all entries share.
fn setting(timeline: &Timeline, detail: Detail) -> Setting<'_> {
    let first = timeline.entries.iter().find_map(|entry| entry.object.namespace.as_deref());
    let is_shared = timeline.entries.iter().all(|it| home(&it.object).is_none_or(|own| Some(own) == first));
    let home = timeline.object.as_ref().and_then(home).or(first.filter(|_| is_shared));
    Setting { home, ..Setting::new(detail, &timeline.coverage) }
}

/// These entries of the timeline.
pub fn table(timeline: &Timeline, entries: &[Entry], detail: Detail) -> Table {
    let setting = setting(timeline, detail);
    let is_news =
        |entry: &Entry| entry.actor.as_ref().is_some_and(|own| Some(&own.user) != timeline.actor.as_ref());
    let has_actors = entries.iter().any(is_news);
    let row = |entry: &Entry| {
        let actor = has_actors.then(|| match &entry.actor {
            Some(actor) if setting.is_wide() => user(&actor.user),
            Some(actor) => user_in_short(&actor.user),
            None => "-".into(),
        });
        [
            setting.millis(entry.time).faint(),
            setting.object(&entry.object),
            Text::from(actor).toned(Tone::Accent),
            describe(setting, entry).toned(tone(entry.kind)),
        ]
    };
    let caption = entries.first().zip(entries.last()).map(|(first, last)| days(first.time, last.time));
    Table { caption, ..Table::new(&["Time", "Object", "Actor", "What"], entries.iter().map(row)) }
}

fn describe(setting: Setting, entry: &Entry) -> Text {
    let mut details = Vec::new();
    if entry.count > 1 {
        let until = entry.last.map(|last| text![" until ", setting.seconds(last)]);
        details.push(text![format!("{} times", entry.count), until]);
    }
    if setting.is_wide() {
        details.extend(entry.actor.iter().map(|actor| whereabouts(setting, actor)));
        details.extend(entry.resource_version.iter().map(|version| text!["resourceVersion ", version]));
        details.extend(entry.request.iter().map(|request| text!["audit ID ", &request.audit_id]));
    }
    let details = Some(Text::joined(details, ", ")).filter(|details| !details.is_empty());
    let summary = setting.abridged(&entry.summary, if setting.is_brief() { 160 } else { 300 });
    text![summary, details.map(|details| text![" (", details, ")"])]
}

fn tone(kind: EntryKind) -> Tone {
    match kind {
        EntryKind::Stamped | EntryKind::Deleted => Tone::Bad,
        EntryKind::Refused | EntryKind::Exec => Tone::Warning,
        EntryKind::Created => Tone::Good,
        EntryKind::Listed | EntryKind::Event | EntryKind::Log => Tone::Faint,
        _ => Tone::Plain,
    }
}
