//! One recorder, run against the replaying server until all that it sends can be read back.

use std::env;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures::executor::block_on;
use kinquest_testkit::{Kinquest, Process, free_address};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Connection};

use crate::process;
use crate::recording::RecordedTraffic;
use crate::replay::{Load, Replay};

const POLL: Duration = Duration::from_millis(5);
/// How long a recorder may go without storing anything.
const STALL: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, PartialEq)]
pub enum Recorder {
    Kinquest,
    Plain,
}

pub struct Recorded {
    /// The folder with its database.
    pub home: Kinquest,
    /// How many of the changes could be read, at each time since the first was sent.
    pub progress: Vec<(Duration, u64)>,
    pub streamed_bytes: u64,
    pub peak_memory: u64,
    /// From the first change on.
    pub processor_time: Duration,
}

impl Recorder {
    pub fn record(self, recording: &RecordedTraffic, load: Load) -> Result<Recorded> {
        let (replay, home) = (Replay::serve(recording, load)?, Kinquest::new());
        let home = home.clone().with_kubeconfig(home.write("kubeconfig", replay.kubeconfig()));
        let mut recorder = self.start(&home)?;
        while !replay.is_all_watched() {
            ensure!(recorder.exited().is_none(), "the recorder ended:\n{}", recorder.log());
            std::thread::sleep(10 * POLL);
        }
        let listed = replay.objects();
        self.follow(&home, &mut recorder, listed, Instant::now())?;
        let before = process::processor_time(recorder.id())?;
        let progress = self.follow(&home, &mut recorder, listed + load.revisions, replay.start())?;
        let progress = progress.into_iter().map(|(time, count)| (time, count - listed)).collect();
        let peak_memory = process::peak_memory(recorder.id())?;
        let processor_time = process::processor_time(recorder.id())? - before;
        let status = recorder.terminate();
        ensure!(self == Recorder::Plain || status.success(), "the collector failed:\n{}", recorder.log());
        Ok(Recorded { home, progress, streamed_bytes: replay.streamed_bytes(), peak_memory, processor_time })
    }

    fn start(self, home: &Kinquest) -> Result<Process> {
        if self == Recorder::Kinquest {
            // As it is deployed, keeping verdicts and serving metrics.
            return Ok(home.spawn(&["collect", "--listen", &free_address()]));
        }
        let program = env::current_exe()?.with_file_name("plain-recorder");
        ensure!(program.exists(), "{} is missing: bench/run builds it", program.display());
        let mut command = home.program(program);
        command.arg(home.db());
        Ok(Process::spawn(command, home.path("plain.log")))
    }

    /// Polls the database from another connection until it holds this many revisions.
    fn follow(
        self,
        home: &Kinquest,
        recorder: &mut Process,
        all: u64,
        start: Instant,
    ) -> Result<Vec<(Duration, u64)>> {
        let count = match self {
            Recorder::Kinquest => "SELECT revisions FROM totals",
            Recorder::Plain => "SELECT coalesce(max(id), 0) FROM revisions",
        };
        let mut db = block_on(SqliteConnectOptions::new().filename(home.db()).read_only(true).connect())?;
        let mut progress: Vec<(Duration, u64)> = Vec::new();
        loop {
            let stored = block_on(sqlx::query_scalar::<_, i64>(count).fetch_one(&mut db))?.unsigned_abs();
            let (since, known) = progress.last().copied().unwrap_or_default();
            ensure!(stored <= all, "the recorder stored {stored} revisions, but only {all} were sent");
            if stored > known {
                progress.push((start.elapsed(), stored));
            }
            if stored == all {
                block_on(db.close())?;
                return Ok(progress);
            }
            let is_working = recorder.exited().is_none() && start.elapsed() < since + STALL;
            ensure!(is_working, "the recorder stopped at {stored} of {all} revisions:\n{}", recorder.log());
            std::thread::sleep(POLL);
        }
    }
}

impl Recorded {
    pub fn duration(&self) -> Duration {
        self.progress.last().map_or(Duration::ZERO, |(time, _)| *time)
    }

    /// From when the nth change was due to be sent until n could be read, at the 99th percentile.
    pub fn latency(&self, load: Load) -> Duration {
        let readable = |number| self.progress[self.progress.partition_point(|(_, count)| *count <= number)].0;
        let mut delays: Vec<_> =
            (0..load.revisions).map(|number| readable(number).saturating_sub(load.due(number))).collect();
        delays.sort();
        delays.get(delays.len() * 99 / 100).copied().unwrap_or_default()
    }
}
