//! The commands that people read, on the demo's recording, and `--live` and `run` on a control plane.

mod arguments;
mod clusters;
mod demo;
mod docs;
mod live;
mod reading;
mod run;

use std::sync::LazyLock;

use kinquest_testkit::{Kinquest, Output};
use serde_json::Value;

/// The demo's store, which no test writes to.
fn demo() -> &'static Kinquest {
    static DEMO: LazyLock<Kinquest> = LazyLock::new(|| {
        let kinquest = Kinquest::new();
        kinquest.ok(&["demo"]);
        kinquest
    });
    &DEMO
}

fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

/// A line of shell, with the binary under test on its PATH.
fn shell(kinquest: &Kinquest, line: &str) -> Output {
    let mut shell = kinquest.program("sh");
    let script = format!("binary=$1; kinquest() {{ \"$binary\" \"$@\"; }}; {line}");
    let output = shell.args(["-c", &script, "sh"]).arg(Kinquest::binary()).output().expect("a shell");
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
    Output { code: output.status.code().unwrap_or(-1), stdout, stderr }
}

/// Wherever the lines were wrapped.
#[track_caller]
fn assert_says(text: &str, phrases: &[&str]) {
    let flowed = words(text).join(" ");
    for phrase in phrases {
        assert!(flowed.contains(phrase), "no {phrase:?} in:\n{text}");
    }
}

/// One field of each item of a list, by its JSON pointer.
#[track_caller]
fn each<'a>(list: &'a Value, pointer: &str) -> Vec<&'a str> {
    list.as_array().expect("a list").iter().filter_map(|item| item.pointer(pointer)?.as_str()).collect()
}
