//! Reads the evidence that people already have: audit logs in any envelope, dumps and controller logs.
//!
//! ```text
//! unpack ─► frames ─► envelope ─► audit, dump or logs ─► decoder ══► journal
//! files     lines and  what wraps   records               batches  (another thread)
//!           documents  the data
//! ```
//!
//! Formats are recognised by content. Nothing is held whole, and no input is ever echoed.

mod cluster;
mod covered;
mod decoder;
mod dump;
mod envelope;
mod fields;
mod frames;
mod limits;
pub(crate) mod logs;
mod meter;
mod reading;
mod summary;
#[cfg(test)]
mod tests;
mod times;
mod unpack;

use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures::StreamExt;
use kinquest_model::redact::Redactor;
use kinquest_model::{Batch, Journal, JournalError, Time};
use tokio::sync::{mpsc, oneshot};

use self::cluster::Identity;
use self::decoder::Decoder;
pub use self::summary::{
    Dated, DumpTime, Format, Note, RefusedInput, RefusedInput as Refusal, Skip, Skipped, Summary,
};

/// Enough to keep the store busy while the next batch is decoded.
const COMMITS_IN_FLIGHT: usize = 3;

pub enum Input {
    /// A file, an archive or a folder.
    Path(PathBuf),
    Stdin,
    Reader {
        name: String,
        reader: Box<dyn Read + Send>,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// When the dumps were taken. It also gives klog lines their year.
    pub at: Option<Time>,
    /// The dumps' lists were made without selectors or names, so what they lack did not exist.
    pub complete: bool,
    /// The name to give the store's cluster.
    pub cluster: Option<String>,
    /// Of an export that holds several clusters, keeps the one that its provider calls this.
    pub only_cluster: Option<String>,
    /// Accepts input that seems to come from another cluster.
    pub same_cluster: bool,
    /// The store that is being written. Its files are never opened as input, because closing one would
    /// drop this process's SQLite locks on it.
    pub store: Option<PathBuf>,
    pub progress: Arc<Progress>,
}

/// How far an import has come, for another thread to show.
#[derive(Debug, Default)]
pub struct Progress {
    read: AtomicU64,
    total: AtomicU64,
    records: AtomicU64,
}

impl Progress {
    /// Counted before decompression.
    pub fn bytes_read(&self) -> u64 {
        self.read.load(Ordering::Relaxed)
    }

    /// `None` where a stream is among the inputs.
    pub fn bytes_total(&self) -> Option<u64> {
        Some(self.total.load(Ordering::Relaxed)).filter(|total| *total > 0)
    }

    pub fn records_stored(&self) -> u64 {
        self.records.load(Ordering::Relaxed)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("this store holds the cluster {0:?}; choose another --db, or rename it with --same-cluster")]
    OtherName(String),
    #[error("cannot keep a dump in the temporary folder: {0}; set TMPDIR to one with room")]
    Spool(io::Error),
    #[error("the thread that decodes the input stopped unexpectedly")]
    Decoder,
    #[error(transparent)]
    Journal(#[from] JournalError),
}

impl Input {
    /// Paths as they are typed, where `-` is standard input, each of which has passed [`Input::check`].
    pub fn checked(paths: &[PathBuf]) -> Result<Vec<Input>, ImportError> {
        let input =
            |path: &PathBuf| if path.as_os_str() == "-" { Input::Stdin } else { Input::Path(path.clone()) };
        paths.iter().map(input).map(|input| input.check().map(|()| input)).collect()
    }

    /// Fails for a path that does not exist, so that a caller can stop before it creates a store.
    pub fn check(&self) -> Result<(), ImportError> {
        let Input::Path(path) = self else { return Ok(()) };
        path.metadata().map(drop).map_err(|cause| ImportError::Unreadable { path: path.clone(), cause })
    }
}

/// Imports everything that is recognised, and says in the summary what was not.
///
/// Dropping the future stops the import. What was committed stays, and importing again completes it.
pub async fn import(
    inputs: Vec<Input>,
    journal: &dyn Journal,
    redactor: &Redactor,
    options: Options,
) -> Result<Summary, ImportError> {
    inputs.iter().try_for_each(Input::check)?;
    let identity = Identity::of(journal, &options).await?;
    let progress = options.progress.clone();
    let (batches, mut queue) = mpsc::channel::<Batch>(1);
    let (done, outcome) = oneshot::channel();
    let mut decoder = Decoder::new(options, redactor.clone(), identity, batches);
    // Not one of the runtime's threads, which would keep it from ending while standard input is silent.
    let decode = move || {
        unpack::read_all(inputs, &mut decoder);
        // Nobody listens once the import has been dropped.
        let _ = done.send(decoder.finish());
    };
    std::thread::Builder::new().name("decode".into()).spawn(decode).map_err(|_| ImportError::Decoder)?;

    let commits = futures::stream::poll_fn(|context| queue.poll_recv(context));
    let mut commits = commits.map(|batch| commit(journal, batch, &progress)).buffered(COMMITS_IN_FLIGHT);
    let mut new_records = 0;
    while let Some(new) = commits.next().await {
        new_records += new?;
    }
    let summary = outcome.await.map_err(|_| ImportError::Decoder)??;
    Ok(Summary { new_records, ..summary })
}

async fn commit(journal: &dyn Journal, batch: Batch, progress: &Progress) -> Result<u64, JournalError> {
    let records = batch.records.len() as u64;
    let new = journal.commit(batch).await?;
    progress.records.fetch_add(records, Ordering::Relaxed);
    Ok(new)
}
