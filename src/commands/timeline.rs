//! `kinquest timeline`.

use std::process::ExitCode;

use kinquest_model::question::{ObjectQuestion, TimelineQuestion};

use crate::flags::{RangeArgs, SourceArgs, Target, TargetArgs, When};
use crate::render::OutputArgs;

/// List what happened to an object's family, or all that one identity did, in order
///
/// It has changes with their actors, refused requests, Events and controllers' log lines. With neither an
/// object nor an actor, it covers the namespace or the cluster.
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: TargetArgs,

    /// Only what this identity did: a username, or NAMESPACE:NAME for a service account
    #[arg(long, value_name = "USER")]
    actor: Option<String>,

    #[command(flatten)]
    range: RangeArgs,

    /// Keep the latest so many entries [default: 1000]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    source: SourceArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let answers = args.source.answers()?;
    let (since, mut until) = args.range.resolve(&*answers)?;
    let target = if args.target.naming().is_empty() {
        until = until.or(When::resolve(args.target.at, &*answers)?);
        Target::One(ObjectQuestion { namespace: args.target.scope.namespace(), ..ObjectQuestion::default() })
    } else {
        args.target.resolve(&*answers)?
    };
    let ask = |asked: &ObjectQuestion| {
        let ObjectQuestion { object, namespace, uid, at, .. } = asked.clone();
        let (actor, limit) = (args.actor.clone(), args.limit);
        answers.timeline(&TimelineQuestion { object, namespace, uid, at, actor, since, until, limit })
    };
    args.output.format.print_each(&target, ask, kinquest_present::answers::timeline)?;
    Ok(ExitCode::SUCCESS)
}
