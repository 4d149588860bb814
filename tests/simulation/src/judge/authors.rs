//! Who made each revision, and who added and removed each finalizer.

use kinquest_model::answer::{Actor, RevisionDiff, Verdict};
use kinquest_model::question::{DiffQuestion, ObjectQuestion};
use kinquest_model::{Answers, Change};
use kinquest_query::rows::{FinalizerRow, Subject, Visit};

use super::{Hearing, MAY_LACK, into, target};
use crate::cluster::{Field, Who};
use crate::tally::Question;
use crate::truth::Life;

/// Asking for every life's changes would take most of the time.
const LIVES_ASKED: usize = 3;

impl Hearing<'_> {
    /// `requests` made what `named` is credited with.
    fn author(&mut self, life: &Life, named: Option<&Actor>, requests: &[usize], what: impl Fn() -> String) {
        let Some(named) = named else { return };
        let truth = self.truth;
        let is_other = |request: &&usize| {
            let direct = truth.distribution.username(truth.exchanges[**request].call.by);
            direct != named.user && truth.sender(**request) != named.user
        };
        let others: Vec<_> = requests.iter().filter(is_other).collect();
        if others.is_empty() && !requests.is_empty() {
            return self.right(Question::Author);
        }
        // Writes are matched in order, so one that is lost can shift those around it.
        let lacks_any = life
            .revisions
            .iter()
            .any(|(_, it)| self.lacks(*it) && truth.exchanges[*it].committed > truth.span.from);
        let is_doubted =
            lacks_any && self.notes(life, life.uid.to_string()).iter().any(|note| note.contains(MAY_LACK));
        self.wrong(Question::Author, is_doubted, || {
            format!("author of {} {} is {others:?}, not {}", life.uid, what(), named.user)
        });
    }

    fn is_asked(&self, request: usize) -> bool {
        let exchange = &self.truth.exchanges[request];
        exchange.committed > self.truth.span.from && exchange.call.by != Who::ApiServer
    }

    pub(super) fn finalizers(&mut self) {
        for (event, request) in self.cast().flat_map(|life| &life.revisions) {
            let edits = event.fields.iter().filter(|field| matches!(field, Field::Finalizer(_))).count();
            self.tally.of(self.evidence.loss, Question::Author).asked +=
                if self.is_asked(*request) { edits as u64 } else { 0 };
        }
        let mut rows = Vec::new();
        self.kinquest.finalizers(&Visit::default(), into(&mut rows)).expect("an answer");
        for FinalizerRow { subject, finalizer } in rows {
            let Some(life) = self.life_of(&subject) else { continue };
            let mut stay = life.stay_of(&finalizer.name);
            for (named, verb) in [(&finalizer.added_by, "adding"), (&finalizer.removed_by, "removing")] {
                let request = stay.next();
                if request.is_none_or(|request| self.is_asked(request))
                    || named.as_ref().is_some_and(|it| it.user != "system:apiserver")
                {
                    self.author(life, named.as_ref(), request.as_slice(), || {
                        format!("{verb} {}", finalizer.name)
                    });
                }
            }
        }
    }

    /// `why` is the dearest question, so it is asked of one life. It alone names the creator of a life
    /// that no revision shows.
    pub(super) fn creator(&mut self) {
        let lives: Vec<_> = self.cast().filter(|life| self.is_asked(life.revisions[0].1)).collect();
        let Some(life) = lives.get(self.truth.seed as usize / 12 % lives.len().max(1)) else { return };
        self.tally.of(self.evidence.loss, Question::Author).asked += 1;
        let question = ObjectQuestion { object: Some(target(life)), ..ObjectQuestion::default() };
        let Ok(Verdict { object, created_at: Some(born), created_by, .. }) = self.kinquest.why(&question)
        else {
            return;
        };
        if let Some(life) = self.life_of(&Subject { key: life.key.recorded(), object, born, gone_at: None }) {
            self.author(life, created_by.as_ref(), &[life.revisions[0].1], || "its creation".to_owned());
        }
    }

    pub(super) fn revisions(&mut self) {
        let mut lives: Vec<_> = self.cast().collect();
        let first = self.truth.seed as usize / 12 % lives.len().max(1);
        lives.rotate_left(first);
        for life in lives.into_iter().take(LIVES_ASKED) {
            let asked = life.revisions.iter().filter(|(_, request)| self.is_asked(*request)).count();
            self.tally.of(self.evidence.loss, Question::Author).asked += asked as u64;
            let question = DiffQuestion { uid: Some(life.uid.to_string()), ..DiffQuestion::default() };
            let Ok(diffs) = self.kinquest.diff(&question) else { continue };
            let mut previous = None;
            for change in &diffs.changes {
                let Some(place) = place_of(life, change) else {
                    self.object(format!("revision {} of {} never was", change.resource_version, life.uid));
                    continue;
                };
                let requests = writers(life, previous.replace(place), place, |it| {
                    change.actor.as_ref().is_some_and(|named| named.user == self.truth.sender(it))
                });
                if self.is_asked(requests[0])
                    || change.actor.as_ref().is_some_and(|it| it.user != "system:apiserver")
                {
                    self.author(life, change.actor.as_ref(), &requests, || {
                        format!("v{}", change.resource_version)
                    });
                }
            }
        }
    }
}

fn place_of(life: &Life, change: &RevisionDiff) -> Option<usize> {
    match change.change == Change::Deleted.as_str() {
        true => life.revisions.iter().position(|(event, _)| event.change == Change::Deleted),
        false => life
            .revisions
            .iter()
            .position(|(event, _)| event.state.version.to_string() == change.resource_version),
    }
}

/// The maker of a revision, and the last writer of each field that differs from the revision shown before it.
fn writers(
    life: &Life,
    previous: Option<usize>,
    place: usize,
    is_named: impl Fn(usize) -> bool,
) -> Vec<usize> {
    let (event, maker) = &life.revisions[place];
    let showed_stamp = previous.is_some_and(|previous| life.revisions[previous].0.state.is_stamped());
    if event.change == Change::Deleted && !showed_stamp && !is_named(*maker) {
        // The step from a live object to none is its deletion, however many writes lie in between.
        return Vec::from_iter(life.deletion());
    }
    let changed = match previous {
        Some(previous) if event.change != Change::Deleted => {
            life.revisions[previous].0.state.differences(&event.state)
        }
        _ => Vec::new(),
    };
    let writer = |field| life.revisions[..=place].iter().rfind(|(event, _)| event.fields.contains(field));
    [*maker].into_iter().chain(changed.iter().filter_map(writer).map(|(_, request)| *request)).collect()
}
