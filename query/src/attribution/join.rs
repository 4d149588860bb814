//! Decides whether one of those who asked can be named as the deleter, and says what that rests on.

use std::rc::Rc;
use std::time::Duration;

use kinquest_model::answer::{Confidence, Fact, Statement};
use kinquest_model::{GroupResource, ObjectKey, Omission, Request, Source, Span, Time, say};

use super::askers::{Askers, is_proof, seen, stamp_of};
use super::steps::{EVICTED, is_marked_evicted};
use crate::lives::{Asked, Asking, Life, Ties};
use crate::record::{
    Chronicle, Lack, PROMPT_DELIVERY, Reading, SECOND, SLOWEST_DELIVERY, passes_on_projects, without_twins,
};

pub struct Joined {
    pub request: Option<Rc<Request>>,
    pub candidates: Vec<Rc<Request>>,
    pub confidence: Confidence,
    pub basis: Statement,
    /// Why the true request may not be on record.
    pub lack: Option<Lack>,
    /// What is left open about the request that is named.
    pub doubt: Option<Statement>,
}

pub struct Join {
    pub record: Rc<Chronicle>,
    pub askers: Rc<Askers>,
    pub ties: Rc<Ties>,
}

fn unknown(candidates: Vec<Rc<Request>>, basis: Statement) -> Joined {
    Joined { request: None, candidates, confidence: Confidence::Unknown, basis, lack: None, doubt: None }
}

fn undecided(candidates: Vec<Rc<Request>>, reason: Statement) -> Joined {
    let basis = say!("{} could have done it: {}", Fact::count(candidates.len(), "request"), reason);
    unknown(candidates, basis)
}

impl Join {
    pub fn of(&self, life: &Life, asked: Asked) -> Joined {
        if !self.record.has_source(Source::Audit) && !self.record.has_source(Source::Witness) {
            return unknown(
                Vec::new(),
                say!("an object never says who deleted it, and no requests were recorded"),
            );
        }
        let fits = self.askers.of(life, asked);
        let requests = || fits.iter().map(|fit| fit.request.clone()).collect::<Vec<_>>();
        let chosen =
            fits.iter().find(|fit| fit.is_certain()).or(fits.iter().find(|fit| fit.covers)).or(fits.first());
        if let Some(proof) = chosen.filter(|it| is_proof(life, it)) {
            return confirmed(life, asked, proof, None, true);
        }
        let mut timed_out = self.askers.timed_out(life, asked);
        timed_out.retain(|it| {
            chosen.is_none_or(|own| it.received < own.span().to && it.sender() != own.request.sender())
        });
        if !timed_out.is_empty() {
            timed_out.extend(requests());
            return unknown(timed_out, say!("a delete that timed out may still have taken effect"));
        }
        let Some(chosen) = chosen else { return unknown(Vec::new(), say!("no recorded request fits it")) };
        if fits.iter().any(|fit| fit.request.sender() != chosen.request.sender()) {
            return undecided(requests(), rivalry(&fits));
        }
        let lack = self.record.lack(chosen.request.source, &life.key, self.window(life, asked, chosen));
        let is_followed =
            seen(asked).is_some() || (lack == Some(Lack::Seam) && self.askers.creations.of(life).is_some());
        match self.objection(life, asked, chosen, lack.as_ref()) {
            Some(reason) => Joined { lack, ..undecided(requests(), reason) },
            None if life.is("namespaces") && passes_on_projects(chosen.request.username()) => {
                self.behind(life, confirmed(life, asked, chosen, lack, is_followed), &chosen.request)
            }
            None => confirmed(life, asked, chosen, lack, is_followed),
        }
    }

    /// When a request that is not on record would have had its effect, to be the deleter in this one's place.
    fn window(&self, life: &Life, asked: Asked, asking: &Asking) -> Span {
        let shown = seen(asked).map(|seen| Span::new(seen - PROMPT_DELIVERY, seen));
        let effect = match asked {
            Asked::Stamp { second, .. } => {
                Span::new(shown.map_or(second, |it| it.from.max(second)), second + SECOND)
            }
            Asked::Within(span) if life.is_birth_known || !life.turns.is_empty() => span,
            _ => shown.unwrap_or(Span::ALL),
        };
        // After a real delete none comes first, but after a dry run any may.
        let end =
            if asking.is_certain() { asking.request.completed } else { shown.map_or(effect.to, |it| it.to) };
        Span::new(
            effect.from.min(asking.request.received),
            end.min(self.record.now()).max(asking.request.completed),
        )
    }

    /// Why the one sender that fits cannot be named.
    fn objection(
        &self,
        life: &Life,
        asked: Asked,
        asking: &Asking,
        lack: Option<&Lack>,
    ) -> Option<Statement> {
        let is_known =
            |lack: &&Lack| matches!(lack, Lack::Server(_)) || (lack.is_known() && seen(asked).is_some());
        if let Some(lack) = lack.filter(is_known) {
            Some(say!("{}, and may hold an earlier one", lack.clause()))
        } else if self.shown_at(life, asked).is_some_and(|shown| asking.span().from > shown) {
            Some(say!("the deletion had been seen before it was received, so it may only be a repeat"))
        } else if lack.is_some() && is_evicted_by_another(life, asked, asking) {
            Some(say!("the pod is marked as evicted, so it may only repeat an eviction that the log lacks"))
        } else if !asking.covers && seen(asked).is_none() {
            Some(say!("the record does not show whether it was meant for this object"))
        } else {
            // A CRD's instances go with no request, so no log shows that rival.
            let at = if asking.is_certain() { asking.request.completed } else { life.deleted()? };
            let definition = self.ties.deleted_definition(life, at)?;
            let had_begun =
                self.askers.of(&definition, definition.asked?).iter().all(|it| it.span().from <= at);
            had_begun.then(|| {
                say!("its CustomResourceDefinition was being deleted, which may have taken it first")
            })
        }
    }

