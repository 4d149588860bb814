//! Probes, metrics and the collector's own log.

use kinquest_testkit::{ControlPlane, Kinquest, Object, until};
use serde_json::Value;

use super::support::{Recorded, Relay};

#[test]
fn it_is_alive_but_not_ready_until_the_cluster_answers() {
    let relay = Relay::to(ControlPlane::shared());
    relay.cut();
    let kinquest = Kinquest::new().with_kubeconfig(&relay.kubeconfig);
    let refused = kinquest.run(&["collect"]);
    assert!(refused.code == 2 && refused.stderr.contains("kubectl get namespaces"), "{refused:?}");

    let mut collector = kinquest.start_collector(&["--wait", "--include=limitranges"]);
    until("the collector to listen", || collector.get("/healthz").0 == 200);
    assert_eq!(collector.get("/readyz").0, 503);
    relay.mend();
    collector.wait_ready();
    collector.stop();
}

#[test]
fn metrics_count_a_stall_and_name_nothing_in_the_cluster() {
    let plane = ControlPlane::shared();
    let (admin, namespace, kinquest) = (plane.admin(), plane.namespace("metrics"), Kinquest::new().on(plane));
    let collector =
        kinquest.collect(&["-n", &namespace.name, "--include=cm", "--check-every=1s", "--stall-after=1s"]);
    let held = admin.create(&namespace.config_map("held").with_finalizers(&["example.com/hold"]));
    admin.delete(&held);
    until("the stall to be counted", || collector.metric("kinquest_stalled_objects") == Some(1.0));
    until("its finding", || collector.metric(r#"kinquest_findings{rule="stalled-finalizer""#) == Some(1.0));

    let (_, metrics) = collector.get("/metrics");
    assert!(!metrics.contains(&namespace.name) && !metrics.contains("configmaps"), "{metrics}");
    assert!(collector.metric("kinquest_store_bytes") > Some(0.0));
    let manual = include_str!("../../docs/collecting.md");
    for name in metrics.lines().filter_map(|line| line.strip_prefix("# TYPE kinquest_")?.split(' ').next()) {
        assert!(manual.contains(&format!("`{name}")), "docs/collecting.md does not list the metric {name}");
    }

    admin.set_finalizers(&held, &[]);
    until("the stall to end", || collector.metric("kinquest_stalled_objects") == Some(0.0));
    collector.stop();
}

#[test]
fn with_no_checks_it_keeps_no_verdicts_and_records() {
    let plane = ControlPlane::shared();
    let (namespace, kinquest) = (plane.namespace("counts"), Kinquest::new().on(plane));
    let collector = kinquest.collect(&["--include=cm", "--check-every=0s", "--check-max-mib=1"]);
    Recorded::by(&kinquest).wait_for(&plane.admin().create(&namespace.config_map("after")));
    assert_eq!(collector.metric("kinquest_stalled_objects"), None);
    collector.stop();
}

#[test]
fn its_log_can_be_json_and_gives_heads_that_the_store_verifies_against() {
    let kinquest = Kinquest::new().on(ControlPlane::shared());
    let log = kinquest.collect(&["--include=limitranges", "--log-format=json"]).stop();
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).expect(line)).collect();
    assert!(lines.iter().all(|line| line["timestamp"].is_string() && line["level"].is_string()), "{log}");
    let field =
        |message: &str, name: &str| &lines.iter().find(|line| line["message"] == message).expect(&log)[name];
    assert_eq!(field("ready", "watching"), 1);
    assert_eq!(*field("stopped", "head"), Recorded::by(&kinquest).status().head);
    kinquest.ok(&["verify", "--head", field("chain head", "head").as_str().unwrap()]);
}
