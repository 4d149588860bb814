//! Brings an archive up to date with a store.
//!
//! The sealed log goes in segments, each recorded in the ledger once its files are durable. The derived
//! tables follow: their rows since the oldest new record are worked out again and replace those there.

use std::fs::{File, TryLockError};
use std::ops::ControlFlow;
use std::path::Path;

use futures::TryStreamExt;
use kinquest_model::{AnswerError, Span, Time};
use kinquest_store::{Block, Head};
use serde::Serialize;

use super::layout::day;
use super::repeats::Overlap;
use super::staging::{Staging, joined};
use super::{Archive, Ledger, MARGIN, context};
use crate::Source;
use crate::error::{Result, explained, failed, invalid};
use crate::queried_store::{Positions, QueriedStore};
use crate::runtime::block_on;
use crate::tables::{Nature, Scan, TABLES, Table};

/// What one run added.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Progress {
    pub cluster: String,
    pub revisions: u64,
    pub requests: u64,
    pub log_lines: u64,
    pub files: u64,
    pub bytes: u64,
    /// Retention may drop the log up to this position.
    pub through: u64,
    /// The times of the first and the last record in the archive.
    pub span: Option<Span>,
    /// What retention had dropped before this run could archive it.
    pub missed: Option<Span>,
}

pub(super) struct Run<'a> {
    pub archive: &'a Archive,
    recording: QueriedStore,
    pub ledger: Ledger,
    pub scratch: &'a Path,
    progress: Progress,
    /// Told of each step, and breaks to stop.
    watcher: &'a mut dyn FnMut(&Progress) -> ControlFlow<()>,
}

impl Archive {
    /// Adds what the store at `db` has sealed since the last time. Whatever stops it, the next run completes it.
    pub fn update(
        &self,
        db: &Path,
        store: &Source,
        watcher: &mut dyn FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<Progress, AnswerError> {
        let _lock = lock(db)?;
        let mut recording = store.recording()?.ok_or_else(|| invalid("only a store can be archived"))?;
        recording.reader.redact_reads();
        let known = block_on(Ledger::load(&self.0.location, Some(&recording.id)))?.pop();
        let is_first = known.is_none();
        let mut ledger = known.unwrap_or_else(|| Ledger::new(&recording.id, &recording.cluster));
        ledger.cluster_uid = recording.history().cluster()?.uid;
        if is_first
            && block_on(Ledger::load(&self.0.location, None))?.iter().any(|it| is_namesake(it, &ledger))
        {
            return Err(invalid(format!("{self} already holds another cluster named {}", ledger.cluster))
                .hint("give this one a name of its own with --cluster"));
        }
        if store.name().is_some_and(|name| name != ledger.cluster) {
            return Err(invalid(format!("this store is already archived there as {}", ledger.cluster))
                .hint("leave out --cluster, or archive to another place"));
        }
        if !continues(&recording, &ledger)? {
            return Err(invalid("the store's log is not the one that was archived there")
                .hint("a store that was restored from a backup needs an archive of its own"));
        }
        recording.cluster.clone_from(&ledger.cluster);
        let scratch = db.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let progress = Progress { cluster: ledger.cluster.clone(), ..Progress::default() };
        let mut run = Run { archive: self, recording, ledger, scratch, progress, watcher };
        run.report()?;
        run.resume()?;
        // Blocks that are sealed meanwhile wait for the next run, or a busy store would never let this one end.
        let ends = run.segment_ends()?;
        if run.ledger.through == 0 {
            run.ledger.carried_through = ends.last().map_or(0, |block| block.last);
        }
        ends.iter().try_for_each(|end| run.add(end))?;
        if run.ledger.derived_through < run.ledger.through {
            run.derive()?;
        }
        run.index()?;
        Ok(run.progress)
    }
}

/// Whether two stores are known to be of different clusters, although these have one name.
fn is_namesake(a: &Ledger, b: &Ledger) -> bool {
    a.cluster == b.cluster
        && a.cluster_uid != b.cluster_uid
        && !a.cluster_uid.is_empty()
        && !b.cluster_uid.is_empty()
}

fn head(block: &Block) -> String {
    hex::encode(block.hash)
}

/// Whether the store's log goes on from what the ledger has, as far as retention has left a way to tell.
fn continues(recording: &QueriedStore, ledger: &Ledger) -> Result<bool> {
    let Some(before) = ledger.through.checked_sub(1) else { return Ok(true) };
    Ok(match recording.blocks(before).next().transpose()? {
        Some(block) => block.first > ledger.through || head(&block) == ledger.head,
        None => {
            recording.history().inventory()?.head.parse::<Head>().is_ok_and(|head| head.seq >= ledger.through)
        }
    })
}

/// Two runs could end a segment at different places and overwrite each other's files.
fn lock(db: &Path) -> Result<File> {
    let path = db.with_added_extension("archiving");
    let unusable = |error| failed(format!("cannot lock {}: {error}", path.display()));
    let file = File::options().create(true).append(true).open(&path).map_err(unusable)?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => {
            Err(failed("this store is being archived already").hint("try again when that has finished"))
        }
        Err(TryLockError::Error(error)) => Err(unusable(error)),
    }
}

