//! Answers about the whole record: `stuck`, `check`, search and `status`.

use super::{Cause, Covered, Finding, ObjectSummary};
use crate::{Ref, Source, Time};

answers! {
    pub struct Stuck {
        pub at: Option<Time>,
        /// One for each root cause, the largest first.
        pub problems: Vec<Problem>,
        /// Objects that are terminating but within the threshold, or making progress.
        pub terminating_normally: u64,
        /// What could not be listed, and so was not looked at.
        #[serde(default)]
        pub unlisted: Vec<Unlisted>,
        pub notes: Vec<String>,
        pub coverage: Covered,
    }

    pub struct Problem {
        /// The finding that explains them all.
        pub cause: Finding,
        /// The same as `why` leads with for the first of the objects; null where the record shows no cause.
        #[serde(default)]
        pub root: Option<Cause>,
        pub since: Time,
        /// How many objects hang behind it; `objects` lists at most 1,000, the longest stuck first.
        pub count: u64,
        pub objects: Vec<StuckObject>,
    }

    pub struct StuckObject {
        pub object: Ref,
        pub since: Time,
        pub finalizers: Vec<String>,
    }

    pub struct Check {
        /// The most severe first.
        pub findings: Vec<Finding>,
        /// The rules that ran.
        pub rules: Vec<String>,
        pub objects_checked: u64,
        /// How many findings `ignore` silenced.
        pub silenced: u64,
        /// What could not be listed, and so was not looked at.
        #[serde(default)]
        pub unlisted: Vec<Unlisted>,
        pub notes: Vec<String>,
        pub coverage: Covered,
    }

    pub struct Unlisted {
        /// `RESOURCE[.GROUP]`, or `*.GROUP`.
        pub resource: String,
        pub namespace: Option<String>,
        pub reason: String,
        /// Its list went wrong. Otherwise it was forbidden, or its API group is not being served.
        pub failed: bool,
    }

    pub struct Search {
        pub objects: Vec<ObjectSummary>,
        /// The offset of the next page, where there is one.
        pub next_offset: Option<u32>,
        #[serde(default)]
        pub notes: Vec<String>,
    }

    pub struct Status {
        pub cluster: Option<String>,
        #[serde(rename = "clusterUID")]
        pub cluster_uid: Option<String>,
        pub kubernetes_version: Option<String>,
        pub objects: u64,
        pub revisions: u64,
        pub requests: u64,
        pub log_lines: u64,
        pub bytes: u64,
        /// The head of the hash chain.
        pub head: String,
        /// Retention has dropped what came before this.
        pub horizon: Option<Time>,
        pub sources: Vec<SourceStatus>,
        /// How far the collector's clock is ahead of the API server's, where proven joins show it.
        pub clock_skew_seconds: Option<f64>,
        /// What this record cannot answer, and how to mend that.
        pub notes: Vec<String>,
        pub coverage: Covered,
    }

    pub struct SourceStatus {
        pub source: Source,
        pub from: Time,
        pub to: Time,
        /// How many resources it covers; null where it is not tied to resources.
        pub resources: Option<u64>,
    }
}
