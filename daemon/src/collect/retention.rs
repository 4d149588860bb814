//! Keeps the store within its limits while collecting.

use std::sync::Arc;
use std::time::Duration;

use kinquest_model::Judge;
use kinquest_store::{Obstacle, Pruned, Retention, Store};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;

use super::Context;

/// A check with nothing to do takes a few small reads.
const CHECK_EVERY: Duration = Duration::from_secs(1);
const AFTER_FAILURE: Duration = Duration::from_secs(30);
/// A WAL that has outgrown this is not being reused.
const LARGE_WAL: u64 = 128 << 20;

pub fn start(retention: Retention, context: &Context) {
    let keeper = Keeper {
        store: context.store.clone(),
        judge: context.judge.clone(),
        retention,
        metrics: Metrics::of(context),
        obstacle: None,
    };
    context.tasks.spawn(context.shutdown.clone().run_until_cancelled_owned(keeper.run()));
}

#[derive(Default)]
struct Metrics {
    dropped: Counter,
    early: Counter,
    blocked: Gauge,
}

impl Metrics {
    fn of(context: &Context) -> Metrics {
        let (metrics, mut registry) = (Metrics::default(), context.metrics.lock());
        registry.register("retention_dropped_records", "Records dropped for good", metrics.dropped.clone());
        registry.register(
            "retention_early_passes",
            "Passes forced by a nearly full disk",
            metrics.early.clone(),
        );
        registry.register(
            "retention_blocked",
            "1 while the store cannot be kept within its limits",
            metrics.blocked.clone(),
        );
        metrics
    }
}

struct Keeper {
    store: Store,
    judge: Arc<dyn Judge>,
    retention: Retention,
    metrics: Metrics,
    /// The last one reported, so that each is logged once.
    obstacle: Option<Obstacle>,
}

impl Keeper {
    async fn run(mut self) {
        loop {
            let pause = match self.store.prune_with(self.retention, Some(self.judge.clone())).await {
                Ok(pruned) => {
                    self.report(pruned);
                    CHECK_EVERY
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot drop old records");
                    self.metrics.blocked.set(1);
                    AFTER_FAILURE
                }
            };
            tokio::time::sleep(pause).await;
        }
    }

    fn report(&mut self, pruned: Pruned) {
        let (stats, carried) = (self.store.stats(), pruned.carried);
        let dropped = pruned.dropped.saturating_sub(carried);
        self.metrics.dropped.inc_by(dropped);
        if pruned.early {
            self.metrics.early.inc();
            tracing::warn!(
                dropped,
                carried,
                bytes = stats.bytes,
                "dropped records early, because the disk is nearly full"
            );
        } else if pruned.dropped > 0 {
            tracing::info!(dropped, carried, bytes = stats.bytes, "dropped old records");
        }
        let obstacle = pruned.obstacle.or((stats.wal_bytes > LARGE_WAL).then_some(Obstacle::Reader));
        if let Some(reason) = obstacle.filter(|_| obstacle != self.obstacle) {
            tracing::warn!(%reason, bytes = stats.bytes + stats.wal_bytes, "the store cannot be kept within its limits");
        }
        self.obstacle = obstacle;
        self.metrics.blocked.set(obstacle.is_some().into());
    }
}
