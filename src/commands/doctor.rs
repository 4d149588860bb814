//! `kinquest doctor`.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use kinquest_collector::doctor::{self, Check, Health};
use kinquest_daemon::checkup;
use serde::Serialize;

use crate::error::FAULTS;
use crate::flags::{AlertReceiverArgs, ClusterArgs, DbArgs, RetentionArgs, SelectionArgs};
use crate::render::{OutputArgs, Page, counted, style};

/// Check whether permissions, the audit policy, clocks and the disk will give good answers
///
/// Reads the same settings as `collect`, so run it where the collector runs. It changes nothing, says how
/// to mend what it finds, and exits 1 if it finds an error.
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    db: DbArgs,

    #[command(flatten)]
    cluster: ClusterArgs,

    /// Check this user's permissions, such as system:serviceaccount:kinquest:kinquest, and not your own
    #[arg(long = "as", value_name = "USER")]
    user: Option<String>,

    /// Check this audit policy
    #[arg(long, value_name = "FILE")]
    audit_policy: Option<PathBuf>,

    /// Check the end of this audit log [repeatable]
    #[arg(long, value_name = "PATH", value_delimiter = ',')]
    audit_log: Vec<PathBuf>,

    /// Print the recommended audit policy, and check nothing
    #[arg(long)]
    print_audit_policy: bool,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten, next_help_heading = "What is recorded")]
    selection: SelectionArgs,

    #[command(flatten)]
    retention: RetentionArgs,

    #[command(flatten)]
    alerts: AlertReceiverArgs,

    /// Send each receiver a test message
    #[arg(long, help_heading = "Alerts")]
    test_alert: bool,
}

#[derive(Serialize)]
struct Report {
    checks: Vec<Check>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    if args.print_audit_policy {
        std::io::stdout().write_all(doctor::RECOMMENDED_POLICY.as_bytes())?;
        return Ok(ExitCode::SUCCESS);
    }
    let checks = checkup::run(&checkup::Settings {
        db: args.db.path(),
        target: args.cluster.target(),
        selection: args.selection.selection(),
        user: args.user,
        audit_policy: args.audit_policy,
        audit_logs: args.audit_log,
        retention: args.retention.retention(),
        alert_receivers: args.alerts.receivers(),
        sends_test_alert: args.test_alert,
    })?;
    let is_sound = checks.iter().all(|check| check.status < Health::Error);
    args.output.format.print(&Report { checks }, lay_out)?;
    Ok(if is_sound { ExitCode::SUCCESS } else { ExitCode::from(FAULTS) })
}

fn lay_out(page: &mut Page, report: &Report) {
    const MARGIN: usize = 22;
    for check in &report.checks {
        let (style, word) = match check.status {
            Health::Ok => (style::GOOD, "ok"),
            Health::Info => (style::FAINT, "info"),
            Health::Warning => (style::WARNING, "warning"),
            Health::Error => (style::ERROR, "error"),
        };
        let topic = format!("{:?}", check.topic).to_lowercase();
        page.cell(style, word, 7)
            .put(style::STRONG, &topic)
            .column(MARGIN)
            .wrap(style::PLAIN, &check.summary);
        if let Some(remedy) = &check.remedy {
            page.column(MARGIN).put(style::ACCENT, "mend: ").wrap(style::PLAIN, remedy);
        }
        if let Some(snippet) = &check.snippet {
            page.gap().verbatim(&textwrap::indent(snippet, "  "));
            page.gap();
        }
    }
    let count = |status| report.checks.iter().filter(|check| check.status == status).count();
    let totals =
        format!("{}, {}", counted(count(Health::Error), "error"), counted(count(Health::Warning), "warning"));
    page.gap().plain(&totals).end();
}
