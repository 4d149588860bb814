//! One object's revisions. The index merges and picks them, so only those picked are decoded.

use kinquest_model::{Change, Pick, Revision, Span, Time};

use super::lives::{KEY_COLUMNS, TO_KEYS};
use crate::db::{Db, Row, values};
use crate::error::Result;
use crate::log::Cache;
use crate::projection::codes::{CHANGES, decode};
use crate::projection::has_uid;

/// A row of `merged`: where the best observation is, and what the others add to it.
pub struct Merged {
    pub seq: u64,
    pub part: usize,
    pub time: Time,
    pub change: Change,
    pub since: Option<Time>,
}

impl Merged {
    pub const COLUMNS: &str = "m.seq, m.part, m.time, m.change, m.since";

    pub fn read(row: &mut Row) -> Result<Merged> {
        let (seq, part, time) = (row.take()?, row.take::<u32>()? as usize, row.time()?);
        Ok(Merged { seq, part, time, change: decode(&CHANGES, row.take()?)?, since: row.optional_time()? })
    }

    pub fn load(&self, db: &mut Db, cache: &Cache) -> Result<Revision> {
        let Merged { seq, part, time, change, since } = *self;
        Ok(Revision { time, change, since, ..cache.revision(db, seq, part)? })
    }
}

/// Picks each revision that changes the shape, the latest state, and the deletion. SQLite's windows would cost
/// more to set up than most lives do to read.
#[derive(Default)]
struct Turns {
    found: Vec<Merged>,
    shape: Option<i64>,
    /// The last that was found is no turn, only the latest so far.
    is_provisional: bool,
}

impl Turns {
    fn meet(&mut self, (merged, shape, position): (Merged, i64, i64)) {
        self.found.pop_if(|_| self.is_provisional && position != -1);
        self.found.push(merged);
        self.is_provisional = self.shape.replace(shape) == Some(shape);
    }
}

pub fn revisions(db: &mut Db, cache: &Cache, uid: &str, pick: Pick) -> Result<Vec<Revision>> {
    picked(db, uid, pick)?.iter().map(|merged| merged.load(db, cache)).collect()
}

pub fn picked(db: &mut Db, uid: &str, pick: Pick) -> Result<Vec<Merged>> {
    // A UID that is served as two resources has a life under each; the first by key speaks for it.
    let is_meant = has_uid("?1");
    let life =
        format!("(SELECT l.id FROM lives l {TO_KEYS} WHERE {is_meant} ORDER BY {KEY_COLUMNS} LIMIT 1)");
    let columns = Merged::COLUMNS;
    let select = format!("SELECT {columns} FROM merged m WHERE m.life = {life}");
    // Positions are unsigned, so those that SQLite takes for negative come last.
    match pick {
        Pick::Turns => {
            let sql = format!(
                "SELECT {columns}, shape, position FROM merged m WHERE life = {life} ORDER BY position"
            );
            let (mut turns, mut last) = (Turns::default(), Vec::new());
            db.each(&sql, &values![uid], |row| {
                match (Merged::read(row)?, row.take()?, row.take::<i64>()?) {
                    row @ (.., ..0) => last.push(row),
                    row => turns.meet(row),
                }
                Ok(())
            })?;
            last.into_iter().for_each(|row| turns.meet(row));
            Ok(turns.found)
        }
        Pick::At(time) => {
            let sql =
                format!("{select} AND m.position <> -1 AND m.time <= ?2 ORDER BY m.position DESC LIMIT 1");
            match db.all(&sql, &values![uid, time], Merged::read)? {
                none if none.is_empty() => db.all(
                    &format!("{select} ORDER BY position < 0, position LIMIT 1"),
                    &values![uid],
                    Merged::read,
                ),
                found => Ok(found),
            }
        }
        Pick::Watched { limit } => {
            let sql = format!(
                "SELECT {columns} FROM observations m WHERE m.life = {life} AND m.rank < 2
                 ORDER BY m.time DESC, m.position < 0 DESC, m.position DESC LIMIT ?2"
            );
            let mut latest = db.all(&sql, &values![uid, limit], Merged::read)?;
            latest.reverse();
            Ok(latest)
        }
        Pick::Within { span: Span { from, to }, limit } => {
            // Each half is read along the index, which can stop at the limit.
            let mut latest = Vec::new();
            for half in ["< 0", ">= 0"] {
                let sql = format!(
                    "{select} AND position {half} AND m.time BETWEEN ?2 AND ?3 ORDER BY position DESC LIMIT ?4"
                );
                latest.extend(db.all(&sql, &values![uid, from, to, limit - latest.len()], Merged::read)?);
            }
            latest.reverse();
            Ok(latest)
        }
    }
}
