//! What an import recognised and skipped, and what its evidence cannot show.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use kinquest_model::{ObjectKey, Omission, Record, Request, Span, Time};
use serde::Serialize;

use super::format::Format;
use super::phrases::{Dated, Note, Skip};

/// How many places are named for one reason.
pub(super) const PLACES: usize = 5;

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    /// Files read, those inside archives included.
    pub files: u64,
    /// How many requests, objects or lines came in each format.
    pub formats: BTreeMap<Format, u64>,
    pub requests: u64,
    pub objects: u64,
    pub log_lines: u64,
    /// Those that came more than once, and are counted once above.
    pub repeats: u64,
    /// Records of any kind that the store did not already have.
    pub new_records: u64,
    pub span: Option<Span>,
    /// The cluster's name, or else its provider's identifier.
    pub cluster: Option<String>,
    pub dumps: Vec<DumpTime>,
    pub skipped: Vec<Skipped>,
    /// Input that was turned away whole, or from some point on.
    pub refused: Vec<RefusedInput>,
    pub notes: BTreeSet<Note>,
    /// The object that is most likely to be of interest: one that is terminating, or a late deletion.
    #[serde(skip)]
    pub suggestion: Option<ObjectKey>,
    #[serde(skip)]
    pub(super) interest: Option<(Interest, Time)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Interest {
    DeletedBySystem,
    Deleted,
    Terminating,
}

#[derive(Clone, Debug, Serialize)]
pub struct DumpTime {
    pub name: String,
    pub time: Time,
    pub dated: Dated,
}

#[derive(Clone, Debug, Serialize)]
pub struct Skipped {
    pub reason: Skip,
    pub count: u64,
    /// The first few, as `file` or `file:line`.
    pub places: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct RefusedInput {
    pub name: String,
    pub reason: String,
}

/// What the audit records of an import add up to.
#[derive(Default)]
pub(super) struct Writes {
    with_bodies: bool,
    without_bodies: bool,
}

impl Summary {
    /// Whether any input was in a known format, if only an empty list.
    pub fn recognised_any(&self) -> bool {
        !self.formats.is_empty()
    }

    pub(super) fn skip(&mut self, reason: Skip, count: u64, places: impl IntoIterator<Item = String>) {
        let index = self.skipped.partition_point(|other| other.reason < reason);
        if self.skipped.get(index).is_none_or(|other| other.reason != reason) {
            self.skipped.insert(index, Skipped { reason, count: 0, places: Vec::new() });
        }
        let skipped = &mut self.skipped[index];
        skipped.count += count;
        skipped.places.extend(places.into_iter().take(PLACES - skipped.places.len()));
    }

    pub(super) fn refuse(&mut self, name: &str, reason: impl fmt::Display) {
        const MOST: usize = 100;
        if self.refused.len() < MOST {
            self.refused.push(RefusedInput { name: name.to_owned(), reason: reason.to_string() });
        }
    }

    pub(super) fn suggest(&mut self, key: &ObjectKey, interest: Interest, time: Time) {
        if self.interest < Some((interest, time)) && !key.name.is_empty() {
            (self.suggestion, self.interest) = (Some(key.clone()), Some((interest, time)));
        }
    }

    pub(super) fn count(&mut self, record: &Record, is_repeat: bool, writes: &mut Writes) {
        *match record {
            _ if is_repeat => &mut self.repeats,
            Record::Request(_) => &mut self.requests,
            Record::Revision(_) => &mut self.objects,
            _ => &mut self.log_lines,
        } += 1;
        if let Record::Request(request) = record {
            self.weigh(request, writes);
        }
    }

    fn weigh(&mut self, request: &Request, writes: &mut Writes) {
        self.notes.extend(request.omissions.iter().map(|omission| match omission {
            Omission::Bodies => Note::LostBodies,
            Omission::Query => Note::LostQueries,
            Omission::Impersonation => Note::LostImpersonation,
            Omission::ExactTime => Note::CoarseTimes,
        }));
        if request.failed() || !request.is_write() || !request.subresource.is_empty() {
            return;
        }
        self.notes.extend(request.may_hide_dry_run().then_some(Note::HiddenDryRuns));
        writes.with_bodies |= request.response_body.is_some();
        writes.without_bodies |= request.response_body.is_none();
        if request.is_deletion() && !request.key.resource.is("events") {
            let is_system =
                ["system:serviceaccount:kube-system:", "system:node:", "system:kube-", "system:apiserver"]
                    .iter()
                    .any(|prefix| request.actor().username.starts_with(prefix));
            let interest = if is_system { Interest::DeletedBySystem } else { Interest::Deleted };
            self.suggest(&request.key, interest, request.received);
        }
    }

    pub(super) fn conclude(&mut self, writes: &Writes) {
        let note = match (self.requests > 0, writes.with_bodies, writes.without_bodies) {
            (false, ..) => self.recognised_any().then_some(Note::NoAudit),
            (true, false, false) => Some(Note::NoWrites),
            (true, _, true) if self.objects > 0 => None,
            (true, false, true) => Some(Note::NoState),
            (true, true, true) => Some(Note::SomeWithoutBodies),
            (true, true, false) => None,
        };
        self.notes.extend(note);
    }
}

pub(super) fn widened(span: Option<Span>, more: Span) -> Span {
    span.map_or(more, |span| Span::new(span.from.min(more.from), span.to.max(more.to)))
}
