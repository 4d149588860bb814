//! `kinquest serve`.

use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use kinquest_daemon::serving::Site;
use kinquest_open::Origin;

use crate::flags::{CatalogueArgs, ClusterArgs, DbArgs, LogArgs, StallArgs, address};
use crate::render;

/// Serve the page and the HTTP API for a store, a bundle or an archive
///
/// It only reads, so it can run beside a collector that writes the same store. Any address but loopback
/// needs --token-file or --token-review, and inside a cluster so does loopback.
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  kinquest serve
  kinquest serve --db incident.tar.gz
  kinquest serve --db s3://history/fleet --cluster prod
  kinquest serve --listen :8642 --token-review --tls-cert tls.crt --tls-key tls.key")]
pub struct Args {
    #[command(flatten)]
    db: DbArgs,

    /// Which cluster to serve, where --db is an archive of several
    #[arg(id = "archived_cluster", long = "cluster", value_name = "NAME")]
    cluster: Option<String>,

    /// The address to listen on; :8642 is every interface
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8642", value_parser = address)]
    listen: SocketAddr,

    #[command(flatten)]
    stall: StallArgs,

    #[command(flatten)]
    catalogue: CatalogueArgs,

    #[command(flatten)]
    logging: LogArgs,

    #[command(flatten)]
    access: AccessArgs,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Access")]
struct AccessArgs {
    /// Admit callers who present the token in this file
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,

    /// Admit callers whose Kubernetes token may list Secrets in all namespaces
    #[arg(long)]
    token_review: bool,

    /// Only Kubernetes tokens that were minted for this audience
    #[arg(long, value_name = "NAME", requires = "token_review")]
    token_audience: Option<String>,

    #[command(flatten)]
    cluster: ClusterArgs,

    /// Speak TLS, with this certificate chain in PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,

    /// Its private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    args.logging.install();
    let (place, catalogues) = (args.db.place(), args.catalogue.paths().to_vec());
    let db = place.for_reading();
    let backend =
        Origin { place, cluster: args.cluster, server: None, catalogues, note: render::note }.backend()?;
    let AccessArgs { token_file, token_review, token_audience, cluster, tls_cert, tls_key } = args.access;
    let (tls, stall_after) = (tls_cert.zip(tls_key), args.stall.stall_after);
    let site = Site { address: args.listen, token_file, token_review, token_audience, tls, stall_after };
    site.run(backend, &cluster.target(), |url| {
        writeln!(render::stdout(), "Serving {} at {url}", db.display())
    })?;
    Ok(ExitCode::SUCCESS)
}
