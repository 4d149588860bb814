use kinquest_model::{GroupResource, ObjectKey, Record, Revision, Time};

use super::column::{Row, columns, known};
use super::{About, Definition, Nature, Outline};
use crate::queried_store::{QueriedStore, each};

pub static TABLE: Definition<Revision> = Definition {
    outline: Outline {
        name: "revisions",
        nature: Nature::Logged,
        description: "Each state of each object, once, whichever sources saw it.",
        time: "When it was observed.",
        is_indexed: true,
    },
    about: |revision| About::key(revision.time, &revision.key, &revision.kind, &revision.uid),
    columns: columns! {
        api_version: Text = |revision| known(&revision.api_version), "Such as `apps/v1`.";
        resource_version: Text = |revision| known(&revision.resource_version), "Null for a deletion that was seen without the object.";
        change: Text = |revision| revision.change.as_str(), "`added`, `modified`, `deleted`, or `listed` for a state found in a list or a dump.";
        source: Text = |revision| revision.source.as_str(), "`watch`, `dump` or `audit`.";
        relisted: Boolean = |revision| revision.relisted, "Found by relisting after a gap, so states before it may be missing.";
        since: Time = |revision| revision.since.map(|since| since.max(Time::default())), "For a change that was seen late: it happened between this and `time`. 1970 if that is not known.";
        body: Json = |revision| revision.body.as_ref(), "The object, with Secret values redacted.";
    },
    read: |recording, scan, rows| {
        let mut wanted = recording.scan(scan, rows.needed().contains(&"body"));
        rows.narrow(&mut wanted);
        each(recording.revisions(wanted)?, |revision| Some(rows.push(&masked(recording, revision)?)))
    },
};

pub fn masked(recording: &QueriedStore, revision: Revision) -> Option<Revision> {
    recording.masked(
        revision,
        |record| if let Record::Revision(revision) = record { Some(revision) } else { None },
    )
}

/// The record that a row was made from.
pub fn record(row: &Row) -> Option<Record> {
    let resource = GroupResource::new(row.text("api_group")?, row.text("resource")?);
    let revision = Revision {
        time: row.time("time")?,
        source: row.word("source")?,
        change: row.word("change")?,
        since: row.time("since").map(|since| if since == Time::default() { Time::MIN } else { since }),
        relisted: row.flag("relisted")?,
        key: ObjectKey { resource, namespace: row.string("namespace"), name: row.string("name") },
        api_version: row.string("api_version"),
        kind: row.string("kind"),
        uid: row.string("uid"),
        resource_version: row.string("resource_version"),
        body: row.json("body"),
    };
    Some(revision.into())
}
