//! The cast of the demo: operators that run in pods, hold Leases and write logs.

use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use kinquest_model::Time;
use kinquest_testkit::{Client, ControlPlane, Namespace, Object, objects, until};
use serde_json::{Value, json};

const LEASE_RENEWAL: Duration = Duration::from_secs(15);

/// Every custom kind, with its group's first label.
const KINDS: [(&str, &str); 13] = [
    ("search", "SearchCluster"),
    ("queues", "Broker"),
    ("queues", "BrokerSet"),
    ("metrics", "MetricStore"),
    ("registry", "Registry"),
    ("registry", "RegistryBackend"),
    ("edge", "Site"),
    ("edge", "Zone"),
    ("streams", "Topic"),
    ("billing", "Database"),
    ("network", "Subnet"),
    ("network", "Machine"),
    ("demo", "Probe"),
];

pub struct Stage {
    pub admin: Client,
    /// A person.
    pub oncall: Client,
    /// What deploys and tears down.
    pub pipeline: Client,
    /// What the search operator logged, as controller-runtime writes it.
    log: Mutex<Vec<Value>>,
}

/// One process of an operator.
pub struct Operator {
    pub client: Client,
    pub deployment: Value,
}

impl std::ops::Deref for Operator {
    type Target = Client;
    fn deref(&self) -> &Client {
        &self.client
    }
}

pub fn pause(seconds: f64) {
    thread::sleep(Duration::from_secs_f64(seconds));
}

fn crd(kind: &str) -> Value {
    let (group, _) = KINDS.iter().find(|(_, known)| *known == kind).expect("a kind in KINDS");
    objects::crd(&format!("{group}.example.com"), kind)
}

pub fn custom(namespace: &Namespace, kind: &str, name: &str) -> Value {
    namespace.custom(&crd(kind), name)
}

pub fn mounting(pod: Value, claims: &[&str]) -> Value {
    let volume = |claim: &&str| json!({"name": claim, "persistentVolumeClaim": {"claimName": claim}});
    pod.with(json!({"spec": {"volumes": claims.iter().map(volume).collect::<Vec<_>>()}}))
}

/// Sends a create that must fail because the name is taken, and returns the refusal.
pub fn create_in_vain(client: &Client, object: &Value) -> String {
    let refusal = client.send("POST", &object.collection_path(), Some(object)).expect_err("a conflict");
    assert_eq!(refusal.code, 409);
    refusal.message
}

impl Stage {
    /// Returns once the garbage collector, which looks for new kinds every 30 s, knows them all.
    pub fn set(plane: &ControlPlane) -> Stage {
        let admin = plane.admin();
        KINDS.iter().for_each(|(_, kind)| drop(admin.define(&crd(kind))));
        let default = Namespace::named("default");
        let owner = admin.create(&default.config_map("probe"));
        let probe = admin.create(&custom(&default, "Probe", "probe").owned_by(&owner));
        admin.delete(&owner);
        admin.wait_gone(&probe);
        let pipeline = admin.controller("ci", "pipeline").with_user_agent("kubectl/v1.34.3 (linux/amd64)");
        Stage { oncall: admin.person("oncall@example.com"), pipeline, admin, log: Mutex::default() }
    }

    pub fn namespace(&self, name: &str) -> Namespace {
        let namespace = Namespace::named(name);
        self.pipeline.create(&namespace.itself());
        until("its service account", || self.admin.get(&namespace.service_account("default")));
        namespace
    }

    /// Installs `image` in `AREA-system`, under the account `AREA-operator`. It renews a Lease until its pod goes.
    pub fn operator(&self, area: &str, image: &str) -> Operator {
        let (home, account) = (Namespace::named(&format!("{area}-system")), format!("{area}-operator"));
        self.admin.controller(&home.name, &account);
        let name = image.split(':').next().unwrap_or(image);
        let container = json!({"name": "manager", "image": format!("example.com/{image}")});
        let template = json!({"spec": {"serviceAccountName": account, "containers": [container]}});
        let deployment =
            self.pipeline.create(&home.deployment(name, 1).with(json!({"spec": {"template": template}})));
        let is_its_pod =
            |pod: &Value| pod["metadata"]["labels"]["app"] == name && pod["status"]["phase"] == "Running";
        let pod = until("the operator's pod", || {
            self.admin.list("v1", "Pod", &home.name).into_iter().find(is_its_pod)
        });
        let client = self.admin.process_in(&pod);
        let (leader, lease) = (client.clone(), client.create(&home.lease(name)));
        thread::spawn(move || {
            pause(LEASE_RENEWAL.as_secs_f64());
            while leader.send("PATCH", &lease.path(), Some(&home.lease(lease.name()))).is_ok() {
                pause(LEASE_RENEWAL.as_secs_f64());
            }
        });
        Operator { client, deployment }
    }

    /// Logs one line of a reconcile of `subject`.
    pub fn log(&self, controller: &str, subject: &Value, fields: Value) {
        let id = format!("{:032x}", rand::random::<u128>());
        let line = json!({
            "level": "info",
            "ts": Time::now(),
            "controller": controller,
            "controllerKind": subject["kind"],
            subject["kind"].as_str().unwrap_or_default(): {"name": subject.name(), "namespace": subject.namespace()},
            "namespace": subject.namespace(),
            "name": subject.name(),
            "reconcileID": format!("{}-{}-{}-{}-{}", &id[..8], &id[8..12], &id[12..16], &id[16..20], &id[20..]),
        });
        self.log.lock().expect("the log").push(line.with(fields));
    }

    pub fn log_text(&self) -> String {
        self.log.lock().expect("the log").iter().map(|line| format!("{line}\n")).collect()
    }
}
