//! What a bundle can answer for.
//!
//! It holds the cluster's whole coverage but only some of its records. So for any other object, silence
//! looks like evidence when it is not, and a request that is missing could shift the blame to one that is there.

use std::sync::Arc;

use kinquest_model::answer::{
    Blame, Check, Confidence, Diffs, ErrorKind, Finding, Impact, Origin, Restore, Search, Shown, Status,
    Stuck, Timeline, Tree, Verdict, Via,
};
use kinquest_model::question::{
    BlameQuestion, DiffQuestion, ImpactQuestion, ObjectQuestion, RestoreQuestion, SearchQuestion,
    SurveyQuestion, TimelineQuestion,
};
use kinquest_model::{AnswerError, Answers, History, Ref, Time, shell_word};
use kinquest_query::Investigator;
use kinquest_query::catalogue::Catalogue;
use serde::{Deserialize, Serialize};

use crate::report::{about, diff_question};

/// The objects whose evidence a bundle holds in full.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Extent(pub(crate) Vec<Life>, #[serde(skip)] Bodies);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Bodies {
    #[default]
    AsRecorded,
    Anonymized,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Life {
    /// `kind[.group]/name`.
    pub(crate) object: String,
    pub(crate) namespace: Option<String>,
    pub(crate) uid: Option<String>,
}

impl Life {
    pub(crate) fn of(object: &Ref) -> Life {
        Life { object: object.target(), namespace: object.namespace.clone(), uid: object.uid.clone() }
    }
}

impl Extent {
    /// The same, where aliases stand for the objects' names and values.
    pub fn anonymized(self) -> Extent {
        Extent(self.0, Bodies::Anonymized)
    }

    fn includes(&self, object: &Ref) -> bool {
        self.0.contains(&Life::of(object))
    }

    fn vouches_for(&self, finding: &Finding) -> bool {
        finding.objects.first().is_some_and(|object| self.includes(object))
    }
}

/// Records, and what it takes to answer from them.
#[derive(Clone)]
pub struct AnswerSource {
    pub history: Arc<dyn History>,
    pub catalogue: Catalogue,
    /// Where the records are a bundle's.
    pub extent: Option<Extent>,
}

impl AnswerSource {
    pub fn answers(&self) -> Arc<dyn Answers> {
        let investigator = Investigator::new(self.history.clone(), self.catalogue.clone());
        match self.extent.clone() {
            Some(extent) => Arc::new(Limited { investigator, extent }),
            None => Arc::new(investigator),
        }
    }
}

struct Limited {
    investigator: Investigator,
    extent: Extent,
}

const PARTIAL: &str = "This bundle holds only the evidence for what it was exported for, so other objects and \
                       requests may be missing.";

const INCOMPLETE: &str = "Changes that this bundle may hold only in part are left out.";

const MOST_OFFERED: usize = 5;

impl Limited {
    /// The store's hints would speak of what was watched, as if the object had never been there.
    fn found<T>(&self, answer: Result<T, AnswerError>) -> Result<T, AnswerError> {
        answer.map_err(|error| match error.kind {
            ErrorKind::NotFound => {
                let offered = self.extent.0.iter().take(MOST_OFFERED).map(|life| {
                    let namespace = life.namespace.as_ref().map(|it| format!(" -n {}", shell_word(it)));
                    format!("it answers for {}{}", shell_word(&life.object), namespace.unwrap_or_default())
                });
                let partial =
                    "this bundle holds only part of the record, so the object may well have existed";
                AnswerError { hints: [partial.to_owned()].into_iter().chain(offered).collect(), ..error }
            }
            _ => error,
        })
    }

    fn caution(&self, object: &Ref, notes: &mut Vec<String>) -> bool {
        let is_outside = !self.extent.includes(object);
        notes.extend(is_outside.then(|| {
            format!("This bundle was not exported for {object}, and may hold only part of its record.")
        }));
        is_outside
    }

    /// Of an object that it answers for, a bundle holds the changes that `diff` gives, and only some before
    /// those. Across a missing revision, one writer would get the blame for another's fields.
    fn whole_since(&self, subject: &ObjectQuestion) -> Result<Option<Time>, AnswerError> {
        let object = self.found(self.investigator.show(subject))?.object;
        if !self.extent.includes(&object) {
            return Ok(Some(Time::MAX));
        }
        let latest = self.investigator.diff(&diff_question(&about(&object, &ObjectQuestion::default())))?;
        Ok(latest.changes.first().filter(|_| latest.truncated).map(|first| first.time))
    }
}

