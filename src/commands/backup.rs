//! `kinquest backup`.

use std::path::PathBuf;
use std::process::ExitCode;

use indicatif::HumanBytes;
use serde::Serialize;

use crate::flags::DbArgs;
use crate::render::OutputArgs;

/// Copy a store as it is at one instant, even while a collector writes to it
///
/// The copy is an ordinary store: name it with --db, or put it in the original's place to go on
/// recording. The redaction key is not copied.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The file to write, which must not exist yet
    #[arg(value_name = "FILE")]
    destination: PathBuf,

    #[command(flatten)]
    db: DbArgs,

    #[command(flatten)]
    output: OutputArgs,
}

#[derive(Serialize)]
struct Backup {
    path: String,
    bytes: u64,
    /// In the form that `verify --head` takes.
    head: String,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let head = kinquest_store::backup(args.db.existing()?, &args.destination)?.to_string();
    let (path, bytes) = (args.destination.display().to_string(), args.destination.metadata()?.len());
    args.output.format.print(&Backup { path, bytes, head }, |page, backup| {
        page.plain(&format!("Wrote {} ({})", backup.path, HumanBytes(backup.bytes))).end();
        page.plain(&format!("Chain head {}", backup.head)).end();
    })?;
    Ok(ExitCode::SUCCESS)
}
