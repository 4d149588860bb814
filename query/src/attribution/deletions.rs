//! Who asked for a deletion, and how.

use std::rc::Rc;

use kinquest_model::answer::{Citation, Confidence, Statement, Via};
use kinquest_model::{Request, Span, Time};

use super::infer::Inference;
use super::join::Join;
use crate::lives::{Asked, Life, LifeId, cite, cite_stamp, cite_state};
use crate::memo::Memo;
use crate::record::{Lack, Reading};

pub struct Attribution {
    pub at: Time,
    /// Where no request dates it and the record gives only a range.
    pub window: Option<Span>,
    /// The request that stamped the object or removed it outright.
    pub request: Option<Rc<Request>>,
    pub candidates: Vec<Rc<Request>>,
    pub via: Via,
    pub confidence: Confidence,
    pub basis: Statement,
    /// Why the true request may not be on record.
    pub lack: Option<Lack>,
    /// What is left open about the request that is named.
    pub doubt: Option<Statement>,
}

impl Attribution {
    /// Whether it followed from the deletion of an owner, a Namespace or a CRD.
    pub fn is_cascade(&self) -> bool {
        matches!(self.via, Via::GarbageCollection | Via::Namespace | Via::Crd)
    }

    pub fn is_by_platform(&self) -> bool {
        self.request.as_ref().is_some_and(|request| request.platform_part().is_some())
    }
}

pub fn via(request: &Request) -> Via {
    match request.platform_part() {
        Some("generic-garbage-collector") => Via::GarbageCollection,
        Some("namespace-controller") => Via::Namespace,
        // Where the controllers share one identity, only the Namespace's deletes collections.
        Some("kube-controller-manager") if request.verb == "deletecollection" => Via::Namespace,
        _ if request.is_eviction() => Via::Eviction,
        _ if request.verb == "deletecollection" => Via::DeleteCollection,
        _ => Via::Delete,
    }
}

pub struct Deletions {
    join: Rc<Join>,
    inference: Rc<Inference>,
    attributions: Memo<LifeId, Option<Rc<Attribution>>>,
}

impl Deletions {
    pub fn new(join: Rc<Join>, inference: Rc<Inference>) -> Deletions {
        Deletions { join, inference, attributions: Memo::default() }
    }

    /// `None` for a life whose deletion nobody has asked for.
    pub fn of(&self, life: &Life) -> Option<Rc<Attribution>> {
        self.attributions.get(&life.id, || {
            let asked = life.asked?;
            let joined = self.join.of(life, asked);
            let (at, window) = match (&joined.request, asked) {
                (Some(request), _) => (request.received, None),
                (None, Asked::Within(span)) => {
                    let to = life.deleted().map_or(span.to, |deleted| deleted.min(span.to));
                    (to, Some(Span::new(span.from.max(life.born).min(to), to)))
                }
                (None, _) => (life.deleted()?, None),
            };
            let mut attribution = Attribution {
                at,
                window,
                via: joined.request.as_deref().map_or(Via::Unknown, via),
                request: joined.request,
                candidates: joined.candidates,
                confidence: joined.confidence,
                basis: joined.basis,
                lack: joined.lack,
                doubt: joined.doubt,
            };
            let inferred =
                attribution.request.is_none().then(|| self.inference.of(life, at, window)).flatten();
            // Requests that fit say more than an inference does, unless they bear it out or no request would show it.
            let stands = |(inferred, _): &(Via, _)| {
                *inferred == Via::Crd || attribution.candidates.iter().all(|it| via(it) == *inferred)
            };
            if let Some((via, basis)) = inferred.filter(stands) {
                (attribution.via, attribution.confidence, attribution.basis) =
                    (via, Confidence::Inferred, basis);
            }
            Some(Rc::new(attribution))
        })
    }

    /// When its deletion was asked for, as exactly as the record tells.
    pub fn asked_at(&self, life: &Life) -> Option<Time> {
        self.of(life).map(|attribution| attribution.at)
    }

    /// The request that asked for a deletion, and the revisions that show it.
    pub fn cite_deletion(&self, life: &Life) -> Vec<Citation> {
        let request = self.of(life).and_then(|it| Some(it.request.as_ref()?.cite(&life.object)));
        let gone = life
            .disappearance
            .as_ref()
            .map(|it| cite(life, it, if it.relisted { "missing from a later list" } else { "gone" }));
        let mut cited: Vec<_> = request.into_iter().chain(cite_stamp(life)).chain(gone).collect();
        if cited.is_empty() {
            cited.extend(cite_state(life, "last seen"));
        }
        cited
    }
}
