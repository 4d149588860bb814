//! Puts the page and the API on a socket, for `serve` and `collect --serve`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use axum::Router;
use kinquest_collector::live::{Connection, Target};
use kinquest_collector::receivers::{ListenError, Listener, Tls};
use kinquest_process::{Hint, Signals, usage};
use kinquest_web::{Access, AccessError, Backend, Credentials, Server, TokenReview};
use tokio_util::sync::CancellationToken;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Alone,
    BesideRecorder,
}

/// Where the page and the API are served, and to whom.
pub struct Site {
    pub address: SocketAddr,
    pub token_file: Option<PathBuf>,
    /// Whether the cluster is asked about callers' tokens.
    pub token_review: bool,
    pub token_audience: Option<String>,
    /// A certificate chain and its key.
    pub tls: Option<(PathBuf, PathBuf)>,
    pub stall_after: Duration,
}

/// A server that has its socket and does not answer yet.
pub(crate) struct Bound {
    listener: Listener,
    router: Router,
    /// Where a browser finds it.
    pub url: String,
}

impl Site {
    /// Serves until a signal stops it. `announce` is given the URL once the socket is open.
    pub fn run(
        self,
        backend: Backend,
        cluster: &Target,
        announce: impl FnOnce(&str) -> std::io::Result<()>,
    ) -> anyhow::Result<()> {
        tokio::runtime::Runtime::new()?.block_on(async {
            let mut signals = Signals::listen()?;
            let client =
                if self.token_review { Some(Connection::open(cluster).await?.client()) } else { None };
            let server = self.bind(Role::Alone, backend, client).await?;
            announce(&server.url)?;
            let shutdown = CancellationToken::new();
            let signalled = async {
                signals.next().await;
                shutdown.cancel();
            };
            tokio::join!(server.serve(shutdown.clone()), signalled);
            Ok(())
        })
    }

    pub(crate) async fn bind(
        self,
        role: Role,
        backend: Backend,
        client: Option<kube::Client>,
    ) -> anyhow::Result<Bound> {
        let Site { address, token_file, token_review, token_audience: audience, tls, stall_after } = self;
        let token_review = client.filter(|_| token_review).map(|client| TokenReview { client, audience });
        let credentials = Credentials { token_file, token_review };
        let (address_flag, prefix) = match role {
            Role::Alone => ("--listen", "--"),
            Role::BesideRecorder => ("--serve", "--serve-"),
        };
        let in_cluster = std::env::var_os("KUBERNETES_SERVICE_HOST").is_some_and(|host| !host.is_empty());
        let access = Access::new(address, in_cluster, credentials).map_err(|error| match error {
            AccessError::TokenFile(problem) => usage(problem),
            AccessError::Exposed(_) | AccessError::InCluster => usage(error.to_string())
                .hint(format!(
                    "{prefix}token-review admits Kubernetes tokens that may list Secrets everywhere"
                ))
                .hint(format!(
                    "{prefix}token-file FILE admits one token, such as from `openssl rand -hex 24`"
                )),
        })?;
        let over_tls = tls.is_some();
        let listener =
            Listener::bind(address, tls.map(|(cert, key)| Tls { cert, key, client_ca: None })).await;
        let listener = match listener {
            Err(ListenError::Bind { .. }) => {
                listener.hint(format!("{address_flag} takes another address, and port 0 picks a free one"))?
            }
            other => other?,
        };
        if !over_tls && !address.ip().to_canonical().is_loopback() {
            tracing::warn!(
                "without {prefix}tls-cert, tokens and answers are unencrypted unless they go through a port-forward"
            );
        }
        let url = format!("{}://{}", if over_tls { "https" } else { "http" }, listener.local_addr());
        let beside_recorder = role == Role::BesideRecorder;
        let server = Server {
            backend,
            access,
            over_tls,
            beside_recorder,
            stall_after: Some(stall_after.as_secs_f64()),
        };
        Ok(Bound { listener, router: server.into_router(), url })
    }
}

impl Bound {
    pub async fn serve(self, shutdown: CancellationToken) {
        self.listener.serve(self.router, shutdown).await;
    }
}
