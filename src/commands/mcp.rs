//! `kinquest mcp`.

use std::process::ExitCode;

use kinquest_process::Signals;
use kinquest_web::Mcp;

use crate::flags::SourceArgs;

/// Answer an AI assistant over the Model Context Protocol, on standard input and output
#[derive(Debug, clap::Args)]
#[command(after_help = "\
An MCP client starts this command. In its settings:
  {\"mcpServers\": {\"kinquest\": {\"command\": \"kinquest\", \"args\": [\"mcp\", \"--db\", \"/path/to/kinquest.db\"]}}}")]
pub struct Args {
    /// Show the values of environment variables and ConfigMaps
    #[arg(long)]
    unmasked: bool,

    #[command(flatten)]
    source: SourceArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let is_masked = !args.unmasked;
    let (answers, sql) = args.source.origin().shared(is_masked)?;
    // These clones outlive the runtime, because a client for a server must not be dropped inside one.
    let server = Mcp::new(answers.clone(), sql.clone(), is_masked);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(async {
        // Clients often end a server with a signal, which would leave a bundle's temporary store behind.
        let mut signals = Signals::listen()?;
        tokio::select! {
            served = server.serve_stdio() => served?,
            _ = signals.next() => {}
        }
        Ok(ExitCode::SUCCESS)
    });
    // A read of standard input cannot be cancelled, so it is not waited for.
    runtime.shutdown_background();
    served
}
