//! Retention: drops the oldest blocks, after carrying forward what the present still depends on.
//!
//! A pass takes one block at a time. Choosing what to carry is done on a reading connection, so the
//! writer is held for one short transaction a block, and recording goes on in between.

mod carry;
mod located;
mod standing;
mod unjudged;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use carry::Carrier;
use kinquest_model::{Judge, Time};

use crate::db::values;
use crate::error::{Error, Result};
use crate::file::{self, Disk};
use crate::log::{Block, Log, Sealing, Stored};
use crate::projection::{self, Prepared, removal};
use crate::reader::Reader;
use crate::writer::session::Session;
use crate::writer::{Store, blocking};

/// The key of the cursor that holds the number of the last record that is safely archived. While
/// that cursor exists, retention drops nothing after it.
pub const ARCHIVED_CURSOR: &str = "archived";
/// A pass starts at a limit and clears this fraction more than it has to, so that passes are few.
const SLACK: u32 = 16;
/// The most free space that early pruning keeps.
const HEADROOM: u64 = 1 << 30;

/// What a store keeps. Whatever the limits, it is pruned early when the disk is nearly full.
#[derive(Clone, Copy, Debug, Default)]
pub struct Retention {
    /// Counted from when a record was stored, so an old log that is imported today is not dropped at once.
    pub max_age: Option<Duration>,
    pub max_bytes: Option<u64>,
}

/// What one pass did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pruned {
    /// The records that left the start of the log, including those that were carried to its end.
    pub dropped: u64,
    pub carried: u64,
    /// Some were dropped to leave room on the disk, and not for a limit.
    pub early: bool,
    pub obstacle: Option<Obstacle>,
}

/// Why a store is still over its limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Obstacle {
    Unarchived,
    LiveObjects,
    Reader,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Obstacle::Unarchived => "the oldest records are not archived yet: check that archiving works",
            Obstacle::LiveObjects => "the objects that still exist need more room than that: raise the limit",
            Obstacle::Reader => {
                "another process holds a transaction open, so the WAL cannot be reused: end it"
            }
        })
    }
}

/// The state of one pass.
#[derive(Clone, Copy)]
struct Pass {
    retention: Retention,
    /// What the pass itself carries lies after this record.
    end: u64,
    /// Whether a limit has been passed, which lowers it by the slack.
    by_age: bool,
    by_size: bool,
    /// The JSON of the blocks that it has dropped, and of what it carried out of them.
    dropped_bytes: u64,
    carried_bytes: u64,
    done: Pruned,
}

impl Store {
    /// [`Store::prune_with`] for a caller who has no judge. It carries the writes near each change to the finalizers
    /// and stamp of what still exists, which is not all that a verdict may rest on.
    pub async fn prune(&self, retention: Retention) -> Result<Pruned> {
        self.prune_with(retention, None).await
    }

    /// Brings the store within its limits and gives the space back, carrying forward the footprints that the judge
    /// gives. It is cheap when there is nothing to do, and works while a full disk holds up the queue.
    pub async fn prune_with(&self, retention: Retention, judge: Option<Arc<dyn Judge>>) -> Result<Pruned> {
        let end = self.task(true, |session| Ok(Log::read(&mut session.db)?.head.seq)).await?;
        let mut pass = Pass {
            retention,
            end,
            by_age: false,
            by_size: false,
            dropped_bytes: 0,
            carried_bytes: 0,
            done: Pruned::default(),
        };
        let mut planner = None;
        loop {
            let next;
            (next, pass) = self.task(true, move |session| Ok((pass.next_block(session)?, pass))).await?;
            let Some(block) = next else { break };
            let (path, judge) = (self.path().to_owned(), judge.clone());
            let plan;
            (plan, planner) = blocking(move || {
                let (reader, mut carrier) = match planner {
                    Some(planner) => planner,
                    None => (Reader::open(&path)?, Carrier::new(judge, &block, end)),
                };
                let plan = Plan::make(&reader.held(1)?, &mut carrier, block)?;
                Ok((plan, Some((reader, carrier))))
            })
            .await?;
            for (record, seq) in plan.records.iter().zip(block.first..) {
                let bytes = record.encoded.json.len() as u64;
                pass.dropped_bytes += bytes;
                pass.carried_bytes += if plan.carried.contains(&seq) { bytes } else { 0 };
            }
            pass.done.carried += self.task(true, |session| plan.apply(session)).await?;
            pass.done.dropped += block.last - block.first + 1;
        }
        if pass.done.dropped > 0 {
            self.task(true, |session| {
                session.transaction(|db, log, _| removal::sweep(db, log)).and_then(|()| session.shrink())
            })
            .await?;
        }
        Ok(pass.done)
    }
}

