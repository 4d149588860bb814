//! Holds dumps back until they have been read, because any of their files may give their time or cluster.
//! Their objects wait, already redacted, in a temporary file that has no name.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::time::Duration;

use kinquest_model::{Claim, Discovery, ObjectKey, Record, Revision, Scope, Source, Span, Time, group_of};
use tempfile::SpooledTempFile;

use super::layout::Layout;
use crate::import::cluster::Signs;
use crate::import::decoder::Decoder;
use crate::import::format::Format;
use crate::import::origin::Origin;
use crate::import::phrases::{Dated, Note, Skip};
use crate::import::summary::{DumpTime, Interest, widened};
use crate::import::times;

const SPOOL_IN_MEMORY: usize = 8 << 20;
const MOST_KINDS: usize = 10_000;

/// Content that goes on for less than this after a stamp does not show whether the deletion hangs.
const TELLING: Duration = Duration::from_secs(600);

/// A file that was saved longer than this after its latest timestamp may well be a copy.
const FRESH: Duration = Duration::from_secs(24 * 3600);

/// One file's share of a dump.
#[derive(Default)]
pub struct Part {
    pub dump: Option<usize>,
    /// What the file holds whole, provided that all of it is read.
    pub whole: BTreeSet<Scope>,
    /// The file is one page of a list.
    pub is_partial: bool,
}

pub struct Dump {
    name: String,
    first_file: String,
    format: Format,
    pub signs: Signs,
    stated: Option<Time>,
    saved: Option<Time>,
    latest: Option<Time>,
    /// Leases are renewed every few seconds, so they date a dump better than its file does.
    has_leases: bool,
    /// Nodes report and Events expire, so a dump with either is not much later than its content.
    has_fleeting: bool,
    objects: u64,
    /// The object that was stamped last.
    pub terminating: Option<(Time, ObjectKey)>,
    logs: Option<Span>,
    whole: BTreeSet<Scope>,
    /// By group and kind.
    served: BTreeMap<(String, String), Discovery>,
}

impl Dump {
    /// A gathering takes minutes, and is dated at its end.
    pub fn states(&mut self, time: Time) {
        self.stated = self.stated.into_iter().chain([time]).max_by_key(times::credit);
    }

    pub fn shows(&mut self, revision: &Revision, latest: Option<Time>) {
        self.signs.object(&revision.key, &revision.uid);
        self.latest = self.latest.into_iter().chain(latest).max_by_key(times::credit);
        self.has_leases |= revision.key.resource.is("leases.coordination.k8s.io");
        self.has_fleeting |= revision.key.resource.is("nodes") || revision.key.resource.resource == "events";
        self.objects += 1;
    }

    pub fn logged(&mut self, time: Time) {
        self.logs = Some(widened(self.logs, Span::instant(time)));
    }

    fn is_snapshot(&self) -> bool {
        self.objects > 0 || !self.whole.is_empty() || !self.served.is_empty()
    }

    pub fn serves(&mut self, discovery: Discovery) {
        if !discovery.resource.resource.is_empty() && self.served.len() < MOST_KINDS {
            self.served
                .entry((group_of(&discovery.api_version).to_owned(), discovery.kind.clone()))
                .or_insert(discovery);
        }
    }

    fn is_late(&self, time: Time) -> bool {
        self.latest.is_some_and(|latest| time - latest > FRESH)
    }

    fn time(&self, flag: Option<Time>) -> Option<(Time, Dated)> {
        // Objects' times are whole seconds, so the dump came after the end of that second.
        let latest = self.latest.map(|time| time.whole_second().shifted(999_999));
        // Nothing writes to what is stuck, so its stamp stays the latest time in a dump, however long ago that was.
        let ends_at_a_stamp = !self.has_fleeting
            && self
                .terminating
                .as_ref()
                .zip(self.latest)
                .is_some_and(|((stamped, _), latest)| latest - *stamped < TELLING);
        let fits = |saved: &Time| {
            let is_fresh = self.format == Format::KubectlGet && !self.is_late(*saved);
            self.latest <= Some(*saved) && (is_fresh || ends_at_a_stamp)
        };
        let saved = self.saved.filter(|_| !self.has_leases).filter(fits);
        let choices = [
            (flag, Dated::Flag),
            (self.stated, Dated::Stated),
            (saved.map(|saved| saved.max(latest.unwrap_or(saved))), Dated::Saved),
            (latest, Dated::Content),
        ];
        choices.into_iter().find_map(|(time, dated)| Some((time?, dated)))
    }
}

#[derive(Default)]
pub struct Dumps {
    dumps: Vec<Dump>,
    by_root: HashMap<String, usize>,
    spool: Option<BufWriter<SpooledTempFile>>,
    failure: Option<io::Error>,
}

impl Dumps {
    /// The dump that a file is part of; a new one for a file that stands alone.
    pub fn open(&mut self, layout: &Layout, origin: &Origin) -> usize {
        let next = self.dumps.len();
        let (name, format) = match &layout.dump {
            None => (origin.name.clone(), Format::KubectlGet),
            Some((root, format)) => {
                let index = *self.by_root.entry(root.clone()).or_insert(next);
                if index != next {
                    return index;
                }
                let inner = origin.path.strip_prefix(root).unwrap_or_default();
                (origin.name.strip_suffix(inner).unwrap_or(root).to_owned(), *format)
            }
        };
        let (signs, whole, served) = Default::default();
        self.dumps.push(Dump {
            name,
            first_file: origin.name.clone(),
            format,
            signs,
            stated: None,
            saved: origin.saved,
            latest: None,
            has_leases: false,
            has_fleeting: false,
            objects: 0,
            terminating: None,
            logs: None,
            whole,
            served,
        });
        next
    }

