//! `kinquest timeline`.

use std::process::ExitCode;

use kinquest_model::question::{ObjectQuestion, TimelineQuestion};
use kinquest_present::following::{Followed, timeline_rows};

use crate::error::usage;
use crate::flags::{RangeArgs, SourceArgs, Target, TargetArgs, When};
use crate::render::{OutputArgs, follow};

/// Of the last two minutes, which is what `--follow` asks for.
const MOST_AT_ONCE: u32 = 10_000;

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

    /// Go on to print entries as they come; in JSON, a line for each
    #[arg(short, long, conflicts_with_all = ["at", "until"])]
    follow: bool,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    source: SourceArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let answers = args.source.answers()?;
    let (since, mut until) = args.range.resolve(&*answers)?;
    let target = if args.target.naming().is_empty() {
        let at = When::resolve(args.target.at, &*answers)?;
        until = until.or(at);
        Target::One(ObjectQuestion {
            namespace: args.target.scope.namespace(),
            at,
            ..ObjectQuestion::default()
        })
    } else {
        args.target.resolve(&*answers)?
    };
    let ask = |asked: &ObjectQuestion, since, limit| {
        let (ObjectQuestion { object, namespace, uid, at, .. }, actor) = (asked.clone(), args.actor.clone());
        answers.timeline(&TimelineQuestion { object, namespace, uid, at, actor, since, until, limit })
    };
    let (format, present) = (args.output.format, kinquest_present::answers::timeline);
    match (&target, args.follow) {
        (_, false) => drop(format.print_each(&target, |asked| ask(asked, since, args.limit), present)?),
        (Target::Selected(_), true) => {
            return Err(usage("--follow takes one object, a namespace or an actor").into());
        }
        (Target::One(asked), true) => {
            let first = ask(asked, since, args.limit)?;
            format.stream(&first.entries, |detail| present(&first, detail))?;
            let mut followed = Followed::after(&first);
            let next = || {
                ask(asked, followed.since().max(since), Some(MOST_AT_ONCE)).map(|it| (followed.news(&it), it))
            };
            follow(next, |(news, whole)| match news.is_empty() {
                true => Ok(()),
                false => format.stream(&news, |detail| timeline_rows(&whole, &news, detail)),
            })?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
