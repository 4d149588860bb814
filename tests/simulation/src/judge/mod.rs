//! Asks kinquest about a history, and holds its answers against the truth.

mod authors;
mod deletions;

use std::fmt;
use std::ops::ControlFlow;

use kinquest_model::Answers;
use kinquest_model::answer::{Check, Severity, Verdict};
use kinquest_model::question::{ObjectQuestion, SurveyQuestion};
use kinquest_query::Investigator;
use kinquest_query::rows::Subject;

use crate::cluster::Kind;
use crate::evidence::{Evidence, Loss, Setup, States};
use crate::tally::{Question, Tally};
use crate::truth::{Life, Truth};

/// Longer than any wait of a healthy history.
pub const STALL_SECONDS: f64 = 20.0;

#[derive(Clone, Debug)]
pub struct Violation {
    pub seed: u64,
    pub loss: Loss,
    pub what: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "seed {} ({:?}): {}", self.seed, self.loss, self.what)
    }
}

/// The first evidence is complete, and the second is less.
pub fn judge(truth: &Truth, evidence: &[Evidence; 2], tally: &mut Tally) -> Vec<Violation> {
    let mut violations = Vec::new();
    let mut complete = None;
    for evidence in evidence {
        let kinquest = evidence.investigator();
        let mut hearing = Hearing { truth, evidence, kinquest, tally, violations: &mut violations };
        let deletions = hearing.deletions();
        match &complete {
            None => complete = Some(deletions),
            // The witness sees what no log has: the object as each request found it.
            Some(_) if evidence.loss == Loss::Witness => {}
            Some(complete) => hearing.compare(complete, &deletions),
        }
        hearing.finalizers();
        hearing.revisions();
        hearing.creator();
        hearing.warnings();
    }
    tally.histories += 1;
    *if truth.fault.is_some() { &mut tally.faulty } else { &mut tally.healthy } += 1;
    violations
}

struct Hearing<'a> {
    truth: &'a Truth,
    evidence: &'a Evidence,
    kinquest: Investigator,
    tally: &'a mut Tally,
    violations: &'a mut Vec<Violation>,
}

/// Keeps each row of a table.
fn into<Row>(rows: &mut Vec<Row>) -> impl FnMut(Row) -> ControlFlow<()> {
    |row| {
        rows.push(row);
        ControlFlow::Continue(())
    }
}

fn target(life: &Life) -> String {
    format!("{}/{}", life.key.kind.names().2, life.key.name)
}

/// What an answer says where the log may not have the true request.
const MAY_LACK: &str = "may lack";

impl<'a> Hearing<'a> {
    fn object(&mut self, what: String) {
        self.violations.push(Violation { seed: self.truth.seed, loss: self.evidence.loss, what });
    }

    /// The lives that stories are about.
    fn cast(&self) -> impl Iterator<Item = &'a Life> + use<'a> {
        let start = self.truth.span.from;
        let exchanges = &self.truth.exchanges;
        let is_changed =
            move |life: &Life| life.revisions.iter().any(|(_, it)| exchanges[*it].committed > start);
        self.truth.lives.iter().filter(move |life| {
            ![Kind::Lease, Kind::ServiceAccount].contains(&life.key.kind) && is_changed(life)
        })
    }

    /// A life without a UID is the one that its first request met or made.
    fn life_of(&self, subject: &Subject) -> Option<&'a Life> {
        let truth = self.truth;
        if let Some(uid) = &subject.object.uid {
            return truth.lives.iter().find(|life| life.uid.to_string() == *uid);
        }
        let first = truth
            .exchanges
            .iter()
            .find(|it| it.span.from == subject.born && *it.call.key.name == subject.key.name)?;
        truth.life(first.found.as_ref().or(first.events.first().map(|event| &event.state))?.uid)
    }

    /// What `why` says of the limits of its answer. `pick` is a UID, or `@TIME` where the record has none.
    fn notes(&self, life: &Life, pick: String) -> Vec<String> {
        let question =
            ObjectQuestion { uid: Some(pick), object: Some(target(life)), ..ObjectQuestion::default() };
        let said =
            |verdict: Verdict| verdict.notes.into_iter().chain(verdict.deletion.map(|it| it.basis)).collect();
        self.kinquest.why(&question).map(said).unwrap_or_default()
    }

    fn right(&mut self, question: Question) {
        self.tally.of(self.evidence.loss, question).right += 1;
    }

    /// A wrong name is excused only if the answer shows a doubt, and that doubt is what happened.
    fn wrong(&mut self, question: Question, is_doubted: bool, what: impl FnOnce() -> String) {
        let counts = self.tally.of(self.evidence.loss, question);
        if is_doubted {
            counts.doubted += 1;
        } else {
            counts.wrong += 1;
            self.object(what());
        }
    }

    fn lacks(&self, request: usize) -> bool {
        self.evidence.request(request).is_none()
    }

    fn has_unwatched_loss(&self) -> bool {
        let Setup { states, log_gap, lost_server, damage, .. } = self.evidence.setup;
        states != States::Watched && (log_gap.is_some() || lost_server.is_some() || damage > 0.0)
    }

    fn warnings(&mut self) {
        let question = SurveyQuestion { stall_after: Some(STALL_SECONDS), ..SurveyQuestion::default() };
        let Check { mut findings, notes, .. } = self.kinquest.check(&question).expect("an answer");
        findings.retain(|finding| finding.severity > Severity::Info);
        match self.truth.fault {
            // Without a watch, the loss of the request that let an object go makes it seem to hang.
            None if self.has_unwatched_loss() && notes.iter().any(|it| it.contains(MAY_LACK)) => {
                self.tally.doubted_warnings += findings.len() as u64;
            }
            None => {
                self.tally.false_warnings += findings.len() as u64;
                findings
                    .into_iter()
                    .for_each(|it| self.object(format!("warning {}: {}", it.rule, it.summary)));
            }
            Some(fault) if findings.is_empty() && self.evidence.loss == Loss::Nothing => {
                self.tally.missed += 1;
                self.object(format!("missed {fault:?}"));
            }
            Some(_) => {}
        }
    }
}
