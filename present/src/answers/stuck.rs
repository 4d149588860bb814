//! The answer to `stuck`.

use kinquest_model::answer::{Problem, Risk, Step, Stuck, StuckObject};
use kinquest_model::{Time, spoken};

use crate::document::{Block, Row, Text};
use crate::folding::Alike;
use crate::parts::{cause, finding, limits, unseen};
use crate::words::counted;
use crate::{Detail, Document, Setting, text};

const MOST_PROBLEMS: usize = 20;
const MOST_HELD: usize = 3;
const MOST_HELD_IN_A_FOLD: usize = 100;

pub fn stuck(stuck: &Stuck, detail: Detail) -> Document {
    let mut document = Document::default();
    document.headline(headline(stuck)).append(problems(stuck, detail));
    document.rows(limits(Setting::new(detail, &stuck.coverage), &notes(stuck), &stuck.coverage, 1));
    document
}

pub fn headline(stuck: &Stuck) -> String {
    match stuck.problems.iter().map(|problem| problem.count).sum::<u64>() {
        0 if stuck.unlisted.iter().any(|it| it.failed) => {
            "Cannot tell what is stuck: a list failed".to_owned()
        }
        0 if !stuck.unlisted.is_empty() => "What could be listed is not stuck".to_owned(),
        0 if stuck.terminating_normally > 0 => "Nothing is stuck yet".to_owned(),
        0 => match unseen(&stuck.coverage) {
            Some(lack) => format!("Cannot tell what is stuck: {lack}"),
            None => "Nothing is stuck".to_owned(),
        },
        total => {
            format!("{} stuck, behind {}", counted(total, "object"), counted(stuck.problems.len(), "cause"))
        }
    }
}

pub fn notes(stuck: &Stuck) -> Vec<String> {
    let normal = (stuck.terminating_normally > 0).then(|| {
        let count = counted(stuck.terminating_normally, "object");
        format!("Not counted: {count} terminating for less than the stall threshold, or making progress.")
    });
    normal.into_iter().chain(stuck.notes.iter().cloned()).collect()
}

/// A section for each cause.
pub fn problems(stuck: &Stuck, detail: Detail) -> Document {
    let setting = Setting::new(detail, &stuck.coverage);
    let (shown, left_out) = setting.fit(&stuck.problems, if setting.is_brief() { MOST_PROBLEMS } else { 50 });
    let mut document = Document::default();
    for found in shown {
        document.section("cause", |section| problem(section, setting, found, stuck.at));
    }
    document.paragraph(setting.more(left_out, "smaller causes"));
    document
}

fn problem(section: &mut Document, setting: Setting, problem: &Problem, at: Option<Time>) {
    let setting = problem.objects.first().map_or(setting, |first| setting.about(&first.object));
    let own = Alike::alone(&problem.cause);
    let is_told = problem.root.as_ref().is_some_and(|root| cause::tells(root, own.first));
    let mut rows = Vec::new();
    if let Some(root) = &problem.root {
        rows.extend(cause::rows(setting, root, is_told.then_some(&own)));
    }
    if !is_told {
        section.rows(rows.drain(..)).add(Block::Card(finding::card(setting, &own)));
    }

    let holds = |objects: &[StuckObject], earlier: usize| {
        let left_out = (problem.count as usize).saturating_sub(earlier + objects.len());
        Row::list("Holds", objects.iter().map(|it| held(setting, it, at))).and(setting.left_out(left_out))
    };
    let (shown, _) = setting.fit(&problem.objects, MOST_HELD);
    rows.push(holds(shown, 0));
    // A card that is not brief has the steps.
    if is_told || setting.is_brief() {
        let most = if setting.is_wide() { usize::MAX } else { 1 };
        rows.push(finding::next(finding::steps(setting, own.first).into_iter().take(most)));
    }
    section.rows(rows);
    if is_told {
        let mut further = finding::steps(setting.widened(), own.first);
        let is_in_sight = |step: &Step| step.risk < Risk::LastResort;
        further.drain(..usize::from(own.first.steps.iter().any(is_in_sight)));
        cause::backing(section, setting, &own, further);
    }
    let (others, _) = setting.fit(&problem.objects[shown.len()..], MOST_HELD_IN_A_FOLD);
    if setting.is_folded() && !others.is_empty() {
        section.fold(&format!("{} holds", finding::key(own.first)), "The other objects", |fold| {
            fold.rows([holds(others, shown.len())]);
        });
    }
}

fn held(setting: Setting, held: &StuckObject, at: Option<Time>) -> Text {
    let waited = at.map(|at| format!(" for {}", spoken(at - held.since)));
    let under = (!setting.is_brief() && !held.finalizers.is_empty())
        .then(|| text![", under ", Text::listed(held.finalizers.iter().map(Text::name))]);
    text![setting.located(&held.object), waited, under]
}
