//! What is new in an answer that is asked for again and again.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use kinquest_model::answer::{Entry, EntryKind, Finding, Problem, Stuck, StuckObject, Timeline};
use kinquest_model::{Ref, Time};
use serde::Serialize;

use crate::answers::{stuck, timeline};
use crate::document::{Block, Row};
use crate::{Detail, Document, Setting, text};

/// An entry that is this much older than the latest is no longer news.
const LATEST: Duration = Duration::from_secs(60);
const MOST_RELEASED: usize = 10;

/// One object that has become stuck, is stuck for another reason, or is stuck no longer.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StuckChange {
    /// `stuck` or `released`.
    pub change: &'static str,
    pub at: Option<Time>,
    #[serde(flatten)]
    pub held: StuckObject,
    /// Null once it is released.
    pub cause: Option<Finding>,
}

/// The objects that `stuck` last listed, each with the rule of its cause.
#[derive(Default)]
pub struct Watched(BTreeMap<Ref, (String, StuckObject)>);

impl Watched {
    pub fn changes(&mut self, stuck: &Stuck) -> Vec<StuckChange> {
        let (mut before, mut changes) = (std::mem::take(&mut self.0), Vec::new());
        let change = |change, held: &StuckObject, cause| StuckChange {
            change,
            at: stuck.at,
            held: held.clone(),
            cause,
        };
        for Problem { cause, objects, .. } in &stuck.problems {
            for held in objects {
                if before.remove(&held.object).is_none_or(|(rule, _)| rule != cause.rule) {
                    changes.push(change("stuck", held, Some(cause.clone())));
                }
                self.0.insert(held.object.clone(), (cause.rule.clone(), held.clone()));
            }
        }
        for (object, (rule, held)) in before {
            let is_unlisted = |it: &Problem| {
                it.count > it.objects.len() as u64
                    && it.objects.last().is_some_and(|last| last.since <= held.since)
            };
            match stuck.problems.iter().any(|problem| problem.cause.rule == rule && is_unlisted(problem)) {
                true => drop(self.0.insert(object, (rule, held))),
                false => changes.push(change("released", &held, None)),
            }
        }
        changes
    }
}

/// The causes that hold a newly stuck object, and then what was released.
pub fn stuck_changes(now: &Stuck, changes: &[StuckChange], detail: Detail) -> Document {
    let (setting, mut document) = (Setting::new(detail, &now.coverage), Document::default());
    let (held, released): (Vec<_>, Vec<_>) = changes.iter().partition(|change| change.cause.is_some());
    let held: HashSet<&Ref> = held.into_iter().map(|change| &change.held.object).collect();
    let mut news = now.clone();
    for problem in &mut news.problems {
        problem.objects.retain(|it| held.contains(&it.object));
        problem.count = problem.objects.len() as u64;
    }
    news.problems.retain(|problem| problem.count > 0);
    document.headline(text![now.at.map(|at| text![setting.seconds(at), "  "]), stuck::headline(now)]);
    document.append(stuck::problems(&news, detail));
    let (shown, left_out) = setting.fit(&released, MOST_RELEASED);
    let objects = shown.iter().map(|change| setting.located(&change.held.object));
    document
        .rows((!shown.is_empty()).then(|| Row::list("Released", objects).and(setting.left_out(left_out))));
    document
}

/// What tells an entry from others. Its time is not among that, since a better estimate of the clocks moves it.
type Mark = (Ref, EntryKind, Option<String>, Option<String>, String);

fn mark(entry: &Entry) -> Mark {
    let cited = entry.resource_version.clone().or(entry.request.as_ref().map(|it| it.audit_id.clone()));
    // One revision may add or remove several finalizers.
    let is_finalizer = matches!(entry.kind, EntryKind::FinalizerAdded | EntryKind::FinalizerRemoved);
    let words = if is_finalizer || cited.is_none() { entry.summary.clone() } else { String::new() };
    (entry.object.clone(), entry.kind, cited, entry.actor.as_ref().map(|actor| actor.user.clone()), words)
}

/// The entries of a timeline that have been told.
#[derive(Default)]
pub struct Followed {
    told: BTreeMap<Mark, Time>,
    /// Those that the last answer was the first to have.
    pending: HashSet<Mark>,
    latest: Option<Time>,
}

impl Followed {
    pub fn after(first: &Timeline) -> Followed {
        let told = first.entries.iter().map(|entry| (mark(entry), entry.time)).collect();
        // What the limit left out of the first answer is not new.
        let latest = first.entries.last().map(|entry| entry.time).max(first.coverage.to);
        let latest =
            latest.max(first.entries.first().filter(|_| first.truncated).map(|entry| entry.time + LATEST));
        Followed { told, latest, ..Followed::default() }
    }

    /// From when to ask. It leaves room for a run of repeats to be folded as it was.
    pub fn since(&self) -> Option<Time> {
        self.latest.map(|latest| latest - LATEST * 2)
    }

    /// An entry is told once two answers agree on it, which gives the audit log time to name its actor. If that
    /// comes later still, it is told again.
    pub fn news(&mut self, timeline: &Timeline) -> Vec<Entry> {
        let (pending, mut news) = (std::mem::take(&mut self.pending), Vec::new());
        for entry in timeline.entries.iter().filter(|it| Some(it.time + LATEST) >= self.latest) {
            let mark = mark(entry);
            if pending.contains(&mark) && self.told.insert(mark.clone(), entry.time).is_none() {
                news.push(entry.clone());
            } else if !self.told.contains_key(&mark) {
                self.pending.insert(mark);
            }
        }
        self.latest = self.latest.max(news.last().map(|entry| entry.time));
        let since = self.since();
        self.told.retain(|_, time| Some(*time) >= since);
        news
    }
}

/// More rows for a timeline that has been printed.
pub fn timeline_rows(whole: &Timeline, entries: &[Entry], detail: Detail) -> Document {
    let mut table = timeline::table(whole, entries, detail);
    table.caption = Some(String::new());
    Document(vec![Block::Table(table)])
}
