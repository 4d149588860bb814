//! How long the reading commands take as whole processes, and how that grows with the store.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use kinquest_testkit::{Kinquest, tools};

use super::importing::{Imported, LOG};
use super::{Bench, store_bytes};
use crate::process::{self, Timed};
use crate::recording::scenario::{CULPRIT, STUCK};
use crate::report::{self, Amount, Target};

const DUCKDB_SEARCH: &str = "
    SELECT requestReceivedTimestamp, user.username
    FROM read_json('audit.log', format = 'newline_delimited', columns = {
        verb: 'VARCHAR', user: 'STRUCT(username VARCHAR)', requestReceivedTimestamp: 'VARCHAR',
        objectRef: 'STRUCT(resource VARCHAR, namespace VARCHAR, name VARCHAR)'
    })
    WHERE verb = 'delete' AND objectRef.resource = 'secrets' AND objectRef.name = 'ledger-credentials'";

const JQ_SEARCH: &str = r#"
    select(.verb == "delete" and .objectRef.resource == "secrets" and .objectRef.name == "ledger-credentials")
    | .user.username"#;

const MOST_IMPORT_MEMORY: u64 = 300_000_000;

/// Each command, with what its output must hold.
const COMMANDS: [(&str, &str); 4] = [
    ("why", CULPRIT),
    ("timeline", "deletion asked for"),
    ("show", "deletionTimestamp"),
    ("stuck", "ledger-credentials"),
];

pub fn why(bench: &Bench) -> Result<()> {
    let jq = tools::on_path(&["jq"], "install jq");
    let Imported { home, records, .. } = bench.imported()?;
    let theirs = ("jq", found(home.program(jq).args([JQ_SEARCH, LOG]), CULPRIT)?);
    report::beside(
        &format!("`why` on {records} audit records"),
        ask(home, COMMANDS[0])?,
        theirs,
        Target::None,
    );

    let Imported { home, records, .. } = bench.large()?;
    let theirs =
        ("DuckDB", found(home.program(tools::duckdb()).args(["-csv", "-c", DUCKDB_SEARCH]), CULPRIT)?);
    report::beside(
        &format!("`why` on {records} audit records"),
        ask(home, COMMANDS[0])?,
        theirs,
        Target::AtMost(0.01),
    );
    Ok(())
}

pub fn growth(bench: &Bench) -> Result<()> {
    let Imported { home: smaller, records, .. } = bench.large()?;
    let larger = Kinquest::new();
    std::fs::copy(smaller.db(), larger.db())?;
    // Through a pipe, because as a file it would take some 60 GB.
    let mut import = larger
        .command(&["import", "--no-verdicts", "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()?;
    let mut pipe = import.stdin.take().context("no pipe")?;
    bench.recording.write_audit_log(*records..10 * records, &mut pipe)?;
    let memory = Amount::Bytes(process::peak_memory(import.id())?);
    drop(pipe);
    ensure!(import.wait()?.success(), "the import failed");
    let measure = format!("Peak memory of importing {} more records", 9 * records);
    report::beside(&measure, memory, ("limit", Amount::Bytes(MOST_IMPORT_MEMORY)), Target::AtMost(1.0));

    let against = format!("at {records}");
    for command in COMMANDS {
        let measure = format!("`{}` at {} records", command.0, 10 * records);
        report::beside(
            &measure,
            ask(&larger, command)?,
            (&against, ask(smaller, command)?),
            Target::AtMost(1.5),
        );
    }
    let [larger, smaller] = [&larger, smaller].map(|home| Amount::Bytes(store_bytes(home)));
    report::beside("Its files", larger, (&against, smaller), Target::None);
    Ok(())
}

fn ask(home: &Kinquest, (command, expected): (&str, &str)) -> Result<Amount> {
    let object = if command == "stuck" { &["-A", "-o", "wide"] } else { &STUCK };
    found(home.command(&[command]).args(object), expected)
}

fn found(command: &mut Command, expected: &str) -> Result<Amount> {
    let Timed { time, output } = process::typical(command)?;
    ensure!(output.contains(expected), "{:?} did not find {expected}:\n{output}", command.get_args());
    Ok(Amount::Time(time))
}
