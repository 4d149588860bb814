//! What each source could see, and when. Gaps are derived from these claims, never stored.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{GroupResource, ObjectKey, Source, Time};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Coverage {
    pub time: Time,
    pub source: Source,
    /// One unbroken run of one source: a collector's start, or one imported file. Where an import
    /// derives it from the content, importing again repeats the same records.
    pub run: String,
    pub claim: Claim,
}

/// Within a run, a `Sees` or `Blind` lasts until the next claim about the same scope, or else until
/// the run's last record. So a crash ends coverage at the last heartbeat.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Claim {
    /// Every change in the scope is seen from `time` on. A watch that resumes from its committed version
    /// misses nothing, so it dates this back to where its coverage had ended. A snapshot is a `Sees` with
    /// an `Ended` at the same time: the scope was listed whole.
    Sees { scope: Scope },
    /// The scope cannot be seen from `time` on. Another claim that covers the same time overrules this.
    Blind { scope: Scope, reason: String },
    /// There is nothing more to see: the resource is no longer served, or the snapshot is complete.
    Ended { scope: Scope },
    /// The run's open claims still held at `time`. For an audit source this is its latest record's time.
    Heartbeat,
}

/// A part of the cluster. Each field that is absent stands for all.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Scope {
    /// With an empty `resource`, its whole API group.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resource: Option<GroupResource>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
}

impl Scope {
    pub fn includes(&self, key: &ObjectKey) -> bool {
        let has_resource = |own: &GroupResource| {
            own.group == key.resource.group
                && (own.resource.is_empty() || own.resource == key.resource.resource)
        };
        self.resource.as_ref().is_none_or(has_resource)
            && self.namespace.as_ref().is_none_or(|namespace| *namespace == key.namespace)
    }
}

/// A caveat is a `Blind` that every answer shows, such as that an import is unfinished, until a `Sees` in the
/// same run lifts it. Both are at one instant and about no real namespace, so they add no coverage.
impl Coverage {
    /// What the name of a caveat's run starts with.
    pub const CAVEAT: &str = "caveat-";

    pub fn caveat(id: &str, source: Source, time: Time, reason: String) -> Coverage {
        let scope = Scope { resource: None, namespace: Some(format!("({id})")) };
        Coverage { time, source, run: [Coverage::CAVEAT, id].concat(), claim: Claim::Blind { scope, reason } }
    }

    pub fn is_caveat(&self) -> bool {
        self.run.starts_with(Coverage::CAVEAT)
    }

    /// The claim that lifts this one.
    pub fn lifted(self) -> Coverage {
        let Claim::Blind { scope, .. } = self.claim else { return self };
        Coverage { claim: Claim::Sees { scope }, ..self }
    }

    /// The caveats among these claims that have not been lifted, with their reasons.
    pub fn standing_caveats(claims: &[Coverage]) -> Vec<(&Coverage, &str)> {
        let caveats = || claims.iter().filter(|it| it.is_caveat());
        let lifted: BTreeSet<_> =
            caveats().filter(|it| matches!(it.claim, Claim::Sees { .. })).map(|it| &it.run).collect();
        let standing = caveats().filter(|it| !lifted.contains(&it.run)).filter_map(|it| match &it.claim {
            Claim::Blind { reason, .. } => Some((it, reason.as_str())),
            _ => None,
        });
        standing.collect()
    }
}
