//! The reading side.

pub mod facts;
pub mod lives;
mod pin;
pub mod requests;
pub mod revisions;
mod scan;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use facts::Facts;
use kinquest_model::{
    Cluster, Coverage, Discovery, GroupResource, History, HistoryError, Inventory, Judge, KeptVisitor,
    LifeFilter, LifeSummary, LogLine, ObjectKey, Pick, Request, RequestFilter, Revision, Span, Time,
};
use parking_lot::Mutex;
use pin::Pin;
pub use scan::{Pages, RequestRow, Scan, Share};
use tempfile::{TempDir, TempPath};

use crate::backup;
use crate::db::{Db, single};
use crate::error::{Error, Result};
use crate::file::{self, Age};
use crate::log::{Block, Cache, Entry, Log, Stored};

/// How many connections are kept between calls. Calls that overlap each get one.
const IDLE_CONNECTIONS: usize = 4;

/// A store that is open for reading. It never writes to the store, each call sees all that was
/// committed before it unless the reader is pinned, and clones share their caches. Calls block, on any thread.
#[derive(Clone)]
pub struct Reader(Arc<Shared>, Option<Arc<Pin>>);

struct Shared {
    path: PathBuf,
    idle: Mutex<Vec<Db>>,
    cache: Cache,
    facts: Mutex<Facts>,
    /// For a store from an earlier release, the upgraded copy that is read in its place.
    _copy: Option<TempPath>,
    _folder: Option<TempDir>,
}

impl Shared {
    fn borrow(&self) -> Result<Db> {
        let idle = self.idle.lock().pop();
        idle.map_or_else(|| file::connect_reader(&self.path), Ok)
    }

    fn give_back(&self, db: Db) {
        let mut idle = self.idle.lock();
        if idle.len() < IDLE_CONNECTIONS {
            idle.push(db);
        }
    }
}

impl Reader {
    pub fn open(path: impl AsRef<Path>) -> Result<Reader> {
        Reader::keeping(path.as_ref(), None)
    }

    /// Opens a store in a folder that is removed when the last clone of the reader goes.
    pub fn temporary(path: impl AsRef<Path>, folder: TempDir) -> Result<Reader> {
        Reader::keeping(path.as_ref(), Some(folder))
    }

    fn keeping(path: &Path, folder: Option<TempDir>) -> Result<Reader> {
        let copy = match file::recognise(path)? {
            Age::Current => None,
            Age::Outdated => Some(backup::upgraded_copy(path)?),
        };
        let path = copy.as_deref().unwrap_or(path).to_owned();
        let (idle, cache, facts) = Default::default();
        Ok(Reader(Arc::new(Shared { path, idle, cache, facts, _copy: copy, _folder: folder }), None))
    }

    /// From here on, what this reader and its clones look up or scan gets this release's redaction, which
    /// the release that wrote it may have lacked.
    pub fn redact_reads(&self) {
        self.0.cache.redact();
    }

    pub(crate) fn cache(&self) -> &Cache {
        &self.0.cache
    }

    /// Tells this store's log from any other. A backup has the same one.
    pub fn id(&self) -> Result<String> {
        Ok(self.read(|db, _| db.first("SELECT store FROM head", &[], single))?.unwrap_or_default())
    }

    /// The first sealed blocks that end after a record. A sealed block never changes.
    pub fn sealed_blocks(&self, after: u64, limit: usize) -> Result<Vec<Block>> {
        self.read(|db, _| {
            let sealed = Log::read(db)?.sealed;
            Block::list(db, after, sealed, limit)
        })
    }

    /// The records of a sealed block, in the log's order.
    pub fn entries(&self, block: &Block) -> Result<Vec<Entry>> {
        self.read(|db, _| Stored::holding(db, block.last)?.entries())
    }

