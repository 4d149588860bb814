//! The writing connection, and the transactions that run on it.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use kinquest_model::Cursor;

use super::Options;
use crate::db::{Db, single, values};
use crate::error::{Error, Result};
use crate::file::{self, Disk};
use crate::log::{Log, Sealing};
use crate::projection::{self, Names, Prepared};

/// How long one attempt at the write lock lasts. SQLite's own waiting backs off until it hardly ever
/// finds the short breaks that a busy writer leaves.
const LOCK_ATTEMPT: Duration = Duration::from_millis(3);

pub struct Session {
    pub db: Db,
    pub path: PathBuf,
    /// As the last transaction left it.
    pub log: Log,
    names: Names,
    pub quota: Option<u64>,
    page_bytes: u64,
    /// The size below which retention does not try again, after a pass that could not meet its limit.
    pub irreducible: u64,
    /// Declared after `db`, so that it is released after the connection has closed.
    collector_lock: Option<File>,
}

/// One batch, ready to be written.
pub struct Work {
    pub records: Vec<Prepared>,
    pub cursors: Vec<Cursor>,
}

impl Session {
    pub fn open(path: &Path, options: &Options) -> Result<Session> {
        let (mut db, collector_lock) = file::connect_writer(path, options.is_collector)?;
        let page_bytes = db.number("PRAGMA page_size", &[])?.unsigned_abs();
        let (log, names, quota) = (Log::read(&mut db)?, Names::default(), options.quota);
        db.script(&format!("PRAGMA busy_timeout = {}", LOCK_ATTEMPT.as_millis()))?;
        Ok(Session { db, path: path.into(), log, names, quota, page_bytes, irreducible: 0, collector_lock })
    }

    pub fn transaction<T>(
        &mut self,
        work: impl FnOnce(&mut Db, &mut Log, &mut Names) -> Result<T>,
    ) -> Result<T> {
        let began = Instant::now();
        while let Err(error) = self.db.execute("BEGIN IMMEDIATE", &[]) {
            if !matches!(error, Error::Busy) || began.elapsed() > file::PATIENCE {
                return Err(error);
            }
        }
        let outcome = self.db.finish(|db| {
            let before = Log::read(db)?;
            if before.projection != projection::VERSION {
                return Err(Error::Newer(self.path.clone()));
            }
            if before.epoch != self.log.epoch {
                self.names = Names::default();
            }
            let mut log = before;
            let value = work(db, &mut log, &mut self.names)?;
            if log != before {
                log.save(db)?;
            }
            Ok((value, log, log.epoch == before.epoch))
        });
        if !matches!(outcome, Ok((_, _, true))) {
            self.names = Names::default();
        }
        let (value, log, _) = outcome?;
        self.log = log;
        Ok(value)
    }

    /// Commits batches together, and returns how many of each one's records were new.
    pub fn commit(&mut self, batches: &[&Work]) -> Result<Vec<u64>> {
        let records: Vec<&Prepared> = batches.iter().flat_map(|batch| &batch.records).collect();
        let cursors: Vec<&Cursor> = batches.iter().flat_map(|batch| &batch.cursors).collect();
        if records.is_empty() && cursors.is_empty() {
            return Ok(vec![0; batches.len()]);
        }
        self.check_room()?;
        self.limit_size(self.quota)?;
        let sealing = self.sealing();
        let new = self.transaction(|db, log, names| {
            let new = projection::index(db, names, &records, log.head.seq + 1)?;
            log.append(db, &new.iter().map(|it| &it.record.encoded).collect::<Vec<_>>(), sealing)?;
            save_cursors(db, &cursors)?;
            Ok(new)
        });
        self.limit_size(None)?;
        let (new, mut start) = (new?, 0);
        let before = |index| new.partition_point(|it| it.index < index) as u64;
        let count = |batch: &&Work| {
            start += batch.records.len();
            before(start) - before(start - batch.records.len())
        };
        let counts = batches.iter().map(count).collect();
        self.give_way();
        Ok(counts)
    }

    pub fn check_room(&mut self) -> Result<()> {
        let shortage = |path: &Path| Disk::of(path).filter(|disk| disk.free < disk.reserve());
        if shortage(&self.path).is_some() {
            self.empty_wal()?;
        }
        let Some(disk) = shortage(&self.path) else { return Ok(()) };
        Err(Error::DiskFull(format!("{} KiB are free beside {}", disk.free >> 10, self.path.display())))
    }

    /// The quota binds commits only, so that retention can still make room.
    fn limit_size(&mut self, bytes: Option<u64>) -> Result<()> {
        let pages = bytes.map_or(u32::MAX.into(), |bytes| (bytes / self.page_bytes).max(1));
        self.quota.map_or(Ok(()), |_| self.db.script(&format!("PRAGMA max_page_count = {pages}")))
    }

    /// Lets a collector in between the transactions of an import.
    pub fn give_way(&self) {
        if self.collector_lock.is_none() && file::lock_path(&self.path).exists() {
            std::thread::sleep(LOCK_ATTEMPT);
        }
    }

    pub fn cursor(&mut self, key: &str) -> Result<Option<String>> {
        self.db.first("SELECT value FROM cursors WHERE key = ?", &values![key], single)
    }

    pub fn seal(&mut self) -> Result<()> {
        let sealing = self.sealing();
        self.transaction(|db, log, _| log.seal(db, sealing))
    }

    fn sealing(&self) -> Sealing {
        if self.collector_lock.is_some() { Sealing::COLLECTOR } else { Sealing::BULK }
    }

    /// Moves the WAL into the file and gives its space back. Returns false if a reader prevents that.
    pub fn empty_wal(&mut self) -> Result<bool> {
        Ok(self.db.number("PRAGMA wal_checkpoint(TRUNCATE)", &[])? == 0)
    }

    /// Gives the file's unused pages back to the file system.
    pub fn shrink(&mut self) -> Result<()> {
        self.transaction(|db, _, _| db.script("PRAGMA incremental_vacuum"))?;
        self.empty_wal().map(drop)
    }

    /// The same, as far as no reader is in the way.
    pub fn shrink_without_waiting(&mut self) -> Result<()> {
        self.transaction(|db, _, _| db.script("PRAGMA incremental_vacuum"))?;
        self.db.script("PRAGMA wal_checkpoint(PASSIVE)")
    }

    /// Everything is durable before this, so a tidying step that finds no room or no lock is left out.
    pub fn close(mut self) -> Result<()> {
        match self.seal().and_then(|()| self.shrink()) {
            Ok(()) | Err(Error::DiskFull(_) | Error::Busy) => {}
            Err(error) => return Err(error),
        }
        // The last one out leaves a single file, which can be read in a read-only folder.
        self.db.script("PRAGMA journal_mode = DELETE").ok();
        Ok(())
    }
}

fn save_cursors(db: &mut Db, cursors: &[&Cursor]) -> Result<()> {
    let latest: std::collections::BTreeMap<_, _> =
        cursors.iter().map(|it| (&it.key, it.value.as_ref())).collect();
    let (set, forgotten): (Vec<_>, Vec<_>) = latest.into_iter().partition(|(_, value)| value.is_some());
    let set: Vec<_> = set.into_iter().map(|(key, value)| values![key, value]).collect();
    let forgotten: Vec<_> = forgotten.into_iter().map(|(key, _)| values![key]).collect();
    db.bulk("INSERT OR REPLACE INTO cursors SELECT * FROM {rows}", &set)?;
    db.bulk("DELETE FROM cursors WHERE key IN {rows}", &forgotten)
}
