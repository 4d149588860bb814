//! What was skipped in one file, and where.

use std::collections::BTreeMap;

use super::phrases::Skip;
use super::summary::{PLACES, Summary};

#[derive(Default)]
pub(super) struct Skips(BTreeMap<Skip, (u64, Vec<u64>)>);

impl Skips {
    pub fn add(&mut self, reason: Skip, count: u64, line: u64) {
        let (total, lines) = self.0.entry(reason).or_default();
        *total += count;
        if lines.len() < PLACES && lines.last() != Some(&line) {
            lines.push(line);
        }
    }

    pub fn total(&self) -> u64 {
        self.0.values().map(|(count, _)| count).sum()
    }

    /// Whether none of them says what the file is.
    pub fn are_vague(&self) -> bool {
        self.0.keys().all(|reason| matches!(reason, Skip::Text | Skip::Document))
    }

    pub fn lost_no_object(&self) -> bool {
        self.0.keys().all(|reason| *reason == Skip::Text || reason.is_of_a_field())
    }

    /// A file that gave nothing is reported once, by what it seems to be.
    pub fn report(self, name: &str, gave_nothing: bool, summary: &mut Summary) {
        let whole = match gave_nothing {
            true if self.0.is_empty() => Some(Skip::EmptyFile),
            true if self.0.contains_key(&Skip::KubectlTable) => Some(Skip::KubectlTable),
            true if self.are_vague() => Some(Skip::UnknownFile),
            _ => None,
        };
        if let Some(reason) = whole {
            return summary.skip(reason, 1, [name.to_owned()]);
        }
        for (reason, (count, lines)) in self.0 {
            summary.skip(reason, count, lines.iter().map(|line| format!("{name}:{line}")));
        }
    }
}
