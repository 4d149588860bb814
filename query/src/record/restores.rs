//! An etcd restore sets versions back, so the highest version of an object is no longer its latest state.

use kinquest_model::{Change, Pick, Revision, Time};

use super::lookups::Lookups;

const MAX_REPLAYED: usize = 2_000;

/// The history of an object that a restore set back, without what that undid.
pub struct Rollback {
    /// When a new list showed it set back, by the collector's clock.
    pub found: Time,
    revisions: Vec<Revision>,
}

impl Rollback {
    /// Follows what the watch saw in order of time. `None` if no list showed an older version than it had seen.
    pub fn of(lookups: &Lookups, uid: &str) -> Option<Rollback> {
        let sightings = lookups.read(|history| history.revisions(uid, Pick::Watched { limit: MAX_REPLAYED }));
        let (mut found, mut revisions) = (None, Vec::<Revision>::new());
        for sighting in sightings.into_iter().filter(|it| it.time <= lookups.at) {
            let position = sighting.position();
            if sighting.relisted && revisions.last().is_some_and(|last| last.position() > position) {
                found = Some(sighting.time);
                revisions.retain(|it| it.position() <= position);
            }
            if revisions.last().is_none_or(|last| last.position() < position) {
                // One that was brought back is not new, though the list that finds it takes it to be.
                let is_known = sighting.change == Change::Added && !revisions.is_empty();
                revisions.push(Revision {
                    change: if is_known { Change::Modified } else { sighting.change },
                    ..sighting
                });
            }
        }
        Some(Rollback { found: found?, revisions })
    }

    pub fn pick(&self, pick: Pick) -> Vec<Revision> {
        let all = self.revisions.iter();
        let mut picked: Vec<_> = match pick {
            Pick::At(time) => Vec::from_iter(
                all.clone()
                    .rfind(|it| it.change != Change::Deleted && it.time <= time)
                    .or(all.clone().next()),
            ),
            Pick::Within { span, .. } => all.filter(|it| span.contains(it.time)).collect(),
            // Revisions that are no turns do no harm among them.
            Pick::Turns | Pick::Watched { .. } => all.collect(),
        };
        if let Pick::Within { limit, .. } = pick {
            picked.drain(..picked.len().saturating_sub(limit));
        }
        picked.into_iter().cloned().collect()
    }
}
