//! The server and its client over real sockets, with answers that the tests supply.

mod access;
mod api;
mod page;
mod stand_in;

use std::net::SocketAddr;
use std::sync::Arc;

use kinquest_web::{Access, Backend, Credentials, Remote, RemoteOptions, Server};
use reqwest::blocking::{Client, RequestBuilder};
use reqwest::redirect::Policy;
use stand_in::StandIn;

struct Served {
    url: String,
    stand_in: Arc<StandIn>,
    client: Client,
    _runtime: tokio::runtime::Runtime,
}

impl Served {
    fn open() -> Served {
        Served::with(Credentials::default())
    }

    fn with(credentials: Credentials) -> Served {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let address: SocketAddr = listener.local_addr().unwrap();
        let stand_in = Arc::new(StandIn::default());
        let server = Server {
            backend: Backend { answers: stand_in.clone(), sql: stand_in.clone(), exporter: stand_in.clone() },
            access: Access::new(address, false, credentials).unwrap(),
            over_tls: false,
            beside_recorder: false,
            stall_after: None,
        };
        runtime.spawn(axum::serve(listener, server.into_router()).into_future());
        let client = Client::builder().no_proxy().redirect(Policy::none()).timeout(None);
        let client = client.tls_built_in_root_certs(false).build().unwrap();
        Served { url: format!("http://{address}"), stand_in, client, _runtime: runtime }
    }

    fn get(&self, path: &str) -> RequestBuilder {
        self.client.get(format!("{}{path}", self.url))
    }

    fn post(&self, path: &str) -> RequestBuilder {
        self.client.post(format!("{}{path}", self.url))
    }

    fn remote(&self) -> Remote {
        Remote::connect(&self.url, &RemoteOptions::default()).unwrap()
    }
}

fn status(request: RequestBuilder) -> u16 {
    request.send().unwrap().status().as_u16()
}

/// Every view, with every optional part that the stand-in can fill.
const VIEWS: [&str; 16] = [
    "/",
    "/findings",
    "/search?text=x",
    "/coverage",
    "/object?uid=u&near=2026-03-01T00:00:01Z&version=1",
    "/object?uid=u&part=lanes",
    "/object?uid=u&part=list",
    "/state?uid=u",
    "/impact?uid=u&cascade=orphan",
    "/restore?uid=u&cascade=true",
    "/blame?uid=u",
    "/blame?uid=u&field=spec",
    "/actor?user=%3Cmarkup%20a%3D%22b%22%20c%3D%27d%27%3E%E2%80%AE",
    "/timeline",
    "/sql?query=rows",
    "/rules/stalled-finalizer",
];
