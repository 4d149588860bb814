//! The five founding incidents, as the demo's recording of a real control plane has them.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use kinquest_testkit::Kinquest;
use serde_json::{Value, json};

use super::{files, text, with};

/// Each caller gets a copy of the demo's store.
pub fn demo() -> Kinquest {
    static STORE: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let kinquest = Kinquest::new();
        kinquest.ok(&["demo"]);
        std::fs::read(kinquest.db()).unwrap()
    });
    let kinquest = Kinquest::new();
    kinquest.write("kinquest.db", &*STORE);
    kinquest
}

fn rules(answer: &Value) -> BTreeSet<&str> {
    answer["findings"].as_array().unwrap().iter().map(|finding| finding["rule"].as_str().unwrap()).collect()
}

/// What anonymizing must not change.
fn skeleton(verdict: &Value) -> Value {
    let (deletion, blockers) = (&verdict["deletion"], verdict["blockers"].as_array().unwrap());
    let blockers: BTreeSet<_> = blockers.iter().map(|blocker| blocker["object"]["uid"].as_str()).collect();
    json!([
        verdict["state"],
        deletion["at"],
        deletion["via"],
        deletion["confidence"],
        blockers,
        rules(verdict)
    ])
}

fn bundle_answers_as_the_store_does(object: &str, namespace: &str) {
    let (kinquest, target) = (demo(), [object, "-n", namespace]);
    kinquest.ok(&with(&["export", "--out", "b.tar.gz"], &target));
    assert!(std::fs::metadata(kinquest.path("b.tar.gz")).unwrap().len() <= 1_000_000);
    let original = kinquest.json(&with(&["why"], &target));
    assert!(!rules(&original).is_empty());
    for command in ["why", "timeline"] {
        let (from_store, from_bundle) =
            (with(&[command], &target), with(&[command, "--db", "b.tar.gz"], &target));
        assert_eq!(kinquest.json(&from_bundle), kinquest.json(&from_store), "{command}");
    }
    let files = files(&kinquest, "b.tar.gz");
    assert_eq!(serde_json::from_slice::<Value>(&files["verdict.json"]).unwrap(), original);
    assert_eq!(text(&files, "report.md"), kinquest.ok(&with(&["why", "-o", "markdown"], &target)));

    kinquest.ok(&with(&["export", "--out", "a.tar.gz", "--anonymize-names"], &target));
    let anonymized = serde_json::from_slice(&super::files(&kinquest, "a.tar.gz")["verdict.json"]).unwrap();
    assert_eq!(skeleton(&anonymized), skeleton(&original));
}

#[test]
fn a_secret_stamped_during_a_restore() {
    bundle_answers_as_the_store_does("secret/catalog-admin", "search");
}

#[test]
fn a_claim_without_its_owner() {
    bundle_answers_as_the_store_does("broker/replay", "queues");
}

#[test]
fn a_claim_that_was_never_replaced() {
    bundle_answers_as_the_store_does("pod/longterm-0", "metrics");
}

#[test]
fn a_secret_made_again_in_a_teardown() {
    bundle_answers_as_the_store_does("secret/mirror-signing-key", "images");
}

#[test]
fn an_object_that_outlives_its_secret() {
    bundle_answers_as_the_store_does("site/lisbon", "edge");
}

#[test]
fn a_bundle_of_all_findings_gives_them_again() {
    let kinquest = demo();
    kinquest.ok(&["export", "--findings", "--out", "b.tar.gz"]);
    for (command, field) in [("check", "findings"), ("stuck", "problems")] {
        let ask = |db| kinquest.run(&[command, "-o", "json", "--db", db]).json()[field].clone();
        assert_ne!(ask("kinquest.db"), json!([]));
        assert_eq!(ask("b.tar.gz"), ask("kinquest.db"));
    }
    let files = files(&kinquest, "b.tar.gz");
    assert!(files.keys().filter(|path| path.starts_with("verdicts/")).count() >= 5);
    let report = text(&files, "report.md");
    assert!(
        report.contains("**Likewise** Topic preview/clicks-") && report.contains("create-hit-terminating"),
        "{report}"
    );
}

#[test]
fn a_bundle_concludes_nothing_from_records_that_it_lacks() {
    let kinquest = demo();
    kinquest.ok(&["export", "broker/replay", "-n", "queues", "--out", "b.tar.gz"]);
    let findings = |db| kinquest.run(&["check", "-o", "json", "--db", db]).json()["findings"].take();
    let (in_store, in_bundle) = (findings("kinquest.db"), findings("b.tar.gz"));
    assert_ne!(in_bundle, json!([]));
    for finding in in_bundle.as_array().unwrap() {
        assert!(in_store.as_array().unwrap().contains(finding), "{finding}");
    }
    let blame = "SELECT uid, username, confidence, origin_username FROM deletions ORDER BY uid";
    let [in_store, in_bundle] =
        ["kinquest.db", "b.tar.gz"].map(|db| kinquest.json(&["sql", blame, "--db", db]));
    assert_ne!(in_bundle, json!([]));
    for deletion in in_bundle.as_array().unwrap() {
        assert!(in_store.as_array().unwrap().contains(deletion), "{deletion}");
    }
    for command in ["tree", "diff", "show", "blame"] {
        let ask = |db| kinquest.json(&[command, "broker/replay", "-n", "queues", "--db", db]);
        assert_eq!(ask("b.tar.gz"), ask("kinquest.db"), "{command}");
    }
    let changes =
        "SELECT uid, resource_version, path, old, new, username FROM changes WHERE namespace = 'queues'";
    let [in_store, in_bundle] =
        ["kinquest.db", "b.tar.gz"].map(|db| kinquest.json(&["sql", changes, "--db", db]));
    assert_ne!(in_bundle, json!([]));
    for change in in_bundle.as_array().unwrap() {
        assert!(in_store.as_array().unwrap().contains(change), "{change}");
    }
    let elsewhere = kinquest.run(&["why", "site/lisbon", "-n", "edge", "--db", "b.tar.gz"]);
    assert!(elsewhere.code == 3 && elsewhere.stderr.contains("only part of the record"), "{elsewhere:?}");
    let bystander = kinquest.json(&["why", "serviceaccount/default", "-n", "queues", "--db", "b.tar.gz"]);
    assert!(bystander["notes"].to_string().contains("was not exported for"), "{bystander}");
}
