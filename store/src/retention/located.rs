//! Where in the log the records lie that a footprint's lookups give.

use kinquest_model::{Footprint, Lookup, Pick, Revision};

use crate::db::{Db, single, values};
use crate::error::Result;
use crate::log::Cache;
use crate::reader::revisions::{self, Merged};
use crate::reader::{lives, requests};

/// One verdict holds no more than this against the limits. Its first lookups are the nearest to its subject.
const MOST_RECORDS: usize = 10_000;
/// Of an object that turns without end: the latest turns, and as many changes to its finalizers and stamp.
const MOST_TURNS: usize = 32;

pub fn records(db: &mut Db, cache: &Cache, footprint: &Footprint) -> Result<Vec<u64>> {
    let mut numbers = Vec::new();
    for lookup in &footprint.lookups {
        if numbers.len() >= MOST_RECORDS {
            break;
        }
        numbers.extend(match lookup {
            Lookup::Lives(filter) => {
                let mut picked = Vec::new();
                for life in lives::lives(db, filter)?.into_iter().take(MOST_RECORDS) {
                    picked.extend(turns(db, cache, &life.uid)?);
                }
                sightings(db, &picked)?
            }
            Lookup::Revisions { uid, pick } => {
                let picked = if *pick == Pick::Turns {
                    turns(db, cache, uid)?
                } else {
                    revisions::picked(db, uid, *pick)?
                };
                sightings(db, &picked)?
            }
            Lookup::Requests(filter) => requests::numbers(db, filter)?,
            Lookup::RequestedKeys(filter) => {
                let mut latest = Vec::new();
                for key in requests::requested_keys(db, cache, filter)?.iter().take(MOST_RECORDS) {
                    latest.extend(requests::numbers(db, &filter.latest_on(key))?);
                }
                latest
            }
            Lookup::Logs { namespace, name, span, limit } => {
                requests::line_numbers(db, namespace, name, *span, *limit)?
            }
        });
    }
    Ok(numbers)
}

/// A change is kept with the turn before it, or it would seem to have come with whichever is kept next.
fn turns(db: &mut Db, cache: &Cache, uid: &str) -> Result<Vec<Merged>> {
    let turns = revisions::picked(db, uid, Pick::Turns)?;
    let Some(recent) = turns.len().checked_sub(MOST_TURNS).filter(|recent| *recent > 0) else {
        return Ok(turns);
    };
    let revisions = turns[..=recent].iter().map(|turn| turn.load(db, cache)).collect::<Result<Vec<_>>>()?;
    let mut changes = hold_changes(&revisions);
    changes.drain(..changes.len().saturating_sub(MOST_TURNS));
    let is_kept =
        |place: &usize| *place >= recent || changes.contains(place) || changes.contains(&(place + 1));
    Ok(turns.into_iter().enumerate().filter(|(place, _)| is_kept(place)).map(|(_, turn)| turn).collect())
}

/// The places of the revisions that changed the finalizers or the stamp.
pub fn hold_changes(revisions: &[Revision]) -> Vec<usize> {
    let mut before = (Vec::new(), None);
    let holds = revisions.iter().enumerate().filter_map(|(place, it)| Some((place, it.shape()?)));
    let changes = holds.filter_map(|(place, shape)| {
        let now = (shape.finalizers, shape.deadline);
        (std::mem::replace(&mut before, now.clone()) != now).then_some(place)
    });
    changes.collect()
}

/// Dumps may repeat one revision without end, so only each source's first sighting counts, and the latest of all.
fn of_revisions(chosen: &str) -> String {
    format!(
        "SELECT seq FROM (
             SELECT o.seq, row_number() OVER (PARTITION BY o.life, o.position, o.rank ORDER BY o.time) AS early,
                           row_number() OVER (PARTITION BY o.life, o.position ORDER BY o.time DESC) AS late
             FROM {{rows}} CROSS JOIN {chosen}
         ) WHERE 1 IN (early, late)"
    )
}

fn sightings(db: &mut Db, picked: &[Merged]) -> Result<Vec<u64>> {
    let sql = of_revisions(
        "observations b ON b.seq = column1 AND b.part = column2
         CROSS JOIN observations o ON o.life = b.life AND o.position = b.position",
    );
    db.bulk_query(&sql, &picked.iter().map(|it| values![it.seq, it.part]).collect::<Vec<_>>(), single)
}

/// Of each life, by id: its deletion, its latest revision, and the latest that a watch or a dump saw.
pub fn latest(db: &mut Db, lives: &[i64]) -> Result<Vec<u64>> {
    let last = |condition| {
        format!(
            "(SELECT position FROM observations WHERE life = column1 AND {condition} ORDER BY position DESC LIMIT 1)"
        )
    };
    let sql = of_revisions(&format!(
        "observations o ON o.life = column1 AND o.position IN (-1, {}, {})",
        last("true"),
        last("rank < 4")
    ));
    db.bulk_query(&sql, &lives.iter().map(|life| values![*life]).collect::<Vec<_>>(), single)
}
