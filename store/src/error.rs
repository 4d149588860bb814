//! What can go wrong with a store, and what to do about it.

use std::io;
use std::path::PathBuf;

use kinquest_model::{HistoryError, JournalError};
use libsqlite3_sys as sqlite;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(
        "there is no store at {0}: make one with `kinquest collect` or `kinquest import`, or name it with --db"
    )]
    Missing(PathBuf),
    #[error("{0} is not a kinquest store, and was left as it is: name another path with --db")]
    Foreign(PathBuf),
    #[error("{0} was written by a newer release of kinquest, and was left as it is: upgrade to open it")]
    Newer(PathBuf),
    #[error("another collector is recording into {0}: stop it, or name another store with --db")]
    Taken(PathBuf),
    #[error("{0} already exists: remove it, or name another file")]
    Exists(PathBuf),
    #[error("the disk is full: {0}")]
    DiskFull(String),
    #[error("another process holds the store's lock: end its transaction and try again")]
    Busy,
    #[error("the store is damaged ({0}): run `kinquest verify`, and restore a backup if it fails")]
    Damaged(String),
    #[error("record {0} is not in the log: if retention has not just dropped it, run `kinquest verify`")]
    Dropped(u64),
    #[error("the store is closed")]
    Closed,
    #[error("{0}")]
    Failed(String),
}

impl Error {
    pub(crate) fn io(action: &str, path: &std::path::Path, error: io::Error) -> Error {
        let message = format!("cannot {action} {}: {error}", path.display());
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Error::DiskFull(message),
            _ => Error::Failed(message),
        }
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Error {
        let Some(cause) = error.as_database_error() else { return Error::Failed(error.to_string()) };
        let code = cause.code().and_then(|code| code.parse::<i32>().ok()).unwrap_or_default();
        Error::of_sqlite(code, cause.message().to_owned())
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Error {
        match (&error, error.sqlite_error()) {
            (_, Some(cause)) => Error::of_sqlite(cause.extended_code, error.to_string()),
            (rusqlite::Error::InvalidColumnType(..), _) => Error::Damaged(error.to_string()),
            _ => Error::Failed(error.to_string()),
        }
    }
}

impl Error {
    fn of_sqlite(code: i32, message: String) -> Error {
        match (code & 0xff, code) {
            // The WAL's index grows through a call of its own, with an error of its own.
            (sqlite::SQLITE_FULL, _) | (_, sqlite::SQLITE_IOERR_SHMSIZE) => Error::DiskFull(message),
            (sqlite::SQLITE_BUSY, _) => Error::Busy,
            (sqlite::SQLITE_CORRUPT | sqlite::SQLITE_NOTADB, _) => Error::Damaged(message),
            _ => Error::Failed(format!("SQLite: {message}")),
        }
    }
}

impl From<HistoryError> for Error {
    fn from(error: HistoryError) -> Error {
        Error::Failed(error.0)
    }
}

impl From<Error> for HistoryError {
    fn from(error: Error) -> HistoryError {
        HistoryError(error.to_string())
    }
}

impl From<Error> for JournalError {
    fn from(error: Error) -> JournalError {
        match error {
            Error::DiskFull(cause) => JournalError::DiskFull(cause),
            other => JournalError::Failed(other.to_string()),
        }
    }
}
