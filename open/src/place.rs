//! The path that `--db` names, or its default.

use std::path::{Path, PathBuf};

use anyhow::Context;
use kinquest_process::{Note, usage};
use kinquest_sql::archive;

use crate::demo;
use crate::local::is_bundle;

/// `None` where the default applies.
#[derive(Clone, Debug, Default)]
pub struct Place(pub Option<PathBuf>);

impl Place {
    pub fn path(&self) -> PathBuf {
        self.0.clone().unwrap_or_else(|| "kinquest.db".into())
    }

    /// The demo's store stands in for a default one that does not exist.
    pub fn for_reading(&self) -> PathBuf {
        let has_only_demo = self.0.is_none() && !self.path().exists() && Path::new(demo::STORE).exists();
        if has_only_demo { demo::STORE.into() } else { self.path() }
    }

    pub(crate) fn is_archive(&self) -> bool {
        archive::is_archive(&self.path()) && !is_bundle(&self.path())
    }

    pub fn refuse_an_archive(&self) -> anyhow::Result<()> {
        if !self.is_archive() {
            return Ok(());
        }
        Err(usage(format!("{} is neither a store nor a bundle", self.path().display()))
            .hint("an archive serves the reading commands, `sql`, `serve`, `mcp` and `export`, which makes a bundle of a part of it")
            .into())
    }

    /// The path, or advice for someone who has recorded nothing yet.
    pub fn existing(&self, note: Note) -> anyhow::Result<PathBuf> {
        let path = self.for_reading();
        if path != self.path() {
            note(&format!("there is no kinquest.db, so this is from the demo's {}", demo::STORE));
        }
        if path.try_exists().with_context(|| format!("cannot read {}", path.display()))? {
            return Ok(path);
        }
        Err(usage(format!("there is no store at {}", path.display()))
            .hint("if something is stuck right now, `kinquest why --live KIND/NAME` and `kinquest stuck --live` need none")
            .hint("`kinquest collect` records a cluster, and `kinquest import FILE` reads an audit log or a dump")
            .hint("--db names another store or a bundle, and `kinquest demo` makes one to try")
            .into())
    }
}
