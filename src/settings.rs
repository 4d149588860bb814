//! Gives every flag of the unattended commands an environment variable, and a key in a settings file.
//!
//! A flag beats a variable, and a variable beats the file. The file's values are added to the command
//! line before it is parsed, so they are checked exactly as flags are.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command, value_parser};
use serde_json::Value;

/// The file is written for the first; the others take the keys that they have flags for.
const COMMANDS: [&str; 2] = ["collect", "doctor"];

/// Adds the variables and `--config`.
pub fn declare(definition: Command) -> Command {
    let config = Arg::new("config")
        .long("config")
        .value_name("FILE")
        .value_parser(value_parser!(PathBuf))
        .help_heading(None)
        .help("A YAML file whose keys are collect's flags; a flag or a variable overrules it");
    let with_variable = |arg: Arg| {
        let reads_its_own = arg.get_help().is_some_and(|help| help.to_string().contains("[env:"));
        match arg.get_long().filter(|_| arg.get_env().is_none() && !reads_its_own).map(variable) {
            Some(name) => arg.env(name).hide_env_values(true),
            None => arg,
        }
    };
    definition.mut_subcommands(|command| match COMMANDS.contains(&command.get_name()) {
        true => command.arg(config.clone()).mut_args(with_variable),
        false => command,
    })
}

/// The flags that the settings file, if one is named, adds to `words`.
pub fn from_file(definition: &Command, words: &[OsString]) -> anyhow::Result<Vec<OsString>> {
    // What is missing may be in the file, and what is wrong is reported by the real parse.
    let matches = definition.clone().ignore_errors(true).try_get_matches_from(words).unwrap_or_default();
    let Some((name, given)) = matches.subcommand().filter(|(name, _)| COMMANDS.contains(name)) else {
        return Ok(Vec::new());
    };
    let Some(path) = given.get_one::<PathBuf>("config") else { return Ok(Vec::new()) };
    let flags = read(path).and_then(|settings| flags(definition, name, given, settings));
    flags.with_context(|| format!("cannot use the settings in {}", path.display()))
}

fn read(path: &Path) -> anyhow::Result<BTreeMap<String, Value>> {
    let text = kinquest_process::read_text(std::fs::File::open(path)?, 1)?;
    let settings: Option<_> =
        serde_saphyr::from_str(&text).context("expected lines such as `listen: 0.0.0.0:8080`")?;
    Ok(settings.unwrap_or_default())
}

fn flags(
    definition: &Command,
    command: &str,
    given: &ArgMatches,
    settings: BTreeMap<String, Value>,
) -> anyhow::Result<Vec<OsString>> {
    let mut words = Vec::new();
    for (key, value) in settings {
        let find =
            |name| definition.find_subcommand(name)?.get_arguments().find(|arg| arg.get_long() == Some(&key));
        if key == "config" || COMMANDS.into_iter().all(|name| find(name).is_none()) {
            bail!(
                "there is no setting {key:?}; the keys are the flags in `kinquest collect --help`, without dashes"
            );
        }
        let Some(arg) = find(command) else { continue };
        let is_given =
            given.value_source(arg.get_id().as_str()).is_some_and(|it| it != ValueSource::DefaultValue);
        if is_given || std::env::var_os(variable(&key)).is_some_and(|value| !value.is_empty()) {
            continue;
        }
        for value in if let Value::Array(values) = value { values } else { vec![value] } {
            match (value, arg.get_action().takes_values()) {
                (Value::Null, _) | (Value::Bool(false), false) => {}
                (Value::Bool(true), false) => words.push(format!("--{key}")),
                (_, false) => bail!("{key} takes true or false"),
                (Value::Array(_) | Value::Object(_), true) => {
                    bail!("{key} takes a value, or a list of values")
                }
                (Value::String(text), true) => words.push(format!("--{key}={text}")),
                (other, true) => words.push(format!("--{key}={other}")),
            }
        }
    }
    Ok(words.into_iter().map(OsString::from).collect())
}

fn variable(flag: &str) -> String {
    format!("KINQUEST_{}", flag.to_uppercase().replace('-', "_"))
}
