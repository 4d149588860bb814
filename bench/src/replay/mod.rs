//! A loopback API server that lists multiplied objects and replays watches at any rate.

mod cluster;
mod discovery;

use std::collections::HashSet;
use std::convert::Infallible;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use axum::body::Body;
use axum::extract::{Query, State};
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use axum::{Json, Router};
pub use cluster::Load;
use cluster::{Cluster, Resource, STALL};
use futures::StreamExt;
use kinquest_testkit::objects;
use serde::Deserialize;
use serde_json::json;
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio::sync::SetOnce;

use crate::recording::RecordedTraffic;

const CHUNK_BYTES: usize = 64 << 10;
pub const STALL_EVERY: Duration = Duration::from_millis(100);

/// Serves until it is dropped. Watches are silent until [`Replay::start`].
pub struct Replay {
    pub url: String,
    server: Arc<Server>,
    _runtime: Runtime,
}

struct Server {
    cluster: Cluster,
    started: SetOnce<Instant>,
    watched: Mutex<HashSet<String>>,
    streamed_bytes: AtomicU64,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Parameters {
    watch: bool,
    resource_version: String,
    timeout_seconds: Option<u64>,
    field_selector: Option<String>,
    limit: Option<u64>,
    #[serde(rename = "continue")]
    offset: u64,
}

impl Replay {
    pub fn serve(recording: &RecordedTraffic, load: Load) -> Result<Replay> {
        let (started, watched, streamed_bytes) = Default::default();
        let server =
            Arc::new(Server { cluster: Cluster::new(recording, load), started, watched, streamed_bytes });
        let runtime = Runtime::new()?;
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0"))?;
        let url = format!("http://{}", listener.local_addr()?);
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        runtime.spawn(
            axum::serve(listener, Router::new().fallback(answer).with_state(server.clone())).into_future(),
        );
        Ok(Replay { url, server, _runtime: runtime })
    }

    pub fn kubeconfig(&self) -> String {
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "replay",
            "contexts": [{"name": "replay", "context": {"cluster": "replay", "user": "replay"}}],
            "clusters": [{"name": "replay", "cluster": {"server": self.url}}],
            "users": [{"name": "replay", "user": {}}],
        });
        config.to_string()
    }

    /// The path of each collection.
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.server.cluster.resources.keys()
    }

    /// How many objects the lists hold, which rounding makes a few more than were asked for.
    pub fn objects(&self) -> u64 {
        self.server.cluster.objects()
    }

    pub fn streamed_bytes(&self) -> u64 {
        self.server.streamed_bytes.load(Ordering::Relaxed)
    }

    pub fn is_all_watched(&self) -> bool {
        self.server.watched.lock().is_ok_and(|watched| watched.len() == self.paths().count())
    }

    pub fn start(&self) -> Instant {
        let now = Instant::now();
        self.server.started.set(now).ok();
        now
    }
}

impl Load {
    /// How long after the start a change is sent.
    pub fn due(&self, number: u64) -> Duration {
        self.rate.map_or(Duration::ZERO, |rate| Duration::from_secs(number) / rate)
    }
}

async fn answer(State(server): State<Arc<Server>>, uri: Uri, Query(asked): Query<Parameters>) -> Response {
    let path = uri.path();
    match server.cluster.resources.get(path) {
        None => {
            discovery::document(&server.cluster, path).map(Json).ok_or(StatusCode::NOT_FOUND).into_response()
        }
        Some(_) if asked.watch => server.watch(path.to_owned(), &asked).into_response(),
        Some(_) if asked.field_selector.is_some() => Json(discovery::identity()).into_response(),
        Some(resource) => server.list(resource, &asked).into_response(),
    }
}

impl Server {
    fn list(&self, resource: &Resource, asked: &Parameters) -> Vec<u8> {
        let end = asked.limit.map_or(resource.listed, |limit| resource.listed.min(asked.offset + limit));
        let next = if end < resource.listed { end.to_string() } else { String::new() };
        let version = self.cluster.version_after(self.changes_so_far()).to_string();
        let metadata = json!({"resourceVersion": version, "continue": next});
        let Resource { api_version, kind, .. } = resource;
        let mut page =
            format!(r#"{{"kind":"{kind}List","apiVersion":"{api_version}","metadata":{metadata},"items":["#)
                .into_bytes();
        for index in asked.offset..end {
            page.extend((index > asked.offset).then_some(b','));
            resource.write_listed(index, &mut page);
        }
        page.extend(b"]}");
        page
    }

    fn changes_so_far(&self) -> u64 {
        let Load { revisions, rate, .. } = self.cluster.load;
        let due = |start: &Instant| rate.map_or(u64::MAX, |rate| (start.elapsed() * rate).as_secs());
        self.started.get().map_or(0, due).min(revisions)
    }

    fn watch(self: &Arc<Server>, path: String, asked: &Parameters) -> Body {
        let version = asked.resource_version.parse().unwrap_or(0);
        let index = self.cluster.changes_through(&self.cluster.resources[&path], version);
        self.watched.lock().map(|mut watched| watched.insert(path.clone())).ok();
        let chunks =
            futures::stream::unfold((self.clone(), path, index), |(server, path, mut index)| async move {
                let chunk = server.next_chunk(&server.cluster.resources[&path], &mut index).await;
                Some((Ok::<_, Infallible>(chunk), (server, path, index)))
            });
        let timeout = Duration::from_secs(asked.timeout_seconds.unwrap_or(3600));
        Body::from_stream(chunks.take_until(tokio::time::sleep(timeout)))
    }

    /// Waits for a resource's next change, and returns it with any others that are due.
    async fn next_chunk(&self, resource: &Resource, index: &mut u64) -> Vec<u8> {
        let (start, load) = (*self.started.wait().await, self.cluster.load);
        if resource.kind == STALL && *index < load.stalls {
            tokio::time::sleep_until((start + STALL_EVERY * *index as u32).into()).await;
            *index += 1;
            return stall(resource, *index, self.cluster.version_after(self.changes_so_far()));
        }
        let Some(first) = self.cluster.change(resource, *index) else { return std::future::pending().await };
        if load.rate.is_some() {
            tokio::time::sleep_until((start + load.due(first.number)).into()).await;
        }
        let (mut chunk, elapsed) = (Vec::with_capacity(2 * CHUNK_BYTES), start.elapsed());
        while chunk.len() < CHUNK_BYTES
            && let Some(change) =
                self.cluster.change(resource, *index).filter(|it| load.due(it.number) <= elapsed)
        {
            change.write(&mut chunk);
            *index += 1;
        }
        self.streamed_bytes.fetch_add(chunk.len() as u64, Ordering::Relaxed);
        chunk
    }
}

/// A watch event for an object that is made and stamped now.
fn stall(resource: &Resource, number: u64, version: u64) -> Vec<u8> {
    let (name, now) = (format!("stall-{number}"), objects::now());
    let metadata = json!({
        "name": name, "namespace": "stalls", "uid": name, "resourceVersion": version.to_string(),
        "creationTimestamp": now, "deletionTimestamp": now, "finalizers": ["bench.example.com/hold"],
    });
    let object = json!({"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata});
    format!("{}\n", json!({"type": "ADDED", "object": object})).into_bytes()
}
