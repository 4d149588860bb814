//! `kinquest run`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use kinquest_collector::live::Pattern;
use kinquest_daemon::suite::{self, Review, Reviewed, Settings, joined};
use kinquest_model::Time;
use kinquest_model::answer::Check;
use kinquest_model::question::SurveyQuestion;
use kinquest_open::Local;

use crate::error::{FAULTS, usage};
use crate::flags::{CatalogueArgs, ClusterArgs, DbArgs, FaultArgs, RedactionArgs, ScopeArgs, duration};
use crate::render::{self, counted};

/// Record the cluster while a command runs, and then check the record
///
/// It exits with the command's code if that failed, and otherwise with 1 if there are faults.
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  kinquest run -- go test ./test/e2e/...
  kinquest run --wait --context kind-e2e --junit kinquest.xml --bundle failure.tar.gz -- make test-e2e")]
pub struct Args {
    /// The command and its arguments
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,

    /// The command makes the cluster: start it at once, and record each cluster as it appears
    ///
    /// The file that KINQUEST_READY_FILE names to the command exists once its cluster is being watched.
    #[arg(long)]
    wait: bool,

    /// Follow the API server's audit log, which need not exist yet [repeatable]
    #[arg(long, value_name = "FILE")]
    audit_log: Vec<PathBuf>,

    /// How long a wait may last before it counts as a stall
    #[arg(long, value_name = "DURATION", default_value = "20s", value_parser = duration)]
    stall_after: Duration,

    /// The longest that it records after the command, while something may yet become a finding
    /// [default: twice --stall-after, and 5s more]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    settle: Option<Duration>,

    /// If the command or the check fails, leave an evidence bundle here
    #[arg(long, value_name = "FILE")]
    bundle: Option<PathBuf>,

    /// Do not record these resources
    #[arg(long, value_name = "RESOURCE", value_delimiter = ',')]
    exclude: Vec<Pattern>,

    #[command(flatten)]
    scope: ScopeArgs,

    #[command(flatten)]
    faults: FaultArgs,

    #[command(flatten)]
    cluster: ClusterArgs,

    #[command(flatten)]
    db: DbArgs,

    #[command(flatten)]
    redaction: RedactionArgs,

    #[command(flatten)]
    catalogue: CatalogueArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let is_store = |path: &&PathBuf| **path == args.db.path() || kinquest_store::is_store(path);
    if let Some(path) = args.bundle.as_ref().filter(is_store) {
        return Err(usage(format!("--bundle would replace the store {}", path.display()))
            .hint("name a file of its own, such as failure.tar.gz")
            .into());
    }
    let survey = SurveyQuestion {
        since: Some(Time::now()),
        stall_after: Some(args.stall_after.as_secs_f64()),
        ..args.scope.survey()
    };
    let (survey, catalogue) = (args.faults.narrow(survey)?, args.catalogue.load()?);
    let mut review = Review { survey, catalogue, began: Time::now() };
    let settings = Settings {
        command: args.command.clone(),
        prints_aside: args.faults.is_for_programs(),
        wait: args.wait,
        target: args.cluster.target(),
        db: args.db.path(),
        audit_logs: args.audit_log.clone(),
        exclude: args.exclude.clone(),
        redact: args.redaction.redact.clone(),
        settle: args
            .settle
            .unwrap_or(args.stall_after.saturating_mul(2).saturating_add(Duration::from_secs(5))),
        note: render::note,
    };
    let recorded = suite::run(&settings, &mut review)?;
    let passed = recorded
        .trouble
        .map_or(Ok(()), Err)
        .and_then(|()| report(&review, &args, &recorded.stores, recorded.code != 0));
    match (recorded.code, passed) {
        (0, passed) => Ok(if passed? { ExitCode::SUCCESS } else { ExitCode::from(FAULTS) }),
        (code, passed) => {
            if let Err(error) = passed {
                crate::error::report(&error);
            }
            render::note(&format!("the command failed, with exit code {code}"));
            Ok(ExitCode::from(code))
        }
    }
}

/// Prints the findings of every store as one report, and says whether they pass.
fn report(review: &Review, args: &Args, stores: &[PathBuf], command_failed: bool) -> anyhow::Result<bool> {
    let mut whole: Option<Check> = None;
    let (mut faulty, mut verdicts) = (None, Vec::new());
    for store in stores {
        let Reviewed { mut check, inherited } = review.check(store)?;
        if inherited > 0 {
            let findings = counted(inherited, "finding");
            check
                .notes
                .push(format!("Not counted: {findings} from before the command; `kinquest check` has all."));
        }
        if check.findings.iter().any(|finding| args.faults.fails(finding.severity)) {
            faulty.get_or_insert(store);
        }
        if store != Path::new("kinquest.db") && !check.findings.is_empty() {
            check.notes.push(format!("To look further, pass --db {}.", store.display()));
        }
        verdicts.extend(args.faults.verdicts(&review.answers(store)?, &check, &review.survey));
        whole = Some(match whole {
            Some(earlier) => joined(earlier, check),
            None => check,
        });
    }
    let passed = whole.map_or(Ok(true), |check| args.faults.report(&check, &verdicts, args.stall_after))?;
    if let Some((bundle, store)) =
        args.bundle.as_ref().zip(faulty.or(stores.last().filter(|_| command_failed)))
    {
        let exported = Local::open(store, review.catalogue.clone())?.export_findings(&review.survey)?;
        let folder = bundle.parent().map_or(Ok(()), std::fs::create_dir_all);
        folder
            .and_then(|()| exported.save(bundle, true))
            .with_context(|| format!("cannot write {}", bundle.display()))?;
        render::note(&format!("the evidence is in {}", bundle.display()));
    }
    Ok(passed)
}
