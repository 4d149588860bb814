//! What an envelope holds, and what it says of that.

use kinquest_model::Time;
use serde_json::value::RawValue;

use super::format::Format;

/// What is inside an envelope. It may be another envelope.
#[derive(Clone, Copy)]
pub(super) enum Content<'a> {
    /// An object, a string that holds a line, or a list of either.
    Value(&'a RawValue),
    /// The text of one such value.
    Json(&'a str),
    Line(&'a str),
    /// A message queue's payload: base64, and perhaps gzip inside that.
    Encoded(&'a str),
}

impl<'a> From<&'a RawValue> for Content<'a> {
    fn from(value: &'a RawValue) -> Content<'a> {
        Content::Value(value)
    }
}

/// What the envelopes around a value have said of it.
#[derive(Clone, Copy, Default)]
pub(super) struct Wrapping<'a> {
    pub format: Option<Format>,
    pub time: Option<Time>,
    /// Who logged it.
    pub origin: Option<&'a str>,
    pub depth: u8,
}

impl<'a> Wrapping<'a> {
    /// The outermost envelope names the format, and the innermost time is the best.
    pub fn within(self, format: Format, time: Option<Time>) -> Wrapping<'a> {
        Wrapping { format: self.format.or(Some(format)), time: time.or(self.time), ..self }
    }

    pub fn deeper(self) -> Wrapping<'a> {
        Wrapping { depth: self.depth + 1, ..self }
    }

    pub fn from(self, origin: Option<&'a str>) -> Wrapping<'a> {
        Wrapping { origin: origin.or(self.origin), ..self }
    }
}
