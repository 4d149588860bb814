//! Which entry of a timeline an address chooses, and the change that it made.

use std::time::Duration;

use kinquest_model::answer::{Citation, CitationKind, Entry, EntryKind, RequestNote, RevisionDiff, Timeline};
use kinquest_model::question::{DiffQuestion, TimelineQuestion};
use kinquest_model::{Span, Time};
use sha2::{Digest, Sha256};

use super::frame::Frame;
use super::timelines;
use crate::http_error::HttpError;

/// An entry is chosen by its key, or else as the one for a record that a finding cites.
pub(super) const CHOICES: [&str; 4] = ["entry", "near", "request", "version"];

/// How long after a request its revision is looked for.
const LONGEST_DELIVERY: Duration = Duration::from_secs(2);

pub(super) struct Chosen {
    pub index: usize,
    /// The record that the link names is not in this timeline, so this is only the nearest in time.
    pub is_stand_in: bool,
    /// The request that the link names, where the entry is a fold and shows only the first of them.
    pub repeat: Option<Entry>,
    pub change: Option<RevisionDiff>,
}

impl Chosen {
    pub fn manager(&self) -> Option<&str> {
        self.change.as_ref()?.manager.as_deref()
    }

    pub fn request<'a>(&'a self, entry: &'a Entry) -> Option<&'a RequestNote> {
        entry.request.as_ref().or_else(|| self.change.as_ref()?.request.as_ref())
    }
}

/// Names an entry in a link. Unlike its position, this outlasts whatever is recorded later.
pub(super) fn key(entry: &Entry) -> String {
    let Entry { object, kind, summary, resource_version, request, .. } = entry;
    let version = resource_version.as_deref().unwrap_or_default();
    let request = request.as_ref().filter(|_| version.is_empty()).map_or("", |request| &request.audit_id);
    let digest = Sha256::digest(format!("{object}\n{kind}\n{version}\n{request}\n{summary}"));
    format!("{}.{:02x}{:02x}{:02x}", entry.time.micros(), digest[0], digest[1], digest[2])
}

pub(super) async fn choose(
    frame: &Frame,
    question: &TimelineQuestion,
    timeline: &Timeline,
    with_change: bool,
) -> Result<Option<Chosen>, HttpError> {
    let address = &frame.address;
    let wanted = address.get("entry");
    let keyed_time =
        wanted.split_once('.').and_then(|(micros, _)| micros.parse().ok()).map(Time::from_micros);
    let stamp = own_deletion(timeline);
    let (time, wanted) = match (keyed_time.or(address.time("near")?), stamp) {
        (Some(time), _) => (time, wanted.to_owned()),
        (None, Some(stamp)) => (stamp.time, key(stamp)),
        (None, None) => return Ok(None),
    };

    let (request, version) = (address.text("request"), address.text("version"));
    let exact = timeline.entries.iter().position(|entry| entry.time == time && key(entry) == wanted);
    let exact =
        exact.or_else(|| nearest(timeline, time, |it| is_record(it, request.as_ref(), version.as_ref())));
    let repeat = match (exact, &request) {
        (None, Some(request)) => on_its_own(frame, question, time, request).await?,
        _ => None,
    };
    let fold = repeat.as_ref().and_then(|repeat| {
        nearest(timeline, repeat.time, |it| {
            (&it.object, it.kind, &it.actor.as_ref().map(|it| &it.user))
                == (&repeat.object, repeat.kind, &repeat.actor.as_ref().map(|it| &it.user))
                && (it.kind == EntryKind::Changed || it.statement == repeat.statement)
                && span(it).contains(repeat.time)
        })
    });
    let repeat = repeat.filter(|_| fold.is_some());
    let Some(index) = exact.or(fold).or_else(|| nearest(timeline, time, |_| true)) else { return Ok(None) };

    let entry = repeat.as_ref().unwrap_or(&timeline.entries[index]);
    let is_stand_in = exact.or(fold).is_none() && (request.is_some() || !span(entry).contains(time));
    let change = if with_change { change(frame, entry).await? } else { None };
    Ok(Some(Chosen { index, is_stand_in, repeat, change }))
}

