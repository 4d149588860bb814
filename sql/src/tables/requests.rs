use kinquest_model::{Level, Record, Request};
use kinquest_store::RequestRow;

use super::column::{Row, as_json, columns, known};
use super::{About, Definition, Nature, Outline};
use crate::queried_store::each;

/// The columns that the store's index does not have.
const DECODED: [&str; 9] =
    ["uid", "audit_id", "uri", "dry_run", "reason", "message", "details", "request_body", "response_body"];

pub static TABLE: Definition<RequestRow> = Definition {
    outline: Outline {
        name: "requests",
        nature: Nature::Logged,
        description: "Each request in an audit log, or seen by the admission witness. Most state no `uid`: join by name and time.",
        time: "When the API server received it.",
        is_indexed: true,
    },
    about: |row| About::key(row.received, &row.key, "", row.full.as_ref().map_or("", uid)),
    columns: columns! {
        subresource: Text = |row| known(&row.subresource), "Such as `status`, `eviction` or `exec`.";
        verb: Text = |row| &row.verb, "Such as `create`, `patch`, `delete` or `deletecollection`.";
        username: Text = |row| known(&row.username), "The identity that it ran as; null if it failed to authenticate.";
        impersonated_by: Text = |row| known(&row.impersonated_by), "The caller, where it impersonated `username`.";
        user_agent: Text = |row| known(&row.user_agent), "As the client gave it.";
        source_ip: Text = |row| known(&row.source_ip), "The first of its source addresses.";
        code: Integer = |row| row.code, "The HTTP status; null where the outcome is unknown, as it is to the witness.";
        source: Text = |row| row.source.as_str(), "`audit` or `witness`.";
        level: Text = |row| level(row.level), "`Metadata`, `Request` or `RequestResponse`.";
        completed_at: Time = |row| row.completed, "When the reply was complete.";
        audit_id: Text = |row| row.full.as_ref().map(|request| &request.id), "A client can choose it, so it need not be unique.";
        uri: Text = |row| row.full.as_ref().map(|request| &request.uri), "With the query string.";
        dry_run: Boolean = |row| row.full.as_ref().and_then(dry_run), "Null for a deletion that was logged without its body, which may have been one.";
        reason: Text = |row| row.full.as_ref().and_then(|request| known(&request.outcome.as_ref()?.reason)), "For a refusal, such as `Conflict`.";
        message: Text = |row| row.full.as_ref().and_then(|request| known(request.message())), "What the API server said of a refusal.";
        details: Json = |row| row.full.as_ref().and_then(details), "The whole record but its bodies: `user` with `groups` and `extra`, `annotations` and more.";
        request_body: Json = |row| row.full.as_ref().and_then(|request| request.request_body.as_ref()), "What was sent, redacted.";
        response_body: Json = |row| row.full.as_ref().and_then(|request| request.response_body.as_ref()), "The reply, redacted.";
    },
    read: |recording, scan, rows| {
        let mut wanted = recording.scan(scan, rows.needed().iter().any(|column| DECODED.contains(column)));
        rows.narrow(&mut wanted);
        each(recording.requests(wanted)?, |mut row| {
            if let Some(request) = row.full.take() {
                let unwrap =
                    |record| if let Record::Request(request) = record { Some(request) } else { None };
                row.full = Some(recording.masked(request, unwrap)?);
            }
            Some(rows.push(&row))
        })
    },
};

/// Only what the record states outside its bodies.
fn uid(request: &Request) -> &str {
    known(&request.uid).or(request.outcome.as_ref().map(|outcome| outcome.uid.as_str())).unwrap_or_default()
}

fn level(level: Level) -> &'static str {
    match level {
        Level::Metadata => "Metadata",
        Level::Request => "Request",
        Level::RequestResponse => "RequestResponse",
    }
}

fn dry_run(request: &Request) -> Option<bool> {
    Some(request.is_dry_run()).filter(|shown| *shown || !request.may_hide_dry_run())
}

fn details(request: &Request) -> Option<String> {
    as_json(&Request { request_body: None, response_body: None, ..request.clone() })
}

/// The record that a row was made from.
pub fn record(row: &Row) -> Option<Record> {
    let details = serde_json::from_str(row.text("details")?).ok()?;
    Some(
        Request {
            request_body: row.json("request_body"),
            response_body: row.json("response_body"),
            ..details
        }
        .into(),
    )
}
