//! The answer to `blame`.

use serde_json::Value;

use super::{Actor, Confidence, Covered, RequestNote, State};
use crate::{Ref, Time};

words! {
    /// What the record shows of who set a field.
    FieldBasis {
        /// The request of `actor` wrote it.
        Request = "request",
        /// `webhook` wrote it into the request.
        Webhook = "webhook",
        /// No client wrote it: the API server filled it in, or one of `possibleWebhooks` did.
        Admission = "admission",
        /// Only `managedFields` shows who: `manager` is a name that the client chose, and no identity.
        Manager = "manager",
        /// It was already so in the first state on record.
        BeforeRecord = "before-record",
        /// It was already so in the earliest state that was read, and the record goes further back.
        Unread = "unread",
        Unknown = "unknown",
    }
}

answers! {
    pub struct Blame {
        pub object: Ref,
        pub state: State,
        /// When the state that the answer is about was observed.
        pub time: Time,
        pub resource_version: String,
        /// The path that was asked about.
        pub field: Option<String>,
        /// The object, redacted and without what changes with every write. Null with `field`.
        pub body: Value,
        /// Each field of `body` in its order, or each change to `field`, oldest first.
        pub fields: Vec<BlamedField>,
        /// Earlier revisions were left unread.
        pub truncated: bool,
        pub notes: Vec<String>,
        pub coverage: Covered,
    }

    pub struct BlamedField {
        /// Such as `spec.containers[name=app].image`. Each finalizer is a field, and other plain lists are one.
        pub path: String,
        /// Its place in `body`, as a JSON Pointer. Null with `field`.
        pub pointer: Option<String>,
        /// Null where it was removed.
        pub value: Option<Value>,
        /// The value that this replaced.
        pub before: Option<Value>,
        /// When it was set. Null where that was before `seenAt` and nothing dates it.
        pub at: Option<Time>,
        /// Where the record gives only a range: it was set between this and `at`.
        pub since: Option<Time>,
        /// When the revision that shows it was observed.
        pub seen_at: Time,
        pub resource_version: String,
        /// Only where the basis is `request`.
        pub actor: Option<Actor>,
        /// The field manager, where `managedFields` shows one.
        pub manager: Option<String>,
        pub confidence: Confidence,
        pub basis: FieldBasis,
        pub webhook: Option<MutatingWebhook>,
        /// These changed the request, and the log does not show where.
        pub possible_webhooks: Vec<MutatingWebhook>,
        /// The request in which it was set, whoever set it.
        pub request: Option<RequestNote>,
    }

    pub struct MutatingWebhook {
        pub name: String,
        /// The name of its MutatingWebhookConfiguration.
        pub configuration: String,
    }
}
