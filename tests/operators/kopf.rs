//! Two operators that run `handlers.py` for different kinds. Like all of kopf's, they share a finalizer name.

use std::path::Path;

use kinquest_testkit::objects::crd;
use kinquest_testkit::{Client, ControlPlane, Kinquest, Namespace, Object, Process, tools};
use serde_json::{Value, json};

use super::{assert_check_passes, assert_mentions, assert_quiet, each, faults};
use crate::incidents::{recorder, verdict};

const FINALIZER: &str = "kopf.zalando.org/KopfFinalizerMarker";

/// kopf, with a token that is bound to the pod of a Deployment.
struct Operator {
    kind: Value,
    deployment: Value,
    pod: Value,
    identity: Client,
    process: Process,
    _home: Kinquest,
}

impl Operator {
    fn start(kind: &str) -> Operator {
        recorder();
        let plane = ControlPlane::shared();
        let (admin, ns) = (plane.admin(), plane.namespace("kopf"));
        let name = format!("{}-operator", kind.to_lowercase());
        let kind = admin.define(&crd(&format!("{}.example.com", ns.name), kind));
        admin.controller(&ns.name, &name);
        let account = json!({"spec": {"template": {"spec": {"serviceAccountName": name}}}});
        let deployment = admin.create(&ns.deployment(&name, 1).with(account));
        let pod = admin.wait_running(&ns.name, 1).remove(0);
        let identity = admin.process_in(&pod);

        let home = Kinquest::new().with_kubeconfig(plane.kubeconfig_for(&identity));
        let mut command = home.program(tools::kopf());
        command.args(["run", "--standalone", "--all-namespaces"]);
        command.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/operators/handlers.py"));
        command.env("RESOURCE", kind.name()).env("PYTHONDONTWRITEBYTECODE", "1");
        let process = Process::spawn(command, home.path("kopf.log"));
        Operator { kind, deployment, pod, identity, process, _home: home }
    }

    /// An object that has its finalizer, and a claim that the object owns.
    fn provision(&mut self, ns: &Namespace, name: &str, spec: Value) -> (Value, Value) {
        let object = alice().create(&ns.custom(&self.kind, name).with(json!({"spec": spec})));
        self.process.until("the object to be provisioned", || {
            alice().get(&object).is_some_and(|found| found["status"]["provision"] == "done")
        });
        let claim = self.identity.create(&ns.claim(&format!("{name}-data")).owned_by(&object));
        verdict(&object, "to be recorded", |_| true);
        (object, claim)
    }
}

fn alice() -> Client {
    ControlPlane::shared().admin().person("alice@example.com")
}

/// Waits until this rule gives the cause. The owned claim goes after its owner, so it must play no part.
#[track_caller]
fn caused_by(rule: &str, object: &Value, claim: &Value) -> Value {
    let found = verdict(object, &format!("to be put down to {rule}"), |it| it["cause"]["rule"] == rule);
    assert_eq!(found["deletion"]["actor"]["user"], alice().username());
    assert_eq!(found["finalizers"][0]["name"], FINALIZER);
    assert_eq!(found["blockers"], json!([]));
    for step in each(&found["findings"]).flat_map(|finding| each(&finding["next"])).map(Value::to_string) {
        assert!(!step.contains(claim.name()) && !step.contains("kubectl delete"), "{step}");
    }
    found
}

#[test]
fn a_healthy_life_is_quiet() {
    let ns = ControlPlane::shared().namespace("healthy");
    let mut operator = Operator::start("Database");
    let (database, _) = operator.provision(&ns, "shop", json!({}));
    alice().delete(&database);
    verdict(&database, "to go", |it| it["state"] == "gone");
    assert_quiet(&database);
    assert_check_passes(&ns);
}

#[test]
fn a_delete_handler_that_keeps_raising_is_quoted() {
    let ns = ControlPlane::shared().namespace("raising");
    let mut operator = Operator::start("Database");
    let (database, claim) = operator.provision(&ns, "ledger", json!({"locked": true}));
    alice().delete(&database);
    verdict(&database, "to be stalled with a reason", |it| {
        it["cause"].to_string().contains("retention lock")
    });
    let found = caused_by("stalled-finalizer", &database, &claim);
    assert_mentions(&found["cause"]["summary"], &["the storage service answered 423: retention lock is on"]);
    assert!(faults(&found).iter().all(|finding| finding["rule"] == "stalled-finalizer"), "{found:#}");
}

#[test]
fn a_stopped_operator_is_told_from_another_with_its_finalizer_name() {
    let ns = ControlPlane::shared().namespace("stopped");
    let (mut stopped, mut innocent) = (Operator::start("Database"), Operator::start("Queue"));
    let (database, claim) = stopped.provision(&ns, "blog", json!({}));
    let (queue, _) = innocent.provision(&ns, "jobs", json!({}));

    let erin = alice().person("erin@example.com");
    stopped.process.kill();
    erin.patch(&stopped.deployment, json!({"spec": {"replicas": 0}}));
    erin.wait_gone(&stopped.pod);
    alice().delete(&database);
    alice().delete(&queue);

    verdict(&queue, "to go", |it| it["state"] == "gone");
    assert_quiet(&queue);
    let found = caused_by("handler-gone", &database, &claim);
    assert_eq!(found["cause"]["object"]["uid"], stopped.deployment.uid());
    assert_eq!(found["cause"]["change"]["actor"]["user"], erin.username());
    let blame = json!([found["cause"], found["findings"], found["finalizers"]]).to_string();
    assert!(!blame.contains(innocent.deployment.name()), "{blame}");
}
