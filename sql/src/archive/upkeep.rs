//! What a run does to files that are already in the archive: it takes repeated rows out, and indexes them.

use std::sync::Arc;

use super::repeats::Repeats;
use super::staging::spool;
use super::writer::Run;
use super::{Archived, Ledger, index};
use crate::error::Result;
use crate::runtime::block_on;

/// Files in one run, so that a long archive that lacks its index does not keep new records waiting.
const MOST_INDEXED: usize = 256;

impl Run<'_> {
    pub(super) fn archived(&self, ledger: &Ledger) -> Arc<Archived> {
        Arc::new(Archived { archive: self.archive.clone(), ledger: ledger.clone() })
    }

    /// Commits a new segment. No row is taken out before the one that stands for it is in the ledger.
    pub(super) fn admit(&mut self, mut ledger: Ledger) -> Result<()> {
        let repeats = self.repeats(&ledger)?;
        for file in &repeats {
            ledger.count_of(file.table()).into_iter().for_each(|all| *all = all.saturating_sub(file.rows));
        }
        ledger.overlap = ledger.overlap.filter(|_| !repeats.is_empty());
        self.commit(ledger)?;
        self.take_out(&repeats)
    }

    /// Completes what an interrupted [`Run::admit`] left.
    pub(super) fn resume(&mut self) -> Result<()> {
        self.take_out(&self.repeats(&self.ledger)?)
    }

    fn repeats(&self, ledger: &Ledger) -> Result<Vec<Repeats>> {
        ledger.overlap.map_or(Ok(Vec::new()), |overlap| block_on(self.archived(ledger).repeats(overlap)))
    }

    fn take_out(&mut self, repeats: &[Repeats]) -> Result<()> {
        let mut ledger = self.ledger.clone();
        for repeats in repeats {
            let rest = block_on(self.archived(&ledger).without(repeats, spool(self.scratch)))?;
            ledger.bytes = (ledger.bytes + self.send(&repeats.path, rest)?).saturating_sub(repeats.file.size);
        }
        ledger.overlap.take().map_or(Ok(()), |_| self.commit(ledger))
    }

    /// The latest files first, also those that another release wrote.
    pub(super) fn index(&mut self) -> Result<()> {
        let (archived, folder) = (self.archived(&self.ledger), self.ledger.folder(&index::table()));
        let lacking = block_on(archived.indexed())?.into_iter().filter(|file| file.index.is_none());
        for file in lacking.rev().take(MOST_INDEXED) {
            // An old file may be damaged or in cold storage. Its readers say so, and archiving has to go on.
            if let Ok(index) = block_on(archived.index(vec![file.revisions], spool(self.scratch))) {
                self.send(&format!("{folder}/{}", file.path), index)?;
            }
        }
        Ok(())
    }
}
