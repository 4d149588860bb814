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
use super::weighed::Weighed;
use crate::db::Db;
use crate::error::{Error, Result};

const BLOCK_BYTES: usize = 8 << 20;
/// More than the largest block, because a scan in order of time goes round all of a block's frames.
const FRAME_BYTES: usize = 24 << 20;
const REDACTED_BYTES: usize = 8 << 20;

/// The replies of the `deletecollection`s that are kept decoded. The latest is kept whatever its size.
const SWEEP_BYTES: usize = 16 << 20;

/// A `deletecollection` is read again for each object that it removed, and its reply holds them all.
struct Sweep {
    request: Request,
    victims: OnceLock<Vec<Revision>>,
}

impl Sweep {
    fn bytes(&self) -> usize {
        1_000 + self.request.response_body.as_ref().map_or(0, |body| body.text().len())
    }
}

/// A block's first and last records, and the number of one of its frames.
type FrameKey = (u64, u64, u8);

pub struct Cache(Mutex<Held>, OnceLock<Redactor>);

struct Held {
    /// By their last record.
    blocks: BTreeMap<u64, Arc<Stored>>,
    block_bytes: usize,
    frames: Weighed<FrameKey, Arc<Frame>>,
    /// Redacting costs more than decoding, and neighbouring verdicts read the same records.
    redacted: Weighed<u64, Record>,
    sweeps: Weighed<u64, Arc<Sweep>>,
}

impl Default for Cache {
    fn default() -> Cache {
        let (frames, redacted) = (Weighed::new(FRAME_BYTES), Weighed::new(REDACTED_BYTES));
        let sweeps = Weighed::new(SWEEP_BYTES);
        Cache(
            Mutex::new(Held { blocks: BTreeMap::new(), block_bytes: 0, frames, redacted, sweeps }),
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
        self.0.lock().sweeps = Weighed::new(SWEEP_BYTES);
    }

    pub fn record(&self, db: &mut Db, seq: u64) -> Result<Record> {
        if let Some(sweep) = self.sweep(seq) {
            return Ok(sweep.request.clone().into());
        }
        let record = self.as_shown(db, seq)?;
        if let Record::Request(request) = &record
            && request.verb == "deletecollection"
            && request.response_body.is_some()
        {
            let sweep = Sweep { request: (**request).clone(), victims: OnceLock::new() };
            let bytes = sweep.bytes();
            self.0.lock().sweeps.put(seq, Arc::new(sweep), bytes);
        }
        Ok(record)
    }

    fn sweep(&self, seq: u64) -> Option<Arc<Sweep>> {
        self.0.lock().sweeps.get(&seq)
    }

    /// Redacted, if this cache is to do that.
    fn as_shown(&self, db: &mut Db, seq: u64) -> Result<Record> {
        let Some(redactor) = self.1.get() else { return self.unredacted(db, seq) };
        if let Some(record) = self.0.lock().redacted.get(&seq) {
            return Ok(record);
        }
        let (mut record, bytes) = self.decoded(db, seq)?;
        redactor.record(&mut record);
        self.0.lock().redacted.put(seq, record.clone(), bytes + size_of::<Request>());
        Ok(record)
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
        match (self.record(db, seq)?, part) {
            (Record::Revision(revision), 0) => Ok(*revision),
            (Record::Request(request), 1..) => {
                let shown = match self.sweep(seq) {
                    Some(sweep) => {
                        sweep.victims.get_or_init(|| request.observations()).get(part - 1).cloned()
                    }
                    None => request.observations().into_iter().nth(part - 1),
                };
                shown.ok_or_else(|| misindexed(seq))
            }
            _ => Err(misindexed(seq)),
        }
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
