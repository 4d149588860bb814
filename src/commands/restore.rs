//! `kinquest restore`.

use std::path::PathBuf;
use std::process::ExitCode;

use kinquest_model::question::{ObjectQuestion, RestoreQuestion};
use kinquest_present::Detail;
use kinquest_present::answers::restore::{files, restore, stream};

use crate::flags::{ObjectsArgs, SourceArgs};
use crate::render::{self, Format, Page};

/// Write the manifests that bring back a deleted object; it applies nothing
///
/// The manifests go to standard output, and what is lost or in the way to standard error.
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  kinquest restore configmap/settings -n shop | kubectl apply -f -
  kinquest restore namespace/staging --cascade --out staging")]
pub struct Args {
    #[command(flatten)]
    objects: ObjectsArgs,
    /// Also bring back all that went in the same deletion, and what that needs
    #[arg(long)]
    cascade: bool,
    /// Write a file for each manifest into this new or empty folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print the whole answer in this form, instead of the manifests
    #[arg(short, long, value_enum, value_name = "FORMAT")]
    output: Option<Format>,
    #[command(flatten)]
    source: SourceArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (objects, selector) = (args.objects.listed()?, args.objects.target.scope.selector.clone());
    let answers = args.source.answers()?;
    let ObjectQuestion { object, namespace, uid, at, .. } = args.objects.subject(&*answers)?;
    let cascade = Some(args.cascade);
    let answer =
        answers.restore(&RestoreQuestion { object, namespace, uid, selector, objects, at, cascade })?;
    if let Some(folder) = &args.out {
        kinquest_open::manifests::write(folder, &files(&answer))?;
    }
    if args.out.is_some() || args.output.is_some() {
        args.output.unwrap_or_default().show(&answer, restore)?;
    } else {
        render::print(&stream(&answer))?;
        let mut page = Page::new();
        page.show(&restore(&answer, Detail::Brief));
        page.print_aside();
    }
    Ok(ExitCode::SUCCESS)
}
