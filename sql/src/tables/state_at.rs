use std::ops::ControlFlow;

use kinquest_model::{Revision, Span, Time};
use kinquest_query::rows::ObjectRow;

use super::column::{columns, known};
use super::{About, Definition, Nature, Outline, lives, revisions};
use crate::queried_store::each;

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
        state: Text = |revision| state(revision), "`live` or `terminating`.";
        finalizers: Texts = |revision| revision.shape().map(|shape| shape.finalizers), "The finalizers that it had.";
        body: Json = |revision| revision.body.as_ref(), "The object, with Secret values redacted.";
    },
    read: |recording, scan, rows| {
        let (at, needed) = (scan.subject.at.unwrap_or(Time::MAX), rows.needed());
        let mut visit = lives::visit(scan, rows);
        visit.filter.alive = Some(Span::instant(at).widened(lives::SKEW));
        let is_read = needed.contains(&"body") || needed.contains(&"finalizers");
        let (mut with_bodies, mut without) = (Vec::new(), Vec::new());
        let mut note = |uid: String, deleted_at: Option<Time>| {
            let may_be_terminating = deleted_at.is_some_and(|deleted| deleted - lives::SKEW <= at);
            let is_read = is_read || (may_be_terminating && needed.contains(&"state"));
            if is_read { &mut with_bodies } else { &mut without }.push(uid);
        };
        match &recording.archived {
            Some(archived) => archived.survivors(&visit.filter, at, note)?,
            // The investigator also knows of disappearances that only a request or a later dump shows.
            None => recording.investigator.objects(&visit, |ObjectRow { subject, deleted_at, .. }| {
                if let Some(uid) = subject.object.uid.filter(|_| subject.gone_at.is_none_or(|gone| gone > at))
                {
                    note(uid, deleted_at);
                }
                ControlFlow::Continue(())
            })?,
        }
        let pages = recording.states(without, at, false)?.chain(recording.states(with_bodies, at, true)?);
        each(Box::new(pages), |seen| Some(rows.push(&revisions::masked(recording, seen)?)))
    },
};

/// A body is left unread only where the deletion was asked for later, or never.
fn state(revision: &Revision) -> Option<&'static str> {
    let deadline = if revision.body.is_some() { revision.shape()?.deadline } else { None };
    Some(deadline.map_or("live", |_| "terminating"))
}
