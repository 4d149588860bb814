//! What goes wrong in the demo. The control plane and its controllers are real; the operators are played here.

use kinquest_testkit::{NODE, Object, until};
use serde_json::{Value, json};

use crate::stage::{Stage, create_in_vain, custom, mounting, pause};

/// The value of every Secret. It must not be found in the recording.
pub const PASSWORD: &str = "made-up-for-the-demo";

pub const ALL: [fn(&Stage); 10] = [
    restore_deletes_a_live_secret,
    cloned_claim_wakes_nobody,
    claim_is_never_replaced,
    teardown_leaves_a_key_behind,
    zone_outlives_its_credentials,
    operator_is_uninstalled_first,
    role_binding_is_removed_first,
    subnet_is_still_in_use,
    autoscaler_and_sync_tool_fight,
    shop_has_an_ordinary_day,
];

fn on_the_node(pod: Value) -> Value {
    pod.with(json!({"spec": {"nodeName": NODE}}))
}

/// Two Deployments share one service account, and one deletes what the other has just made.
fn restore_deletes_a_live_secret(stage: &Stage) {
    const FINALIZER: &str = "search.example.com/protect";
    let operator = stage.operator("search", "search-operator:2.4.1");
    let restorer = stage.operator("search", "snapshot-restorer:0.9.0");
    let search = stage.namespace("search");
    let cluster = stage.pipeline.create(&custom(&search, "SearchCluster", "catalog"));
    operator.set_finalizers(&cluster, &[FINALIZER]);
    let wanted = search.secret("catalog-admin", PASSWORD);
    let secret = operator.create(&wanted.clone().owned_by(&cluster).with_finalizers(&[FINALIZER]));
    let claims = ["index-catalog-0", "index-catalog-1"]
        .map(|name| operator.create(&search.claim(name).owned_by(&cluster)));
    operator.patch_status(&cluster, json!({"phase": "Restoring"}));
    pause(2.0);
    let named = json!({"name": secret.name(), "namespace": secret.namespace()});
    stage.log(
        "restore",
        &cluster,
        json!({"msg": "Replacing credentials with the snapshot's", "Secret": named}),
    );
    restorer.delete(&secret);
    for attempt in 0..12 {
        let refusal = create_in_vain(&restorer, &wanted);
        stage.log(
            "restore",
            &cluster,
            json!({"level": "error", "msg": "Reconciler error", "error": refusal}),
        );
        if let Some(claim) = claims.get(attempt) {
            restorer.create(&search.event(claim, "RestoreFailed", &refusal));
        }
        pause(f64::min(0.2 * 2f64.powi(attempt as i32), 20.0));
    }
}

/// The operator waits for a claim whose removal it is not told of, because the claim has no owner.
fn cloned_claim_wakes_nobody(stage: &Stage) {
    const FINALIZER: &str = "queues.example.com/drain";
    let operator = stage.operator("queues", "queues-operator:1.12.0");
    let cloner = stage.operator("backup", "volume-cloner:3.1.0");
    let queues = stage.namespace("queues");
    let provision = |name: &str, cloned: bool| {
        let labelled = |object: Value| object.with_label("queues.example.com/broker", name);
        let broker = stage.pipeline.create(&custom(&queues, "Broker", name));
        operator.set_finalizers(&broker, &[FINALIZER]);
        let set = custom(&queues, "BrokerSet", &format!("{name}-nodes")).owned_by(&broker);
        let set = operator.create(&labelled(set).with_finalizers(&[FINALIZER]));
        let claim = labelled(queues.claim(&format!("spool-{name}-0")))
            .with_label("queues.example.com/set", set.name());
        let claim = if cloned { cloner.create(&claim) } else { operator.create(&claim.owned_by(&set)) };
        let pod = mounting(queues.pod(&format!("{name}-0")), &[claim.name()]).owned_by(&set);
        let pod = operator.create(&on_the_node(labelled(pod)));
        [broker, set, pod, claim]
    };
    provision("orders", false);
    let [broker, set, pod, claim] = provision("replay", true);
    pause(6.0);
    stage.pipeline.delete(&broker);
    for child in [set, pod, claim] {
        pause(0.3);
        operator.delete(&child);
    }
}

