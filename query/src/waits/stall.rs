//! Tells a deletion that hangs from one that is making progress.

use std::collections::HashSet;
use std::rc::Rc;
use std::time::Duration;

use kinquest_model::answer::{Fact, State, Statement};
use kinquest_model::{Pick, Revision, Span, Time, say};

use super::chain::MAX_BLOCKERS;
use super::direct::{Waits, awaits_kubelet};
use crate::lives::{Life, LifeId, Turn, last_holds, stages};
use crate::memo::Memo;
use crate::record::{Chronicle, MAX_RELATIVES, SECOND, holes, is_built_in};

/// A deletion that made no progress for longer than the threshold.
pub struct Stall {
    /// The deadline.
    pub from: Time,
    /// When nothing held it any more; `None` while it lasts.
    pub to: Option<Time>,
    /// The last moment at which it is known to have hung.
    pub moment: Time,
    /// The moment at which it became a stall.
    pub onset: Time,
    /// Those that stalled. Empty for a pod that only its kubelet keeps.
    pub finalizers: Vec<String>,
}

impl Stall {
    pub fn span(&self) -> Span {
        Span::new(self.from, self.to.unwrap_or(self.moment))
    }

    /// The first explanation that there is of each finalizer, at any of its [`Stall::moments`].
    pub fn explain<T>(&self, explain: impl Fn(&String, Time) -> Option<T>) -> Vec<T> {
        self.finalizers
            .iter()
            .filter_map(|name| self.moments().into_iter().find_map(|at| explain(name, at)))
            .collect()
    }

    /// When to look for its cause. What ended a stall has often mended the cause a little before, so the
    /// last moment of one that is over comes second.
    pub fn moments(&self) -> Vec<Time> {
        if self.to.is_some() { vec![self.onset, self.moment] } else { vec![self.moment] }
    }
}

/// The times at which a wait moved on.
#[derive(Default)]
struct Progress {
    /// When each thing that it waited for went.
    removals: Vec<Time>,
    /// While a pod that it waits for was within its grace period.
    graces: Vec<Span>,
    /// When its status, or that of something that it waits for, reached a new stage.
    stages: Vec<Span>,
}

/// The namespace controller sleeps for half of what it expects a deletion to take: a pod's grace period,
/// or 15 s for finalizers.
fn namespace_controller_rest(content: &Life) -> Option<Span> {
    let grace = content.turns.iter().map(|turn| turn.shape.grace).max().unwrap_or_default();
    let until = (content.stamped? + grace / 2).max(content.gone_at()? + Duration::from_millis(7_500));
    Some(Span::new(content.stamped?.max(content.gone_at()?), until + SECOND))
}

pub struct Stalls {
    record: Rc<Chronicle>,
    waits: Rc<Waits>,
    /// How long a wait may last before it is a stall.
    stall_after: Duration,
    stalls: Memo<LifeId, Option<Rc<Stall>>>,
    stages: Memo<LifeId, Rc<[Span]>>,
}

impl Stalls {
    pub fn new(record: Rc<Chronicle>, waits: Rc<Waits>, stall_after: Duration) -> Stalls {
        Stalls { record, waits, stall_after, stalls: Memo::default(), stages: Memo::default() }
    }

    pub fn of(&self, life: &Rc<Life>) -> Option<Rc<Stall>> {
        let from = life.deadline().filter(|from| life.until - *from >= self.stall_after)?;
        self.stalls.get(&life.id, || {
            let mut stalled: Vec<(String, Time, Option<Time>)> = Vec::new();
            for hold in last_holds(life)
                .iter()
                .filter(|hold| hold.held(life).is_some_and(|held| held >= self.stall_after))
            {
                let span = Span::new(from, hold.until.unwrap_or(life.until));
                let progress = self.progress(life, hold.name, span);
                // A pause that is over is still an episode, but progress since then means that it no longer hangs.
                let pause = self.pauses(&progress, span).into_iter().last();
                let ended = |pause: &Span| {
                    if pause.to < span.to && hold.until.is_none() { Some(pause.to) } else { hold.until }
                };
                stalled.extend(
                    pause.map(|pause| (hold.name.to_owned(), pause.from + self.stall_after, ended(&pause))),
                );
            }
            let unconfirmed = from + self.stall_after;
            if stalled.is_empty() && !awaits_kubelet(life, unconfirmed) {
                return None;
            }
            let to = match stalled.is_empty() {
                true => life.gone.map(|gone| gone.from),
                false => stalled
                    .iter()
                    .map(|(_, _, to)| *to)
                    .collect::<Option<Vec<_>>>()
                    .and_then(|ends| ends.into_iter().max()),
            };
            let onset = stalled.iter().map(|(_, onset, _)| *onset).min().unwrap_or(unconfirmed);
            let moment = to.map_or(life.until, |to| (to - SECOND).max(onset.min(to.shifted(-1))));
            let finalizers = stalled.into_iter().map(|(name, ..)| name).collect();
            Some(Rc::new(Stall { from, to, moment, onset: onset.min(moment), finalizers }))
        })
    }

