//! Reads the cluster as it is now into a temporary store, and answers from that.

mod advice;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::bail;
use kinquest_collector::import::{self, Input, Skip, Skipped};
use kinquest_collector::key_file;
use kinquest_collector::live::{Connection, Options, Pattern, Recorder, Selection, Target};
use kinquest_model::redact::Redactor;
use kinquest_model::{AnswerError, Answers, blindness};
use kinquest_process::{Signals, usage};
use kinquest_query::Catalogue;
use kinquest_store::{Reader, Scratch};

use crate::Local;

/// What to read.
pub struct Snapshot {
    pub target: Target,
    /// Where to look if the credentials do not reach across the cluster.
    pub namespace: Option<String>,
    pub exclude: Vec<Pattern>,
    pub audit_logs: Vec<PathBuf>,
    /// The cluster to keep, of logs that hold several.
    pub only_cluster: Option<String>,
}

/// Answers, which may be from a snapshot.
pub struct Opened {
    pub answers: Arc<dyn Answers>,
    snapshot: Option<Taken>,
}

struct Taken {
    reader: Reader,
    server: String,
    context: String,
    has_audit_log: bool,
    skipped: Vec<Skipped>,
}

impl From<Arc<dyn Answers>> for Opened {
    fn from(answers: Arc<dyn Answers>) -> Opened {
        Opened { answers, snapshot: None }
    }
}

impl Opened {
    /// What was left out of a snapshot's audit log.
    pub fn skipped(&self) -> impl Iterator<Item = &Skipped> {
        let skipped = self.snapshot.iter().flat_map(|snapshot| &snapshot.skipped);
        skipped.filter(|skipped| skipped.reason != Skip::FirstStage)
    }
}

impl Snapshot {
    /// `reading` is told what is being read.
    pub fn take(self, catalogue: Catalogue, reading: &dyn Fn(&str)) -> anyhow::Result<Opened> {
        let audit_logs = Input::checked(&self.audit_logs)?;
        let taken = tokio::runtime::Runtime::new()?.block_on(async {
            let mut signals = Signals::listen()?;
            tokio::select! {
                taken = self.fill(audit_logs, reading) => taken,
                // Leaving this way removes the temporary store.
                _ = signals.next() => bail!("interrupted"),
            }
        })?;
        Ok(Opened { answers: Local::store(taken.reader.clone(), catalogue).answers(), snapshot: Some(taken) })
    }

    async fn fill(self, audit_logs: Vec<Input>, reading: &dyn Fn(&str)) -> anyhow::Result<Taken> {
        let connection = Connection::open(&self.target).await?;
        let scratch = Scratch::create(kinquest_store::Options::collector()).await?;
        let (store, redactor) = (scratch.store(), Arc::new(Redactor::new(key_file::ephemeral())));
        reading(&connection.server());

        let list = async |namespaces: Vec<String>| {
            let namespaced_only = !namespaces.is_empty();
            let selection = Selection {
                exclude: self.exclude.clone(),
                namespaces,
                namespaced_only,
                ..Selection::default()
            };
            let options = Options { selection, ..Options::default() };
            Recorder::new(connection.clone(), Arc::new(store.clone()), redactor.clone(), options)
                .snapshot()
                .await
        };
        // A role that is bound in one namespace can list nothing across the cluster.
        if list(Vec::new()).await?.unseen.get("pods").is_some_and(|reason| reason == blindness::FORBIDDEN) {
            list(vec![self.namespace.clone().unwrap_or_else(|| connection.default_namespace())]).await?;
        }
        let (has_audit_log, mut skipped) = (!audit_logs.is_empty(), Vec::new());
        if has_audit_log {
            reading("the audit log");
            let options =
                import::Options { only_cluster: self.only_cluster.clone(), ..import::Options::default() };
            skipped = accept(import::import(audit_logs, store, &redactor, options).await?)?;
        }
        let (server, context) = (connection.server(), connection.context().unwrap_or_default().to_owned());
        Ok(Taken { reader: scratch.finish(None).await?, server, context, has_audit_log, skipped })
    }
}

/// An answer that silently lacks the log would pass for one that the log cannot improve.
fn accept(summary: import::Summary) -> Result<Vec<Skipped>, AnswerError> {
    if let Some(refusal) = summary.refused.first() {
        return Err(usage(format!("{} was refused: {}", refusal.name, refusal.reason)));
    }
    if summary.requests == 0 && (!summary.recognised_any() || summary.objects + summary.log_lines > 0) {
        return Err(usage("--audit-log found no audit records")
            .hint("`kinquest import FILE` says what is wrong with a file"));
    }
    Ok(summary.skipped)
}
