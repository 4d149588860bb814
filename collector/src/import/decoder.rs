//! The state of one import on its decoding thread, and the batches that leave it.

use kinquest_model::redact::Redactor;
use kinquest_model::{Batch, Claim, Coverage, Json, Record, Scope, Source, Span, Time};
use tokio::sync::mpsc;

use super::cluster::{Conflict, Identity, Signs};
use super::options::Options;
use super::phrases::Note;
use super::summary::{Summary, Writes};

const BATCH_BYTES: usize = 4 << 20;

/// Records, with a rough count of the memory that they take.
#[derive(Default)]
pub(super) struct Pile {
    pub records: Vec<Record>,
    bytes: usize,
}

impl Pile {
    pub fn push(&mut self, record: Record) {
        const OVERHEAD: usize = 1024;
        let size = |body: &Option<Json>| body.as_ref().map_or(0, |body| body.text().len());
        self.bytes += OVERHEAD
            + match &record {
                Record::Request(it) => {
                    size(&it.request_body) + size(&it.response_body) + it.uri.len() + it.message().len()
                }
                Record::Revision(it) => size(&it.body),
                Record::Log(it) => it.text.len() * 2,
                _ => 0,
            };
        self.records.push(record);
    }

    pub fn is_full(&self) -> bool {
        self.bytes >= BATCH_BYTES
    }
}

pub(super) struct Decoder {
    pub options: Options,
    pub redactor: Redactor,
    pub summary: Summary,
    identity: Identity,
    writes: Writes,
    batch: Pile,
    batches: mpsc::Sender<Batch>,
}

impl Decoder {
    pub fn new(
        options: Options,
        redactor: Redactor,
        identity: Identity,
        batches: mpsc::Sender<Batch>,
    ) -> Decoder {
        let (summary, writes, batch) = Default::default();
        Decoder { options, redactor, summary, identity, writes, batch, batches }
    }

    /// Whether the import was dropped or its journal has failed.
    pub fn is_abandoned(&self) -> bool {
        self.batches.is_closed()
    }

    /// Takes input with these signs as this cluster's, and returns what remains in doubt.
    pub fn admit(&mut self, signs: &Signs, time: Time) -> Result<Option<Note>, Conflict> {
        let doubt = self.identity.check(signs)?;
        if let Some(cluster) = self.identity.learn(signs, time) {
            self.emit(Record::Cluster(cluster));
        }
        Ok(doubt)
    }

    /// Takes a redacted record, and waits while the journal is behind.
    pub fn emit(&mut self, record: Record) {
        self.summary.count(&record, &mut self.writes);
        self.batch.push(record);
        if self.batch.is_full() {
            self.send();
        }
    }

    /// Records one run. It is named from its span, so importing again repeats the same records.
    pub fn claim(&mut self, source: Source, span: Span, claims: impl IntoIterator<Item = (Time, Claim)>) {
        let run = format!("import-{}-{}-{}", source.as_str(), span.from.micros(), span.to.micros());
        for (time, claim) in claims.into_iter().chain([(span.to, Claim::Heartbeat)]) {
            self.emit(Record::Coverage(Coverage { time, source, run: run.clone(), claim }));
        }
    }

    /// Records the run of a log, which sees everything but for its interruptions.
    pub fn claim_log(&mut self, source: Source, span: Span, interruptions: Vec<(Time, Claim)>) {
        let opening = (span.from, Claim::Sees { scope: Scope::default() });
        self.claim(source, span, [opening].into_iter().chain(interruptions));
    }

    pub fn send(&mut self) {
        let records = std::mem::take(&mut self.batch).records;
        if !records.is_empty() {
            // A closed channel shows in `is_abandoned`.
            let _ = self
                .batches
                .blocking_send(Batch { records, cursors: self.identity.cursor().into_iter().collect() });
        }
    }

    pub fn finish(mut self) -> Summary {
        self.send();
        self.summary.cluster = self.identity.name();
        self.summary.conclude(&self.writes);
        self.summary
    }
}
