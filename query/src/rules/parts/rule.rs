//! A rule, and what it has found.

use std::rc::Rc;

use kinquest_model::Ref;
use kinquest_model::answer::{Clock, Finding, Risk, Severity};

use super::draft::Draft;
use crate::case::Case;
use crate::lives::Life;

pub struct Rule {
    /// A public name.
    pub id: &'static str,
    /// Of its findings, unless one says otherwise.
    pub severity: Severity,
    pub role: Role,
    pub check: fn(&Case, &Rc<Life>) -> Vec<Draft>,
    /// What `kinquest explain` prints, in Markdown.
    pub page: &'static str,
}

/// What a rule's findings can be the cause of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It says why a deletion hangs.
    Hang,
    /// The same, but it is dropped where an earlier rule has said why.
    LastResort,
    /// It tells that a deletion hangs, and says why only where the draft is marked as a cause.
    Stall,
    /// It says why an object was deleted, and so bears on all that went with it.
    Deletion,
    /// It tells of some other harm.
    Harm,
    /// The same, from many revisions, so `why` runs it only on the object, its owners and its blockers.
    Churn,
}

#[derive(Clone)]
pub struct Diagnosis {
    pub rule: &'static Rule,
    /// The rule's place in the list.
    pub rank: usize,
    pub severity: Severity,
    pub draft: Rc<Draft>,
}

impl Diagnosis {
    /// The object that it is about.
    pub fn subject(&self) -> &Ref {
        &self.draft.objects[0]
    }

    pub fn is_fault(&self) -> bool {
        self.severity > Severity::Info
    }

    pub fn explains_a_wait(&self) -> bool {
        self.is_fault()
            && matches!(self.rule.role, Role::Hang | Role::LastResort | Role::Stall)
            && self.draft.is_cause
    }

    /// Makes its English.
    pub fn finding(&self, clock: Clock) -> Finding {
        let Draft { statement, confidence, objects, mut evidence, mut steps, from, end, .. } =
            Draft::clone(&self.draft);
        evidence.sort_by_key(|citation| citation.time);
        steps.sort_by_key(|step| step.risk.max(Risk::Change));
        Finding {
            rule: self.rule.id.to_owned(),
            severity: self.severity,
            confidence,
            summary: statement.text(clock),
            objects,
            evidence,
            next: steps.iter().map(|step| step.text(clock)).collect(),
            from,
            to: end.as_ref().map(|(to, _)| *to),
            ended_by: end.map(|(_, by)| by.text(clock)),
            statement,
            steps,
            symptom: false,
        }
    }
}