/// A create meets the old claim while it is terminating, and the operator takes that for success.
fn claim_is_never_replaced(stage: &Stage) {
    let operator = stage.operator("metrics", "metrics-operator:0.31.2");
    let metrics = stage.namespace("metrics");
    let store = stage.pipeline.create(&custom(&metrics, "MetricStore", "longterm"));
    let wanted = ["longterm-blocks", "longterm-journal"].map(|name| metrics.claim(name).owned_by(&store));
    let [blocks, journal] = [0, 1].map(|number| operator.create(&wanted[number]));
    let compactor = operator.create(&on_the_node(mounting(metrics.pod("compactor"), &[journal.name()])));
    pause(8.0);
    stage.oncall.delete(&blocks);
    stage.oncall.delete(&journal);
    stage.admin.wait_gone(&blocks);
    operator.create(&wanted[0]);
    create_in_vain(&operator, &wanted[1]);
    operator.create(&mounting(metrics.pod("longterm-0"), &[blocks.name(), journal.name()]).owned_by(&store));
    pause(3.0);
    operator.delete(&compactor);
}

/// One controller cleans up while another still reconciles.
fn teardown_leaves_a_key_behind(stage: &Stage) {
    let [keys, blobs] = ["registry.example.com/delete-keys", "registry.example.com/delete-blobs"];
    let operator = stage.operator("registry", "registry-operator:5.0.3");
    let images = stage.namespace("images");
    let registry = stage.pipeline.create(&custom(&images, "Registry", "mirror"));
    operator.set_finalizers(&registry, &[keys, blobs]);
    let backend = custom(&images, "RegistryBackend", "mirror").owned_by(&registry);
    let backend = operator.create(&backend.with_finalizers(&[blobs]));
    let key = images.secret("mirror-signing-key", PASSWORD).with_label("registry.example.com/name", "mirror");
    operator.create(&key);
    pause(7.0);
    stage.pipeline.delete(&registry);
    operator.delete(&key);
    operator.set_finalizers(&registry, &[blobs]);
    pause(0.4);
    operator.create(&key);
    pause(2.0);
    operator.delete(&backend);
    operator.set_finalizers(&backend, &[]);
    operator.set_finalizers(&registry, &[]);
}

/// A teardown script deletes the credentials that a cleanup needs.
fn zone_outlives_its_credentials(stage: &Stage) {
    const FINALIZER: &str = "edge.example.com/release";
    let operator = stage.operator("edge", "edge-operator:1.7.4");
    let edge = stage.namespace("edge");
    let credentials = stage.pipeline.create(&edge.secret("dns-credentials", PASSWORD));
    let site = stage.pipeline.create(&custom(&edge, "Site", "lisbon"));
    operator.set_finalizers(&site, &[FINALIZER]);
    let zone = custom(&edge, "Zone", "lisbon-public")
        .with(json!({"spec": {"secretRef": {"name": credentials.name()}}}));
    let zone = operator.create(&zone.owned_by(&site).with_finalizers(&[FINALIZER]));
    pause(9.0);
    stage.pipeline.delete(&site);
    stage.pipeline.delete(&credentials);
    pause(0.3);
    operator.delete(&zone);
    let message = format!("cannot delete records: Secret \"{}\" not found", credentials.name());
    for _ in 0..5 {
        let condition = json!({
            "type": "Ready", "status": "False", "reason": "DeleteFailed", "message": message,
            "lastProbeTime": kinquest_testkit::objects::now(),
        });
        operator.patch_status(&zone, json!({"conditions": [condition]}));
        pause(28.0);
    }
}

/// A namespace hangs on forty objects whose operator has gone, and three more will hang next.
fn operator_is_uninstalled_first(stage: &Stage) {
    let operator = stage.operator("streams", "topic-operator:0.8.5");
    let (preview, staging) = (stage.namespace("preview"), stage.namespace("staging"));
    for (namespace, count) in [(&preview, 40), (&staging, 3)] {
        for number in 0..count {
            let topic = stage.pipeline.create(&custom(namespace, "Topic", &format!("clicks-{number:02}")));
            operator.set_finalizers(&topic, &["streams.example.com/delete-topic"]);
        }
    }
    pause(3.0);
    stage.oncall.delete(&operator.deployment);
    pause(5.0);
    stage.pipeline.delete(&preview.itself());
}

