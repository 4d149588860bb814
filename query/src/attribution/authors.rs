//! Finds the request that made a revision. The only write on record need not be the only write, so one is
//! credited only if it could have made that change at that time, and no other sender's could.

use std::rc::Rc;
use std::sync::Arc;

use kinquest_model::answer::Citation;
use kinquest_model::{Change, Pick, Request, Revision, Source, Span, Time, WRITE_VERBS};

use super::deletions::Deletions;
use super::matching::narrow;
use super::steps::{Step, steps_from};
use crate::catalogue::Catalogue;
use crate::lives::{Creations, Hold, Life, LifeId, Tenure, cite, finalizer_manager, is_only_writer};
use crate::memo::Memo;
use crate::record::{
    Chronicle, Lack, MAX_RELATIVES, PROMPT_DELIVERY, Reading, SECOND, SLOW_DELIVERY, SLOWEST_DELIVERY,
    without_twins,
};

/// How many revisions around one are matched with it.
const NEIGHBOURS: usize = 32;

/// What a delete changes.
const STAMP: [&str; 5] = [
    "metadata.deletionTimestamp",
    "metadata.deletionGracePeriodSeconds",
    "metadata.generation",
    "status.phase",
    "status.conditions[type=Terminating]",
];

/// A write, with what its record says of versions.
struct Write {
    request: Rc<Request>,
    /// The version that it started from, which an update states at every level.
    found: Option<u64>,
    /// The position that its reply shows. A write that changes nothing shows the one that it found.
    left: Option<u64>,
}

impl Write {
    fn of(request: &Rc<Request>) -> Write {
        let observed = request.observations().first().map(Revision::position);
        let replied = || request.reply().filter(|_| !request.is_eviction())?.resource_version.parse().ok();
        Write {
            request: request.clone(),
            found: request.resource_version.parse().ok(),
            left: observed.or_else(replied),
        }
    }

    fn has_versions(&self) -> bool {
        self.found.or(self.left).is_some()
    }

    /// An update succeeds only on the version that it states, so one that left another made that one.
    fn is_proof(&self, step: &Step) -> bool {
        let is_last = step.is_gone() && step.is_single() && !self.request.is_deletion();
        self.left == Some(step.revision.position())
            && (is_last || (self.found.is_some() && self.found == step.previous.map(|it| it.0)))
    }
}

pub struct Authors {
    catalogue: Arc<Catalogue>,
    record: Rc<Chronicle>,
    creations: Rc<Creations>,
    deletions: Rc<Deletions>,
    makers: Memo<(LifeId, u64), Option<Rc<Request>>>,
}

impl Authors {
    pub fn new(
        catalogue: Arc<Catalogue>,
        record: Rc<Chronicle>,
        creations: Rc<Creations>,
        deletions: Rc<Deletions>,
    ) -> Authors {
        Authors { catalogue, record, creations, deletions, makers: Memo::default() }
    }

