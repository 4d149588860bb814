//! A list of lives, as a search finds them.

use kinquest_model::answer::{ObjectSummary, Search};

use crate::document::{Block, Row, Table, Target, Text};
use crate::words::{state, user_in_short};
use crate::{Detail, Document, Setting};

const TRUNCATED: &str = "These are the latest. Narrow the list with -n or -l, or use `kinquest sql`.";

pub fn objects(found: &Search, detail: Detail) -> Document {
    let mut document = lives(Setting::dated(detail), &found.objects);
    document.rows(found.next_offset.map(|_| Row::new("Note", Text::marked(TRUNCATED))));
    document
}

/// Without a UID, only a time tells one life of a name from another. The next may begin as this one ends.
pub fn target(life: &ObjectSummary) -> Target {
    let alive = life.created_at.or(life.deleted_at.or(life.gone_at).map(|end| end.shifted(-1)));
    match alive.filter(|_| life.object.uid.is_none()) {
        Some(time) => Target::Life(life.object.clone(), time),
        None => Target::Object(life.object.clone()),
    }
}

pub fn lives(setting: Setting, lives: &[ObjectSummary]) -> Document {
    let is_mixed = lives.iter().any(|life| life.object.kind != lives[0].object.kind);
    let row = |life: &ObjectSummary| {
        let object = &life.object;
        // Only its successor shows that it went, so the time is the latest that it can have been.
        let by = if object.uid.is_none() && life.deleted_by.is_none() { "by " } else { "" };
        [
            (is_mixed || setting.is_folded()).then_some(&object.kind).into(),
            object.namespace.as_ref().into(),
            Text::link(target(life), &object.name),
            Text::from(object.uid.as_ref().filter(|_| !setting.is_brief()).map(Text::name)).faint(),
            state(life.state),
            life.created_at.map(|time| setting.seconds(time)).into(),
            life.deleted_at
                .or(life.gone_at)
                .map(|time| Text::joined([by.into(), setting.seconds(time)], ""))
                .into(),
            life.deleted_by.as_deref().map(user_in_short).into(),
        ]
    };
    let headings = ["Kind", "Namespace", "Name", "UID", "State", "Created (UTC)", "Deleted", "By"];
    Document(vec![Block::Table(Table::new(&headings, lives.iter().map(row)))])
}
