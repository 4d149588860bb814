//! `kinquest impact`.

use std::process::ExitCode;

use kinquest_model::answer::Propagation;
use kinquest_model::question::{ImpactQuestion, ObjectQuestion};

use crate::error::{FAULTS, vouch};
use crate::flags::{LiveArgs, ObjectsArgs, SourceArgs};
use crate::render::OutputArgs;

/// Say what deleting an object would do; it deletes nothing
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  kinquest impact --live namespace/staging
  helm get manifest shop -n shop | kinquest impact -f - -n shop --fail-on hangs,lost")]
pub struct Args {
    #[command(flatten)]
    objects: ObjectsArgs,
    /// What the delete would ask for, as in kubectl
    #[arg(long, value_enum, value_name = "POLICY", default_value = "background")]
    cascade: Cascade,
    /// Exit with 1 if there would be any of these
    #[arg(long, value_enum, value_name = "EFFECT", value_delimiter = ',')]
    fail_on: Vec<Harm>,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    live: LiveArgs,
    #[command(flatten)]
    source: SourceArgs,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Cascade {
    Background,
    Foreground,
    Orphan,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Harm {
    Hangs,
    Lost,
    Broken,
    Recreated,
    Unjudged,
    Unlisted,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (objects, scope) = (args.objects.listed()?, &args.objects.target.scope);
    let opened = args.live.open(&args.source, scope.namespace())?;
    let ObjectQuestion { object, namespace, uid, at, .. } = args.objects.subject(&*opened.answers)?;
    let cascade = Some(match args.cascade {
        Cascade::Background => Propagation::Background,
        Cascade::Foreground => Propagation::Foreground,
        Cascade::Orphan => Propagation::Orphan,
    });
    let question =
        ImpactQuestion { object, namespace, uid, selector: scope.selector.clone(), objects, at, cascade };
    let mut impact = opened.answers.impact(&question)?;
    opened.adapt_impact(&mut impact);
    args.output.format.show(&impact, kinquest_present::answers::impact)?;
    let is_foreseen = |harm: &Harm| match harm {
        Harm::Hangs => !impact.hangs.is_empty(),
        Harm::Lost => !impact.lost.is_empty(),
        Harm::Broken => !impact.broken.is_empty(),
        Harm::Recreated => !impact.recreated.is_empty(),
        Harm::Unjudged => !impact.unjudged.is_empty(),
        Harm::Unlisted => !impact.unlisted.is_empty(),
    };
    if args.fail_on.iter().any(is_foreseen) {
        return Ok(ExitCode::from(FAULTS));
    } else if !args.fail_on.is_empty() {
        vouch(&impact.unlisted)?;
        anyhow::ensure!(
            !impact.truncated,
            "more would go than one answer follows, so --fail-on cannot pass it"
        );
    }
    Ok(ExitCode::SUCCESS)
}