impl Answers for Limited {
    fn why(&self, question: &ObjectQuestion) -> Result<Verdict, AnswerError> {
        let mut verdict = self.found(self.investigator.why(question))?;
        if self.caution(&verdict.object, &mut verdict.notes) {
            verdict.headline =
                format!("{} is {}, as far as this bundle shows", verdict.object, verdict.state);
            verdict.findings.retain(|finding| self.extent.vouches_for(finding));
            verdict.finalizers.iter_mut().for_each(|finalizer| finalizer.handler = None);
            if let Some(deletion) = verdict.deletion.as_mut().filter(|it| it.confidence != Confidence::Proven)
            {
                (deletion.actor, deletion.via, deletion.confidence) =
                    (None, Via::Unknown, Confidence::Unknown);
                let object = verdict.object.clone();
                deletion.origin = Origin { actor: None, chain: vec![object.clone()], object };
                deletion.basis = "the bundle may lack the request that deleted it".into();
                deletion.would_settle = Some("a bundle that is exported for this object".into());
            }
        }
        Ok(verdict)
    }

    fn show(&self, question: &ObjectQuestion) -> Result<Shown, AnswerError> {
        let mut shown = self.found(self.investigator.show(question))?;
        self.caution(&shown.object, &mut shown.notes);
        Ok(shown)
    }

    fn tree(&self, question: &ObjectQuestion) -> Result<Tree, AnswerError> {
        let mut tree = self.found(self.investigator.tree(question))?;
        self.caution(&tree.object, &mut tree.notes);
        Ok(tree)
    }

    fn diff(&self, question: &DiffQuestion) -> Result<Diffs, AnswerError> {
        let DiffQuestion { object, namespace, uid, at, .. } = question.clone();
        let subject = ObjectQuestion { object, namespace, uid, at, stall_after: None };
        let whole = question.field.as_ref().map(|_| self.whole_since(&subject)).transpose()?.flatten();
        let since = question.since.max(whole);
        let mut diffs = self.found(self.investigator.diff(&DiffQuestion { since, ..question.clone() }))?;
        diffs.notes.extend((since > question.since).then(|| INCOMPLETE.into()));
        self.caution(&diffs.object, &mut diffs.notes);
        Ok(diffs)
    }

    fn blame(&self, question: &BlameQuestion) -> Result<Blame, AnswerError> {
        let since = question.since.max(self.whole_since(&question.subject())?);
        let mut blame = self.investigator.blame(&BlameQuestion { since, ..question.clone() })?;
        self.caution(&blame.object, &mut blame.notes);
        blame.notes.extend((blame.truncated && since > question.since).then(|| INCOMPLETE.into()));
        Ok(blame)
    }

    fn impact(&self, question: &ImpactQuestion) -> Result<Impact, AnswerError> {
        let mut impact = self.found(self.investigator.impact(question))?;
        // Another owner, another binding or a running handler may be among what is missing.
        let foreseen = [&mut impact.hangs, &mut impact.lost, &mut impact.broken, &mut impact.recreated];
        foreseen.into_iter().flatten().for_each(|it| it.confidence = it.confidence.min(Confidence::Inferred));
        impact.notes.push(PARTIAL.into());
        Ok(impact)
    }

    fn restore(&self, question: &RestoreQuestion) -> Result<Restore, AnswerError> {
        if self.extent.1 == Bodies::Anonymized {
            let message =
                "this bundle is anonymized, so its objects hold aliases in place of names and values";
            return Err(AnswerError::new(ErrorKind::Invalid, message).hint("ask the store that it is from"));
        }
        let mut restore = self.found(self.investigator.restore(question))?;
        for restored in &restore.restored {
            self.caution(&restored.object, &mut restore.notes);
        }
        restore.notes.push(PARTIAL.into());
        Ok(restore)
    }

    fn timeline(&self, question: &TimelineQuestion) -> Result<Timeline, AnswerError> {
        let mut timeline = self.found(self.investigator.timeline(question))?;
        match &timeline.object {
            Some(object) => drop(self.caution(object, &mut timeline.notes)),
            None => timeline.notes.push(PARTIAL.into()),
        }
        Ok(timeline)
    }

    fn stuck(&self, question: &SurveyQuestion) -> Result<Stuck, AnswerError> {
        let mut stuck = self.investigator.stuck(question)?;
        stuck.problems.retain(|problem| self.extent.vouches_for(&problem.cause));
        stuck.notes.push(PARTIAL.into());
        Ok(stuck)
    }

    fn check(&self, question: &SurveyQuestion) -> Result<Check, AnswerError> {
        let mut check = self.investigator.check(question)?;
        check.findings.retain(|finding| self.extent.vouches_for(finding));
        check.notes.push(PARTIAL.into());
        Ok(check)
    }

    fn search(&self, question: &SearchQuestion) -> Result<Search, AnswerError> {
        let mut found = self.investigator.search(question)?;
        let outside = found.objects.iter_mut().filter(|summary| !self.extent.includes(&summary.object));
        outside.for_each(|summary| summary.deleted_by = None);
        Ok(found)
    }

    fn status(&self) -> Result<Status, AnswerError> {
        let mut status = self.investigator.status()?;
        status.notes.push(PARTIAL.into());
        Ok(status)
    }
}
