//! Masks answers, for when their records are out of reach, as those of a server are.

use std::ops::Deref;
use std::sync::Arc;

use kinquest_model::answer::{
    Blame, Check, Clock, Diffs, Entry, EntryKind, Fact, Impact, Restore, Search, Shown, Status, Stuck,
    Timeline, Tree, Verdict,
};
use kinquest_model::question::{
    BlameQuestion, DiffQuestion, ImpactQuestion, ObjectQuestion, RestoreQuestion, SearchQuestion,
    SurveyQuestion, TimelineQuestion,
};
use kinquest_model::{AnswerError, Answers, Ref, say};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Masker, Place, Walk, facts};
use crate::report::{about, diff_question, distinct, if_recorded, named_by};

/// How many objects are read for the values that one answer may quote.
const MOST_STUDIED: usize = 30;

/// The same answers, without credentials or the values of environment variables and ConfigMaps.
pub fn masked(answers: Arc<dyn Answers>) -> Arc<dyn Answers> {
    Arc::new(Masked::new(answers, Masker::default()))
}

pub(crate) struct Masked<A> {
    inner: A,
    masker: Masker,
}

impl<A: Deref<Target: Answers>> Masked<A> {
    pub(crate) fn new(inner: A, masker: Masker) -> Masked<A> {
        // Numbers would depend on what else had been read.
        masker.0.lock().numberless = true;
        Masked { inner, masker }
    }

    /// Learns the values that these objects have held, so that a message cannot repeat them. Returns their
    /// changes, masked.
    fn study<'a>(&self, objects: impl IntoIterator<Item = &'a Ref>) -> Result<Vec<Diffs>, AnswerError> {
        let mut studied = Vec::new();
        if self.masker.0.lock().keeps_values {
            return Ok(studied);
        }
        for object in distinct(objects).into_iter().take(MOST_STUDIED) {
            let question = about(object, &ObjectQuestion::default());
            let Some(mut diffs) = if_recorded(self.inner.diff(&diff_question(&question)))? else { continue };
            self.masker.walk(|walk| walk.diffs(&mut diffs));
            if diffs.truncated
                && let Some(mut shown) = if_recorded(self.inner.show(&question))?
            {
                self.masker.walk(|walk| walk.shown(&mut shown));
            }
            studied.push(diffs);
        }
        Ok(studied)
    }

    /// For an answer that has single fields of an object, which may repeat the values of others.
    fn study_whole(&self, object: &Ref) -> Result<(), AnswerError> {
        if let Some(mut shown) = if_recorded(self.inner.show(&about(object, &ObjectQuestion::default())))? {
            self.masker.walk(|walk| walk.shown(&mut shown));
        }
        self.study([object]).map(drop)
    }

    /// Masks an answer's facts and objects by `typed`, and then all its other strings.
    fn finish<T: Serialize + DeserializeOwned>(
        &self,
        mut answer: T,
        typed: impl FnOnce(&mut Walk, &mut T),
    ) -> Result<T, AnswerError> {
        self.masker.walk(|walk| {
            walk.spare_names(&answer);
            typed(walk, &mut answer);
            walk.strings(&answer)
        })
    }
}

impl<A: Deref<Target: Answers> + Send + Sync> Answers for Masked<A> {
    fn why(&self, question: &ObjectQuestion) -> Result<Verdict, AnswerError> {
        let verdict = self.inner.why(question)?;
        let family = if_recorded(self.inner.tree(question))?.map(|tree| tree.members).unwrap_or_default();
        let changed = verdict.cause.iter().flat_map(|cause| &cause.change).map(|change| &change.object);
        self.study(changed.chain(named_by(&verdict)).chain(family.iter().map(|member| &member.object)))?;
        self.finish(verdict, |walk, verdict| {
            let clock = Clock::of(&verdict.coverage);
            verdict.cause.iter_mut().for_each(|cause| walk.cause(cause, clock));
            verdict.findings.iter_mut().for_each(|finding| walk.finding(finding, clock));
        })
    }

    fn show(&self, question: &ObjectQuestion) -> Result<Shown, AnswerError> {
        self.finish(self.inner.show(question)?, |walk, shown| walk.shown(shown))
    }

    fn tree(&self, question: &ObjectQuestion) -> Result<Tree, AnswerError> {
        self.finish(self.inner.tree(question)?, |_, _| {})
    }

    fn diff(&self, question: &DiffQuestion) -> Result<Diffs, AnswerError> {
        let diffs = self.inner.diff(question)?;
        if question.field.is_some() {
            self.study_whole(&diffs.object)?;
        }
        self.finish(diffs, |walk, diffs| walk.diffs(diffs))
    }

    fn blame(&self, question: &BlameQuestion) -> Result<Blame, AnswerError> {
        let blame = self.inner.blame(question)?;
        self.study_whole(&blame.object)?;
        self.finish(blame, |walk, blame| {
            walk.state_of(&blame.object, &mut blame.body);
            walk.blamed_fields(blame);
        })
    }