    pub fn get(&mut self, index: usize) -> &mut Dump {
        &mut self.dumps[index]
    }

    /// The latest time seen so far in the dump that a file is part of.
    pub fn latest(&self, layout: &Layout) -> Option<Time> {
        let dump = &self.dumps[*self.by_root.get(&layout.dump.as_ref()?.0)?];
        dump.stated.or(dump.latest)
    }

    /// Takes a redacted revision or log line.
    pub fn keep(&mut self, part: &Part, record: &Record) {
        let spool = self.spool.get_or_insert_with(|| BufWriter::new(SpooledTempFile::new(SPOOL_IN_MEMORY)));
        let written = serde_json::to_writer(&mut *spool, &(part.dump, record)).map_err(io::Error::from);
        if let Err(error) = written.and_then(|()| spool.write_all(b"\n")) {
            self.failure = Some(error);
        }
    }

    pub fn close(&mut self, part: Part, lost_nothing: bool) {
        if let Some(index) = part.dump.filter(|_| lost_nothing && !part.is_partial) {
            self.dumps[index].whole.extend(part.whole);
        }
    }

    pub(in crate::import) fn replay(mut self, decoder: &mut Decoder) -> io::Result<()> {
        self.failure.take().map_or(Ok(()), Err)?;
        let times: Vec<Option<Time>> = self.dumps.iter().map(|dump| admit(dump, decoder)).collect();
        let served: BTreeMap<_, _> = self.dumps.iter().flat_map(|dump| &dump.served).collect();
        let mut renamed = HashMap::new();
        let mut spool = self.spool.take().map_or(Ok(SpooledTempFile::new(0)), BufWriter::into_inner)?;
        spool.rewind()?;
        for line in BufReader::new(spool).lines() {
            let (index, record): (usize, Record) = serde_json::from_str(&line?)?;
            let Some(time) = times[index].filter(|_| !decoder.is_abandoned()) else { continue };
            let Record::Revision(mut revision) = record else {
                decoder.emit(record, Format::ControllerLog);
                continue;
            };
            let known = served.get(&(group_of(&revision.api_version).to_owned(), revision.kind.clone()));
            if let Some(known) = known.filter(|known| known.resource != revision.key.resource) {
                renamed.insert(
                    std::mem::replace(&mut revision.key.resource, known.resource.clone()),
                    known.resource.clone(),
                );
                decoder.redactor.revision(&mut revision);
            }
            (revision.time, revision.since) = (time, revision.since.map(|since| since.min(time)));
            decoder.emit(Record::Revision(revision), self.dumps[index].format);
        }
        for (dump, time) in self.dumps.iter().zip(times) {
            let Some(time) = time else { continue };
            for discovery in dump.served.values() {
                decoder.put(Record::Discovery(Discovery { time, ..discovery.clone() }));
            }
            let scopes = dump.whole.iter().cloned().map(|scope| Scope {
                resource: scope.resource.map(|resource| renamed.get(&resource).cloned().unwrap_or(resource)),
                namespace: scope.namespace.filter(|namespace| !namespace.is_empty()),
            });
            let claims =
                scopes.flat_map(|scope| [Claim::Sees { scope: scope.clone() }, Claim::Ended { scope }]);
            if dump.is_snapshot() {
                decoder.claim(Source::Dump, Span::instant(time), claims.map(|claim| (time, claim)));
            }
            if let Some(span) = dump.logs {
                decoder.claim_log(Source::Logs, span, Vec::new());
            }
        }
        Ok(())
    }
}

/// The dump's time, unless it is refused or holds nothing.
fn admit(dump: &Dump, decoder: &mut Decoder) -> Option<Time> {
    let time = match dump.is_snapshot() {
        true => {
            admit_snapshot(dump, decoder).map_err(|reason| decoder.summary.refuse(&dump.name, reason)).ok()?
        }
        false if dump.format == Format::KubectlGet => {
            decoder.summary.formats.entry(dump.format).or_default();
            dump.logs?.to
        }
        false if dump.logs.is_none() => {
            decoder.summary.skip(Skip::UnknownFile, 1, [dump.first_file.clone()]);
            return None;
        }
        false => dump.logs?.to,
    };
    Some(time)
}

fn admit_snapshot(dump: &Dump, decoder: &mut Decoder) -> Result<Time, String> {
    const MOST_LISTED: usize = 100;
    const SKEW: Duration = Duration::from_secs(300);
    let (time, dated) = dump
        .time(decoder.options.at)
        .ok_or("nothing in it says when it was taken; give the time with --at")?;
    if let Some(latest) = dump.latest.filter(|latest| dated == Dated::Flag && *latest - time > SKEW) {
        return Err(format!("it shows changes up to {latest}, which is after --at"));
    }
    let doubt = decoder.admit(&dump.signs, time).map_err(|conflict| conflict.to_string())?;
    let summary = &mut decoder.summary;
    summary.notes.extend(doubt);
    summary.notes.extend((dump.whole.is_empty() && dump.objects > 1).then_some(Note::PartialLists));
    if let Some((stamped, key)) = &dump.terminating {
        summary.suggest(key, Interest::Terminating, *stamped);
        summary.notes.extend((dated == Dated::Content && !dump.has_leases).then_some(Note::EarlyDump));
        summary.notes.extend((dated == Dated::Saved && dump.is_late(time)).then_some(Note::LateDump));
    }
    summary.formats.entry(dump.format).or_default();
    if summary.dumps.len() < MOST_LISTED {
        summary.dumps.push(DumpTime { name: dump.name.clone(), time, dated });
    }
    Ok(time)
}
