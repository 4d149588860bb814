//! The append-only log.
//!
//! A commit becomes a small, quickly compressed block at the end: the tail. Once the tail is large or
//! old it is sealed, which merges its blocks into one. Neither changes a record's number or the chain.

mod block;
mod cache;
mod chain;
mod frame;
mod lent;
mod weighed;

use std::time::Duration;

pub use block::{Block, Entry, Stored};
pub use cache::Cache;
pub use chain::{Hash, Head, digest};
pub use frame::{Line, MAX_RECORD_BYTES};
use kinquest_model::{Span, Time};

use crate::db::{Db, Row, values};
use crate::error::{Error, Result};

/// When the tail is sealed, and how hard it is then compressed.
#[derive(Clone, Copy)]
pub struct Sealing {
    /// Uncompressed. It sets how much memory sealing and retention take.
    block_bytes: usize,
    level: i32,
}

impl Sealing {
    /// A collector has time to spare. Level 6 is an eighth smaller than level 2, at a quarter of the speed.
    pub const COLLECTOR: Sealing = Sealing { block_bytes: 8 << 20, level: 6 };
    /// An import has memory to spare. The larger block compresses an audit log a seventh better.
    pub const BULK: Sealing = Sealing { block_bytes: 20 << 20, level: 2 };
}

const TAIL_AGE: Duration = Duration::from_secs(15 * 60);
const TAIL_LEVEL: i32 = 1;

/// A record that is ready to be appended.
pub struct Encoded {
    pub json: Vec<u8>,
    pub digest: Hash,
    pub time: Time,
    pub carried: bool,
}

/// The row of `head`, as one transaction sees and changes it.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Log {
    pub head: Head,
    /// The chain after the last record that retention dropped.
    pub dropped: Head,
    pub horizon: Option<Time>,
    pub sealed: u64,
    tail_bytes: u64,
    pub tail_since: Option<Time>,
    pub projection: i64,
    pub epoch: i64,
}

impl Log {
    pub fn read(db: &mut Db) -> Result<Log> {
        let sql = "SELECT seq, hash, dropped, dropped_hash, horizon, sealed, tail_bytes, tail_since,
                          projection, epoch FROM head";
        let log = db.first(sql, &[], |row| {
            Ok(Log {
                head: Head { seq: row.take()?, hash: hash_of(row)? },
                dropped: Head { seq: row.take()?, hash: hash_of(row)? },
                horizon: row.optional_time()?,
                sealed: row.take()?,
                tail_bytes: row.take()?,
                tail_since: row.optional_time()?,
                projection: row.take()?,
                epoch: row.take()?,
            })
        })?;
        log.ok_or_else(|| Error::Damaged("the log has no head".into()))
    }

    pub fn save(&self, db: &mut Db) -> Result<()> {
        let Log { head, dropped, horizon, sealed, tail_bytes, tail_since, projection, epoch } = *self;
        let (hash, dropped_hash) = (head.hash.to_vec(), dropped.hash.to_vec());
        db.execute(
            "UPDATE head SET seq = ?, hash = ?, dropped = ?, dropped_hash = ?, horizon = ?, sealed = ?,
                             tail_bytes = ?, tail_since = ?, projection = ?, epoch = ?",
            &values![
                head.seq,
                hash,
                dropped.seq,
                dropped_hash,
                horizon,
                sealed,
                tail_bytes,
                tail_since,
                projection,
                epoch
            ],
        )
        .map(drop)
    }

    /// Gives the records the numbers that follow the head, and seals the tail when it is due.
    pub fn append(&mut self, db: &mut Db, records: &[&Encoded], sealing: Sealing) -> Result<()> {
        let (mut lines, now) = (Vec::new(), Time::now());
        let mut left: usize = records.iter().map(|record| record.json.len()).sum();
        let mut span = Span::new(Time::MAX, Time::MIN);
        for record in records {
            self.head = self.head.then(&record.digest, record.carried);
            self.tail_bytes += record.json.len() as u64;
            span = hull(span, Span::instant(record.time));
            lines.push(Line { seq: self.head.seq, carried: record.carried, json: &record.json });
            left -= record.json.len();
            let is_due = self.tail_bytes >= sealing.block_bytes as u64;
            // A small remainder joins the block, rather than be compressed once for the tail and then again.
            if left > 0 && (!is_due || left < sealing.block_bytes / 4) {
                continue;
            }
            let block = Block {
                first: lines[0].seq,
                last: self.head.seq,
                span,
                written: now,
                hash: self.head.hash,
                bytes: 0,
            };
            if is_due || now - *self.tail_since.get_or_insert(now) >= TAIL_AGE {
                self.seal_with(db, Some((block, &lines)), sealing)?;
            } else {
                block.insert(db, &lines, TAIL_LEVEL)?;
            }
            lines.clear();
            span = Span::new(Time::MAX, Time::MIN);
        }
        Ok(())
    }

    pub fn seal(&mut self, db: &mut Db, sealing: Sealing) -> Result<()> {
        self.seal_with(db, None, sealing)
    }

    /// Merges the tail, and a block that was about to join it, into one sealed block.
    fn seal_with(&mut self, db: &mut Db, next: Option<(Block, &[Line])>, sealing: Sealing) -> Result<()> {
        let tail = Stored::after(db, self.sealed, usize::MAX)?;
        let blocks = tail.iter().map(|stored| stored.block).chain(next.map(|(block, _)| block));
        let join = |a: Block, b: Block| Block { first: a.first, span: hull(a.span, b.span), ..b };
        let Some(whole) = blocks.reduce(join) else { return Ok(()) };
        let frames = tail.iter().map(Stored::decode).collect::<Result<Vec<_>>>()?;
        let mut lines = Vec::new();
        for (stored, frames) in tail.iter().zip(&frames) {
            lines.extend(stored.lines(frames)?);
        }
        lines.extend(next.iter().flat_map(|(_, lines)| lines.iter()));
        db.execute("DELETE FROM blocks WHERE last > ?", &values![self.sealed])?;
        whole.insert(db, &lines, sealing.level)?;
        (self.sealed, self.tail_bytes, self.tail_since) = (whole.last, 0, None);
        Ok(())
    }

    /// Drops the oldest block, which must be sealed, and keeps its hash for the chain to start from.
    pub fn drop_oldest(&mut self, db: &mut Db, block: &Block) -> Result<()> {
        db.execute("DELETE FROM blocks WHERE last <= ?", &values![block.last])?;
        self.horizon = Some(self.horizon_without(block));
        self.dropped = block.head();
        self.epoch += 1;
        Ok(())
    }

    /// A record dated after its own commit shows a wrong clock, and must not void what is still kept.
    pub fn horizon_without(&self, block: &Block) -> Time {
        block.span.to.min(block.written).shifted(1).max(self.horizon.unwrap_or(Time::MIN))
    }
}

pub fn hull(a: Span, b: Span) -> Span {
    Span::new(a.from.min(b.from), a.to.max(b.to))
}

fn hash_of(row: &mut Row) -> Result<Hash> {
    row.take::<Vec<u8>>()?.try_into().map_err(|_| Error::Damaged("a hash has the wrong length".into()))
}
