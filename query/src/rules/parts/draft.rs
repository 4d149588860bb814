//! A finding while a rule puts it together. It holds facts, and no English.

use std::rc::Rc;

use kinquest_model::answer::{Citation, CitationKind, Confidence, Mechanism, Severity, Statement, Step};
use kinquest_model::{Ref, Time, say};

use super::advice;
use crate::attribution::{Deed, Hop, Motive, deletion_deed, when_deleted};
use crate::case::Case;
use crate::lives::{Life, cite_stamp};
use crate::waits::Stall;

const MAX_OBJECTS: usize = 50;
const MAX_EVIDENCE: usize = 16;

#[derive(Clone)]
pub struct Draft {
    pub statement: Statement,
    pub severity: Option<Severity>,
    pub confidence: Confidence,
    pub objects: Vec<Ref>,
    pub evidence: Vec<Citation>,
    pub steps: Vec<Step>,
    pub from: Time,
    pub end: Option<(Time, Statement)>,
    /// From the object at the root of the trouble down to the one above the subject. Empty if that is the root.
    pub root: Vec<Hop>,
    /// The write that set it off.
    pub deed: Option<Deed>,
    /// False where it tells of a wait without saying why.
    pub is_cause: bool,
    /// How sure it is as a cause, where that is less than how sure it is as a fact.
    pub doubt: Option<Confidence>,
    /// Said only if no other rule explains the wait.
    pub aside: Option<Statement>,
    pub needs_remedy: bool,
}

/// One log line can mention several objects.
fn is_same_record(a: &Citation, b: &Citation) -> bool {
    a == b || (a.kind == CitationKind::Log && (a.kind, a.time) == (b.kind, b.time))
}

impl Draft {
    /// Something that is still going on, inferred from the objects.
    pub fn new(subject: &Ref, from: Time, statement: Statement) -> Draft {
        Draft {
            statement,
            severity: None,
            confidence: Confidence::Inferred,
            objects: vec![subject.clone()],
            evidence: Vec::new(),
            steps: Vec::new(),
            from,
            end: None,
            root: Vec::new(),
            deed: None,
            is_cause: true,
            doubt: None,
            aside: None,
            needs_remedy: true,
        }
    }

    /// A finding that lasts as long as a stall does. Once that is over, it takes no advice on ending it.
    pub fn of_stall(case: &Case, life: &Life, stall: &Stall, statement: Statement) -> Draft {
        let draft = Draft::new(&life.object, stall.from, statement).citing(cite_stamp(life));
        let Some(to) = stall.to else { return draft };
        let draft = draft.ended(Some((to, advice::release(case, life, stall))));
        Draft { needs_remedy: false, ..draft.next([advice::timeline(&life.object)]) }
    }

    /// An explanation of a deletion.
    pub fn of_motive(case: &Case, life: &Life, motive: Motive) -> Option<Draft> {
        let statement = say!("{} was deleted because {}", &life.object, motive.statement.clone());
        let draft = Draft::new(&life.object, case.deletions.asked_at(life)?, statement)
            .because(motive)
            .ended_with(life);
        Some(draft.citing(case.deletions.cite_deletion(life)).next([advice::timeline(&life.object)]))
    }

    pub fn severity(self, severity: Severity) -> Draft {
        Draft { severity: Some(severity), ..self }
    }

    /// Makes it `info`, for what the record does not show to have done harm.
    pub fn harmless_if(self, is_harmless: bool) -> Draft {
        if is_harmless { self.severity(Severity::Info) } else { self }
    }

    pub fn confidence(self, confidence: Confidence) -> Draft {
        Draft { confidence, ..self }
    }

    /// `correlated` where a request or the handler's own words bear it out.
    pub fn correlated_if(self, is_borne_out: bool) -> Draft {
        self.confidence(if is_borne_out { Confidence::Correlated } else { Confidence::Inferred })
    }

    pub fn naming<'a>(mut self, objects: impl IntoIterator<Item = &'a Ref>) -> Draft {
        for object in objects {
            if self.objects.len() < MAX_OBJECTS && !self.objects.contains(object) {
                self.objects.push(object.clone());
            }
        }
        self
    }

    pub fn citing(mut self, citations: impl IntoIterator<Item = Citation>) -> Draft {
        for citation in citations {
            if self.evidence.len() < MAX_EVIDENCE
                && !self.evidence.iter().any(|it| is_same_record(it, &citation))
            {
                self.evidence.push(citation);
            }
        }
        self
    }

    /// Adds objects to the path from the root, and names them.
    pub fn through(mut self, hops: impl IntoIterator<Item = Hop>) -> Draft {
        for hop in hops {
            self = self.naming([&hop.object]);
            self.root.push(hop);
        }
        self
    }

    /// Notes the write that set it off, and cites it.
    pub fn set_off_by(self, deed: Option<Deed>) -> Draft {
        let citation = deed.as_ref().and_then(|deed| deed.citation.clone());
        Draft { deed: deed.or(self.deed.clone()), ..self }.citing(citation)
    }

    /// Its root is a deletion, or else the first deletion of that one's cascade.
    pub fn after_loss_of(self, case: &Case, lost: &Rc<Life>, mechanism: Mechanism, link: Statement) -> Draft {
        let link = say!("was deleted {}; {}", when_deleted(&case.deletions, lost), link);
        let first = &case.cascades.of(lost)[0];
        let deed = deletion_deed(&case.deletions, first);
        self.through([Hop::new(&lost.object, mechanism, link)])
            .set_off_by(deed)
            .citing(case.deletions.cite_deletion(lost))
    }

    pub fn because(self, motive: Motive) -> Draft {
        self.through(motive.path).set_off_by(motive.deed).citing(motive.evidence)
    }

    pub fn next(mut self, steps: impl IntoIterator<Item = Step>) -> Draft {
        self.steps.extend(steps.into_iter().filter(|_| self.needs_remedy));
        self
    }

    /// With when it ended and what ended it, if it has.
    pub fn ended(self, end: Option<(Time, Statement)>) -> Draft {
        Draft { end, ..self }
    }

    /// It ends when a life goes.
    pub fn ended_with(self, life: &Life) -> Draft {
        self.ended(life.gone_at().map(|gone| (gone, say!("{} went", &life.object))))
    }

    pub fn unless_explained(self, aside: Statement) -> Draft {
        Draft { aside: Some(aside), ..self }
    }

    /// Once it is known whether another rule explains the wait.
    pub fn settled(self, is_explained: bool) -> Draft {
        match is_explained {
            true => Draft { is_cause: false, aside: None, ..self },
            false => Draft { statement: self.statement.and(self.aside), aside: None, ..self },
        }
    }
}
