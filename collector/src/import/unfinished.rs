//! Keeps a caveat in the log for as long as only part of an import is there.
//!
//! An import that fits in one batch is stored whole or not at all, and needs none unless it fails.

use std::collections::BTreeSet;

use kinquest_model::{Batch, Claim, Coverage, Cursor, Journal, JournalError, Record, Source, Time};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::options::{Input, Options};

const CURSOR: &str = "import/unfinished";
const REASON: &str = "an import is unfinished, so anything in it may be missing: run it again to its end";

/// The caveat of one import, and its inputs that no import has read to the end since.
#[derive(Serialize, Deserialize)]
struct Pending {
    caveat: Coverage,
    inputs: BTreeSet<String>,
}

pub(super) struct Unfinished<'a> {
    journal: &'a dyn Journal,
    /// Files by their paths. A stream is known by the time of the import's first record.
    inputs: BTreeSet<String>,
    has_stream: bool,
    /// Differs between imports that may store different records, so that only a true repeat adds none.
    signature: String,
    first: Option<(Source, Time)>,
    caveat: Option<Coverage>,
}

impl<'a> Unfinished<'a> {
    pub fn new(journal: &'a dyn Journal, inputs: &[Input], options: &Options) -> Unfinished<'a> {
        let path =
            |input: &Input| if let Input::Path(path) = input { path.canonicalize().ok() } else { None };
        let paths: Vec<_> = inputs.iter().filter_map(path).collect();
        let has_stream = paths.len() < inputs.len();
        let Options { at, complete, only_cluster, same_cluster, .. } = options;
        let signature =
            format!("{:?}", (at, complete, only_cluster, same_cluster, has_stream.then(Time::now)));
        let inputs = paths.iter().map(|path| digest(&path.to_string_lossy())).collect();
        Unfinished { journal, inputs, has_stream, signature, first: None, caveat: None }
    }

    /// Takes each batch, before it is committed.
    pub fn see(&mut self, batch: &Batch) {
        if self.first.is_none() {
            self.first = batch.records.iter().find_map(logged);
            self.inputs.extend(self.first.filter(|_| self.has_stream).map(|(_, time)| time.to_string()));
        }
    }

    /// Commits the caveat, once. `bytes` is the size of the input, where that is known.
    pub async fn begin(&mut self, bytes: Option<u64>) -> Result<(), JournalError> {
        let Some((source, time)) = self.first.filter(|_| self.caveat.is_none()) else { return Ok(()) };
        let id = digest(&format!("{:?}", (&self.inputs, &self.signature, bytes, time)));
        let caveat = self.caveat.insert(Coverage::caveat(&id, source, time, REASON.to_owned())).clone();
        let mut pending = self.pending().await?;
        pending.retain(|it| it.caveat != caveat);
        pending.push(Pending { caveat: caveat.clone(), inputs: self.inputs.clone() });
        self.save(vec![caveat], &pending).await
    }

    /// Lifts its own caveat, and that of each earlier import whose inputs have now all been read.
    pub async fn end(self) -> Result<(), JournalError> {
        let mut pending = self.pending().await?;
        if self.caveat.is_none() && pending.is_empty() {
            return Ok(());
        }
        pending.iter_mut().for_each(|it| it.inputs.retain(|input| !self.inputs.contains(input)));
        let done = pending.extract_if(.., |it| it.inputs.is_empty()).map(|it| it.caveat);
        let lifted: BTreeSet<_> = done.chain(self.caveat.clone()).map(Coverage::lifted).collect();
        self.save(lifted.into_iter().collect(), &pending).await
    }

    async fn pending(&self) -> Result<Vec<Pending>, JournalError> {
        let saved = self.journal.cursor(CURSOR).await?;
        Ok(saved.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default())
    }

    async fn save(&self, claims: Vec<Coverage>, pending: &[Pending]) -> Result<(), JournalError> {
        let value = serde_json::to_string(pending).ok().filter(|_| !pending.is_empty());
        let records = claims.into_iter().map(Record::Coverage).collect();
        let cursors = vec![Cursor { key: CURSOR.to_owned(), value }];
        self.journal.commit(Batch { records, cursors }).await.map(drop)
    }
}

/// A file's coverage is claimed at its end. Until then, this says how far the record goes.
pub(super) fn with_heartbeat(mut batch: Batch) -> Batch {
    let heartbeat = |(source, time)| Coverage { time, source, run: "import".into(), claim: Claim::Heartbeat };
    let latest = batch.records.iter().filter_map(logged).max_by_key(|(_, time)| *time);
    batch.records.extend(latest.map(heartbeat).map(Record::Coverage));
    batch
}

/// A moment that the finished import will cover.
fn logged(record: &Record) -> Option<(Source, Time)> {
    match record {
        Record::Request(request) => Some((request.source, request.completed)),
        Record::Revision(revision) => Some((revision.source, revision.time)),
        Record::Log(line) => Some((Source::Logs, line.time)),
        Record::Coverage(_) | Record::Discovery(_) | Record::Cluster(_) => None,
    }
}

fn digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..8])
}
