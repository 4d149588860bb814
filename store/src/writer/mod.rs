//! The writing side: a bounded queue in front of one thread.

pub mod session;
mod worker;

use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use async_trait::async_trait;
use kinquest_model::{Batch, Cluster, Journal, JournalError, Present, Receipt, Scope, Time};
use session::{Session, Work};
use tokio::sync::{Semaphore, oneshot, watch};
use worker::{Job, Status, Worker, Write};

use crate::error::{Error, Result};
use crate::log::Head;
use crate::projection::{self, Prepared};
use crate::{file, reader};

/// The queue has room for one group to be gathered while another is committed.
const QUEUED_GROUPS: usize = 2;
/// What a record or a batch costs in the queue beside its JSON.
const OVERHEAD_BYTES: usize = 512;
/// How long a batch that no one waits for is held, so that others can share its commit.
const LINGER: Duration = Duration::from_millis(40);
/// The same for one of a long run, which is time enough to fill a group.
const LONG_LINGER: Duration = Duration::from_secs(1);
/// A larger batch is prepared off the caller's async thread.
const INLINE_RECORDS: usize = 32;

/// How a store is opened for writing.
#[derive(Clone, Debug)]
pub struct Options {
    is_collector: bool,
    quota: Option<u64>,
}

impl Options {
    /// For the one collector that a store may have. A second is refused.
    pub fn collector() -> Options {
        Options { is_collector: true, quota: None }
    }

    /// For a writer that works alongside any other, such as an import.
    pub fn shared() -> Options {
        Options { is_collector: false, quota: None }
    }

    /// Treats the disk as full when a commit would make the file larger than this.
    pub fn quota(self, bytes: u64) -> Options {
        Options { quota: Some(bytes), ..self }
    }

    /// How much is committed at once. A collector pays for less memory with more commits during a flood. An
    /// import fills a sealed block each time, so that its records are compressed only once.
    fn group_bytes(&self) -> usize {
        if self.is_collector { 2 << 20 } else { 24 << 20 }
    }
}

/// Figures for metrics and logs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stats {
    pub queued_records: u64,
    pub queued_bytes: u64,
    /// The size of the file, without its WAL.
    pub bytes: u64,
    pub wal_bytes: u64,
    /// The last attempt to commit found no room.
    pub disk_full: bool,
    pub commits: u64,
    /// The chain after this writer's last transaction.
    pub head: Head,
}

/// A store that is open for writing. Clones share one queue.
#[derive(Clone)]
pub struct Store {
    path: Arc<PathBuf>,
    jobs: mpsc::Sender<Job>,
    room: Arc<Semaphore>,
    group_bytes: usize,
    status: watch::Sender<Status>,
}

impl Store {
    /// Opens a store, making it with mode 0600 if there is none, and upgrading one from an earlier release.
    pub async fn open(path: impl AsRef<Path>, options: Options) -> Result<Store> {
        let path = Arc::new(path.as_ref().to_owned());
        let ((jobs, receiver), group_bytes) = (mpsc::channel(), options.group_bytes());
        let store = Store {
            path,
            jobs,
            room: Arc::new(Semaphore::new(QUEUED_GROUPS * group_bytes)),
            group_bytes,
            status: watch::Sender::default(),
        };
        let (path, status) = (store.path.clone(), store.status.clone());
        let session = blocking(move || Session::open(&path, &options)).await?;
        status.send_modify(|status| status.head = session.log.head);
        let worker = Worker { session, jobs: receiver, status, backlog: Default::default(), group_bytes };
        let thread = std::thread::Builder::new().name("store".into()).spawn(|| worker.run());
        thread.map_err(|error| Error::io("start a thread for", &store.path, error))?;
        Ok(store)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn stats(&self) -> Stats {
        let Status { head, stall, queued_records, commits, .. } = self.status.borrow().clone();
        Stats {
            queued_records,
            queued_bytes: (QUEUED_GROUPS * self.group_bytes - self.room.available_permits()) as u64,
            bytes: file::size_of(&self.path),
            wal_bytes: file::size_of(&file::beside(&self.path, "-wal")),
            disk_full: matches!(stall, Some(Error::DiskFull(_))),
            commits,
            head,
        }
    }

    /// Commits what is queued, and seals the tail, so that all of it can be archived.
    pub async fn seal(&self) -> Result<()> {
        self.task(false, Session::seal).await
    }

    /// Declares the history incomplete before a time, for a store that is filled from what another kept.
    pub async fn set_horizon(&self, horizon: Time) -> Result<()> {
        self.task(false, move |session| {
            session.transaction(|_, log, _| {
                log.horizon = log.horizon.max(Some(horizon));
                Ok(())
            })
        })
        .await
    }

    /// Makes the projections again from the log, in one transaction.
    pub async fn rebuild(&self) -> Result<()> {
        let rebuild = |db: &mut _, log: &mut _, _: &mut _| {
            projection::rebuild(db)?;
            crate::log::Log::read(db).map(|rebuilt| *log = rebuilt)
        };
        self.task(false, move |session| session.transaction(rebuild)).await
    }

    /// Commits what is queued, seals the tail and releases the file, for every clone.
    /// It fails if something that was queued could not be written.
    pub async fn close(&self) -> Result<()> {
        match self.ask(Job::Close).await {
            Err(Error::Closed) => Ok(()),
            outcome => outcome,
        }
    }

    pub(crate) async fn task<T: Send + 'static>(
        &self,
        is_urgent: bool,
        work: impl FnOnce(&mut Session) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.ask(|reply| Job::Task {
            is_urgent,
            run: Box::new(|session| drop(reply.send(session.and_then(work)))),
        })
        .await
    }

