//! Answers questions from a history.

use std::sync::Arc;
use std::time::Duration;

use kinquest_model::answer::{
    Blame, Check, Diffs, ErrorKind, Impact, Restore, Search, Shown, Status, Stuck, Timeline, Tree, Verdict,
};
use kinquest_model::question::{
    BlameQuestion, DEFAULT_STALL_SECONDS, DiffQuestion, ImpactQuestion, ObjectQuestion, RestoreQuestion,
    SearchQuestion, SurveyQuestion, TimelineQuestion,
};
use kinquest_model::{AnswerError, Answers, GroupResource, History, LifeSummary, Ref, Time, pin};

use crate::answers;
use crate::answers::roots::{Root, RootedDeletion, rooted_deletion, roots};

use crate::catalogue::Catalogue;
use crate::inquiry::Inquiry;
use crate::record::Lookups;
use crate::sitting;

/// Keeps nothing between questions, outside a [`Sitting`](crate::Sitting). Each is answered at the log position at which it was asked.
#[derive(Clone)]
pub struct Investigator {
    history: Arc<dyn History>,
    catalogue: Arc<Catalogue>,
}

impl Investigator {
    pub fn new(history: Arc<dyn History>, catalogue: Catalogue) -> Investigator {
        Investigator { history, catalogue: Arc::new(catalogue) }
    }

    /// Answers from another history, with the same catalogue.
    pub fn over(&self, history: Arc<dyn History>) -> Investigator {
        Investigator { history, catalogue: self.catalogue.clone() }
    }

    pub fn history(&self) -> Arc<dyn History> {
        self.history.clone()
    }

    /// Answers every question at the present log position, on up to so many threads.
    pub fn pinned(&self, threads: usize) -> Result<Investigator, AnswerError> {
        Ok(self.over(pin(&self.history, threads)?))
    }

    /// For each rule and subject, in order. What hangs is grouped as `stuck` groups it. Of the question, only the
    /// stall threshold and the choice of rules count.
    pub fn roots(
        &self,
        findings: &[(String, Ref)],
        question: &SurveyQuestion,
    ) -> Result<Vec<Root>, AnswerError> {
        self.ask(None, question.stall_after, |inquiry| roots(inquiry, findings, question))
    }

    /// The resources that a kind, as kubectl takes it, can mean.
    pub fn resources_of(&self, kind: &str) -> Result<Vec<GroupResource>, AnswerError> {
        self.ask(None, None, |inquiry| Ok(answers::resources(inquiry, kind)?.into_iter().cloned().collect()))
    }

    /// For each life, in order.
    pub fn deletions_of(&self, lives: &[LifeSummary]) -> Result<Vec<Option<RootedDeletion>>, AnswerError> {
        self.ask(None, None, |inquiry| Ok(lives.iter().map(|life| rooted_deletion(inquiry, life)).collect()))
    }

    pub(crate) fn ask<T>(
        &self,
        at: Option<Time>,
        stall_after: Option<f64>,
        answer: impl FnOnce(&Inquiry) -> Result<T, AnswerError>,
    ) -> Result<T, AnswerError> {
        let stall_after =
            Duration::try_from_secs_f64(stall_after.unwrap_or(DEFAULT_STALL_SECONDS)).map_err(|_| {
                AnswerError::new(
                    ErrorKind::Invalid,
                    "the stall threshold must be a number of seconds, zero or more",
                )
            })?;
        let lookups = Lookups::new(pin(&self.history, 1)?, at.unwrap_or(Time::MAX));
        let inquiry = sitting::resume(Inquiry::new(lookups, self.catalogue.clone(), stall_after));
        let answer = answer(&inquiry).map_err(|error| match error.kind {
            ErrorKind::NotFound => {
                inquiry.lookups.caveats().into_iter().fold(error, |error, gap| error.hint(gap.reason))
            }
            _ => error,
        });
        inquiry.lookups.finish(answer)
    }
}

impl Answers for Investigator {
    fn why(&self, question: &ObjectQuestion) -> Result<Verdict, AnswerError> {
        self.ask(question.at, question.stall_after, |inquiry| answers::why(inquiry, question))
    }

    fn show(&self, question: &ObjectQuestion) -> Result<Shown, AnswerError> {
        self.ask(question.at, None, |inquiry| answers::show(inquiry, question))
    }

    fn tree(&self, question: &ObjectQuestion) -> Result<Tree, AnswerError> {
        self.ask(question.at, None, |inquiry| answers::tree(inquiry, question))
    }

    fn diff(&self, question: &DiffQuestion) -> Result<Diffs, AnswerError> {
        self.ask(None, None, |inquiry| answers::diff(inquiry, question))
    }

    fn blame(&self, question: &BlameQuestion) -> Result<Blame, AnswerError> {
        self.ask(question.at, None, |inquiry| answers::blame(inquiry, question))
    }

    fn impact(&self, question: &ImpactQuestion) -> Result<Impact, AnswerError> {
        self.ask(question.at, None, |inquiry| answers::impact(inquiry, question))
    }

    fn restore(&self, question: &RestoreQuestion) -> Result<Restore, AnswerError> {
        // What is in the way is judged at the end of the record, whichever state is brought back.
        self.ask(None, None, |inquiry| answers::restore(inquiry, question))
    }

    fn timeline(&self, question: &TimelineQuestion) -> Result<Timeline, AnswerError> {
        let moment = question.at.filter(|at| question.until.is_some_and(|until| until <= *at));
        self.ask(moment, None, |inquiry| answers::timeline(inquiry, question))
    }

    fn stuck(&self, question: &SurveyQuestion) -> Result<Stuck, AnswerError> {
        self.ask(question.at, question.stall_after, |inquiry| answers::stuck(inquiry, question))
    }

    fn check(&self, question: &SurveyQuestion) -> Result<Check, AnswerError> {
        self.ask(question.at, question.stall_after, |inquiry| answers::check(inquiry, question))
    }

    fn search(&self, question: &SearchQuestion) -> Result<Search, AnswerError> {
        self.ask(question.at, None, |inquiry| answers::search(inquiry, question))
    }

    fn status(&self) -> Result<Status, AnswerError> {
        self.ask(None, None, answers::status)
    }
}
