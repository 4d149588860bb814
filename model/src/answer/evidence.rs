//! The parts that several answers share: who acted, what that rests on, and what was not seen.

use super::Statement;
use crate::{Ref, Source, Span, Time};

words! {
    /// How sure an answer is, least first.
    Confidence {
        Unknown = "unknown",
        /// From owners, Events or a cascade.
        Inferred = "inferred",
        /// The one request that fits the name and the time.
        Correlated = "correlated",
        /// The request carries the UID, and the effect falls within its span.
        Proven = "proven",
    }

    Severity {
        Info = "info",
        Warning = "warning",
        Error = "error",
    }

    State {
        Live = "live",
        Terminating = "terminating",
        Gone = "gone",
    }

    CitationKind {
        Revision = "revision",
        Request = "request",
        Event = "event",
        Log = "log",
    }

    /// What a question was about that the record does not have, so that finding nothing means nothing.
    Unseen {
        Period = "period",
        Namespace = "namespace",
        /// It has only requests.
        States = "states",
    }

    /// What a step can cost, least first.
    Risk {
        /// It only reads.
        None = "none",
        /// It changes something, and loses nothing.
        Change = "change",
        /// It can lose data or stop work, and says so first.
        Loss = "loss",
        /// It removes a finalizer by hand or forces a deletion.
        LastResort = "last-resort",
    }
}

answers! {
    #[derive(Default)]
    pub struct Actor {
        /// The identity that the request ran as.
        pub user: String,
        pub impersonated_by: Option<String>,
        pub user_agent: Option<String>,
        #[serde(rename = "sourceIPs")]
        pub source_ips: Vec<String>,
        /// From the token, or else the recorded pod of that account that held the source address.
        pub pod: Option<Ref>,
        /// The pod's topmost owner.
        pub workload: Option<Ref>,
        pub image: Option<String>,
        /// A cloud provider's name for the caller, such as an IAM role session.
        pub principal: Option<String>,
        #[serde(rename = "credentialID")]
        pub credential_id: Option<String>,
    }

    /// A log record, by its natural key.
    pub struct Citation {
        pub kind: CitationKind,
        pub time: Time,
        pub summary: String,
        pub object: Option<Ref>,
        /// With the object's UID, the key of a revision or an Event.
        pub resource_version: Option<String>,
        pub request: Option<RequestNote>,
    }

    pub struct RequestNote {
        #[serde(rename = "auditID")]
        pub audit_id: String,
        pub received: Time,
        pub verb: String,
        pub uri: String,
        pub user: String,
        pub source: Source,
        pub code: Option<u16>,
        pub message: Option<String>,
    }

    /// Something that a controller said, in a status, an Event or its log, with repeats folded.
    pub struct Remark {
        pub kind: CitationKind,
        pub object: Ref,
        pub from: Time,
        pub to: Time,
        pub count: u64,
        pub is_problem: bool,
        /// A condition's type, an Event's reason or a log line's level.
        pub reason: String,
        pub message: String,
        /// The Event's reporter or the log's origin.
        pub speaker: Option<String>,
        pub controller: Option<String>,
        #[serde(rename = "reconcileID")]
        pub reconcile_id: Option<String>,
    }

    /// What was recorded, as it bears on one answer.
    #[derive(Default)]
    pub struct Covered {
        pub from: Option<Time>,
        pub to: Option<Time>,
        pub sources: Vec<Source>,
        pub gaps: Vec<Gap>,
        /// The part of the record that `gaps` is about; left out where that holds for all of it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub period: Option<Span>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub unseen: Option<Unseen>,
    }

    pub struct Gap {
        pub source: Source,
        pub from: Time,
        pub to: Time,
        /// `RESOURCE[.GROUP]`, or `*.GROUP`; null for every resource.
        pub resource: Option<String>,
        pub namespace: Option<String>,
        pub reason: String,
    }

    /// An episode: it is still reported after it has ended.
    pub struct Finding {
        pub rule: String,
        pub severity: Severity,
        pub confidence: Confidence,
        pub summary: String,
        /// The objects involved, cause and victim; the one that it is about comes first.
        pub objects: Vec<Ref>,
        pub evidence: Vec<Citation>,
        /// What to do, safest first.
        pub next: Vec<String>,
        pub from: Time,
        /// Null while it lasts.
        pub to: Option<Time>,
        pub ended_by: Option<String>,
        /// The facts that `summary` is made of. Empty from a server that is older than this field.
        #[serde(default)]
        pub statement: Statement,
        /// The steps that `next` is made of.
        #[serde(default)]
        pub steps: Vec<Step>,
        /// It tells of a wait that another finding of the same answer explains.
        #[serde(default)]
        pub symptom: bool,
    }

    pub struct Step {
        pub risk: Risk,
        /// Empty where the command says it all.
        pub statement: Statement,
        /// Ready for a POSIX shell.
        pub command: Option<String>,
    }
}
