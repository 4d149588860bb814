//! Consistent copies of a store that may be in use.

use std::path::Path;

use tempfile::TempPath;

use crate::db::values;
use crate::error::{Error, Result};
use crate::file;
use crate::log::{Head, Log};

/// Copies a store, as it is at one instant, to a new file of mode 0600, and returns the copy's head.
/// The copy appears whole or not at all. The redaction key is not part of a store.
pub fn backup(store: impl AsRef<Path>, destination: impl AsRef<Path>) -> Result<Head> {
    let (store, destination) = (store.as_ref(), destination.as_ref());
    file::recognise(store)?;
    let draft = draft_for(destination)?;
    copy(store, &draft)?;
    let head = Log::read(&mut file::connect_reader(&draft)?)?.head;
    file::publish(draft, destination)?;
    Ok(head)
}

/// Fails if there is a file at the destination.
pub(crate) fn draft_for(destination: &Path) -> Result<TempPath> {
    // SQLite would apply a WAL that another store left under this name to the copy.
    for path in [destination.to_owned(), file::beside(destination, "-wal")] {
        if path.symlink_metadata().is_ok() {
            return Err(Error::Exists(path));
        }
    }
    file::draft_beside(destination)
}

fn copy(store: &Path, draft: &Path) -> Result<()> {
    let name = draft.to_str().ok_or_else(|| Error::Failed(format!("{} is not UTF-8", draft.display())))?;
    file::connect_reader(store)?.execute("VACUUM INTO ?", &values![name]).map(drop)
}

pub(crate) fn temporary_file() -> Result<TempPath> {
    let folder = std::env::temp_dir();
    file::draft_in(&folder).map_err(|error| Error::io("create a file in", &folder, error))
}

/// Lets a reader use a store from an earlier release without changing it.
pub(crate) fn upgraded_copy(store: &Path) -> Result<TempPath> {
    tracing::info!("indexing a temporary copy of a store from an earlier release");
    let draft = temporary_file()?;
    copy(store, &draft)?;
    file::upgrade(&mut file::connect_draft(&draft)?, store)?;
    Ok(draft)
}
