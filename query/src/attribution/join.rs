//! Decides which request brought a deletion about. A UID proves a request's target, not its effect, so
//! the request must also fit the stamp or the disappearance, and no other sender's may fit as well.

use std::rc::Rc;

use kinquest_model::answer::{Confidence, Fact, Statement};
use kinquest_model::{Omission, Request, Source, Span, Time, say};

use crate::lives::{Asked, Asking, Askings, Life, Ties};
use crate::record::{
    CLOCK_TOLERANCE, Chronicle, Reading, SECOND, SLOW_DELIVERY, SLOWEST_DELIVERY, USUAL_DELIVERY,
};

pub struct Joined {
    pub request: Option<Rc<Request>>,
    pub candidates: Vec<Rc<Request>>,
    pub confidence: Confidence,
    pub basis: Statement,
}

enum Choice {
    Nobody,
    One(Asking),
    /// With the reason why the record cannot tell them apart.
    Several(Vec<Asking>, Statement),
}

pub struct Join {
    pub record: Rc<Chronicle>,
    pub askings: Rc<Askings>,
    pub ties: Rc<Ties>,
}

impl Join {
    pub fn of(&self, life: &Life, asked: Asked) -> Joined {
        let choice = match asked {
            Asked::Stamp { second, seen } => self.stamper(life, second, seen),
            Asked::Removal { seen } => self.outright_deleter(life, seen),
            Asked::Within(span) => self.first_within(life, span),
        };
        let unknown =
            |candidates, basis| Joined { request: None, candidates, confidence: Confidence::Unknown, basis };
        match choice {
            Choice::One(asking) => confirmed(life, asked, asking),
            Choice::Several(askings, reason) => {
                let count = Fact::count(askings.len(), "request");
                unknown(
                    askings.into_iter().map(|it| it.request).collect(),
                    say!("{} could have done it: {}", count, reason),
                )
            }
            Choice::Nobody
                if self.record.has_source(Source::Audit) || self.record.has_source(Source::Witness) =>
            {
                match self.timed_out(life, asked) {
                    none if none.is_empty() => unknown(none, say!("no recorded request fits it")),
                    some => unknown(some, say!("a delete that timed out may still have taken effect")),
                }
            }
            Choice::Nobody => unknown(
                Vec::new(),
                say!("an object never says who deleted it, and no requests were recorded"),
            ),
        }
    }

    fn timed_out(&self, life: &Life, asked: Asked) -> Vec<Rc<Request>> {
        let span = match asked {
            Asked::Stamp { second, .. } => Span::new(second - SLOWEST_DELIVERY * 2, second + SECOND),
            Asked::Removal { seen } => Span::new(seen - SLOWEST_DELIVERY * 2, seen),
            Asked::Within(span) => span,
        };
        let refused =
            self.record.refusals_on(&life.key, &["delete"], Span::new(span.from.max(life.born), span.to));
        refused.iter().filter(|it| it.code() == Some(504) && !it.is_dry_run()).cloned().collect()
    }

    fn stamper(&self, life: &Life, second: Time, seen: Option<Time>) -> Choice {
        // A witness has only the collector's clock, so it is matched to the watch where that was prompt.
        let stamp = Span::new(second, (second + SECOND).shifted(-1));
        let margin =
            if self.record.has_source(Source::Witness) { SECOND + SLOW_DELIVERY } else { Default::default() };
        let mut fits = self.askings.of(life, stamp.widened(margin));
        let stamped_at =
            life.turns.iter().find(|turn| turn.shape.deadline.is_some()).map(|turn| turn.revision.position());
        fits.retain(|fit| match fit.request.source {
            Source::Witness => {
                let found_unstamped = fit
                    .request
                    .resource_version
                    .parse()
                    .ok()
                    .is_none_or(|version: u64| Some(version) < stamped_at);
                found_unstamped && seen.map_or(fit.span().overlaps(stamp), |seen| fit.span().from <= seen)
            }
            _ => fit.span().overlaps(stamp),
        });
        if let Some(seen) =
            seen.filter(|seen| fits.iter().any(|fit| fit.span().from <= *seen + CLOCK_TOLERANCE))
        {
            fits.retain(|fit| fit.span().from <= seen + CLOCK_TOLERANCE);
        }
        // A kubelet stamps only the mirror of a static pod, or a pod whose node has shut down.
        if seen.is_none()
            || fits.iter().any(|fit| !fit.only_confirms())
            || life.shape_at(Time::MIN).deadline.is_some()
        {
            fits.retain(|fit| !fit.only_confirms());
        }
        self.earliest(life, fits, seen, true)
    }

