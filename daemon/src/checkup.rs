//! Every check of `doctor`, for a collector with these settings.

use std::path::{Path, PathBuf};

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
}

pub fn run(settings: &Settings) -> anyhow::Result<Vec<Check>> {
    let Settings { db, target, selection, user, audit_policy, audit_logs, retention } = settings;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let mut checks = runtime.block_on(doctor::check_cluster(target, selection, user.as_deref()));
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
