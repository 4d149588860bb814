//! The state of one import on its decoding thread, and the batches that leave it.

use std::sync::Arc;

use kinquest_model::redact::Redactor;
use kinquest_model::{Batch, Claim, Coverage, Json, Record, Scope, Source, Span, Time};
use tokio::sync::mpsc;

use super::cluster::{Conflict, Identity, Signs};
use super::format::Format;
use super::options::Options;
use super::phrases::{Note, Skip};
use super::repeats::Repeats;
use super::summary::{Summary, Writes, widened};
use super::unfinished::with_heartbeat;

pub(super) const BATCH_BYTES: usize = 4 << 20;

/// Roughly the memory that a record takes.
pub(super) fn weight(record: &Record) -> usize {
    const OVERHEAD: usize = 1024;
    let size = |body: &Option<Json>| body.as_ref().map_or(0, |body| body.text().len());
    OVERHEAD
        + match record {
            Record::Request(it) => {
                size(&it.request_body) + size(&it.response_body) + it.uri.len() + it.message().len()
            }
            Record::Revision(it) => size(&it.body),
            Record::Log(it) => it.text.len() * 2,
            _ => 0,
        }
}

pub(super) struct Decoder {
    pub options: Options,
    pub redactor: Redactor,
    pub summary: Summary,
    identity: Identity,
    writes: Writes,
    repeats: Repeats,
    /// The source and the end of the last run.
    claimed: Option<(Source, Time)>,
    batch: Vec<Record>,
    batch_bytes: usize,
    batches: mpsc::Sender<Arc<Batch>>,
    /// Kept until the journal has read them, so that this thread frees them.
    sent: Vec<Arc<Batch>>,
}

impl Decoder {
    pub fn new(
        options: Options,
        redactor: Redactor,
        identity: Identity,
        batches: mpsc::Sender<Arc<Batch>>,
    ) -> Decoder {
        let (summary, writes, repeats, claimed, batch, batch_bytes, sent) = Default::default();
        Decoder {
            options,
            redactor,
            summary,
            identity,
            writes,
            repeats,
            claimed,
            batch,
            batch_bytes,
            batches,
            sent,
        }
    }

    /// Whether the import was dropped or its journal has failed.
    pub fn is_abandoned(&self) -> bool {
        self.batches.is_closed()
    }

    /// Takes input with these signs as this cluster's, and returns what remains in doubt.
    pub fn admit(&mut self, signs: &Signs, time: Time) -> Result<Option<Note>, Conflict> {
        let doubt = self.identity.check(signs)?;
        if let Some(cluster) = self.identity.learn(signs, time) {
            self.put(Record::Cluster(cluster));
        }
        Ok(doubt)
    }

    /// Takes a redacted request, revision or log line. A repeat is left to the store, as it may say more.
    pub fn emit(&mut self, record: Record, format: Format) {
        let is_repeat = self.repeats.is_repeat(&record);
        *self.summary.formats.entry(format).or_default() += u64::from(!is_repeat);
        self.summary.count(&record, is_repeat, &mut self.writes);
        self.put(record);
    }

    /// Waits while the journal is behind.
    pub fn put(&mut self, record: Record) {
        self.batch_bytes += weight(&record);
        self.batch.push(record);
        if self.batch_bytes >= BATCH_BYTES {
            self.send();
        }
    }

    /// Records one run. It is named from its span, so importing again repeats the same records.
    pub fn claim(&mut self, source: Source, span: Span, claims: impl IntoIterator<Item = (Time, Claim)>) {
        self.claimed = Some((source, span.to));
        let run = format!("import-{}-{}-{}", source.as_str(), span.from.micros(), span.to.micros());
        self.summary.span = Some(widened(self.summary.span, span));
        for (time, claim) in claims.into_iter().chain([(span.to, Claim::Heartbeat)]) {
            self.put(Record::Coverage(Coverage { time, source, run: run.clone(), claim }));
        }
    }

    /// Records the run of a log, which sees everything but for its interruptions.
    pub fn claim_log(&mut self, source: Source, span: Span, interruptions: Vec<(Time, Claim)>) {
        let opening = (span.from, Claim::Sees { scope: Scope::default() });
        self.claim(source, span, [opening].into_iter().chain(interruptions));
    }

    pub fn send(&mut self) {
        if !self.batch.is_empty() {
            let batch = Arc::new(with_heartbeat(self.take_batch()));
            self.sent.push(batch.clone());
            // A closed channel shows in `is_abandoned`.
            let _ = self.batches.blocking_send(batch);
            self.sent.retain(|batch| Arc::strong_count(batch) > 1);
        }
    }

    fn take_batch(&mut self) -> Batch {
        self.batch_bytes = 0;
        Batch {
            records: std::mem::take(&mut self.batch),
            cursors: self.identity.cursor().into_iter().collect(),
        }
    }

    /// With the last batch.
    pub fn finish(mut self) -> (Summary, Batch) {
        let lost = self.summary.skipped.iter().map(|it| it.reason).filter(|reason| reason.is_of_a_field());
        // Only the answers about such an object speak of what it lacks.
        let lost = lost.filter(|reason| *reason != Skip::LargeValues);
        if let Some((source, time)) = self.claimed {
            let caveat = |reason| format!("some imported object has {reason}, and is judged without it");
            let caveats =
                lost.map(|reason| Coverage::caveat(&format!("{reason:?}"), source, time, caveat(reason)));
            self.batch.extend(caveats.map(Record::Coverage));
        }
        self.summary.cluster = self.identity.name();
        self.summary.conclude(&self.writes);
        let last = self.take_batch();
        (self.summary, last)
    }
}
