//! `kinquest import`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use kinquest_collector::import::{Options, Progress};
use kinquest_daemon::import;
use kinquest_model::Time;

use crate::error::usage;
use crate::flags::{CatalogueArgs, DbArgs, RedactionArgs, When};
use crate::render::{self, OutputArgs};

/// Read audit logs, dumps and controller logs into a store
///
/// The format is recognised by content: native, EKS, GKE, AKS and OpenShift audit logs, also from Loki,
/// Elasticsearch and log shippers; `kubectl get` output, `cluster-info dump`, must-gather and support
/// bundles; zap, klog and logfmt logs. Importing again, or in another order, changes no answer.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Files, folders or archives (gzip, zstd, zip, tar); - is standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,

    /// When the dumps were taken: RFC 3339, now, or how long ago. Also gives klog lines their year
    #[arg(long, value_name = "TIME")]
    at: Option<When>,

    /// The dumps were listed without selectors or names, so what they lack did not exist
    #[arg(long)]
    complete: bool,

    /// A name for the store's cluster
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,

    /// Of an export that holds several clusters, keep the one that its provider calls NAME
    #[arg(long, value_name = "NAME")]
    only_cluster: Option<String>,

    /// Accept input that seems to be from another cluster than the store's
    #[arg(long)]
    same_cluster: bool,

    /// Leave the kept verdicts for later, as when more imports follow
    #[arg(long)]
    no_verdicts: bool,

    #[command(flatten)]
    catalogue: CatalogueArgs,

    #[command(flatten)]
    redaction: RedactionArgs,

    #[command(flatten)]
    db: DbArgs,

    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let options = Options {
        at: args.at.map(|when| when.before(Time::now())),
        complete: args.complete,
        cluster: args.cluster,
        only_cluster: args.only_cluster,
        same_cluster: args.same_cluster,
        ..Options::default()
    };
    let making = (!args.no_verdicts).then(|| args.catalogue.load()).transpose()?.map(render::making_verdicts);
    let progress = options.progress.clone();
    let summary =
        import::run(&args.db.path(), &args.paths, &args.redaction.redact, options, making, show(&progress))?;
    let db = args.db.chosen();
    args.output.format.print(&summary, |page, summary| render::imported(page, summary, db.as_deref()))?;
    if let Some(refusal) = summary.refused.first() {
        return Err(usage(format!("{} was refused: {}", refusal.name, refusal.reason)).into());
    }
    if !summary.recognised_any() {
        let cause = summary
            .skipped
            .iter()
            .max_by_key(|it| it.count)
            .map_or("there are no files".into(), |it| it.reason.to_string());
        return Err(usage(format!("nothing was imported: {cause}"))
            .hint("docs/evidence-sources.md lists the formats, and the commands that fetch each")
            .into());
    }
    Ok(ExitCode::SUCCESS)
}

/// Draws on standard error if that is a terminal, and clears itself when it is dropped.
async fn show(progress: &Progress) -> std::convert::Infallible {
    const SIZED: &str = "{wide_bar} {bytes}/{total_bytes}  {msg}  {eta} left";
    const UNSIZED: &str = "{spinner} {bytes}  {msg}  {bytes_per_sec}";
    let pause = Duration::from_millis(200);
    tokio::time::sleep(pause).await;
    let style = ProgressStyle::with_template(if progress.bytes_total().is_some() { SIZED } else { UNSIZED });
    let bar = ProgressBar::new(progress.bytes_total().unwrap_or(0));
    bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    loop {
        bar.set_position(progress.bytes_read());
        bar.set_message(format!("{} records", progress.records_stored()));
        tokio::time::sleep(pause).await;
    }
}
