//! Azure Monitor: diagnostic records, which hold a native event as a string, and Log Analytics tables.

use serde_json::{Map, Value};

use super::columns::{self, Fidelity};
use super::definition::Envelope;
use crate::import::fields::Fields;
use crate::import::format::Format;
use crate::import::phrases::Note;
use crate::import::reading::Reading;
use crate::import::wrapping::{Content, Wrapping};

pub const FORMAT: Format = Format::envelope("aks", "AKS (Azure Monitor)");

pub const ENVELOPE: Envelope = Envelope {
    object: open,
    lists: &["/records", "/tables//rows"],
    telling_columns: &["log_s", "AuditId"],
    columns: &["TimeGenerated", "_ResourceId", "User"],
    ..Envelope::NONE
};

fn open(fields: &Fields, wrapping: Wrapping, reading: &mut Reading) -> bool {
    let wrapping = wrapping.within(FORMAT, fields.time(&["time", "TimeGenerated"]));
    let properties = fields.object("properties");
    if let Some(records) = fields.list("records") {
        records.into_iter().for_each(|record| reading.open(record, wrapping));
    } else if fields.has("tables") {
        // The service adds an error to the rows that it did return.
        if fields.has("error") {
            reading.note(Note::PartialExport);
        }
        fields.objects("tables").for_each(|table| rows(&table, wrapping, reading));
    } else if let Some(log) = properties.get("log").or_else(|| fields.get("log_s")) {
        let pod = properties.text("pod").or_else(|| fields.text("pod_s"));
        if is_wanted(fields, reading) {
            reading.open(log, wrapping.from(pod.as_deref()));
        }
    } else if fields.has("AuditId") && fields.has("User") {
        if is_wanted(fields, reading) {
            columns::accept(fields.to_map(), Fidelity::Columns, wrapping, reading);
        }
    } else {
        return false;
    }
    true
}

/// Azure writes one resource ID in upper case in some places and in lower case in others.
fn is_wanted(fields: &Fields, reading: &mut Reading) -> bool {
    let id = ["resourceId", "_ResourceId", "ResourceId"].iter().find_map(|name| fields.text(name));
    id.map(|id| id.to_lowercase())
        .is_none_or(|id| reading.is_wanted(&id, id.rsplit('/').next().unwrap_or_default()))
}

/// The REST API's form.
fn rows(table: &Fields, wrapping: Wrapping, reading: &mut Reading) {
    let names: Vec<_> =
        table.objects("columns").map(|it| it.text("name").unwrap_or_default().into_owned()).collect();
    for row in table.list("rows").into_iter().flatten() {
        let cells: Vec<Value> = serde_json::from_str(row.get()).unwrap_or_default();
        let row: Map<_, _> = names.iter().cloned().zip(cells).collect();
        reading.open(Content::Json(&Value::from(row).to_string()), wrapping);
    }
}
