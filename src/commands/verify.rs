//! `kinquest verify`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use kinquest_open::verify::{BundleOutcome, StoreOutcome, Verified, verify};
use kinquest_store::Head;

use crate::error::FAULTS;
use crate::flags::DbArgs;
use crate::render::{Format, OutputArgs, Page, counted, style};

/// Check that a bundle or a store is as it was written
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  kinquest verify incident.tar.gz --allowed-signers allowed_signers
  kinquest verify kinquest.db --head \"$(cat head-from-last-week)\"")]
pub struct Args {
    /// A bundle, the folder that it unpacks to, or a store; otherwise what --db names
    #[arg(conflicts_with = "db")]
    path: Option<PathBuf>,

    /// For a bundle: require a signature by a key in this file, which is as ssh-keygen reads it
    #[arg(long, value_name = "FILE")]
    allowed_signers: Option<PathBuf>,

    /// For a store: require that its chain still passes through this head, from the collector's log or `status`
    #[arg(long, value_name = "HEAD", conflicts_with = "allowed_signers")]
    head: Option<Head>,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    db: DbArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let path = args.path.clone().map_or_else(|| args.db.existing(), Ok)?;
    let is_sound = match verify(&path, args.head, args.allowed_signers.as_deref())? {
        Verified::Bundle(outcome) => report(&path, outcome, args.output.format)?,
        Verified::Store(outcome) => store(&path, outcome, args.head, args.output.format)?,
    };
    Ok(if is_sound { ExitCode::SUCCESS } else { ExitCode::from(FAULTS) })
}

fn heading(page: &mut Page, path: &Path, is_sound: bool) {
    let (style, words) =
        if is_sound { (style::GOOD, "is intact") } else { (style::ERROR, "failed verification") };
    page.put(style::STRONG, &path.to_string_lossy()).plain(" ").put(style, words).end().gap();
}

fn report(path: &Path, outcome: BundleOutcome, format: Format) -> anyhow::Result<bool> {
    format.print(&outcome, |page, BundleOutcome { found, verdict_reproduced }| {
        heading(page, path, found.ok);
        for fault in &found.faults {
            let parts = [Some(fault.file.as_str()).filter(|file| !file.is_empty()), fault.detail.as_deref()];
            let words = parts.into_iter().flatten().collect::<Vec<_>>().join(": ");
            page.label(style::BAD, fault.problem.as_str()).wrap(style::PLAIN, &words);
        }
        if !found.ok {
            return;
        }
        let (files, records) = (counted(found.files, "file"), counted(found.records.unwrap_or(0), "record"));
        page.label(style::STRONG, "Holds")
            .wrap(style::PLAIN, &format!("{files} as summed, and {records} in an unbroken chain"));
        let (style, signed) = match found.signature.as_ref().map(|it| (&it.principal, &it.key)) {
            Some((Some(principal), key)) => (style::GOOD, format!("by {principal}, with {key}")),
            Some((None, key)) => {
                (style::WARNING, format!("with {key}; give --allowed-signers to check whose key that is"))
            }
            None => (style::WARNING, "no, so whoever changed it could also have written new sums".into()),
        };
        page.label(style::STRONG, "Signed").wrap(style, &signed);
        match verdict_reproduced {
            Some(true) => page.label(style::STRONG, "Verdict").wrap(style::PLAIN, "follows from the records"),
            Some(false) => page.label(style::STRONG, "Verdict").wrap(
                style::WARNING,
                "is not what this kinquest concludes from the records; compare with `kinquest why --db`",
            ),
            None => page,
        };
    })?;
    Ok(outcome.found.ok)
}

fn store(path: &Path, outcome: StoreOutcome, earlier: Option<Head>, format: Format) -> anyhow::Result<bool> {
    format.print(&outcome, |page, outcome| {
        heading(page, path, outcome.ok);
        for fault in &outcome.faults {
            page.label(style::BAD, "fault").wrap(style::PLAIN, fault);
        }
        if !outcome.ok {
            return;
        }
        let mut holds = format!(
            "{} in an unbroken chain, and indexes that agree with them",
            counted(outcome.records, "record")
        );
        let dropped = outcome.dropped;
        holds.extend((dropped > 0).then(|| format!("; retention has dropped {dropped} earlier ones")));
        page.label(style::STRONG, "Holds").wrap(style::PLAIN, &holds);
        page.label(style::STRONG, "Head").plain(&outcome.head).end();
        let proof = match earlier {
            Some(_) => {
                "the chain passes through the head that you gave, so nothing before that was rewritten"
            }
            None => "keep the head elsewhere and give it to --head later: only that shows a rewritten chain",
        };
        page.label(style::STRONG, "Earlier").wrap(style::PLAIN, proof);
    })?;
    Ok(outcome.ok)
}
