//! The questions that a bundle has to be able to answer.

use kinquest_model::answer::{Check, EntryKind, ErrorKind, Timeline};
use kinquest_model::question::{
    BlameQuestion, ObjectQuestion, SearchQuestion, SurveyQuestion, TimelineQuestion,
};
use kinquest_model::{AnswerError, Answers, Ref};
use serde_json::to_string;

use super::Extent;
use super::extent::Life;
use crate::ExportQuestion;
use crate::mask::{Masked, Masker};
use crate::report::{Case, Overview, Report, about, diff_question, distinct, folding, if_recorded, named_by};

/// For one object, the rest of its family comes after those that its verdict names.
const MOST_AROUND_ONE: usize = 50;
const MOST_IN_A_SURVEY: usize = 500;
/// How many verdicts of a wider scope the report tells in full.
const MOST_CASES: usize = 5;

pub(super) struct Inquiry {
    pub(super) report: Report,
    /// The objects that the bundle answers for, the most important first.
    pub(super) extent: Extent,
    /// How many more there were.
    pub(super) left_out: usize,
    /// All that the bundle has to answer as its source does.
    pub(super) questions: Vec<Question>,
}

pub(super) enum Question {
    Why(ObjectQuestion),
    /// Its state, its family, its changes and their authors.
    Object(ObjectQuestion),
    /// All that a report tells of one object.
    Case(ObjectQuestion),
    Timeline(TimelineQuestion),
    Findings(SurveyQuestion),
    Problems(SurveyQuestion),
}

impl Question {
    /// The answer as JSON, which is null where the object is not recorded.
    pub(super) fn put(&self, answers: &dyn Answers) -> Result<String, AnswerError> {
        let text = match self {
            Question::Why(question) => to_string(&if_recorded(answers.why(question))?),
            Question::Object(question) => to_string(&(
                if_recorded(answers.show(question))?,
                if_recorded(answers.tree(question))?,
                if_recorded(answers.diff(&diff_question(question)))?,
                if_recorded(
                    answers.blame(&BlameQuestion { field: Some(".".into()), ..question.clone().into() }),
                )?,
            )),
            Question::Case(question) => to_string(
                &if_recorded(Case::gather(answers, question))?.map(|it| (it.verdict, it.timeline, it.diffs)),
            ),
            Question::Timeline(question) => to_string(&if_recorded(answers.timeline(question))?),
            Question::Findings(question) => to_string(&answers.check(question)?.findings),
            Question::Problems(question) => to_string(&answers.stuck(question)?.problems),
        };
        text.map_err(|error| AnswerError::new(ErrorKind::Failed, error.to_string()))
    }
}

/// Puts the scope's questions to `recorded`. Searches of the whole cluster go to `unrecorded`, since what they
/// pass over is no evidence.
pub(super) fn conduct(
    scope: &ExportQuestion,
    recorded: &dyn Answers,
    unrecorded: &dyn Answers,
) -> Result<Inquiry, AnswerError> {
    let report = report(scope, recorded, unrecorded)?;
    let mut objects: Vec<Ref> = report.overview.iter().flat_map(leading).cloned().collect();
    for case in &report.cases {
        objects.extend(named_by(&case.verdict).into_iter().cloned());
    }
    let overview = report.overview.iter().flat_map(|overview| &overview.timeline);
    let timelines = report.cases.iter().map(|case| &case.timeline).chain(overview);
    objects.extend(timelines.flat_map(|timeline| &timeline.lanes).map(|lane| lane.object.clone()));
    if scope.is_whole_namespace() {
        let (namespace, limit) = (scope.namespace.clone(), Some(MOST_IN_A_SURVEY as u32 + 1));
        let all =
            SearchQuestion { namespace, limit, since: scope.since, until: scope.until, ..Default::default() };
        objects.extend(unrecorded.search(&all)?.objects.into_iter().map(|summary| summary.object));
    }

    let objects = distinct(&objects);
    let most = if scope.is_one_object() { MOST_AROUND_ONE } else { MOST_IN_A_SURVEY };
    let (mut extent, mut questions, asked) = (Extent::default(), Vec::new(), scope.object_question());
    for object in objects.iter().take(most) {
        let question = about(object, &asked);
        if if_recorded(recorded.why(&question))?.is_some() {
            extent.0.push(Life::of(object));
            questions.extend([Question::Why(question.clone()), Question::Object(question)]);
        }
    }
    if scope.is_one_object() {
        // A reader who leaves out the flags should get the store's answer too.
        let plain = ObjectQuestion { at: None, stall_after: None, ..asked.clone() };
        questions.extend((plain != asked).then_some(Question::Case(asked)));
        questions.extend([Question::Case(plain.clone()), Question::Object(plain)]);
    } else {
        questions.extend(report.cases.iter().map(|case| Question::Case(about(&case.verdict.object, &asked))));
        questions.extend((!scope.findings).then(|| Question::Timeline(scope.timeline_question())));
    }
    for question in questions.iter().filter(|question| !matches!(question, Question::Why(_))) {
        question.put(recorded)?;
    }
    questions.push(Question::Findings(scope.survey_question()));
    questions.extend(scope.findings.then(|| Question::Problems(scope.survey_question())));
    Ok(Inquiry { report, extent, left_out: objects.len().saturating_sub(most), questions })
}

pub(super) fn report(
    scope: &ExportQuestion,
    recorded: &dyn Answers,
    unrecorded: &dyn Answers,
) -> Result<Report, AnswerError> {
    // The same path as `why -o markdown`, so that the two print the same.
    let recorded = &Masked::new(recorded, Masker::keeping_values(scope.unmasked));
    if scope.is_one_object() {
        return Ok(Report { overview: None, cases: vec![Case::gather(recorded, &scope.object_question())?] });
    }
    let check: Option<Check> =
        scope.actor.is_none().then(|| unrecorded.check(&scope.survey_question())).transpose()?;
    let timeline: Option<Timeline> =
        (!scope.findings).then(|| recorded.timeline(&scope.timeline_question())).transpose()?;
    let overview = Overview { title: scope.title(), check, timeline };
    let mut cases: Vec<Case> = Vec::new();
    for object in leading(&overview) {
        // One verdict often tells of several findings.
        if cases.len() < MOST_CASES && !cases.iter().any(|case| named_by(&case.verdict).contains(&object)) {
            cases.extend(if_recorded(Case::gather(recorded, &about(object, &scope.object_question())))?);
        }
    }
    Ok(Report { overview: Some(overview), cases })
}

/// What findings are about, the most severe first and their repeats last; then what was deleted, the latest first.
pub(super) fn leading(overview: &Overview) -> Vec<&Ref> {
    let all = overview.check.as_ref().map_or(&[][..], |check| &check.findings);
    let findings = folding::fold(all).into_iter().map(|alike| alike.first).chain(all);
    let entries = overview.timeline.iter().flat_map(|timeline| timeline.entries.iter().rev());
    let deletions = entries.filter(|entry| matches!(entry.kind, EntryKind::Stamped | EntryKind::Deleted));
    distinct(
        findings.filter_map(|finding| finding.objects.first()).chain(deletions.map(|entry| &entry.object)),
    )
}