impl Pass {
    /// The oldest block, if it has to go.
    fn next_block(&mut self, session: &mut Session) -> Result<Option<Block>> {
        let (used, limit, is_early) = self.size(session)?;
        self.by_size |= used > limit.max(session.irreducible);
        let is_large = self.by_size && used > limit - limit / u64::from(SLACK);
        let log = Log::read(&mut session.db)?;
        let Some(block) = Block::list(&mut session.db, log.dropped.seq, u64::MAX, 1)?.pop() else {
            return Ok(None);
        };
        let (age, max_age) = (Time::now() - block.written, self.retention.max_age.unwrap_or(Duration::MAX));
        self.by_age |= age > max_age.saturating_add(max_age / SLACK);
        let is_old = self.by_age && age > max_age;
        if !is_old && !is_large {
            session.irreducible *= u64::from(used > limit);
            // Pages that sealing or kept verdicts have freed still count in the file.
            if used <= limit && file::size_of(&session.path) > limit {
                session.shrink_without_waiting()?;
            }
            return Ok(None);
        }
        // Sealing loses nothing, so it comes first where the tail is a real part of the size.
        let tail =
            session.db.number("SELECT sum(length(data)) FROM blocks WHERE last > ?", &values![log.sealed])?;
        let is_spent = block.first > self.end;
        if !is_spent
            && (block.last > log.sealed
                || (is_large && tail.unsigned_abs() > limit / 8 && self.done.dropped == 0))
        {
            session.seal()?;
            session.shrink()?;
            return self.next_block(session);
        }
        let archived = session.cursor(ARCHIVED_CURSOR)?.map(|seq| seq.parse().unwrap_or(0));
        let is_cramped = Disk::of(&session.path).is_some_and(|disk| disk.free < disk.reserve());
        self.done.obstacle = if is_spent {
            // Another pass would only carry the same records round again, until the store has grown.
            // The rest of what is in use may have been written meanwhile, and be as easy to drop as the last.
            let needed =
                (used as f64 * (self.carried_bytes + 1) as f64 / (self.dropped_bytes + 1) as f64) as u64;
            session.irreducible = if is_large { needed + needed / 4 } else { 0 };
            (needed > limit).then_some(Obstacle::LiveObjects)
        } else if archived.is_some_and(|archived: u64| archived < block.last) {
            Some(Obstacle::Unarchived)
        } else if is_cramped && !session.empty_wal()? {
            Some(Obstacle::Reader)
        } else {
            self.done.early |= is_early && !is_old;
            return Ok(Some(block));
        };
        Ok(None)
    }

    /// The bytes in use, the most that may be, and whether it is the disk that sets that.
    fn size(&self, session: &mut Session) -> Result<(u64, u64, bool)> {
        let sql = "SELECT (page_count - freelist_count) * page_size
                   FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
        let used = session.db.number(sql, &[])?.unsigned_abs();
        let own = file::size_of(&session.path) + file::size_of(&file::beside(&session.path, "-wal"));
        // A store gives way on a crowded disk, but does not erase itself for what others have filled.
        let share = |total: u64, within_reach: u64| {
            within_reach.saturating_sub(HEADROOM.min(total / 4)).max((total / 10).min(HEADROOM))
        };
        let on_disk = Disk::of(&session.path).map(|disk| share(disk.total, own + disk.free));
        let room = on_disk
            .into_iter()
            .chain(session.quota.map(|quota| share(quota, quota)))
            .min()
            .unwrap_or(u64::MAX);
        let max_bytes = self.retention.max_bytes.unwrap_or(u64::MAX);
        Ok((used, room.min(max_bytes), room < max_bytes))
    }
}

/// A block that is about to be dropped.
struct Plan {
    block: Block,
    records: Vec<Prepared>,
    carried: BTreeSet<u64>,
}

impl Plan {
    /// `reader` is pinned.
    fn make(reader: &Reader, carrier: &mut Carrier, block: Block) -> Result<Plan> {
        let (stored, log) = reader.read(|db, _| Ok((Stored::holding(db, block.last)?, Log::read(db)?)))?;
        let records =
            stored.lines(&stored.decode()?)?.iter().map(Prepared::replayed).collect::<Result<Vec<_>>>()?;
        // Carrying a record that was altered would give it a sound place in the chain.
        let chain =
            records.iter().fold(log.dropped, |chain, it| chain.then(&it.encoded.digest, it.encoded.carried));
        if chain != block.head() {
            return Err(stored.mismatch());
        }
        let mut carried = carrier.choose(reader, &block, &records)?;
        carried.extend(reader.read(|db, _| standing::standing(db, block.last, log.horizon_without(&block)))?);
        Ok(Plan { block, records, carried })
    }

    /// Returns how many records were carried.
    fn apply(self, session: &mut Session) -> Result<u64> {
        let Plan { block, mut records, mut carried } = self;
        session.transaction(|db, log, names| {
            if log.dropped.seq + 1 != block.first {
                return Err(Error::Busy);
            }
            carry::add_deletions(db, &block, &mut carried)?;
            removal::remove(db, &records, block.first)?;
            log.drop_oldest(db, &block)?;
            *names = Default::default();
            let mut numbers = block.first..;
            records.retain(|_| numbers.next().is_some_and(|seq| carried.contains(&seq)));
            records.iter_mut().for_each(|record| record.encoded.carried = true);
            let new = projection::index(db, names, &records.iter().collect::<Vec<_>>(), log.head.seq + 1)?;
            log.append(db, &new.iter().map(|it| &it.record.encoded).collect::<Vec<_>>(), Sealing::COLLECTOR)
        })?;
        session.shrink()?;
        Ok(carried.len() as u64)
    }
}
