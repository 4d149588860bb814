//! The interactive prompt. Its history is not saved, because queries quote what is in the record.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use anyhow::Context;
use kinquest_model::{Waiting, spoken};
use kinquest_present::document::{Table, Text};
use kinquest_sql::{Format, TableInfo, cookbook, schema, take_statement};
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::{DefaultHistory, History};
use rustyline::{CompletionType, Config, Editor, Helper};

use super::Console;
use crate::error::{self, usage};
use crate::render::{self, Page, counted};

const HELP: &str = "\
End a statement with a semicolon. Tab completes names, Ctrl-C stops a query, and Ctrl-D leaves.

  .tables           list the tables
  .schema TABLE     describe a table's columns
  .examples         list the cookbook's queries
  .example NUMBER   put one on the prompt
  .output FORMAT    table, wide, csv, json or yaml
  .quit
";

pub fn run(console: &mut Console) -> anyhow::Result<()> {
    let mut history = DefaultHistory::default();
    let waiting = abandon_on_signal().context("cannot handle Ctrl-C")?;
    render::note("end a statement with a semicolon; .help lists the commands");
    let (mut pending, mut offered) = (String::new(), String::new());
    loop {
        let prompt = if pending.trim().is_empty() { "kinquest> " } else { "       -> " };
        let line = match read_line(&mut history, prompt, &std::mem::take(&mut offered)) {
            Ok(line) => line,
            Err(ReadlineError::Interrupted) => {
                pending.clear();
                continue;
            }
            Err(ReadlineError::Eof) => return Ok(()),
            Err(error) => return Err(error.into()),
        };
        let words: Vec<&str> = line.trim().trim_end_matches(';').split_whitespace().collect();
        match words[..] {
            [".quit" | ".exit" | r"\q" | "quit" | "exit"] if pending.trim().is_empty() => return Ok(()),
            [first, ..]
                if pending.trim().is_empty() && (first.starts_with(['.', '\\']) || first == "help") =>
            {
                history.add(&line)?;
                offered = command(&words, console).map_err(|error| error::report(&error)).unwrap_or_default();
            }
            _ => pending.extend([&line, "\n"]),
        }
        while let Some(statement) = take_statement(&mut pending) {
            history.add(&statement)?;
            let start = Instant::now();
            let asker = waiting.lock().unwrap_or_else(PoisonError::into_inner).asker();
            match asker.clone().serve(|| console.run(&statement)) {
                Ok(rows) => eprintln!("{} in {}", counted(rows, "row"), spoken(start.elapsed())),
                Err(_) if asker.has_left() => drop(error::report(&usage("the query was interrupted").into())),
                Err(error) => drop(error::report(&error)),
            }
        }
    }
}

/// An editor takes Ctrl-C for itself for as long as it exists, so none outlasts its line.
fn read_line(history: &mut DefaultHistory, prompt: &str, offered: &str) -> rustyline::Result<String> {
    let config = Config::builder().completion_type(CompletionType::List).build();
    let mut editor = Editor::with_history(config, std::mem::take(history))?;
    editor.set_helper(Some(Names::new()));
    let line = editor.readline_with_initial(prompt, (offered, ""));
    *history = std::mem::take(editor.history_mut());
    line
}

/// Returns text to put on the next prompt.
fn command(words: &[&str], console: &mut Console) -> anyhow::Result<String> {
    let mut page = Page::new();
    let mut list = |headings: &[&'static str], rows: Vec<Vec<String>>| {
        page.table(&Table::new(headings, rows.iter().map(|row| Vec::from_iter(row.iter().map(Text::from)))));
    };
    match words {
        [".help" | "help" | r"\?"] => render::print(HELP)?,
        [".tables" | ".schema" | r"\d" | r"\dt"] => {
            list(
                &["TABLE", "DESCRIPTION"],
                schema().into_iter().map(|it| vec![it.name, it.description]).collect(),
            );
        }
        [".schema" | r"\d", name] => {
            let table = schema().into_iter().find(|table| bare_name(table) == *name);
            let table =
                table.ok_or_else(|| usage(format!("there is no table {name}")).hint(".tables lists them"))?;
            let rows = table.columns.into_iter().map(|it| vec![it.name, it.data_type, it.description]);
            list(&["COLUMN", "TYPE", "DESCRIPTION"], rows.collect());
        }
        [".examples"] => {
            list(
                &["NUMBER", "TITLE"],
                (1..).zip(cookbook()).map(|(number, it)| vec![format!("{number}"), it.title]).collect(),
            );
        }
        [".example", number] => {
            let found = (1..).zip(cookbook()).find(|(position, _)| number.parse() == Ok(*position));
            let (_, example) =
                found.ok_or_else(|| usage("there is no such example").hint(".examples lists them"))?;
            return Ok(example.sql + ";");
        }
        [".output", name] => {
            let format: Result<Format, _> = serde_json::from_value((*name).into());
            console.format = format.map_err(|_| usage("the formats are table, wide, csv, json and yaml"))?;
        }
        _ => return Err(usage("there is no such command").hint(".help lists them").into()),
    }
    page.print().map(|()| String::new())
}

fn bare_name(table: &TableInfo) -> &str {
    table.name.split('(').next().unwrap_or_default()
}

/// While a line is being edited Ctrl-C is a key, so the signal only comes during a query. Each replaces what is returned.
fn abandon_on_signal() -> std::io::Result<Arc<Mutex<Waiting>>> {
    let waiting = Arc::<Mutex<Waiting>>::default();
    let replaced = waiting.clone();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let mut signals = runtime.block_on(async { kinquest_process::Signals::interrupts() })?;
    let listen = move || {
        while runtime.block_on(signals.recv()).is_some() {
            *replaced.lock().unwrap_or_else(PoisonError::into_inner) = Waiting::default();
        }
    };
    std::thread::Builder::new().spawn(listen).map(|_| waiting)
}

/// The names of tables and columns, sorted.
struct Names(std::collections::BTreeSet<String>);

impl Names {
    fn new() -> Names {
        let tables = schema();
        let columns = tables.iter().flat_map(|table| &table.columns).map(|column| column.name.as_str());
        Names(tables.iter().map(bare_name).chain(columns).map(str::to_owned).collect())
    }
}

impl Completer for Names {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        at: usize,
        _: &rustyline::Context,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let start = line[..at].trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_').len();
        Ok((start, self.0.iter().filter(|name| name.starts_with(&line[start..at])).cloned().collect()))
    }
}

impl rustyline::hint::Hinter for Names {
    type Hint = String;
}
impl rustyline::highlight::Highlighter for Names {}
impl rustyline::validate::Validator for Names {}
impl Helper for Names {}
