//! `kinquest tree`.

use std::process::ExitCode;

use crate::flags::{SourceArgs, TargetArgs};
use crate::render::OutputArgs;

/// Draw an object's family at a time: owners, dependents, and what is tied by a reference or a label
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: TargetArgs,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    source: SourceArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    args.target.validate()?;
    let answers = args.source.answers()?;
    let target = args.target.resolve(&*answers)?;
    args.output.format.print_each(
        &target,
        |question| answers.tree(question),
        kinquest_present::answers::tree,
    )?;
    Ok(ExitCode::SUCCESS)
}
