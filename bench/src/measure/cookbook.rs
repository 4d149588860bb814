//! The cookbook of docs/sql.md: on a store beside `sqlite3`, and on an archive beside DuckDB.

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kinquest_testkit::{Kinquest, tools};

use super::Bench;
use crate::process::{self, Timed};
use crate::report::{self, Amount, Target};

const MANUAL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/sql.md");
const SQLITE: &str = include_str!("../../queries/sqlite.sql");
const SQLITE_LOAD: &str = include_str!("../../queries/sqlite-load.sql");
const DUCKDB: &str = include_str!("../../queries/duckdb.sql");
const TIME_TO_START: Duration = Duration::from_millis(50);
const A_SECOND: (&str, Amount) = ("limit", Amount::Time(Duration::from_secs(1)));
const YARDSTICK: &str = "Writes by the minute";
const TABLE_FUNCTIONS: [&str; 3] = ["timeline(", "family(", "state_at("];

/// A query on revisions runs on what each recorder made of the same watch, and any other on the same
/// audit log. Plain has no verdicts, so the queries on those are set beside a scan of the requests.
pub fn on_a_store(bench: &Bench) -> Result<()> {
    let sqlite = tools::on_path(&["sqlite3"], "install SQLite's command-line shell");
    let ((watched, plain), imported) = (bench.flooded()?, &bench.imported()?.home);
    imported.write("load.sql", SQLITE_LOAD);
    process::once(imported.program(&sqlite).args(["-bail", "plain.db", ".read load.sql"]))?;
    let (cookbook, _) = (cookbook()?, bench.kept()?);
    let (_, scan) =
        cookbook.iter().find(|(title, _)| title == YARDSTICK).context("the cookbook has no yardstick")?;
    let scan = (YARDSTICK, Amount::Time(ours(imported, "kinquest.db", scan)?.time));
    for (title, query) in cookbook {
        let measure = format!("Store: {title}");
        let Some(theirs) = section(SQLITE, &title) else {
            let time = Amount::Time(ours(imported, "kinquest.db", &query)?.time);
            report::beside(&measure, time, scan, Target::AtMost(2.0));
            continue;
        };
        let (home, plain) = match theirs.contains("FROM requests") {
            true => (imported, imported.path("plain.db")),
            false => (&watched.home, plain.home.db()),
        };
        let ours = ours(home, "kinquest.db", &query)?;
        let time = rival(Command::new(&sqlite).arg("-json").arg(plain).arg(theirs), &ours)?;
        let against = ("sqlite3 + 50 ms", Amount::Time(time + TIME_TO_START));
        report::beside(&measure, Amount::Time(ours.time), against, Target::AtMost(1.0));
    }
    Ok(std::fs::remove_file(imported.path("plain.db"))?)
}

pub fn on_an_archive(bench: &Bench) -> Result<()> {
    let (home, _) = (&bench.imported()?.home, bench.kept()?);
    let written = process::once(&mut home.command(&["archive", "archive", "--cluster", "bench"]))?;
    report::alone("Writing the archive", Amount::Time(written.time));
    for (title, query) in cookbook()? {
        let (measure, ours) = (format!("Archive: {title}"), ours(home, "archive", &query)?);
        let Some(theirs) = for_duckdb(home, section(DUCKDB, &title).unwrap_or(&query)) else {
            match has_table_function(&query) {
                true => report::beside(&measure, Amount::Time(ours.time), A_SECOND, Target::AtMost(1.0)),
                false => report::alone(&measure, Amount::Time(ours.time)),
            }
            continue;
        };
        let time = rival(home.program(tools::duckdb()).args(["-json", "-c", &theirs]), &ours)?;
        report::beside(
            &measure,
            Amount::Time(ours.time),
            ("DuckDB", Amount::Time(time)),
            Target::AtMost(1.5),
        );
    }
    Ok(())
}

fn has_table_function(query: &str) -> bool {
    TABLE_FUNCTIONS.iter().any(|function| query.contains(function))
}

/// The query after a view of each table that it reads; `None` unless the archive has files for them all.
fn for_duckdb(home: &Kinquest, query: &str) -> Option<String> {
    if has_table_function(query) {
        return None;
    }
    let words: Vec<_> = query.split(|c: char| c.is_whitespace() || c == ')').collect();
    let read = words.windows(2).filter(|pair| matches!(pair[0], "FROM" | "JOIN")).map(|pair| pair[1]);
    let mut script = String::new();
    for table in read.filter(|table| !query.contains(&format!("{table} AS ("))) {
        home.path("archive").join(table).is_dir().then_some(())?;
        script += &format!("CREATE OR REPLACE VIEW {table} AS FROM 'archive/{table}/*/*/*.parquet';\n");
    }
    Some(script + query)
}

fn ours(home: &Kinquest, db: &str, query: &str) -> Result<Timed> {
    process::typical(&mut home.command(&["sql", "--db", db, "-o", "json", query]))
}

/// The time that another program takes to find as many rows.
fn rival(command: &mut Command, ours: &Timed) -> Result<Duration> {
    let theirs = process::typical(command)?;
    // Some print nothing for no rows.
    let rows = |json: &str| serde_json::from_str::<Vec<serde_json::Value>>(json).map_or(0, |rows| rows.len());
    let counts = (rows(&ours.output), rows(&theirs.output));
    ensure!(counts.0 == counts.1, "kinquest found {} rows, but {command:?} found {}", counts.0, counts.1);
    Ok(theirs.time)
}

/// Each title with its query.
fn cookbook() -> Result<Vec<(String, String)>> {
    let manual = std::fs::read_to_string(MANUAL)?;
    let entry = |(title, text): (&str, &str)| {
        let (query, _) = text.split_once("```sql\n")?.1.split_once("```")?;
        Some((title.to_owned(), query.to_owned()))
    };
    let entries: Vec<_> = sections(&manual).filter_map(entry).collect();
    for (title, _) in sections(SQLITE).chain(sections(DUCKDB)) {
        ensure!(
            entries.iter().any(|(own, _)| own == title),
            "the cookbook has no {title:?}: mend bench/queries"
        );
    }
    Ok(entries)
}

fn sections(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split("### ").skip(1).filter_map(|section| section.trim_end_matches("-- ").split_once('\n'))
}

fn section<'a>(text: &'a str, title: &str) -> Option<&'a str> {
    sections(text).find(|(own, _)| *own == title).map(|(_, query)| query)
}
