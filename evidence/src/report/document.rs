//! What a report is made of, and in which order.

use kinquest_model::answer::{Entry, Timeline};
use kinquest_present::answers::{self, diffs, timeline, verdict};
use kinquest_present::document::{Block, Row, Table, Text};
use kinquest_present::{Detail, Document, Setting, text};

use super::{Case, Overview, Report};
use crate::drawing::{self, Links, Viewport};

/// How much room a form of the report has.
pub(super) struct Room {
    /// None where it has no pictures.
    pub(super) lanes: Option<usize>,
    pub(super) waits: usize,
    pub(super) entries: usize,
    pub(super) changes: usize,
}

impl Report {
    pub(super) fn document(&self, room: &Room) -> Document {
        let mut document = Document::default();
        if let Some(overview) = &self.overview {
            document.section("overview", |section| self.overview(section, overview, room));
        }
        for (number, case) in self.cases.iter().enumerate() {
            document.section("case", |section| case.tell(section, number + 1, room));
        }
        document
    }

    fn overview(&self, document: &mut Document, overview: &Overview, room: &Room) {
        document.add(Block::Heading(1, text![&overview.title]));
        for Case { verdict, .. } in &self.cases {
            let lead = verdict::lead(verdict, Detail::Folded);
            if !lead.0.is_empty() {
                document.section("cause", |section| _ = section.heading(&verdict.headline).append(lead));
            }
        }
        if let Some(check) = &overview.check {
            document
                .section("check", |section| _ = section.append(answers::check(check, Detail::Folded, None)));
        }
        overview.timeline.iter().for_each(|timeline| chronicle(document, timeline, 0, room));
    }
}

impl Case {
    fn tell(&self, document: &mut Document, number: usize, room: &Room) {
        let Case { verdict, .. } = self;
        document.section("verdict", |section| _ = section.append(answers::verdict(verdict, Detail::Folded)));
        chronicle(document, &self.timeline, number, room);
        let picture = room.lanes.and_then(|_| drawing::wait_chain(verdict, &()));
        document.append(verdict::waits(verdict, picture, room.waits)).append(verdict::background(verdict));
        document.section("changes", |section| {
            for of_object in &self.diffs {
                let setting = Setting::new(Detail::Folded, &of_object.coverage);
                let (changes, earlier) = latest(&of_object.changes, room.changes);
                section.fold("", diffs::headline(of_object), |fold| {
                    fold.paragraph(earlier).append(diffs::changes(setting, changes));
                });
            }
        });
    }
}

/// A timeline as a picture, whose marks lead to the rows of the table below it.
fn chronicle(document: &mut Document, timeline: &Timeline, number: usize, room: &Room) {
    let (entries, earlier) = latest(&timeline.entries, room.entries);
    let rows = Rows { anchor: format!("entry-{number}"), first: timeline.entries.len() - entries.len() };
    document.section("timeline", |section| {
        if let Some(most) = room.lanes {
            let picture =
                drawing::timeline(timeline, &Viewport { lanes: 0..most, ..Viewport::default() }, &rows);
            section
                .heading("Timeline")
                .add(Block::Figure(picture))
                .add(Block::Figure(drawing::legend(timeline)));
            let lanes = timeline.lanes.len();
            let cut = (lanes > most).then(|| format!("The first {most} of {lanes} lanes are drawn."));
            let notes = cut.iter().chain(&timeline.notes);
            section.rows(notes.map(|note| Row::new("Note", Text::marked(note))));
        }
        if !entries.is_empty() {
            let table =
                Table { anchor: Some(rows.anchor), ..timeline::table(timeline, entries, Detail::Folded) };
            section.fold("", "The timeline as a table", |fold| {
                _ = fold.paragraph(earlier).add(Block::Table(table))
            });
        }
    });
}

struct Rows {
    anchor: String,
    /// The position of the first entry that has a row.
    first: usize,
}

impl Links for Rows {
    fn entry(&self, index: usize, _: &Entry) -> Option<String> {
        index.checked_sub(self.first).map(|row| format!("#{}-{row}", self.anchor))
    }
}

/// The last `limit` items, and a note where there were more.
fn latest<T>(items: &[T], limit: usize) -> (&[T], Text) {
    let earlier = items.len().saturating_sub(limit);
    let note = (earlier > 0).then(|| format!("{earlier} earlier ones are not listed here."));
    (&items[earlier..], text![note].faint())
}
