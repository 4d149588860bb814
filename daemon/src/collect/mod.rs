//! The collector: a watch, and the parts that run beside it.

mod alerting;
mod archiving;
mod background;
mod context;
mod keeping;
mod pod_logs;
mod probes;
mod receivers;
mod retention;
mod running;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

pub use archiving::{Archived, Archiving, Destination};
use context::Context;
use kinquest_collector::live::{Selection, Target};
use kinquest_collector::pod_logs::Selector;
use kinquest_model::redact::SecretPath;
use kinquest_query::Catalogue;
use kinquest_store::Retention;
use kinquest_web::Backend;
pub use receivers::Receivers;

use crate::serving::{Role, Site};

/// Opens something that reads the store. It is called once the store exists, and may block.
pub type Opener<T> = Box<dyn FnOnce() -> anyhow::Result<T> + Send>;

pub struct Settings {
    pub db: PathBuf,
    pub target: Target,
    /// The cluster's name in the record, if not the context's.
    pub cluster: Option<String>,
    pub selection: Selection,
    pub audit_logs: Vec<PathBuf>,
    pub redact: Vec<SecretPath>,
    /// Take one snapshot, and start none of the parts.
    pub once: bool,
    /// Wait for a kubeconfig or a cluster that is not there yet.
    pub wait: bool,
    pub lease_interval: Duration,
    pub watch_timeout: Duration,
    /// Where health, readiness and metrics are served.
    pub listen: Option<SocketAddr>,
    pub catalogue: Catalogue,
    pub surveying: Surveying,
    pub alerts: Option<kinquest_alerts::Settings>,
    pub parts: Parts,
}

/// How the collector reaches verdicts.
pub struct Surveying {
    pub keeps_verdicts: bool,
    pub stall_after: Duration,
    /// The files that the catalogue was loaded from.
    pub catalogues: Vec<PathBuf>,
}

/// What runs beside the watch.
pub struct Parts {
    pub archiving: Option<Archiving>,
    pub retention: Retention,
    pub receivers: Receivers,
    pub pod_logs: Vec<Selector>,
    /// The page and the API.
    pub serving: Option<(Site, Opener<Backend>)>,
}

impl Parts {
    async fn start(self, context: &Context) -> anyhow::Result<()> {
        // First, so that retention drops nothing that has yet to be archived.
        archiving::start(self.archiving, context).await?;
        retention::start(self.retention, context);
        receivers::start(self.receivers, context).await?;
        pod_logs::start(&self.pod_logs, context);
        let Some((site, backend)) = self.serving else { return Ok(()) };
        let backend = tokio::task::spawn_blocking(backend).await??;
        let server = site.bind(Role::BesideRecorder, backend, Some(context.client.clone())).await?;
        tracing::info!(url = server.url, "serving the page and the API");
        context.tasks.spawn(server.serve(context.shutdown.clone()));
        Ok(())
    }
}

/// Records until a signal stops it.
pub fn run(settings: Settings) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(running::collect(settings));
    // A query may still be reading.
    runtime.shutdown_background();
    outcome
}
