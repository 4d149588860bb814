//! What `check` and `run` look for, what fails them, and how they report it.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use kinquest_model::AnswerError;
use kinquest_model::answer::{Check, Severity, Verdict};
use kinquest_model::question::{ObjectQuestion, SurveyQuestion};
use kinquest_model::{Answers, Ref};
use kinquest_present::{answers, junit};

use crate::commands::explain;
use crate::error::vouch;
use crate::render::{self, Format};

#[derive(Clone, Debug, clap::Args)]
pub struct FaultArgs {
    /// The least severity that fails the check
    #[arg(long, value_enum, value_name = "SEVERITY", default_value_t = FailOn::Error)]
    fail_on: FailOn,

    /// Run only this rule; `kinquest explain` lists them [repeatable]
    #[arg(long = "rule", alias = "rules", value_name = "RULE", value_delimiter = ',')]
    rules: Vec<String>,

    /// Silence RULE, or RULE:KIND/NAMESPACE/NAME with * as a wildcard [repeatable]
    #[arg(long, value_name = "PATTERN", value_delimiter = ',', env = "KINQUEST_IGNORE")]
    ignore: Vec<String>,

    /// Also write a JUnit report to this file
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,

    /// How to print the findings
    #[arg(short, long, value_enum, value_name = "FORMAT", default_value_t = Report::Text)]
    output: Report,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum FailOn {
    Info,
    Warning,
    Error,
    Never,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Report {
    Text,
    Wide,
    Json,
    Yaml,
    Junit,
}

impl FaultArgs {
    /// A misspelt rule would pass every check, so it is refused.
    pub fn narrow(&self, survey: SurveyQuestion) -> Result<SurveyQuestion, AnswerError> {
        let ignored = self.ignore.iter().filter_map(|pattern| pattern.split(':').next());
        let exact = ignored.filter(|rule| !rule.is_empty() && !rule.contains('*'));
        for rule in self.rules.iter().map(String::as_str).chain(exact) {
            explain::page(rule)?;
        }
        let joined = |words: &[String]| Some(words.join(",")).filter(|list| !list.is_empty());
        Ok(SurveyQuestion { rules: joined(&self.rules), ignore: joined(&self.ignore), ..survey })
    }

    pub fn is_for_programs(&self) -> bool {
        !matches!(self.output, Report::Text | Report::Wide)
    }

    pub fn fails(&self, severity: Severity) -> bool {
        match self.fail_on {
            FailOn::Info => true,
            FailOn::Warning => severity >= Severity::Warning,
            FailOn::Error => severity >= Severity::Error,
            FailOn::Never => false,
        }
    }

    /// The verdicts whose causes a JUnit report leads with; none unless one is asked for.
    pub fn verdicts(&self, answers: &dyn Answers, check: &Check, survey: &SurveyQuestion) -> Vec<Verdict> {
        let is_asked_for = self.junit.is_some() || matches!(self.output, Report::Junit);
        let why = |object: &Ref| {
            let (namespace, uid, object) =
                (object.namespace.clone(), object.uid.clone(), Some(object.target()));
            let question =
                ObjectQuestion { object, namespace, uid, at: survey.at, stall_after: survey.stall_after };
            // A finding is reported all the same without its verdict.
            answers.why(&question).ok()
        };
        is_asked_for.then(|| junit::subjects(check)).into_iter().flatten().filter_map(why).collect()
    }

    /// Prints the findings, and says whether they pass.
    pub fn report(&self, check: &Check, verdicts: &[Verdict], stall_after: Duration) -> anyhow::Result<bool> {
        let junit = || junit::junit(check, verdicts, |severity| self.fails(severity));
        let print = |format: Format| {
            format.show(check, |check, detail| answers::check(check, detail, Some(stall_after)))
        };
        match self.output {
            Report::Text => print(Format::Text)?,
            Report::Wide => print(Format::Wide)?,
            Report::Json => print(Format::Json)?,
            Report::Yaml => print(Format::Yaml)?,
            Report::Junit => render::print(&junit()?)?,
        }
        if let Some(path) = &self.junit {
            let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
            let report = junit()?;
            folder
                .and_then(|()| std::fs::write(path, report))
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        let passes = !check.findings.iter().any(|finding| self.fails(finding.severity));
        if passes && self.fails(Severity::Error) {
            vouch(&check.unlisted)?;
        }
        Ok(passes)
    }
}
