//! The benchmark. docs/performance.md has its method and the current figures.

mod measure;
mod process;
mod recording;
mod replay;
mod report;
mod shapes;

use std::io::{Write, stdout};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use measure::recorder::Recorder;
use measure::{Bench, Measure};
use recording::RecordedTraffic;
use replay::{Load, Replay};
use report::Amount;
use shapes::Shape;

/// Measure kinquest beside a plain recorder, DuckDB, jq and sqlite3
///
/// It runs the kinquest that lies beside it, or the one that KINQUEST_TEST_BINARY names, and works in
/// TMPDIR, where the full scale needs 20 GB.
#[derive(Parser)]
struct Arguments {
    /// Multiplies every count; 0.05 gives a quick look
    #[arg(long, default_value_t = 1.0, value_parser = scale)]
    scale: f64,

    /// Take only these measurements
    #[arg(long, value_delimiter = ',')]
    only: Vec<Measure>,

    /// Leave these measurements out
    #[arg(long, value_delimiter = ',', hide_possible_values = true)]
    skip: Vec<Measure>,

    #[command(flatten)]
    choice: measure::disasters::Choice,

    /// Where the recording of the control plane is kept. It is made if it is missing
    #[arg(long, value_name = "FOLDER", global = true, env = "KINQUEST_BENCH_RECORDING")]
    #[arg(default_value = "target/bench-recording")]
    recording: PathBuf,

    #[command(subcommand)]
    tool: Option<Tool>,
}

#[derive(clap::Subcommand)]
enum Tool {
    /// Run a collector against the replaying server, and print what it used
    Collect(Load),
    /// Run only the replaying server, after printing a kubeconfig for it
    Serve(Load),
    /// Print an audit log of this many records
    AuditLog { records: u64 },
    /// Print the audit log of a disaster
    Shape { name: Shape, size: u64 },
}

fn main() -> Result<ExitCode> {
    let Arguments { scale, only, skip, choice, recording: folder, tool } = Arguments::parse();
    let recording = || RecordedTraffic::kept_in(&folder);
    match tool {
        None => return Ok(measure_all(&Bench::new(folder, scale, choice), &only, &skip)),
        Some(Tool::Collect(load)) => collect(&recording()?, load)?,
        Some(Tool::Serve(load)) => serve(&recording()?, load)?,
        Some(Tool::AuditLog { records }) => recording()?.write_audit_log(0..records, &mut stdout())?,
        Some(Tool::Shape { name, size }) => {
            let (least, usual) = name.sizes();
            ensure!((least..=1000 * usual).contains(&size), "choose a size from {least} to {}", 1000 * usual);
            stdout().write_all(&name.audit_log(size))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// A missed target is a result. Only a measurement that could not be taken is a failure.
fn measure_all(bench: &Bench, only: &[Measure], skip: &[Measure]) -> ExitCode {
    let mut code = ExitCode::SUCCESS;
    report::header();
    let chosen = if only.is_empty() { Measure::value_variants() } else { only };
    for measure in chosen.iter().filter(|measure| !skip.contains(measure)) {
        if let Err(error) = bench.measure(*measure) {
            eprintln!("could not measure {measure:?}: {error:#}");
            code = ExitCode::FAILURE;
        }
    }
    code
}

fn collect(recording: &RecordedTraffic, load: Load) -> Result<()> {
    let recorded = Recorder::Kinquest.record(recording, load)?;
    println!("peak resident memory: {}", Amount::Bytes(recorded.peak_memory));
    let [time, processor] = [recorded.duration(), recorded.processor_time].map(Amount::Time);
    println!("{} revisions: {time}, with {processor} of processor time", load.revisions);
    Ok(())
}

fn serve(recording: &RecordedTraffic, load: Load) -> Result<()> {
    let replay = Replay::serve(recording, load)?;
    println!("{}", replay.kubeconfig());
    eprintln!("serving at {}; changes start once every resource is watched", replay.url);
    while !replay.is_all_watched() {
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    replay.start();
    loop {
        std::thread::park();
    }
}

fn scale(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|scale| (0.001..=10.0).contains(scale)).ok_or("choose from 0.001 to 10")
}
