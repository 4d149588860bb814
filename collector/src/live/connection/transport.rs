//! Pools of connections to the API server, through a proxy if there is one.

use std::sync::Arc;
use std::time::Duration;

use http::{Request, Response, StatusCode, Uri};
use hyper::body::Incoming;
use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder};
use hyper_timeout::TimeoutConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connection, HttpConnector};
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::middleware::AuthLayer;
use kube::client::{Body, ConfigExt};
use kube::{Client, Config};
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, Service, ServiceBuilder, ServiceExt, service_fn};

use super::credentials::Credentials;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A firewall or a NAT forgets a connection that is as quiet as most watches are.
const KEEPALIVE: Duration = Duration::from_secs(15);
const SOCKS_PORT: u16 = 1080;

type Pool = BoxCloneSyncService<Request<Body>, Response<Incoming>, hyper_util::client::legacy::Error>;

pub struct Transport {
    config: Config,
    tls: ClientConfig,
    credentials: Arc<Credentials>,
    /// The kinds of credential that are left to the library.
    auth: Option<AuthLayer>,
}

impl Transport {
    /// `credentials` have been taken out of `config`. It may block.
    pub fn new(config: Config, credentials: Credentials) -> Result<Transport, BoxError> {
        let (mut tls, credentials) = (config.rustls_client_config()?, Arc::new(credentials));
        tls.client_auth_cert_resolver = credentials.clone();
        Ok(Transport { auth: config.auth_layer()?, config, tls, credentials })
    }

    /// A client with a pool of its own. It retries nothing, since that would hide an outage.
    pub fn client(&self) -> Result<Client, BoxError> {
        let (pool, credentials) = (self.pool()?, self.credentials.clone());
        let send = move |mut request: Request<Body>| {
            let (pool, credentials) = (pool.clone(), credentials.clone());
            async move {
                let issued = credentials.present(request.headers_mut()).await?;
                let response = pool.oneshot(request).await?;
                if let Some(issued) = issued.filter(|_| response.status() == StatusCode::UNAUTHORIZED) {
                    issued.refuse();
                }
                Ok::<_, BoxError>(response)
            }
        };
        let service = ServiceBuilder::new()
            .layer(self.config.base_uri_layer())
            .option_layer(self.auth.as_ref())
            .layer(self.config.extra_headers_layer()?)
            .service(service_fn(send));
        Ok(Client::new(service, &self.config.default_namespace))
    }

    fn pool(&self) -> Result<Pool, BoxError> {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_keepalive(Some(KEEPALIVE));
        let Some(url) = &self.config.proxy_url else { return self.pool_over(tcp) };
        // The URL may hold a password, so it is not quoted.
        let proxy = Matcher::builder().all(url.to_string()).build().intercept(&self.config.cluster_url);
        match proxy.as_ref().and_then(|proxy| proxy.uri().scheme_str().zip(Some(proxy))) {
            Some(("http" | "https", proxy)) => {
                let to_proxy = self.https().enable_http1().wrap_connector(tcp);
                let tunnel = Tunnel::new(proxy.uri().clone(), to_proxy);
                self.pool_over(proxy.basic_auth().cloned().into_iter().fold(tunnel, Tunnel::with_auth))
            }
            Some(("socks5" | "socks5h", proxy)) => {
                let (host, port) = (proxy.uri().host().unwrap_or_default(), proxy.uri().port_u16());
                let socks =
                    SocksV5::new(format!("socks5://{host}:{}", port.unwrap_or(SOCKS_PORT)).parse()?, tcp);
                self.pool_over(match proxy.raw_auth() {
                    Some((user, password)) => socks.with_auth(user.into(), password.into()),
                    None => socks,
                })
            }
            _ => Err("the proxy's URL must begin with http://, https:// or socks5://".into()),
        }
    }

    fn https(&self) -> HttpsConnectorBuilder<hyper_rustls::builderstates::WantsProtocols1> {
        HttpsConnectorBuilder::new().with_tls_config(self.tls.clone()).https_or_http()
    }

    fn pool_over<C>(&self, connector: C) -> Result<Pool, BoxError>
    where
        C: Service<Uri, Error: Into<BoxError>, Future: Send> + Clone + Send + Sync + 'static,
        C::Response: Connection + hyper::rt::Read + hyper::rt::Write + Send + Unpin,
    {
        let mut https = self.https();
        if let Some(name) = self.config.tls_server_name.clone() {
            https =
                https.with_server_name_resolver(FixedServerNameResolver::new(ServerName::try_from(name)?));
        }
        let mut connector = TimeoutConnector::new(https.enable_http1().wrap_connector(connector));
        connector.set_connect_timeout(Some(CONNECT_TIMEOUT));
        connector.set_write_timeout(self.config.write_timeout);
        let mut builder = hyper_util::client::legacy::Client::builder(TokioExecutor::new());
        Ok(Pool::new(builder.pool_timer(TokioTimer::new()).build(connector)))
    }
}
