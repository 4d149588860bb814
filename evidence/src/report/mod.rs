//! The answers that make up a report, and its two forms.

mod document;
mod forms;

use kinquest_model::answer::{Check, Diffs, ErrorKind, Timeline, Verdict};
use kinquest_model::question::{DiffQuestion, ObjectQuestion, TimelineQuestion};
use kinquest_model::{AnswerError, Answers, Ref};
pub(crate) use kinquest_present::folding;

use crate::mask::{Masked, Masker};

/// The object's own changes are followed by those of this many others that its verdict names.
const MOST_OTHERS_DIFFED: usize = 4;

/// A verdict with its timeline and diffs, as Markdown that is ready to paste into an issue.
///
/// The values of environment variables and ConfigMaps are masked. It is a bundle's `report.md`.
pub fn markdown(answers: &dyn Answers, question: &ObjectQuestion) -> Result<String, AnswerError> {
    let case = Case::gather(&Masked::new(answers, Masker::default()), question)?;
    Ok(Report { overview: None, cases: vec![case] }.markdown())
}

pub(crate) struct Report {
    /// For a scope that is wider than one object.
    pub(crate) overview: Option<Overview>,
    pub(crate) cases: Vec<Case>,
}

pub(crate) struct Overview {
    pub(crate) title: String,
    pub(crate) check: Option<Check>,
    pub(crate) timeline: Option<Timeline>,
}

/// All that is told of one object.
pub(crate) struct Case {
    pub(crate) verdict: Verdict,
    pub(crate) timeline: Timeline,
    pub(crate) diffs: Vec<Diffs>,
}

impl Case {
    pub(crate) fn gather(answers: &dyn Answers, question: &ObjectQuestion) -> Result<Case, AnswerError> {
        let verdict = answers.why(question)?;
        let ObjectQuestion { object, namespace, uid, at, .. } = question.clone();
        let timeline =
            TimelineQuestion { object, namespace, uid, at, until: at, ..TimelineQuestion::default() };
        let timeline = answers.timeline(&timeline)?;
        let mut diffs = Vec::new();
        for other in named_by(&verdict).into_iter().take(1 + MOST_OTHERS_DIFFED) {
            let question = diff_question(&about(other, question));
            diffs.extend(if_recorded(answers.diff(&question))?.filter(|diffs| !diffs.changes.is_empty()));
        }
        Ok(Case { verdict, timeline, diffs })
    }
}

/// The verdict's object, and then those that its findings and its wait chain name, each once.
pub(crate) fn named_by(verdict: &Verdict) -> Vec<&Ref> {
    let in_findings = verdict.findings.iter().flat_map(|finding| &finding.objects);
    let blockers = verdict.blockers.iter().map(|blocker| &blocker.object);
    let origins = verdict.deletion.iter().flat_map(|deletion| &deletion.origin.chain);
    distinct([&verdict.object].into_iter().chain(in_findings).chain(blockers).chain(origins))
}

pub(crate) fn distinct<'a>(objects: impl IntoIterator<Item = &'a Ref>) -> Vec<&'a Ref> {
    let mut seen = std::collections::HashSet::new();
    objects.into_iter().filter(|object| seen.insert(*object)).collect()
}

/// The same question about another object.
pub(crate) fn about(object: &Ref, question: &ObjectQuestion) -> ObjectQuestion {
    let (namespace, uid) = (object.namespace.clone(), object.uid.clone());
    ObjectQuestion { object: Some(object.target()), namespace, uid, ..question.clone() }
}

pub(crate) fn diff_question(question: &ObjectQuestion) -> DiffQuestion {
    let ObjectQuestion { object, namespace, uid, at, .. } = question.clone();
    DiffQuestion { object, namespace, uid, at, until: at, ..DiffQuestion::default() }
}

/// An answer may name an object that is known only from a reference to it.
pub(crate) fn if_recorded<T>(answer: Result<T, AnswerError>) -> Result<Option<T>, AnswerError> {
    match answer {
        Err(error) if error.kind != ErrorKind::Failed => Ok(None),
        other => other.map(Some),
    }
}
