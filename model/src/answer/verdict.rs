//! The answer to `why`.

use super::{Actor, Cause, Citation, Confidence, Covered, Finding, Remark, RequestNote, State, Unexplained};
use crate::{Ref, Span, Time};

words! {
    Via {
        Delete = "delete",
        DeleteCollection = "deletecollection",
        Eviction = "eviction",
        GarbageCollection = "garbage-collection",
        Namespace = "namespace",
        Crd = "crd",
        Unknown = "unknown",
    }

    /// How a finalizer's handler is known.
    HandlerBasis {
        /// From who adds and removes it across the record.
        Requests = "requests",
        Catalogue = "catalogue",
        /// Narrowed down to the accounts that may update the resource.
        Rbac = "rbac",
        Unknown = "unknown",
    }

    HandlerState {
        Alive = "alive",
        Gone = "gone",
        Unknown = "unknown",
    }
}

answers! {
    pub struct Verdict {
        pub object: Ref,
        pub state: State,
        /// The conclusion in one sentence.
        pub headline: String,
        /// The root cause of its wait, its deletion or its trouble; null where the record shows none.
        #[serde(default)]
        pub cause: Option<Cause>,
        /// Set where it hangs and `cause` is null.
        #[serde(default)]
        pub unexplained: Option<Unexplained>,
        /// For a claim or a volume that is being deleted or is gone: what became, or will become, of the data.
        #[serde(default)]
        pub data: Option<String>,
        /// The moment that this answers for.
        pub at: Time,
        pub created_at: Option<Time>,
        pub created_by: Option<Actor>,
        pub gone_at: Option<Time>,
        pub deletion: Option<Deletion>,
        /// Every finalizer that it ever had.
        pub finalizers: Vec<Finalizer>,
        /// Everything that the deletion waits for, transitively, each after what waits on it.
        pub blockers: Vec<Blocker>,
        /// Set where what it waits for is shrinking: the wait is no stall.
        pub progress: Option<String>,
        /// For the object, its family and its blockers, the likeliest cause first.
        pub findings: Vec<Finding>,
        /// What its conditions, its Events and controllers' logs say, latest last.
        pub remarks: Vec<Remark>,
        /// Other lives of the same name, at most the nearest ten.
        pub other_lives: Vec<ObjectSummary>,
        /// Limits of this answer, and what would lift them.
        pub notes: Vec<String>,
        pub coverage: Covered,
    }

    pub struct Deletion {
        /// When it was asked for.
        pub at: Time,
        /// Where only a range is known, as for a deletion found by relisting; `at` is then its end.
        pub window: Option<Span>,
        /// Who sent the request that stamped it or removed it outright; null without such a request.
        pub actor: Option<Actor>,
        pub via: Via,
        pub confidence: Confidence,
        /// Requests that fit as well as each other.
        pub candidates: Vec<Candidate>,
        pub origin: Origin,
        /// What the confidence rests on.
        pub basis: String,
        /// What made the platform delete it, such as a scale-down or a taint.
        pub trigger: Option<String>,
        /// The evidence that would settle it, where the deleter is not known.
        pub would_settle: Option<String>,
        /// What a controller logged about the object at that moment.
        pub logged: Option<Remark>,
        pub evidence: Vec<Citation>,
    }

    pub struct Candidate {
        pub actor: Actor,
        pub at: Time,
        pub via: Via,
        pub request: RequestNote,
    }

    /// The first deletion of a cascade; the object itself if it was first.
    pub struct Origin {
        pub object: Ref,
        pub actor: Option<Actor>,
        /// From the first deletion down to this object.
        pub chain: Vec<Ref>,
    }

    pub struct Finalizer {
        pub name: String,
        /// Null where it was already there when the record begins.
        pub added_at: Option<Time>,
        pub added_by: Option<Actor>,
        /// The field manager that added it.
        pub manager: Option<String>,
        pub removed_at: Option<Time>,
        pub removed_by: Option<Actor>,
        /// How long it held the object past the deadline; null if it never held a deletion.
        pub held_seconds: Option<f64>,
        pub stalled: bool,
        /// For one that holds the object or stalled.
        pub handler: Option<Handler>,
        /// From the catalogue.
        pub waits_for: Option<String>,
        /// From the catalogue: what removing it by hand may leave behind.
        pub leaks: Option<String>,
    }

    pub struct Handler {
        pub basis: HandlerBasis,
        pub state: HandlerState,
        pub user: Option<String>,
        pub workload: Option<Ref>,
        /// Where RBAC only narrows it down.
        pub candidates: Vec<HandlerCandidate>,
        /// Who it is and how it is doing, in a phrase.
        pub summary: String,
    }

    pub struct HandlerCandidate {
        pub user: String,
        pub workload: Option<Ref>,
        pub state: HandlerState,
    }

    pub struct Blocker {
        pub object: Ref,
        pub waited_on_by: Ref,
        /// The finalizer of `waitedOnBy` under which it waits; null for a pod's wait on its node.
        pub finalizer: Option<String>,
        pub reason: String,
        /// `inferred` where the wait is only likely. Null from a server that is older than this field.
        #[serde(default)]
        pub confidence: Option<Confidence>,
        /// It waits for nothing else.
        pub leaf: bool,
        pub state: State,
        /// Its own finalizers, where it is being deleted.
        pub held_by: Vec<String>,
        /// 1 for what the object itself waits for.
        pub depth: u32,
    }

    /// One life in a list.
    pub struct ObjectSummary {
        pub object: Ref,
        pub state: State,
        pub created_at: Option<Time>,
        /// When its deletion was asked for.
        pub deleted_at: Option<Time>,
        pub gone_at: Option<Time>,
        pub deleted_by: Option<String>,
    }
}
