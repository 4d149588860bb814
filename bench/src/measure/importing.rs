//! Loading an audit log, beside the tools that people use on one today.

use std::fs::File;
use std::time::Duration;

use anyhow::{Result, ensure};
use kinquest_testkit::{Kinquest, tools};

use super::{Bench, parse_only, store_bytes};
use crate::process::{self, Timed};
use crate::recording::RecordedTraffic;
use crate::report::{self, Amount, Target};

pub const LOG: &str = "audit.log";

/// Bodies are kept as JSON text, which is quicker for DuckDB than inferring their structure.
const DUCKDB_LOAD: &str = "
    CREATE TABLE audit AS FROM read_json('audit.log', format = 'newline_delimited', columns = {
        level: 'VARCHAR', auditID: 'VARCHAR', stage: 'VARCHAR', requestURI: 'VARCHAR', verb: 'VARCHAR',
        user: 'JSON', impersonatedUser: 'JSON', sourceIPs: 'VARCHAR[]', userAgent: 'VARCHAR', objectRef: 'JSON',
        responseStatus: 'JSON', requestObject: 'JSON', responseObject: 'JSON', annotations: 'JSON',
        requestReceivedTimestamp: 'TIMESTAMP', stageTimestamp: 'TIMESTAMP'
    })";

/// A folder with an audit log and the store that it was imported into, as yet without verdicts.
pub struct Imported {
    pub home: Kinquest,
    pub records: u64,
    pub time: Duration,
    processor: Duration,
    bytes: u64,
}

impl Imported {
    pub fn new(recording: &RecordedTraffic, records: u64) -> Result<Imported> {
        let home = Kinquest::new();
        // The incident is in the recorded part, which must therefore be whole.
        let records = records.max(recording.audit_log.lines().count() as u64);
        let mut file = File::create(home.path(LOG))?;
        recording.write_audit_log(0..records, &mut file)?;
        file.sync_all()?;
        let Timed { time, processor, .. } =
            process::once(&mut home.command(&["import", "--no-verdicts", LOG]))?;
        let stored = home.json(&["status"])["requests"].as_u64();
        ensure!(stored == Some(records), "{stored:?} of {records} records were imported");
        Ok(Imported { bytes: store_bytes(&home), home, records, time, processor })
    }
}

pub fn import(bench: &Bench) -> Result<()> {
    let Imported { home, records, time, processor, bytes } = bench.imported()?;
    let rate = |time: Duration| Amount::PerSecond(*records as f64 / time.as_secs_f64());
    let duckdb = process::once(home.program(tools::duckdb()).args(["audit.duckdb", DUCKDB_LOAD]))?;
    let raw = Amount::Bytes(home.path(LOG).metadata()?.len());
    let measure = format!("Importing {records} audit records, {raw}");
    report::beside(&measure, rate(*time), ("DuckDB", rate(duckdb.time)), Target::AtLeast(1.5));
    report::beside(
        "The same",
        rate(*time),
        ("parse-only", rate(parse_only::audit_log(&home.path(LOG))?)),
        Target::None,
    );
    let theirs = ("DuckDB", Amount::Time(duckdb.processor));
    report::beside("Its processor time", Amount::Time(*processor), theirs, Target::None);
    report::beside("Its files", Amount::Bytes(*bytes), ("raw JSON", raw), Target::AtMost(1.0 / 20.0));
    let theirs = Amount::Bytes(home.path("audit.duckdb").metadata()?.len());
    report::beside("The same", Amount::Bytes(*bytes), ("DuckDB", theirs), Target::None);
    Ok(std::fs::remove_file(home.path("audit.duckdb"))?)
}