/// A request's entry in the timeline that begins with it, where nothing before it can hold it as a repeat.
async fn on_its_own(
    frame: &Frame,
    question: &TimelineQuestion,
    received: Time,
    id: &String,
) -> Result<Option<Entry>, HttpError> {
    let until = question.until.unwrap_or(Time::MAX).min(received + LONGEST_DELIVERY);
    if until < received {
        return Ok(None);
    }
    let question = TimelineQuestion { since: Some(received), until: Some(until), ..question.clone() };
    let timeline = timelines::ask(frame, question).await?;
    Ok(timeline.entries.iter().find(|entry| is_record(entry, Some(id), None)).cloned())
}

/// What an object's view opens on: the moment its deletion was asked for.
fn own_deletion(timeline: &Timeline) -> Option<&Entry> {
    let mut own = timeline.entries.iter().filter(|entry| Some(&entry.object) == timeline.object.as_ref());
    own.find(|entry| matches!(entry.kind, EntryKind::Stamped | EntryKind::Deleted))
}

/// The entry that stands for a cited record.
pub(super) fn cited(timeline: &Timeline, citation: &Citation) -> Option<usize> {
    let request = citation.request.as_ref();
    let is_about_it = |entry: &Entry| citation.object.as_ref() == Some(&entry.object);
    let is_same = |entry: &Entry| {
        let version = citation.resource_version.as_ref().filter(|_| is_about_it(entry));
        is_record(entry, request.map(|request| &request.audit_id), version)
    };
    // Repeats are folded into the first one's entry.
    let is_folded_in = |entry: &Entry| {
        let is_alike = match (citation.kind, &entry.request, request) {
            (CitationKind::Request, Some(own), Some(cited)) => {
                (&own.user, &own.uri, own.code) == (&cited.user, &cited.uri, cited.code)
            }
            (CitationKind::Event, ..) => entry.kind == EntryKind::Event && is_about_it(entry),
            (CitationKind::Log, ..) => entry.kind == EntryKind::Log && is_about_it(entry),
            _ => false,
        };
        is_alike && span(entry).contains(citation.time)
    };
    nearest(timeline, citation.time, is_same).or_else(|| nearest(timeline, citation.time, is_folded_in))
}

fn is_record(entry: &Entry, request: Option<&String>, version: Option<&String>) -> bool {
    entry.request.as_ref().is_some_and(|own| Some(&own.audit_id) == request)
        || (version.is_some() && entry.resource_version.as_ref() == version)
}

fn span(entry: &Entry) -> Span {
    Span::new(entry.time, entry.last.unwrap_or(entry.time))
}

fn nearest(timeline: &Timeline, time: Time, fits: impl Fn(&Entry) -> bool) -> Option<usize> {
    let candidates = timeline.entries.iter().enumerate().filter(|(_, entry)| fits(entry));
    let distance = |end: Time| end.micros().abs_diff(time.micros());
    let ends = |entry: &Entry| distance(entry.time).min(distance(span(entry).to));
    candidates.min_by_key(|(_, entry)| ends(entry)).map(|(index, _)| index)
}

async fn change(frame: &Frame, entry: &Entry) -> Result<Option<RevisionDiff>, HttpError> {
    let is_revision = !matches!(entry.kind, EntryKind::Event | EntryKind::Log | EntryKind::Refused);
    if !is_revision || entry.resource_version.is_none() || entry.object.uid.is_none() {
        return Ok(None);
    }
    let question = DiffQuestion {
        uid: entry.object.uid.clone(),
        resource_version: entry.resource_version.clone(),
        ..DiffQuestion::default()
    };
    let is_gone = entry.kind == EntryKind::Deleted;
    match frame.app.ask(move |answers| answers.diff(&question)).await {
        // An object's disappearance can share its version with the change before it.
        Ok(diffs) => Ok(diffs.changes.into_iter().max_by_key(|it| (it.change == "deleted") == is_gone)),
        // Retention may have dropped the revision since the timeline was drawn.
        Err(refusal) if refusal.status == http::StatusCode::NOT_FOUND => Ok(None),
        Err(refusal) => Err(refusal),
    }
}
