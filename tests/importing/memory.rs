//! Measures the memory that a long log takes to import:
//! `cargo test --release --test e2e -- --ignored --nocapture importing::memory`

use std::io::{self, BufWriter, Write};
use std::process::Stdio;
use std::time::{Duration, Instant};

use chrono::{Days, NaiveDate};
use kinquest_testkit::{ControlPlane, Kinquest};
use regex::Regex;
use serde_json::Value;

use super::incident::INCIDENT;

const MOST_MEMORY_BYTES: usize = 300_000_000;

/// 10 GB, unless `KINQUEST_TEST_MEGABYTES` says otherwise.
fn log_bytes() -> usize {
    std::env::var("KINQUEST_TEST_MEGABYTES").map_or(10_000, |text| text.parse().unwrap()) * 1_000_000
}

/// Writes a log again and again, each time a day later and with other UIDs and names.
/// Returns how many lines that made.
fn multiply(log: &str, out: impl Write) -> io::Result<usize> {
    let changing = Regex::new(r#""[0-9a-f]{8}-|"[0-9]{4}-[0-9]{2}-[0-9]{2}T|"name":""#).unwrap();
    let kind = |text: &str| ['-', 'T', '"'].iter().position(|last| text.ends_with(*last)).unwrap();
    let parts: Vec<_> =
        changing.split(log).zip(changing.find_iter(log).map(|it| kind(it.as_str()))).collect();
    let end = changing.split(log).last().unwrap();
    let (mut out, copies) = (BufWriter::with_capacity(1 << 20, out), log_bytes().div_ceil(log.len()));
    for copy in 0..copies {
        let day = NaiveDate::from_ymd_opt(2000, 1, 1).unwrap() + Days::new(copy as u64);
        let fresh = [format!("\"{copy:08x}-"), format!("\"{day}T"), format!("\"name\":\"c{copy}-")];
        for (fixed, kind) in &parts {
            out.write_all(fixed.as_bytes())?;
            out.write_all(fresh[*kind].as_bytes())?;
        }
        out.write_all(end.as_bytes())?;
    }
    out.flush().map(|()| copies * log.lines().count())
}

/// `None` once the process has ended.
fn peak_resident_bytes(pid: u32) -> Option<usize> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    kibibytes.trim_end_matches("kB").trim().parse::<usize>().ok().map(|it| it << 10)
}

#[test]
#[ignore = "takes minutes, on Linux with a release build"]
fn ten_gigabytes_import_in_under_300_megabytes() {
    let _ = &*INCIDENT;
    let log = std::fs::read_to_string(ControlPlane::shared().audit_log()).unwrap();
    let log = log[..=log.rfind('\n').unwrap()].to_owned();

    let (kinquest, began) = (Kinquest::new(), Instant::now());
    let mut command = kinquest.command(&["import", "-", "-o", "json"]);
    let mut import = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let input = import.stdin.take().unwrap();
    let writer = std::thread::spawn(move || multiply(&log, input));
    let mut peak = 0;
    while let Some(bytes) = peak_resident_bytes(import.id()) {
        peak = bytes;
        std::thread::sleep(Duration::from_millis(20));
    }
    let output = import.wait_with_output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let summary: Value = serde_json::from_slice(&output.stdout).unwrap();
    let lines = writer.join().unwrap().unwrap();
    println!(
        "{lines} requests in {:.0?}: peak resident memory {} MB, store {} MB",
        began.elapsed(),
        peak / 1_000_000,
        kinquest.db().metadata().unwrap().len() / 1_000_000
    );
    assert_eq!(summary["requests"], lines);
    assert!((1..MOST_MEMORY_BYTES).contains(&peak));
}
