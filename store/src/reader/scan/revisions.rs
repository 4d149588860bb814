//! The scan of revisions: along the log, or life by life where the conditions pick few.

use kinquest_model::{Revision, Span, Time};

use super::{Mark, Named, Pages, Scan, Share};
use crate::db::{Db, Row, Sql, single, values};
use crate::error::Result;
use crate::log::Cache;
use crate::projection::codes::{CHANGES, SOURCES, decode};
use crate::projection::has_uid;
use crate::reader::Reader;
use crate::reader::lives::{FROM_KEYS, KEY_COLUMNS, TO_KEYS, Where, add_uid, key};
use crate::reader::revisions::Merged;

/// How many lives one statement covers.
const LIVES: usize = 512;

/// A row of `merged`.
struct Sighting {
    seq: i64,
    part: i64,
    life: i64,
    position: i64,
    time: i64,
    change: i64,
    since: Option<i64>,
    rank: i64,
    relisted: bool,
    of_type: i64,
    version: Option<String>,
}

const SIGHTING: &str =
    "m.seq, m.part, m.life, m.position, m.time, m.change, m.since, m.rank, m.relisted, m.type, m.version";

/// The columns that a scan goes along, and their values in a row.
type Order = (&'static str, fn(&Sighting) -> Mark);
const BY_RECORD: Order = ("m.seq, m.part", |it| (it.seq, it.part));
const BY_LIFE: Order = ("m.life, m.position", |it| (it.life, it.position));

impl Reader {
    /// Merged revisions, in no particular order.
    pub fn scan_revisions(&self, scan: Scan) -> Pages<Revision> {
        let (mut lives, mut first_seq) = (None, None);
        self.pages(scan.share.is_some(), move |db, cache, mark| {
            let by_lives = scan.uid.is_some()
                || scan.name.is_some()
                || (scan.address().narrows() && scan.span.from == Time::MIN && scan.records.is_none());
            if !by_lives {
                let first = *first_seq.insert(first_seq.map_or_else(|| scan.first_seq(db), Ok)?);
                let (own, share) = (scan.numbers(), scan.share.map_or((0, i64::MAX), |share| share.records));
                let (seq, part) = mark.max((first.max(own.0).max(share.0), -1));
                let mut range = Sql::default();
                range
                    .push("(m.seq, m.part) > (?, ?) AND m.seq <= ?", &values![seq, part, own.1.min(share.1)]);
                return scan.revisions(db, cache, &range, BY_RECORD);
            }
            let lives: &Vec<i64> = match &mut lives {
                Some(lives) => lives,
                none => none.insert(scan.lives(db)?),
            };
            for chunk in lives[lives.partition_point(|life| *life < mark.0)..].chunks(LIVES) {
                let mut range = Sql::default();
                range.push("m.life IN (SELECT value FROM json_each(?))", &values![&format!("{chunk:?}")]);
                range.push("AND m.position > iif(m.life = ?, ?, ?)", &values![mark.0, mark.1, i64::MIN]);
                let page = scan.revisions(db, cache, &range, BY_LIFE)?;
                if !page.is_empty() {
                    return Ok(page);
                }
            }
            Ok(Vec::new())
        })
    }

    /// For each of these lives, the last revision that was observed by a time and is not its deletion.
    pub fn scan_states(&self, uids: Vec<String>, at: Time, bodies: bool) -> Pages<Revision> {
        let (scan, mut taken) = (Scan { bodies, ..Scan::default() }, 0);
        let latest = format!(
            "(m.life, m.position) IN (
                 SELECT id, (SELECT position FROM merged e WHERE e.life = id AND e.position <> -1 AND e.time <= ?
                             ORDER BY e.position DESC LIMIT 1)
                 FROM (SELECT (SELECT l.id FROM lives l {TO_KEYS} WHERE {} ORDER BY {KEY_COLUMNS} LIMIT 1) AS id
                       FROM json_each(?) j))",
            has_uid("j.value")
        );
        self.pages(false, move |db, cache, _| {
            for chunk in uids[taken..].chunks(scan.page_rows()) {
                taken += chunk.len();
                let mut range = Sql::default();
                range.push(&latest, &values![at, &serde_json::json!(chunk).to_string()]);
                let page = scan.revisions(db, cache, &range, BY_LIFE)?;
                if !page.is_empty() {
                    return Ok(page);
                }
            }
            Ok(Vec::new())
        })
    }

    /// The times of the first and the last row of a scan of all revisions.
    pub fn span_of_revisions(&self) -> Result<Option<Span>> {
        self.span("SELECT min(time), max(time) FROM merged")
    }
}

