//! Credentials and HTTP: the real `Api`.

mod credentials;
mod gzip;
mod kubeconfig;
mod plugin;
#[cfg(test)]
mod tests;
mod transport;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt};
use http::HeaderValue;
use http::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_ENCODING, RETRY_AFTER, USER_AGENT};
use http_body_util::BodyExt;
use kube::Client;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

use self::credentials::Credentials;
use self::transport::Transport;
use super::api::{Api, Body, Failure, read_all};
use super::{Error, Served, discovery};

/// A refresh gives up every idle connection, so it is not done on every failure.
const REFRESH_INTERVAL: Duration = Duration::from_secs(5);
const AGENT: &str = concat!("kinquest/", env!("CARGO_PKG_VERSION"));

/// Which cluster. With neither field: `KUBECONFIG`, then `~/.kube/config`, then the pod's service account.
#[derive(Clone, Debug, Default)]
pub struct Target {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
}

/// Credentials for one cluster. Opening one sends no request.
pub struct Connection {
    /// With its context filled in, so that `kubectl config use-context` does not move a recording.
    target: Target,
    clients: Arc<Mutex<Clients>>,
    /// Sends through whichever clients are current.
    client: Client,
}

#[derive(Clone)]
struct Clients {
    requests: Client,
    /// A connection keeps the large read buffer that a list gave it, so watches have a pool of their own.
    watches: Client,
    server: String,
    takes_gzip: bool,
    made: Instant,
}

impl Connection {
    pub async fn open(target: &Target) -> Result<Arc<Connection>, Error> {
        let mut target = target.clone();
        let clients = Clients::new(&mut target).await?;
        let namespace = clients.requests.default_namespace().to_owned();
        let clients = Arc::new(Mutex::new(clients));
        let current = clients.clone();
        let send = move |request| {
            let client = current.lock().requests.clone();
            async move { client.send(request).await }
        };
        Ok(Arc::new(Connection { target, clients, client: Client::new(tower::service_fn(send), namespace) }))
    }

    /// Waits for as long as the kubeconfig, or the context in it, does not exist.
    pub async fn when_available(target: &Target) -> Arc<Connection> {
        loop {
            match Connection::open(target).await {
                Ok(connection) => return connection,
                Err(error) => tracing::debug!(%error, "waiting for a cluster"),
            }
            sleep(Duration::from_millis(200)).await;
        }
    }

    /// It keeps up with credentials that are read again.
    pub fn client(&self) -> Client {
        self.client.clone()
    }

    pub fn server(&self) -> String {
        self.clients.lock().server.clone()
    }

    /// The kubeconfig context in use; `None` inside a pod.
    pub fn context(&self) -> Option<&str> {
        self.target.context.as_deref()
    }

    pub fn default_namespace(&self) -> String {
        self.clients.lock().requests.default_namespace().to_owned()
    }

    /// What the cluster serves that can be watched.
    pub async fn discover(&self) -> Result<Served, Error> {
        let unreachable = |it: Failure| Error::Unreachable { server: self.server(), reason: it.to_string() };
        discovery::discover(self).await.map_err(unreachable)
    }
}

fn unusable(why: impl ToString) -> Error {
    Error::Credentials(why.to_string())
}

impl Clients {
    /// Fills in the target's context.
    async fn new(target: &mut Target) -> Result<Clients, Error> {
        let mut config = kubeconfig::configure(target).await?;
        config.headers.push((USER_AGENT, HeaderValue::from_static(AGENT)));
        let credentials = Credentials::take_from(&mut config).await.map_err(unusable)?;
        let build = move || {
            let server = config.cluster_url.to_string().trim_end_matches('/').to_owned();
            let takes_gzip = !config.disable_compression;
            let transport = Transport::new(config, credentials)?;
            let (requests, watches) = (transport.client()?, transport.client()?);
            Ok::<_, tower::BoxError>(Clients { requests, watches, server, takes_gzip, made: Instant::now() })
        };
        tokio::task::spawn_blocking(build).await.map_err(unusable)?.map_err(unusable)
    }
}

#[async_trait]
impl Api for Connection {
    async fn get(&self, path: &str, accept: &str) -> Result<Body, Failure> {
        let Clients { requests, watches, takes_gzip, .. } = self.clients.lock().clone();
        // A compressed watch could hold an event back.
        let (client, encoding) = match path.contains("?watch=") {
            true => (watches, "identity"),
            false => (requests, if takes_gzip { "gzip" } else { "identity" }),
        };
        let request = http::Request::get(path).header(ACCEPT, accept).header(ACCEPT_ENCODING, encoding);
        let request = request.body(kube::client::Body::empty()).map_err(transport)?;
        let (head, body) = client.send(request).await.map_err(transport)?.into_parts();
        let mut body = body.into_data_stream().map_err(transport).boxed();
        if head.headers.get(CONTENT_ENCODING).is_some_and(|encoding| encoding == "gzip") {
            body = gzip::expanded(body);
        }
        if head.status.is_success() {
            return Ok(body);
        }
        let failure =
            Failure::from_status(Some(head.status.as_u16()), &read_all(body).await.unwrap_or_default());
        // Priority and fairness sends no Status, only this header and a line of text.
        let seconds = head.headers.get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        Err(failure.retrying_after(seconds.unwrap_or(0)))
    }

    async fn refresh(&self) {
        {
            let mut clients = self.clients.lock();
            if clients.made.elapsed() < REFRESH_INTERVAL {
                return;
            }
            clients.made = Instant::now();
        }
        match Clients::new(&mut self.target.clone()).await {
            Ok(clients) => *self.clients.lock() = clients,
            Err(error) => tracing::debug!(%error, "keeping the old credentials"),
        }
    }
}

/// The innermost cause is the one that says what happened.
fn transport(error: impl std::error::Error) -> Failure {
    let mut cause: &dyn std::error::Error = &error;
    while let Some(deeper) = cause.source() {
        cause = deeper;
    }
    let text = cause.to_string();
    Failure::Transport(if text.contains("close_notify") { "closed abruptly".into() } else { text })
}
