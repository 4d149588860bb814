//! Every check of `doctor`, for a collector with these settings.

use std::path::{Path, PathBuf};

use kinquest_alerts::Receiver;
use kinquest_collector::doctor::{self, Check, Health, Topic};
use kinquest_collector::live::{Selection, Target};
use kinquest_model::Time;
use kinquest_store::{Reader, Retention};

pub struct Settings {
    pub db: PathBuf,
    pub target: Target,
    pub selection: Selection,
    /// Whose permissions to check, if not the caller's.
    pub user: Option<String>,
    pub audit_policy: Option<PathBuf>,
    pub audit_logs: Vec<PathBuf>,
    pub retention: Retention,
    pub alert_receivers: Vec<Receiver>,
    pub sends_test_alert: bool,
}

pub fn run(settings: &Settings) -> anyhow::Result<Vec<Check>> {
    let Settings { db, target, selection, user, audit_policy, audit_logs, retention, .. } = settings;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let mut checks = runtime.block_on(doctor::check_cluster(target, selection, user.as_deref()));
    checks.extend(runtime.block_on(check_alerts(settings)));
    // A credential plugin that hangs must not hold up the report.
    runtime.shutdown_background();
    checks.extend(audit_policy.iter().flat_map(|file| doctor::check_audit_policy(file)));
    checks.extend(audit_logs.iter().flat_map(|file| doctor::check_audit_log(file)));
    checks.extend(check_store(db));
    checks.extend(doctor::check_disk(db, retention.max_bytes));
    if !checks.iter().any(|check| matches!(check.topic, Topic::Audit | Topic::Witness)) {
        let check =
            Topic::Audit.says(Health::Info, "not checked; only audit records or the witness name a deleter");
        checks.push(
            check.remedy("pass --audit-policy or --audit-log, or run doctor again once there is a store"),
        );
    }
    checks.sort_by_key(|check| check.topic);
    Ok(checks)
}

async fn check_alerts(Settings { db, alert_receivers, sends_test_alert, .. }: &Settings) -> Vec<Check> {
    let mut checks = Vec::new();
    if *sends_test_alert && alert_receivers.is_empty() {
        let check = Topic::Alerts.says(Health::Error, "there is no receiver to send a test to");
        checks.push(check.remedy("pass --alertmanager or --notify"));
    }
    for receiver in alert_receivers {
        let name = receiver.name();
        checks.push(match receiver.check() {
            Err(error) => Topic::Alerts.says(Health::Error, format!("{error:#}")),
            Ok(()) if !sends_test_alert => {
                Topic::Alerts.says(Health::Info, format!("{name} is set; --test-alert sends it a message"))
            }
            Ok(()) => match receiver.send_test().await {
                Ok(()) => Topic::Alerts.says(Health::Ok, format!("{name} took a test message")),
                Err(failure) => Topic::Alerts
                    .says(Health::Error, format!("{name} did not take a test message: {}", failure.reason))
                    .remedy("check its URL and token, and that it can be reached from here"),
            },
        });
    }
    // A store that cannot be read has a check of its own.
    let unsent =
        (!alert_receivers.is_empty()).then(|| Reader::open(db).ok()?.unsent_letters().ok()).flatten();
    checks.extend(unsent.into_iter().flatten().map(|(name, count)| {
        let check = Topic::Alerts.says(Health::Warning, format!("messages that wait for {name}: {count}"));
        check.remedy("if they stay, the collector's log says why")
    }));
    checks
}

fn check_store(db: &Path) -> Vec<Check> {
    if !db.exists() {
        return vec![Topic::Store.says(Health::Info, format!("there is no store at {} yet", db.display()))];
    }
    let checks = || anyhow::Ok(doctor::check_record(&Reader::open(db)?, Time::now())?);
    checks().unwrap_or_else(|error| {
        let check = Topic::Store.says(Health::Error, format!("{error:#}"));
        vec![check.remedy("check that --db names the collector's store, and run `kinquest verify` on it")]
    })
}
