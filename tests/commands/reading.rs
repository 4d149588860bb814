//! What each reading command answers from the demo's recording.

use kinquest_testkit::Kinquest;
use serde_json::Value;

use super::{assert_says, demo, each, words};

fn json(line: &str) -> Value {
    demo().json(&words(line))
}

#[test]
fn yaml_and_json_carry_the_same_answer() {
    for line in ["why site/lisbon", "tree site/lisbon", "diff site/lisbon", "stuck -n edge", "status"] {
        let yaml: Value = serde_saphyr::from_str(&demo().ok(&words(&format!("{line} -o yaml")))).unwrap();
        assert_eq!(yaml, json(line), "{line}");
    }
}

#[test]
fn text_and_markdown_lead_with_the_cause() {
    for format in ["text", "wide", "markdown"] {
        let text = demo().ok(&words(&format!("why site/lisbon -o {format}")));
        assert_says(text.lines().nth(2).unwrap(), &["Cause", "Secret/dns-credentials was deleted"]);
    }
}

#[test]
fn wide_text_cites_the_request() {
    let verdict = json("why secret/catalog-admin");
    let text = demo().ok(&words("why secret/catalog-admin -o wide"));
    assert_says(&text, &each(&verdict["deletion"]["evidence"], "/request/auditID"));
    assert_says(&text, &["audit ID", verdict["object"]["uid"].as_str().unwrap()]);
}

#[test]
fn at_goes_back_to_before_the_deletion() {
    let verdict = json("why secret/dns-credentials");
    assert_eq!(verdict["state"], "gone");
    let deleted: kinquest_model::Time = verdict["deletion"]["at"].as_str().unwrap().parse().unwrap();
    let before = deleted.shifted(-2_000_000);
    assert_eq!(json(&format!("why secret/dns-credentials --at {before}"))["state"], "live");
    assert_eq!(json(&format!("stuck --at {before}"))["problems"], serde_json::json!([]));
}

#[test]
fn show_prints_a_manifest_without_the_secret() {
    let text = demo().ok(&words("show secret/dns-credentials -n edge"));
    let manifest: Value = serde_saphyr::from_str(&text).unwrap();
    assert_eq!((&manifest["kind"], &manifest["metadata"]["managedFields"]), (&"Secret".into(), &Value::Null));
    assert!(
        manifest["data"]["password"].is_string() && !text.contains("bWFkZS11cC1mb3ItdGhlLWRlbW8"),
        "{text}"
    );
    assert_says(&demo().ok(&words("show secrets -n edge")), &["dns-credentials gone", "ci:pipeline"]);
}

#[test]
fn diff_names_the_field_and_who_changed_it() {
    let text = demo().ok(&words("diff deploy/storefront -n shop"));
    assert_says(
        &text,
        &["storefront:1.0 → example.com/storefront:1.1", "spec.replicas: 2 → 1", "by oncall@"],
    );
}

#[test]
fn a_timeline_takes_an_account_as_text_prints_it() {
    let short = json("timeline --actor billing-system:billing-operator");
    let full = json("timeline --actor system:serviceaccount:billing-system:billing-operator");
    assert_eq!(short["entries"], full["entries"]);
    assert!(each(&short["entries"], "/kind").contains(&"refused"), "{short:#}");
}

#[test]
fn stuck_reads_forty_objects_as_one_problem() {
    let largest = &json("stuck")["problems"][0];
    assert_eq!((&largest["cause"]["rule"], &largest["count"]), (&"handler-gone".into(), &41.into()));
    assert_says(&demo().ok(&words("stuck -n preview")), &["41 objects stuck, behind 1 cause"]);
}

#[test]
fn check_fails_only_on_what_was_asked_for() {
    for (flags, code) in [
        ("", 1),
        ("--fail-on never", 0),
        ("-n kube-system --fail-on warning", 0),
        ("-n shop --fail-on warning", 1),
        ("-n shop --fail-on warning --ignore finalizer-forced:service/shop/storefront-*", 0),
        ("-n shop --fail-on warning --ignore finalizer-forced:service/shop/other", 1),
        ("--rule wait-cycle,api-unavailable", 0),
        ("-n edge --stall-after 1h", 0),
    ] {
        let output = demo().run(&words(&format!("check {flags}")));
        assert_eq!(output.code, code, "{flags}: {output:#?}");
    }
}

#[test]
fn junit_has_a_failure_for_each_fault() {
    let scratch = Kinquest::new();
    let file = scratch.path("reports/kinquest.xml");
    let check = demo().run(&["check", "-n", "edge", "-o", "json", "--junit", &file.to_string_lossy()]).json();
    let errors = each(&check["findings"], "/severity").iter().filter(|it| **it == "error").count();
    let report = std::fs::read_to_string(file).unwrap();
    assert_eq!(report.matches("<failure").count(), errors);
    assert_says(
        &report,
        &["kinquest.prerequisite-deleted", "Zone edge/lisbon-public", "kinquest.wait-cycle"],
    );
    assert_says(&report, &["Cause Secret/dns-credentials was deleted", "Path Site/lisbon"]);
}

#[test]
fn every_rule_that_runs_has_a_page() {
    let (list, check) = (demo().ok(&["explain"]), json("check -n kube-public"));
    assert!(each(&check["rules"], "").len() >= 20);
    for rule in each(&check["rules"], "") {
        assert!(list.lines().any(|line| line.starts_with(rule)), "{rule}");
        assert_says(&demo().ok(&["explain", rule]), &[rule, "When it fires", "What to do"]);
    }
}

#[test]
fn a_catalogue_of_ones_own_reaches_the_verdict() {
    let scratch = Kinquest::new();
    let entry = "{name: edge.example.com/*, handler: the edge operator, waitsFor: the records to go, leaks: records stay}";
    let kinquest = demo()
        .clone()
        .with_env("KINQUEST_CATALOGUE", scratch.write("own.yaml", format!("finalizers: [{entry}]")));
    assert_says(&kinquest.ok(&words("why zone/lisbon-public")), &["the records to go", "records stay"]);
    assert_says(&kinquest.ok(&words("explain edge.example.com/release")), &["the edge operator"]);
}
