//! The requests that can have brought a deletion about. A UID proves a request's target and not its effect,
//! so the search starts from the effect, and drops only what the record rules out.

use std::rc::Rc;

use kinquest_model::{Change, Request, Revision, Source, Span, Time, WRITE_VERBS};

use crate::lives::{Asked, Asking, Askings, Creations, Life, Turn};
use crate::record::{Chronicle, Lack, Reading, SECOND, SLOW_DELIVERY, SLOWEST_DELIVERY, without_twins};

pub struct Askers {
    pub record: Rc<Chronicle>,
    pub creations: Rc<Creations>,
    pub askings: Rc<Askings>,
}

pub fn stamp_of(life: &Life) -> Option<&Turn> {
    life.turns.iter().find(|turn| turn.shape.deadline.is_some())
}

/// When a prompt watch showed it.
pub fn seen(asked: Asked) -> Option<Time> {
    match asked {
        Asked::Stamp { seen, .. } => seen,
        Asked::Removal { seen } => Some(seen),
        Asked::Within(_) => None,
    }
}

/// Only one real delete can be told that it removed an object at once, whatever else was sent.
pub fn is_proof(life: &Life, asking: &Asking) -> bool {
    let request = &asking.request;
    // A few kinds answer with the object, which then has no stamp.
    let returns_it =
        || request.verb == "delete" && request.reply().is_some_and(|it| it.deletion_timestamp.is_none());
    life.stamped.is_none()
        && asking.is_certain()
        && asking.carries_uid
        && (request.removes_at_once() || returns_it())
}

/// A kubelet deletes no pod of its own accord but the mirror of a static one.
fn is_mirror(pod: &Life) -> bool {
    pod.shape().owners.iter().any(|owner| owner.kind == "Node")
}

/// Whether what it says of itself allows that it made the stamp.
fn could_stamp(asking: &Asking, stamp: &Turn) -> bool {
    let request = &asking.request;
    let found_stamped =
        request.resource_version.parse().is_ok_and(|found: u64| found >= stamp.revision.position());
    let forces = request.delete_options()["gracePeriodSeconds"] == 0 && !stamp.shape.grace.is_zero();
    !(found_stamped || forces || request.removes_at_once())
}

/// The delete that makes a stamp is answered with that very version, or else with the object's going.
fn shows_later_state(asking: &Asking, stamp: &Turn) -> bool {
    let is_later = |it: &Revision| it.change == Change::Modified && it.position() > stamp.revision.position();
    asking.request.observations().iter().any(is_later)
}

impl Askers {
    /// Oldest first.
    pub fn of(&self, life: &Life, asked: Asked) -> Vec<Asking> {
        let mut fits = without_twins(self.in_time(life, asked), |it| &it.request);
        fits.retain(|fit| !fit.only_confirms() || is_mirror(life));
        if let Some(proof) = fits.iter().find(|fit| is_proof(life, fit)) {
            return vec![proof.clone()];
        }
        if let Some(stamp) = stamp_of(life) {
            fits.retain(|fit| could_stamp(fit, stamp));
            // Reading a reply is dear, so it only parts rivals.
            if fits.len() > 1 {
                fits.retain(|fit| !shows_later_state(fit, stamp));
            }
        }
        if let Some(seen) = seen(asked) {
            // However late the watch was, a real delete before it had its effect.
            let is_early = |fit: &Asking| fit.is_certain() && fit.span().from <= seen;
            fits.retain(|fit| is_early(fit) || self.record.could_show(&fit.request, seen));
        }
        self.drop_outlived(life, asked, &mut fits);
        let done_by = self.done_by(life, &fits);
        fits.retain(|fit| fit.span().from <= done_by);
        fits
    }

    fn in_time(&self, life: &Life, asked: Asked) -> Vec<Asking> {
        match asked {
            Asked::Stamp { second, .. } => {
                let stamp = Span::new(second, (second + SECOND).shifted(-1));
                // The witness has the collector's clock, which may be known only to the second.
                let near = stamp.widened(if self.record.has_source(Source::Witness) {
                    SECOND + SLOW_DELIVERY
                } else {
                    Default::default()
                });
                let mut fits = self.askings.of(life, near);
                fits.retain(|fit| fit.request.source == Source::Witness || fit.span().overlaps(stamp));
                fits
            }
            Asked::Removal { seen } => {
                self.askings.of(life, Span::new(life.born_second().min(seen), seen + self.record.slack(seen)))
            }
            Asked::Within(span) => self.askings.of(life, span),
        }
    }

