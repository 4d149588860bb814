//! CloudWatch Logs, where EKS puts native events unchanged.

use serde_json::Map;
use serde_json::value::RawValue;

use super::definition::Envelope;
use crate::import::fields::{Fields, items_of};
use crate::import::format::Format;
use crate::import::phrases::Note;
use crate::import::reading::Reading;
use crate::import::wrapping::{Content, Wrapping};

pub const FORMAT: Format = Format::envelope("eks", "EKS (CloudWatch Logs)");

pub const ENVELOPE: Envelope = Envelope {
    object: open,
    lists: &["/events", "/logEvents", "/results", "/Records"],
    telling_columns: &["@message"],
    columns: &["@timestamp", "@log", "@logStream"],
    first_keys: &["events"],
    ..Envelope::NONE
};

fn open(fields: &Fields, wrapping: Wrapping, reading: &mut Reading) -> bool {
    let time = fields.time(&["@timestamp", "timestamp"]);
    let wrapping = wrapping.within(FORMAT, time);
    let is_event =
        fields.has("message") && fields.has_any(&["logStreamName", "ingestionTime", "eventId", "id"]);
    if let Some(events) = fields.list("logEvents").or_else(|| fields.list("events")) {
        if fields.has_any(&["nextToken", "NextToken"]) {
            reading.note(Note::PartialExport);
        }
        let stream = fields.text("logStream");
        let is_probe = fields.text("messageType").is_some_and(|kind| kind == "CONTROL_MESSAGE");
        if !is_probe && is_wanted(fields.text("logGroup").as_deref(), reading) {
            events.into_iter().for_each(|event| reading.open(event, wrapping.from(stream.as_deref())));
        }
    } else if let Some(rows) = fields.list("results") {
        if fields.text("status").is_some_and(|status| status != "Complete") {
            reading.note(Note::PartialExport);
        }
        rows.into_iter().for_each(|row| insights_row(row, wrapping, reading));
    } else if let Some(message) = fields.get("@message").or(fields.get("message").filter(|_| is_event)) {
        let stream = fields.text("@logStream").or_else(|| fields.text("logStreamName"));
        reading.insights_rows += u64::from(fields.has("@message"));
        if is_wanted(fields.text("@log").as_deref(), reading) {
            reading.open(message, wrapping.from(stream.as_deref()));
        }
    } else if let Some(records) = fields.list("Records") {
        records.into_iter().for_each(|record| reading.open(record, wrapping));
    } else {
        let inner = |name| fields.object(name).text("data");
        let Some(data) = fields.text("Data").or_else(|| inner("awslogs")).or_else(|| inner("kinesis")) else {
            return false;
        };
        reading.open(Content::Encoded(&data), wrapping);
    }
    true
}

/// A log group is `/aws/eks/<cluster>/cluster`, after `<account>:` in Logs Insights.
pub fn is_wanted(group: Option<&str>, reading: &mut Reading) -> bool {
    let name = group.and_then(|group| group.split_once("/aws/eks/")?.1.strip_suffix("/cluster"));
    name.is_none_or(|name| reading.is_wanted(&format!("/aws/eks/{name}/cluster"), name))
}

/// `get-query-results` gives a row as a list of `{field, value}`.
fn insights_row(row: &RawValue, wrapping: Wrapping, reading: &mut Reading) {
    let Some(cells) = items_of(row) else { return reading.open(row, wrapping) };
    let cell = |cell| {
        let cell = Fields::of(cell);
        Some((cell.text("field")?.into_owned(), cell.text("value")?.into()))
    };
    let row: Map<_, _> = cells.into_iter().filter_map(cell).collect();
    reading.open(Content::Json(&serde_json::Value::from(row).to_string()), wrapping);
}
