//! What a caller gives an import, and how one can fail.

use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use kinquest_model::{JournalError, Time};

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
    pub(super) read: AtomicU64,
    pub(super) total: AtomicU64,
    pub(super) records: AtomicU64,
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