    pub fn maker(&self, life: &Life, revision: &Revision) -> Option<Rc<Request>> {
        if !self.record.has_source(Source::Audit) && !self.record.has_source(Source::Witness) {
            return None;
        }
        let position = revision.position();
        self.makers.get(&(life.id.clone(), position), || {
            let within = |to| {
                self.record.revisions(
                    &life.id,
                    Pick::Within { span: Span::new(revision.time - SECOND, to), limit: NEIGHBOURS },
                )
            };
            let mut around = within(revision.time + SECOND);
            if around.len() == NEIGHBOURS && around[0].position() >= position {
                around = within(revision.time);
            }
            around.push(revision.clone());
            // A turn may be dated by another source than its neighbours, or come from a reply that is no revision.
            let places = around.iter().map(Revision::position).min().unwrap_or(position)..position;
            let turns = life.turns.iter().map(|turn| &turn.revision);
            around.extend(turns.filter(|it| places.contains(&it.position())).cloned());
            around.sort_by_key(Revision::position);
            around.dedup_by_key(|it| it.position());
            // A reply that shows this revision leaves nothing for the order of its neighbours to settle.
            let before = around.iter().rfind(|it| it.position() < position).cloned();
            let alone =
                before.and_then(|before| self.steps(life, Some(before), vec![revision.clone()]).pop());
            let is_shown =
                |step: &Step| step.maker.as_ref().is_some_and(|it| Write::of(it).left == Some(position));
            if let Some(step) = alone.filter(|step| !step.is_gone() && is_shown(step)) {
                return step.author().cloned();
            }
            let first = &around[0];
            let stored = self.record.revisions(&life.id, Pick::At(first.time.shifted(-1)));
            let earlier = stored.iter().chain(life.turns.iter().map(|turn| &turn.revision));
            let previous =
                earlier.filter(|it| it.position() < first.position()).max_by_key(|it| it.position()).cloned();
            let step = self
                .steps(life, previous, around)
                .into_iter()
                .find(|it| it.revision.position() == position)?;
            step.author().cloned()
        })
    }

    /// Consecutive revisions of a life, each with what it changed and the request that made it.
    pub fn steps(&self, life: &Life, previous: Option<Revision>, revisions: Vec<Revision>) -> Vec<Step> {
        let mut steps = steps_from(previous, revisions);
        if let Some(first) = steps.first_mut() {
            first.is_birth |= self.is_applied_into_being(life, first);
        }
        let (Some(first), Some(last)) = (steps.first(), steps.last()) else { return steps };
        let from = first
            .previous
            .filter(|_| !first.is_single())
            .map_or(first.revision.since.unwrap_or(first.revision.time), |it| it.1);
        let span =
            Span::new(from - SLOWEST_DELIVERY, last.revision.time + self.record.slack(last.revision.time));
        let requests = self.record.requests_on(&life.key, &WRITE_VERBS, span);
        // Where there are more writes than are read, the earliest revisions' may be among the rest.
        let known_from =
            if requests.len() < MAX_RELATIVES { Time::MIN } else { requests[0].received + SLOW_DELIVERY };
        let is_own =
            |it: &&Rc<Request>| it.may_have_taken_effect() && !it.is_creation() && it.is_about(&life.object);
        let mut writes: Vec<_> = requests.iter().filter(is_own).map(Write::of).collect();
        let tenure = (!writes.is_empty()).then(|| self.creations.tenure(life, span.to));
        writes.retain(|write| tenure.is_some_and(|it| it.may_include(write.request.possible_span())));

        let fitting = |step: &Step| match tenure {
            _ if step.is_birth => Vec::new(),
            // Even a deleter who cannot be named separates the writes before from those after.
            _ if is_deletion(life, step) => self
                .deletions
                .of(life)
                .map_or(Vec::new(), |it| it.request.iter().chain(&it.candidates).cloned().collect()),
            _ if step.ends_grace() => Vec::new(),
            Some(tenure) if step.revision.time >= known_from => self.fitting(step, &writes, tenure),
            _ => Vec::new(),
        };
        let mut fits: Vec<_> = steps.iter().map(fitting).collect();
        // Where the deleter is not on record, nothing puts a write that ended before the stamp showed after it.
        let unordered = steps.iter().zip(&fits).position(|(step, fits)| step.is_stamp && fits.is_empty());
        if let Some(place) = unordered.filter(|place| steps[*place].revision.is_prompt()) {
            let shown = steps[place].revision.time;
            let follows = |it: &Rc<Request>| it.possible_span().to >= shown || Write::of(it).has_versions();
            fits[place + 1..].iter_mut().for_each(|fits| fits.retain(follows));
        }
        narrow(&mut fits);
        let mut earlier: Option<Rc<Request>> = None;
        for (step, fits) in steps.iter_mut().zip(fits) {
            step.maker = if step.is_birth {
                self.creations.of(life).filter(|_| !step.revision.relisted || step.revision.is_prompt())
            } else if is_deletion(life, step) {
                self.deletions.of(life).and_then(|it| it.request.clone())
            } else if step.ends_grace() {
                earlier.filter(|it| it.is_deletion())
            } else {
                self.one_of(life, step, &fits, &writes)
            };
            step.is_mixed = match &step.maker {
                Some(maker) if !step.is_single() && !step.is_birth => {
                    !self.is_sole_writer(life, step, maker, &writes)
                }
                _ => false,
            };
            earlier = step.maker.clone();
        }
        steps
    }

