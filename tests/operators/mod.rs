//! Verdicts on what other people's software really does: operators run by kopf, and Helm.

mod helm;
mod kopf;

use kinquest_testkit::{Namespace, Object};
use serde_json::Value;

use crate::incidents::recorder;

fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The verdict's warnings and errors.
fn faults(verdict: &Value) -> Vec<&Value> {
    each(&verdict["findings"]).filter(|finding| finding["severity"] != "info").collect()
}

#[track_caller]
fn assert_mentions(text: &Value, parts: &[&str]) {
    let said = text.as_str().unwrap_or_default();
    parts.iter().for_each(|part| assert!(said.contains(part), "“{part}” is not in: {text}"));
}

/// Asks with the default threshold, so that a busy machine makes no stall.
#[track_caller]
fn assert_quiet(object: &Value) {
    let verdict = recorder().json(&["why", &object.target(), "--uid", object.uid()]);
    assert!(faults(&verdict).is_empty(), "{:#}", verdict["findings"]);
}

#[track_caller]
fn assert_check_passes(namespace: &Namespace) {
    recorder().ok(&["check", "-n", &namespace.name]);
}