fn unstaged(error: datafusion::common::DataFusionError) -> AnswerError {
    failed(format!("cannot prepare a Parquet file beside the store: {}", error.message()))
}

impl<'a> Run<'a> {
    fn report(&mut self) -> Result<()> {
        (self.progress.through, self.progress.span) = (self.ledger.derived_through, self.ledger.span);
        match (self.watcher)(&self.progress) {
            ControlFlow::Continue(()) => Ok(()),
            ControlFlow::Break(()) => {
                Err(failed("archiving was stopped").hint("the next run goes on from here"))
            }
        }
    }

    /// The last block of each segment that is still to be archived.
    fn segment_ends(&self) -> Result<Vec<Block>> {
        let (mut ends, mut start) = (Vec::<Block>::new(), None);
        for block in self.recording.blocks(self.ledger.through) {
            let block = block?;
            match start {
                Some(start) if block.first - start < self.archive.0.segment_records => drop(ends.pop()),
                _ => start = Some(block.first),
            }
            ends.push(block);
        }
        Ok(ends)
    }

    fn add(&mut self, end: &Block) -> Result<()> {
        let mut ledger = self.ledger.clone();
        let positions = Positions {
            range: ledger.through + 1..=end.last,
            with_carried: end.last <= ledger.carried_through,
        };
        let mut span = None;
        let logged = TABLES.into_iter().filter(|table| table.outline().nature == Nature::Logged);
        // Every table is read before any is sent, so that an upload cannot give retention time to get ahead.
        let mut staged = Vec::new();
        for table in logged.chain([&context::TABLE as &dyn Table]) {
            let scan = Scan { positions: Some(positions.clone()), ..Scan::whole(table) };
            let mut staging = Staging::new(table, self.scratch);
            self.stage(table, &scan, &mut staging, |_| true)?;
            if let Some(all) = ledger.count_of(table.name()) {
                *all += staging.rows;
                span = joined(span, staging.span);
            }
            staged.push((table, staging.finish().map_err(unstaged)?));
        }
        let has_hole = self
            .recording
            .blocks(ledger.through)
            .next()
            .transpose()?
            .is_none_or(|block| block.first > ledger.through + 1);
        if let Some(horizon) = self.recording.history().horizon()?.filter(|_| has_hole) {
            let hole = Span::new(ledger.span.map_or(Time::MIN, |span| span.to.min(horizon)), horizon);
            if ledger.holes.iter().all(|known| known.to != hole.to) {
                self.progress.missed = Some(hole).filter(|_| ledger.through > 0);
                ledger.holes.push(hole);
            }
        }
        for (table, files) in staged {
            for (day, file) in files {
                ledger.bytes +=
                    self.send(&ledger.file(table.name(), &day, Some(ledger.through + 1)), file)?;
            }
        }
        self.progress.revisions += ledger.revisions - self.ledger.revisions;
        self.progress.requests += ledger.requests - self.ledger.requests;
        self.progress.log_lines += ledger.log_lines - self.ledger.log_lines;
        // A better observation is never much later than the one that it replaces, though it can be far earlier.
        let shared = span.zip(ledger.span).map(|(new, old)| Span::new(new.from - MARGIN, old.to + MARGIN));
        let segment = ledger.through + 1;
        ledger.overlap = shared.filter(|span| span.from <= span.to).map(|span| Overlap { segment, span });
        ledger.span = joined(ledger.span, span);
        ledger.settled = ledger.settled.map(|settled| span.map_or(settled, |span| span.from.min(settled)));
        (ledger.through, ledger.head) = (end.last, head(end));
        self.admit(ledger)
    }

