//! `--audit-log-format=legacy`: a time, `AUDIT:`, and quoted pairs. It has no bodies, UIDs or extras.

use std::borrow::Cow;
use std::collections::HashMap;

use serde_json::json;

use super::definition::Envelope;
use super::native;
use crate::import::format::Format;
use crate::import::logs::pairs;
use crate::import::phrases::Skip;
use crate::import::reading::Reading;
use crate::import::wrapping::Wrapping;

pub const FORMAT: Format = Format::envelope("legacy", "legacy text audit log");

pub const ENVELOPE: Envelope = Envelope { line: open, ..Envelope::NONE };

/// What stands for a field that has no value.
const ABSENT: [&str; 5] = ["<none>", "<self>", "<lookup>", "<unknown>", "<deferred>"];

fn open(text: &str, wrapping: Wrapping, reading: &mut Reading) -> bool {
    let text = text.trim_end();
    // Only the start of a line counts: an event's body may quote anything.
    let start = &text[..text.floor_char_boundary(400)];
    let Some(at) = start.find(" AUDIT: id=\"").filter(|at| !start[..*at].contains('"')) else { return false };
    let time = text[..at].rsplit(' ').next().unwrap_or_default();
    let fields: HashMap<&str, Cow<str>> =
        pairs(&text[at + " AUDIT:".len()..]).filter(|(_, value)| !ABSENT.contains(&&**value)).collect();
    let field = |name: &str| fields.get(name).map_or("", |value| &**value);
    if !text.ends_with('"') || !text.contains(" response=\"") {
        reading.skip(Skip::CutOff);
        return true;
    }
    let groups =
        |name| serde_json::from_str::<Vec<String>>(&format!("[{}]", field(name))).unwrap_or_default();
    let event = json!({
        "auditID": field("id"),
        "stage": field("stage"),
        "verb": field("method"),
        "requestURI": field("uri"),
        "user": {"username": field("user"), "groups": groups("groups")},
        "impersonatedUser": {"username": field("as"), "groups": groups("asgroups")},
        "sourceIPs": fields.get("ip").into_iter().collect::<Vec<_>>(),
        "userAgent": field("user-agent"),
        "responseStatus": {"code": field("response").parse().unwrap_or(0u16)},
        "requestReceivedTimestamp": time,
    });
    match crate::audit::Event::parse(&event.to_string()) {
        Ok(event) => native::accept(event, Wrapping { format: Some(FORMAT), ..wrapping }, reading),
        Err(error) => reading.skip(error.into()),
    }
    true
}
