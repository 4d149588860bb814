//! What an import recognised and skipped, and what its evidence cannot show.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use kinquest_model::{ObjectKey, Omission, Record, Request, Span, Time};
use serde::Serialize;

use crate::audit::AuditError;

/// How many places are named for one reason.
pub(super) const PLACES: usize = 5;

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    /// Files read, those inside archives included.
    pub files: u64,
    /// How many requests, objects or lines came in each format.
    pub formats: BTreeMap<Format, u64>,
    pub requests: u64,
    pub objects: u64,
    pub log_lines: u64,
    /// Records of any kind that the store did not already have.
    pub new_records: u64,
    pub span: Option<Span>,
    /// The cluster's name, or else its provider's identifier.
    pub cluster: Option<String>,
    pub dumps: Vec<DumpTime>,
    pub skipped: Vec<Skipped>,
    /// Input that was turned away whole, or from some point on.
    pub refused: Vec<RefusedInput>,
    pub notes: BTreeSet<Note>,
    /// The object that is most likely to be of interest: one that is terminating, or a late deletion.
    #[serde(skip)]
    pub suggestion: Option<ObjectKey>,
    #[serde(skip)]
    pub(super) interest: Option<(Interest, Time)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Interest {
    DeletedBySystem,
    Deleted,
    Terminating,
}

#[derive(Clone, Debug, Serialize)]
pub struct DumpTime {
    pub name: String,
    pub time: Time,
    pub dated: Dated,
}

#[derive(Clone, Debug, Serialize)]
pub struct Skipped {
    pub reason: Skip,
    pub count: u64,
    /// The first few, as `file` or `file:line`.
    pub places: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct RefusedInput {
    pub name: String,
    pub reason: String,
}

/// An enum whose variants are kebab-case in JSON and a phrase for people.
macro_rules! phrases {
    ($(#[$doc:meta])* $name:ident { $($variant:ident => $phrase:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
        #[serde(rename_all = "kebab-case")]
        #[non_exhaustive]
        pub enum $name { $($variant,)* }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self { $($name::$variant => $phrase,)* })
            }
        }
    };
}

phrases! {
    /// The outermost envelope that was recognised.
    Format {
        Audit => "native audit log",
        Webhook => "audit webhook batches",
        Legacy => "legacy text audit log",
        Eks => "EKS (CloudWatch Logs)",
        Gke => "GKE (Cloud Logging)",
        Aks => "AKS (Azure Monitor)",
        Openshift => "OpenShift audit log",
        Loki => "Loki",
        Elastic => "Elasticsearch",
        Otlp => "OpenTelemetry logs",
        Shipper => "audit log in a log shipper's wrapping",
        Columns => "audit log as selected columns",
        KubectlGet => "kubectl get",
        ClusterInfo => "kubectl cluster-info dump",
        MustGather => "must-gather",
        SupportBundle => "support bundle",
        CrustGather => "crust-gather",
        ControllerLog => "controller log",
    }
}

phrases! {
    /// Where a dump's time came from.
    Dated {
        Flag => "from --at",
        Stated => "as the dump states",
        Saved => "when the file was saved",
        Content => "the latest timestamp in it",
    }
}

phrases! {
    Skip {
        CutOff => "cut off before its end",
        BadJson => "not valid JSON",
        BadYaml => "not valid YAML",
        BadEvent => "an audit event with missing or mistyped fields",
        BadEncoding => "a payload that is not the base64 and gzip it should be",
        NoTime => "no readable time",
        AmbiguousTime => "a date in a local format or zone; export it again with ISO 8601 times in UTC",
        TooFewColumns => "a row that does not say who did what to which object; export the whole message",
        TooLong => "a line or record over 32 MiB",
        TooDeep => "nested too deeply",
        Text => "text that is no audit event, object or log line",
        Document => "a document that is no audit event, object or log line",
        NoUid => "an object without a UID: a manifest, not a dump",
        NoKind => "an object without its kind",
        FirstStage => "the RequestReceived stage, which a later stage repeats",
        OtherService => "a log entry that is not from Kubernetes",
        OtherCluster => "from a cluster that --only-cluster leaves out",
        EmptyFile => "an empty file",
        UnknownFile => "a file with no audit events, objects or log lines",
        KubectlTable => "kubectl's table or description; run kubectl get with -o yaml",
        Binary => "a binary file",
        OtherCompression => "packed with xz, bzip2, 7z or as a workbook; unpack it or save it as CSV",
        Store => "kinquest's own store, bundle or Parquet archive; open it with --db",
        Link => "a link, which is followed only when it is named",
    }
}

