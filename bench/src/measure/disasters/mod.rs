//! Every command and the main pages on each shape of disaster, at its usual size and at ten times that.

mod abandoning;
mod probe;

use std::time::Duration;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use kinquest_testkit::Kinquest;
use probe::{Case, Cost, Probe};

use super::Bench;
use super::importing::LOG;
use crate::report::{self, Amount, Target};
use crate::shapes::Shape;

const MOST_GROWTH: f64 = 12.0;
const MOST_MEMORY: u64 = 300_000_000;
const SECOND: Duration = Duration::from_secs(1);
/// The least processor time that can be told from none.
const RESOLUTION: Duration = Duration::from_millis(5);

#[derive(Clone, clap::Args)]
#[group(skip)]
pub struct Choice {
    /// Of the shapes, measure only these
    #[arg(long = "shape", value_name = "NAME", value_delimiter = ',')]
    shapes: Vec<Shape>,

    /// Stop a command or a page on a shape after this long, and count it as a miss
    #[arg(long, value_name = "SECONDS", default_value_t = 20)]
    time_limit: u64,

    /// Print each command's and page's figures on the shapes, and not only the worst
    #[arg(long)]
    every_row: bool,
}

/// What one command or page cost on one shape.
struct Row {
    probe: Probe,
    usual: Cost,
    tenfold: Cost,
}

/// The slowest work so far, which is the one to abandon.
struct Slowest {
    title: String,
    case: Case,
    probe: Probe,
    time: Duration,
}

pub fn shapes(bench: &Bench) -> Result<()> {
    let Choice { shapes, time_limit, every_row } = &bench.choice;
    let (mut slowest, mut failures): ([Option<Slowest>; 2], _) = ([None, None], 0);
    for &shape in if shapes.is_empty() { Shape::value_variants() } else { shapes } {
        let (least, usual) = shape.sizes();
        let size = bench.scaled(usual).max(least);
        let [usual, tenfold] = [size, 10 * size].map(|size| {
            let home = Kinquest::new();
            home.write(LOG, shape.audit_log(size));
            Case { home, truth: shape.truth(size), patience: Duration::from_secs(*time_limit) }
        });
        let mut rows = Vec::new();
        for probe in Probe::all(&usual.truth) {
            match Row::take(probe, &usual, &tenfold) {
                Ok(row) => rows.push(row),
                Err(error) => {
                    eprintln!("could not measure {probe} on {shape}: {error:#}");
                    failures += 1;
                }
            }
        }
        report_worst(shape, size, &rows, *every_row);
        report_against_import(shape, size, &rows);
        for Row { probe, tenfold: cost, .. } in rows.into_iter().filter(|row| !row.is("import")) {
            let slowest = &mut slowest[usize::from(matches!(probe, Probe::Page(_)))];
            if slowest.as_ref().is_none_or(|it| it.time < cost.processor) {
                let title = format!("{probe} on {shape} {}", 10 * size);
                *slowest = Some(Slowest { title, case: tenfold.clone(), probe, time: cost.processor });
            }
        }
    }
    for (slowest, how) in slowest.iter().zip(["Ctrl-C", "four callers hang up"]) {
        let Some(Slowest { title, case, probe, time }) = slowest else { continue };
        let time = Amount::Time(abandoning::time_to_stop(case, *probe, *time)?);
        let measure = format!("{title} stops after {how}, within");
        report::beside(&measure, time, ("limit", Amount::Time(SECOND)), Target::AtMost(1.0));
    }
    ensure!(failures == 0, "{failures} commands and pages failed or were wrong");
    Ok(())
}

impl Row {
    fn take(probe: Probe, usual: &Case, tenfold: &Case) -> Result<Row> {
        let usual = usual.cost(probe)?;
        let tenfold = if usual.is_cut_short { usual } else { tenfold.cost(probe)? };
        Ok(Row { probe, usual, tenfold })
    }

    fn is(&self, command: &'static str) -> bool {
        self.probe == Probe::Command(command)
    }

    fn base(&self) -> Duration {
        self.usual.processor.max(RESOLUTION)
    }

    fn growth(&self) -> f64 {
        self.tenfold.processor.div_duration_f64(self.base())
    }

    fn memory(&self) -> u64 {
        self.usual.memory.max(self.tenfold.memory)
    }
}

/// The greatest growth and the most memory, and every other that misses its target.
fn report_worst(shape: Shape, size: u64, rows: &[Row], every_row: bool) {
    let (cut_short, mut whole): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row.tenfold.is_cut_short);
    for row in cut_short {
        let size = if row.usual.is_cut_short { size } else { 10 * size };
        report::unfinished(&format!("{shape} {size}: {}", row.probe), Amount::Time(row.tenfold.processor));
    }
    whole.sort_by(|one, other| other.growth().total_cmp(&one.growth()));
    let missed = whole.iter().filter(|row| every_row || row.growth() > MOST_GROWTH).count();
    for row in whole.iter().take(missed.max(1)) {
        let (measure, against) = (format!("{shape} {}: {}", 10 * size, row.probe), format!("at {size}"));
        let (ours, base) = (Amount::Time(row.tenfold.processor), Amount::Time(row.base()));
        report::beside(&measure, ours, (&against, base), Target::AtMost(MOST_GROWTH));
    }
    let mut rows = Vec::from_iter(rows);
    rows.sort_by_key(|row| std::cmp::Reverse(row.memory()));
    let missed = rows.iter().filter(|row| every_row || row.memory() > MOST_MEMORY).count();
    for row in rows.iter().take(missed.max(1)) {
        let (measure, limit) = (format!("{shape}: memory of {}", row.probe), Amount::Bytes(MOST_MEMORY));
        report::beside(&measure, Amount::Bytes(row.memory()), ("limit", limit), Target::AtMost(1.0));
    }
}

fn report_against_import(shape: Shape, size: u64, rows: &[Row]) {
    let Some(import) = rows.iter().find(|row| row.is("import")) else { return };
    for row in rows {
        let (size, cost, against) = if row.is("export") {
            (size, row.usual, ("5 imports or 1 s", (5 * import.usual.processor).max(SECOND)))
        } else if shape == Shape::OperatorGone && (row.is("why") || row.is("stuck")) {
            (10 * size, row.tenfold, ("its import", import.tenfold.processor))
        } else {
            continue;
        };
        if !cost.is_cut_short {
            let (measure, ours) = (format!("{shape} {size}: {}", row.probe), Amount::Time(cost.processor));
            report::beside(&measure, ours, (against.0, Amount::Time(against.1)), Target::AtMost(1.0));
        }
    }
}
