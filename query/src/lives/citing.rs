//! Points at the records behind a statement, by their natural keys.

use kinquest_model::Revision;
use kinquest_model::answer::{Citation, CitationKind};

use super::life::Life;

pub fn cite(life: &Life, revision: &Revision, summary: impl Into<String>) -> Citation {
    Citation {
        kind: CitationKind::Revision,
        time: revision.time,
        summary: summary.into(),
        object: Some(life.object.clone()),
        resource_version: Some(revision.resource_version.clone()).filter(|version| !version.is_empty()),
        request: None,
    }
}

/// Its last known state.
pub fn cite_state(life: &Life, summary: impl Into<String>) -> Option<Citation> {
    life.last_turn().map(|turn| cite(life, &turn.revision, summary))
}

pub fn cite_stamp(life: &Life) -> Option<Citation> {
    let turn = life.turns.iter().find(|turn| turn.shape.deadline.is_some())?;
    Some(cite(
        life,
        &turn.revision,
        format!("deletionTimestamp is {}", turn.shape.deadline?.utc().format("%FT%TZ")),
    ))
}
