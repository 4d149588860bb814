//! The life of a collector: start, record, drain, close.

use std::sync::Arc;
use std::time::Duration;

use kinquest_collector::live::{self, Connection, Recorder};
use kinquest_model::Journal;
use kinquest_process::Signals;
use kinquest_query::Assessor;
use kinquest_store::Store;
use parking_lot::Mutex;
use prometheus_client::registry::Registry;
use rustix::process::Signal;
use tokio::time::{Instant, interval_at, sleep};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::{Context, Settings, alerting, keeping, probes};
use crate::{redactor, verdicts};

/// A head that was logged elsewhere lets `verify --head` show that the store was not rewritten since.
const HEAD_INTERVAL: Duration = Duration::from_secs(5 * 60);

pub async fn collect(settings: Settings) -> anyhow::Result<()> {
    let stop = on_signal()?;
    // Before the store is opened, so that a mistake here leaves no file behind.
    let connection = match settings.wait {
        true => stop.run_until_cancelled(wait_for(&settings.target)).await,
        false => Some(Connection::open(&settings.target).await?),
    };
    let Some(connection) = connection else { return Ok(()) };
    let db = settings.db.clone();
    let store = Store::open(&db, kinquest_store::Options::collector()).await?;
    let recorded = async {
        let context = Context {
            redactor: redactor(&db, &settings.redact)?,
            db: db.clone(),
            store: store.clone(),
            journal: Arc::new(store.clone()),
            judge: Arc::new(Assessor::new(settings.catalogue.clone(), Some(settings.surveying.stall_after))),
            client: connection.client(),
            namespaces: settings.selection.namespaces.clone(),
            metrics: Arc::new(Mutex::new(Registry::with_prefix("kinquest"))),
            shutdown: CancellationToken::new(),
            tasks: TaskTracker::new(),
        };
        let recorded = record(settings, connection, &context, stop).await;
        finish(&context).await;
        recorded
    };
    let recorded = recorded.await;
    let closed = store.close().await;
    recorded?;
    closed?;
    tracing::info!(head = %store.stats().head, "stopped");
    Ok(())
}

async fn wait_for(target: &live::Target) -> Arc<Connection> {
    if let Err(reason) = Connection::open(target).await {
        tracing::warn!(reason = reason.to_string().lines().next(), "waiting for a kubeconfig");
    }
    Connection::when_available(target).await
}

async fn record(
    settings: Settings,
    connection: Arc<Connection>,
    context: &Context,
    stop: CancellationToken,
) -> anyhow::Result<()> {
    // A cluster that has been recorded before is expected back; one that never answered is more likely a mistake.
    let has_history = !context.store.cluster().await?.version.is_empty();
    let options = live::Options {
        selection: settings.selection,
        cluster: settings.cluster,
        wait: settings.wait || (has_history && !settings.once),
        lease_interval: settings.lease_interval,
        watch_timeout: settings.watch_timeout,
        ping_after: None,
    };
    let server = connection.server();
    let recorder = Recorder::new(connection, context.journal.clone(), context.redactor.clone(), options);
    let logs: Vec<_> =
        settings.audit_logs.iter().map(|path| recorder.audit_log(path)).collect::<Result<_, _>>()?;
    let ready = CancellationToken::new();
    if let Some(address) = settings.listen {
        recorder.register_metrics(&mut context.metrics.lock());
        probes::start(address, ready.clone(), context).await?;
    }
    if settings.surveying.keeps_verdicts && !settings.once {
        keeping::start(ready.clone(), context)?;
    }
    let Some(cluster) = stop.run_until_cancelled(recorder.identify()).await.transpose()? else {
        return Ok(());
    };
    tracing::info!(cluster = cluster.name, server, version = cluster.version, db = %context.db.display(), "recording");
    for log in logs {
        let following = log.follow(context.shutdown.clone());
        context.tasks.spawn(async { following.await.inspect_err(|error| tracing::error!("{error}")) });
    }
    if settings.once {
        let Some(snapshot) = stop.run_until_cancelled(recorder.snapshot()).await.transpose()? else {
            anyhow::bail!("interrupted; what was listed so far is kept, and `collect --once` takes the rest");
        };
        for (resource, reason) in &snapshot.unseen {
            tracing::warn!(resource, reason, "not listed");
        }
        anyhow::ensure!(
            snapshot.resources > 0,
            "nothing could be listed\nCheck --include and --exclude, or pass --namespace if this identity may read only some namespaces."
        );
        tracing::info!(objects = snapshot.objects, resources = snapshot.resources, "took a snapshot");
        let keeping = verdicts::catch_up(&context.store, context.judge.clone(), |_, _| {});
        if settings.surveying.keeps_verdicts
            && let Some(Err(error)) = stop.run_until_cancelled(keeping).await
        {
            tracing::warn!(%error, "cannot keep verdicts");
        }
        return Ok(());
    }
    settings.parts.start(context).await?;
    if let Some(alerts) = settings.alerts {
        alerting::start(alerts, settings.catalogue, settings.surveying.stall_after, ready.clone(), context)
            .await?;
    }
    let report = async {
        recorder.ready().await;
        ready.cancel();
        let mut ticks = interval_at(Instant::now(), HEAD_INTERVAL);
        ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            ticks.tick().await;
            let stats = context.store.stats();
            tracing::info!(head = %stats.head, bytes = stats.bytes, "chain head");
        }
    };
    tokio::select! {
        recorded = recorder.record(stop) => Ok(recorded?),
        never = report => never,
    }
}

/// Lets the other sources drain. Behind a full disk they cannot, and they resume on the next start.
async fn finish(context: &Context) {
    context.shutdown.cancel();
    context.tasks.close();
    while !context.store.stats().disk_full {
        tokio::select! {
            () = context.tasks.wait() => return,
            () = sleep(Duration::from_secs(1)) => {}
        }
    }
}

/// Cancelled by SIGTERM or SIGINT. Another SIGINT ends the process at once, which is as safe as a crash.
fn on_signal() -> std::io::Result<CancellationToken> {
    let mut signals = Signals::listen()?;
    let stop = CancellationToken::new();
    let signalled = stop.clone();
    tokio::spawn(async move {
        signals.next().await;
        tracing::info!("draining; Ctrl-C again stops at once");
        signalled.cancel();
        while signals.next().await != Signal::INT {}
        std::process::exit(130);
    });
    Ok(stop)
}
