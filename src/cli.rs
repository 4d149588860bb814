//! The list of commands. Each one's help text is on its `Args`.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::commands;

const FIRST_STEPS: &str = "\
First steps:
  kinquest demo                          See it work, without a cluster
  kinquest why --live namespace/NAME     Something is stuck right now
  kinquest collect --audit-log FILE      Record a cluster, and ask later

Exit codes: 0 answered, 1 faults found or verification failed, 2 error, 3 no record of that object.";

/// A flight recorder and investigator for Kubernetes.
#[derive(Debug, Parser)]
#[command(name = "kinquest", version, max_term_width = 110, after_help = FIRST_STEPS)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

impl Cli {
    /// Parses the process's arguments, or exits with help or a complaint.
    pub fn from_environment() -> Cli {
        let mut words: Vec<OsString> = std::env::args_os().collect();
        let mut definition = crate::settings::declare(Cli::command());
        let program = words.first().and_then(|program| Path::new(program).file_stem());
        if program.is_some_and(|name| name == "kubectl-kinquest") {
            definition = definition.bin_name("kubectl kinquest");
        }
        put_command_first(&definition, &mut words);
        if words.get(1).is_some_and(|command| command == "collect") {
            crate::allocator::return_memory_promptly();
        }
        match crate::settings::from_file(&definition, &words) {
            Ok(flags) => words.extend(flags),
            Err(error) => {
                clap::Error::raw(clap::error::ErrorKind::InvalidValue, format!("{error:#}\n")).exit()
            }
        }
        Cli::from_arg_matches(&definition.get_matches_from(words)).unwrap_or_else(|error| error.exit())
    }
}

/// kubectl takes flags before the command too, as in `-n shop why pod/web`.
fn put_command_first(definition: &clap::Command, words: &mut [OsString]) {
    let flags = || definition.get_subcommands().flat_map(clap::Command::get_arguments);
    let mut position = 1;
    while let Some(flag) = words.get(position).and_then(|word| word.to_str()?.strip_prefix('-')) {
        if ["-", "h", "-help", "V", "-version"].contains(&flag) {
            return;
        }
        let is_named = |known: &&clap::Arg| match flag.strip_prefix('-') {
            Some(long) => known.get_long() == Some(long),
            None => known.get_short().is_some_and(|short| flag.chars().eq([short])),
        };
        position +=
            1 + usize::from(flags().find(is_named).is_some_and(|known| known.get_action().takes_values()));
    }
    if words.get(position).is_some_and(|word| definition.find_subcommand(word).is_some()) {
        words[1..=position].rotate_right(1);
    }
}

#[derive(Debug, Subcommand)]
pub enum Command {
    Demo(commands::demo::Args),
    Why(commands::why::Args),
    Stuck(commands::stuck::Args),
    Timeline(commands::timeline::Args),
    Show(commands::show::Args),
    Diff(commands::diff::Args),
    Blame(commands::blame::Args),
    Tree(commands::tree::Args),
    Impact(commands::impact::Args),
    Restore(commands::restore::Args),
    Check(commands::check::Args),
    Run(commands::run::Args),
    Explain(commands::explain::Args),
    Collect(Box<commands::collect::Args>),
    Import(commands::import::Args),
    Status(commands::status::Args),
    Doctor(commands::doctor::Args),
    Sql(commands::sql::Args),
    Export(commands::export::Args),
    Verify(commands::verify::Args),
    Serve(commands::serve::Args),
    Mcp(commands::mcp::Args),
    Archive(commands::archive::Args),
    Backup(commands::backup::Args),
    Redact(commands::redact::Args),
    #[cfg(feature = "ballista")]
    Ballista(commands::ballista::Args),
    Completions(commands::completions::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Command::Demo(args) => commands::demo::run(args),
            Command::Why(args) => commands::why::run(args),
            Command::Stuck(args) => commands::stuck::run(args),
            Command::Timeline(args) => commands::timeline::run(args),
            Command::Show(args) => commands::show::run(args),
            Command::Diff(args) => commands::diff::run(args),
            Command::Blame(args) => commands::blame::run(args),
            Command::Tree(args) => commands::tree::run(args),
            Command::Impact(args) => commands::impact::run(args),
            Command::Restore(args) => commands::restore::run(args),
            Command::Check(args) => commands::check::run(args),
            Command::Run(args) => commands::run::run(args),
            Command::Explain(args) => commands::explain::run(args),
            Command::Collect(args) => commands::collect::run(*args),
            Command::Import(args) => commands::import::run(args),
            Command::Status(args) => commands::status::run(args),
            Command::Doctor(args) => commands::doctor::run(args),
            Command::Sql(args) => commands::sql::run(args),
            Command::Export(args) => commands::export::run(args),
            Command::Verify(args) => commands::verify::run(args),
            Command::Serve(args) => commands::serve::run(args),
            Command::Mcp(args) => commands::mcp::run(args),
            Command::Archive(args) => commands::archive::run(args),
            Command::Backup(args) => commands::backup::run(args),
            Command::Redact(args) => commands::redact::run(args),
            #[cfg(feature = "ballista")]
            Command::Ballista(args) => commands::ballista::run(args),
            Command::Completions(args) => commands::completions::run(args),
        }
    }
}
