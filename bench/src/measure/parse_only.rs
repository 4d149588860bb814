//! The limit: reading the same bytes and finding the metadata, on one thread for each stream.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Deserialize;

use crate::recording::{Head, RecordedTraffic};
use crate::replay::{Load, Replay};

#[derive(Deserialize)]
struct Event {
    #[serde(rename = "object")]
    _object: Head,
}

#[derive(Deserialize)]
struct AuditRecord<'a> {
    #[serde(rename = "verb")]
    _verb: &'a str,
    #[serde(rename = "objectRef")]
    _object: Option<serde_json::Value>,
}

pub fn watches(recording: &RecordedTraffic, load: Load) -> Result<Duration> {
    let (replay, http) = (Replay::serve(recording, load)?, kinquest_testkit::http());
    let (parsed, all) = mpsc::channel();
    for path in replay.paths() {
        let request = http.get(format!("{}{path}?watch=true", replay.url)).timeout(Duration::from_secs(3600));
        let (stream, parsed) = (request.send()?, parsed.clone());
        std::thread::spawn(move || {
            each_line(stream, |line| Ok(parsed.send(serde_json::from_str::<Event>(line).map(drop))?))
        });
    }
    drop(parsed);
    let start = replay.start();
    for _ in 0..load.revisions {
        all.recv()??;
    }
    Ok(start.elapsed())
}

pub fn audit_log(path: &Path) -> Result<Duration> {
    let start = Instant::now();
    each_line(File::open(path)?, |line| Ok(serde_json::from_str::<AuditRecord>(line).map(drop)?))?;
    Ok(start.elapsed())
}

fn each_line(source: impl Read, mut visit: impl FnMut(&str) -> Result<()>) -> Result<()> {
    let (mut source, mut line) = (BufReader::with_capacity(128 << 10, source), String::new());
    while source.read_line(&mut line)? > 0 {
        visit(&line)?;
        line.clear();
    }
    Ok(())
}
