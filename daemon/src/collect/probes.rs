//! `--listen`: health, readiness and metrics.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::http::{StatusCode, header};
use axum::routing::get;
use kinquest_collector::receivers::Listener;
use prometheus_client::metrics::gauge::Gauge;
use tokio_util::sync::CancellationToken;

use super::Context;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// `ready` is cancelled, once and for good, when the collector is ready.
pub async fn start(address: SocketAddr, ready: CancellationToken, context: &Context) -> anyhow::Result<()> {
    let listener = Listener::bind(address, None).await?;
    tracing::info!(address = %listener.local_addr(), "serving /healthz, /readyz and /metrics");
    let readiness = async move || match ready.is_cancelled() {
        true => (StatusCode::OK, "ok\n"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "not every resource has been listed yet\n"),
    };
    let metrics = metrics(context);
    let router = Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(async move || ([(header::CONTENT_TYPE, OPEN_METRICS)], metrics())));
    context.tasks.spawn(listener.serve(router, context.shutdown.clone()));
    Ok(())
}

/// Registers the store's gauges, and gives a function that renders every metric.
fn metrics(context: &Context) -> Arc<dyn Fn() -> String + Send + Sync> {
    let (store, registry) = (context.store.clone(), context.metrics.clone());
    let gauges = [
        ("queue_depth", "Records waiting to be committed"),
        ("store_bytes", "The size of the store, with its write-ahead log"),
        ("store_wal_bytes", "The size of the write-ahead log"),
        ("disk_full", "1 while recording is held up by a full disk"),
    ]
    .map(|(name, help)| {
        let gauge = Gauge::<i64>::default();
        registry.lock().register(name, help, gauge.clone());
        gauge
    });
    Arc::new(move || {
        let stats = store.stats();
        let values =
            [stats.queued_records, stats.bytes + stats.wal_bytes, stats.wal_bytes, stats.disk_full.into()];
        for (gauge, value) in gauges.iter().zip(values) {
            gauge.set(value.cast_signed());
        }
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = prometheus_client::encoding::text::encode(&mut text, &registry.lock());
        text
    })
}
