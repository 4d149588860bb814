//! What kept verdicts cost, and how promptly they tell of a stall.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures::executor::block_on;
use kinquest_testkit::{Kinquest, free_address};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Connection};

use super::{Bench, store_bytes};
use crate::process;
use crate::replay::{Load, Replay, STALL_EVERY};
use crate::report::{self, Amount, Target};

const THRESHOLD: Duration = Duration::from_secs(10);
const MOST_DELAY: Duration = Duration::from_secs(5);
const PATIENCE: Duration = Duration::from_secs(300);
const POLL: Duration = Duration::from_millis(20);

/// What it took to make the verdicts of the imported store.
pub struct Kept {
    time: Duration,
    bytes_without: u64,
    bytes: u64,
}

impl Kept {
    pub fn make(home: &Kinquest) -> Result<Kept> {
        let bytes_without = store_bytes(home);
        let time = process::once(&mut home.command(&["sql", "SELECT uid FROM deletions LIMIT 1"]))?.time;
        let bytes = store_bytes(home);
        ensure!(bytes > bytes_without, "no verdicts were kept");
        Ok(Kept { time, bytes_without, bytes })
    }
}

pub fn verdicts(bench: &Bench) -> Result<()> {
    let (imported, kept) = (bench.imported()?, bench.kept()?);
    let measure = format!("Making the verdicts on {} audit records", imported.records);
    report::beside(
        &measure,
        Amount::Time(kept.time),
        ("their import", Amount::Time(imported.time)),
        Target::AtMost(1.0),
    );
    let without = ("without", Amount::Bytes(kept.bytes_without));
    report::beside("The store with them", Amount::Bytes(kept.bytes), without, Target::AtMost(1.15));
    Ok(())
}

/// The changes go on until the last stall has passed its threshold.
pub fn promptness(bench: &Bench) -> Result<()> {
    let stalls = bench.scaled(200);
    let revisions = (STALL_EVERY * stalls as u32 + THRESHOLD + MOST_DELAY).as_secs() * 1000;
    let load = Load { revisions, rate: Some(1000), stalls, ..Load::default() };
    let (replay, home) = (Replay::serve(bench.recording()?, load)?, Kinquest::new());
    let home = home.clone().with_kubeconfig(home.write("kubeconfig", replay.kubeconfig()));
    let threshold = format!("--stall-after={}s", THRESHOLD.as_secs());
    let mut collector = home.spawn(&["collect", "--listen", &free_address(), &threshold]);
    collector.until("every resource to be watched", || replay.is_all_watched());
    let mut db = block_on(SqliteConnectOptions::new().filename(home.db()).read_only(true).connect())?;
    let mut count = || {
        let sql = "SELECT count(*) FROM kept_names WHERE stuck > 0 AND name GLOB 'stall-*'";
        block_on(sqlx::query_scalar::<_, i64>(sql).fetch_one(&mut db)).map(i64::unsigned_abs)
    };
    collector.until("verdicts to be kept", || count().is_ok());
    let (start, mut delays): (Instant, Vec<Duration>) = (replay.start(), Vec::new());
    while (delays.len() as u64) < stalls {
        ensure!(
            start.elapsed() < PATIENCE,
            "only {} of {stalls} stalls were found:\n{}",
            delays.len(),
            collector.log()
        );
        for number in delays.len() as u64..count()? {
            delays.push(start.elapsed().saturating_sub(STALL_EVERY * number as u32 + THRESHOLD));
        }
        std::thread::sleep(POLL);
    }
    block_on(db.close())?;
    ensure!(collector.terminate().success(), "the collector failed:\n{}", collector.log());
    delays.sort();
    let (measure, delay) =
        ("From a stall's threshold to its finding at 1,000/s, p99", delays[delays.len() * 99 / 100]);
    report::beside(measure, Amount::Time(delay), ("limit", Amount::Time(MOST_DELAY)), Target::AtMost(1.0));
    Ok(())
}
