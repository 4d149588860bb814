//! Kept verdicts: what a store, which knows no rules, and the investigation, which knows no store, tell each other.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::answer::{Deletion, Finalizer, Finding};
use crate::{Footprint, History, HistoryError, LifeSummary, ObjectKey, Ref, Time};

/// A source whose coverage ends within this long of the record's is taken to be running. A verdict that time alone
/// does not change allows for such a source going on, and for no other.
pub const CURRENT_WITHIN: Duration = Duration::from_secs(60);

/// Reaches verdicts for a store, from the pinned history that the store hands it. Calls block.
pub trait Judge: Send + Sync {
    /// Stands for all that every verdict depends on: the rules, the catalogue, the stall threshold, and which sources
    /// the record has. What another edition concluded is not used.
    fn edition(&self, history: &dyn History) -> Result<String, HistoryError>;

    /// How long after the last thing that a settled verdict read a change of coverage can still bear on it.
    fn reach(&self) -> Duration;

    /// The end of the record, as [`Footprint::expires`] is compared with it.
    fn now(&self, history: &dyn History) -> Result<Time, HistoryError>;

    /// What is concluded about the lives of each name, in order. Where the record `is_growing`, it is worth
    /// finding out which verdicts time alone will not change.
    fn judge(
        &self,
        history: &Arc<dyn History>,
        names: &[ObjectKey],
        is_growing: bool,
    ) -> Result<Vec<Judgement>, HistoryError>;

    /// How far the collector's clock is taken to be off at each moment, in microseconds.
    fn skews(&self, history: &Arc<dyn History>, moments: &[Time]) -> Result<Vec<i64>, HistoryError>;

    /// The footprint of the verdict on one life: `in_full` all that `why` says, and otherwise who wrote its
    /// finalizers and deleted it.
    fn footprint(
        &self,
        history: &Arc<dyn History>,
        life: &LifeSummary,
        in_full: bool,
    ) -> Result<Footprint, HistoryError>;
}

/// All that is concluded about one name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Judgement {
    /// One line, which the store hands back unread.
    pub text: String,
    pub lives: Vec<Conclusion>,
    /// Without the samples by which clocks are compared, which every new object changes.
    pub footprint: Footprint,
    /// In their place: the moments at which it asked for the skew, and what that was.
    pub skews: Vec<(Time, i64)>,
}

/// What a store shows of one life to those who read it without an investigation.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Conclusion {
    pub object: Ref,
    pub born: Time,
    pub gone_at: Option<Time>,
    pub deletion: Option<Deletion>,
    pub finalizers: Vec<Finalizer>,
    pub findings: Vec<Finding>,
    /// `stuck` lists it.
    pub is_stuck: bool,
}

/// Is given each name with its [`Judgement::text`], or with none where that is missing or stale.
pub type KeptVisitor<'a> = &'a mut dyn FnMut(&ObjectKey, Option<&str>) -> ControlFlow<()>;

impl Finding {
    /// Stands for one rule about one life, whatever later evidence does to the finding's times and words.
    pub fn id(&self) -> String {
        let Ref { kind, namespace, name, uid, .. } = self.objects.first().cloned().unwrap_or_default();
        let subject = uid.unwrap_or_else(|| format!("{kind}/{}/{name}", namespace.unwrap_or_default()));
        hex::encode(&Sha256::digest(format!("{} {subject}", self.rule))[..8])
    }
}

/// What became of a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TransitionKind {
    /// It began, began again, or became more severe.
    Opened,
    /// It ended, as the finding's `to` and `ended_by` say.
    Closed,
    /// The record no longer supports it.
    Retracted,
}

impl TransitionKind {
    pub fn as_str(self) -> &'static str {
        match self {
            TransitionKind::Opened => "opened",
            TransitionKind::Closed => "closed",
            TransitionKind::Retracted => "retracted",
        }
    }
}

/// One step in the life of a finding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Transition {
    /// Its place among the store's transitions, from 1. A number is never used twice.
    pub number: u64,
    /// [`Finding::id`].
    pub id: String,
    pub kind: TransitionKind,
    /// The end of the record when it was noticed.
    pub at: Time,
    /// As it then stood; for one that is retracted, as it was last told.
    pub finding: Finding,
}
