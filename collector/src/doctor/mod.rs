//! Checks whether a cluster and a machine will give good answers, and says how to mend what will not.

mod access;
mod audit_policy;
mod cluster;
mod disk;
mod identity;
mod permissions;
mod witness;

pub use audit_policy::{RECOMMENDED_POLICY, check_audit_policy};
pub use cluster::check_cluster;
pub use disk::check_disk;
pub use identity::{check_audit_log, check_record};
use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Check {
    pub topic: Topic,
    pub status: Health,
    pub summary: String,
    pub remedy: Option<String>,
    /// YAML that goes with the remedy, ready to paste.
    pub snippet: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Topic {
    Cluster,
    Permissions,
    Audit,
    Witness,
    Clock,
    Store,
    Disk,
    Alerts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    Ok,
    /// Not a fault, or not something that could be checked from here.
    Info,
    /// Recording works, but some answers will be weaker.
    Warning,
    /// Recording fails, loses something, or does harm.
    Error,
}

impl Topic {
    pub fn says(self, status: Health, summary: impl Into<String>) -> Check {
        Check { topic: self, status, summary: summary.into(), remedy: None, snippet: None }
    }
}

impl Check {
    pub fn remedy(self, remedy: impl Into<String>) -> Check {
        Check { remedy: Some(remedy.into()), ..self }
    }

    fn snippet(self, yaml: String) -> Check {
        Check { snippet: Some(yaml), ..self }
    }
}

/// The faults, or where there are none the check that says so.
fn or_else_well(faults: Vec<Check>, topic: Topic, summary: impl Into<String>) -> Vec<Check> {
    if faults.is_empty() { vec![topic.says(Health::Ok, summary)] } else { faults }
}

/// The first few names, and how many more there are.
fn listed(names: impl IntoIterator<Item = impl ToString>) -> String {
    const SHOWN: usize = 6;
    let names: Vec<String> = names.into_iter().map(|name| name.to_string()).collect();
    match names.len().checked_sub(SHOWN) {
        Some(more @ 2..) => format!("{} and {more} more", names[..SHOWN].join(", ")),
        _ => names.join(", "),
    }
}
