//! Audit logs of disasters, at any size, with what is true of each.

mod api;
mod site;

use std::fmt;

use clap::ValueEnum;
pub use site::NAMESPACE;
use site::{ON_CALL, PIPELINE, STRANDED, Site};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Shape {
    /// A namespace of SIZE objects is deleted, and five of them never go
    Namespace,
    /// An operator is removed, and then its CRD with SIZE objects
    OperatorGone,
    /// An object's status is written SIZE times
    HotLoop,
    /// A finalizer is removed and put back, in SIZE revisions
    Flapping,
    /// One name is deleted and created SIZE times
    Lives,
    /// A foreground deletion waits at the end of SIZE owners
    Chain,
    /// A foreground deletion goes round a ring of SIZE owners
    Cycle,
    /// A Secret is deleted under SIZE pods
    SharedSecret,
    /// An operator is refused SIZE times
    Refusals,
    /// An object of SIZE kilobytes has 50 revisions
    Large,
}

#[derive(Clone, Copy)]
pub struct Truth {
    /// `KIND/NAME` of the object to ask about.
    pub subject: &'static str,
    pub deleter: &'static str,
    /// A rule that must fire on the subject.
    pub rule: &'static str,
    /// How many objects hang, all for one cause.
    pub stuck: u64,
}

impl Shape {
    /// The least size at which the disaster is itself, and the usual one.
    pub fn sizes(self) -> (u64, u64) {
        match self {
            Shape::Namespace => (4 * STRANDED, 2000),
            Shape::OperatorGone => (10, 1000),
            Shape::HotLoop => (1000, 5000),
            Shape::Flapping => (100, 5000),
            Shape::Lives => (10, 300),
            Shape::Chain => (2, 50),
            Shape::Cycle => (2, 2),
            Shape::SharedSecret => (10, 500),
            Shape::Refusals => (100, 10_000),
            Shape::Large => (1, 100),
        }
    }

    pub fn truth(self, size: u64) -> Truth {
        let (subject, rule, stuck) = match self {
            Shape::Namespace => ("namespace/billing", "prerequisite-deleted", STRANDED + 1),
            Shape::OperatorGone => ("crd/caches.bench.example.com", "handler-gone", size + 1),
            Shape::HotLoop => ("cache/ledger", "hot-loop", 1),
            Shape::Flapping => ("cache/ledger", "finalizer-flapping", 1),
            Shape::Lives => ("configmap/ledger-settings", "delete-create-loop", 0),
            Shape::Chain => ("cache/tier-0", "stalled-finalizer", size),
            Shape::Cycle => ("cache/tier-0", "wait-cycle", size),
            Shape::SharedSecret => ("secret/ledger-login", "never-replaced", 0),
            Shape::Refusals => ("cache/ledger", "cleanup-refused", 1),
            Shape::Large => ("cache/ledger", "stalled-finalizer", 1),
        };
        Truth { subject, deleter: if self == Shape::Lives { PIPELINE } else { ON_CALL }, rule, stuck }
    }

    /// The same for the same size. It ends with a quiet spell, in which whatever waits comes to count as stalled.
    pub fn audit_log(self, size: u64) -> Vec<u8> {
        let play = match self {
            Shape::Namespace => Site::namespace,
            Shape::OperatorGone => Site::operator_gone,
            Shape::HotLoop => Site::hot_loop,
            Shape::Flapping => Site::flapping,
            Shape::Lives => Site::lives,
            Shape::Chain => Site::chain,
            Shape::Cycle => Site::cycle,
            Shape::SharedSecret => Site::shared_secret,
            Shape::Refusals => Site::refusals,
            Shape::Large => Site::large,
        };
        let mut site = Site::new();
        play(&mut site, size);
        site.api.idle(10);
        site.api.log
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_possible_value().map_or(Ok(()), |value| f.write_str(value.get_name()))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn each_log_is_repeatable_and_has_the_deletion_that_its_truth_names() {
        for shape in Shape::value_variants() {
            let (size, _) = shape.sizes();
            let (log, truth) = (shape.audit_log(size), shape.truth(size));
            assert!(log == shape.audit_log(size), "{shape}");
            let (_, name) = truth.subject.split_once('/').unwrap();
            let mut events =
                serde_json::Deserializer::from_slice(&log).into_iter::<Value>().map(Result::unwrap);
            let deletion = events.find(|it| it["verb"] == "delete" && it["objectRef"]["name"] == name);
            assert_eq!(deletion.unwrap()["user"]["username"], truth.deleter, "{shape}");
        }
    }
}
