//! `kinquest archive`.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::process::ExitCode;

use indicatif::{HumanBytes, ProgressBar};
use kinquest_open::Archiver;
use kinquest_sql::archive::{Archive, Progress};

use crate::error::Hint;
use crate::flags::{CatalogueArgs, DbArgs};
use crate::render::{self, OutputArgs, Page, counted, style};

/// Write the history as Parquet, to a folder or an S3 bucket
///
/// Each run adds what is new since the last, and one that was interrupted goes on where it stopped. Several
/// clusters can share an archive. `sql`, `why` and the other reading commands take it as --db, and DuckDB
/// reads its files as they are.
///
/// S3 takes its settings from AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_REGION and AWS_ENDPOINT_URL.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// A folder, or s3://BUCKET/PREFIX
    #[arg(value_name = "DESTINATION")]
    destination: PathBuf,

    /// The cluster's name in the archive [default: the name that the store knows]
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    cluster: Option<String>,

    #[command(flatten)]
    db: DbArgs,

    #[command(flatten)]
    catalogue: CatalogueArgs,

    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let db = args.db.existing()?;
    let archiver = Archiver::open(&db, args.catalogue.load()?, args.cluster.as_deref(), &args.destination)?;
    if let Err(error) = archiver.seal() {
        render::note(&format!("the newest records wait for the next run: {error:#}"));
    }
    let spinner = ProgressBar::new_spinner();
    let progress = archiver.update(|progress| {
        spinner.set_message(added(progress));
        ControlFlow::Continue(())
    });
    spinner.finish_and_clear();
    let progress =
        progress.hint("nothing is lost: the store is unchanged, and the next run goes on from here")?;
    args.output.format.print(&progress, |page, progress| report(page, progress, &archiver.archive))?;
    Ok(ExitCode::SUCCESS)
}

pub fn added(progress: &Progress) -> String {
    format!(
        "{}, {} and {} in {} ({})",
        counted(progress.revisions, "revision"),
        counted(progress.requests, "request"),
        counted(progress.log_lines, "log line"),
        counted(progress.files, "file"),
        HumanBytes(progress.bytes)
    )
}

fn report(page: &mut Page, progress: &Progress, archive: &Archive) {
    let done = if progress.files == 0 {
        "Nothing new to archive".to_owned()
    } else {
        format!("Archived {}", added(progress))
    };
    page.plain(&done).end();
    if let Some(span) = progress.span {
        page.plain(&format!(
            "{archive} holds cluster {} from {}",
            progress.cluster,
            render::period(span.from, span.to)
        ))
        .end();
    }
    if let Some(span) = progress.missed {
        let period = render::period(span.from, span.to);
        let warning = format!(
            "Retention had already dropped {period}. With `collect --archive` it waits for the archive."
        );
        page.wrap(style::WARNING, &warning);
    }
}
