//! As much of an API server as it takes to write a believable audit log, with bodies.

use chrono::{DateTime, SecondsFormat, TimeDelta, Utc};
use kinquest_testkit::{Namespace, Object};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

pub const API_SERVER: &str = "system:apiserver";

const START: i64 = 1_780_000_000;
const REQUEST: TimeDelta = TimeDelta::milliseconds(3);
const RENEWAL: TimeDelta = TimeDelta::seconds(10);

pub struct Api {
    pub log: Vec<u8>,
    random: StdRng,
    clock: DateTime<Utc>,
    version: u64,
}

/// One request and its outcome. `about` need only say what is addressed.
struct Call<'a> {
    user: &'a str,
    verb: &'a str,
    about: &'a Value,
    subresource: Option<&'a str>,
    sent: Option<Value>,
    reply: Option<&'a Value>,
}

impl<'a> Call<'a> {
    fn new(user: &'a str, verb: &'a str, about: &'a Value) -> Call<'a> {
        Call { user, verb, about, subresource: None, sent: None, reply: Some(about) }
    }
}

impl Api {
    pub fn new() -> Api {
        let clock = DateTime::UNIX_EPOCH + TimeDelta::seconds(START);
        Api { log: Vec::new(), random: StdRng::seed_from_u64(0), clock, version: 0 }
    }

    pub fn create(&mut self, user: &str, object: Value) -> Value {
        let born = json!({"metadata": {"uid": self.uid(), "creationTimestamp": self.second()}});
        let mut object = object.with(born);
        self.revise(&mut object, &json!({}));
        self.record(Call::new(user, "create", &object));
        object
    }

    pub fn patch(&mut self, user: &str, object: &mut Value, patch: Value) {
        self.revise(object, &patch);
        self.record(Call { sent: Some(patch), ..Call::new(user, "patch", object) });
    }

    pub fn update(&mut self, user: &str, object: &mut Value, change: Value) {
        self.revise(object, &change);
        let subresource = change.get("status").map(|_| "status");
        self.record(Call { subresource, ..Call::new(user, "update", object) });
    }

    pub fn refuse_patch(&mut self, user: &str, object: &Value, message: &str) {
        let reply = status("Failure").with(json!({"reason": "Forbidden", "message": message, "code": 403}));
        self.record(Call { reply: Some(&reply), ..Call::new(user, "patch", object) });
    }

    pub fn delete(&mut self, user: &str, object: &mut Value) {
        self.delete_with("Background", user, object);
    }

    /// For an object with no finalizer of its own.
    pub fn delete_in_foreground(&mut self, user: &str, object: &mut Value) {
        object["metadata"]["finalizers"] = json!(["foregroundDeletion"]);
        self.delete_with("Foreground", user, object);
    }

    /// The objects are of one kind and one namespace.
    pub fn delete_collection(&mut self, user: &str, objects: &mut [Value]) {
        objects.iter_mut().for_each(|object| self.stamp_if_held(object));
        let Some(first) = objects.first() else { return };
        let kind = format!("{}List", first["kind"].as_str().unwrap_or_default());
        let list = json!({"kind": kind, "apiVersion": first["apiVersion"], "metadata": {}, "items": objects});
        self.record(Call { reply: Some(&list), ..Call::new(user, "deletecollection", first) });
    }

    pub fn pause(&mut self, milliseconds: i64) {
        self.clock += TimeDelta::milliseconds(milliseconds);
    }

    /// Only the server's own Lease is renewed, which shows that the log has no gap.
    pub fn idle(&mut self, minutes: i64) {
        let lease = Namespace::named("kube-system").object("coordination.k8s.io/v1", "Lease", "apiserver");
        let end = self.clock + TimeDelta::minutes(minutes);
        while self.clock < end {
            self.clock += RENEWAL;
            self.record(Call { reply: None, ..Call::new(API_SERVER, "update", &lease) });
        }
    }

    pub fn instant(&self) -> String {
        self.clock.to_rfc3339_opts(SecondsFormat::Micros, true)
    }

    /// 32 digits.
    pub fn hex(&mut self) -> String {
        format!("{:032x}", self.random.random::<u128>())
    }

    fn uid(&mut self) -> String {
        let hex = self.hex();
        [0..8, 8..12, 12..16, 16..20, 20..32].map(|part| &hex[part]).join("-")
    }

    fn second(&self) -> String {
        self.clock.to_rfc3339_opts(SecondsFormat::Secs, true)
    }

    fn revise(&mut self, object: &mut Value, change: &Value) {
        self.version += 1;
        *object = object.take().with(change.clone());
        object["metadata"]["resourceVersion"] = self.version.to_string().into();
    }

    fn stamp_if_held(&mut self, object: &mut Value) {
        if [&object["metadata"], &object["spec"]].iter().any(|part| part["finalizers"][0].is_string()) {
            let stamp = json!({"deletionTimestamp": self.second(), "deletionGracePeriodSeconds": 0});
            self.revise(object, &json!({"metadata": stamp}));
        }
    }

    fn delete_with(&mut self, policy: &str, user: &str, object: &mut Value) {
        self.stamp_if_held(object);
        let gone = status("Success").with(json!({"details": {"name": object.name(), "uid": object.uid()}}));
        let sent = Some(json!({"kind": "DeleteOptions", "apiVersion": "v1", "propagationPolicy": policy}));
        let reply = Some(if object.is_stamped() { &*object } else { &gone });
        self.record(Call { sent, reply, ..Call::new(user, "delete", object) });
    }

    fn record(&mut self, Call { user, verb, about, subresource, sent, reply }: Call) {
        let collection = about.collection_path();
        let uri = match (verb, subresource) {
            ("create" | "deletecollection", _) => collection.clone(),
            (_, None) => about.path(),
            (_, Some(subresource)) => format!("{}/{subresource}", about.path()),
        };
        let group = about["apiVersion"].as_str().and_then(|it| it.split_once('/')).map(|(group, _)| group);
        let target = json!({"resource": collection.rsplit('/').next(), "apiVersion": "v1"}).with(json!({
            "apiGroup": group,
            "namespace": about["metadata"]["namespace"],
            "name": (verb != "deletecollection").then(|| about.name()),
            "subresource": subresource,
        }));
        let success = json!({"metadata": {}, "code": if verb == "create" { 201 } else { 200 }});
        let program = user.rsplit_once(':').map_or("kubectl", |(_, account)| account);
        let received = self.instant();
        self.clock += REQUEST;
        let mut event = json!({
            "kind": "Event", "apiVersion": "audit.k8s.io/v1",
            "level": if reply.is_some() { "RequestResponse" } else { "Metadata" },
            "auditID": self.uid(), "stage": "ResponseComplete", "requestURI": uri, "verb": verb,
            "user": {"username": user, "groups": ["system:authenticated"]},
            "sourceIPs": ["192.0.2.20"], "userAgent": format!("{program}/v1 (linux/amd64)"),
            "objectRef": target,
            "responseStatus": reply.filter(|reply| reply["status"] == "Failure").unwrap_or(&success),
            "requestReceivedTimestamp": received, "stageTimestamp": self.instant(),
        });
        for (field, body) in [("requestObject", sent), ("responseObject", reply.cloned())] {
            body.into_iter().for_each(|body| event[field] = body);
        }
        self.pause(2);
        serde_json::to_writer(&mut self.log, &event).expect("writing to memory");
        self.log.push(b'\n');
    }
}

fn status(outcome: &str) -> Value {
    json!({"kind": "Status", "apiVersion": "v1", "status": outcome})
}
