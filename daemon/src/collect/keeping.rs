//! Keeps the verdicts current while collecting, and counts stalls and findings from them.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use kinquest_model::Time;
use kinquest_store::{Backlog, Keeper, Store};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use tokio_util::sync::CancellationToken;

use super::{Context, background};

/// Between rounds that leave nothing to do. It adds to how late a finding can be.
const PAUSE: Duration = Duration::from_millis(400);
const AFTER_FAILURE: Duration = Duration::from_secs(10);
/// With this many records waiting to be committed, recording needs the processor more.
const CROWDED: u64 = 500;
/// How long a collector that is stopping goes on judging.
const LAST_ROUNDS: Duration = Duration::from_secs(2);
/// A finding that has ended is still counted for a while, so that an alert can see it.
const STILL_COUNTED: Duration = Duration::from_secs(15 * 60);

#[derive(Default)]
struct Metrics {
    stalled: Gauge,
    /// Rules and severities are closed sets.
    findings: Family<[(&'static str, String); 2], Gauge>,
    stale: Gauge,
    counted: Family<[(&'static str, &'static str); 1], Gauge>,
    failures: Counter,
}

impl Metrics {
    fn of(context: &Context) -> Metrics {
        let (metrics, mut registry) = (Metrics::default(), context.metrics.lock());
        registry.register("stalled_objects", "Objects that `stuck` lists", metrics.stalled.clone());
        registry.register(
            "findings",
            "Findings that go on, or ended in the last 15 minutes",
            metrics.findings.clone(),
        );
        registry.register("stale_verdicts", "Names that are waiting to be judged", metrics.stale.clone());
        registry.register("check_timestamp_seconds", "When each was last counted", metrics.counted.clone());
        registry.register("check_failures", "Times that they could not be counted", metrics.failures.clone());
        metrics
    }
}

struct Keeping {
    keeper: Keeper,
    store: Store,
    metrics: Metrics,
    /// The labels of `findings` that are set.
    labels: Vec<[(&'static str, String); 2]>,
}

/// Begins once the first lists are in, since until then whatever is not listed yet would seem to be missing.
pub fn start(ready: CancellationToken, context: &Context) -> anyhow::Result<()> {
    let keeper = Keeper::beside_a_collector(context.store.clone(), context.judge.clone())?;
    let keeping =
        Keeping { keeper, store: context.store.clone(), metrics: Metrics::of(context), labels: Vec::new() };
    background::start("verdicts", ready, context, |stopped| keeping.run(stopped));
    Ok(())
}

impl Keeping {
    fn run(mut self, stopped: &Receiver<()>) {
        let (mut settled_at, mut pause) = (None, Duration::ZERO);
        while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
            let (head, began) = (self.store.stats().head, Instant::now());
            if settled_at == Some(head) {
                continue;
            }
            (settled_at, pause) = match self.round() {
                Ok(backlog) if backlog.is_empty() => (Some(head), PAUSE),
                Ok(_) if self.store.stats().queued_records > CROWDED => (None, began.elapsed() * 8),
                Ok(_) => (None, began.elapsed() / 2),
                Err(error) => {
                    self.metrics.failures.inc();
                    tracing::warn!(%error, "cannot keep verdicts");
                    (None, AFTER_FAILURE)
                }
            };
        }
        let deadline = Instant::now() + LAST_ROUNDS;
        while Instant::now() < deadline && self.keeper.round().is_ok_and(|backlog| !backlog.is_empty()) {}
    }

    fn round(&mut self) -> kinquest_store::Result<Backlog> {
        let (backlog, metrics) = (self.keeper.round()?, &self.metrics);
        let tally = self.keeper.reader().tally(backlog.now - STILL_COUNTED)?;
        metrics.stale.set(backlog.stale.cast_signed());
        metrics.stalled.set(tally.stuck.cast_signed());
        // Set before the others are removed, so that no scrape misses a finding that goes on.
        let before = std::mem::take(&mut self.labels);
        for ((rule, severity), count) in tally.findings {
            let labels = [("rule", rule), ("severity", severity)];
            metrics.findings.get_or_create(&labels).set(count.cast_signed());
            self.labels.push(labels);
        }
        for labels in before.iter().filter(|labels| !self.labels.contains(labels)) {
            metrics.findings.remove(labels);
        }
        for command in ["stuck", "check"] {
            metrics.counted.get_or_create(&[("command", command)]).set(Time::now().utc().timestamp());
        }
        Ok(backlog)
    }
}
