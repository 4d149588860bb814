//! `kinquest collect`.

mod parts;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use kinquest_daemon::collect::{self, Settings, Surveying};

use self::parts::PartArgs;
use crate::flags::{
    AlertArgs, CatalogueArgs, ClusterArgs, DbArgs, LogArgs, RedactionArgs, SelectionArgs, StallArgs, address,
    duration,
};

/// Record every change in a cluster, until stopped
///
/// Lists and watches every resource, and needs only those two verbs. On a restart it goes on from where
/// it stopped; what it could not see is recorded as a gap. A watch does not say who made a change, so
/// add --audit-log, or one of the receivers, to learn that.
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    db: DbArgs,

    #[command(flatten)]
    cluster_access: ClusterArgs,

    /// The cluster's name in the record [default: the context's name]
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,

    /// Follow the API server's audit log, through rotation and restarts [repeatable]
    #[arg(long, value_name = "PATH", value_delimiter = ',')]
    audit_log: Vec<PathBuf>,

    /// Take one snapshot, read any audit log to its end, and exit
    #[arg(long)]
    once: bool,

    /// Wait for a kubeconfig or a cluster that is not there yet
    #[arg(long)]
    wait: bool,

    #[command(flatten, next_help_heading = "What is recorded")]
    selection: SelectionArgs,

    #[command(flatten)]
    redaction: RedactionArgs,

    /// How often a Lease is recorded while only its renewal changes; 0s keeps every renewal
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = duration)]
    lease_interval: Duration,

    /// How long one watch request lasts, and so how long a hung connection can go unnoticed
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = watch_timeout)]
    watch_timeout: Duration,

    #[command(flatten, next_help_heading = "Monitoring")]
    logging: LogArgs,

    /// Serve /healthz, /readyz and /metrics at this address, such as 127.0.0.1:8080
    #[arg(long, value_name = "ADDR", value_parser = address)]
    listen: Option<SocketAddr>,

    #[command(flatten)]
    survey: SurveyArgs,

    #[command(flatten)]
    catalogue: CatalogueArgs,

    #[command(flatten)]
    parts: PartArgs,

    #[command(flatten, next_help_heading = "Alerts")]
    alerts: AlertArgs,
}

#[derive(Debug, clap::Args)]
#[group(id = "survey")]
struct SurveyArgs {
    /// 0s keeps no verdicts, and so counts no stalls or findings; with any other value they are kept current
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = duration, hide_default_value = true)]
    check_every: Duration,

    /// Has no effect
    #[arg(long, value_name = "N", hide = true, value_parser = clap::value_parser!(u32).range(1..))]
    check_max_mib: Option<u32>,

    #[command(flatten)]
    stall: StallArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    args.logging.install();
    let (db, catalogue) = (args.db.path(), args.catalogue.load()?);
    let surveying = Surveying {
        keeps_verdicts: !args.survey.check_every.is_zero(),
        stall_after: args.survey.stall.stall_after,
        catalogues: args.catalogue.paths().to_vec(),
    };
    let alerts = args.alerts.settings(args.parts.page())?;
    anyhow::ensure!(
        alerts.is_none() || !args.survey.check_every.is_zero(),
        "alerts follow the kept verdicts, which --check-every=0s turns off"
    );
    collect::run(Settings {
        alerts,
        parts: args.parts.parts(&db, &catalogue, &surveying),
        target: args.cluster_access.target(),
        cluster: args.cluster,
        selection: args.selection.selection(),
        audit_logs: args.audit_log,
        redact: args.redaction.redact,
        once: args.once,
        wait: args.wait,
        lease_interval: args.lease_interval,
        watch_timeout: args.watch_timeout,
        listen: args.listen,
        db,
        catalogue,
        surveying,
    })?;
    Ok(ExitCode::SUCCESS)
}

fn watch_timeout(text: &str) -> Result<Duration, String> {
    let timeout = duration(text)?;
    if (2..=3600).contains(&timeout.as_secs()) { Ok(timeout) } else { Err("choose from 2s to 1h".into()) }
}
