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
    let (forwards, backwards) =
        ("ORDER BY position < 0, position", "ORDER BY position < 0 DESC, position DESC");
    match pick {
        Pick::Turns => {
            let sql = format!(
                "SELECT {columns} FROM (
                     SELECT *, lag(shape) OVER w AS before, lead(position) OVER w AS after
                     FROM merged WHERE life = {life} WINDOW w AS ({forwards})
                 ) m WHERE shape IS NOT before OR coalesce(after, -1) = -1 {forwards}"
            );
            db.all(&sql, &values![uid], Merged::read)
        }
        Pick::At(time) => {
            let sql =
                format!("{select} AND m.position <> -1 AND m.time <= ?2 ORDER BY m.position DESC LIMIT 1");
            match db.all(&sql, &values![uid, time], Merged::read)? {
                none if none.is_empty() => {
                    db.all(&format!("{select} {forwards} LIMIT 1"), &values![uid], Merged::read)
                }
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
            let sql = format!("{select} AND m.time BETWEEN ?2 AND ?3 {backwards} LIMIT ?4");
            let mut latest = db.all(&sql, &values![uid, from, to, limit], Merged::read)?;
            latest.reverse();
            Ok(latest)
        }
    }
}
