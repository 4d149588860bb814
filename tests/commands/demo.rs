//! The first thing that anyone runs.

use std::fs;

use kinquest_testkit::Kinquest;

use super::{assert_says, demo, shell, words};

const AUDIT_RECORD: &str = r#"{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"Metadata","auditID":"1","stage":"ResponseComplete","requestURI":"/api/v1/namespaces/a/pods/b","verb":"delete","user":{"username":"someone"},"objectRef":{"resource":"pods","namespace":"a","name":"b","apiVersion":"v1"},"responseStatus":{"code":200},"requestReceivedTimestamp":"2026-03-01T12:00:00.000000Z","stageTimestamp":"2026-03-01T12:00:00.010000Z"}"#;

#[test]
fn every_suggestion_works_as_it_is_printed() {
    let kinquest = Kinquest::new().with_env("KINQUEST_DB", "");
    let text = kinquest.ok(&["demo"]);
    assert!(!kinquest.db().exists(), "the default store is kept for a real cluster");
    assert_says(&text, &["field-fight", "spec.subnetRef"]);
    let (_, suggestions) = text.split_once("Try next").expect("suggestions");
    let commands = suggestions.lines().filter_map(|line| line.get(line.find("kinquest ")?..));
    let commands: Vec<_> = commands.filter(|it| !it.contains("serve") && !it.contains("--live")).collect();
    assert!(commands.len() > 5, "{text}");
    for command in commands {
        let output = shell(&kinquest, command);
        assert!(output.code == 0 && output.stdout.lines().count() > 3, "{command}: {output:#?}");
        assert_says(&output.stderr, &["kinquest-demo.db"]);
    }
}

#[test]
fn each_incident_is_explained_within_one_screen() {
    let incidents: [(&str, &[&str]); 10] = [
        (
            "secret/catalog-admin -n search",
            &["proven", "snapshot-restorer:0.9.0", "deleted-while-wanted", "create-hit-terminating"],
        ),
        ("broker/replay -n queues", &["BrokerSet/replay-nodes", "idle-handler", "missing-owner-reference"]),
        ("namespace/preview", &["39 like it", "handler-gone", "oncall@example.com"]),
        ("subnet/runners -n builds", &["Machine/debug", "spec.subnetRef", "inferred"]),
        ("deployment/checkout -n payments", &["field-fight", "gitops-operator", "horizontal-pod-autoscaler"]),
        ("pod/longterm-0 -n metrics", &["create-hit-terminating", "never-replaced", "longterm-journal"]),
        ("secret/mirror-signing-key -n images", &["recreated-during-teardown", "registry-operator"]),
        ("site/lisbon -n edge", &["prerequisite-deleted", "dns-credentials", "ci:pipeline"]),
        ("database/invoices -n billing", &["cleanup-refused", "billing-system.billing-operator"]),
        ("service/storefront-old -n shop", &["finalizer-forced", "oncall@example.com"]),
    ];
    for (object, phrases) in incidents {
        let text = demo().ok(&words(&format!("why {object}")));
        assert_says(&text, phrases);
        assert!(text.lines().count() <= 32, "{text}");
    }
}

#[test]
fn running_it_again_changes_nothing() {
    let kinquest = Kinquest::new();
    let first = (kinquest.ok(&["demo"]), kinquest.json(&["status"])["head"].clone());
    assert_eq!((kinquest.ok(&["demo"]), kinquest.json(&["status"])["head"].clone()), first);
}

#[test]
fn it_stays_out_of_a_real_record_and_of_other_files() {
    let kinquest = Kinquest::new();
    assert_eq!(kinquest.run_with_input(&["import", "-"], AUDIT_RECORD).code, 0);
    for file in [kinquest.db(), kinquest.write("notes.txt", "not a store")] {
        let before = fs::read(&file).unwrap();
        let refusal = kinquest.run(&["demo", "--db", &file.to_string_lossy()]);
        assert_eq!(refusal.code, 2);
        assert_says(&refusal.stderr, &["left as it is", "--db"]);
        assert!(fs::read(&file).unwrap() == before);
    }
}
