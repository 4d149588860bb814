//! Runs `stuck` and `check` now and then, so that stalls and findings can raise alerts.
//!
//! Each run is a process of its own, because an investigation's memory depends on the cluster, and
//! must not be able to end the recording.

use std::convert::Infallible;
use std::ffi::OsString;
use std::io::{self, BufReader};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context as _, ensure};
use kinquest_model::Time;
use kinquest_process::child;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use rustix::process::{Pid, setpriority_process};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::Context;

const STUCK: &[&str] = &["stuck"];
/// A finding that has ended is still counted for a while, so that an alert can see it.
const CHECK: &[&str] = &["check", "--since=15m", "--fail-on=never"];
/// A run is followed by a rest this many times as long, so that it never crowds out recording.
const REST: u32 = 20;
/// But on a busy machine a run mostly waits, so the rest is at most this many intervals.
const LONGEST_REST: u32 = 30;
/// Not the lowest priority, at which a busy machine would hardly run it at all.
const NICENESS: i32 = 10;
const WATCH_INTERVAL: Duration = Duration::from_millis(10);

pub struct Surveying {
    /// Zero never runs them.
    pub every: Duration,
    /// The memory at which a run is given up.
    pub max_mib: u32,
    pub stall_after: Duration,
    pub catalogues: Vec<PathBuf>,
}

// Only what is counted is read from the answers.
#[derive(Deserialize)]
struct Stuck {
    problems: Vec<Problem>,
}

#[derive(Deserialize)]
struct Problem {
    count: i64,
}

#[derive(Deserialize)]
struct Check {
    findings: Vec<Finding>,
}

#[derive(Deserialize)]
struct Finding {
    rule: String,
    severity: String,
}

struct Survey {
    settings: Surveying,
    /// For both commands.
    flags: Vec<OsString>,
    finished: Family<[(&'static str, &'static str); 1], Gauge>,
    failures: Counter,
}

pub fn start(settings: Surveying, ready: CancellationToken, context: &Context) {
    if settings.every.is_zero() {
        return;
    }
    let mut flags = child::source_flags(&context.db, &settings.catalogues);
    let stall_after = format!("--stall-after={:.0}ms", settings.stall_after.as_secs_f64() * 1e3);
    flags.extend(["--output=json", "-A", &stall_after].map(OsString::from));
    let survey = Survey { settings, flags, finished: Family::default(), failures: Counter::default() };

    // Rules and severities are closed sets.
    let (stalled, findings) = (Gauge::<i64>::default(), Family::<[(&str, String); 2], Gauge>::default());
    let mut registry = context.metrics.lock();
    registry.register("stalled_objects", "Objects that `stuck` lists", stalled.clone());
    registry.register("findings", "Findings that go on, or ended in the last 15 minutes", findings.clone());
    registry.register("check_timestamp_seconds", "When each was last counted", survey.finished.clone());
    registry.register("check_failures", "Times that one could not be counted", survey.failures.clone());

    let count_stalls = move |stuck: Stuck| {
        stalled.set(stuck.problems.iter().map(|problem| problem.count).sum());
    };
    let count_findings = move |check: Check| {
        findings.clear();
        for Finding { rule, severity } in check.findings {
            findings.get_or_create(&[("rule", rule), ("severity", severity)]).inc();
        }
    };
    context.tasks.spawn(context.shutdown.clone().run_until_cancelled_owned(async move {
        ready.cancelled().await;
        // `stuck` reads little, and need not wait for `check`, which reads every object.
        tokio::join!(survey.repeat(STUCK, count_stalls), survey.repeat(CHECK, count_findings))
    }));
}

impl Survey {
    async fn repeat<T: DeserializeOwned + Send + 'static>(
        &self,
        words: &[&'static str],
        count: impl Fn(T),
    ) -> Infallible {
        let command = words[0];
        loop {
            let began = Instant::now();
            match self.ask(words).await {
                Ok(answer) => {
                    count(answer);
                    self.finished.get_or_create(&[("command", command)]).set(Time::now().utc().timestamp());
                }
                Err(error) => {
                    self.failures.inc();
                    tracing::warn!(command, reason = format!("{error:#}"), "cannot count for the metrics");
                }
            }
            let every = self.settings.every;
            sleep((began.elapsed() * REST).clamp(every, every.saturating_mul(LONGEST_REST))).await;
        }
    }

    /// Dropping the future ends the process.
    async fn ask<T: DeserializeOwned + Send + 'static>(&self, words: &[&str]) -> anyhow::Result<T> {
        let (answer, output) = io::pipe()?;
        let mut command = tokio::process::Command::from(child::command()?);
        // The flags name all that it needs, and a variable could choose another source.
        command.args(words).args(&self.flags).env_clear().kill_on_drop(true);
        let process = command.stdin(Stdio::null()).stdout(output).stderr(Stdio::piped()).spawn()?;
        // It holds the pipe open.
        drop(command);
        let id = process.id().context("it ended at once")?;
        // A system that refuses still has the rests.
        let _ = Pid::from_raw(id.cast_signed()).map(|pid| setpriority_process(Some(pid), NICENESS));
        let answer = tokio::task::spawn_blocking(|| serde_json::from_reader(BufReader::new(answer)));
        let mut ended = std::pin::pin!(process.wait_with_output());
        let ended = loop {
            if let Ok(ended) = timeout(WATCH_INTERVAL, &mut ended).await {
                break ended?;
            }
            let limit = self.settings.max_mib;
            let fits = child::resident_bytes(id).is_none_or(|bytes| bytes <= u64::from(limit) << 20);
            ensure!(
                fits,
                "it needs more than {limit} MiB; raise --check-max-mib, or set --check-every to 0s"
            );
        };
        ensure!(
            ended.status.success(),
            "{}: {}",
            ended.status,
            String::from_utf8_lossy(&ended.stderr).trim()
        );
        Ok(answer.await??)
    }
}