    /// An object that nothing holds goes with the first real delete, so only the last that succeeded can be it.
    fn outright_deleter(&self, life: &Life, seen: Time) -> Choice {
        let fits =
            prefer_audit(self.askings.of(life, Span::new(life.born.whole_second(), seen + CLOCK_TOLERANCE)));
        let delay = |fit: &Asking| seen - fit.span().to;
        let named = fits.iter().rfind(|fit| fit.is_named());
        if let Some(named) = named
            .filter(|named| named.is_certain() && (named.carries_uid || delay(named) <= SLOWEST_DELIVERY))
        {
            return Choice::One(named.clone());
        }
        let within = |limit| {
            let could_be = |fit: &&Asking| {
                !fit.is_named()
                    || fit.request.source == Source::Witness
                    || named.is_some_and(|it| Rc::ptr_eq(&it.request, &fit.request))
            };
            fits.iter().filter(could_be).filter(|fit| delay(fit) <= limit).cloned().collect::<Vec<_>>()
        };
        let mut near = within(SLOW_DELIVERY);
        // With a complete log and no CRD going, whatever else could have removed it would be there too.
        if near.is_empty()
            && self.record.is_audited(&life.key, Span::new(seen - SLOWEST_DELIVERY, seen))
            && self.ties.deleted_definition(life, seen).is_none()
        {
            near = within(SLOWEST_DELIVERY);
        }
        // A delete that succeeded after a `deletecollection` had ended shows that this passed the object by.
        if let Some(named) =
            near.iter().rfind(|fit| fit.is_named() && fit.request.succeeded()).map(|it| it.request.received)
        {
            near.retain(|fit| fit.is_named() || fit.request.completed > named);
        }
        self.earliest(life, near, Some(seen), true)
    }

    fn first_within(&self, life: &Life, span: Span) -> Choice {
        let mut fits = prefer_audit(self.askings.of(life, span));
        fits.retain(|fit| !fit.only_confirms());
        if let Some(removal) = fits.iter().rfind(|fit| fit.request.removes_at_once()) {
            return Choice::One(removal.clone());
        }
        if fits.iter().any(|fit| fit.covers) {
            let first = fits.iter().find(|fit| fit.covers).map(|fit| fit.request.received);
            fits.retain(|fit| fit.covers || Some(fit.request.received) < first);
        }
        self.earliest(life, fits, None, false)
    }

    /// The first effective request is the deleter, since later ones find the object stamped.
    fn earliest(&self, life: &Life, fits: Vec<Asking>, seen: Option<Time>, is_dated: bool) -> Choice {
        let fits = prefer_audit(fits);
        let Some(first) = fits.first().cloned() else { return Choice::Nobody };
        let rivals: Vec<_> =
            fits.iter().filter(|other| other.request.sender() != first.request.sender()).collect();
        let Some(rival) = rivals.first() else {
            return match fits.iter().find(|fit| fit.covers).or(Some(&first).filter(|_| is_dated)) {
                Some(only) => Choice::One(only.clone()),
                None => Choice::Several(fits, say!("the record does not show whether its selector matched")),
            };
        };
        let (own, other) = (first.span(), rival.span());
        if other.to <= own.to || other.from < own.from + own.length() / 2 {
            return Choice::Several(fits, say!("they ran at the same time"));
        }
        let is_real = first.is_certain()
            || match seen {
                // Had the first been real, the watch would have shown it before the next one's turn.
                Some(seen) if first.request.source == Source::Audit && first.covers => {
                    seen - own.to <= self.record.delivery_near(own.to)
                        || rivals.iter().all(|rival| seen - rival.span().to > USUAL_DELIVERY)
                }
                _ => self
                    .record
                    .refusals_on(&life.key, &["create"], Span::new(own.to, other.from))
                    .iter()
                    .any(|it| it.hit_terminating()),
            };
        if is_real {
            Choice::One(first)
        } else {
            Choice::Several(
                fits,
                say!("the first may have been a dry run or refused, which this record cannot show"),
            )
        }
    }
}

/// An audit record says all that the witness saw of the same request, and its outcome too.
fn prefer_audit(mut fits: Vec<Asking>) -> Vec<Asking> {
    if fits.iter().any(|fit| fit.request.source == Source::Audit) {
        fits.retain(|fit| fit.request.source == Source::Audit);
    }
    fits
}

fn confirmed(life: &Life, asked: Asked, asking: Asking) -> Joined {
    let request = &asking.request;
    let (effect, is_in_span) = match asked {
        Asked::Stamp { .. } => (say!("the stamp"), true),
        Asked::Removal { seen } => {
            (say!("the disappearance"), asking.is_certain() || seen - request.completed <= SLOW_DELIVERY)
        }
        Asked::Within(_) => (
            say!("the deletion"),
            asking.is_certain() && life.disappearance.as_ref().is_some_and(|it| it.source == Source::Audit),
        ),
    };
    let omits = |omission| request.omissions.contains(&omission);
    let (confidence, basis) = if request.source == Source::Witness {
        let basis = say!(
            "the admission witness saw this request and the watch confirms it; the witness cannot see impersonation"
        );
        (Confidence::Correlated, basis)
    } else if omits(Omission::Impersonation) {
        (
            Confidence::Correlated,
            say!("the one request that fits {}; this log does not show impersonation", effect),
        )
    } else if omits(Omission::ExactTime) {
        (
            Confidence::Correlated,
            say!("the one request that fits {}, in a log whose times may be seconds off", effect),
        )
    } else if asking.carries_uid && is_in_span {
        (
            Confidence::Proven,
            say!("the request carries the object's UID, and {} falls within its span", effect),
        )
    } else if life.turns.is_empty() && !asking.is_certain() {
        let basis = say!(
            "the one request that fits; no revision confirms it, and a record without bodies cannot rule out a dry run"
        );
        (Confidence::Correlated, basis)
    } else {
        (Confidence::Correlated, say!("the first request that fits the name and the time of {}", effect))
    };
    Joined { request: Some(asking.request), candidates: Vec::new(), confidence, basis }
}
