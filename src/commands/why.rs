//! `kinquest why`.

use std::process::ExitCode;

use kinquest_model::question::ObjectQuestion;

use crate::flags::{LiveArgs, SourceArgs, StallArgs, TargetArgs};
use crate::render::{self, Format};

/// Say who deleted an object, what holds it, and why
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  kinquest why secret/orders-account -n db
  kinquest why pods -l app=web --at 15m
  kinquest why --live namespace/staging --audit-log audit.log")]
pub struct Args {
    #[command(flatten)]
    target: TargetArgs,

    #[command(flatten)]
    stall: StallArgs,

    /// How to print the verdict; wide is text with nothing left out, and markdown suits a bug report
    #[arg(short, long, value_enum, value_name = "FORMAT", default_value_t = Output::Text)]
    output: Output,

    #[command(flatten)]
    live: LiveArgs,

    #[command(flatten)]
    source: SourceArgs,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Output {
    Text,
    Wide,
    Json,
    Yaml,
    Markdown,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    args.target.validate()?;
    let opened = args.live.open(&args.source, args.target.scope.namespace())?;
    let target = args.target.resolve(&*opened.answers)?;
    let with_stall =
        |asked: &ObjectQuestion| ObjectQuestion { stall_after: args.stall.seconds(), ..asked.clone() };
    let format = match args.output {
        Output::Text => Format::Text,
        Output::Wide => Format::Wide,
        Output::Json => Format::Json,
        Output::Yaml => Format::Yaml,
        Output::Markdown => {
            for question in target.questions() {
                render::print(&kinquest_evidence::markdown(&*opened.answers, &with_stall(question))?)?;
            }
            return Ok(ExitCode::SUCCESS);
        }
    };
    let ask = |asked: &ObjectQuestion| {
        let mut verdict = opened.answers.why(&with_stall(asked)).map_err(|error| opened.explain(error))?;
        opened.advise(&mut verdict);
        Ok(verdict)
    };
    format.print_each(&target, ask, kinquest_present::answers::verdict)?;
    Ok(ExitCode::SUCCESS)
}
