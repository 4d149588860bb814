//! Loki: `logcli --output jsonl`, and the replies of `query_range`.

use super::definition::Envelope;
use super::labels::{TIMES, container, is_a_controllers};
use crate::import::fields::{Fields, items_of, text_of};
use crate::import::format::Format;
use crate::import::reading::Reading;
use crate::import::times;
use crate::import::wrapping::Wrapping;

pub const FORMAT: Format = Format::envelope("loki", "Loki");

pub const ENVELOPE: Envelope = Envelope {
    object: open,
    lists: &["/data/result", "/data/result//values"],
    telling_columns: &["line"],
    ..Envelope::NONE
};

fn open(fields: &Fields, wrapping: Wrapping, reading: &mut Reading) -> bool {
    if is_a_controllers(fields) {
        return false;
    }
    let wrapping = wrapping.within(FORMAT, fields.time(&TIMES));
    if let Some(line) = fields.get("line").filter(|line| line.get().starts_with(['"', '{'])) {
        reading.open(line, wrapping.from(container(&fields.object("labels")).as_deref()));
        return true;
    }
    let data = fields.object("data");
    for stream in data.objects("result") {
        let origin = container(&stream.object("stream"));
        for entry in stream.list("values").into_iter().flatten().filter_map(items_of) {
            let [time, line, ..] = entry[..] else { continue };
            let time = text_of(time).and_then(|time| times::parse(&time));
            reading.open(line, wrapping.within(FORMAT, time).from(origin.as_deref()));
        }
    }
    data.has("result")
}
