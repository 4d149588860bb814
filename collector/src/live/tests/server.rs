//! A small API server in memory, whose every stream can be broken on cue.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::channel::mpsc::{UnboundedSender, unbounded};
use futures::{StreamExt, stream};
use kinquest_model::GroupResource;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::live::api::{Api, Body, Failure};

pub fn status(code: u16) -> Failure {
    Failure::Status { code, message: String::new(), retry_after: Duration::ZERO }
}

pub fn refused() -> Failure {
    Failure::Transport("refused".into())
}

#[derive(Default)]
pub struct Server(pub Mutex<State>);

#[derive(Default)]
pub struct State {
    pub cluster_uid: String,
    /// `RESOURCE[.GROUP]`; every one is namespaced and served as `v1`.
    pub served: BTreeSet<String>,
    pub stale_groups: BTreeSet<String>,
    pub aggregated: bool,
    pub version: u64,
    /// A watch from before this gets a 410 in its stream.
    pub compacted: u64,
    pub objects: BTreeMap<(String, String), Value>,
    pub events: Vec<(String, u64, Value)>,
    /// Requests whose path contains the text fail, that many times.
    pub faults: Vec<(&'static str, Failure, u32)>,
    /// The next list whose path contains the text is cut off in the middle.
    pub cut_list: Option<&'static str>,
    pub page_size: usize,
    /// Resources whose lists have no `resourceVersion`.
    pub unversioned: BTreeSet<String>,
    /// Cuts a watch that has been idle for so long, and if so set with an error.
    pub balancer: Option<(Duration, bool)>,
    pub requests: Vec<String>,
    watchers: Vec<Watcher>,
}

struct Watcher {
    resource: String,
    after: u64,
    sender: UnboundedSender<Result<Bytes, Failure>>,
    /// Set, it never delivers again, and not even its timeout ends it.
    hung: std::sync::Arc<std::sync::atomic::AtomicBool>,
}

impl State {
    /// Creates or updates an object.
    pub fn put(&mut self, resource: &str, name: &str, mut object: Value) {
        self.version += 1;
        let key = (resource.to_owned(), name.to_owned());
        let before = self.objects.get(&key).map(|it| it["metadata"]["uid"].clone());
        let kind = if before.is_some() { "MODIFIED" } else { "ADDED" };
        let uid = before.unwrap_or_else(|| json!(format!("uid-{}", self.version)));
        object["metadata"] =
            json!({"name": name, "namespace": "ns", "uid": uid, "resourceVersion": self.version.to_string()});
        self.objects.insert(key, object.clone());
        self.publish(resource, kind, object);
    }

    pub fn delete(&mut self, resource: &str, name: &str) {
        self.version += 1;
        let mut object = self.objects.remove(&(resource.to_owned(), name.to_owned())).unwrap();
        object["metadata"]["resourceVersion"] = json!(self.version.to_string());
        self.publish(resource, "DELETED", object);
    }

    fn publish(&mut self, resource: &str, kind: &str, object: Value) {
        let event = json!({"type": kind, "object": object});
        self.events.push((resource.to_owned(), self.version, event.clone()));
        self.send(resource, &format!("{event}\n"));
    }

    pub fn bookmark(&mut self, resource: &str) {
        let object = json!({"metadata": {"resourceVersion": self.version.to_string()}});
        self.send(resource, &format!("{}\n", json!({"type": "BOOKMARK", "object": object})));
    }

    pub fn send(&mut self, resource: &str, text: &str) {
        let is_open = |it: &&Watcher| it.resource == resource && it.after <= self.version && !it.is_hung();
        for watcher in self.watchers.iter().filter(is_open) {
            let _ = watcher.sender.unbounded_send(Ok(text.to_owned().into()));
        }
    }

    /// The end of a body cannot overtake the events before it, so a watch that has hung breaks instead.
    pub fn close_watches(&mut self) {
        for watcher in self.watchers.drain(..) {
            if watcher.is_hung() {
                drop(watcher.sender.unbounded_send(Err(refused())));
            }
            watcher.sender.close_channel();
        }
    }

    pub fn reset_watches(&mut self) {
        self.watchers.drain(..).for_each(|watcher| drop(watcher.sender.unbounded_send(Err(refused()))));
    }

    pub fn hang_watches(&mut self) {
        self.watchers.iter().for_each(|it| it.hung.store(true, std::sync::atomic::Ordering::Relaxed));
    }

    /// Breaks every watch, and refuses every request until the faults are cleared.
    pub fn go_down(&mut self) {
        self.faults.push(("/", refused(), u32::MAX));
        self.reset_watches();
    }

    pub fn compact(&mut self) {
        self.version += 1;
        self.compacted = self.version;
    }

    pub fn count_requests(&self, text: &str) -> usize {
        self.requests.iter().filter(|path| path.contains(text)).count()
    }

    fn entries(&self, group: &str) -> Vec<Value> {
        let entry = |name: GroupResource| {
            let (verbs, name) = (["list", "watch"], name.resource);
            match self.aggregated {
                true => {
                    json!({"resource": name, "responseKind": {"kind": "Thing"}, "scope": "Namespaced", "verbs": verbs})
                }
                false => json!({"name": name, "kind": "Thing", "namespaced": true, "verbs": verbs}),
            }
        };
        self.served.iter().map(|name| split(name)).filter(|name| name.group == group).map(entry).collect()
    }

