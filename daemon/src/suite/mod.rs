//! Records the cluster while a command runs, and judges the record.

mod clusters;
mod command;
mod review;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use kinquest_collector::live::{Pattern, Target};
use kinquest_model::Time;
use kinquest_model::redact::SecretPath;
use kinquest_process::{Note, Signals, usage};

use self::clusters::Clusters;
use self::command::Suite;
pub use self::review::{Review, Reviewed, joined};

pub struct Settings {
    pub command: Vec<OsString>,
    /// What the command prints goes to standard error, so that a report for programs stands alone.
    pub prints_aside: bool,
    /// The command makes the cluster.
    pub wait: bool,
    pub target: Target,
    /// The store of the first cluster.
    pub db: PathBuf,
    pub audit_logs: Vec<PathBuf>,
    pub exclude: Vec<Pattern>,
    pub redact: Vec<SecretPath>,
    /// The longest that it records after the command.
    pub settle: Duration,
    pub note: Note,
}

pub struct Recorded {
    /// The command's exit code.
    pub code: u8,
    pub stores: Vec<PathBuf>,
    /// What stopped the recording. A check of half a record could pass wrongly.
    pub trouble: Option<anyhow::Error>,
}

/// Sets when the review's command began.
pub fn run(settings: &Settings, review: &mut Review) -> anyhow::Result<Recorded> {
    let recorded = tokio::runtime::Runtime::new()?.block_on(record(settings, review))?;
    for path in settings.audit_logs.iter().filter(|path| !path.exists()) {
        (settings.note)(&format!(
            "there is no audit log at {}; if there never was, no deleter can be named",
            path.display()
        ));
    }
    Ok(recorded)
}

async fn record(settings: &Settings, review: &mut Review) -> anyhow::Result<Recorded> {
    let mut signals = Signals::listen()?;
    let mut clusters = Clusters::new(settings)?;
    let outcome = async {
        tokio::select! {
            begun = clusters.begin() => begun?,
            _ = signals.next() => anyhow::bail!("interrupted before the command began"),
        }
        review.began = Time::now();
        let suite = Suite::start(&settings.command, &clusters.ready_file(), settings.prints_aside)?;
        let (ended, trouble) = clusters.during(suite.wait(&mut signals)).await;
        let ended = ended?;
        if !ended.interrupted && trouble.is_none() {
            tokio::select! {
                _ = tokio::time::timeout(settings.settle, review.settle(&clusters, settings.note)) => {}
                _ = signals.next() => {}
            }
        }
        Ok((ended.code, trouble))
    }
    .await;
    let finished = clusters.finish().await;
    let (code, trouble) = outcome?;
    let unseen = clusters.stores.is_empty().then(|| {
        usage("no cluster appeared while the command ran, so nothing was checked")
            .hint(
                "give --kubeconfig the file that the command writes, or --context the context that it makes",
            )
            .into()
    });
    Ok(Recorded { code, trouble: trouble.or(finished.err()).or(unseen), stores: clusters.stores })
}
