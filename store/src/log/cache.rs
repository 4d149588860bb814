//! Finds records by number, keeping recent blocks and decoded frames in bounded memory.
//!
//! A number always stands for the same record, so what is cached never goes stale.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use kinquest_model::redact::Redactor;
use kinquest_model::{LogLine, Record, Request, Revision};
use parking_lot::Mutex;

use super::block::Stored;
use super::frame::Frame;
use super::lent::Lent;
use super::weighed::Weighed;
use crate::db::Db;
use crate::error::{Error, Result};

const BLOCK_BYTES: usize = 8 << 20;
/// More than the largest block, because a scan in order of time goes round all of a block's frames.
const FRAME_BYTES: usize = 24 << 20;
const RECORD_BYTES: usize = 16 << 20;

/// A `deletecollection` is read again for each object that it removed, and its reply holds them all. So those
/// have room of their own, where the latest stays whatever its size.
const SWEEP_BYTES: usize = 16 << 20;

/// How many large records are looked for among their readers.
const MOST_LENT: usize = 4096;

struct Decoded {
    record: Record,
    /// What its reply shows.
    observations: OnceLock<Vec<Revision>>,
}

/// A block's first and last records, and the number of one of its frames.
type FrameKey = (u64, u64, u8);

pub struct Cache(Mutex<Held>, OnceLock<Redactor>);

struct Held {
    /// By their last record.
    blocks: BTreeMap<u64, Arc<Stored>>,
    block_bytes: usize,
    frames: Weighed<FrameKey, Arc<Frame>>,
    /// As they are shown. A verdict reads a record several times, and its neighbours read many of the same.
    records: Weighed<u64, Arc<Decoded>>,
    sweeps: Weighed<u64, Arc<Decoded>>,
    lent: Weighed<u64, Lent>,
}

impl Default for Cache {
    fn default() -> Cache {
        let (frames, records) = (Weighed::new(FRAME_BYTES), Weighed::new(RECORD_BYTES));
        let (sweeps, lent) = (Weighed::new(SWEEP_BYTES), Weighed::new(MOST_LENT));
        Cache(
            Mutex::new(Held { blocks: BTreeMap::new(), block_bytes: 0, frames, records, sweeps, lent }),
            OnceLock::new(),
        )
    }
}

impl Cache {
    /// An empty one that redacts if this one does.
    pub fn apart(&self) -> Cache {
        Cache(Cache::default().0, self.1.clone())
    }

    pub fn redact(&self) {
        self.1.get_or_init(Redactor::keyless);
        self.clear();
    }

    pub fn clear(&self) {
        *self.0.lock() = Cache::default().0.into_inner();
    }

    /// For work that goes through the whole log with no recording beside it.
    pub fn make_room(&self) {
        let mut held = self.0.lock();
        (held.frames, held.records) = (Weighed::new(FRAME_BYTES * 2), Weighed::new(RECORD_BYTES * 2));
    }

    pub fn record(&self, db: &mut Db, seq: u64) -> Result<Record> {
        Ok(self.as_shown(db, seq)?.record.clone())
    }

    /// Redacted, if this cache is to do that.
    fn as_shown(&self, db: &mut Db, seq: u64) -> Result<Arc<Decoded>> {
        let mut held = self.0.lock();
        if let Some(decoded) = held.records.get(&seq).or_else(|| held.sweeps.get(&seq)) {
            return Ok(decoded);
        }
        let lent = held.lent.get(&seq);
        drop(held);
        let (record, bytes) = match lent.clone().and_then(Lent::whole) {
            Some(whole) => whole,
            None => {
                let (mut record, bytes) = self.decoded(db, seq)?;
                if let Some(redactor) = self.1.get() {
                    redactor.record(&mut record);
                }
                if bytes >= Lent::LEAST_BYTES {
                    lent.inspect(|lent| lent.share_with(&mut record));
                    self.0.lock().lent.put(seq, Lent::of(&record, bytes), 1);
                }
                (record, bytes)
            }
        };
        let is_sweep = matches!(&record, Record::Request(it) if it.verb == "deletecollection");
        let (decoded, mut held) =
            (Arc::new(Decoded { record, observations: OnceLock::new() }), self.0.lock());
        let room = if is_sweep { &mut held.sweeps } else { &mut held.records };
        room.put(seq, decoded.clone(), bytes + size_of::<Request>() + size_of::<Revision>());
        Ok(decoded)
    }

    /// As it was stored, for what shows no text of it.
    pub fn unredacted(&self, db: &mut Db, seq: u64) -> Result<Record> {
        Ok(self.decoded(db, seq)?.0)
    }

    /// With the length of its JSON.
    fn decoded(&self, db: &mut Db, seq: u64) -> Result<(Record, usize)> {
        let stored = self.block(db, seq)?;
        let frame = self.frame(&stored, stored.frame_of(seq)?)?;
        let line = frame.line(seq).ok_or_else(|| stored.incomplete())?;
        Ok((line.trusted_record()?, line.json.len()))
    }

    /// Part 0 is a revision that was logged itself; later parts are what a request's reply shows.
    pub fn revision(&self, db: &mut Db, seq: u64, part: usize) -> Result<Revision> {
        let decoded = self.as_shown(db, seq)?;
        let revision = match (&decoded.record, part) {
            (Record::Revision(revision), 0) => Some(&**revision),
            (Record::Request(request), 1..) => {
                decoded.observations.get_or_init(|| request.observations()).get(part - 1)
            }
            _ => None,
        };
        revision.cloned().ok_or_else(|| misindexed(seq))
    }

    pub fn request(&self, db: &mut Db, seq: u64) -> Result<Request> {
        match self.record(db, seq)? {
            Record::Request(request) => Ok(*request),
            _ => Err(misindexed(seq)),
        }
    }

    pub fn log_line(&self, db: &mut Db, seq: u64) -> Result<LogLine> {
        match self.record(db, seq)? {
            Record::Log(line) => Ok(*line),
            _ => Err(misindexed(seq)),
        }
    }

    fn block(&self, db: &mut Db, seq: u64) -> Result<Arc<Stored>> {
        let cached = self.0.lock().blocks.range(seq..).next().map(|(_, stored)| stored.clone());
        if let Some(stored) = cached.filter(|stored| stored.block.first <= seq) {
            return Ok(stored);
        }
        let stored = Arc::new(Stored::holding(db, seq)?);
        let mut held = self.0.lock();
        held.block_bytes += stored.bytes();
        // Blocks are cheap to fetch again, so no order of use is kept.
        if held.block_bytes > BLOCK_BYTES {
            held.blocks.clear();
            held.block_bytes = stored.bytes();
        }
        // A sealed block replaces the blocks of the tail that were merged into it.
        held.blocks.extract_if(stored.block.first..stored.block.last, |_, _| true).for_each(drop);
        held.blocks.insert(stored.block.last, stored.clone());
        Ok(stored)
    }

    fn frame(&self, stored: &Stored, number: u8) -> Result<Arc<Frame>> {
        let key = (stored.block.first, stored.block.last, number);
        if let Some(frame) = self.0.lock().frames.get(&key) {
            return Ok(frame);
        }
        let frame = Arc::new(stored.frame(number)?);
        self.0.lock().frames.put(key, frame.clone(), frame.bytes());
        Ok(frame)
    }
}

fn misindexed(seq: u64) -> Error {
    Error::Damaged(format!("record {seq} is not what the index says"))
}