    fn index(&self, core: bool) -> Value {
        let groups: BTreeSet<String> = self.served.iter().map(|name| split(name).group).collect();
        let groups = groups.iter().filter(|group| group.is_empty() == core);
        let aggregate = |group: &String| {
            let version = match self.stale_groups.contains(group) {
                true => json!({"version": "v1", "freshness": "Stale"}),
                false => json!({"version": "v1", "freshness": "Current", "resources": self.entries(group)}),
            };
            json!({"metadata": {"name": group}, "versions": [version]})
        };
        match (self.aggregated, core) {
            (true, _) => json!({"items": groups.map(aggregate).collect::<Vec<_>>()}),
            (false, true) => json!({"versions": ["v1"]}),
            (false, false) => {
                json!({"groups": groups.map(|it| json!({"name": it, "versions": [{"version": "v1"}]})).collect::<Vec<_>>()})
            }
        }
    }

    fn list(&self, resource: &str, query: &BTreeMap<String, String>) -> Value {
        let start = query.get("continue").map_or(0, |token| token.parse().unwrap());
        let size = query["limit"].parse::<usize>().unwrap().min(self.page_size);
        let all: Vec<_> =
            self.objects.iter().filter(|(key, _)| key.0 == resource).map(|(_, it)| it).collect();
        let next = if start + size < all.len() { (start + size).to_string() } else { String::new() };
        let items: Vec<_> = all.into_iter().skip(start).take(size).collect();
        let mut list = json!({"items": items, "metadata": {"continue": next}});
        if !self.unversioned.contains(resource) {
            list["metadata"]["resourceVersion"] = json!(self.version.to_string());
        }
        list
    }

    fn watch(&mut self, resource: &str, query: &BTreeMap<String, String>) -> Body {
        let after: u64 = query["resourceVersion"].parse().unwrap();
        if after < self.compacted {
            return once(format!("{}\n", json!({"type": "ERROR", "object": {"code": 410}})));
        }
        let (sender, receiver) = unbounded();
        for (_, _, event) in
            self.events.iter().filter(|(own, version, _)| own == resource && *version > after)
        {
            sender.unbounded_send(Ok(format!("{event}\n").into())).unwrap();
        }
        let watcher = Watcher { resource: resource.to_owned(), after, sender, hung: Default::default() };
        let (hung, seconds) = (watcher.hung.clone(), query["timeoutSeconds"].parse().unwrap());
        self.watchers.push(watcher);
        let timeout = async move {
            tokio::time::sleep(Duration::from_secs(seconds)).await;
            if hung.load(std::sync::atomic::Ordering::Relaxed) {
                std::future::pending::<()>().await;
            }
        };
        let body = receiver.take_until(timeout).boxed();
        let Some((idle, resets)) = self.balancer else { return body };
        let relay = move |mut body: Body| async move {
            let chunk = tokio::time::timeout(idle, body.next()).await;
            Some((chunk.unwrap_or(resets.then(|| Err(refused())))?, body))
        };
        stream::unfold(body, relay).boxed()
    }
}

impl Watcher {
    fn is_hung(&self) -> bool {
        self.hung.load(std::sync::atomic::Ordering::Relaxed)
    }
}

/// Unlike [`GroupResource::named`], this keeps the two groups of Events apart.
fn split(name: &str) -> GroupResource {
    let (resource, group) = name.split_once('.').unwrap_or((name, ""));
    GroupResource { group: group.into(), resource: resource.into() }
}

fn once(text: String) -> Body {
    stream::iter([Ok(Bytes::from(text))]).boxed()
}

#[async_trait]
impl Api for Server {
    async fn get(&self, target: &str, _: &str) -> Result<Body, Failure> {
        let mut state = self.0.lock();
        state.requests.push(target.to_owned());
        if let Some((_, failure, left)) = state.faults.iter_mut().find(|it| it.2 > 0 && target.contains(it.0))
        {
            *left -= 1;
            return Err(failure.clone());
        }
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let query: BTreeMap<String, String> = form_urlencoded::parse(query.as_bytes()).into_owned().collect();
        let parts: Vec<&str> = path.split('/').skip(1).collect();
        let (group, rest) = match parts[..] {
            ["version"] => return Ok(once(json!({"gitVersion": "v1.34.0"}).to_string())),
            [root] => return Ok(once(state.index(root == "api").to_string())),
            ["api", ..] => ("", &parts[2..]),
            _ => (parts[1], &parts[3..]),
        };
        let Some(resource) =
            rest.last().map(|last| format!("{last}.{group}").trim_end_matches('.').to_owned())
        else {
            let resources = json!({"resources": state.entries(group)}).to_string();
            return if state.stale_groups.contains(group) { Err(status(503)) } else { Ok(once(resources)) };
        };
        if let Some(name) = query.get("fieldSelector").and_then(|it| it.strip_prefix("metadata.name=")) {
            let system = json!({"metadata": {"name": "kube-system", "uid": state.cluster_uid}});
            let found = state.objects.get(&(resource, name.to_owned())).unwrap_or(&system);
            return Ok(once(json!({"items": [found]}).to_string()));
        }
        if !state.served.contains(&resource) {
            return Err(status(404));
        }
        if query.contains_key("watch") {
            return Ok(state.watch(&resource, &query));
        }
        let mut list = state.list(&resource, &query).to_string();
        if state.cut_list.take_if(|text| target.contains(*text)).is_some() {
            list.truncate(list.len() / 2);
        }
        Ok(once(list))
    }
}
