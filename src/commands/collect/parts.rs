//! The flags of what runs beside the watch.

use std::fmt;
use std::net::SocketAddr;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use clap::ArgGroup;
use kinquest_collector::pod_logs::Selector;
use kinquest_daemon::collect::{Archived, Archiving, Destination, Opener, Parts, Receivers, Surveying};
use kinquest_daemon::serving::Site;
use kinquest_open::{Archiver, Local};
use kinquest_query::Catalogue;

use crate::commands::archive::added;
use crate::flags::{RetentionArgs, address, duration};

#[derive(Debug, clap::Args)]
pub struct PartArgs {
    #[command(flatten)]
    retention: RetentionArgs,
    #[command(flatten)]
    receivers: ReceiverArgs,
    #[command(flatten)]
    pod_logs: PodLogArgs,
    #[command(flatten)]
    archiving: ArchivingArgs,
    #[command(flatten)]
    serving: ServingArgs,
}

#[derive(Debug, clap::Args)]
#[group(id = "receivers")]
#[command(next_help_heading = "Receivers", group = ArgGroup::new("audit_callers").multiple(true))]
struct ReceiverArgs {
    /// Receive the API server's audit webhook here, over TLS
    #[arg(long, value_name = "ADDR", value_parser = address, requires_all = ["audit_callers", "receiver_tls_cert"])]
    audit_webhook: Option<SocketAddr>,
    /// A file with the bearer token that its callers present
    #[arg(long, value_name = "FILE", group = "audit_callers")]
    audit_webhook_token_file: Option<PathBuf>,
    /// The authority of its callers' client certificates; use one that signs nothing else
    #[arg(long, value_name = "FILE", group = "audit_callers")]
    audit_webhook_client_ca: Option<PathBuf>,
    /// The largest batch that it takes, in MiB
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = clap::value_parser!(u32).range(1..=1024))]
    audit_webhook_max_mib: u32,
    /// Serve the admission witness here, over TLS, at /witness/SECRET
    #[arg(long, value_name = "ADDR", value_parser = address, requires_all = ["witness_secret_file", "receiver_tls_cert"])]
    witness: Option<SocketAddr>,
    /// A file with the SECRET of the witness's path
    #[arg(long, value_name = "FILE")]
    witness_secret_file: Option<PathBuf>,
    /// The certificate chain of both receivers, in PEM
    #[arg(long, value_name = "FILE", requires = "receiver_tls_key")]
    receiver_tls_cert: Option<PathBuf>,
    /// Its private key, in PEM
    #[arg(long, value_name = "FILE")]
    receiver_tls_key: Option<PathBuf>,
}

#[derive(Debug, clap::Args)]
#[group(id = "pod_logs")]
#[command(next_help_heading = "Pod logs")]
struct PodLogArgs {
    /// Record the logs of the pods with these labels; needs get on pods/log. Only credentials that can be
    /// recognised are masked [repeatable]
    #[arg(long, value_name = "[NAMESPACE:]SELECTOR")]
    logs: Vec<Selector>,
}

#[derive(Debug, clap::Args)]
#[group(id = "archiving")]
#[command(next_help_heading = "Archive")]
struct ArchivingArgs {
    /// Archive to this folder or s3://BUCKET/PREFIX; retention then drops only what is archived
    #[arg(long, value_name = "DESTINATION")]
    archive: Option<PathBuf>,

    /// How often to archive
    #[arg(long, value_name = "DURATION", default_value = "1h", value_parser = duration)]
    archive_every: Duration,
}

#[derive(Debug, clap::Args)]
#[group(id = "serving")]
#[command(next_help_heading = "Page and API")]
struct ServingArgs {
    /// Serve the page and the API at this address, such as 127.0.0.1:8642
    #[arg(long, value_name = "ADDR", value_parser = address)]
    serve: Option<SocketAddr>,

    /// Admit callers who present the token in this file
    #[arg(long, value_name = "FILE")]
    serve_token_file: Option<PathBuf>,

    /// Admit callers whose Kubernetes token may list Secrets in all namespaces
    #[arg(long)]
    serve_token_review: bool,

    /// Only Kubernetes tokens that were minted for this audience
    #[arg(long, value_name = "NAME", requires = "serve_token_review")]
    serve_token_audience: Option<String>,

    /// Speak TLS, with this certificate chain in PEM
    #[arg(long, value_name = "FILE", requires = "serve_tls_key")]
    serve_tls_cert: Option<PathBuf>,

    /// Its private key, in PEM
    #[arg(long, value_name = "FILE", requires = "serve_tls_cert")]
    serve_tls_key: Option<PathBuf>,
}

impl PartArgs {
    /// The page's URL, where it is served at one address.
    pub fn page(&self) -> Option<String> {
        let address = self.serving.serve.filter(|it| !it.ip().is_unspecified() && it.port() > 0)?;
        Some(format!("{}://{address}", if self.serving.serve_tls_cert.is_some() { "https" } else { "http" }))
    }

    pub fn parts(self, db: &Path, catalogue: &Catalogue, surveying: &Surveying) -> Parts {
        let PartArgs { retention, receivers, pod_logs, archiving, serving } = self;
        Parts {
            archiving: archiving.archive.map(|place| {
                let (db, catalogue) = (db.to_owned(), catalogue.clone());
                let open = move || Ok(Arc::new(Logged(Archiver::open(&db, catalogue, None, &place)?)) as _);
                Archiving { destination: Box::new(open), every: archiving.archive_every }
            }),
            retention: retention.retention(),
            receivers: Receivers {
                audit_webhook: receivers.audit_webhook,
                audit_webhook_token_file: receivers.audit_webhook_token_file,
                audit_webhook_client_ca: receivers.audit_webhook_client_ca,
                audit_webhook_max_mib: receivers.audit_webhook_max_mib,
                witness: receivers.witness,
                witness_secret_file: receivers.witness_secret_file,
                tls: receivers.receiver_tls_cert.zip(receivers.receiver_tls_key),
            },
            pod_logs: pod_logs.logs,
            serving: serving.serve.map(|address| {
                let site = Site {
                    address,
                    token_file: serving.serve_token_file,
                    token_review: serving.serve_token_review,
                    token_audience: serving.serve_token_audience,
                    tls: serving.serve_tls_cert.zip(serving.serve_tls_key),
                    stall_after: surveying.stall_after,
                };
                let (db, catalogue, files) = (db.to_owned(), catalogue.clone(), surveying.catalogues.clone());
                (site, Box::new(move || Ok(Local::open(&db, catalogue)?.backend(&db, &files))) as Opener<_>)
            }),
        }
    }
}

/// An archive whose progress is worded for the collector's log.
struct Logged(Archiver);

impl Destination for Logged {
    fn update(&self, stop: &dyn Fn() -> bool) -> anyhow::Result<Archived> {
        let progress =
            self.0.update(|_| if stop() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })?;
        let added = (progress.files > 0).then(|| added(&progress));
        Ok(Archived { through: progress.through, added, missed: progress.missed })
    }
}

impl fmt::Display for Logged {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.archive.fmt(out)
    }
}
