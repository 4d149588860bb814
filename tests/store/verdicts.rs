//! Kept verdicts: when they are made, and following changes as they come.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use kinquest_testkit::{ControlPlane, Kinquest, Object, free_address, until};
use serde_json::{Value, json};

use super::compatibility::opened_fixture;
use super::{DELETER, collect, sqlite3, stall_a_secret};

const TABLES: [&str; 5] = ["objects", "owners", "deletions", "finalizers", "findings"];

fn tables(kinquest: &Kinquest) -> Vec<Value> {
    TABLES.map(|table| kinquest.json(&["sql", &format!("SELECT * FROM {table} ORDER BY time, uid")])).into()
}

#[test]
fn sql_makes_them_where_they_are_missing_and_answers_the_same_where_it_may_not() {
    let kinquest = opened_fixture();
    kinquest.write(
        "manager.log",
        r#"{"level": "error", "ts": "2026-03-01T12:00:00Z", "msg": "waiting", "name": "held"}"#,
    );
    kinquest.ok(&["import", "--no-verdicts", "manager.log"]);
    let (before, head) = (fs::read(kinquest.db()).unwrap(), kinquest.json(&["status"])["head"].clone());
    fs::set_permissions(kinquest.db(), fs::Permissions::from_mode(0o400)).unwrap();
    let from_scratch = tables(&kinquest);
    fs::set_permissions(kinquest.db(), fs::Permissions::from_mode(0o600)).unwrap();
    kinquest.ok(&["sql", "SELECT count(*) FROM requests"]);
    assert!(fs::read(kinquest.db()).unwrap() == before);

    assert_eq!(tables(&kinquest), from_scratch);
    let state = sqlite3(&kinquest.db(), "SELECT records_behind, stale_names, rebuilding FROM kept");
    assert_eq!(state, [json!({"records_behind": 0, "stale_names": 0, "rebuilding": 0})]);
    let deleter = sqlite3(&kinquest.db(), "SELECT username FROM deletions WHERE name = 'held'");
    assert_eq!(deleter, [json!({"username": DELETER})]);
    assert_eq!(kinquest.json(&["verify"])["head"], head);

    sqlite3(&kinquest.db(), "DROP TABLE kept_head");
    assert_eq!(tables(&kinquest), from_scratch);
    assert_eq!(sqlite3(&kinquest.db(), "SELECT username FROM deletions WHERE name = 'held'"), deleter);
}

#[test]
fn a_collector_keeps_them_and_changes_are_printed_as_they_come() {
    let plane = ControlPlane::shared();
    let (kinquest, namespace, address) = (Kinquest::new().on(plane), plane.namespace("kept"), free_address());
    let collector = collect(&kinquest, &namespace, &["--stall-after=1s", "--serve", &address]);
    let server = format!("--server=http://{address}");
    let mut watch = kinquest.spawn(&["stuck", "--watch", "--stall-after=1s", &server]);
    let mut lines = kinquest.spawn(&["stuck", "--watch", "--stall-after=1s", "-o", "json"]);
    let mut follow = kinquest.spawn(&["timeline", "--follow", "-n", &namespace.name, &server]);
    until("the first answers", || {
        watch.log().contains("Nothing is stuck") && follow.log().contains("What happened")
    });

    let secret = stall_a_secret(plane, &kinquest, &namespace);
    let stalls =
        || sqlite3(&kinquest.db(), "SELECT uid, ended_at FROM findings WHERE rule = 'stalled-finalizer'");
    until("the stall to be counted", || collector.metric("kinquest_stalled_objects") == Some(1.0));
    assert_eq!(stalls(), [json!({"uid": secret.uid(), "ended_at": null})]);
    until("the stall to be printed", || {
        watch.log().contains("1 object stuck") && lines.log().contains("stuck")
    });

    plane.admin().set_finalizers(&secret, &[]);
    until("its end to be kept", || stalls().iter().any(|stall| stall["ended_at"].is_string()));
    until("its end to be printed", || watch.log().contains("Released") && lines.log().contains("released"));
    until("the entries", || follow.log().lines().filter(|line| line.contains("Secret/held")).count() >= 3);
    let changes: Vec<Value> =
        lines.log().lines().map(|line| serde_json::from_str(line).expect(line)).collect();
    let ends =
        [&changes[0], &changes[changes.len() - 1]].map(|it| json!([it["change"], it["object"]["uid"]]));
    assert_eq!(ends, [json!(["stuck", secret.uid()]), json!(["released", secret.uid()])]);
    let log = follow.log();
    let entries: Vec<_> = log.lines().filter(|line| line.contains("Secret/held")).collect();
    assert!(entries.iter().all(|entry| entries.iter().filter(|other| *other == entry).count() == 1), "{log}");
    [&mut watch, &mut lines, &mut follow].into_iter().for_each(|process| process.kill());
    collector.stop();
}
