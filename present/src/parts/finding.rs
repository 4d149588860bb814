//! A finding, its grounds and its next steps, as `why`, `stuck` and `check` all tell them.

use std::time::Duration;

use kinquest_model::answer::{Confidence, Finding, Risk, Step};
use kinquest_model::{Ref, spoken};

use super::evidence;
use crate::document::{Block, Card, Document, Row, Text, Tone};
use crate::folding::Alike;
use crate::{Setting, text, words};

const MOST_INVOLVED: usize = 8;
const MOST_LIKEWISE: usize = 20;
const MOST_IN_A_FOLD: usize = 200;

/// Each group, with its grounds unless the setting is brief.
pub fn cards(setting: Setting, groups: &[Alike]) -> Document {
    Document(groups.iter().map(|group| Block::Card(card(setting, group))).collect())
}

/// The findings that were not kept in sight.
pub(crate) fn the_rest(document: &mut Document, setting: Setting, groups: &[Alike]) {
    document.fold("findings", words::counted(groups.len(), "more finding"), |fold| {
        let (shown, left_out) = setting.fit(groups, MOST_IN_A_FOLD);
        fold.append(cards(setting, shown)).paragraph(setting.left_out(left_out));
    });
}

pub(crate) fn card(setting: Setting, group: &Alike) -> Card {
    let finding = group.first;
    let is_tagged = !setting.is_brief() || finding.confidence < Confidence::Correlated;
    let rows = match setting.is_brief() {
        true => Vec::new(),
        false => [grounds(setting, group), vec![next(steps(setting.widened(), finding))]].concat(),
    };
    Card {
        key: key(finding),
        label: words::severity(finding.severity),
        head: words::rule(&finding.rule).strong(),
        tag: is_tagged.then(|| words::confidence(finding.confidence)).into(),
        summary: setting.said(&finding.statement, &finding.summary),
        asides: [when(setting, finding), repeats(setting, group)]
            .into_iter()
            .filter(|it| !it.is_empty())
            .collect(),
        rows: Row::kept(rows),
    }
}

pub(crate) fn key(finding: &Finding) -> String {
    format!("{} {}", finding.rule, finding.from)
}

pub(crate) fn repeats(setting: Setting, group: &Alike) -> Text {
    setting.more(group.others.len(), "more like it")
}

pub(crate) fn when(setting: Setting, finding: &Finding) -> Text {
    let Finding { from, to, ended_by, .. } = finding;
    let ended_by = ended_by.as_ref().map(|cause| format!(": {cause}"));
    let when = match *to {
        Some(to) if to - *from >= Duration::from_secs(1) => {
            text!["ended at ", setting.seconds(to), " after ", spoken(to - *from), ended_by]
        }
        _ if setting.is_brief() => Text::default(),
        // What was over at once is an event, and its end is no news.
        Some(to) => text!["at ", setting.seconds(to)],
        None => text!["since ", setting.seconds(*from)],
    };
    when.faint()
}

/// The objects and the records behind a group.
pub(crate) fn grounds(setting: Setting, group: &Alike) -> Vec<Row> {
    let finding = group.first;
    let named = |objects: Vec<&Ref>, most| {
        let (shown, left_out) = setting.fit(&objects, most);
        let shown = Text::joined(shown.iter().map(|object| setting.located(object)), ", ");
        Text::joined([shown, setting.left_out(left_out)], " ")
    };
    let subjects = group.others.iter().filter_map(|other| other.objects.first());
    vec![
        Row::new("Involves", named(finding.objects.iter().collect(), MOST_INVOLVED)),
        Row::new("Likewise", named(subjects.collect(), MOST_LIKEWISE)),
        evidence(setting, &finding.evidence, finding.objects.first()),
    ]
}

pub(crate) fn next(steps: impl IntoIterator<Item = Text>) -> Row {
    Row::list("Next", steps).key()
}

pub(crate) fn steps(setting: Setting, finding: &Finding) -> Vec<Text> {
    steps_and_last_resorts(setting, finding).concat()
}

/// An older server sends only sentences, whose risk is not known.
pub(crate) fn steps_and_last_resorts(setting: Setting, finding: &Finding) -> [Vec<Text>; 2] {
    if finding.steps.is_empty() {
        return [finding.next.iter().map(|sentence| Text::marked(sentence)).collect(), Vec::new()];
    }
    [false, true].map(|is_last| {
        let steps = finding.steps.iter().filter(|step| (step.risk == Risk::LastResort) == is_last);
        steps.map(|it| step(setting, it)).collect()
    })
}

pub(crate) fn step(setting: Setting, step: &Step) -> Text {
    let tone = if step.risk >= Risk::Loss { Tone::Warning } else { Tone::Plain };
    let advice = Text::said(&step.statement, setting.clock).toned(tone);
    // The command that forces a finalizer off should not be the easiest to paste.
    let is_held_back = step.risk == Risk::LastResort && !setting.is_wide() && !advice.is_empty();
    match &step.command {
        Some(_) if is_held_back => text![advice, setting.is_brief().then_some("; -o wide says how")],
        command => Text::joined([advice, command.as_ref().map(Text::command).into()], ": "),
    }
}
