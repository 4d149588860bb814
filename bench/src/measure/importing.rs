//! Loading an audit log, beside the tools that people use on one today.

use std::fs::File;
use std::time::Duration;

use anyhow::{Result, ensure};
use kinquest_testkit::{Kinquest, tools};

use super::{Bench, parse_only, store_bytes};
use crate::process;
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
}

impl Imported {
    pub fn new(recording: &RecordedTraffic, records: u64) -> Result<Imported> {
        let home = Kinquest::new();
        // The incident is in the recorded part, which must therefore be whole.
        let records = records.max(recording.audit_log.lines().count() as u64);
        let mut file = File::create(home.path(LOG))?;
        recording.write_audit_log(0..records, &mut file)?;
        file.sync_all()?;
        let time = process::once(&mut home.command(&["import", "--no-verdicts", LOG]))?.time;
        let stored = home.json(&["status"])["requests"].as_u64();
        ensure!(stored == Some(records), "{stored:?} of {records} records were imported");
        Ok(Imported { home, records, time })
    }
}

pub fn import(bench: &Bench) -> Result<()> {
    let Imported { home, records, time } = bench.imported()?;
    let rate = |time: Duration| Amount::PerSecond(*records as f64 / time.as_secs_f64());
    let duckdb = process::once(home.program(tools::duckdb()).args(["audit.duckdb", DUCKDB_LOAD]))?.time;
    let measure =
        format!("Importing {records} audit records, {}", Amount::Bytes(home.path(LOG).metadata()?.len()));
    report::beside(&measure, rate(*time), ("DuckDB", rate(duckdb)), Target::AtLeast(2.0));
    report::beside(
        "The same",
        rate(*time),
        ("parse-only", rate(parse_only::audit_log(&home.path(LOG))?)),
        Target::None,
    );
    let theirs = Amount::Bytes(home.path("audit.duckdb").metadata()?.len());
    report::beside("Its files", Amount::Bytes(store_bytes(home)), ("DuckDB", theirs), Target::None);
    Ok(std::fs::remove_file(home.path("audit.duckdb"))?)
}
