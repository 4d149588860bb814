//! What the command prints, how it exits, and what it leaves on disk.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use kinquest_testkit::{Kinquest, Object, until};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::incident::INCIDENT;

#[test]
fn the_summary_names_a_bad_line_and_what_to_run_next() {
    let kinquest = Kinquest::new();
    let log = format!("{{\"stringData\": {{\"password\": \"open sesame\n{}", INCIDENT.log());
    let output = kinquest.run_with_input(&["import", "-"], &log);
    assert_eq!(output.code, 0, "{}", output.stderr);
    let next = format!("kinquest why secrets/login -n {}", INCIDENT.secret.namespace());
    for expected in ["Imported 7 requests", "1 × cut off before its end (stdin:1)", &next] {
        assert!(output.stdout.contains(expected), "{}", output.stdout);
    }
    assert!(!output.stdout.contains("sesame"));
    assert!(kinquest.run_with_input(&["import", "-"], &log).stdout.contains("the store had them all"));
    let mode = kinquest.path("kinquest.db.key").metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
}

#[test]
fn the_key_and_further_paths_come_from_the_environment() {
    let kinquest = Kinquest::new();
    let key = kinquest.write("mounted", "0123456789abcdef0123456789abcdef");
    let kinquest =
        kinquest.with_env("KINQUEST_KEY_FILE", key).with_env("KINQUEST_REDACT", "configmaps:data.dsn");
    let dump = "apiVersion: v1\nkind: ConfigMap\ndata: {dsn: open sesame, mode: fast}\n\
                metadata: {name: a, namespace: db, uid: u, creationTimestamp: '2026-01-01T00:00:00Z'}\n";
    assert_eq!(kinquest.run_with_input(&["import", "-"], dump).code, 0);
    let shown = kinquest.ok(&["show", "configmap/a", "-n", "db"]);
    assert!(shown.contains("fast") && shown.contains("redacted:") && !shown.contains("sesame"), "{shown}");
    assert!(!kinquest.path("kinquest.db.key").exists());
}

#[test]
fn input_that_is_missing_or_unknown_is_an_error() {
    let kinquest = Kinquest::new();
    let missing = kinquest.run(&["import", "no-such.log"]);
    assert!(missing.code == 2 && missing.stderr.contains("no-such.log") && !kinquest.db().exists());
    let table = kinquest.run_with_input(&["import", "-"], "NAME   STATUS\nweb    Terminating\n");
    assert!(table.code == 2 && table.stderr.contains("-o yaml"), "{}", table.stderr);
}

#[test]
fn the_folder_that_holds_the_store_can_be_imported() {
    let kinquest = Kinquest::new();
    kinquest.write("audit.log", INCIDENT.log());
    let summary = kinquest.json(&["import", "."]);
    assert_eq!([&summary["files"], &summary["requests"]], [1, 7]);
    assert_eq!(summary["skipped"], json!([{"reason": "store", "count": 1, "places": ["./kinquest.db"]}]));
}

#[test]
fn an_interrupted_import_is_completed_by_running_it_again() {
    let kinquest = Kinquest::new();
    let mut import =
        kinquest.command(&["import", "-"]).stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut input = import.stdin.take().unwrap();
    let first = format!("{}\n", INCIDENT.events[0]);
    until("the first request to be stored", || {
        input.write_all(first.as_bytes()).unwrap();
        kinquest.run(&["timeline", "secret/login", "-n", INCIDENT.secret.namespace()]).code == 0
    });
    kill_process(Pid::from_child(&import), Signal::INT).unwrap();
    let stopped = import.wait_with_output().unwrap();
    assert!(stopped.status.code() == Some(2) && String::from_utf8_lossy(&stopped.stderr).contains("again"));

    let namespace = ["-n", INCIDENT.secret.namespace()];
    let about_objects = ["why", "show", "tree", "diff", "timeline"]
        .map(|verb| [&[verb, "secret/login"], &namespace[..]].concat());
    let others =
        [vec!["stuck"], vec!["check"], vec!["status"], vec!["why", "pod/unknown"], vec!["sql", "SELECT 1"]];
    for words in about_objects.iter().chain(&others) {
        let output = kinquest.run(words);
        let said = output.stdout + &output.stderr;
        assert!(said.contains("import is unfinished") && !said.contains("no gaps"), "{words:?}: {said}");
    }

    let whole = Kinquest::new();
    for store in [&kinquest, &whole] {
        assert_eq!(store.run_with_input(&["import", "-"], INCIDENT.log()).code, 0);
    }
    assert_eq!(INCIDENT.why(&kinquest), INCIDENT.why(&whole));
}
