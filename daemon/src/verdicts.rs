//! Makes the kept verdicts of a store that no collector tends.

use std::path::Path;
use std::sync::Arc;

use kinquest_model::Judge;
use kinquest_process::Note;
use kinquest_query::{Assessor, Catalogue};
use kinquest_store::{Keeper, Options, Store, has_collector, lacks_verdicts};

/// Verdicts only make answers quicker, so a failure to keep them is a note.
pub struct Making {
    judge: Arc<dyn Judge>,
    /// Is told how many names have been judged, of how many.
    progress: Box<dyn FnMut(u64, u64) + Send>,
    note: Note,
}

impl Making {
    pub fn new(catalogue: Catalogue, progress: impl FnMut(u64, u64) + Send + 'static, note: Note) -> Making {
        Making { judge: Arc::new(Assessor::new(catalogue, None)), progress: Box::new(progress), note }
    }

    /// Leaves a store to its collector, if it has one. Dropping the future stops it after the round in hand.
    pub(crate) async fn in_store(self, store: &Store) {
        let note = self.note;
        if !has_collector(store.path())
            && let Err(error) = catch_up(store, self.judge, self.progress).await
        {
            note(&format!("verdicts were not kept, so SQL on them is slower: {error:#}"));
        }
    }

    /// Does nothing to a file that is not a store, may not be written, or has them.
    pub fn if_lacking(self, db: &Path) -> anyhow::Result<()> {
        if has_collector(db) || !lacks_verdicts(db, &*self.judge) {
            return Ok(());
        }
        tokio::runtime::Runtime::new()?.block_on(async {
            let Ok(store) = Store::open(db, Options::shared()).await else { return Ok(()) };
            self.in_store(&store).await;
            Ok(store.close().await?)
        })
    }
}

pub(crate) async fn catch_up(
    store: &Store,
    judge: Arc<dyn Judge>,
    mut progress: impl FnMut(u64, u64),
) -> anyhow::Result<()> {
    let (mut keeper, mut judged) = (Keeper::on_every_core(store.clone(), judge)?, 0);
    loop {
        let backlog;
        (backlog, keeper) =
            tokio::task::spawn_blocking(move || keeper.round().map(|it| (it, keeper))).await??;
        judged += backlog.judged;
        if backlog.is_empty() {
            return Ok(());
        }
        progress(judged, judged + backlog.stale);
    }
}
