//! The reading commands on an archive.

use std::sync::Arc;

use kinquest_model::answer::{
    Blame, Check, Diffs, ErrorKind, Impact, Restore, Search, Shown, Status, Stuck, Timeline, Tree, Verdict,
};
use kinquest_model::question::{
    BlameQuestion, DiffQuestion, ImpactQuestion, ObjectQuestion, RestoreQuestion, SearchQuestion,
    SurveyQuestion, TimelineQuestion,
};
use kinquest_model::{AnswerError, Answers, Time};
use kinquest_store::Reader;

use super::{Archive, Archived};
use crate::error::{Result, failed};
use crate::queried_store::QueriedStore;

pub struct Investigation {
    pub archive: Archive,
    pub cluster: String,
}

pub fn is_about_an_object(subject: &ObjectQuestion) -> bool {
    subject.object.is_some() || subject.uid.is_some()
}

impl Investigation {
    pub fn extract(
        &self,
        subject: &ObjectQuestion,
        ask: impl Fn(&QueriedStore) -> Result<()>,
    ) -> Result<Reader> {
        let ask = |store: &QueriedStore| ask(store).map(|()| Reader::clone(&store.reader));
        if is_about_an_object(subject) { self.about(subject.at, ask) } else { self.during(subject.at, ask) }
    }

    /// Asks the latest store that has a record of the object.
    fn about<T>(&self, at: Option<Time>, ask: impl Fn(&QueriedStore) -> Result<T>) -> Result<T> {
        let mut answer = Err(failed("the archive is empty"));
        for archived in self.since(at)? {
            answer = archived.refill(&ask);
            if !answer.as_ref().is_err_and(|error| error.kind == ErrorKind::NotFound) {
                return answer;
            }
        }
        let notes = self.notes(at)?;
        answer.map_err(|error| notes.into_iter().fold(error, AnswerError::hint))
    }

    /// What an answer from the store that was recording at a time leaves out.
    fn notes(&self, at: Option<Time>) -> Result<Vec<String>> {
        let stores = self.since(at)?;
        let Some((archived, older)) = stores.split_first() else { return Ok(Vec::new()) };
        let spans = older.iter().filter_map(|archived| archived.ledger.span);
        let earlier = spans
            .map(|it| format!("An earlier store covers {} to {}; ask as of a moment in it.", it.from, it.to));
        Ok(archived.expiry_note()?.into_iter().chain(earlier).collect())
    }

    /// Asks the store that was recording at a time.
    fn during<T>(&self, at: Option<Time>, ask: impl Fn(&QueriedStore) -> Result<T>) -> Result<T> {
        self.since(at)?.first().ok_or_else(|| failed("the archive is empty"))?.refill(ask)
    }

    /// The cluster's stores that had begun by a time, latest first; all of them if none had. It has more than one
    /// where a volume was lost.
    fn since(&self, at: Option<Time>) -> Result<Vec<Arc<Archived>>> {
        let mut stores = self.archive.stores_of(Some(&self.cluster))?;
        stores.sort_by_key(|archived| std::cmp::Reverse(archived.ledger.span.map(|span| span.to)));
        let had_begun =
            |archived: &Arc<Archived>| archived.ledger.span.zip(at).is_none_or(|(span, at)| span.from <= at);
        Ok(stores.split_off(stores.iter().position(had_begun).unwrap_or(0)))
    }
}

impl Answers for Investigation {
    fn why(&self, question: &ObjectQuestion) -> Result<Verdict> {
        self.about(question.at, |store| store.answers.why(question))
    }

    fn show(&self, question: &ObjectQuestion) -> Result<Shown> {
        self.about(question.at, |store| store.answers.show(question))
    }

    fn tree(&self, question: &ObjectQuestion) -> Result<Tree> {
        self.about(question.at, |store| store.answers.tree(question))
    }

    fn diff(&self, question: &DiffQuestion) -> Result<Diffs> {
        self.about(question.at.or(question.until), |store| store.answers.diff(question))
    }

    fn blame(&self, question: &BlameQuestion) -> Result<Blame> {
        self.about(question.at, |store| store.answers.blame(question))
    }

    fn impact(&self, question: &ImpactQuestion) -> Result<Impact> {
        self.during(question.at, |store| store.answers.impact(question))
    }

    fn restore(&self, question: &RestoreQuestion) -> Result<Restore> {
        self.about(question.at, |store| store.answers.restore(question))
    }

    fn timeline(&self, question: &TimelineQuestion) -> Result<Timeline> {
        let ask = |store: &QueriedStore| store.answers.timeline(question);
        match question.since.is_none() && (question.object.is_some() || question.uid.is_some()) {
            true => self.about(question.at.or(question.until), ask),
            false => self.during(question.until, ask),
        }
    }

    fn stuck(&self, question: &SurveyQuestion) -> Result<Stuck> {
        let mut stuck = self.during(question.at, |store| store.answers.stuck(question))?;
        stuck.notes.extend(self.notes(question.at)?);
        Ok(stuck)
    }

    fn check(&self, question: &SurveyQuestion) -> Result<Check> {
        let mut check = self.during(question.at, |store| store.answers.check(question))?;
        check.notes.extend(self.notes(question.at)?);
        Ok(check)
    }

    fn search(&self, question: &SearchQuestion) -> Result<Search> {
        self.during(question.until.or(question.at), |store| store.answers.search(question))
    }

    fn status(&self) -> Result<Status> {
        let archived = self.since(None)?.into_iter().next().ok_or_else(|| failed("the archive is empty"))?;
        let ledger = &archived.ledger;
        let mut status = archived.refill(|store| store.answers.status())?;
        status.cluster = Some(ledger.cluster.clone());
        (status.revisions, status.requests, status.log_lines) =
            (ledger.revisions, ledger.requests, ledger.log_lines);
        (status.objects, status.bytes, status.head) =
            (archived.count_objects()?, ledger.bytes, format!("{}:{}", ledger.through, ledger.head));
        status.notes.extend(self.notes(None)?);
        Ok(status)
    }
}
