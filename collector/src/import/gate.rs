//! Lets one file's records through once they are known to be of the store's cluster, and claims their time.

use std::time::{Duration, Instant};

use kinquest_model::{Record, Source, Span, Time};

use super::cluster::Signs;
use super::covered::Covered;
use super::decoder::Decoder;
use super::format::Format;
use super::held::{Held, Item};
use super::phrases::{Note, Skip};
use super::skips::Skips;
use super::summary::widened;

/// How long records from a slow stream wait for their batch to fill.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Gate<'a> {
    file_name: &'a str,
    pub signs: Signs,
    pub has_audit: bool,
    /// A record may have been lost since the last one.
    pub is_damaged: bool,
    pub is_refused: bool,
    held: Held,
    held_since: Option<Instant>,
    has_released: bool,
    doubt: Option<Option<Note>>,
    audit: Covered,
    logs: Option<Span>,
}

impl<'a> Gate<'a> {
    pub fn new(file_name: &'a str) -> Gate<'a> {
        Gate { file_name, ..Gate::default() }
    }

    /// Drops what it holds, unless some of the file has already gone through.
    pub fn start_over(&mut self) -> bool {
        if !self.has_released {
            self.held = Held::default();
        }
        !self.has_released
    }

    pub fn hold(
        &mut self,
        line: u64,
        logged: Span,
        record: Option<(Record, Format)>,
        decoder: &mut Decoder,
        skips: &mut Skips,
    ) {
        let is_audit = !matches!(record, Some((Record::Log(_), _)));
        let follows_damage = is_audit && std::mem::take(&mut self.is_damaged);
        self.has_audit |= is_audit;
        self.held.push(Item { line, logged, is_audit, follows_damage, record });
        if self.held.is_full() || self.held_since.get_or_insert_with(Instant::now).elapsed() > PATIENCE {
            self.release(decoder, skips);
            decoder.send();
            self.held_since = None;
        }
    }

    pub fn finish(&mut self, decoder: &mut Decoder, skips: &mut Skips) {
        self.release(decoder, skips);
        if self.is_refused {
            return;
        }
        if let Some(span) = self.audit.span {
            decoder.claim_log(Source::Audit, span, self.audit.interruptions());
            decoder.summary.notes.extend(self.doubt.flatten());
        }
        if let Some(span) = self.logs {
            decoder.claim_log(Source::Logs, span, Vec::new());
        }
    }

    fn release(&mut self, decoder: &mut Decoder, skips: &mut Skips) {
        let (items, latest) = self.held.take();
        let first =
            items.iter().filter_map(|item| Some(item.record.as_ref()?.0.time())).find(|time| *time <= latest);
        if self.is_refused || first.is_some_and(|first| !self.admit(first, decoder)) {
            return;
        }
        for item in items {
            let is_stray = item.logged.to > latest;
            if item.follows_damage || (item.is_audit && is_stray) {
                self.audit.lose_a_record();
            }
            match (is_stray, item.is_audit) {
                (true, _) => skips.add(Skip::StrayTime, 1, item.line),
                (false, true) => self.audit.record(item.logged),
                (false, false) => self.logs = Some(widened(self.logs, item.logged)),
            }
            if let Some((record, format)) = item.record.filter(|_| !is_stray) {
                self.has_released = true;
                decoder.emit(record, format);
            }
        }
    }

    /// Says whether the file is from the store's cluster, and refuses it if not.
    fn admit(&mut self, time: Time, decoder: &mut Decoder) -> bool {
        // A controller's log that does not name its cluster gives nothing to compare.
        if !self.has_audit && self.signs.cluster.provider_id.is_empty() {
            return true;
        }
        match decoder.admit(&self.signs, time) {
            // Later batches would be compared with this file's own landmarks.
            Ok(doubt) => self.doubt = self.doubt.or(Some(doubt)),
            Err(conflict) => {
                let kept = if self.has_released { "; its earlier lines were imported" } else { "" };
                decoder.summary.refuse(self.file_name, format!("{conflict}{kept}"));
                self.is_refused = true;
            }
        }
        !self.is_refused
    }
}
