//! `--live`: answers for someone who has recorded nothing.

use kinquest_testkit::{Client, ControlPlane, Kinquest, NODE, Namespace, Object, objects, unique, until};
use serde_json::{Value, json};

use super::{assert_says, each};

const FINALIZER: &str = "live.example.com/hold";
const RBAC: &str = "rbac.authorization.k8s.io";

fn live(kinquest: &Kinquest, object: &Value, flags: &[&str]) -> String {
    let target = object.target();
    let scope: &[&str] = if object.namespace().is_empty() { &[] } else { &["-n", object.namespace()] };
    kinquest.ok(&[&["why", "--live", "--stall-after", "0s", &target], scope, flags].concat())
}

/// An account with the `view` role in one namespace, or else in all.
fn viewer(plane: &ControlPlane, only: Option<&Namespace>) -> Client {
    let (home, name) = (plane.namespace("viewer"), unique("view"));
    let viewer = plane.admin().service_account(&home.name, "viewer");
    let binding = match only {
        Some(namespace) => namespace.object(&format!("{RBAC}/v1"), "RoleBinding", &name),
        None => objects::object(&format!("{RBAC}/v1"), "ClusterRoleBinding", &name),
    };
    plane.admin().create(&binding.with(json!({
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": "view"},
        "subjects": [{"kind": "ServiceAccount", "namespace": home.name, "name": "viewer"}],
    })));
    let pods = only.unwrap_or(&home).pod("").collection_path();
    until("the role to take effect", || viewer.send("GET", &pods, None).is_ok());
    viewer
}

#[test]
fn it_follows_the_wait_chain_and_an_audit_log_names_the_deleter() {
    let plane = ControlPlane::shared();
    let (admin, namespace) = (plane.admin(), plane.namespace("live"));
    let claim = admin.create(&namespace.claim("data"));
    let volumes = json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]);
    admin.create(&namespace.pod("reader").with(json!({"spec": {"nodeName": NODE, "volumes": volumes}})));
    admin.wait_running(&namespace.name, 1);
    admin.person("oncall@example.com").delete(&claim);
    plane.flush_audit_log();

    let temporary = Kinquest::new();
    let kinquest = Kinquest::new().on(plane).with_env("TMPDIR", temporary.dir());
    let text = live(&kinquest, &claim, &[]);
    assert_says(&text, &["unknown actor", "└ Pod/reader", "kinquest collect", "--audit-log FILE"]);
    assert_says(&text, &["aws logs filter-log-events", "gcloud logging read", "az monitor"]);
    assert!(!text.contains("oncall") && !text.contains("kinquest timeline"), "{text}");

    let text = live(&kinquest, &claim, &["--audit-log", &plane.audit_log().to_string_lossy()]);
    assert_says(&text, &["proven by oncall@example.com", "└ Pod/reader"]);
    for folder in [kinquest.dir(), temporary.dir()] {
        assert_eq!(folder.read_dir().unwrap().count(), 0, "it left something behind");
    }
}

#[test]
fn under_the_view_role_a_namespace_is_explained_by_its_conditions() {
    let plane = ControlPlane::shared();
    let (admin, namespace) = (plane.admin(), plane.namespace("live"));
    let secret = admin.create(&namespace.secret("unseen", "value").with_finalizers(&[FINALIZER]));
    admin.delete(&namespace.itself());
    until("the namespace to complain", || {
        admin.get(&namespace.itself()).unwrap().to_string().contains(FINALIZER)
    });

    let kinquest = Kinquest::new().with_kubeconfig(plane.kubeconfig_for(&viewer(plane, None)));
    assert_says(
        &live(&kinquest, &namespace.itself(), &[]),
        &["Terminating", FINALIZER, "look at its secrets"],
    );
    let unseen = kinquest.run(&["why", "--live", &secret.target(), "-n", &namespace.name]);
    assert_eq!(unseen.code, 3);
    assert_says(&unseen.stderr.to_lowercase(), &["forbidden"]);
    admin.set_finalizers(&secret, &[]);
}

#[test]
fn a_role_in_one_namespace_is_enough_and_the_cluster_cannot_drive_the_terminal() {
    let plane = ControlPlane::shared();
    let (admin, namespace) = (plane.admin(), plane.namespace("live"));
    let held = admin.create(&namespace.config_map("held").with_finalizers(&[FINALIZER]));
    admin.delete(&held);
    admin.create(&namespace.event(&held, "CleanupFailed", "bucket is \x1b[2Jlocked"));

    let kinquest = Kinquest::new().with_kubeconfig(plane.kubeconfig_for(&viewer(plane, Some(&namespace))));
    let text = live(&kinquest, &held, &[]);
    assert_says(&text, &[FINALIZER, "field manager \"kubectl\"", r"bucket is \u001b[2Jlocked"]);
    assert!(!text.contains('\x1b'));
    let stuck = kinquest.json(&["stuck", "--live", "--stall-after", "0s", "-n", &namespace.name]);
    assert_eq!(each(&stuck["problems"], "/objects/0/object/name"), ["held"]);
    assert_says(&text, &["kubectl describe configmap/held"]);
}

#[test]
fn without_a_cluster_it_says_how_to_name_one() {
    let output = Kinquest::new().run(&["stuck", "--live"]);
    assert_eq!(output.code, 2);
    assert_says(&output.stderr, &["--kubeconfig"]);
}
