//! What happens on the control plane while it is recorded: one incident, then rollouts.
//!
//! The real controllers make and delete the ReplicaSets, Pods, EndpointSlices and Events. Everything that
//! is to be multiplied has [`MARK`] in its name.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::sync::mpsc;

use anyhow::Result;
use kinquest_testkit::{Client, ControlPlane, NODE, Namespace, Object, objects, until};
use serde_json::{Value, json};

use super::template::MARK;

pub const GROUP: &str = "bench.example.com";
pub const FINALIZER: &str = "bench.example.com/cleanup";
/// The arguments that name the object of the incident.
pub const STUCK: [&str; 3] = ["secret/ledger-credentials", "-n", "billing"];
pub const CULPRIT: &str = "system:serviceaccount:operators:janitor";

const APPS: usize = 20;
const REPLICAS: usize = 5;
const ROLLOUTS: usize = 4;
const HOST: &str = "192.0.2.10";
const WATCHED: [&str; 10] = [
    "/api/v1/configmaps",
    "/api/v1/endpoints",
    "/api/v1/events",
    "/api/v1/namespaces",
    "/api/v1/pods",
    "/api/v1/services",
    "/apis/apps/v1/deployments",
    "/apis/apps/v1/replicasets",
    "/apis/discovery.k8s.io/v1/endpointslices",
    "/apis/bench.example.com/v1/caches",
];

/// Writes the watch events and the audit log to these files.
pub fn record(watch: &Path, audit: &Path) -> Result<()> {
    let plane = ControlPlane::builder().controllers().kubelet().start();
    let admin = plane.admin();
    let crd = admin.define(&objects::crd(GROUP, "Cache"));
    let (sender, seen) = mpsc::channel();
    for path in WATCHED {
        let (mut events, sender) = (admin.watch(path), sender.clone());
        std::thread::spawn(move || events.try_for_each(|event| sender.send(event.to_string())));
    }
    let operator = start_operator(&admin);
    incident(&admin, &operator, &crd);

    let shop = Namespace::named(&format!("shop-{MARK}"));
    let deployer = admin.controller("operators", "deployer");
    admin.create(&shop.itself());
    for rollout in 0..ROLLOUTS {
        let caches: Vec<_> = (0..APPS).map(|app| release(&deployer, &operator, &shop, &crd, app)).collect();
        start_containers(&admin, &shop, rollout);
        for cache in caches {
            deployer.delete(&cache);
            operator.set_finalizers(&cache, &[]);
        }
    }
    plane.flush_audit_log();
    fs::copy(plane.audit_log(), audit)?;
    let draft = watch.with_extension("draft");
    let mut file = fs::File::create(&draft)?;
    seen.try_iter().try_for_each(|line| file.write_all((line + "\n").as_bytes()))?;
    Ok(fs::rename(draft, watch)?)
}

fn start_operator(admin: &Client) -> Client {
    admin.controller("operators", "caches");
    let account = json!({"spec": {"template": {"spec": {"serviceAccountName": "caches"}}}});
    admin.create(&Namespace::named("operators").deployment("caches", 1).with(account));
    admin.process_in(&admin.wait_running("operators", 1)[0])
}

/// A Secret and five Caches that stay Terminating.
fn incident(admin: &Client, operator: &Client, crd: &Value) {
    let billing = Namespace::named("billing");
    admin.create(&billing.itself());
    let ledger = admin.create(&billing.custom(crd, "ledger"));
    let secret =
        billing.secret("ledger-credentials", &hex(32)).with_finalizers(&[FINALIZER]).owned_by(&ledger);
    operator.create(&secret);
    admin.controller("operators", "janitor").delete(&secret);
    for _ in 0..10 {
        assert!(operator.send("POST", &secret.collection_path(), Some(&secret)).is_err());
    }
    admin.create(&billing.event(&ledger, "ReconcileFailed", "the Secret is being deleted"));
    for number in 0..5 {
        let cache = admin.create(&billing.custom(crd, &format!("invoices-{number}")));
        operator.set_finalizers(&cache, &[FINALIZER]);
        admin.person("oncall@example.com").delete(&cache);
    }
}

