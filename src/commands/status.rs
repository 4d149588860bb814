//! `kinquest status`.

use std::process::ExitCode;

use crate::flags::SourceArgs;
use crate::render::OutputArgs;

/// Say what is recorded, from which sources, and where the gaps are
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    source: SourceArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    args.output.format.show(&args.source.answers()?.status()?, kinquest_present::answers::status)?;
    Ok(ExitCode::SUCCESS)
}
