//! The tables that index the log. What they answer depends only on the set of records, so they can be
//! rebuilt from the log at any time, and are when [`VERSION`] changes.

mod calls;
pub mod codes;
mod links;
mod lives;
mod names;
mod notes;
mod prepare;
mod recent;
pub mod removal;

use calls::Calls;
use lives::Sightings;
pub use names::{Dictionary, Names};
use notes::Notes;
pub use prepare::Prepared;
use prepare::Subject;

use crate::db::{Db, single, values};
use crate::error::Result;
use crate::log::{Line, Log, Stored};

/// Raise this with any change to the tables or to what fills them, which includes `Revision::shape`
/// and `Request::observations`.
pub const VERSION: i64 = 4;

/// The condition, in the form that `lives_by_uid` serves, that `lives l` has a UID. It names `uid` three times.
pub fn has_uid(uid: &str) -> String {
    format!(
        "substr(l.uid, 1, 4) || substr(l.uid, -4) = substr({uid}, 1, 4) || substr({uid}, -4) AND l.uid = {uid}"
    )
}

/// A record that is new to the log, with its index in its batch and the number that it gets.
#[derive(Clone, Copy)]
pub struct Numbered<'a> {
    pub index: usize,
    pub seq: u64,
    pub record: &'a Prepared,
}

/// A change to the row of `totals`.
#[derive(Default)]
pub struct Totals {
    pub objects: i64,
    pub revisions: i64,
    pub requests: i64,
    pub log_lines: i64,
}

impl Totals {
    pub fn add(&self, db: &mut Db) -> Result<()> {
        let sql =
            "UPDATE totals SET objects = objects + ?, revisions = revisions + ?, requests = requests + ?,
                                     log_lines = log_lines + ?";
        db.execute(sql, &values![self.objects, self.revisions, self.requests, self.log_lines]).map(drop)
    }
}

/// Indexes the records that are not exact repeats, numbering them from `first`, and returns those.
pub fn index<'a>(
    db: &mut Db,
    names: &mut Names,
    records: &[&'a Prepared],
    first: u64,
) -> Result<Vec<Numbered<'a>>> {
    let mut totals = Totals::default();
    let mut sightings = Sightings::bind(db, names, records, &mut totals)?;
    let (mut calls, mut notes) = (Calls::around(db, records)?, Notes::among(db, records)?);
    let mut new = Vec::with_capacity(records.len());
    for (index, &record) in records.iter().enumerate() {
        let is_new = match record.subject {
            Subject::Revision => sightings.admit(index, record),
            Subject::Call(_) => calls.admit(record),
            Subject::Log(_) | Subject::Fact { .. } => notes.admit(record),
        };
        if is_new {
            new.push(Numbered { index, seq: first + new.len() as u64, record });
        }
    }
    if !new.is_empty() {
        sightings.insert(db, names, &new, &mut totals)?;
        calls.insert(db, names, &new, &mut totals)?;
        Notes::insert(db, &new, &mut totals)?;
        totals.add(db)?;
    }
    Ok(new)
}

/// Indexes consecutive records that the log already holds.
pub fn replay(db: &mut Db, names: &mut Names, lines: &[Line]) -> Result<Vec<Prepared>> {
    let records = lines.iter().map(Prepared::replayed).collect::<Result<Vec<_>>>()?;
    let first = lines.first().map_or(0, |line| line.seq);
    match index(db, names, &records.iter().collect::<Vec<_>>(), first)?.len() == records.len() {
        true => Ok(records),
        false => {
            Err(crate::Error::Damaged(format!("the block that starts at record {first} holds a repeat")))
        }
    }
}

/// Replaces the projections, of whatever version, with new ones made from the log.
pub fn rebuild(db: &mut Db) -> Result<()> {
    let drops = "SELECT 'DROP ' || type || ' \"' || replace(name, '\"', '\"\"') || '\"' FROM sqlite_schema
                 WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite!_%' ESCAPE '!'
                 AND name NOT IN ('blocks', 'head', 'cursors', '_sqlx_migrations', 'transitions', 'announced',
                                  'outbox', 'outbox_notes')";
    for statement in db.all(drops, &[], single::<String>)? {
        db.script(&statement)?;
    }
    db.script(include_str!("tables.sql"))?;
    db.script(include_str!("views.sql"))?;
    let (mut log, mut names) = (Log::read(db)?, Names::default());
    let mut seq = log.dropped.seq;
    while let Some(stored) = Stored::after(db, seq, 1)?.pop() {
        replay(db, &mut names, &stored.lines(&stored.decode()?)?)?;
        seq = stored.block.last;
    }
    (log.projection, log.epoch) = (VERSION, log.epoch + 1);
    log.save(db)
}
