use kinquest_model::{LogLine, Record};

use super::column::{Row, as_json, columns, known};
use super::{About, Definition, Nature, Outline};
use crate::queried_store::each;

pub static TABLE: Definition<LogLine> = Definition {
    outline: Outline {
        name: "logs",
        nature: Nature::Logged,
        description: "Controllers' log lines, each with the first object that it names.",
        time: "When it was logged.",
        is_indexed: false,
    },
    about: |line| {
        let first = line.mentions.first();
        About {
            time: line.time,
            kind: first.and_then(|mention| known(&mention.kind)),
            namespace: first.and_then(|mention| known(&mention.namespace)),
            name: first.map(|mention| mention.name.as_str()),
            ..About::default()
        }
    },
    columns: columns! {
        origin: Text = |line| &line.origin, "`namespace/pod/container`, or else the file's name.";
        level: Text = |line| known(&line.level), "`debug`, `info`, `warning` or `error`.";
        controller: Text = |line| known(&line.controller), "The controller that logged it.";
        reconcile_id: Text = |line| known(&line.reconcile_id), "Shared by the lines of one reconciliation.";
        message: Text = |line| &line.message, "The line's message.";
        error: Text = |line| known(&line.error), "The error that it reports.";
        mentions: Json = |line| as_json(&line.mentions), "Every object that it names.";
        repeat: Integer = |line| line.repeat, "Counts identical lines of one origin and time, from 0.";
        text: Text = |line| &line.text, "The whole line, with recognisable credentials masked.";
    },
    read: |recording, scan, rows| {
        let unwrap = |record| if let Record::Log(line) = record { Some(line) } else { None };
        each(recording.logs(recording.scan(scan, true))?, |line| {
            Some(rows.push(&recording.masked(line, unwrap)?))
        })
    },
};

/// The record that a row was made from.
pub fn record(row: &Row) -> Option<Record> {
    let line = LogLine {
        time: row.time("time")?,
        origin: row.string("origin"),
        repeat: row.integer("repeat")?.try_into().ok()?,
        level: row.string("level"),
        message: row.string("message"),
        error: row.string("error"),
        controller: row.string("controller"),
        reconcile_id: row.string("reconcile_id"),
        mentions: serde_json::from_str(row.text("mentions")?).ok()?,
        text: row.string("text"),
    };
    Some(line.into())
}