    fn impact(&self, question: &ImpactQuestion) -> Result<Impact, AnswerError> {
        let impact = self.inner.impact(question)?;
        self.study(impact.hangs.iter().flat_map(|hang| hang.because.iter().chain([&hang.object])))?;
        self.finish(impact, |walk, impact| {
            let clock = Clock::of(&impact.coverage);
            // Only these quote the cluster or show a field's value.
            impact.hangs.iter_mut().chain(&mut impact.unjudged).for_each(|it| walk.effect(it, clock));
        })
    }

    fn restore(&self, question: &RestoreQuestion) -> Result<Restore, AnswerError> {
        self.finish(self.inner.restore(question)?, |walk, restore| {
            // Twice, as one manifest may repeat a value of a later one.
            for _ in 0..2 {
                let whole = restore.restored.iter().map(|it| &it.object).zip(&mut restore.manifests);
                let others = restore
                    .unrecoverable
                    .iter_mut()
                    .filter_map(|it| Some((&it.object, it.incomplete.as_mut()?)));
                whole.chain(others).for_each(|(object, manifest)| walk.state_of(object, manifest));
            }
            kinquest_query::withhold(restore);
        })
    }

    fn timeline(&self, question: &TimelineQuestion) -> Result<Timeline, AnswerError> {
        let mut timeline = self.inner.timeline(question)?;
        let quotes = |kind| matches!(kind, EntryKind::Refused | EntryKind::Event | EntryKind::Log);
        let quoted = timeline.entries.iter().filter(|entry| quotes(entry.kind)).map(|entry| &entry.object);
        let studied = self.study(quoted.chain(timeline.lanes.iter().map(|lane| &lane.object)))?;
        let clock = Clock::of(&timeline.coverage);
        if !self.masker.0.lock().keeps_values {
            let is_untyped =
                |entry: &&mut Entry| entry.kind == EntryKind::Changed && entry.statement.is_empty();
            timeline.entries.iter_mut().filter(is_untyped).for_each(|entry| retell(entry, &studied, clock));
        }
        self.finish(timeline, |walk, timeline| {
            timeline.entries.iter_mut().for_each(|it| walk.entry(it, clock))
        })
    }

    fn stuck(&self, question: &SurveyQuestion) -> Result<Stuck, AnswerError> {
        let stuck = self.inner.stuck(question)?;
        self.study(stuck.problems.iter().flat_map(|problem| &problem.cause.objects))?;
        self.finish(stuck, |walk, stuck| {
            let clock = Clock::of(&stuck.coverage);
            for problem in &mut stuck.problems {
                walk.finding(&mut problem.cause, clock);
                problem.root.iter_mut().for_each(|cause| walk.cause(cause, clock));
            }
        })
    }

    fn check(&self, question: &SurveyQuestion) -> Result<Check, AnswerError> {
        let check = self.inner.check(question)?;
        self.study(check.findings.iter().flat_map(|finding| &finding.objects))?;
        self.finish(check, |walk, check| {
            let clock = Clock::of(&check.coverage);
            check.findings.iter_mut().for_each(|finding| walk.finding(finding, clock));
        })
    }

    fn search(&self, question: &SearchQuestion) -> Result<Search, AnswerError> {
        self.inner.search(question)
    }

    fn status(&self) -> Result<Status, AnswerError> {
        self.finish(self.inner.status()?, |_, _| {})
    }
}

/// An earlier server's sentence about a change has no facts and may hold values, so it is made anew.
fn retell(entry: &mut Entry, studied: &[Diffs], clock: Clock) {
    let mut changes =
        studied.iter().filter(|diffs| diffs.object == entry.object).flat_map(|diffs| &diffs.changes);
    let change = changes.find(|change| Some(&change.resource_version) == entry.resource_version.as_ref());
    entry.statement = match change.map_or(&[][..], |change| &change.fields) {
        [] => say!("changed"),
        [only] => say!("{}", only.clone()),
        fields => say!("changed {}", Fact::list(fields.iter().map(|field| &field.path))),
    };
    entry.summary = entry.statement.text(clock);
}

impl Walk<'_> {
    fn shown(&mut self, shown: &mut Shown) {
        self.state_of(&shown.object, &mut shown.body);
    }

    fn state_of(&mut self, object: &Ref, body: &mut Value) {
        let is_config_map = object.kind == "ConfigMap" && object.api_version == "v1";
        facts::redact(body);
        self.object(if is_config_map { Place::ConfigMap } else { Place::Plain }, body);
    }

    fn diffs(&mut self, diffs: &mut Diffs) {
        self.state.spare(&diffs.object);
        // Twice, as one change may repeat the value of a later one.
        for _ in 0..2 {
            diffs
                .changes
                .iter_mut()
                .flat_map(|change| &mut change.fields)
                .for_each(|field| self.change(field));
        }
    }
}
