//! The measurements, and the stores that they share.

mod answering;
mod cookbook;
pub mod disasters;
mod importing;
mod keeping;
mod parse_only;
pub mod recorder;
mod size;
mod watching;

use std::cell::OnceCell;
use std::path::PathBuf;

use anyhow::Result;
use importing::Imported;
use keeping::Kept;
use kinquest_testkit::Kinquest;
use recorder::{Recorded, Recorder};

use crate::recording::RecordedTraffic;
use crate::replay::Load;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Measure {
    /// Revisions recorded a second
    Throughput,
    /// From the wire to queryable
    Latency,
    /// Stores against raw JSON
    Size,
    /// The collector's memory at two sizes of cluster
    Memory,
    /// Loading an audit log
    Import,
    /// Making the kept verdicts, and their size
    Verdicts,
    /// From a stall's threshold to its finding
    Findings,
    /// The cookbook's SQL on a store
    Sql,
    /// The cookbook's SQL on an archive
    Archive,
    /// Finding who deleted an object, beside DuckDB
    Why,
    /// The same, beside jq
    Jq,
    /// Every command and the main pages on ten shapes of disaster
    Shapes,
    /// Importing ten million records from a pipe, and the reading commands on them; by far the slowest
    Growth,
}

pub struct Bench {
    folder: PathBuf,
    scale: f64,
    choice: disasters::Choice,
    recording: OnceCell<RecordedTraffic>,
    flooded: OnceCell<(Recorded, Recorded)>,
    imported: OnceCell<Imported>,
    kept: OnceCell<Kept>,
    large: OnceCell<Imported>,
}

impl Bench {
    /// `folder` is where the recording is kept.
    pub fn new(folder: PathBuf, scale: f64, choice: disasters::Choice) -> Bench {
        let (recording, flooded, imported, kept, large) = Default::default();
        Bench { folder, scale, choice, recording, flooded, imported, kept, large }
    }

    pub fn measure(&self, measure: Measure) -> Result<()> {
        match measure {
            Measure::Throughput => watching::throughput(self),
            Measure::Latency => watching::latency(self),
            Measure::Size => size::size(self),
            Measure::Memory => watching::memory(self),
            Measure::Import => importing::import(self),
            Measure::Verdicts => keeping::verdicts(self),
            Measure::Findings => keeping::promptness(self),
            Measure::Sql => cookbook::on_a_store(self),
            Measure::Archive => cookbook::on_an_archive(self),
            Measure::Why => answering::why(self),
            Measure::Jq => answering::beside_jq(self),
            Measure::Shapes => disasters::shapes(self),
            Measure::Growth => answering::growth(self),
        }
    }

    fn recording(&self) -> Result<&RecordedTraffic> {
        made_once(&self.recording, || RecordedTraffic::kept_in(&self.folder))
    }

    fn scaled(&self, count: u64) -> u64 {
        (count as f64 * self.scale).ceil() as u64
    }

    fn flood(&self) -> Load {
        Load { revisions: self.scaled(200_000), ..Load::default() }
    }

    /// What kinquest and plain each made of the flood.
    fn flooded(&self) -> Result<&(Recorded, Recorded)> {
        let record = |recorder: Recorder| recorder.record(self.recording()?, self.flood());
        made_once(&self.flooded, || Ok((record(Recorder::Kinquest)?, record(Recorder::Plain)?)))
    }

    fn imported(&self) -> Result<&Imported> {
        made_once(&self.imported, || Imported::new(self.recording()?, self.scaled(200_000)))
    }

    /// Gives the imported store its verdicts.
    fn kept(&self) -> Result<&Kept> {
        made_once(&self.kept, || Kept::make(&self.imported()?.home))
    }

    fn large(&self) -> Result<&Imported> {
        made_once(&self.large, || Imported::new(self.recording()?, self.scaled(1_000_000)))
    }
}

fn made_once<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(made) => Ok(made),
        None => make().map(|made| cell.get_or_init(|| made)),
    }
}

/// The database and all that lies beside it.
fn store_bytes(home: &Kinquest) -> u64 {
    let files = home.dir().read_dir().into_iter().flatten().flatten();
    let own = files.filter(|file| file.file_name().to_string_lossy().starts_with("kinquest.db"));
    own.filter_map(|file| file.metadata().ok()).map(|metadata| metadata.len()).sum()
}
