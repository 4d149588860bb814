//! `kinquest check`.

use std::process::ExitCode;

use kinquest_model::AnswerError;
use kinquest_model::answer::ErrorKind;
use kinquest_model::question::SurveyQuestion;

use crate::error::FAULTS;
use crate::flags::{FaultArgs, RangeArgs, ScopeArgs, SourceArgs, StallArgs};

/// Run every rule over the record, and exit with 1 if there are faults
///
/// A fault that has ended is still reported, since a failed test tears its evidence down.
#[derive(Debug, clap::Args)]
#[command(mut_arg("until", |until| until.alias("at")))]
pub struct Args {
    #[command(flatten)]
    scope: ScopeArgs,

    #[command(flatten)]
    range: RangeArgs,

    #[command(flatten)]
    stall: StallArgs,

    #[command(flatten)]
    faults: FaultArgs,

    #[command(flatten)]
    source: SourceArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let survey = args.faults.narrow(args.scope.survey())?;
    let answers = args.source.answers()?;
    let (since, at) = args.range.resolve(&*answers)?;
    let (namespace, is_everything) =
        (survey.namespace.clone(), survey.selector.is_none() && since.or(at).is_none());
    let survey = SurveyQuestion { since, at, stall_after: args.stall.seconds(), ..survey };
    let check = answers.check(&survey)?;
    // A misspelt namespace must not pass for a healthy one.
    if let Some(namespace) = namespace.filter(|_| is_everything && check.objects_checked == 0) {
        let message = format!("nothing is recorded in the namespace {namespace}");
        return Err(AnswerError::new(ErrorKind::NotFound, message)
            .hint("`kinquest status` shows what was recorded")
            .into());
    }
    let verdicts = args.faults.verdicts(&*answers, &check, &survey);
    Ok(if args.faults.report(&check, &verdicts, args.stall.stall_after)? {
        ExitCode::SUCCESS
    } else {
        ExitCode::from(FAULTS)
    })
}
