//! Evidence that is damaged, pasted or only half there, and what answers then say.

use std::process::Stdio;

use kinquest_testkit::{Kinquest, until};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

const TARGET: [&str; 3] = ["pvc/data", "-n", "shop"];

fn claim(changes: Value) -> Value {
    let mut metadata = json!({
        "name": "data", "namespace": "shop", "uid": "u-1", "resourceVersion": "7", "finalizers": ["example.com/hold"],
        "creationTimestamp": "2026-03-01T09:00:00Z", "deletionTimestamp": "2026-03-01T10:00:00Z", "deletionGracePeriodSeconds": 0,
    });
    metadata.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata})
}

/// A delete with this reply, and then a refused patch each minute for twenty minutes.
fn log(reply: Value) -> Vec<String> {
    let event = |minute: usize| {
        let (verb, user, code) =
            if minute == 0 { ("delete", "alice", 200) } else { ("patch", "operator", 403) };
        json!({
            "kind": "Event", "apiVersion": "audit.k8s.io/v1", "level": "RequestResponse", "auditID": minute.to_string(),
            "stage": "ResponseComplete", "requestURI": "/api/v1/namespaces/shop/persistentvolumeclaims/data", "verb": verb,
            "user": {"username": user}, "responseStatus": {"code": code}, "responseObject": (minute == 0).then_some(&reply),
            "requestReceivedTimestamp": format!("2026-03-01T10:{minute:02}:00.1Z"),
            "stageTimestamp": format!("2026-03-01T10:{minute:02}:00.2Z"),
        })
    };
    (0..=20).map(|minute| event(minute).to_string()).collect()
}

fn holding(lines: &[String]) -> Kinquest {
    let kinquest = Kinquest::new();
    assert_eq!(kinquest.run_with_input(&["import", "-"], lines.join("\n")).code, 0);
    kinquest
}

fn why(kinquest: &Kinquest) -> Value {
    kinquest.json(&[&["why"], &TARGET[..]].concat())
}

#[test]
fn a_damaged_line_or_an_absurd_time_is_a_gap_and_the_rest_still_counts() {
    let whole = log(claim(json!({})));
    let expected = holding(&whole).json(&["stuck"]);
    assert_eq!(expected["problems"][0]["count"], 1);
    for damaged in
        [whole[1][..100].to_owned(), whole[1].replace("2026-", "9999-"), whole[1].replace("2026-", "2098-")]
    {
        let kinquest = holding(&[&whole[..1], &[damaged], &whole[2..]].concat());
        let stuck = kinquest.json(&["stuck"]);
        assert_eq!([&stuck["at"], &stuck["problems"][0]["count"]], [&expected["at"], &json!(1)]);
        assert_eq!(stuck["coverage"]["gaps"].as_array().unwrap().len(), 1);
        assert_eq!(kinquest.run(&["check"]).code, 1);
    }
}

#[test]
fn a_respelt_field_is_read_and_an_unreadable_one_is_named() {
    let respelt = json!({"deletionTimestamp": "2026-03-01T10:00:00+0000", "deletionGracePeriodSeconds": "0"});
    let verdict = why(&holding(&log(claim(respelt))));
    assert_eq!([&verdict["state"], &verdict["deletion"]["actor"]["user"]], ["terminating", "alice"]);

    let kinquest = holding(&[claim(json!({"deletionTimestamp": "yesterday"})).to_string()]);
    assert!(why(&kinquest)["notes"].to_string().contains("Its metadata.deletionTimestamp could not be read"));
    assert!(kinquest.ok(&["stuck"]).contains("metadata.deletionTimestamp"));
}

#[test]
fn an_object_pasted_without_its_uid_is_joined_to_its_delete() {
    let kinquest = holding(&log(Value::Null));
    assert_eq!(kinquest.run_with_input(&["import", "-"], claim(json!({"uid": null})).to_string()).code, 0);
    let verdict = why(&kinquest);
    assert_eq!([&verdict["state"], &verdict["deletion"]["actor"]["user"]], ["terminating", "alice"]);
    assert!(verdict["object"]["uid"].is_null());
    kinquest.ok(&[&["export", "--out", "case.tar.gz"], &TARGET[..]].concat());
}

#[test]
fn an_object_that_only_log_lines_name_is_answered_with_them() {
    let line = r#"{"level":"error","ts":"2026-03-01T10:00:02Z","msg":"Cannot release","controllerKind":"Widget","Widget":"shop/a"}"#;
    let kinquest = holding(&[line.to_owned()]);
    for (object, is_quoted) in
        [("widget/a", true), ("widgets.example.com/a", true), ("widget/b", false), ("secret/a", false)]
    {
        let output = kinquest.run(&["why", object, "-n", "shop"]);
        assert_eq!(
            (output.code, output.stderr.contains("Cannot release")),
            (3, is_quoted),
            "{}",
            output.stderr
        );
    }
}

#[test]
fn a_store_that_was_cut_in_half_is_verified_as_a_store() {
    let kinquest = holding(&log(claim(json!({}))));
    let whole = std::fs::read(kinquest.db()).unwrap();
    std::fs::write(kinquest.db(), &whole[..whole.len() / 2]).unwrap();
    let output = kinquest.run(&["verify", "kinquest.db"]);
    assert!(output.code == 1 && output.stdout.contains("cut short"), "{}{}", output.stdout, output.stderr);
}

#[test]
fn a_signal_removes_the_temporary_store_of_a_bundle() {
    let kinquest = holding(&log(claim(json!({}))));
    kinquest.ok(&[&["export", "--out", "case.tar.gz"], &TARGET[..]].concat());
    let temporary = tempfile::tempdir().unwrap();
    let left = || temporary.path().read_dir().unwrap().count();
    for signal in [Signal::INT, Signal::TERM] {
        // It opens the bundle, and then waits for statements.
        let mut command = kinquest.command(&["sql", "--db", "case.tar.gz"]);
        let mut reader = command.env("TMPDIR", temporary.path()).stdin(Stdio::piped()).spawn().unwrap();
        let _input = reader.stdin.take();
        until("the temporary store", || left() > 0);
        kill_process(Pid::from_child(&reader), signal).unwrap();
        assert!(!reader.wait().unwrap().success());
        assert_eq!(left(), 0);
    }
}
