//! `kinquest show`.

use std::process::ExitCode;

use kinquest_model::answer::Shown;
use kinquest_present::answers::{objects, shown};

use crate::flags::{SourceArgs, TargetArgs, When};
use crate::render::OutputArgs;

/// Print an object as it was at a time, or as it last was if it is gone
///
/// With a kind alone, list the recorded objects of that kind, deleted ones too. JSON and YAML wrap the object
/// as `body`, beside when and how it was seen.
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: TargetArgs,

    /// Keep metadata.managedFields in the text
    #[arg(long)]
    show_managed_fields: bool,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    source: SourceArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    args.target.validate()?;
    let answers = args.source.answers()?;
    // A word that lists nothing may still be a name.
    let at = When::resolve(args.target.at, &*answers)?;
    let listed = args.target.naming().listing(&*answers, at).filter(|found| !found.objects.is_empty());
    if let Some(found) = listed {
        args.output.format.show(&found, objects)?;
    } else {
        let target = args.target.resolve(&*answers)?;
        let text = |it: &Shown, detail| shown(it, detail, args.show_managed_fields);
        args.output.format.print_each(&target, |question| answers.show(question), text)?;
    }
    Ok(ExitCode::SUCCESS)
}
