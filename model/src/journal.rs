//! The writing side of a store, as sources see it.

use std::pin::Pin;
use std::sync::Arc;

use async_trait::async_trait;

use crate::{Cluster, ObjectKey, Record, Scope};

/// Records with the resume points that they reach. A batch is committed whole or not at all.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    pub records: Vec<Record>,
    pub cursors: Vec<Cursor>,
}

impl From<Vec<Record>> for Batch {
    fn from(records: Vec<Record>) -> Batch {
        Batch { records, cursors: Vec::new() }
    }
}

/// Where a source resumes. Only that source reads the value; `None` forgets it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cursor {
    pub key: String,
    pub value: Option<String>,
}

/// An object that a watch or a dump has seen, and has not seen go.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Present {
    pub key: ObjectKey,
    pub uid: String,
    /// The latest that a watch or a dump saw; audit replies do not count.
    pub resource_version: String,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum JournalError {
    /// Nothing of the batch was kept. A later one may fit.
    #[error("the disk is full: {0}")]
    DiskFull(String),
    #[error("{0}")]
    Failed(String),
}

/// What [`Journal::commit`] would have returned, once the batch is durable.
pub type Receipt = Pin<Box<dyn Future<Output = Result<u64, JournalError>> + Send>>;

#[async_trait]
pub trait Journal: Send + Sync {
    /// Queues a batch, waiting while the queue is full. Batches commit in order, and one that finds the
    /// disk full holds up the queue until there is room, so a cursor never passes a lost record.
    async fn append(&self, batch: Batch) -> Result<(), JournalError>;

    /// Returns once this batch and all before it are durable, with the number of its records that were
    /// not exact repeats. Fails rather than waits when the disk is full.
    async fn commit(&self, batch: Batch) -> Result<u64, JournalError>;

    /// As [`Journal::commit`], for one of a long run of batches. It returns once the batch is queued, where it
    /// may wait for the next ones to share its transaction. A `commit` ends that wait. The batch is shared so that
    /// the thread that made it can free it, which costs far less there.
    async fn submit(&self, batch: Arc<Batch>) -> Result<Receipt, JournalError> {
        Ok(Box::pin(std::future::ready(Ok(self.commit(Arc::unwrap_or_clone(batch)).await?))))
    }

    /// A resume point, after all that is queued.
    async fn cursor(&self, key: &str) -> Result<Option<String>, JournalError>;

    /// One page of the objects present in a scope, after all that is queued, in a stable order.
    /// Pass the last one of a page to get the next; an empty page is the end.
    async fn present(&self, scope: &Scope, after: Option<&Present>) -> Result<Vec<Present>, JournalError>;

    /// What the log says of its cluster: for each field, the latest value that is not empty.
    async fn cluster(&self) -> Result<Cluster, JournalError>;
}
