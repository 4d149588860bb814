//! `kinquest stuck`.

use std::process::ExitCode;

use kinquest_model::Answers;
use kinquest_model::answer::Clock;
use kinquest_model::question::SurveyQuestion;
use kinquest_present::following::{Watched, stuck_changes};

use crate::error::vouch;
use crate::flags::{LiveArgs, ScopeArgs, SourceArgs, StallArgs, When};
use crate::render::{Format, OutputArgs, follow};

/// List everything that hangs in deletion, grouped by root cause
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    scope: ScopeArgs,

    /// The moment to answer for: RFC 3339, a local time, or how long before the record ends (15m)
    #[arg(long, value_name = "TIME")]
    at: Option<When>,

    /// Go on to print what becomes stuck and what is released; in JSON, a line for each
    #[arg(short, long, conflicts_with_all = ["at", "live"])]
    watch: bool,

    #[command(flatten)]
    stall: StallArgs,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    live: LiveArgs,

    #[command(flatten)]
    source: SourceArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let opened = args.live.open(&args.source, args.scope.namespace())?;
    let at = When::resolve(args.at, &*opened.answers)?;
    let question = SurveyQuestion { at, stall_after: args.stall.seconds(), ..args.scope.survey() };
    if args.watch {
        return watch(&*opened.answers, &question, args.output.format).map(|()| ExitCode::SUCCESS);
    }
    let mut stuck = opened.answers.stuck(&question)?;
    stuck
        .problems
        .iter_mut()
        .for_each(|problem| opened.adapt(&mut problem.cause, Clock::of(&stuck.coverage)));
    args.output.format.show(&stuck, kinquest_present::answers::stuck)?;
    if stuck.problems.is_empty() {
        vouch(&stuck.unlisted)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn watch(answers: &dyn Answers, question: &SurveyQuestion, format: Format) -> anyhow::Result<()> {
    let (first, mut watched) = (answers.stuck(question)?, Watched::default());
    format.stream(&watched.changes(&first), |detail| kinquest_present::answers::stuck(&first, detail))?;
    follow(
        || answers.stuck(question),
        |stuck| match &watched.changes(&stuck)[..] {
            [] => Ok(()),
            changes => format.stream(changes, |detail| stuck_changes(&stuck, changes, detail)),
        },
    )
}
