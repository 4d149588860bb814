//! What the parts of a running collector share.

use std::path::PathBuf;
use std::sync::Arc;

use kinquest_model::redact::Redactor;
use kinquest_model::{Journal, Judge};
use kinquest_store::Store;
use parking_lot::Mutex;
use prometheus_client::registry::Registry;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub struct Context {
    pub db: PathBuf,
    pub store: Store,
    /// The same store.
    pub journal: Arc<dyn Journal>,
    /// The rules, with the collector's catalogue and stall threshold.
    pub judge: Arc<dyn Judge>,
    pub redactor: Arc<Redactor>,
    pub client: kube::Client,
    /// From `--namespace`; empty for the whole cluster.
    pub namespaces: Vec<String>,
    /// Served at `/metrics`. Every name gets the prefix `kinquest_`.
    pub metrics: Arc<Mutex<Registry>>,
    /// Cancelled once the watch has drained, so that other sources cover all that it saw.
    pub shutdown: CancellationToken,
    /// The store is closed only after these have ended.
    pub tasks: TaskTracker,
}
