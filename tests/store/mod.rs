//! The store as a user meets it: its files, backups, retention, views and old formats.

mod compatibility;
mod files;
mod redacting;
mod retention;
mod verdicts;
mod views;

use std::path::Path;
use std::process::Command;

use kinquest_testkit::{Collector, ControlPlane, Kinquest, Namespace, Object, tools, until};
use serde_json::Value;

const FINALIZER: &str = "example.com/cleanup";
const DELETER: &str = "erin@example.com";

/// A collector of one namespace's Secrets and ConfigMaps.
fn collect(kinquest: &Kinquest, namespace: &Namespace, more: &[&str]) -> Collector {
    kinquest.collect(&[&["--include", "secrets,configmaps", "-n", &namespace.name], more].concat())
}

/// Leaves a Secret Terminating, and waits until the store has seen that.
fn stall_a_secret(plane: &ControlPlane, kinquest: &Kinquest, namespace: &Namespace) -> Value {
    let secret =
        plane.admin().create(&namespace.secret("held", "hunter2-hunter2").with_finalizers(&[FINALIZER]));
    plane.admin().person(DELETER).delete(&secret);
    until("the stamp to be recorded", || {
        why(kinquest, &secret).is_some_and(|it| it["state"] == "terminating")
    });
    secret
}

/// `None` where there is no record of it.
fn why(kinquest: &Kinquest, object: &Value) -> Option<Value> {
    let output = kinquest.run(&["why", &object.target(), "-n", object.namespace(), "-o", "json"]);
    (output.code != 3).then(|| output.json())
}

/// The rows that the `sqlite3` shell gives.
fn sqlite3(db: &Path, sql: &str) -> Vec<Value> {
    let shell = tools::on_path(&["sqlite3"], "install SQLite's command-line shell");
    let output =
        Command::new(shell).args(["-json", "-cmd", ".timeout 60000"]).arg(db).arg(sql).output().unwrap();
    assert!(output.status.success(), "{sql}: {}", String::from_utf8_lossy(&output.stderr));
    if output.stdout.is_empty() { Vec::new() } else { serde_json::from_slice(&output.stdout).unwrap() }
}
