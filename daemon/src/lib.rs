//! What keeps running: the collector with all its parts, an import, the recording of a test suite, the server.
//!
//! Archiving and served SQL are handed in by the caller, so that this crate builds without DataFusion.

pub mod checkup;
pub mod collect;
pub mod import;
pub mod imported;
pub mod serving;
pub mod suite;
pub mod verdicts;

use std::path::Path;
use std::sync::Arc;

use kinquest_collector::key_file;
use kinquest_model::redact::{Redactor, SecretPath};

/// Creates the store's key if it has none, so open the store first.
pub fn redactor(db: &Path, paths: &[SecretPath]) -> anyhow::Result<Arc<Redactor>> {
    Ok(Arc::new(Redactor::new(key_file::load(db)?).with_paths(paths.iter().cloned())))
}