    /// The reply to an apply is recorded as a change, even where the apply made the object.
    fn is_applied_into_being(&self, life: &Life, step: &Step) -> bool {
        let left_it = |creation: Rc<Request>| {
            creation.verb != "create" && Write::of(&creation).left == Some(step.revision.position())
        };
        step.previous.is_none()
            && step.revision.change == Change::Modified
            && self.creations.of(life).is_some_and(left_it)
    }

    fn fitting(&self, step: &Step, writes: &[Write], tenure: Tenure) -> Vec<Rc<Request>> {
        let (revision, position) = (&step.revision, step.revision.position());
        let earliest = revision.since.unwrap_or(revision.time) - SLOWEST_DELIVERY * 2;
        let latest = revision.time + self.record.slack(revision.time);
        let near = &writes[writes.partition_point(|it| it.request.received < earliest)..];
        let near = &near[..near.partition_point(|it| it.request.possible_span().from <= latest)];
        let spans = |test: &dyn Fn(&Write) -> bool| {
            near.iter().filter(|it| test(it)).map(|it| it.request.possible_span()).collect::<Vec<_>>()
        };
        // Another write may have found this version, or have found the object still there.
        let shown = spans(&|it| it.left.max(it.found).is_some_and(|version| version >= position))
            .iter()
            .map(|it| it.to)
            .min();
        let alive =
            spans(&|it| step.is_gone() && it.request.succeeded() && tenure.includes(it.request.span()))
                .iter()
                .map(|it| it.from)
                .max();
        let fits = near.iter().filter(|Write { request, found, left }| {
            let span = request.possible_span();
            let is_then = match revision.since {
                _ if !step.is_single() => *left == Some(position),
                Some(since) => span.to >= since - SLOW_DELIVERY,
                None => self.record.could_show(request, revision.time),
            };
            // A delete can make two revisions, and its reply shows the second.
            let leaves_it =
                left.is_none_or(|left| left == position || (left == u64::MAX && request.is_deletion()));
            let follows =
                found.is_none_or(|found| found < position && step.previous.is_none_or(|it| it.0 <= found));
            leaves_it
                && follows
                && is_then
                && shown.is_none_or(|shown| span.from <= shown)
                && alive <= Some(span.to)
                && step.could_be_by(request)
        });
        without_twins(fits.map(|write| write.request.clone()).collect(), |it| it)
    }

    fn one_of(
        &self,
        life: &Life,
        step: &Step,
        fits: &[Rc<Request>],
        writes: &[Write],
    ) -> Option<Rc<Request>> {
        let own = || writes.iter().filter(|write| fits.iter().any(|fit| Rc::ptr_eq(fit, &write.request)));
        if let Some(proof) = own().find(|write| write.is_proof(step)) {
            return Some(proof.request.clone());
        }
        let last = own().rfind(|it| it.request.received <= step.revision.time).or(own().next())?;
        let from = match step.previous {
            Some((_, time)) if !step.is_single() => time,
            _ => step.revision.since.unwrap_or(step.revision.time),
        };
        let window = Span::new(
            (from - PROMPT_DELIVERY).min(last.request.received),
            step.revision.time.max(last.request.completed),
        );
        // A backlog leaves so much time for the write that it may lie between two files of the log.
        let too_much = if step.revision.since.is_some() { Lack::Seam } else { Lack::Gap };
        let is_named = fits.iter().all(|other| other.sender() == last.request.sender())
            && self.record.lack(last.request.source, &life.key, window).is_none_or(|lack| lack < too_much);
        is_named.then(|| last.request.clone())
    }

