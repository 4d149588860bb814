//! One text file on its way through the decoders.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use kinquest_model::{LogLine, Record, Source, Span, Time};

use super::cluster::Signs;
use super::covered::Covered;
use super::decoder::{Decoder, Pile};
use super::dump::layout::Layout;
use super::dump::snapshots::{Dump, Dumps, Part};
use super::format::Format;
use super::logs::{Transcript, Untimed};
use super::origin::Origin;
use super::phrases::{Note, Skip};
use super::summary::{PLACES, widened};
use super::wrapping::{Content, Wrapping};
use crate::audit::Entry;

/// How long records from a slow stream wait for their batch to fill.
const PATIENCE: Duration = Duration::from_secs(2);

/// A file that starts with this many lines of something else is not read further.
const HOPELESS_LINES: u64 = 20_000;

/// Up to this many log lines above the data are a tool's warnings.
const PREAMBLE_LINES: u64 = 20;

/// CloudWatch Logs Insights stops at the first by default, and at the second at most.
const INSIGHTS_ROW_LIMITS: [u64; 2] = [1000, 10_000];

/// Finds the envelope that some content is in. It is given from above, because it knows every envelope.
pub(super) type Opener = fn(Content, Wrapping, &mut Reading);

pub(super) struct Reading<'a> {
    pub decoder: &'a mut Decoder,
    dumps: &'a mut Dumps,
    opener: Opener,
    origin: &'a Origin,
    pub layout: Layout,
    /// Where the line or document in hand begins.
    pub line: u64,
    /// This file's share of a dump.
    pub part: Part,
    /// The container whose log this is, by the file's place or a marker in it.
    pub container: Option<String>,
    /// The start of a line that a container runtime split.
    pub fragment: String,
    pub insights_rows: u64,
    transcript: Transcript,
    signs: Signs,
    /// Records wait here until their cluster is known to be the store's.
    held: Pile,
    held_formats: BTreeMap<Format, u64>,
    held_since: Instant,
    doubt: Option<Option<Note>>,
    has_released: bool,
    is_refused: bool,
    has_data: bool,
    bare_log_lines: u64,
    audit: Covered,
    logs: Option<Span>,
    skips: BTreeMap<Skip, (u64, Vec<u64>)>,
}

