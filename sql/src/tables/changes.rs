use std::ops::ControlFlow;
use std::sync::Arc;

use kinquest_model::answer::ErrorKind;
use kinquest_model::question::BlameQuestion;
use kinquest_query::rows::{ChangeRow, Visit};
use serde_json::Value;

use super::column::{columns, known};
use super::{Definition, Nature, Outline, Rows, lives};
use crate::error::Result;
use crate::queried_store::QueriedStore;

pub static TABLE: Definition<ChangeRow> = Definition {
    outline: Outline {
        name: "changes",
        nature: Nature::Derived { ended: "time" },
        description: "Each change to each field, as `kinquest blame` credits it. Events are left out.",
        time: "When the change was observed.",
        is_indexed: true,
    },
    about: |row| lives::about(row.field.seen_at, &row.subject),
    columns: columns! {
        path: Text = |row| &row.field.path, "Such as `spec.containers[name=app].image`.";
        old: Text = |row| row.field.before.as_ref().map(text), "A string as it is, and any other value as JSON. Null where the field was absent.";
        new: Text = |row| row.field.value.as_ref().map(text), "Null where the field was removed.";
        username: Text = |row| row.field.actor.as_ref().map(|actor| &actor.user), "The user whose request wrote it.";
        manager: Text = |row| row.field.manager.as_ref(), "The field manager, which is a name that the client chose.";
        webhook: Text = |row| row.field.webhook.as_ref().map(|webhook| &webhook.name), "The mutating webhook that wrote it.";
        basis: Text = |row| row.field.basis.as_str(), "`request`, `webhook`, `admission`, `manager` or `unknown`.";
        confidence: Text = |row| row.field.confidence.as_str(), "`proven`, `correlated`, `inferred` or `unknown`.";
        since: Time = |row| row.field.since, "For a change that is known only by a range: it happened between this and `time`.";
        resource_version: Text = |row| known(&row.field.resource_version), "With `uid`, joins to `revisions`.";
        audit_id: Text = |row| row.field.request.as_ref().map(|request| &request.audit_id), "Joins to the request in which it was set, whoever set it.";
    },
    read: |recording, scan, rows| {
        let (visit, path) = (lives::visit(scan, rows), scan.filter.only("path"));
        if recording.is_excerpt {
            return vouched(recording, &visit, rows);
        }
        recording.investigator.changes(&visit, scan.filter.span, path.as_deref(), |row| rows.push(&row))
    },
};

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// An excerpt lacks revisions and requests, and only its answers know which changes it can still account for.
fn vouched(recording: &QueriedStore, visit: &Visit, rows: &mut Rows<ChangeRow>) -> Result<()> {
    let mut subjects = Vec::new();
    recording.investigator.objects(visit, |row| {
        subjects.extend(row.subject.object.uid.is_some().then(|| Arc::new(row.subject)));
        ControlFlow::Continue(())
    })?;
    for subject in subjects {
        let (uid, field) = (subject.object.uid.clone(), Some(".".to_owned()));
        let blame = recording.answers.blame(&BlameQuestion { uid, field, ..BlameQuestion::default() });
        match blame {
            Err(error) if error.kind == ErrorKind::NotFound => {}
            blame => {
                rows.extend(blame?.fields.into_iter().filter_map(|field| ChangeRow::of(&subject, field)))
            }
        }
    }
    Ok(())
}
