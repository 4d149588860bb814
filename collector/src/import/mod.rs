//! Reads the evidence that people already have: audit logs in any envelope, dumps and controller logs.
//!
//! ```text
//! unpack ─► frames ─► unwrap ─► envelope ─► reading ─► dump ─► decoder ══► journal
//! files     lines and  finds the  a file      one file's  waits   batches  (another thread)
//!           documents  envelope   for each    records     for its time
//! ```
//!
//! A module imports only those to its right, and the plain types and parsers beside them. Formats are
//! recognised by content. Nothing is held whole, and no input is ever echoed.

mod cluster;
mod covered;
mod decoder;
mod dump;
mod envelope;
mod fields;
mod format;
mod frames;
mod gate;
mod held;
mod limits;
pub(crate) mod logs;
mod meter;
mod options;
mod origin;
mod phrases;
mod reading;
mod repeats;
mod respelt;
mod skips;
mod summary;
#[cfg(test)]
mod tests;
mod times;
mod unfinished;
mod unpack;
mod unwrap;
mod wrapping;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures::{TryStreamExt, stream};
use kinquest_model::redact::Redactor;
use kinquest_model::{Batch, Journal, JournalError};
use tokio::sync::{mpsc, oneshot};

use self::cluster::Identity;
use self::decoder::Decoder;
use self::dump::snapshots::Dumps;
pub use self::format::Format;
pub use self::options::{ImportError, Input, Options, Progress};
pub use self::phrases::{Dated, Note, Skip};
pub use self::summary::{DumpTime, RefusedInput, RefusedInput as Refusal, Skipped, Summary};
use self::unfinished::Unfinished;

/// More than share a transaction. The journal's queue bounds their size.
const RECEIPTS: usize = 1024;

/// Imports everything that is recognised, and says in the summary what was not.
///
/// Dropping the future stops the import. What was committed stays, with a caveat that every answer shows
/// until importing again completes it.
pub async fn import(
    inputs: Vec<Input>,
    journal: &dyn Journal,
    redactor: &Redactor,
    options: Options,
) -> Result<Summary, ImportError> {
    inputs.iter().try_for_each(Input::check)?;
    let identity = Identity::of(journal, &options).await?;
    let progress = options.progress.clone();
    let mut unfinished = Unfinished::new(journal, &inputs, &options);
    let (batches, queue) = mpsc::channel::<Arc<Batch>>(1);
    let (done, outcome) = oneshot::channel();
    let mut decoder = Decoder::new(options, redactor.clone(), identity, batches);
    // Not one of the runtime's threads, which would keep it from ending while standard input is silent.
    let decode = move || {
        let mut dumps = Dumps::default();
        unpack::read_all(inputs, &mut decoder, &mut dumps);
        let replayed = dumps.replay(&mut decoder).map_err(ImportError::Spool);
        // Nobody listens once the import has been dropped.
        let _ = done.send((decoder.finish(), replayed));
    };
    std::thread::Builder::new().name("decode".into()).spawn(decode).map_err(|_| ImportError::Decoder)?;

    let receipts = stream::try_unfold((queue, &mut unfinished), |(mut queue, unfinished)| async {
        let Some(batch) = queue.recv().await else {
            return journal.commit(Batch::default()).await.map(|_| None);
        };
        unfinished.see(&batch);
        unfinished.begin(progress.bytes_total()).await?;
        let (records, receipt) = (batch.records.len(), journal.submit(batch).await?);
        Ok(Some((counted(records, receipt, &progress), (queue, unfinished))))
    });
    let earlier = receipts.try_buffered(RECEIPTS).try_fold(0, async |sum, new| Ok(sum + new)).await?;
    let ((summary, last), replayed) = outcome.await.map_err(|_| ImportError::Decoder)?;
    unfinished.see(&last);
    let committed = counted(last.records.len(), journal.commit(last), &progress).await;
    if committed.is_err() || replayed.is_err() {
        // There may be room for the caveat where there was none for the batch.
        unfinished.begin(progress.bytes_total()).await?;
    }
    let new_records = earlier + committed?;
    replayed?;
    unfinished.end().await?;
    Ok(Summary { new_records, ..summary })
}

async fn counted(
    records: usize,
    committed: impl Future<Output = Result<u64, JournalError>>,
    progress: &Progress,
) -> Result<u64, JournalError> {
    let new = if records == 0 { 0 } else { committed.await? };
    progress.records.fetch_add(records as u64, Ordering::Relaxed);
    Ok(new)
}
