//! The answer to `check`.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use kinquest_model::answer::{Check, Severity};
use kinquest_model::question::DEFAULT_STALL_SECONDS;

use crate::document::{Block, Text};
use crate::folding::{Picked, Room, groups, pick};
use crate::parts::{cards, finding, limits, unseen};
use crate::words::counted;
use crate::{Detail, Document, Setting};

const ROOM: Room = Room { least: Severity::Warning, of_a_rule: 3, in_all: usize::MAX };

/// `stall_after` is repeated in the commands that it suggests, which would otherwise see no fault.
pub fn check(check: &Check, detail: Detail, stall_after: Option<Duration>) -> Document {
    let setting = Setting::new(detail, &check.coverage);
    let picked = pick(setting, groups(setting, &check.findings), ROOM);
    let mut document = Document::default();
    document.headline(headline(check));
    let mut notes = Vec::new();
    if setting.is_folded() {
        document.section("findings", |section| {
            section.append(cards(setting, &picked.shown));
            finding::the_rest(section, setting, &[&picked.surplus[..], &picked.minor].concat());
        });
    } else {
        let mut asked_about = HashSet::new();
        for group in &picked.shown {
            let mut card = finding::card(setting, group);
            if let Some(subject) = group.first.objects.first().filter(|object| asked_about.insert(*object)) {
                let why = Text::command(format!("kinquest why {}{}", subject.arguments(), flag(stall_after)));
                let next = card.rows.pop_if(|row| row.is_key).unwrap_or_else(|| finding::next([]));
                card.rows.push(next.and(why));
            }
            document.add(Block::Section("finding", Document(vec![Block::Card(card)])));
        }
        notes = not_shown(&picked);
    }
    notes.extend(
        (check.silenced > 0).then(|| format!("--ignore silenced {}.", counted(check.silenced, "finding"))),
    );
    notes.extend(check.notes.iter().cloned());
    document.rows(limits(setting, &notes, &check.coverage, 1));
    document
}

pub fn headline(check: &Check) -> String {
    if let Some(lack) =
        unseen(&check.coverage).filter(|_| check.objects_checked == 0 && check.unlisted.is_empty())
    {
        return format!("Nothing was checked: {lack}");
    }
    let of = |severity| check.findings.iter().filter(|finding| finding.severity == severity).count();
    let faults = [Severity::Error, Severity::Warning].map(|severity| (of(severity), severity.as_str()));
    let faults = Text::listed(faults.iter().filter(|it| it.0 > 0).map(|(count, noun)| counted(*count, noun)));
    let found = if faults.is_empty() { "No faults".into() } else { faults };
    let (opening, limit) = (
        if check.unlisted.iter().any(|it| it.failed) { "Incomplete. " } else { "" },
        if check.unlisted.is_empty() { "" } else { " that could be listed" },
    );
    format!(
        "{opening}{found} in {}{limit}, by {}",
        counted(check.objects_checked, "object"),
        counted(check.rules.len(), "rule")
    )
}

fn flag(stall_after: Option<Duration>) -> String {
    let unusual = stall_after.filter(|after| after.as_secs_f64() != DEFAULT_STALL_SECONDS);
    let written = unusual.map(|after| humantime::format_duration(after).to_string().replace(' ', ""));
    written.map(|after| format!(" --stall-after {after}")).unwrap_or_default()
}

fn not_shown(picked: &Picked) -> Vec<String> {
    let (mut symptoms, mut of_rules) = (0, BTreeMap::<_, usize>::new());
    for group in picked.surplus.iter().chain(&picked.minor) {
        match group.first.symptom {
            true => symptoms += group.count(),
            false => {
                *of_rules.entry((group.first.severity == Severity::Info, &group.first.rule)).or_default() +=
                    group.count()
            }
        }
    }
    let symptoms =
        (symptoms > 0).then(|| format!("{} behind the errors above (-o wide)", counted(symptoms, "stall")));
    let of_rules = of_rules.into_iter().map(|((is_info, rule), count)| match is_info {
        true => format!("{} of {rule} at severity info", counted(count, "finding")),
        false => format!("{} of {rule} (-o wide)", counted(count, "more finding")),
    });
    symptoms.into_iter().chain(of_rules).map(|what| format!("Not shown: {what}.")).collect()
}
