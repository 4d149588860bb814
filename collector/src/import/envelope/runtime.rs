//! The log files of container runtimes: a time, a stream, whether the line is whole, and its text.

use super::definition::Envelope;
use crate::import::format::Format;
use crate::import::limits;
use crate::import::phrases::Skip;
use crate::import::reading::Reading;
use crate::import::wrapping::{Content, Wrapping};

pub const ENVELOPE: Envelope = Envelope { line: open, ..Envelope::NONE };

fn open(text: &str, wrapping: Wrapping, reading: &mut Reading) -> bool {
    let parts = || {
        let (time, rest) = text.split_once(' ')?;
        let rest = rest.strip_prefix("stdout ").or(rest.strip_prefix("stderr "))?;
        Some((time.parse().ok()?, rest.split_at_checked(1)?))
    };
    let Some((time, (tag @ ("P" | "F"), part))) = parts() else { return false };
    let wrapping = Wrapping { time: Some(time), ..wrapping };
    fragment(part.strip_prefix(' ').unwrap_or(part), tag == "F", wrapping, reading);
    true
}

/// Container runtimes split long lines.
pub fn fragment(part: &str, is_last: bool, wrapping: Wrapping, reading: &mut Reading) {
    if reading.fragment.len() <= limits::RECORD_BYTES {
        reading.fragment.push_str(part);
    }
    if is_last {
        let whole = std::mem::take(&mut reading.fragment);
        let wrapping = wrapping.deeper();
        match whole.len() > limits::RECORD_BYTES || wrapping.depth > limits::ENVELOPE_DEPTH {
            true => reading.skip(Skip::TooLong),
            false => reading.open(Content::Line(&whole), wrapping.within(Format::Shipper, None)),
        }
    }
}

#[test]
fn carries_events_unchanged() {
    crate::import::tests::assert_carries(Format::Shipper, |event| {
        format!("2026-03-14T12:00:02Z stderr F {event}")
    });
}
