//! `kinquest redact`.

use std::path::PathBuf;
use std::process::ExitCode;

use serde::Serialize;

use crate::flags::{DbArgs, RedactionArgs};
use crate::render::{OutputArgs, counted};

/// Copy a store, without the secret values that an earlier release recorded
///
/// Every record is redacted as `collect` would redact it today, with the store's key. Stop the collector
/// first if the copy is to take the original's place. It is a new log, with a hash chain of its own.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The file to write, which must not exist yet
    #[arg(value_name = "FILE")]
    destination: PathBuf,

    #[command(flatten)]
    db: DbArgs,

    #[command(flatten)]
    redaction: RedactionArgs,

    #[command(flatten)]
    output: OutputArgs,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Cleaned {
    path: String,
    records: u64,
    changed: u64,
    head: String,
    original_head: String,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let db = args.db.existing()?;
    // What is no store is refused before a key is made beside it.
    kinquest_store::Reader::open(&db)?;
    let redactor = kinquest_daemon::redactor(&db, &args.redaction.redact)?;
    let done = kinquest_store::rewrite(&db, &args.destination, |record| redactor.record(record))?;
    let cleaned = Cleaned {
        path: args.destination.display().to_string(),
        records: done.records,
        changed: done.changed,
        head: done.head.to_string(),
        original_head: done.original.to_string(),
    };
    args.output.format.print(&cleaned, |page, Cleaned { path, records, changed, head, .. }| {
        page.plain(&format!("Wrote {path}: {}, {changed} changed", counted(*records, "record"))).end();
        page.plain(&format!("Chain head {head}")).end();
        if *changed > 0 {
            page.plain("The original still holds the values, as do its backups and archives.").end();
        }
    })?;
    Ok(ExitCode::SUCCESS)
}
