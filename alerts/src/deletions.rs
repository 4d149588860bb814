//! Follows the deletions of the chosen kinds.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use kinquest_model::answer::{ErrorKind, Severity};
use kinquest_model::{History, LifeFilter, LifeSummary, Source, Span, Time};

use crate::dispatcher::Round;
use crate::ledger::Member;

const AT_ONCE: usize = 256;
/// Of one resource, within the span that is looked at.
const MOST_RECENT: usize = 20_000;
/// How long a deletion waits for the request that names its deleter. An audit webhook batches for 30 s.
const PATIENCE: Duration = Duration::from_secs(45);
/// Each look goes this far back, for records that come late and clocks that differ.
const OVERLAP: Duration = Duration::from_secs(90);
/// The position moves in such steps, so that a quiet round writes nothing.
const STEP: Duration = Duration::from_secs(30);

impl Round<'_> {
    pub fn follow_deletions(&mut self, unknown_kinds: &mut BTreeSet<String>) -> anyhow::Result<()> {
        let mut recent = self.recent_deletions(unknown_kinds)?;
        for uid in self.ledger.deletions.keys_where(|uid, ()| !recent.contains_key(uid)) {
            self.ledger.deletions.remove(&uid);
        }
        recent.retain(|uid, _| !self.ledger.deletions.contains_key(uid));
        let mut new = Vec::from_iter(recent.into_values());
        new.sort_by_key(LifeSummary::turned);
        let mut waiting = new.get(AT_ONCE).map(LifeSummary::turned);
        new.truncate(AT_ONCE);
        if !new.is_empty() {
            let oldest = self.take_deletions(&new)?;
            self.is_cut |= waiting.is_some() && oldest.is_none();
            waiting = oldest.or(waiting);
        }
        let reached = waiting.map_or(self.now, |oldest| oldest.min(self.now));
        if reached - self.position.scanned >= STEP {
            self.position.scanned = reached;
        }
        Ok(())
    }

    /// Returns the time of the first that has to wait for its request.
    fn take_deletions(&mut self, lives: &[LifeSummary]) -> anyhow::Result<Option<Time>> {
        let has_requests =
            self.reader.coverage()?.iter().any(|it| matches!(it.source, Source::Audit | Source::Witness));
        let mut waiting = None;
        for (life, found) in lives.iter().zip(self.investigator.deletions_of(lives)?) {
            let found = found.filter(|it| self.position.is_news(it.deletion.at));
            if let Some(found) = found.filter(|it| self.settings.choice.has_place_of(&it.object)) {
                if has_requests && found.deletion.actor.is_none() && self.now - life.turned() < PATIENCE {
                    waiting = waiting.or(Some(life.turned()));
                    continue;
                }
                let member = Member {
                    rule: String::new(),
                    object: found.object,
                    severity: Severity::Info,
                    since: found.deletion.at,
                    alert: None,
                    is_pending: false,
                };
                self.ledger.join(&self.ledger.id_for(None, &found.key), None, &member, false, self.now);
            }
            self.ledger.deletions.set(&life.uid, ());
        }
        Ok(waiting)
    }

    fn recent_deletions(
        &self,
        unknown_kinds: &mut BTreeSet<String>,
    ) -> anyhow::Result<BTreeMap<String, LifeSummary>> {
        let span = Some(Span::new(self.position.scanned - OVERLAP, Time::MAX));
        let mut recent = BTreeMap::new();
        for kind in &self.settings.choice.deletions {
            let resources = match self.investigator.resources_of(kind) {
                Err(error) if error.kind != ErrorKind::Failed => {
                    if unknown_kinds.insert(kind.clone()) {
                        tracing::warn!("--alert-deletions waits for its kind: {error}");
                    }
                    continue;
                }
                resources => resources?,
            };
            for resource in resources {
                let filter = LifeFilter {
                    resource: Some(resource),
                    limit: Some(MOST_RECENT),
                    ..LifeFilter::default()
                };
                // A stamp that is first seen after an outage is dated long ago.
                for filter in [
                    LifeFilter { deleted: span, ..filter.clone() },
                    LifeFilter { terminating: span, ..filter },
                ] {
                    recent
                        .extend(self.reader.lives(&filter)?.into_iter().map(|life| (life.uid.clone(), life)));
                }
            }
        }
        recent.retain(|_, life| self.position.is_news(life.turned()));
        Ok(recent)
    }
}
