//! One text file on its way through the decoders.

use std::borrow::Cow;

use kinquest_model::{LogLine, Record, Span, Time};

use super::decoder::Decoder;
use super::dump::layout::Layout;
use super::dump::snapshots::{Dump, Dumps, Part};
use super::format::Format;
use super::gate::Gate;
use super::logs::{Transcript, Untimed};
use super::origin::Origin;
use super::phrases::{Note, Skip};
use super::respelt;
use super::skips::Skips;
use super::wrapping::{Content, Wrapping};
use crate::audit::Entry;
use crate::oversize;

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
    gate: Gate<'a>,
    has_data: bool,
    has_logs: bool,
    bare_log_lines: u64,
    skips: Skips,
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
            gate: Gate::new(&origin.name),
            has_data: false,
            has_logs: false,
            bare_log_lines: 0,
            skips: Skips::default(),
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
        self.gate.is_refused
            || self.decoder.is_abandoned()
            || (self.gave_nothing() && self.skips.are_vague() && self.skips.total() >= HOPELESS_LINES)
    }

    fn gave_nothing(&self) -> bool {
        !self.has_data && !self.has_logs
    }

    pub fn has_data(&self) -> bool {
        self.has_data
    }

    pub fn has_audit(&self) -> bool {
        self.gate.has_audit
    }

    /// Whether the log line in hand is from this origin, or with none given, whether there is one.
    pub fn is_logging(&self, origin: Option<&str>) -> bool {
        self.transcript.origin().is_some_and(|own| origin.is_none_or(|origin| origin == own))
    }

    pub fn skip(&mut self, reason: Skip) {
        self.gate.is_damaged |= reason.is_damage();
        self.skips.add(reason, 1, self.line);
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
            true => self.gate.signs.provider(id, name),
            false => self.skip(Skip::OtherCluster),
        }
        is_wanted
    }

    /// Says that the file holds audit events or objects, so that the few log lines above were noise.
    pub fn data_begins(&mut self) {
        if !std::mem::replace(&mut self.has_data, true)
            && (1..=PREAMBLE_LINES).contains(&self.bare_log_lines)
            && self.gate.start_over()
        {
            (self.transcript, self.has_logs) = Default::default();
            self.skips.add(Skip::Text, self.bare_log_lines, 1);
        }
    }

    pub fn entry(&mut self, entry: Result<Entry, Skip>, format: Format) {
        let entry = match entry {
            Ok(entry) => entry,
            Err(reason) => return self.skip(reason),
        };
        self.data_begins();
        let logged = entry.logged();
        let Entry::Request(mut request) = entry else {
            self.skip(Skip::FirstStage);
            return self.hold(logged, None);
        };
        if oversize::abridge_request(&mut request) {
            self.skip(Skip::LargeValues);
        }
        let is_write = request.is_write();
        request
            .response_body
            .iter_mut()
            .filter(|_| is_write)
            .flat_map(respelt::mend)
            .for_each(|reason| self.skip(reason));
        self.gate.signs.caller(&request.user);
        self.decoder.redactor.request(&mut request);
        self.hold(logged, Some((Record::Request(request), format)));
    }

    /// A time shortly after the file's lines were written, which gives a year to those that lack one.
    pub fn near(&self) -> Time {
        let dump_time = || self.dumps.latest(&self.layout);
        self.decoder.options.at.or_else(dump_time).or(self.origin.saved).unwrap_or_else(Time::now)
    }

    /// Says whether the text was a log line or part of one.
    pub fn log_text(&mut self, text: &str, wrapping: Wrapping) -> bool {
        let known = wrapping.origin.or(self.container.as_deref());
        let is_bare = known.is_none() && wrapping.time.is_none() && self.layout.dump.is_none();
        let year_of = self.near();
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
        self.has_logs = true;
        self.hold(Span::instant(line.time), Some((line.into(), Format::ControllerLog)));
    }

    fn hold(&mut self, logged: Span, record: Option<(Record, Format)>) {
        self.gate.hold(self.line, logged, record, self.decoder, &mut self.skips);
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
        self.gate.finish(self.decoder, &mut self.skips);
        self.decoder.summary.files += 1;
        if self.gate.is_refused {
            return;
        }
        let gave_nothing = is_whole && self.gave_nothing();
        self.dumps.close(self.part, is_whole && self.skips.lost_no_object());
        self.skips.report(&self.origin.name, gave_nothing, &mut self.decoder.summary);
    }
}