phrases! {
    /// What this evidence cannot answer, or what was assumed.
    Note {
        NoAudit => "Who deleted or changed anything: that takes an audit log of the same time.",
        NoState => "Which finalizer holds an object, and what owns it: these audit records have no object \
                    bodies. A dump adds them, as does `kinquest collect --once`.",
        SomeWithoutBodies => "What holds or owns the kinds that were logged without bodies. A dump adds that.",
        LostBodies => "What some requests sent or returned: their bodies were dropped or cut on the way.",
        LostQueries => "What a deletecollection selected: query strings were left out.",
        LostImpersonation => "Whether a caller impersonated someone: that was left out.",
        CoarseTimes => "The order of requests that are close together: some times are not the API server's own.",
        NoWrites => "Who changed anything: these audit records hold only reads.",
        HiddenDryRuns => "Whether some deletes were dry runs: a record without bodies does not show that.",
        PartialExport => "What happened outside this page of results: the export has more pages, hit its \
                          row limit or had not finished.",
        PartialLists => "Whether an object that a list lacks was gone. If the lists were made without \
                         selectors or names, import them with --complete.",
        EarlyDump => "How long anything had been stuck: a dump is dated by its content, and may have been \
                      taken much later. --at TIME (or --at now) dates it.",
        UnknownCluster => "Whether it is all from one cluster: some input shares no identifier with the rest.",
        DoubtfulCluster => "Whether it is all from one cluster: a kube-system service account has two UIDs.",
        GuessedYear => "The year and zone of klog lines: UTC and the latest year that fits were assumed.",
        DamagedText => "Some characters: text that is neither UTF-8 nor UTF-16 was read as Windows-1252.",
    }
}

impl Skip {
    /// Whether what was skipped may have been a record that is wanted.
    pub(super) fn is_damage(self) -> bool {
        use Skip::*;
        matches!(
            self,
            CutOff
                | BadJson
                | BadYaml
                | BadEvent
                | BadEncoding
                | NoTime
                | AmbiguousTime
                | TooFewColumns
                | TooLong
                | TooDeep
        )
    }
}

impl From<AuditError> for Skip {
    fn from(error: AuditError) -> Skip {
        match error {
            AuditError::CutOff => Skip::CutOff,
            AuditError::NotJson => Skip::BadJson,
            AuditError::NotAudit => Skip::BadEvent,
            AuditError::NoTime => Skip::NoTime,
        }
    }
}

/// What the audit records of an import add up to.
#[derive(Default)]
pub(super) struct Writes {
    with_bodies: bool,
    without_bodies: bool,
}

impl Summary {
    /// Whether any input was in a known format, if only an empty list.
    pub fn recognised_any(&self) -> bool {
        !self.formats.is_empty()
    }

    pub(super) fn skip(&mut self, reason: Skip, count: u64, places: impl IntoIterator<Item = String>) {
        let index = self.skipped.partition_point(|other| other.reason < reason);
        if self.skipped.get(index).is_none_or(|other| other.reason != reason) {
            self.skipped.insert(index, Skipped { reason, count: 0, places: Vec::new() });
        }
        let skipped = &mut self.skipped[index];
        skipped.count += count;
        skipped.places.extend(places.into_iter().take(PLACES - skipped.places.len()));
    }

    pub(super) fn refuse(&mut self, name: &str, reason: impl fmt::Display) {
        const MOST: usize = 100;
        if self.refused.len() < MOST {
            self.refused.push(RefusedInput { name: name.to_owned(), reason: reason.to_string() });
        }
    }

    pub(super) fn suggest(&mut self, key: &ObjectKey, interest: Interest, time: Time) {
        if self.interest < Some((interest, time)) && !key.name.is_empty() {
            (self.suggestion, self.interest) = (Some(key.clone()), Some((interest, time)));
        }
    }

    pub(super) fn count(&mut self, record: &Record, writes: &mut Writes) {
        match record {
            Record::Request(request) => self.count_request(request, writes),
            Record::Revision(_) => self.objects += 1,
            Record::Log(_) => self.log_lines += 1,
            Record::Coverage(claim) => self.span = Some(widened(self.span, Span::instant(claim.time))),
            Record::Discovery(_) | Record::Cluster(_) => {}
        }
    }

    fn count_request(&mut self, request: &Request, writes: &mut Writes) {
        self.requests += 1;
        self.notes.extend(request.omissions.iter().map(|omission| match omission {
            Omission::Bodies => Note::LostBodies,
            Omission::Query => Note::LostQueries,
            Omission::Impersonation => Note::LostImpersonation,
            Omission::ExactTime => Note::CoarseTimes,
        }));
        if request.failed() || !request.is_write() || !request.subresource.is_empty() {
            return;
        }
        self.notes.extend(request.may_hide_dry_run().then_some(Note::HiddenDryRuns));
        writes.with_bodies |= request.response_body.is_some();
        writes.without_bodies |= request.response_body.is_none();
        if request.is_deletion() && !request.key.resource.is("events") {
            let is_system =
                ["system:serviceaccount:kube-system:", "system:node:", "system:kube-", "system:apiserver"]
                    .iter()
                    .any(|prefix| request.actor().username.starts_with(prefix));
            let interest = if is_system { Interest::DeletedBySystem } else { Interest::Deleted };
            self.suggest(&request.key, interest, request.received);
        }
    }

    pub(super) fn conclude(&mut self, writes: &Writes) {
        let note = match (self.requests > 0, writes.with_bodies, writes.without_bodies) {
            (false, ..) => self.recognised_any().then_some(Note::NoAudit),
            (true, false, false) => Some(Note::NoWrites),
            (true, _, true) if self.objects > 0 => None,
            (true, false, true) => Some(Note::NoState),
            (true, true, true) => Some(Note::SomeWithoutBodies),
            (true, true, false) => None,
        };
        self.notes.extend(note);
    }
}

pub(super) fn widened(span: Option<Span>, more: Span) -> Span {
    span.map_or(more, |span| Span::new(span.from.min(more.from), span.to.max(more.to)))
}
