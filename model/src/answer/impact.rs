//! The answers to `impact` and `restore`.

use serde_json::Value;

use super::{Confidence, Covered, Statement, Step, Unlisted};
use crate::{Ref, Time};

words! {
    /// What a delete asks the garbage collector to do with dependents.
    Propagation {
        Background = "background",
        Foreground = "foreground",
        Orphan = "orphan",
    }
}

answers! {
    pub struct Impact {
        /// The objects whose deletion was asked about.
        pub objects: Vec<Ref>,
        /// The moment that this answers for.
        pub at: Time,
        pub cascade: Propagation,
        /// All that would be deleted or stamped, each after the one that takes it along.
        pub deleted: Vec<Effect>,
        /// What would stay Terminating: first for a reason of its own, then by waiting for one of those.
        pub hangs: Vec<Effect>,
        /// Volumes and Secrets whose contents would be gone for good.
        pub lost: Vec<Effect>,
        /// What stays, and needs something that goes.
        pub broken: Vec<Effect>,
        /// What a controller would make again.
        pub recreated: Vec<Effect>,
        /// What goes only once the hangs have ended. `lost`, `broken` and `recreated` count it as going.
        pub deferred: Vec<Effect>,
        /// Dependents and volumes that outlast it.
        pub kept: Vec<Effect>,
        /// Objects with a finalizer of whose handler the record shows too little.
        pub unjudged: Vec<Effect>,
        /// What to do before deleting, in order.
        pub next: Vec<String>,
        /// The steps that `next` is made of.
        pub steps: Vec<Step>,
        pub earlier: Vec<EarlierDeletions>,
        /// Resources that were not being listed, so that their objects are missing from this answer.
        pub unlisted: Vec<Unlisted>,
        /// More would go than one answer follows.
        pub truncated: bool,
        pub notes: Vec<String>,
        pub coverage: Covered,
    }

    /// What becomes of one object, and why.
    pub struct Effect {
        pub object: Ref,
        pub reason: String,
        /// The facts that `reason` is made of.
        pub statement: Statement,
        pub confidence: Confidence,
        /// The object that brings this about.
        pub because: Option<Ref>,
    }

    /// How long the latest finished deletions of one kind took.
    pub struct EarlierDeletions {
        pub kind: String,
        pub count: u64,
        pub median_seconds: f64,
        pub longest_seconds: f64,
    }

    pub struct Restore {
        /// The objects that were asked about.
        pub objects: Vec<Ref>,
        /// In an order that applies. None holds a hash or a mask.
        pub manifests: Vec<Value>,
        /// Where each manifest is from, in the same order.
        pub restored: Vec<Restored>,
        pub unrecoverable: Vec<Unrecoverable>,
        /// What went too and needs no manifest, mostly because a controller makes it again.
        pub omitted: Vec<Effect>,
        /// What stands in the way of applying a manifest, or would undo it.
        pub warnings: Vec<Effect>,
        /// What to do besides applying the manifests.
        pub next: Vec<String>,
        /// The steps that `next` is made of.
        pub steps: Vec<Step>,
        /// More went than one answer follows.
        pub truncated: bool,
        pub notes: Vec<String>,
        pub coverage: Covered,
    }

    pub struct Restored {
        pub object: Ref,
        /// When this state was observed.
        pub time: Time,
        /// The finalizers, owners and bindings that were taken out.
        pub dropped: Vec<String>,
    }

    pub struct Unrecoverable {
        pub object: Ref,
        pub reason: String,
        /// The fields whose values the record does not hold.
        pub keys: Vec<String>,
        /// The manifest with null for each of those, where that keeps it out of `manifests`.
        pub incomplete: Option<Value>,
    }
}
