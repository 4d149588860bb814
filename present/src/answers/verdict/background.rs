//! The tables that the page and a report give after a verdict.

use kinquest_model::Time;
use kinquest_model::answer::{Blocker, Finalizer, Remark, Verdict};

use super::holds::held_for;
use crate::answers::objects::lives;
use crate::document::{Block, Table, Text, Tone};
use crate::parts::{author, gaps};
use crate::words::{counted, state};
use crate::{Detail, Document, Setting, text};

const MOST_GAPS: usize = 20;
const LONGEST_REMARK: usize = 2000;

fn setting(verdict: &Verdict) -> Setting<'_> {
    Setting::new(Detail::Folded, &verdict.coverage).about(&verdict.object)
}

/// The wait chain, under its `picture` if there is one.
pub fn waits(verdict: &Verdict, picture: Option<String>, most: usize) -> Document {
    let (setting, mut document) = (setting(verdict), Document::default());
    if verdict.blockers.is_empty() {
        return document;
    }
    let (shown, left_out) = setting.fit(&verdict.blockers, most);
    let row = |it: &Blocker| {
        let under = it.finalizer.as_ref().map(Text::name).into();
        [
            setting.object(&it.waited_on_by),
            under,
            setting.object(&it.object),
            state(it.state),
            text![&it.reason],
        ]
    };
    let table = Table::new(&["This", "Under", "Waits for", "State", "Because"], shown.iter().map(row));
    document.section("waits", |section| {
        section.heading("What the deletion waits for");
        if let Some(picture) = picture {
            section.add(Block::Figure(picture));
            section.paragraph(text!["A red frame waits for nothing else: start there."].faint());
        }
        section.fold("blockers", text![counted(verdict.blockers.len(), "wait"), " as a list"], |fold| {
            fold.add(Block::Table(table)).paragraph(setting.left_out(left_out));
        });
    });
    document
}

/// A section each for its finalizers, what controllers said, its namesakes and the gaps, where it has any.
pub fn background(verdict: &Verdict) -> Document {
    let (setting, mut document) = (setting(verdict), Document::default());
    if !verdict.remarks.is_empty() {
        let rows = verdict.remarks.iter().map(|it| remark(setting, it));
        document.section("remarks", |section| {
            section.heading("What controllers said");
            section.add(Block::Table(Table::new(&["Last", "About", "Said", "Who"], rows)));
        });
    }
    if !verdict.finalizers.is_empty() {
        let rows = verdict.finalizers.iter().map(|it| finalizer(setting, it));
        let headings = ["Name", "Added", "Removed", "Held for", "Handler", "Waits for", "If removed by hand"];
        document.section("finalizers", |section| {
            section.heading("Finalizers").add(Block::Table(Table::new(&headings, rows)));
        });
    }
    if !verdict.other_lives.is_empty() {
        document.section("namesakes", |section| {
            section.heading("Other lives of this name").append(lives(setting, &verdict.other_lives));
        });
    }
    if !verdict.coverage.gaps.is_empty() {
        document.section("gaps", |section| {
            gaps(
                section.heading("Gaps that bear on this answer"),
                setting,
                &verdict.coverage.gaps,
                MOST_GAPS,
            );
        });
    }
    document
}

fn finalizer(setting: Setting, finalizer: &Finalizer) -> [Text; 7] {
    let deed = |time: Option<Time>, otherwise: &str, who: Text| {
        Text::joined([time.map_or_else(|| text![otherwise].faint(), |time| setting.millis(time)), who], " ")
    };
    let adder = author(setting, finalizer.added_by.as_ref(), finalizer.manager.as_deref());
    let stalled = finalizer.stalled.then(|| Text::badge("stalled", Tone::Bad));
    let workload = finalizer.handler.as_ref().and_then(|handler| handler.workload.as_ref());
    [
        Text::name(&finalizer.name),
        deed(finalizer.added_at, "before the record", adder),
        deed(finalizer.removed_at, "not seen", author(setting, finalizer.removed_by.as_ref(), None)),
        Text::joined([held_for(finalizer).map(Text::from), stalled], " "),
        workload.map(|workload| setting.object(workload)).into(),
        finalizer.waits_for.as_ref().into(),
        finalizer.leaks.as_ref().into(),
    ]
}

fn remark(setting: Setting, remark: &Remark) -> [Text; 4] {
    let reason =
        text![&remark.reason].strong().toned(if remark.is_problem { Tone::Warning } else { Tone::Plain });
    let times = (remark.count > 1).then(|| text![" (", counted(remark.count, "time"), ")"].faint());
    let speaker = remark.controller.as_deref().or(remark.speaker.as_deref()).unwrap_or("its status");
    [
        setting.seconds(remark.to),
        setting.object(&remark.object),
        text![reason, " ", setting.abridged(&remark.message, LONGEST_REMARK), times],
        Text::joined([text![speaker], remark.reconcile_id.as_ref().map(Text::name).into()], " ").faint(),
    ]
}