    fn progress(&self, life: &Life, finalizer: &str, span: Span) -> Progress {
        let mut progress = Progress { stages: self.stages(life).to_vec(), ..Progress::default() };
        let mut seen: HashSet<LifeId> = HashSet::from([life.id.clone()]);
        let mut pending: Vec<_> =
            self.waits.awaited(life, finalizer, span).into_iter().map(|it| it.on).collect();
        if life.is("namespaces") && pending.iter().all(|on| on.state_at(span.to) != State::Terminating) {
            progress.graces.extend(pending.iter().filter_map(|on| namespace_controller_rest(on)));
        }
        let mut followed = 0;
        while let Some(on) = pending.pop() {
            // What is made again and again does not make a wait any shorter.
            if on.born > span.from || on.asked.is_none() || !seen.insert(on.id.clone()) {
                continue;
            }
            progress.removals.extend(on.gone_at().filter(|gone| span.contains(*gone)));
            let grace = on.stamped.zip(on.deadline()).filter(|_| on.is("pods"));
            progress
                .graces
                .extend(grace.map(|(stamped, deadline)| Span::new(stamped, deadline.min(on.until))));
            // One that went within the threshold has shown all its progress by going.
            let is_lasting =
                on.stamped.is_some_and(|stamped| on.gone.is_none() || on.until - stamped >= self.stall_after);
            if followed < MAX_BLOCKERS && is_lasting {
                followed += 1;
                progress.stages.extend(self.stages(&on).iter());
                let below =
                    last_holds(&on).into_iter().flat_map(|hold| self.waits.awaited(&on, hold.name, span));
                pending.extend(below.map(|it| it.on));
            }
        }
        progress
    }

    /// When a custom object's status reached a stage that it had not been at since its stamp.
    fn stages(&self, life: &Life) -> Rc<[Span]> {
        const MOST: usize = 100;
        let stamp = life.turns.iter().find(|turn| turn.shape.deadline.is_some());
        let has_changed = |stamp: &&Turn| {
            life.last_turn()
                .is_some_and(|last| last.time() > stamp.time() && last.body()["status"].is_object())
        };
        let Some(stamp) = stamp.filter(has_changed).filter(|_| !is_built_in(&life.key.resource)) else {
            return Rc::from([]);
        };
        self.stages.get(&life.id, || {
            let revisions = self
                .record
                .revisions(&life.id, Pick::Within { span: Span::new(stamp.time(), life.until), limit: MOST });
            let mut reached = HashSet::new();
            let mut is_new = |it: &Revision| {
                let before = reached.len();
                reached.extend(it.body.iter().flat_map(|body| stages(&body.value())));
                reached.len() > before
            };
            let mut found: Vec<_> = revisions
                .iter()
                .enumerate()
                .filter(|(position, it)| is_new(it) && *position > 0)
                .map(|(_, it)| Span::instant(it.time))
                .collect();
            // What was not read is not called a pause, if what was read is moving.
            if revisions.len() == MOST && !found.is_empty() {
                found.push(Span::new(stamp.time(), revisions[0].time));
            }
            found.into()
        })
    }

    /// Says how a wait that has passed the threshold, or will, is moving on.
    pub fn describe_progress(&self, life: &Rc<Life>) -> Option<Statement> {
        let deadline = life
            .deadline()
            .filter(|_| life.gone.is_none() && self.of(life).is_none_or(|stall| stall.to.is_some()))?;
        if life.until < deadline {
            return Some(say!("it is within its grace period, which ends at {}", deadline));
        }
        let span = Span::new(deadline, life.until);
        let all: Vec<_> =
            life.shape().finalizers.iter().map(|finalizer| self.progress(life, finalizer, span)).collect();
        if all.iter().flat_map(|progress| &progress.graces).any(|grace| grace.to + SECOND * 5 >= life.until) {
            return Some(say!("it waits for a pod that is within its grace period"));
        }
        let removals: Vec<_> = all.iter().flat_map(|progress| &progress.removals).copied().collect();
        let stage = all.iter().flat_map(|progress| &progress.stages).map(|stage| stage.to).max();
        match removals.iter().copied().max().filter(|last| Some(*last) >= stage) {
            Some(last) => {
                let count = Fact::bounded_count(removals.len(), MAX_RELATIVES - MAX_BLOCKERS, "object");
                Some(say!("of what it waits for, {} went, the last {} ago", count, life.until - last))
            }
            None => Some(say!("its cleanup reported a new step {} ago", life.until - stage?)),
        }
    }

    /// The stretches of at least the threshold in which nothing moved.
    fn pauses(&self, progress: &Progress, span: Span) -> Vec<Span> {
        let mut moving: Vec<Span> = progress
            .removals
            .iter()
            .map(|gone| Span::instant(*gone))
            .chain(progress.graces.iter().chain(&progress.stages).copied())
            .collect();
        moving.sort();
        holes(span, &moving, self.stall_after.saturating_sub(Duration::from_micros(1)))
    }
}
