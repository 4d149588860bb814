//! `kinquest sql`.

mod prompt;

use std::io::{BufWriter, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use std::time::Duration;

use anyhow::Context;
use clap::{ArgAction, ArgMatches, Command};
use kinquest_open::{format_for_server, named_path, run_confined};
use kinquest_sql::{Engine, Format, Limits};
use kinquest_web::{Sql, SqlQuestion};

use crate::error::usage;
use crate::flags::SourceArgs;
use crate::{flags, render};

/// Query the record with read-only SQL
///
/// The tables are objects, revisions, requests, events, deletions, finalizers, owners, findings, logs and
/// gaps; the table functions are timeline(uid), family(uid) and state_at(time). `DESCRIBE requests` lists a
/// table's columns. Bodies are JSON text: body->'spec'->>'replicas'.
#[derive(Debug, clap::Args)]
#[command(mut_arg("db", |db| db.action(ArgAction::Append).value_name("[CLUSTER=]PATH").help(DB_HELP)))]
pub struct Args {
    /// One statement. Without it: a prompt, or the statements on standard input
    query: Option<String>,

    /// How to print rows; wide is a table with no value cut short
    #[arg(short = 'o', long = "output", value_name = "FORMAT", default_value = "table", value_parser = formats())]
    format: Format,

    /// Stop after this many rows
    #[arg(long, value_name = "COUNT")]
    max_rows: Option<u64>,

    /// Give up on a query after this long
    #[arg(long, value_name = "DURATION", value_parser = flags::duration, conflicts_with = "server")]
    timeout: Option<Duration>,

    /// Run on the Ballista cluster at df://HOST:PORT; every --db must be an archive
    #[arg(long, value_name = "URL", conflicts_with = "server", hide = !cfg!(feature = "ballista"))]
    ballista: Option<String>,

    /// Answer one query for a server, which started this process
    #[arg(long, hide = true)]
    confined: bool,

    #[command(flatten)]
    places: Places,

    #[command(flatten)]
    source: SourceArgs,
}

const DB_HELP: &str = "A store, a bundle or an archive (a folder or s3://BUCKET/PREFIX); several are read as one \
                       [repeatable] [env: KINQUEST_DB] [default: ./kinquest.db]";

fn formats() -> impl clap::builder::TypedValueParser<Value = Format> {
    use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
    let others = ["wide", "csv", "json", "yaml"].map(PossibleValue::new);
    PossibleValuesParser::new([PossibleValue::new("table").alias("text")].into_iter().chain(others))
        .try_map(|name| serde_json::from_value(name.replace("text", "table").into()))
}

/// Every `--db`, of which the shared flags keep one.
#[derive(Debug)]
struct Places(Vec<PathBuf>);

impl clap::FromArgMatches for Places {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Places, clap::Error> {
        Ok(Places(matches.get_many("db").into_iter().flatten().cloned().collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Places::from_arg_matches(matches).map(|places| *self = places)
    }
}

impl clap::Args for Places {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}

/// Where queries go, and how their rows are printed.
struct Console {
    target: Target,
    format: Format,
    max_rows: Option<u64>,
}

enum Target {
    Here(Box<Engine>),
    Server(Box<dyn Sql>),
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    if args.confined {
        return run_confined(&args.source.origin()).map(|()| ExitCode::SUCCESS);
    }
    let target = match args.source.origin().remote()? {
        Some(remote) => Target::Server(Box::new(remote)),
        None => {
            let mut limits = Limits::default();
            limits.time = args.timeout;
            Target::Here(Box::new(args.engine(limits)?))
        }
    };
    let is_prompt = args.query.is_none() && std::io::stdin().is_terminal();
    let script =
        (!is_prompt && args.query.as_ref().is_none_or(|it| it == "-")).then(standard_input).transpose()?;
    let may_wait = matches!(target, Target::Here(_)) && args.timeout.is_none();
    if may_wait && script.as_ref().or(args.query.as_ref()).is_none_or(|it| reads_verdicts(it)) {
        args.keep_verdicts()?;
    }
    let mut console = Console { target, format: args.format, max_rows: args.max_rows };
    match (script, args.query) {
        (Some(script), _) => console.run_script(script)?,
        (None, Some(query)) => drop(console.run(&query)?),
        (None, None) => prompt::run(&mut console)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn reads_verdicts(sql: &str) -> bool {
    const TABLES: [&str; 6] = ["objects", "deletions", "finalizers", "owners", "findings", "state_at"];
    let sql = sql.to_lowercase();
    let words: Vec<_> =
        sql.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|it| !it.is_empty()).collect();
    words.windows(2).any(|pair| ["from", "join"].contains(&pair[0]) && TABLES.contains(&pair[1]))
}

fn standard_input() -> anyhow::Result<String> {
    kinquest_process::read_text(std::io::stdin(), 4).context("cannot read standard input")
}

impl Args {
    /// In each store that lacks them and may be written.
    fn keep_verdicts(&self) -> anyhow::Result<()> {
        let mut paths = self.places.0.iter().map(|path| named_path(path).1.to_owned()).collect::<Vec<_>>();
        paths.extend(paths.is_empty().then(|| self.source.db.path()));
        paths.iter().try_for_each(|db| render::making_verdicts(self.source.catalogue.load()?).if_lacking(db))
    }

    fn engine(&self, limits: Limits) -> anyhow::Result<Engine> {
        let engine = Engine::new(self.source.origin().sql_sources(&self.places.0)?, limits);
        match &self.ballista {
            None => Ok(engine),
            #[cfg(feature = "ballista")]
            Some(url) => {
                Ok(engine
                    .on_ballista(url.parse().map_err(|hint| usage("--ballista takes a URL").hint(hint))?))
            }
            #[cfg(not(feature = "ballista"))]
            Some(_) => Err(usage("this kinquest was built without Ballista")
                .hint("build it with `cargo install --locked --path . --features ballista`")
                .into()),
        }
    }
}

impl Console {
    /// Returns how many rows it printed.
    fn run(&self, query: &str) -> anyhow::Result<u64> {
        let mut out = BufWriter::with_capacity(64 << 10, render::stdout());
        let (rows, truncated) = match &self.target {
            Target::Here(engine) => {
                let outcome = engine.query(query, self.format, self.max_rows, &mut out)?;
                (outcome.rows, outcome.truncated)
            }
            Target::Server(server) => {
                let format = format_for_server(self.format);
                let outcome = server.query(
                    &SqlQuestion { query: query.into(), format, max_rows: self.max_rows, masked: false },
                    &mut out,
                )?;
                (outcome.rows, outcome.truncated)
            }
        };
        std::io::Write::flush(&mut out).context("cannot write the result")?;
        if truncated {
            render::note(&format!("there are more rows than these {rows}"));
        }
        Ok(rows)
    }

    /// Stops at the first error. The last statement needs no semicolon.
    fn run_script(&self, mut script: String) -> anyhow::Result<()> {
        script.push_str("\n;");
        while let Some(statement) = kinquest_sql::take_statement(&mut script) {
            self.run(&statement)?;
        }
        // What is left has a string or a comment that never ends.
        if script.trim().is_empty() { Ok(()) } else { self.run(&script).map(drop) }
    }
}
