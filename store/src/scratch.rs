//! A temporary store, through which a bundle, an archive or a live snapshot is read.

use kinquest_model::Time;
use tempfile::TempDir;

use crate::error::{Error, Result};
use crate::leftovers::temporary_folder;
use crate::reader::Reader;
use crate::writer::{Options, Store};

/// A store that is being filled. Its files go when it does, or with the last clone of its reader.
pub struct Scratch {
    store: Store,
    folder: TempDir,
}

impl Scratch {
    pub async fn create(options: Options) -> Result<Scratch> {
        let folder = temporary_folder()
            .map_err(|error| Error::Failed(format!("cannot make a temporary store: {error}")))?;
        Ok(Scratch { store: Store::open(folder.path().join("kinquest.db"), options).await?, folder })
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// For one that goes on being filled while it is read.
    pub fn share(self) -> Result<(Store, Reader)> {
        let reader = Reader::temporary(self.store.path(), self.folder)?;
        Ok((self.store, reader))
    }

    /// `horizon` is the time before which its records are incomplete, if there is one.
    pub async fn finish(self, horizon: Option<Time>) -> Result<Reader> {
        let Scratch { store, folder } = self;
        let path = store.path().to_owned();
        if let Some(horizon) = horizon {
            store.set_horizon(horizon).await?;
        }
        store.close().await?;
        Reader::temporary(path, folder)
    }
}