    /// Where revisions in between may be missing: whether all that differs is the work of the maker's sender.
    fn is_sole_writer(&self, life: &Life, step: &Step, request: &Request, writes: &[Write]) -> bool {
        if is_deletion(life, step) {
            return step.is_gone() || is_stamp_alone(step, writes);
        }
        let Some((position, time)) = step.previous else { return false };
        let came_between = |other: &&Write| match other.left {
            Some(left) => position < left && left < step.revision.position(),
            None => {
                other.request.completed > time - PROMPT_DELIVERY && other.request.received < request.completed
            }
        };
        let is_harmless = |Write { request: other, .. }: &Write| {
            other.sender() == request.sender()
                || (other.is_deletion() && step.is_gone())
                || (other.subresource == "status" && !step.changes("status"))
        };
        // A policy may leave status writes out. Where status has no subresource, a change to it raises the generation.
        let is_own_part = step.changes("status") == (request.subresource == "status")
            || (step.changes("metadata.generation") && !step.changes("spec"));
        let is_whole = || {
            self.record
                .lack(request.source, &life.key, Span::new(time.min(request.received), request.completed))
                .is_none_or(|lack| !lack.is_known())
        };
        request.resource_version.parse() == Ok(position)
            || (is_own_part
                && is_only_writer(request, &step.before, &step.after)
                && writes.iter().filter(came_between).all(is_harmless)
                && is_whole())
    }

    pub fn adder(&self, life: &Life, hold: &Hold<'_>) -> Option<Rc<Request>> {
        if hold.is_from_creation() {
            // Admission adds the platform's own to a new object.
            let is_admitted =
                self.catalogue.is_platform(hold.name) && finalizer_manager(hold.added, hold.name).is_none();
            // A new list shows an object as it is by then, with all that was added since.
            return self.creations.of(life).filter(|_| {
                !is_admitted && (!hold.added.revision.relisted || hold.added.revision.is_prompt())
            });
        }
        (!hold.is_initial).then(|| self.maker(life, &hold.added.revision))?
    }

    pub fn remover(&self, life: &Life, hold: &Hold<'_>) -> Option<Rc<Request>> {
        // Without the stamp, nothing shows that the finalizer was still there when the object went.
        self.maker(life, hold.removed?).filter(|remover| {
            !remover.is_deletion() || hold.removed.is_some_and(|it| it.change != Change::Deleted)
        })
    }

    pub fn cite_creation(&self, life: &Life) -> Option<Citation> {
        let first = || life.turns.first().map(|turn| cite(life, &turn.revision, "first seen"));
        self.creations.of(life).map(|request| request.cite(&life.object)).or_else(first)
    }
}

fn is_deletion(life: &Life, step: &Step) -> bool {
    step.is_stamp || (step.is_gone() && life.stamped.is_none())
}

/// Whether the deleter's own reply is this revision, and nothing else changed since the one before.
fn is_stamp_alone(step: &Step, writes: &[Write]) -> bool {
    let is_propagation = |name: &String| {
        ["foregroundDeletion", "orphan"].contains(&name.as_str()) || name.starts_with("customresourcecleanup")
    };
    let is_reply = |write: &Write| {
        step.maker.as_ref().is_some_and(|it| it.natural_key() == write.request.natural_key())
            && write.left == Some(step.revision.position())
    };
    let is_phase_own = !step.changes("status.phase") || step.after["kind"] == "Namespace";
    step.changes_only(&[&STAMP[..], &["metadata.finalizers"]].concat())
        && is_phase_own
        && step.removed.is_empty()
        && step.added.iter().all(is_propagation)
        && writes.iter().any(is_reply)
}