/// Applies a new version of an application, and returns the Cache that was made for it.
fn release(deployer: &Client, operator: &Client, shop: &Namespace, crd: &Value, app: usize) -> Value {
    let name = format!("app{app}-{MARK}");
    let settings = json!({"data": {"release": hex(40), "flags.yaml": format!("salt: {}\n", hex(64))}});
    deployer.apply(&shop.config_map(&name).with(settings));
    let service = json!({"spec": {"selector": {"app": name}, "ports": [{"name": "http", "port": 8080}]}});
    deployer.apply(&shop.object("v1", "Service", &name).with(service));
    let pod = json!({"containers": [container("server", &name), container("sidecar", &name)]});
    let deployment =
        shop.deployment(&name, REPLICAS as u32).with(json!({"spec": {"template": {"spec": pod}}}));
    deployer.apply(&deployment);
    let cache = deployer.create(&shop.custom(crd, &format!("{name}-{}", hex(6))));
    operator.set_finalizers(&cache, &[FINALIZER]);
    operator.patch_status(&cache, json!({"conditions": [{"type": "Ready", "status": "True"}]}))
}

fn container(name: &str, app: &str) -> Value {
    let variables = ["BUILD", "COMMIT", "TRACE_SALT", "SHARD", "TENANT", "QUEUE"];
    json!({
        "name": name,
        "image": format!("example.com/shop/{name}:{}", hex(12)),
        "env": variables.map(|name| json!({"name": name, "value": hex(16)})),
        "envFrom": [{"configMapRef": {"name": app}}],
        "resources": {"requests": {"cpu": "20m", "memory": "32Mi"}, "limits": {"memory": "128Mi"}},
        "startupProbe": {"tcpSocket": {"port": 8080}},
        "readinessProbe": {"httpGet": {"path": "/healthz", "port": 8080}},
    })
}

/// Adds the statuses that a kubelet reports to each new pod, until every Deployment has rolled out.
fn start_containers(admin: &Client, shop: &Namespace, rollout: usize) {
    let kubelet = admin.person(&format!("system:node:{NODE}")).with_user_agent("kubelet/v1 (linux/amd64)");
    let has_rolled_out = |deployment: &Value| {
        let status = &deployment["status"];
        status["observedGeneration"] == rollout + 1 && status["updatedReplicas"] == REPLICAS
    };
    let mut is_done = false;
    while !is_done {
        until("the rollout to go on", || {
            let pods = admin.list("v1", "Pod", &shop.name);
            let is_new =
                |pod: &&Value| pod["status"]["phase"] == "Running" && pod["status"]["podIP"].is_null();
            let started = pods.iter().filter(is_new).map(|pod| report_containers(&kubelet, pod)).count();
            is_done = pods.len() == APPS * REPLICAS
                && pods.iter().all(|pod| pod["status"]["podIP"].is_string())
                && admin.list("apps/v1", "Deployment", &shop.name).iter().all(has_rolled_out);
            is_done || started > 0
        });
    }
}

/// With the fields that a kubelet of 1.34 sends: once when the containers start, and again when they are ready.
fn report_containers(kubelet: &Client, pod: &Value) {
    let address = format!("10.244.{}.{}", rand::random::<u8>(), rand::random_range(1..255));
    let containers = pod["spec"]["containers"].as_array().into_iter().flatten();
    let containers: Vec<_> = containers.map(|it| (it, format!("containerd://{}", hex(64)))).collect();
    for is_ready in [false, true] {
        let status = |(container, id): &(&Value, String)| {
            json!({
                "name": container["name"], "image": container["image"], "imageID": container["image"],
                "containerID": id, "ready": is_ready, "started": is_ready, "restartCount": 0,
                "state": {"running": {"startedAt": objects::now()}},
                "resources": container["resources"], "allocatedResources": container["resources"]["requests"],
                "volumeMounts": container["volumeMounts"], "user": {"linux": {"uid": 0, "gid": 0}},
            })
        };
        let condition = |kind: &str| {
            let holds = is_ready || !kind.ends_with("Ready");
            json!({"type": kind, "status": if holds { "True" } else { "False" }, "lastTransitionTime": objects::now()})
        };
        let kinds = ["PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"];
        let patch = json!({"status": {
            "conditions": kinds.map(condition), "containerStatuses": containers.iter().map(status).collect::<Value>(),
            "podIP": address, "podIPs": [{"ip": address}], "hostIP": HOST, "hostIPs": [{"ip": HOST}],
        }});
        // The pod may be gone by now.
        let _ = kubelet.send("PATCH", &(pod.path() + "/status"), Some(&patch));
    }
}

fn hex(digits: usize) -> String {
    (0..digits).filter_map(|_| char::from_digit(rand::random_range(0..16), 16)).collect()
}
