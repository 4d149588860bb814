//! The fixed reasons and notes of an import's summary.

use std::fmt;

use serde::Serialize;

use crate::audit::AuditError;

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
        NoTime => "no readable time, or an impossible one",
        AmbiguousTime => "a date in a local format or zone; export it again with ISO 8601 times in UTC",
        TooFewColumns => "a row that does not say who did what to which object; export the whole message",
        TooLong => "a line or record over 32 MiB",
        TooDeep => "nested too deeply",
        Text => "text that is no audit event, object or log line",
        Document => "a document that is no audit event, object or log line",
        NoUid => "an object without a UID or timestamps: a manifest, not a dump",
        NoKind => "an object without its kind",
        FirstStage => "the RequestReceived stage, which a later stage repeats",
        OtherService => "a log entry that is not from Kubernetes",
        OtherCluster => "from a cluster that --only-cluster leaves out",
        EmptyFile => "an empty file",
        UnknownFile => "a file with no audit events, objects or log lines",
        KubectlTable => "kubectl's table or description; import the output of `kubectl get KIND NAME -o yaml` instead",
        Binary => "a binary file, or UTF-16 without a byte order mark; save text as UTF-8",
        OtherCompression => "packed with xz, bzip2, 7z or as a workbook; unpack it or save it as CSV",
        Store => "kinquest's own store, bundle or Parquet archive; open it with --db",
        Link => "a link, which is followed only when it is named",
        StrayTime => "dated in the future, or a year after all the rest of its file",
        BadCreationTimestamp => "a metadata.creationTimestamp that cannot be read",
        BadDeletionTimestamp => "a metadata.deletionTimestamp that cannot be read",
        BadGracePeriod => "a metadata.deletionGracePeriodSeconds that cannot be read",
        BadFinalizers => "metadata.finalizers that cannot be read",
        BadOwnerReferences => "metadata.ownerReferences that cannot be read",
        BadLabels => "metadata.labels that cannot be read",
        LargeValues => "values of over 1 MiB in an object of over 10 MiB",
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
        LateDump => "How long anything had been stuck, if the file is a later copy: a dump is dated by when it \
                     was saved, long after its content. --at TIME dates it.",
        UnknownUid => "Which life of its name an object is, and what it owns: one has no UID.",
        UnknownCluster => "Whether it is all from one cluster: some input shares no identifier with the rest.",
        DoubtfulCluster => "Whether it is all from one cluster: a kube-system service account has two UIDs.",
        GuessedYear => "The year and zone of klog and journald lines: UTC and the latest year that fits were assumed.",
        DamagedText => "Some characters: those that are not UTF-8 or UTF-16 were replaced. Save the file as UTF-8.",
    }
}

impl Skip {
    /// Whether only a field was left out, and its object was kept.
    pub(super) fn is_of_a_field(self) -> bool {
        (Skip::BadCreationTimestamp..=Skip::LargeValues).contains(&self)
    }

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
