//! A finding while a rule puts it together.

use kinquest_model::answer::{Citation, CitationKind, Confidence, Finding, Severity};
use kinquest_model::{Ref, Time};

use crate::case::Case;
use crate::lives::{Life, cite_stamp};
use crate::waits::Stall;

const MAX_OBJECTS: usize = 50;
const MAX_EVIDENCE: usize = 16;

pub struct Draft {
    finding: Finding,
    /// Added to the summary if no other rule explains the wait.
    unexplained: &'static str,
    needs_remedy: bool,
}

/// One log line can mention several objects.
fn is_same_record(a: &Citation, b: &Citation) -> bool {
    a == b || (a.kind == CitationKind::Log && (a.kind, a.time, &a.summary) == (b.kind, b.time, &b.summary))
}

impl From<Finding> for Draft {
    fn from(finding: Finding) -> Draft {
        Draft { finding, unexplained: "", needs_remedy: true }
    }
}

impl Draft {
    /// An error that is still going on, inferred from the objects.
    pub fn new(subject: &Ref, from: Time, summary: String) -> Draft {
        let finding = Finding {
            rule: String::new(),
            severity: Severity::Error,
            confidence: Confidence::Inferred,
            summary,
            objects: vec![subject.clone()],
            evidence: Vec::new(),
            next: Vec::new(),
            from,
            to: None,
            ended_by: None,
            statement: Default::default(),
            steps: Vec::new(),
            symptom: false,
        };
        finding.into()
    }

    /// A finding that lasts as long as a stall does. Once that is over, it takes no advice on ending it.
    pub fn of_stall(case: &Case, life: &Life, stall: &Stall, summary: String) -> Draft {
        let draft = Draft::new(&life.object, stall.from, summary).citing(cite_stamp(life));
        let Some(to) = stall.to else { return draft };
        let draft = draft.ended(Some((to, super::advice::release(case, life, stall))));
        Draft { needs_remedy: false, ..draft.next([super::advice::timeline(&life.object)]) }
    }

    pub fn saying(mut self, summary: String) -> Draft {
        self.finding.summary = summary;
        self
    }

    pub fn severity(mut self, severity: Severity) -> Draft {
        self.finding.severity = severity;
        self
    }

    pub fn confidence(mut self, confidence: Confidence) -> Draft {
        self.finding.confidence = confidence;
        self
    }

    pub fn naming<'a>(mut self, objects: impl IntoIterator<Item = &'a Ref>) -> Draft {
        for object in objects {
            if self.finding.objects.len() < MAX_OBJECTS && !self.finding.objects.contains(object) {
                self.finding.objects.push(object.clone());
            }
        }
        self
    }

    pub fn citing(mut self, citations: impl IntoIterator<Item = Citation>) -> Draft {
        for citation in citations {
            if self.finding.evidence.len() < MAX_EVIDENCE
                && !self.finding.evidence.iter().any(|it| is_same_record(it, &citation))
            {
                self.finding.evidence.push(citation);
            }
        }
        self
    }

    pub fn next(mut self, steps: impl IntoIterator<Item = String>) -> Draft {
        self.finding.next.extend(steps.into_iter().filter(|_| self.needs_remedy));
        self
    }

    /// With when it ended and what ended it, if it has.
    pub fn ended(mut self, end: Option<(Time, String)>) -> Draft {
        (self.finding.to, self.finding.ended_by) = end.unzip();
        self
    }

    pub fn unless_explained(mut self, addition: &'static str) -> Draft {
        self.unexplained = addition;
        self
    }

    pub fn finish(mut self, rule: &str, is_explained: bool) -> Finding {
        self.finding.rule = rule.to_owned();
        self.finding.evidence.sort_by_key(|citation| citation.time);
        if !is_explained {
            self.finding.summary += self.unexplained;
        }
        self.finding
    }
}