    /// When it was first seen, by a clock that is taken to agree with the API server's.
    fn shown_at(&self, life: &Life, asked: Asked) -> Option<Time> {
        if let Some(seen) = seen(asked) {
            // A skew is estimated from the quickest delivery, so correcting it moves times a little too far.
            return Some(seen + if self.record.skew == 0 { Duration::ZERO } else { self.record.slack(seen) });
        }
        let Asked::Stamp { second, .. } = asked else { return None };
        // A dump without a date of its own is given the whole second of its latest timestamp.
        stamp_of(life)
            .filter(|it| it.revision.source <= Source::Dump && it.time() > second)
            .map(|it| it.time())
    }

    /// The deletion of the Project, during which OpenShift's API server deleted the Namespace.
    fn behind(&self, life: &Life, direct: Joined, passed_on: &Rc<Request>) -> Joined {
        let key = ObjectKey::new(GroupResource::named("projects.project.openshift.io"), "", &life.key.name);
        // Some audit records put a Project inside its own namespace.
        let keys = [ObjectKey { namespace: key.name.clone(), ..key.clone() }, key];
        let before = Span::new(passed_on.received - SLOWEST_DELIVERY, passed_on.possible_span().to);
        let mut deletes: Vec<_> =
            keys.iter().flat_map(|key| self.record.requests_on(key, &["delete"], before).to_vec()).collect();
        // Two servers' clocks are compared here.
        deletes.retain(|it| {
            it.may_have_taken_effect()
                && it.possible_span().widened(PROMPT_DELIVERY).overlaps(passed_on.span())
        });
        match &without_twins(deletes, |it| it)[..] {
            [] => unknown(
                vec![passed_on.clone()],
                say!(
                    "OpenShift's API server deleted it for a Project's deleter, whose request is not on record"
                ),
            ),
            [first, others @ ..] if others.iter().all(|other| other.sender() == first.sender()) => Joined {
                request: Some(first.clone()),
                confidence: direct.confidence.min(Confidence::Correlated),
                basis: say!("OpenShift's API server deleted it while this request to delete its Project ran"),
                ..direct
            },
            several => {
                undecided(several.to_vec(), say!("they asked for its Project's deletion at the same time"))
            }
        }
    }
}

/// This request is no eviction, and the pod had the mark of one when it was stamped or the request was answered.
fn is_evicted_by_another(life: &Life, asked: Asked, asking: &Asking) -> bool {
    let stamp = seen(asked).and(stamp_of(life)).and_then(|stamp| stamp.revision.body.as_ref());
    let mut states = stamp.into_iter().chain(&asking.request.response_body);
    life.is("pods")
        && !asking.request.is_eviction()
        && states.any(|pod| pod.text().contains(EVICTED) && is_marked_evicted(&pod.value()))
}

fn rivalry(fits: &[Asking]) -> Statement {
    match &fits[0] {
        first if first.is_certain() => say!("they ran at the same time"),
        first if first.covers => {
            say!("the first may have been a dry run or refused, which this record cannot show")
        }
        _ => say!("the record does not show whether the first was meant for this object"),
    }
}

/// `is_followed` says that the watch, or the log from its creation on, shows it unstamped until then.
fn confirmed(life: &Life, asked: Asked, asking: &Asking, lack: Option<Lack>, is_followed: bool) -> Joined {
    let request = &asking.request;
    let (effect, is_in_span) = match asked {
        Asked::Stamp { .. } => (say!("the stamp"), true),
        Asked::Removal { .. } => (say!("the disappearance"), true),
        Asked::Within(_) => {
            let is_replied = life.disappearance.as_ref().is_some_and(|it| it.source == Source::Audit);
            (say!("the deletion"), asking.is_certain() && is_replied)
        }
    };
    let omits = |omission| request.omissions.contains(&omission);
    let is_proven = asking.carries_uid
        && is_in_span
        && (lack < Some(Lack::Seam) || (lack == Some(Lack::Seam) && is_followed));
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
    } else if is_proven {
        (
            Confidence::Proven,
            say!("the request carries the object's UID, and {} falls within its span", effect),
        )
    } else {
        (Confidence::Correlated, say!("the first request that fits the name and the time of {}", effect))
    };
    let is_unconfirmed = !asking.is_certain() && life.disappearance.is_none() && stamp_of(life).is_none();
    let dry_run = is_unconfirmed
        .then(|| say!("no revision confirms it, and a record without bodies cannot rule out a dry run"));
    let missing =
        lack.as_ref().map(|lack| say!("{}, so it may lack the request that came first", lack.clause()));
    let doubt = dry_run.into_iter().chain(missing).reduce(|one, other| say!("{}; {}", one, other));
    Joined { request: Some(request.clone()), candidates: Vec::new(), confidence, basis, lack, doubt }
}
