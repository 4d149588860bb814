//! The routes whose replies are files: SQL results and bundles.

use std::io::{self, Write};

use axum::Json;
use axum::extract::State;
use axum::extract::rejection::JsonRejection;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use http::header;
use kinquest_evidence::ExportQuestion;
use kinquest_model::AnswerError;
use kinquest_model::answer::ErrorKind;

use super::questions::Question;
use super::{Api, Asked};
use crate::http_error::HttpError;
use crate::server::{App, Shared};
use crate::{SqlFormat, SqlOutcome, SqlQuestion, SqlReference};

pub(crate) const ROWS_HEADER: &str = "kinquest-rows";
pub(crate) const TRUNCATED_HEADER: &str = "kinquest-truncated";
const LARGEST_RESULT: usize = 64 << 20;

pub(super) fn add(api: &mut Api) {
    api.document.sql();
    let posted = async |State(app): State<Shared>, body: Result<Json<SqlQuestion>, JsonRejection>| {
        let Json(question) = body.map_err(|bad| HttpError::new(bad.status(), bad.body_text()))?;
        sql(&app, question).await
    };
    let asked = async |State(app): State<Shared>, Asked(question)| sql(&app, question).await;
    api.route("sql", get(asked).post(posted));

    api.document.answer::<SqlReference>("sql/reference", "The SQL tables, and example queries");
    let reference = async |State(app): State<Shared>| {
        let sql = app.backend.sql.clone();
        app.ask(move |_| sql.reference()).await.map(Json)
    };
    api.route("sql/reference", get(reference));

    api.document.export();
    api.route("export", get(export));
}

async fn export(
    State(app): State<Shared>,
    Asked(question): Asked<ExportQuestion>,
) -> Result<Response, HttpError> {
    let question = question.bounded()?;
    let about = [&question.object, &question.actor, &question.namespace].into_iter().flatten().next();
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '.';
    let words = about.filter(|_| !question.anonymize && !question.anonymize_names);
    let words = words.map_or("evidence", |about| about).chars().map(|c| if is_plain(c) { c } else { '-' });
    let download = attachment(&format!("kinquest-{}.tar.gz", words.take(100).collect::<String>()));

    let exporter = app.backend.exporter.clone();
    let write = move || gather("export one object, or a shorter time", |out| exporter.export(&question, out));
    let ((), bytes) = app.heavy.run(write).await?;
    Ok(([(header::CONTENT_TYPE, "application/gzip")], download, bytes).into_response())
}

async fn sql(app: &App, question: SqlQuestion) -> Result<Response, HttpError> {
    let content_type = match question.format {
        SqlFormat::Json => "application/json",
        SqlFormat::Csv => "text/csv; charset=utf-8",
        SqlFormat::Table | SqlFormat::Wide | SqlFormat::Yaml => "text/plain; charset=utf-8",
    };
    let download = (question.format == SqlFormat::Csv).then(|| attachment("kinquest.csv"));
    let (outcome, bytes) = run_sql(app, question).await?;
    let counts = [(ROWS_HEADER, outcome.rows.to_string()), (TRUNCATED_HEADER, outcome.truncated.to_string())];
    Ok(([(header::CONTENT_TYPE, content_type)], counts, download, bytes).into_response())
}

pub(crate) async fn run_sql(app: &App, question: SqlQuestion) -> Result<(SqlOutcome, Vec<u8>), HttpError> {
    let sql = app.backend.sql.clone();
    app.heavy.run(move || gather("select fewer rows or columns", |out| sql.query(&question, out))).await
}

fn attachment(name: &str) -> [(http::HeaderName, String); 1] {
    [(header::CONTENT_DISPOSITION, format!("attachment; filename=\"{name}\""))]
}

/// Holds a result until it is complete, so that a late error is an error and not a short file.
fn gather<T>(
    advice: &str,
    write: impl FnOnce(&mut dyn Write) -> Result<T, AnswerError>,
) -> Result<(T, Vec<u8>), AnswerError> {
    let mut out = Bounded::default();
    let outcome = write(&mut out);
    if out.overflowed {
        let message =
            format!("the result is larger than the {} MiB that a server sends", LARGEST_RESULT >> 20);
        return Err(AnswerError::new(ErrorKind::Invalid, message).hint(advice));
    }
    Ok((outcome?, out.bytes))
}

#[derive(Default)]
struct Bounded {
    bytes: Vec<u8>,
    overflowed: bool,
}

impl Write for Bounded {
    fn write(&mut self, more: &[u8]) -> io::Result<usize> {
        self.overflowed |= self.bytes.len() + more.len() > LARGEST_RESULT;
        if self.overflowed { Err(io::ErrorKind::FileTooLarge.into()) } else { self.bytes.write(more) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
