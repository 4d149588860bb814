//! Shippers that put a line in one field: Fluent Bit, Vector, Filebeat, Splunk, Docker.

use super::definition::Envelope;
use super::labels::{TIMES, container, is_a_controllers};
use super::runtime;
use crate::import::fields::{Fields, text_of};
use crate::import::format::Format;
use crate::import::reading::Reading;
use crate::import::wrapping::Wrapping;

pub const ENVELOPE: Envelope =
    Envelope { object: open, telling_columns: &["message", "log", "_raw"], ..Envelope::NONE };

/// Docker splits a line into parts of this size, and only the last ends in a line break.
const DOCKER_PART_BYTES: usize = 16 << 10;

fn open(fields: &Fields, wrapping: Wrapping, reading: &mut Reading) -> bool {
    if is_a_controllers(fields) {
        return false;
    }
    let origin = container(&fields.object("kubernetes"));
    let wrapping = wrapping.within(Format::Shipper, fields.time(&TIMES)).from(origin.as_deref());
    // `message` is also where some loggers put their own text.
    let is_shipped = |message: &&serde_json::value::RawValue| {
        origin.is_some()
            || !fields.has_any(&["level", "severity"])
            || crate::audit::is_hinted_in(message.get())
    };
    let line = fields.get("log").filter(|log| log.get().starts_with('"') || !fields.has("message"));
    let line = line.or_else(|| fields.get("_raw")).or_else(|| fields.object("result").get("_raw"));
    let Some(line) = line.or_else(|| fields.get("message").filter(is_shipped)) else { return false };
    match text_of(line).filter(|_| fields.has("stream")) {
        Some(part) => {
            let is_last = part.ends_with('\n') || part.len() != DOCKER_PART_BYTES;
            runtime::fragment(&part, is_last, wrapping, reading);
        }
        None => reading.open(line, wrapping),
    }
    true
}
