//! Which findings come under which alert, and what has been said of each. It is kept in the outbox's notes.

use std::collections::{BTreeMap, BTreeSet};

use kinquest_model::answer::Severity;
use kinquest_model::{Ref, Time};
use kinquest_present::answers::verdict::News;
use kinquest_store::Reader;
use serde::{Deserialize, Serialize};

use crate::digest;
use crate::notes::Notes;
use crate::settings::namespace_of;

/// Beyond this, the new causes of a rule share one alert.
const MOST_ALERTS: usize = 500;
/// Beyond this, an object with several findings may be counted for each.
const MOST_COUNTED: usize = 100_000;
/// How many of its objects an alert names.
pub const MOST_NAMED: usize = 20;

pub struct Ledger {
    /// Under the empty key.
    pub position: Notes<Position>,
    pub alerts: Notes<Alert>,
    /// By subject and rule, so that the findings on one object are together.
    pub members: Notes<Member>,
    /// By alert and object, each that has ever come under it.
    counted: Notes<()>,
    /// The recent deletions that have been dealt with, by UID.
    pub deletions: Notes<()>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Position {
    /// Stands for the choice under which the members were taken.
    pub choice: String,
    pub transition: u64,
    /// When alerts were first turned on. Of what is older, only what is open is told.
    pub began: Time,
    /// Deletions from well before this have been dealt with.
    pub scanned: Time,
}

impl Position {
    /// An object's own timestamps have whole seconds.
    pub fn is_news(&self, time: Time) -> bool {
        time >= self.began || time == self.began.whole_second()
    }
}

/// A finding that is open.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub rule: String,
    pub object: Ref,
    pub severity: Severity,
    pub since: Time,
    pub alert: Option<String>,
    /// Its cause is to be looked for, or looked for again.
    pub is_pending: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Alert {
    /// None for deletions.
    pub rule: Option<String>,
    pub severity: Severity,
    /// The one that all of its objects are in.
    pub namespace: Option<String>,
    pub since: Time,
    /// The first that came under it, and how many did in all.
    pub objects: Vec<Ref>,
    pub total: usize,
    /// How it ends once it has no members.
    pub ending: News,
    pub first_seen: Time,
    /// When a member last came or went.
    pub changed: Time,
    pub reviewed: Time,
    /// The last review found another cause.
    pub is_doubted: bool,
    pub told: Option<Told>,
}

/// Alertmanager knows an alert by its labels, so what they are made of stays as it was first told.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Told {
    pub severity: Severity,
    pub cluster: String,
    pub namespace: Option<String>,
    pub news: News,
    pub count: usize,
    pub at: Time,
    pub receivers: BTreeSet<String>,
}

impl Ledger {
    pub fn read(reader: &Reader) -> anyhow::Result<Ledger> {
        Ok(Ledger {
            position: Notes::read(reader, "position/")?,
            alerts: Notes::read(reader, "alert/")?,
            members: Notes::read(reader, "member/")?,
            counted: Notes::read(reader, "counted/")?,
            deletions: Notes::read(reader, "deletion/")?,
        })
    }

    pub fn take_changes(&mut self) -> anyhow::Result<Vec<(String, Option<String>)>> {
        let Ledger { position, alerts, members, counted, deletions } = self;
        let all = [
            position.take_changes()?,
            alerts.take_changes()?,
            members.take_changes()?,
            counted.take_changes()?,
        ];
        Ok(all.into_iter().flatten().chain(deletions.take_changes()?).collect())
    }

    /// The id of the alert for a cause.
    pub fn id_for(&self, rule: Option<&str>, cause: &str) -> String {
        let id = digest(&format!("{} {cause}", rule.unwrap_or_default()));
        let has_room = self.alerts.len() < MOST_ALERTS || self.alerts.contains_key(&id);
        if has_room { id } else { shared_id(rule) }
    }

    /// Counts an object in an alert, which it starts if need be.
    pub fn join(&mut self, id: &str, rule: Option<&str>, member: &Member, is_open: bool, now: Time) {
        let Member { object, severity, since, .. } = member;
        let mut alert = self.alerts.get(id).cloned().unwrap_or_else(|| Alert {
            rule: rule.map(str::to_owned),
            severity: *severity,
            namespace: namespace_of(object).map(str::to_owned),
            since: *since,
            objects: Vec::new(),
            total: 0,
            ending: News::Happened,
            first_seen: now,
            changed: now,
            reviewed: now,
            is_doubted: false,
            told: None,
        });
        let key = format!("{id} {}", member_key(object, ""));
        if !self.counted.contains_key(&key) {
            if self.counted.len() < MOST_COUNTED {
                self.counted.set(&key, ());
            }
            (alert.total, alert.changed) = (alert.total + 1, now);
            alert.objects.extend((alert.objects.len() < MOST_NAMED).then(|| object.clone()));
        }
        if is_open && alert.ending == News::Happened {
            alert.ending = News::Retracted;
        }
        alert.namespace = alert.namespace.filter(|it| Some(&**it) == namespace_of(object));
        (alert.severity, alert.since) = (alert.severity.max(*severity), alert.since.min(*since));
        self.alerts.set(id, alert);
    }

    pub fn end(&mut self, id: &str) {
        self.alerts.remove(id);
        for key in Vec::from_iter(self.counted.keys_under(id.to_owned()).cloned()) {
            self.counted.remove(&key);
        }
    }

    /// Forgets a finding, and says whether it was under an alert.
    pub fn leave(&mut self, key: &str, how: News, now: Time) -> bool {
        let Some(id) = self.members.remove(key).and_then(|member| member.alert) else { return false };
        self.alerts.edit(&id, |alert| {
            alert.changed = now;
            // One finding that was wrong does not make the others so.
            if how != News::Retracted {
                alert.ending = how;
            }
        });
        true
    }

    /// The members of each alert that has any, one for each object, the oldest first.
    pub fn by_alert(&self) -> BTreeMap<&str, Vec<&Member>> {
        let mut grouped: BTreeMap<&str, Vec<&Member>> = BTreeMap::new();
        for member in self.members.values() {
            let Some(group) = member.alert.as_deref().map(|id| grouped.entry(id).or_default()) else {
                continue;
            };
            if group.last().is_none_or(|last| last.object != member.object) {
                group.push(member);
            }
        }
        grouped.values_mut().for_each(|group| group.sort_by_key(|it| (it.since, &it.object)));
        grouped
    }
}

/// The alert for the causes of a rule that found no room.
pub fn shared_id(rule: Option<&str>) -> String {
    digest(rule.unwrap_or_default())
}

pub fn member_key(object: &Ref, rule: &str) -> String {
    format!("{} {rule}", object.uid.clone().unwrap_or_else(|| digest(&object.to_string())))
}