    fn derive(&mut self) -> Result<()> {
        let now = self.recording.answers.status()?.coverage.to;
        // What the store says of the time before its horizon is worth less than what the archive has.
        let horizon = self.recording.history().horizon()?.unwrap_or(Time::MIN);
        let since = self.ledger.settled.map(|settled| (settled - MARGIN).max(horizon));
        let derived = TABLES.into_iter().filter(|table| table.outline().nature != Nature::Logged);
        for table in derived {
            self.replace(table, since)?;
        }
        let settled = now.or(self.ledger.span.map(|span| span.to));
        self.commit(Ledger { derived_through: self.ledger.through, settled, ..self.ledger.clone() })
    }

    /// Replaces the rows that are open, or ended at `since` or later.
    fn replace(&mut self, table: &'static dyn Table, since: Option<Time>) -> Result<()> {
        let is_new = |ended: Option<Time>| ended.is_none() || ended >= since;
        let first_day = day(Some(since.unwrap_or(Time::MIN)));
        let location = &self.archive.0.location;
        let mut old = block_on(location.list(&self.ledger.folder(table.name())))?;
        old.retain(|(path, _)| self.ledger.day_of(path).is_some_and(|day| day >= first_day.as_str()));

        let mut staging = Staging::new(table, self.scratch);
        let boundary = old.iter().filter(|(path, _)| self.ledger.day_of(path) == Some(&first_day));
        for (_, file) in boundary {
            let rows = self.archived(&self.ledger).read(table.schema(), vec![file.clone()])?;
            block_on(async {
                let mut batches = rows.execute_stream().await.map_err(explained)?;
                while let Some(batch) = batches.try_next().await.map_err(explained)? {
                    staging.add(&batch, |ended| !is_new(ended)).map_err(unstaged)?;
                }
                Ok(())
            })?;
        }
        self.stage(table, &Scan { ended_since: since, ..Scan::whole(table) }, &mut staging, is_new)?;

        for (day, file) in staging.finish().map_err(unstaged)? {
            self.send(&self.ledger.file(table.name(), &day, None), file)?;
            old.retain(|(path, _)| self.ledger.day_of(path) != Some(&day));
        }
        old.iter().try_for_each(|(_, file)| block_on(location.delete(file)))
    }

    fn stage(
        &mut self,
        table: &dyn Table,
        scan: &Scan,
        staging: &mut Staging,
        keeps: impl Fn(Option<Time>) -> bool,
    ) -> Result<()> {
        table.read(&self.recording.clone(), scan, &mut |batch| match staging
            .add(&batch, &keeps)
            .map_err(unstaged)
            .and_then(|()| self.report())
        {
            Ok(()) => ControlFlow::Continue(()),
            stop => ControlFlow::Break(stop),
        })
    }

    pub(super) fn send(&mut self, path: &str, file: tempfile::SpooledTempFile) -> Result<u64> {
        let bytes = block_on(self.archive.0.location.put(path, file))?;
        self.progress.files += 1;
        self.progress.bytes += bytes;
        self.report().map(|()| bytes)
    }

    pub(super) fn commit(&mut self, ledger: Ledger) -> Result<()> {
        block_on(ledger.save(&self.archive.0.location))?;
        self.ledger = ledger;
        self.report()
    }
}