/// The operator is running, and is no longer allowed to finish.
fn role_binding_is_removed_first(stage: &Stage) {
    let operator = stage.operator("billing", "database-operator:4.2.0");
    let billing = stage.namespace("billing");
    let database = stage.pipeline.create(&custom(&billing, "Database", "invoices"));
    operator.set_finalizers(&database, &["billing.example.com/drop"]);
    pause(5.0);
    let bindings = stage.admin.list("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "");
    stage
        .pipeline
        .delete(bindings.iter().find(|binding| binding.name().contains("billing")).expect("its binding"));
    until("its access to end", || operator.send("GET", &database.path(), None).is_err());
    stage.pipeline.delete(&database);
    for wait in [1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0, 0.0] {
        let release = json!({"metadata": {"finalizers": null}});
        operator.send("PATCH", &database.path(), Some(&release)).expect_err("a refusal");
        pause(wait);
    }
}

/// A teardown deletes the machines that it made, and a subnet waits for one that somebody else put there.
fn subnet_is_still_in_use(stage: &Stage) {
    let operator = stage.operator("network", "network-operator:3.6.0");
    let builds = stage.namespace("builds");
    let subnet = stage.pipeline.create(&custom(&builds, "Subnet", "runners"));
    operator.set_finalizers(&subnet, &["network.example.com/release-range"]);
    let machine =
        |name| custom(&builds, "Machine", name).with(json!({"spec": {"subnetRef": {"name": subnet.name()}}}));
    let runners = ["runner-0", "runner-1"].map(|name| stage.pipeline.create(&machine(name)));
    pause(4.0);
    stage.admin.person("developer@example.com").create(&machine("debug"));
    pause(4.0);
    runners.iter().for_each(|runner| drop(stage.pipeline.delete(runner)));
    pause(1.0);
    stage.pipeline.delete(&subnet);
    let condition = json!({
        "type": "Ready", "status": "False", "reason": "Deleting",
        "message": "waiting for the machines in this subnet to be deleted",
    });
    operator.patch_status(&subnet, json!({"conditions": [condition]}));
}

/// The real autoscaler raises a Deployment to its minimum, and a sync tool puts back what the manifest says.
fn autoscaler_and_sync_tool_fight(stage: &Stage) {
    const ROUNDS: usize = 6;
    let sync = stage.operator("gitops", "sync-controller:2.1.0");
    let payments = stage.namespace("payments");
    let deployment = sync.create(&payments.deployment("checkout", 1));
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": deployment.name()});
    let scaling = json!({"spec": {"scaleTargetRef": target, "minReplicas": 2, "maxReplicas": 6}});
    sync.create(&payments.object("autoscaling/v2", "HorizontalPodAutoscaler", "checkout").with(scaling));
    for _ in 0..ROUNDS {
        until("the autoscaler to act", || {
            sync.get(&deployment).is_some_and(|it| it["spec"]["replicas"] == 2)
        });
        pause(4.0);
        sync.patch(&deployment, json!({"spec": {"replicas": 1}}));
    }
}

/// A rollout and a scale-down, which are no faults, and one finalizer that is removed by hand.
fn shop_has_an_ordinary_day(stage: &Stage) {
    let cloud = stage.operator("cloud", "cloud-controller-manager:1.34.0");
    let shop = stage.namespace("shop");
    let image = |tag: &str| json!({"spec": {"template": {"spec": {"containers": [{"name": "app", "image": format!("example.com/storefront:{tag}")}]}}}});
    let deployment = stage.pipeline.create(&shop.deployment("storefront", 2).with(image("1.0")));
    let balanced = json!({"spec": {"type": "LoadBalancer", "selector": {"app": "storefront"}, "ports": [{"port": 443}]}});
    let service = stage.pipeline.create(&shop.object("v1", "Service", "storefront-old").with(balanced));
    cloud.set_finalizers(&service, &["service.kubernetes.io/load-balancer-cleanup"]);
    let first_pods = stage.admin.wait_running("shop", 2);
    pause(5.0);
    stage.pipeline.patch(&deployment, image("1.1"));
    first_pods.iter().for_each(|pod| stage.admin.wait_gone(pod));
    pause(5.0);
    stage.oncall.patch(&deployment, json!({"spec": {"replicas": 1}}));
    stage.pipeline.delete(&service);
    pause(25.0);
    stage.oncall.set_finalizers(&service, &[]);
}
