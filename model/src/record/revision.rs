//! One observed state of one object.

use serde::{Deserialize, Serialize};

use crate::{Json, ObjectKey, Source, Time};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Revision {
    /// When it was observed, by the observer's clock.
    pub time: Time,
    pub source: Source,
    pub change: Change,
    /// Set where the change was seen late, after a resume or a relist: it happened between this and `time`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<Time>,
    /// Found by comparing a new list with the record, so that states in between may be missing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub relisted: bool,
    pub key: ObjectKey,
    pub api_version: String,
    /// Empty where the observation does not say, as in a reply that is only a Status.
    pub kind: String,
    pub uid: String,
    /// Empty for a deletion that was observed without the object.
    pub resource_version: String,
    /// Absent for a deletion that was observed without the object.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body: Option<Json>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Added,
    Modified,
    Deleted,
    /// Seen in a first list or a dump: the state is from `time` or any time before.
    Listed,
}

impl Change {
    pub fn as_str(self) -> &'static str {
        match self {
            Change::Added => "added",
            Change::Modified => "modified",
            Change::Deleted => "deleted",
            Change::Listed => "listed",
        }
    }
}

impl Revision {
    /// What the UID starts with that an import makes up for an object that was pasted without its own.
    pub const STAND_IN_UID: &str = "unknown-";

    /// The field of `metadata` in which an import lists those that it could not read, and left out.
    pub const UNREADABLE: &str = "unreadable";

    /// Its place among one object's revisions. Observations of the same place are the same revision.
    pub fn position(&self) -> u64 {
        match self.change {
            Change::Deleted => u64::MAX,
            // Versions that are not numbers come from aggregated servers and edited dumps.
            _ => self.resource_version.parse().unwrap_or_else(|_| self.time.micros().unsigned_abs()),
        }
    }

    /// Whether `time` is when the change happened, give or take delivery.
    pub fn is_prompt(&self) -> bool {
        self.change != Change::Listed && self.since.is_none()
    }

    /// Orders one object's observations and merges those of the same revision, whatever order they came in.
    ///
    /// The best source gives the body. If it saw the revision late, the earliest observation gives the time.
    pub fn merge(mut observations: Vec<Revision>) -> Vec<Revision> {
        observations.sort_by(|a, b| {
            let rank = |r: &Revision| (r.position(), r.source, !r.is_prompt(), r.time, r.change, r.since);
            let text = |r| Option::map(r, Json::text);
            rank(a).cmp(&rank(b)).then_with(|| text(b.body.as_ref()).cmp(&text(a.body.as_ref())))
        });
        let mut merged: Vec<Revision> = Vec::with_capacity(observations.len());
        for other in observations {
            match merged.last_mut().filter(|best| best.position() == other.position()) {
                None => merged.push(other),
                Some(best) if !best.is_prompt() && other.time < best.time => {
                    best.time = other.time;
                    if other.is_prompt() {
                        (best.change, best.since) = (other.change, None);
                    }
                }
                Some(_) => {}
            }
        }
        merged
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seen(source: Source, change: Change, version: &str, micros: i64) -> Revision {
        Revision {
            time: Time::from_micros(micros),
            source,
            change,
            since: None,
            relisted: false,
            key: ObjectKey::default(),
            api_version: "v1".into(),
            kind: "Pod".into(),
            uid: "u".into(),
            resource_version: version.into(),
            body: Json::parse(&format!("{:?}", source.as_str())).ok(),
        }
    }

    #[test]
    fn the_watch_gives_the_body_and_an_audit_reply_dates_what_was_only_listed() {
        let mut observations = vec![
            seen(Source::Audit, Change::Deleted, "", 30),
            seen(Source::Watch, Change::Deleted, "12", 31),
            seen(Source::Watch, Change::Listed, "9", 20),
            seen(Source::Audit, Change::Added, "9", 10),
            seen(Source::Watch, Change::Modified, "10", 25),
        ];
        let merged = Revision::merge(observations.clone());
        let summary: Vec<_> = merged.iter().map(|r| (r.source, r.change, r.time.micros())).collect();
        let watch = Source::Watch;
        assert_eq!(
            summary,
            [(watch, Change::Added, 10), (watch, Change::Modified, 25), (watch, Change::Deleted, 31)]
        );
        observations.reverse();
        assert_eq!(Revision::merge(observations), merged);
    }
}
