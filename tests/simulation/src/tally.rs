//! How often a name was given, since silence would pass every property.

use std::collections::BTreeMap;
use std::fmt;

use crate::evidence::Loss;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Question {
    Deleter,
    /// The first deletion of a cascade, asked of those that followed from it.
    Origin,
    /// Who made a revision, or added or removed a finalizer.
    Author,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    /// How many there were in truth, whether or not the evidence shows them.
    pub asked: u64,
    pub right: u64,
    /// Another was named, for the very reason that the answer gave for doubt.
    pub doubted: u64,
    pub wrong: u64,
}

#[derive(Debug, Default)]
pub struct Tally {
    pub histories: u64,
    pub counts: BTreeMap<(Loss, Question), Counts>,
    pub healthy: u64,
    pub false_warnings: u64,
    /// Warnings from a log alone that had lost requests, in an answer that said it might have.
    pub doubted_warnings: u64,
    pub faulty: u64,
    /// Faults of which the complete evidence gave no warning.
    pub missed: u64,
    pub compared: u64,
    /// Deletions about which less evidence was surer.
    pub surer: u64,
    /// Races that looked like none because a request was lost, of which the answer warned.
    pub lost_rivals: u64,
}

impl Tally {
    pub fn of(&mut self, loss: Loss, question: Question) -> &mut Counts {
        self.counts.entry((loss, question)).or_default()
    }

    /// The sum of two batches.
    pub fn plus(mut self, other: Tally) -> Tally {
        for ((loss, question), Counts { asked, right, doubted, wrong }) in other.counts {
            let own = self.of(loss, question);
            own.asked += asked;
            own.right += right;
            own.doubted += doubted;
            own.wrong += wrong;
        }
        Tally {
            counts: self.counts,
            histories: self.histories + other.histories,
            healthy: self.healthy + other.healthy,
            false_warnings: self.false_warnings + other.false_warnings,
            doubted_warnings: self.doubted_warnings + other.doubted_warnings,
            faulty: self.faulty + other.faulty,
            missed: self.missed + other.missed,
            compared: self.compared + other.compared,
            surer: self.surer + other.surer,
            lost_rivals: self.lost_rivals + other.lost_rivals,
        }
    }

    /// The share that was answered rightly.
    pub fn answered(&self, loss: Loss) -> [f64; 3] {
        [Question::Deleter, Question::Origin, Question::Author].map(|question| {
            self.counts.get(&(loss, question)).map_or(0.0, |it| it.right as f64 / it.asked.max(1) as f64)
        })
    }
}

/// A Markdown table, and the other properties under it.
impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "| Evidence | Deleters | Origins | Authors | Names given | Wrong, with the doubt shown | Wrong |"
        )?;
        writeln!(f, "|---|---|---|---|---|---|---|")?;
        let mut losses: Vec<_> = self.counts.keys().map(|(loss, _)| *loss).collect();
        losses.dedup();
        for loss in losses {
            let sum = |count: fn(&Counts) -> u64| -> u64 {
                self.counts.iter().filter(|((own, _), _)| *own == loss).map(|(_, counts)| count(counts)).sum()
            };
            let (doubted, wrong) = (sum(|it| it.doubted), sum(|it| it.wrong));
            let shares = self.answered(loss).map(|share| format!("{:.1}%", share * 100.0)).join(" | ");
            let given = sum(|it| it.right) + doubted + wrong;
            writeln!(f, "| {} | {shares} | {given} | {doubted} | {wrong} |", loss.describe())?;
        }
        let Tally {
            histories,
            healthy,
            false_warnings,
            doubted_warnings,
            faulty,
            missed,
            compared,
            surer,
            lost_rivals,
            ..
        } = self;
        writeln!(f, "\n{histories} histories")?;
        writeln!(
            f,
            "{healthy} healthy: {false_warnings} warnings, {doubted_warnings} more with the doubt shown"
        )?;
        writeln!(f, "{faulty} with a fault: {missed} without a warning")?;
        writeln!(
            f,
            "{compared} deletions compared: {surer} surer with less evidence, {lost_rivals} more with the doubt shown"
        )
    }
}
