//! The SQL console.

use askama::Template;
use kinquest_evidence::text::shorten;
use serde_json::{Map, Value};

use super::address::Address;
use super::frame::{Frame, Rendered, render};
use super::words::{Count, Moment};
use super::{assets, words};
use crate::api::{PREFIX, run_sql};
use crate::http_error::HttpError;
use crate::{SqlFormat, SqlQuestion, SqlReference};

const MOST_ROWS: u64 = 500;
const LONGEST_CELL: usize = 1000;

#[derive(Template)]
#[template(path = "console.html")]
struct Console {
    frame: Frame,
    reference: SqlReference,
    result: Option<Result<Rows, HttpError>>,
}

struct Rows {
    columns: Vec<String>,
    cells: Vec<Vec<Cell>>,
    truncated: bool,
}

impl Rows {
    /// Each column's name, with the class that aligns it with its cells.
    fn headings(&self) -> impl Iterator<Item = (&String, &'static str)> {
        let is_numeric =
            |index: usize| self.cells.iter().any(|row| row.get(index).is_some_and(|it| it.class == "number"));
        self.columns
            .iter()
            .enumerate()
            .map(move |(index, name)| (name, if is_numeric(index) { "number" } else { "" }))
    }
}

struct Cell {
    text: String,
    class: &'static str,
    link: Option<Address>,
}

impl Console {
    /// `draft` is an edit that has not been run.
    fn statement(&self) -> String {
        let address = &self.frame.address;
        address.text("draft").or_else(|| address.text("query")).unwrap_or_default()
    }

    fn download(&self) -> Address {
        Address::new(&format!("{PREFIX}/sql"))
            .with("format", "csv")
            .with("query", self.frame.address.get("query"))
    }
}

pub(super) async fn console(frame: Frame) -> Rendered {
    let sql = frame.app.backend.sql.clone();
    let reference = frame.app.ask(move |_| sql.reference()).await?;
    let result = match frame.address.text("query") {
        Some(query) => Some(run(&frame, query).await),
        None => None,
    };
    render(&Console { frame, reference, result })
}

async fn run(frame: &Frame, query: String) -> Result<Rows, HttpError> {
    let question = SqlQuestion { query, format: SqlFormat::Json, max_rows: Some(MOST_ROWS), masked: false };
    let (outcome, json) = run_sql(&frame.app, question).await?;
    let rows: Vec<Map<String, Value>> = serde_json::from_slice(&json)
        .map_err(|error| HttpError::invalid(format!("the result cannot be shown here: {error}")))?;
    let columns = rows.first().map(|row| row.keys().cloned().collect()).unwrap_or_default();
    let cells = rows.iter().map(|row| row.iter().map(|(column, value)| cell(frame, column, value)).collect());
    Ok(Rows { columns, cells: cells.collect(), truncated: outcome.truncated })
}

fn cell(frame: &Frame, column: &str, value: &Value) -> Cell {
    let (text, class) = match value {
        Value::String(text) => (text.clone(), ""),
        Value::Null => ("null".into(), "null"),
        Value::Number(number) => (number.to_string(), "number"),
        other => (other.to_string(), ""),
    };
    let link = match column {
        _ if !value.is_string() || text.is_empty() => None,
        "uid" => Some(frame.to("/object").with("uid", &text)),
        _ if column == "username" || column.ends_with("_by") => Some(frame.actor(&text)),
        _ => None,
    };
    let class = if text.len() > 100 { "long" } else { class };
    Cell { text: shorten(&text, LONGEST_CELL), class, link }
}
