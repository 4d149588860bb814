//! Finds the envelope that a value or a line is in, again and again until the data is reached.

pub mod json;
pub mod lines;

use std::io::Read;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use kinquest_model::Json;

use super::limits;
use super::phrases::Skip;
use super::reading::Reading;
use super::wrapping::{Content, Wrapping};

pub fn open(content: Content, wrapping: Wrapping, reading: &mut Reading) {
    match content {
        Content::Value(raw) => json::value(raw, wrapping, reading),
        Content::Json(text) => json::document(text, wrapping, reading),
        Content::Line(text) if text == Json::LEFT_OUT => reading.skip(Skip::TooLong),
        Content::Line(text) => lines::line(text, wrapping, reading),
        Content::Encoded(base64) => match decoded(base64) {
            Some(text) => lines::line(&text, wrapping, reading),
            None => reading.skip(Skip::BadEncoding),
        },
    }
}

fn decoded(base64: &str) -> Option<String> {
    let bytes = BASE64_STANDARD.decode(base64).ok()?;
    if !bytes.starts_with(&[0x1f, 0x8b]) {
        return String::from_utf8(bytes).ok();
    }
    let limit = (bytes.len() as u64 * limits::EXPANSION_RATIO).min(limits::RECORD_BYTES as u64);
    std::io::read_to_string(flate2::read::MultiGzDecoder::new(bytes.as_slice()).take(limit)).ok()
}
