//! Whole stores against raw JSON, on the recording as it was made.

use anyhow::Result;
use kinquest_testkit::Kinquest;
use serde_json::Value;

use super::recorder::Recorder;
use super::{Bench, store_bytes};
use crate::process;
use crate::replay::Load;
use crate::report::{self, Amount, Target};

pub fn size(bench: &Bench) -> Result<()> {
    // At a rate that keeps the resources' changes interleaved, as they were.
    let load =
        Load { revisions: bench.recording()?.events.len() as u64, rate: Some(2000), ..Load::default() };
    let watched = Recorder::Kinquest.record(bench.recording()?, load)?;
    compare(&format!("Store of {} revisions", load.revisions), &watched.home, watched.streamed_bytes, 20.0);

    let full = &bench.recording()?.audit_log;
    let metadata = full.lines().map(without_bodies).collect::<Result<String>>()?;
    for (level, log, target) in [("with bodies", full, 20.0), ("at Metadata level", &metadata, 7.0)] {
        let home = Kinquest::new();
        home.write("audit.log", log);
        process::once(&mut home.command(&["import", "--no-verdicts", "audit.log"]))?;
        compare(
            &format!("Store of {} audit records {level}", log.lines().count()),
            &home,
            log.len() as u64,
            target,
        );
    }
    Ok(())
}

fn compare(measure: &str, home: &Kinquest, raw: u64, times_smaller: f64) {
    let (ours, raw) = (Amount::Bytes(store_bytes(home)), Amount::Bytes(raw));
    report::beside(measure, ours, ("raw JSON", raw), Target::AtMost(1.0 / times_smaller));
}

/// The line that a policy of `level: Metadata` would have given.
fn without_bodies(line: &str) -> Result<String> {
    let mut record: serde_json::Map<String, Value> = serde_json::from_str(line)?;
    record.retain(|field, _| field != "requestObject" && field != "responseObject");
    record.insert("level".into(), "Metadata".into());
    Ok(serde_json::to_string(&record)? + "\n")
}
