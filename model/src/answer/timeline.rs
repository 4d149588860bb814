//! The answer to `timeline`.

use super::{Actor, Covered, RequestNote, Statement, Tie};
use crate::{Ref, Time};

words! {
    EntryKind {
        /// Already there when it was first seen.
        Listed = "listed",
        Created = "created",
        Changed = "changed",
        FinalizerAdded = "finalizer-added",
        FinalizerRemoved = "finalizer-removed",
        /// Its deletion was asked for, and something holds it.
        Stamped = "stamped",
        Deleted = "deleted",
        Refused = "refused",
        /// A request that no revision accounts for, such as a dry run or a repeated delete.
        Request = "request",
        /// An exec, attach or port-forward.
        Exec = "exec",
        /// A token that this identity used was minted; the actor is who minted it.
        TokenMinted = "token-minted",
        Event = "event",
        Log = "log",
    }
}

answers! {
    pub struct Timeline {
        pub object: Option<Ref>,
        /// The whole username, though the question may have had the short one.
        pub actor: Option<String>,
        /// One for each life that the entries touch, owners before their dependents.
        pub lanes: Vec<Lane>,
        /// Oldest first.
        pub entries: Vec<Entry>,
        /// Earlier entries or further lanes were left out for the limit.
        pub truncated: bool,
        pub notes: Vec<String>,
        pub coverage: Covered,
    }

    pub struct Lane {
        pub object: Ref,
        /// How it belongs to the family; null for the topmost owner and outside a family.
        pub tie: Option<Tie>,
        pub depth: u32,
        pub created_at: Option<Time>,
        pub stamped_at: Option<Time>,
        pub deleted_by: Option<String>,
        pub gone_at: Option<Time>,
        pub finalizers: Vec<FinalizerSpan>,
    }

    pub struct FinalizerSpan {
        pub name: String,
        pub from: Time,
        /// Null while it is there.
        pub to: Option<Time>,
    }

    pub struct Entry {
        pub time: Time,
        pub kind: EntryKind,
        pub object: Ref,
        /// Its position in `lanes`.
        pub lane: Option<u32>,
        pub actor: Option<Actor>,
        pub summary: String,
        /// The facts that `summary` is made of. Empty from a server that is older than this field.
        #[serde(default)]
        pub statement: Statement,
        /// The revision that it made, which `diff` takes.
        pub resource_version: Option<String>,
        pub request: Option<RequestNote>,
        /// How many repeats are folded into it, and when the last was.
        pub count: u64,
        pub last: Option<Time>,
    }
}