    /// Most calls need no transaction, because a record keeps its number. If retention drops or
    /// carries one between two statements, the work is done again on a snapshot.
    pub(crate) fn read<T>(&self, mut work: impl FnMut(&mut Db, &Cache) -> Result<T>) -> Result<T> {
        if let Some(pin) = &self.1 {
            return work(&mut pin.connection(), &self.0.cache);
        }
        self.connected(|db, cache| match work(db, cache) {
            Err(Error::Dropped(_)) => db.snapshot(|db| work(db, cache)),
            outcome => outcome,
        })
    }

    fn connected<T>(&self, work: impl FnOnce(&mut Db, &Cache) -> Result<T>) -> Result<T> {
        let mut db = self.0.borrow()?;
        let value = work(&mut db, &self.0.cache)?;
        self.0.give_back(db);
        Ok(value)
    }

    /// The same store, held at its present position for so many threads.
    pub(crate) fn held(&self, threads: usize) -> Result<Reader> {
        Ok(Reader(self.0.clone(), Some(Arc::new(Pin::new(self.0.clone(), threads)?))))
    }

    fn facts<T>(&self, take: impl Fn(&mut Facts) -> T) -> Result<T, HistoryError> {
        Ok(self.read(|db, _| self.0.facts.lock().refresh(db).map(&take))?)
    }
}

impl History for Reader {
    fn cluster(&self) -> Result<Cluster, HistoryError> {
        self.facts(|facts| facts.cluster())
    }

    fn inventory(&self) -> Result<Inventory, HistoryError> {
        let bytes = file::size_of(&self.0.path) + file::size_of(&file::beside(&self.0.path, "-wal"));
        Ok(self.read(|db, _| {
            let head = Log::read(db)?.head;
            let totals = db.first("SELECT objects, revisions, requests, log_lines FROM totals", &[], |row| {
                let (objects, revisions, requests, log_lines) =
                    (row.take()?, row.take()?, row.take()?, row.take()?);
                Ok(Inventory { objects, revisions, requests, log_lines, bytes, head: head.to_string() })
            });
            Ok(totals?.unwrap_or_default())
        })?)
    }

    fn resources(&self) -> Result<Vec<Discovery>, HistoryError> {
        self.facts(|facts| facts.resources())
    }

    fn coverage(&self) -> Result<Vec<Coverage>, HistoryError> {
        self.facts(Facts::coverage)
    }

    fn horizon(&self) -> Result<Option<Time>, HistoryError> {
        Ok(self.read(|db, _| Log::read(db))?.horizon)
    }

    fn lives(&self, filter: &LifeFilter) -> Result<Vec<LifeSummary>, HistoryError> {
        Ok(self.read(|db, _| lives::lives(db, filter))?)
    }

    fn revisions(&self, uid: &str, pick: Pick) -> Result<Vec<Revision>, HistoryError> {
        Ok(self.read(|db, cache| revisions::revisions(db, cache, uid, pick))?)
    }

    fn requests(&self, filter: &RequestFilter) -> Result<Vec<Request>, HistoryError> {
        Ok(self.read(|db, cache| requests::requests(db, cache, filter))?)
    }

    fn requested_keys(&self, filter: &RequestFilter) -> Result<Vec<ObjectKey>, HistoryError> {
        Ok(self.read(|db, cache| requests::requested_keys(db, cache, filter))?)
    }

    fn logs(
        &self,
        namespace: &str,
        name: &str,
        span: Span,
        limit: usize,
    ) -> Result<Vec<LogLine>, HistoryError> {
        Ok(self.read(|db, cache| requests::logs(db, cache, namespace, name, span, limit))?)
    }

    fn pinned(&self, threads: usize) -> Result<Option<Arc<dyn History>>, HistoryError> {
        match self.1 {
            Some(_) => Ok(None),
            None => Ok(Some(Arc::new(self.held(threads)?))),
        }
    }

    fn kept(
        &self,
        judge: &dyn Judge,
        resource: Option<&GroupResource>,
        visit: KeptVisitor<'_>,
    ) -> Result<bool, HistoryError> {
        Ok(self.1.is_some() && self.visit_kept(judge, resource, visit)?)
    }
}
