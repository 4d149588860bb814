use std::ops::ControlFlow;

use kinquest_model::{Change, Pick, Revision, Span, Time};
use kinquest_query::rows::Subject;

use super::column::{columns, known};
use super::{About, Definition, Nature, Outline, lives, revisions};
use crate::error::Result;
use crate::queried_store::QueriedStore;

pub static TABLE: Definition<Revision> = Definition {
    outline: Outline {
        name: "state_at",
        nature: Nature::OfTime,
        description: "Every object that is known to have existed at a moment, as it was last seen by then. Events are left out.",
        time: "When that state was observed.",
        is_indexed: true,
    },
    about: |revision| About::key(revision.time, &revision.key, &revision.kind, &revision.uid),
    columns: columns! {
        api_version: Text = |revision| known(&revision.api_version), "Such as `apps/v1`.";
        resource_version: Text = |revision| known(&revision.resource_version), "With `uid`, joins to `revisions`.";
        state: Text = |revision| revision.shape().map(|shape| shape.deadline.map_or("live", |_| "terminating")), "`live` or `terminating`.";
        finalizers: Texts = |revision| revision.shape().map(|shape| shape.finalizers), "The finalizers that it had.";
        body: Json = |revision| revision.body.as_ref(), "The object, with Secret values redacted.";
    },
    read: |recording, scan, rows| {
        let at = scan.subject.at.unwrap_or(Time::MAX);
        let mut visit = lives::visit(scan, rows);
        visit.filter.alive = Some(Span::instant(at).widened(lives::SKEW));
        // The investigator also knows of disappearances that only a request or a later dump shows.
        let mut outcome = Ok(());
        recording.investigator.objects(&visit, |object| match state(recording, &object.subject, at) {
            Ok(seen) => seen.map_or(ControlFlow::Continue(()), |seen| rows.push(&seen)),
            Err(error) => {
                outcome = Err(error);
                ControlFlow::Break(())
            }
        })?;
        outcome
    },
};

fn state(recording: &QueriedStore, life: &Subject, at: Time) -> Result<Option<Revision>> {
    let is_gone = life.gone_at.is_some_and(|gone| gone <= at);
    let Some(uid) = life.object.uid.as_ref().filter(|_| !is_gone) else { return Ok(None) };
    let last = recording.history().revisions(uid, Pick::At(at))?.pop();
    let seen = last.filter(|revision| revision.time <= at && revision.change != Change::Deleted);
    Ok(seen.and_then(|seen| revisions::masked(recording, seen)))
}
