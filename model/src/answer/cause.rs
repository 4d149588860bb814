//! The root cause that a verdict leads with, and the path from it to the symptom.

use super::{Actor, Confidence, EntryKind, FieldChange, Statement};
use crate::{Ref, Time};

words! {
    /// What links one object on a path to the next.
    Mechanism {
        /// The next one's deletion waits for it.
        Wait = "wait",
        /// The next one refers to it.
        Reference = "reference",
        /// It runs the handler of the next one's finalizer.
        Handler = "handler",
        /// It refuses a request that the next one needs.
        Refusal = "refusal",
        /// It owns the next one.
        Owner = "owner",
        /// The next one is in this Namespace, or an instance of this CRD.
        Container = "container",
        /// The next one carries its tracking mark.
        Tracking = "tracking",
        /// A label of the next one names it, and their controller is seen to act on that.
        Label = "label",
        /// The object that was asked about, at which the path ends.
        Symptom = "symptom",
    }
}

answers! {
    pub struct Cause {
        pub rule: String,
        pub summary: String,
        /// The facts that `summary` is made of.
        #[serde(default)]
        pub statement: Statement,
        pub confidence: Confidence,
        /// The object at the root.
        pub object: Ref,
        /// The write that set it off.
        pub change: Option<Trigger>,
        /// From the root to the object asked about, both included.
        pub path: Vec<PathLink>,
    }

    pub struct Trigger {
        pub at: Time,
        /// `created`, `changed` or `deleted`.
        pub kind: EntryKind,
        /// Null where no request is known to have made it.
        pub actor: Option<Actor>,
        pub object: Ref,
        /// Empty for a creation or a deletion.
        pub fields: Vec<FieldChange>,
    }

    pub struct PathLink {
        pub object: Ref,
        /// How it bears on the next object, as a phrase; for the last one, its symptom.
        pub link: String,
        pub mechanism: Mechanism,
    }

    /// For a deletion that hangs with no cause in the record.
    #[derive(Default)]
    pub struct Unexplained {
        /// Each cause that the record excludes, as a clause.
        pub ruled_out: Vec<String>,
        /// Each piece of evidence that could settle it.
        pub would_settle: Vec<String>,
    }
}
