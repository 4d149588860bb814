//! Chooses the records of a block that must outlive it: the state of what still exists, and the footprints of
//! the verdicts that outlast the limit. It only reads, so it runs beside the writer.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use kinquest_model::{History, Judge, LifeSummary};

use super::{located, unjudged};
use crate::db::{Db, single, values};
use crate::error::Result;
use crate::log::Block;
use crate::projection::codes::fingerprint;
use crate::projection::{Prepared, has_uid};
use crate::reader::Reader;
use crate::reader::lives::{self, KEY_COLUMNS, LIFE_COLUMNS, TO_KEYS};

/// A deletion that took this long is kept whole for as long as its end is.
const STALLED: Duration = Duration::from_secs(60);
/// The Terminating objects whose footprints a pass starts with. Any other is asked about with its own records.
const SUSPECTS: usize = 10_000;
/// Of those, and again of the stalls that are over, so many keep all that `why` rests on.
const IN_FULL: usize = 200;
/// Beyond this, a pass forgets which lives it has asked about, and may ask again.
const MOST_REMEMBERED: usize = 500_000;

/// What one pass of retention has worked out so far.
pub struct Carrier {
    judge: Option<Arc<dyn Judge>>,
    /// One bit for each record after `start`, up to where the pass ends.
    needed: Vec<u64>,
    start: u64,
    /// The fingerprints of the lives that have been asked about; none before the first block.
    asked: Option<HashSet<i64>>,
}

impl Carrier {
    pub fn new(judge: Option<Arc<dyn Judge>>, oldest: &Block, end: u64) -> Carrier {
        let words = (end.max(oldest.last) - oldest.first) / 64 + 1;
        Carrier { judge, needed: vec![0; words as usize], start: oldest.first, asked: None }
    }

    /// The numbers of the records to carry out of the oldest block. `reader` is pinned.
    pub fn choose(&mut self, reader: &Reader, block: &Block, records: &[Prepared]) -> Result<BTreeSet<u64>> {
        if self.asked.is_none() {
            for (life, in_full) in reader.read(|db, _| suspects(db, block))? {
                self.follow(reader, &life, in_full)?;
            }
        }
        let concerned = reader.read(|db, _| concerned(db, block, records))?;
        concerned.iter().try_for_each(|(_, life)| self.follow(reader, life, false))?;
        let ids: Vec<i64> = concerned.iter().map(|(id, _)| *id).collect();
        let latest = reader.read(|db, _| located::latest(db, &ids))?;
        let is_needed = |seq: &u64| {
            let place = seq - self.start;
            self.needed.get(place as usize / 64).is_some_and(|word| word >> (place % 64) & 1 == 1)
        };
        let within = block.first..=block.last;
        Ok(within
            .clone()
            .filter(is_needed)
            .chain(latest.into_iter().filter(|seq| within.contains(seq)))
            .collect())
    }

    fn follow(&mut self, reader: &Reader, life: &LifeSummary, in_full: bool) -> Result<()> {
        let asked = self.asked.get_or_insert_default();
        if asked.len() >= MOST_REMEMBERED {
            asked.clear();
        }
        if !asked.insert(fingerprint(&(&life.uid, &life.key))) {
            return Ok(());
        }
        let history: Arc<dyn History> = Arc::new(reader.clone());
        let footprint = match &self.judge {
            Some(judge) => judge.footprint(&history, life, in_full),
            None => unjudged::footprint(reader, life),
        }?;
        let mut numbers = reader.read(|db, cache| located::records(db, cache, &footprint))?;
        if life.gone.is_some() {
            let end = reader.read(|db, _| last_block_of(db, life))?;
            numbers.retain(|seq| *seq < end);
        }
        for place in numbers.into_iter().filter_map(|seq| seq.checked_sub(self.start)) {
            self.needed.get_mut(place as usize / 64).into_iter().for_each(|word| *word |= 1 << (place % 64));
        }
        Ok(())
    }
}

