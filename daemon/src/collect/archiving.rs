//! Archives on a schedule, and keeps retention from dropping what is not archived yet.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use kinquest_model::{Batch, Cursor, Journal, Span, Time};
use kinquest_process::usage;
use kinquest_store::{ARCHIVED_CURSOR, Store};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use tokio_util::sync::CancellationToken;

use super::{Context, Opener};

const RETRY_AFTER: Duration = Duration::from_secs(60);
/// How long a shutdown waits for an upload. Cutting one short loses nothing.
const PATIENCE: Duration = Duration::from_secs(5);

pub struct Archiving {
    pub destination: Opener<Arc<dyn Destination>>,
    pub every: Duration,
}

/// An archive, with the store that it is kept up to date from.
pub trait Destination: Display + Send + Sync {
    /// Adds the sealed records that it lacks, or some of them once `stop` says so. It blocks.
    fn update(&self, stop: &dyn Fn() -> bool) -> anyhow::Result<Archived>;
}

pub struct Archived {
    /// The position of the last record that the archive holds.
    pub through: u64,
    /// What was added, in words for the log.
    pub added: Option<String>,
    /// What retention had dropped before it could be archived.
    pub missed: Option<Span>,
}

struct Archiver {
    archive: Arc<dyn Destination>,
    store: Store,
    shutdown: CancellationToken,
    succeeded_at: Gauge,
    failures: Counter,
}

pub async fn start(settings: Option<Archiving>, context: &Context) -> anyhow::Result<()> {
    // Until the archive has said what it holds, nothing may go. Without one, an earlier hold is lifted.
    hold(&context.store, settings.as_ref().map(|_| 0)).await?;
    let Some(settings) = settings else { return Ok(()) };
    anyhow::ensure!(settings.every >= Duration::from_secs(1), usage("--archive-every must be at least 1s"));
    let archiver = Archiver {
        archive: (settings.destination)()?,
        store: context.store.clone(),
        shutdown: context.shutdown.clone(),
        succeeded_at: Gauge::default(),
        failures: Counter::default(),
    };
    let mut metrics = context.metrics.lock();
    metrics.register(
        "archive_success_timestamp_seconds",
        "When archiving last succeeded",
        archiver.succeeded_at.clone(),
    );
    metrics.register("archive_failures", "Attempts to archive that failed", archiver.failures.clone());
    context.tasks.spawn(archiver.run(settings.every));
    Ok(())
}

async fn hold(store: &Store, through: Option<u64>) -> anyhow::Result<()> {
    let cursor =
        Cursor { key: ARCHIVED_CURSOR.to_owned(), value: through.map(|through| through.to_string()) };
    Ok(store.append(Batch { records: Vec::new(), cursors: vec![cursor] }).await?)
}

impl Archiver {
    async fn run(self, every: Duration) {
        let abandoned = async {
            self.shutdown.cancelled().await;
            tokio::time::sleep(PATIENCE).await;
        };
        let rounds = async {
            while !self.shutdown.is_cancelled() {
                let pause = if self.round().await { every } else { every.min(RETRY_AFTER) };
                self.shutdown.run_until_cancelled(tokio::time::sleep(pause)).await;
            }
        };
        tokio::select! {
            () = rounds => {}
            () = abandoned => {}
        }
    }

    /// Returns whether it succeeded.
    async fn round(&self) -> bool {
        let outcome = self.update().await;
        match &outcome {
            Ok(progress) => {
                self.succeeded_at.set(Time::now().utc().timestamp());
                if let Some(added) = &progress.added {
                    tracing::info!("archived {added} to {}", self.archive);
                }
                if let Some(span) = progress.missed {
                    tracing::warn!(
                        "{} to {} had been dropped before it could be archived",
                        span.from,
                        span.to
                    );
                }
            }
            Err(_) if self.shutdown.is_cancelled() => {}
            Err(error) => {
                self.failures.inc();
                let hints =
                    error.downcast_ref::<kinquest_model::AnswerError>().map(|error| error.hints.join("; "));
                tracing::warn!(hint = hints, "{error:#}; retention keeps all that is not archived");
            }
        }
        outcome.is_ok()
    }

    async fn update(&self) -> anyhow::Result<Archived> {
        self.store.seal().await?;
        let (archive, shutdown) = (self.archive.clone(), self.shutdown.clone());
        // Not the runtime's blocking pool, which would wait for it at exit.
        let (done, outcome) = tokio::sync::oneshot::channel();
        let work = move || drop(done.send(archive.update(&|| shutdown.is_cancelled())));
        std::thread::Builder::new().name("archive".into()).spawn(work)?;
        let progress = outcome.await??;
        hold(&self.store, Some(progress.through)).await?;
        Ok(progress)
    }
}