impl<'a> Reading<'a> {
    pub fn new(
        decoder: &'a mut Decoder,
        dumps: &'a mut Dumps,
        origin: &'a Origin,
        opener: Opener,
    ) -> Reading<'a> {
        let layout = Layout::of(&origin.path);
        Reading {
            container: layout.container.clone(),
            decoder,
            dumps,
            opener,
            origin,
            layout,
            line: 0,
            part: Part::default(),
            fragment: String::new(),
            insights_rows: 0,
            transcript: Transcript::default(),
            signs: Signs::default(),
            held: Pile::default(),
            held_formats: BTreeMap::new(),
            held_since: Instant::now(),
            doubt: None,
            has_released: false,
            is_refused: false,
            has_data: false,
            bare_log_lines: 0,
            audit: Covered::default(),
            logs: None,
            skips: BTreeMap::new(),
        }
    }

    /// Reads what an envelope holds.
    pub fn open<'c>(&mut self, content: impl Into<Content<'c>>, wrapping: Wrapping) {
        (self.opener)(content.into(), wrapping, self);
    }

    pub fn text<'b>(&mut self, bytes: &'b [u8]) -> Cow<'b, str> {
        std::str::from_utf8(bytes).map(Cow::Borrowed).unwrap_or_else(|_| {
            self.note(Note::DamagedText);
            String::from_utf8_lossy(bytes)
        })
    }

    /// The dump that this file is part of.
    pub fn dump(&mut self) -> &mut Dump {
        self.data_begins();
        let index = *self.part.dump.get_or_insert_with(|| self.dumps.open(&self.layout, self.origin));
        self.dumps.get(index)
    }

    /// Takes a redacted revision or log line of that dump.
    pub fn keep(&mut self, record: &Record) {
        self.dumps.keep(&self.part, record);
    }

    pub fn should_stop(&self) -> bool {
        self.is_refused
            || self.decoder.is_abandoned()
            || (self.is_unknown() && self.skipped() >= HOPELESS_LINES)
    }

    fn is_unknown(&self) -> bool {
        let is_vague = |reason: &Skip| matches!(reason, Skip::Text | Skip::Document);
        !self.has_data && self.logs.is_none() && self.skips.keys().all(is_vague)
    }

    fn skipped(&self) -> u64 {
        self.skips.values().map(|(count, _)| count).sum()
    }

    pub fn has_data(&self) -> bool {
        self.has_data
    }

    pub fn has_audit(&self) -> bool {
        self.audit.span.is_some()
    }

    pub fn skip(&mut self, reason: Skip) {
        if reason.is_damage() {
            self.audit.lose_a_record();
        }
        let (count, lines) = self.skips.entry(reason).or_default();
        *count += 1;
        if lines.len() < PLACES && lines.last() != Some(&self.line) {
            lines.push(self.line);
        }
    }

    pub fn note(&mut self, note: Note) {
        self.decoder.summary.notes.insert(note);
    }

    /// Notes the cluster that an envelope names, and says whether its content is wanted.
    pub fn is_wanted(&mut self, id: &str, name: &str) -> bool {
        let only = self.decoder.options.only_cluster.as_deref();
        let is_wanted =
            only.is_none_or(|only| only.eq_ignore_ascii_case(name) || only.eq_ignore_ascii_case(id));
        match is_wanted {
            true => self.signs.provider(id, name),
            false => self.skip(Skip::OtherCluster),
        }
        is_wanted
    }

    /// Says that the file holds audit events or objects, so that the few log lines above were noise.
    pub fn data_begins(&mut self) {
        if !std::mem::replace(&mut self.has_data, true)
            && !self.has_released
            && (1..=PREAMBLE_LINES).contains(&self.bare_log_lines)
        {
            (self.held, self.held_formats, self.transcript, self.logs) = Default::default();
            self.skips.entry(Skip::Text).or_insert((0, vec![1])).0 += self.bare_log_lines;
        }
    }

    pub fn entry(&mut self, entry: Result<Entry, Skip>, format: Format) {
        let entry = match entry {
            Ok(entry) => entry,
            Err(reason) => return self.skip(reason),
        };
        self.data_begins();
        self.audit.record(entry.logged());
        let Entry::Request(mut request) = entry else { return self.skip(Skip::FirstStage) };
        self.signs.caller(&request.user);
        self.decoder.redactor.request(&mut request);
        self.hold(Record::Request(request), format);
    }

    /// Says whether the text was a log line or part of one.
    pub fn log_text(&mut self, text: &str, wrapping: Wrapping) -> bool {
        let known = wrapping.origin.or(self.container.as_deref());
        let is_bare = known.is_none() && wrapping.time.is_none() && self.layout.dump.is_none();
        let dump_time = || self.dumps.latest(&self.layout);
        let year_of =
            self.decoder.options.at.or_else(dump_time).or(self.origin.saved).unwrap_or_else(Time::now);
        let origin = known.unwrap_or(&self.layout.file_name);
        let finished = match self.transcript.push(text, wrapping.time, origin, year_of) {
            Ok(finished) => finished,
            Err(Untimed) => return false,
        };
        self.bare_log_lines += u64::from(is_bare);
        finished.into_iter().for_each(|line| self.log_line(line));
        true
    }

    fn log_line(&mut self, line: LogLine) {
        // A dump's logs wait with its objects, and are refused with them.
        if self.layout.dump.is_some() || self.part.dump.is_some() {
            self.dump().logged(line.time);
            return self.keep(&line.into());
        }
        self.logs = Some(widened(self.logs, Span::instant(line.time)));
        self.hold(line.into(), Format::ControllerLog);
    }

    fn hold(&mut self, record: Record, format: Format) {
        self.held.push(record);
        *self.held_formats.entry(format).or_default() += 1;
        if self.held.is_full() || self.held_since.elapsed() > PATIENCE {
            self.release();
            self.decoder.send();
        }
    }

    fn release(&mut self) {
        let (held, formats) = (std::mem::take(&mut self.held), std::mem::take(&mut self.held_formats));
        self.held_since = Instant::now();
        let Some(first) = held.records.first().filter(|_| !self.is_refused) else { return };
        // A controller's log that does not name its cluster gives nothing to compare.
        if !self.has_audit() && self.signs.cluster.provider_id.is_empty() {
            return self.emit(held, formats);
        }
        match self.decoder.admit(&self.signs, first.time()) {
            // Later batches would be compared with this file's own landmarks.
            Ok(doubt) => self.doubt = self.doubt.or(Some(doubt)),
            Err(conflict) => {
                let kept = if self.has_released { "; its earlier lines were imported" } else { "" };
                self.decoder.summary.refuse(&self.origin.name, format!("{conflict}{kept}"));
                self.is_refused = true;
                return;
            }
        }
        self.emit(held, formats);
    }

    fn emit(&mut self, held: Pile, formats: BTreeMap<Format, u64>) {
        self.has_released = true;
        formats
            .into_iter()
            .for_each(|(format, count)| *self.decoder.summary.formats.entry(format).or_default() += count);
        held.records.into_iter().for_each(|record| self.decoder.emit(record));
    }

    /// `is_whole` is false where reading failed part of the way.
    pub fn finish(mut self, is_whole: bool) {
        if !self.fragment.is_empty() {
            self.skip(Skip::CutOff);
        }
        self.transcript.finish().into_iter().for_each(|line| self.log_line(line));
        if self.transcript.guessed_a_year() {
            self.note(Note::GuessedYear);
        }
        if INSIGHTS_ROW_LIMITS.contains(&self.insights_rows) {
            self.note(Note::PartialExport);
        }
        self.release();
        self.decoder.summary.files += 1;
        if self.is_refused {
            return;
        }
        if let Some(span) = self.audit.span {
            self.decoder.claim_log(Source::Audit, span, self.audit.interruptions());
        }
        if let Some(span) = self.logs {
            self.decoder.claim_log(Source::Logs, span, Vec::new());
        }
        if let (Some(_), Some(Some(doubt))) = (self.audit.span, self.doubt) {
            self.note(doubt);
        }
        let lost_nothing = is_whole && self.skips.keys().all(|reason| *reason == Skip::Text);
        self.dumps.close(std::mem::take(&mut self.part), lost_nothing);
        self.report_skips(is_whole);
    }

    fn report_skips(self, is_whole: bool) {
        let is_unknown = is_whole && self.is_unknown();
        let (name, summary) = (&self.origin.name, &mut self.decoder.summary);
        if is_unknown {
            let reason = if self.skips.is_empty() { Skip::EmptyFile } else { Skip::UnknownFile };
            return summary.skip(reason, 1, [name.clone()]);
        }
        for (reason, (count, lines)) in self.skips {
            summary.skip(reason, count, lines.iter().map(|line| format!("{name}:{line}")));
        }
    }
}