/// The first record of the block that holds a life's end, which takes the rest of the life with it when it goes.
fn last_block_of(db: &mut Db, life: &LifeSummary) -> Result<u64> {
    let sql = format!(
        "SELECT first FROM blocks WHERE last >= (
             SELECT max(seq) FROM lives l CROSS JOIN observations ON life = l.id WHERE {} AND NOT carried
         ) ORDER BY last LIMIT 1",
        has_uid("?1")
    );
    Ok(db.number(&sql, &values![&life.uid])?.unsigned_abs())
}

/// The condition that a life's deletion stalled, and that its end comes after a record and was not itself carried.
fn stalled_until_after(seq: &str) -> String {
    format!(
        "l.gone - l.stamped >= {} AND EXISTS (
             SELECT 1 FROM observations WHERE life = l.id AND seq > {seq} AND NOT carried)",
        STALLED.as_micros()
    )
}

/// The lives whose verdicts may rest on any block, each with whether all of `why` is kept. The oldest stand to
/// lose most.
fn suspects(db: &mut Db, block: &Block) -> Result<Vec<(LifeSummary, bool)>> {
    let select = |condition: &str, limit: usize| {
        format!(
            "SELECT {KEY_COLUMNS}, {LIFE_COLUMNS} FROM lives l INDEXED BY lives_terminating {TO_KEYS}
             WHERE l.stamped NOT NULL AND {condition} ORDER BY l.stamped, l.uid LIMIT {limit}"
        )
    };
    let terminating = db.all(&select("l.gone IS NULL", SUSPECTS), &[], lives::life)?;
    let over = db.all(&select(&stalled_until_after("?"), IN_FULL), &values![block.last], lives::life)?;
    let ranked = terminating.into_iter().zip(0..).chain(over.into_iter().zip(0..));
    Ok(ranked.map(|(life, rank)| (life, rank < IN_FULL)).collect())
}

/// The lives, with their ids, that a block's records name and that outlast it.
fn concerned(db: &mut Db, block: &Block, records: &[Prepared]) -> Result<Vec<(i64, LifeSummary)>> {
    let observed = "SELECT DISTINCT life FROM observations WHERE seq <= ?";
    let mut ids: BTreeSet<i64> = db.all(observed, &values![block.last], single)?.into_iter().collect();
    let calls = records.iter().zip(block.first..).filter(|(record, _)| record.call().is_some());
    let calls: Vec<_> = calls.map(|(record, seq)| values![record.encoded.time, seq]).collect();
    let named =
        "SELECT DISTINCT l.id FROM {rows} CROSS JOIN calls c ON c.received = column1 AND c.seq = column2
                 CROSS JOIN lives l ON l.key = c.key";
    ids.extend(db.bulk_query(named, &calls, single::<i64>)?);
    // Events expire without a request, so only a watch can say that one is still there.
    let sql = format!(
        "SELECT l.id, {KEY_COLUMNS}, {LIFE_COLUMNS} FROM {{rows}} CROSS JOIN lives l ON l.id = column1 {TO_KEYS}
         WHERE iif(l.gone IS NULL, l.watched = 1 OR p.resource <> 'events' OR p.api_group <> '', {})",
        stalled_until_after("column2")
    );
    let rows: Vec<_> = ids.into_iter().map(|id| values![id, block.last]).collect();
    db.bulk_query(&sql, &rows, |row| Ok((row.take()?, lives::life(row)?)))
}

/// Adds the deletion of each object that would otherwise be left looking alive. This runs in the
/// transaction that drops the block, because an import may add such an object's records at any time.
pub fn add_deletions(db: &mut Db, block: &Block, chosen: &mut BTreeSet<u64>) -> Result<()> {
    let sql = "SELECT seq FROM observations d WHERE seq <= ?1 AND position = -1 AND EXISTS (
                   SELECT 1 FROM observations o WHERE o.life = d.life AND o.position <> -1
                   AND (o.seq > ?1 OR o.seq IN (SELECT value FROM json_each(?2))))";
    loop {
        // One reply can show several objects, so a deletion that is added may call for another.
        let (before, list) = (chosen.len(), format!("{:?}", Vec::from_iter(chosen.iter())));
        chosen.extend(db.all(sql, &values![block.last, &list], single::<u64>)?);
        if chosen.len() == before {
            return Ok(());
        }
    }
}
