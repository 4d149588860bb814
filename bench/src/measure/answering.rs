//! How long the reading commands take as whole processes, and how that grows with the store.

use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kinquest_testkit::{Kinquest, tools};
use serde_json::Value;

use super::importing::{Imported, LOG};
use super::{Bench, store_bytes};
use crate::process::{self, Timed};
use crate::recording::Deletion;
use crate::recording::scenario::{CULPRIT, STUCK};
use crate::report::{self, Amount, Target};

const SAMPLE: usize = 200;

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
    let Imported { home, records, .. } = bench.large()?;
    let deletions = bench.recording()?.some_deletions(*records, SAMPLE)?;
    let (scan, user) = (duckdb_search(&deletions[0]), &deletions[0].user);
    let theirs = ("DuckDB", found(home.program(tools::duckdb()).args(["-csv", "-c", &scan]), user)?);
    let mut times = deletions.iter().map(|it| who_deleted(home, it)).collect::<Result<Vec<_>>>()?;
    times.sort();
    let median = format!("`why` on {records} audit records, median of {} deleted objects", times.len());
    for (measure, percent, times_faster) in [(&*median, 50, 100.0), ("The same, p99", 99, 25.0)] {
        let time = Amount::Time(times[(times.len() * percent).div_ceil(100) - 1]);
        report::beside(measure, time, theirs, Target::AtMost(1.0 / times_faster));
    }
    Ok(())
}

fn who_deleted(home: &Kinquest, Deletion { resource, namespace, name, user }: &Deletion) -> Result<Duration> {
    let Timed { time, output, .. } =
        process::once(&mut home.command(&["why", resource, name, "-n", namespace, "-o", "json"]))?;
    let named = &serde_json::from_str::<Value>(&output)?["deletion"]["actor"]["user"];
    ensure!(named == user, "{user} deleted {resource}/{name}, but `why` names {named}");
    Ok(time)
}

/// It reads only the fields that pick the request, and its user.
fn duckdb_search(Deletion { resource, namespace, name, .. }: &Deletion) -> String {
    format!(
        "SELECT user.username
        FROM read_json('{LOG}', format = 'newline_delimited', columns = {{
            verb: 'VARCHAR', user: 'STRUCT(username VARCHAR)',
            objectRef: 'STRUCT(resource VARCHAR, namespace VARCHAR, name VARCHAR)'
        }})
        WHERE verb = 'delete' AND objectRef.resource = '{resource}'
            AND objectRef.namespace = '{namespace}' AND objectRef.name = '{name}'"
    )
}

pub fn beside_jq(bench: &Bench) -> Result<()> {
    let jq = tools::on_path(&["jq"], "install jq");
    let Imported { home, records, .. } = bench.imported()?;
    let theirs = ("jq", found(home.program(jq).args([JQ_SEARCH, LOG]), CULPRIT)?);
    let measure = format!("`why` on {records} audit records");
    report::beside(&measure, ask(home, COMMANDS[0])?, theirs, Target::None);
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
    bench.recording()?.write_audit_log(*records..10 * records, &mut pipe)?;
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
    let Timed { time, output, .. } = process::typical(command)?;
    ensure!(output.contains(expected), "{:?} did not find {expected}:\n{output}", command.get_args());
    Ok(Amount::Time(time))
}
