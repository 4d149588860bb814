//! The answers to `show`, `diff` and `tree`.

use serde_json::Value;

use super::{Actor, Covered, MutatingWebhook, RequestNote, State};
use crate::{Ref, Source, Time};

words! {
    /// How a member is tied to the one above it.
    TieKind {
        /// It has an owner reference to the one above.
        Owner = "owner",
        /// The one above refers to it.
        Reference = "reference",
        /// It refers to the one above.
        Referrer = "referrer",
        /// A label of one of the two has the name of the other as its value.
        Label = "label",
        /// Another life of the same name.
        Namesake = "namesake",
    }
}

answers! {
    pub struct Shown {
        pub object: Ref,
        pub state: State,
        /// When this revision was observed.
        pub time: Time,
        pub source: Source,
        pub resource_version: String,
        /// The object, redacted.
        pub body: Value,
        pub notes: Vec<String>,
    }

    pub struct Diffs {
        pub object: Ref,
        /// The path that was asked about.
        #[serde(default)]
        pub field: Option<String>,
        /// Oldest first. With `field`, a revision comes once for each author of the fields that match.
        pub changes: Vec<RevisionDiff>,
        /// Earlier changes were left out for the limit.
        pub truncated: bool,
        pub notes: Vec<String>,
        pub coverage: Covered,
    }

    pub struct RevisionDiff {
        pub time: Time,
        /// `added`, `modified`, `deleted` or `listed`.
        pub change: String,
        /// Found by relisting, so it may sum up several changes.
        pub relisted: bool,
        pub resource_version: String,
        pub actor: Option<Actor>,
        /// The field manager, where `managedFields` shows one.
        pub manager: Option<String>,
        pub request: Option<RequestNote>,
        /// With `field`: the webhook that wrote these fields into the actor's request.
        #[serde(default)]
        pub webhook: Option<MutatingWebhook>,
        pub fields: Vec<FieldChange>,
    }

    pub struct FieldChange {
        /// Such as `spec.containers[name=app].image`.
        pub path: String,
        /// Null where the field was absent.
        pub before: Option<Value>,
        pub after: Option<Value>,
        /// The two are hashes under different keys, so whether the value changed is unknown.
        pub incomparable: bool,
    }

    pub struct Tree {
        pub object: Ref,
        pub at: Time,
        /// Depth first, from the topmost owners.
        pub members: Vec<Member>,
        pub truncated: bool,
        pub notes: Vec<String>,
    }

    pub struct Member {
        pub object: Ref,
        pub depth: u32,
        /// Null for a topmost owner.
        pub tie: Option<Tie>,
        pub state: State,
        pub finalizers: Vec<String>,
    }

    pub struct Tie {
        pub kind: TieKind,
        /// The member above it.
        pub to: Ref,
        /// The field or label that ties them, or `controller` for a controlling owner.
        pub detail: Option<String>,
    }
}
