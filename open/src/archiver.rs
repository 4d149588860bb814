//! A store, with the archive that it is written to.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kinquest_model::AnswerError;
use kinquest_process::usage;
use kinquest_query::Catalogue;
use kinquest_sql::Source;
use kinquest_sql::archive::{Archive, Options, Progress};
use kinquest_store::{Reader, Store};

pub struct Archiver {
    pub archive: Archive,
    db: PathBuf,
    source: Source,
}

impl Archiver {
    /// Makes the archive if there is none. `cluster` overrules the name that the store knows.
    pub fn open(
        db: &Path,
        catalogue: Catalogue,
        cluster: Option<&str>,
        destination: &Path,
    ) -> anyhow::Result<Archiver> {
        if db.is_dir() || !kinquest_store::is_store(db) {
            return Err(usage(format!("{} is not a store", db.display()))
                .hint("only a store can be archived")
                .into());
        }
        let source =
            cluster.into_iter().fold(Source::store(Arc::new(Reader::open(db)?), catalogue), Source::named);
        let mut options = Options::default();
        options.create = true;
        Ok(Archiver { archive: Archive::open(destination, options)?, db: db.to_owned(), source })
    }

    /// Only sealed records are archived, and a running or a killed collector has some that are not.
    pub fn seal(&self) -> anyhow::Result<()> {
        let close = async { Store::open(&self.db, kinquest_store::Options::shared()).await?.close().await };
        Ok(tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(close)?)
    }

    /// Adds what is new, for as long as `report` lets it.
    pub fn update(
        &self,
        mut report: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<Progress, AnswerError> {
        self.archive.update(&self.db, &self.source, &mut report)
    }
}