    /// Nothing succeeds on an object that is gone, so a removal that another request outlived was none.
    fn drop_outlived(&self, life: &Life, asked: Asked, fits: &mut Vec<Asking>) {
        let claims_removal =
            |fit: &Asking| matches!(asked, Asked::Removal { .. }) || fit.request.removes_at_once();
        let Some(first) = fits.first().filter(|_| fits.iter().any(claims_removal)).map(|fit| fit.span().to)
        else {
            return;
        };
        let last = fits.iter().map(|fit| fit.span().to).max().unwrap_or(first);
        let until = life.disappearance.as_ref().map_or(Time::MAX, |gone| last.max(gone.time));
        let later = self.record.requests_on(&life.key, &WRITE_VERBS, Span::new(first, until));
        let later: Vec<_> = later.iter().filter(|it| it.succeeded() && !it.is_creation()).collect();
        let Some(end) = later.last().map(|last| last.completed) else { return };
        let tenure = self.creations.tenure(life, end);
        let is_own = |it: &Request| match it.carried_uid().zip(life.object.uid.as_ref()) {
            Some((uid, own)) => uid == *own,
            // After a removal, a create that is not on record may have given the name to another life.
            None => {
                tenure.includes(it.span())
                    && self
                        .record
                        .lack(it.source, &life.key, Span::new(first, it.completed))
                        .is_none_or(|it| !it.is_known())
            }
        };
        let last_to = |test: &dyn Fn(&Request) -> bool| {
            later.iter().rfind(|it| test(it) && is_own(it)).map_or(Time::MIN, |it| it.possible_span().from)
        };
        // Even a dry run is told of a removal only if nothing held the object, so nothing had stamped it.
        let (alive, unstamped) = (last_to(&|_| true), last_to(&|it| it.removes_at_once()));
        // Unwatched, the removal may instead have been real, and the rest meant for a life whose create is lost.
        let may_be_another_life = matches!(asked, Asked::Within(_))
            && fits.iter().any(|fit| fit.request.removes_at_once() && fit.span().to < alive)
            && self.record.lack(Source::Audit, &life.key, Span::new(first, last)) > Some(Lack::End);
        fits.iter_mut().for_each(|fit| fit.covers &= fit.carries_uid || !may_be_another_life);
        fits.retain(|fit| fit.span().to >= if claims_removal(fit) { alive } else { unstamped });
    }

    /// By when it had surely been asked for. Whatever came later only repeated that.
    fn done_by(&self, life: &Life, fits: &[Asking]) -> Time {
        let real = fits.iter().filter(|fit| fit.is_certain()).map(|fit| fit.span().to);
        let replied =
            stamp_of(life).filter(|it| it.revision.source == Source::Audit && it.revision.is_prompt());
        let refused = match fits {
            [first, .., last] => self
                .record
                .refusals_on(&life.key, &["create"], Span::new(first.span().to, last.span().from))
                .to_vec(),
            _ => Vec::new(),
        };
        let refused = refused.iter().filter(|it| it.hit_terminating()).map(|it| it.possible_span().to);
        real.chain(replied.map(Turn::time)).chain(refused).min().unwrap_or(Time::MAX)
    }

    /// Deletes whose callers gave up waiting, and that may have taken effect all the same.
    pub fn timed_out(&self, life: &Life, asked: Asked) -> Vec<Rc<Request>> {
        let span = match asked {
            Asked::Stamp { second, .. } => Span::new(second - SLOWEST_DELIVERY * 2, second + SECOND),
            Asked::Removal { seen } => Span::new(seen - SLOWEST_DELIVERY * 2, seen),
            Asked::Within(span) => span,
        };
        let refused =
            self.record.refusals_on(&life.key, &["delete"], Span::new(span.from.max(life.born), span.to));
        refused.iter().filter(|it| it.code() == Some(504) && !it.is_dry_run()).cloned().collect()
    }
}
