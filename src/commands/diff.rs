//! `kinquest diff`.

use std::process::ExitCode;

use kinquest_model::question::{DiffQuestion, ObjectQuestion};

use crate::flags::{RangeArgs, SourceArgs, TargetArgs};
use crate::render::OutputArgs;

/// Show what changed in an object, field by field, and who changed it
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: TargetArgs,

    #[command(flatten)]
    range: RangeArgs,

    /// Only changes to this field, such as spec.replicas or 'spec.containers[name=app].image'
    #[arg(long, value_name = "PATH")]
    field: Option<String>,

    /// Only the change that made this version
    #[arg(long, value_name = "VERSION")]
    resource_version: Option<String>,

    /// Keep the latest so many changes [default: 200]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    source: SourceArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    args.target.validate()?;
    let answers = args.source.answers()?;
    let (since, until) = args.range.resolve(&*answers)?;
    let ask = |asked: &ObjectQuestion| {
        let ObjectQuestion { object, namespace, uid, at, .. } = asked.clone();
        let resource_version = args.resource_version.clone();
        answers.diff(&DiffQuestion {
            object,
            namespace,
            uid,
            at,
            since,
            until,
            resource_version,
            field: args.field.clone(),
            limit: args.limit,
        })
    };
    args.output.format.print_each(&args.target.resolve(&*answers)?, ask, kinquest_present::answers::diffs)?;
    Ok(ExitCode::SUCCESS)
}
