//! `kinquest export`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use kinquest_evidence::ExportQuestion;
use kinquest_evidence::bundle::{Bundle, Signer};
use kinquest_model::question::ObjectQuestion;
use kinquest_model::{Answers, shell_word};
use kinquest_open::export::{check_destination, username};

use crate::error::usage;
use crate::flags::{RangeArgs, SourceArgs, StallArgs, Target, TargetArgs, When};
use crate::render::{self, Page, counted, style};

/// Write an evidence bundle that a stranger can read, verify and query
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  kinquest export secret/orders-account -n db --out incident.tar.gz
  kinquest export -n db --since 2h --out db.tar.gz --sign ~/.ssh/id_ed25519
  kinquest export --actor system:serviceaccount:ci:deployer --out deployer.tar.gz
  kinquest export --findings --anonymize --out findings.tar.gz")]
pub struct Args {
    #[command(flatten)]
    target: TargetArgs,

    /// Export all that this identity did, instead of an object
    #[arg(long, value_name = "USER")]
    actor: Option<String>,

    /// Export every finding, instead of an object; -n, -l and --since narrow them
    #[arg(long)]
    findings: bool,

    #[command(flatten)]
    range: RangeArgs,

    #[command(flatten)]
    stall: StallArgs,

    /// The file to write, or - for standard output
    #[arg(long, value_name = "FILE.tar.gz")]
    out: PathBuf,

    /// Replace the file if it exists
    #[arg(long)]
    force: bool,

    /// Sign with this SSH private key, or with the one in ssh-agent whose public half this is
    #[arg(long, value_name = "KEY")]
    sign: Option<PathBuf>,

    /// Replace users, addresses and hosts, and leave out free text
    #[arg(long)]
    anonymize: bool,

    /// Like --anonymize, and replace the names of objects and namespaces too
    #[arg(long)]
    anonymize_names: bool,

    /// Keep the values of environment variables and ConfigMaps
    #[arg(long, conflicts_with_all = ["anonymize", "anonymize_names"])]
    unmasked: bool,

    #[command(flatten)]
    source: SourceArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let to_stdout = args.out == Path::new("-");
    if !to_stdout {
        check_destination(&args.out, args.force)?;
    }
    let load =
        |key: &PathBuf| Signer::from_file(key).with_context(|| format!("cannot sign with {}", key.display()));
    let signer = args.sign.as_ref().map(load).transpose()?;

    let mut bundle = args.source.origin().export(|answers| args.question(answers))?;
    signer.iter().try_for_each(|signer| bundle.sign(signer)).context("cannot sign the bundle")?;

    let mut page = Page::new();
    if to_stdout {
        bundle.write(&mut render::stdout())?;
        describe(&mut page, &bundle)?;
        page.print_aside();
    } else {
        bundle.save(&args.out, args.force).with_context(|| format!("cannot write {}", args.out.display()))?;
        let (name, size) = (args.out.to_string_lossy(), std::fs::metadata(&args.out)?.len());
        page.put(style::STRONG, &format!("Wrote {name}"))
            .plain(&format!(", {} kB", size.div_ceil(1000)))
            .end()
            .gap();
        describe(&mut page, &bundle)?;
        let unpack = format!("`tar xf {}`, then open kinquest-bundle/report.html", shell_word(&name));
        page.label(style::ACCENT, "Next").wrap(style::PLAIN, &unpack);
        page.print()?;
    }
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn question(&self, answers: &dyn Answers) -> anyhow::Result<ExportQuestion> {
        let scope = &self.target.scope;
        let selector =
            scope.selector.clone().filter(|_| self.findings && !self.target.naming().names_something());
        let subject = match self.target.naming().is_empty() || selector.is_some() {
            true => {
                let at = When::resolve(self.target.at, answers)?;
                ObjectQuestion { namespace: scope.namespace(), at, ..ObjectQuestion::default() }
            }
            false => only(self.target.resolve(answers)?)?,
        };
        let (since, until) = self.range.resolve(answers)?;
        let question = ExportQuestion {
            object: subject.object,
            namespace: subject.namespace,
            uid: subject.uid,
            at: subject.at,
            actor: self.actor.as_deref().map(|actor| username(actor, answers)),
            findings: self.findings,
            selector,
            since,
            until,
            stall_after: self
                .stall
                .seconds()
                .filter(|seconds| *seconds != kinquest_model::question::DEFAULT_STALL_SECONDS),
            anonymize: self.anonymize,
            anonymize_names: self.anonymize_names,
            unmasked: self.unmasked,
            ..ExportQuestion::default()
        };
        question.validate()?;
        Ok(question)
    }
}

fn only(target: Target) -> anyhow::Result<ObjectQuestion> {
    match target.questions() {
        [one] => Ok(one.clone()),
        several => Err(usage(format!(
            "the selector picks {}, and a bundle is about one",
            counted(several.len(), "object")
        ))
        .hint("name one of them, or export their namespace or their findings (--findings -l SELECTOR)")
        .into()),
    }
}

fn describe(page: &mut Page, bundle: &Bundle) -> anyhow::Result<()> {
    let manifest = bundle.manifest()?;
    let (files, records) = (counted(bundle.file_count(), "file"), counted(manifest.records.count, "record"));
    let signed = if manifest.signed { "signed" } else { "not signed" };
    if let Some(verdict) = bundle.verdict() {
        page.label(style::STRONG, "Verdict").wrap(style::PLAIN, &verdict.headline);
    }
    page.label(style::STRONG, "Holds").wrap(style::PLAIN, &format!("{files} and {records}, {signed}"));
    page.label(style::STRONG, "Hidden").wrap(style::PLAIN, &manifest.redactions.summary());
    let shown = match (manifest.scope.anonymize_names, manifest.scope.anonymize) {
        (true, _) => "kinds, API groups, finalizers, the keys of labels, times and UIDs",
        (_, true) => "names, labels, kinds, finalizers, times and UIDs",
        _ if manifest.scope.unmasked => {
            "environment variables, ConfigMaps, users, addresses, names and messages"
        }
        _ => "users, addresses, names, annotations and messages, which --anonymize hides",
    };
    page.label(style::STRONG, "Shown").wrap(style::PLAIN, shown);
    for note in &manifest.notes {
        page.label(style::WARNING, "Note").wrap(style::PLAIN, note);
    }
    Ok(())
}