impl Scan {
    /// Merging only ever moves a revision's time back, so no block that ends before the span matters.
    fn first_seq(&self, db: &mut Db) -> Result<i64> {
        let sql = "SELECT coalesce((SELECT first FROM blocks WHERE newest >= ? ORDER BY last LIMIT 1), seq + 1) FROM head";
        db.number(sql, &values![self.span.from])
    }

    fn lives(&self, db: &mut Db) -> Result<Vec<i64>> {
        let tables = if self.uid.is_some() { format!("lives l {TO_KEYS}") } else { FROM_KEYS.to_owned() };
        let mut sql = Sql::new(&format!("SELECT l.id FROM {tables} WHERE true"));
        add_uid(&mut sql, self.uid.as_ref());
        self.address().add_to(&mut sql);
        if let Some(Share { lives: (first, last), .. }) = self.share {
            sql.push("AND +l.id BETWEEN ? AND ?", &values![first, last]);
        }
        let mut lives: Vec<i64> = db.all(&sql.text, &sql.values, single)?;
        lives.sort_unstable();
        Ok(lives)
    }

    fn sightings(&self, db: &mut Db, range: &Sql, order: &str) -> Result<Vec<Sighting>> {
        // Lives are chosen by their address, so their rows need no second look.
        let address = if order == BY_LIFE.0 { Where::default() } else { self.address() };
        let mut sql = Sql::new(&format!("SELECT {SIGHTING} FROM merged m"));
        if address.narrows() || self.without_events {
            sql.push(&format!("CROSS JOIN lives l ON l.id = m.life {TO_KEYS}"), &[]);
        }
        sql.push("WHERE", &[]).push(&range.text, &range.values);
        sql.and("+m.type IN (SELECT id FROM types WHERE kind = ?)", self.kind.as_ref());
        for resource in &self.without_resources {
            sql.and("+m.type NOT IN (SELECT id FROM types WHERE resource = ?)", Some(resource));
        }
        if self.span != Span::ALL {
            sql.push("AND m.time BETWEEN ? AND ?", &values![self.span.from, self.span.to]);
        }
        address.add_to(&mut sql);
        self.add_exclusions(&mut sql, "m");
        sql.push(&format!("ORDER BY {order} LIMIT {}", self.page_rows()), &[]);
        db.all(&sql.text, &sql.values, Sighting::read)
    }

    fn revisions(
        &self,
        db: &mut Db,
        cache: &Cache,
        range: &Sql,
        (order, mark): Order,
    ) -> Result<Vec<(Mark, Revision)>> {
        let sightings = self.sightings(db, range, order)?;
        if self.bodies {
            return sightings.iter().map(|it| Ok((mark(it), it.merged()?.load(db, cache)?))).collect();
        }
        let (columns, tables) = (format!("l.uid, {KEY_COLUMNS}"), format!("lives l {TO_KEYS}"));
        let life = |row: &mut Row| Ok((row.take::<String>()?, key(row)?));
        let lives = (!self.without_keys)
            .then(|| Named::read(db, (&columns, "l", &tables), sightings.iter().map(|it| it.life), life))
            .transpose()?;
        let of_type = |row: &mut Row| Ok([row.take::<String>()?, row.take()?]);
        let types = Named::read(
            db,
            ("api_version, kind", "t", "types t"),
            sightings.iter().map(|it| it.of_type),
            of_type,
        )?;
        let row = |it: Sighting| -> Result<(Mark, Revision)> {
            let (place, Merged { time, change, since, .. }) = (mark(&it), it.merged()?);
            let ((uid, key), [api_version, kind]) =
                (Named::get_or_empty(lives.as_ref(), it.life)?, types.get(it.of_type)?.clone());
            let revision = Revision {
                time,
                source: decode(&SOURCES, it.rank / 2)?,
                change,
                since,
                relisted: it.relisted,
                key,
                api_version,
                kind,
                uid,
                resource_version: it.version.unwrap_or_else(|| it.position.to_string()),
                body: None,
            };
            Ok((place, revision))
        };
        sightings.into_iter().map(row).collect()
    }
}

impl Sighting {
    fn read(row: &mut Row) -> Result<Sighting> {
        Ok(Sighting {
            seq: row.take()?,
            part: row.take()?,
            life: row.take()?,
            position: row.take()?,
            time: row.take()?,
            change: row.take()?,
            since: row.take()?,
            rank: row.take()?,
            relisted: row.take()?,
            of_type: row.take()?,
            version: row.take()?,
        })
    }

    fn merged(&self) -> Result<Merged> {
        Ok(Merged {
            seq: self.seq.unsigned_abs(),
            part: self.part as usize,
            time: Time::from_micros(self.time),
            change: decode(&CHANGES, self.change)?,
            since: self.since.map(Time::from_micros),
        })
    }
}
