//! Tells once what is found about many objects alike, such as forty that share a missing handler, and picks
//! what to tell first.

use std::collections::HashMap;

use kinquest_model::answer::{Finding, Severity};

use crate::Setting;

/// Findings that differ only in their subject, their times and their counts.
#[derive(Clone, Debug)]
pub struct Alike<'a> {
    pub first: &'a Finding,
    pub others: Vec<&'a Finding>,
}

impl<'a> Alike<'a> {
    pub fn alone(first: &'a Finding) -> Alike<'a> {
        Alike { first, others: Vec::new() }
    }

    pub fn count(&self) -> usize {
        1 + self.others.len()
    }
}

/// In the order of each group's first finding. One without a statement, from an older server, stays alone.
pub fn fold(findings: &[Finding]) -> Vec<Alike<'_>> {
    let (mut groups, mut positions) = (Vec::<Alike>::new(), HashMap::new());
    for finding in findings {
        let subject = finding.objects.first();
        let kind = (&finding.rule, finding.severity, finding.symptom, finding.to.is_some());
        // Facts hold floats, so they are hashed in their serialised form.
        let gist = serde_json::json!(finding.statement.gist(subject)).to_string();
        let key = (kind, subject.map(|subject| &subject.namespace), gist);
        let position = *positions.entry(key).or_insert(groups.len());
        match groups.get_mut(position).filter(|_| !finding.statement.is_empty()) {
            Some(group) => group.others.push(finding),
            None => groups.push(Alike::alone(finding)),
        }
    }
    groups
}

/// [`fold`], unless nothing is to be folded.
pub(crate) fn groups<'a>(setting: Setting, findings: &'a [Finding]) -> Vec<Alike<'a>> {
    if setting.is_wide() { findings.iter().map(Alike::alone).collect() } else { fold(findings) }
}

#[derive(Default)]
pub(crate) struct Picked<'a> {
    pub shown: Vec<Alike<'a>>,
    /// Worth telling, but for room.
    pub surplus: Vec<Alike<'a>>,
    /// Symptoms, and what is less severe than was asked for.
    pub minor: Vec<Alike<'a>>,
}

/// How many groups are kept in sight.
pub(crate) struct Room {
    pub least: Severity,
    pub of_a_rule: usize,
    pub in_all: usize,
}

pub(crate) fn pick<'a>(setting: Setting, groups: Vec<Alike<'a>>, room: Room) -> Picked<'a> {
    let (mut picked, mut told) = (Picked::default(), HashMap::<_, usize>::new());
    for group in groups {
        let finding = group.first;
        let of_its_rule = told.entry((&finding.rule, finding.severity)).or_default();
        if setting.is_wide() {
            picked.shown.push(group);
        } else if finding.symptom || finding.severity < room.least {
            picked.minor.push(group);
        } else if *of_its_rule >= room.of_a_rule || picked.shown.len() >= room.in_all {
            picked.surplus.push(group);
        } else {
            *of_its_rule += 1;
            picked.shown.push(group);
        }
    }
    picked
}
