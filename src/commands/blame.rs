//! `kinquest blame`.

use std::process::ExitCode;

use kinquest_model::question::{BlameQuestion, ObjectQuestion};

use crate::flags::{SourceArgs, TargetArgs, When};
use crate::render::OutputArgs;

/// Print an object with who last set each field, and when
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: TargetArgs,

    /// Give the history of this field, such as spec.replicas or 'spec.containers[name=app].image'
    #[arg(long, value_name = "PATH")]
    field: Option<String>,

    /// Read no revision from before this
    #[arg(long, value_name = "TIME")]
    since: Option<When>,

    /// Keep the field's latest so many changes [default: 200]
    #[arg(long, value_name = "COUNT", requires = "field", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    source: SourceArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    args.target.validate()?;
    let answers = args.source.answers()?;
    let since = When::resolve(args.since, &*answers)?;
    let ask = |asked: &ObjectQuestion| {
        answers.blame(&BlameQuestion {
            since,
            field: args.field.clone(),
            limit: args.limit,
            ..asked.clone().into()
        })
    };
    args.output.format.print_each(&args.target.resolve(&*answers)?, ask, kinquest_present::answers::blame)?;
    Ok(ExitCode::SUCCESS)
}