    async fn ask<T>(&self, job: impl FnOnce(oneshot::Sender<Result<T>>) -> Job) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        self.send(job(reply))?;
        answer.await.map_err(|_| self.failure())?
    }

    fn send(&self, job: Job) -> Result<()> {
        let has_ended = self.status.borrow().failure.is_some();
        match has_ended || self.jobs.send(job).is_err() {
            true => Err(self.failure()),
            false => Ok(()),
        }
    }

    fn failure(&self) -> Error {
        let failure = self.status.borrow().failure.clone();
        failure.unwrap_or_else(|| Error::Failed("the store's writer stopped unexpectedly".into()))
    }

    /// Prepares a batch and waits for its share of the queue; an impatient caller not while that is held up.
    async fn admit(&self, batch: Arc<Batch>, is_patient: bool) -> Result<Write> {
        let (is_small, cursors) = (batch.records.len() <= INLINE_RECORDS, batch.cursors.clone());
        let prepare = move || match Arc::try_unwrap(batch) {
            Ok(own) => {
                own.records.into_iter().map(|record| Prepared::new(&record)).collect::<Result<Vec<_>>>()
            }
            Err(shared) => shared.records.iter().map(Prepared::new).collect(),
        };
        let records = if is_small { prepare()? } else { blocking(prepare).await? };
        let bytes =
            records.iter().map(|it| it.encoded.json.len() + OVERHEAD_BYTES).sum::<usize>() + OVERHEAD_BYTES;
        let mut status = self.status.subscribe();
        let stalled = async { status.wait_for(|it| it.stall.is_some()).await.ok()?.stall.clone() };
        let room = tokio::select! {
            biased;
            room = self.room.clone().acquire_many_owned(bytes.min(self.group_bytes) as u32) => room,
            Some(error) = stalled, if !is_patient => return Err(error),
        };
        let room = room.map_err(|_| Error::Closed)?;
        self.status.send_if_modified(|status| {
            status.queued_records += records.len() as u64;
            false
        });
        Ok(Write { work: Work { records, cursors }, room, reply: None, linger: LINGER })
    }
}

pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Error::Failed(error.to_string()))?
}

#[async_trait]
impl Journal for Store {
    async fn append(&self, batch: Batch) -> Result<(), JournalError> {
        Ok(self.send(Job::Write(self.admit(batch.into(), true).await?))?)
    }

    async fn commit(&self, batch: Batch) -> Result<u64, JournalError> {
        let write = self.admit(batch.into(), false).await?;
        Ok(self
            .ask(|reply| Job::Write(Write { reply: Some(reply), linger: Duration::ZERO, ..write }))
            .await?)
    }

    async fn submit(&self, batch: Arc<Batch>) -> Result<Receipt, JournalError> {
        let (write, (reply, answer)) = (self.admit(batch, false).await?, oneshot::channel());
        self.send(Job::Write(Write { reply: Some(reply), linger: LONG_LINGER, ..write }))?;
        let store = self.clone();
        Ok(Box::pin(async move { Ok(answer.await.map_err(|_| store.failure())??) }))
    }

    async fn cursor(&self, key: &str) -> Result<Option<String>, JournalError> {
        let key = key.to_owned();
        Ok(self.task(false, move |session| session.cursor(&key)).await?)
    }

    async fn present(&self, scope: &Scope, after: Option<&Present>) -> Result<Vec<Present>, JournalError> {
        let (scope, after) = (scope.clone(), after.cloned());
        Ok(self
            .task(false, move |session| reader::lives::present(&mut session.db, &scope, after.as_ref()))
            .await?)
    }

    async fn cluster(&self) -> Result<Cluster, JournalError> {
        Ok(self.task(false, |session| reader::facts::cluster(&mut session.db)).await?)
    }
}
