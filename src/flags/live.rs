//! `--live`: the cluster as it is now, in place of a recording.

use std::path::PathBuf;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish};
use kinquest_collector::live::Pattern;
use kinquest_open::live::{Opened, Snapshot};

use super::{ClusterArgs, SourceArgs};
use crate::render::{self, counted};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Without a recording")]
#[command(mut_arg("kubeconfig", |flag| flag.requires("live")), mut_arg("context", |flag| flag.requires("live")))]
pub struct LiveArgs {
    /// Read the cluster as it is now; the `view` role is enough
    #[arg(long, conflicts_with_all = ["db", "server", "archived_cluster", "at"])]
    live: bool,

    /// Also read this audit log, in any form that `import` takes, to learn who did it [repeatable]
    #[arg(long, value_name = "FILE", requires = "live")]
    audit_log: Vec<PathBuf>,

    /// Of an audit log that holds several clusters, keep the one that its provider calls NAME
    #[arg(long, value_name = "NAME", requires = "audit_log")]
    only_cluster: Option<String>,

    /// Do not list these resources, to save time in a large cluster
    #[arg(long, value_name = "RESOURCE", value_delimiter = ',', requires = "live")]
    exclude: Vec<Pattern>,

    #[command(flatten)]
    cluster: ClusterArgs,
}

impl LiveArgs {
    /// `namespace` is where to look if the credentials do not reach across the cluster.
    pub fn open(&self, source: &SourceArgs, namespace: Option<String>) -> anyhow::Result<Opened> {
        if !self.live {
            return Ok(source.answers()?.into());
        }
        let snapshot = Snapshot {
            target: self.cluster.target(),
            namespace,
            exclude: self.exclude.clone(),
            audit_logs: self.audit_log.clone(),
            only_cluster: self.only_cluster.clone(),
        };
        let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
        let opened = snapshot.take(source.catalogue.load()?, &|what| {
            spinner.set_message(format!("reading {}", render::safe(what)));
            spinner.enable_steady_tick(Duration::from_millis(120));
        })?;
        drop(spinner);
        for skipped in opened.skipped() {
            let pieces = counted(skipped.count, "piece");
            render::note(&format!("skipped {pieces} of the audit log: {}", skipped.reason));
        }
        Ok(opened)
    }
}
