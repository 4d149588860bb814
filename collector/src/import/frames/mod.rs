//! Cuts text into lines and documents. A file can mix them, as `cluster-info dump` does.

mod json;
mod pasted;
mod table;
mod yaml;

use std::borrow::Cow;
use std::io::{self, BufRead, Read};

use self::json::JsonFrames;
use self::yaml::YamlFrames;
use super::phrases::Skip;
use super::reading::Reading;
use super::wrapping::{Content, Wrapping};
use super::{limits, unwrap};

pub(super) fn read(reader: &mut dyn BufRead, reading: &mut Reading) -> io::Result<()> {
    if reading.layout.is_ignored {
        reading.skip(Skip::Text);
        return Ok(());
    }
    let mut frames = Frames::default();
    let result = frames.read(reader, reading);
    frames.json.abandon(Skip::CutOff, reading);
    frames.yaml.end(true, reading);
    result
}

#[derive(Default)]
struct Frames {
    json: JsonFrames,
    yaml: YamlFrames,
}

impl Frames {
    fn read(&mut self, reader: &mut dyn BufRead, reading: &mut Reading) -> io::Result<()> {
        const LINES_ABOVE_A_HEADER: u64 = 50;
        let (mut bytes, mut number) = (Vec::new(), 0);
        // A line over the limit comes in parts, which only a JSON list can make use of.
        let (mut starts_line, mut is_json_line, mut dropped) = (true, false, 0);
        while !reading.should_stop() {
            bytes.clear();
            let result = read_line(&mut reader.take(limits::RECORD_BYTES as u64), &mut bytes);
            if bytes.is_empty() {
                return result;
            }
            let ends_line = bytes.len() < limits::RECORD_BYTES || bytes.ends_with(b"\n");
            if starts_line {
                number += 1;
                let line = tidy(&bytes);
                let may_be_header = number <= LINES_ABOVE_A_HEADER
                    && !reading.has_data()
                    && reading.container.is_none()
                    && !self.is_open();
                if let Some(header) = may_be_header.then(|| table::Header::of(&line)).flatten() {
                    return table::read(&header, number, &mut line.chain(reader), reading);
                }
                is_json_line = self.line(&line, number, ends_line, reading);
            } else if is_json_line {
                is_json_line = self.json.feed(&bytes, number, ends_line, reading);
            }
            dropped = if ends_line || is_json_line { 0 } else { dropped + bytes.len() };
            if dropped >= limits::ENDLESS_LINE_BYTES {
                return Err(io::Error::other(format!("line {number} has no end within 1 GiB")));
            }
            starts_line = ends_line;
            result?;
        }
        Ok(())
    }

    fn is_open(&self) -> bool {
        self.json.is_open() || self.yaml.is_open()
    }

    /// Returns whether the line is JSON that can go on.
    fn line(&mut self, line: &[u8], number: u64, is_whole: bool, reading: &mut Reading) -> bool {
        if self.json.is_open() {
            if self.json.goes_on_with(line) {
                return self.json.feed(line, number, is_whole, reading);
            }
            self.json.abandon(Skip::CutOff, reading);
        }
        if is_whole && self.yaml.is_open() && self.yaml.push(&reading.text(line), number, reading) {
            return false;
        }
        reading.line = number;
        let trimmed = line.trim_ascii();
        if json::starts_a_document(trimmed) {
            let is_one_object = is_whole && trimmed.starts_with(b"{") && trimmed.ends_with(b"}");
            if is_one_object
                && unwrap::json::object(&reading.text(trimmed), Wrapping::default(), reading).is_ok()
            {
                return false;
            }
            return self.json.feed(line, number, is_whole, reading);
        }
        if !is_whole {
            reading.skip(Skip::TooLong);
        } else if !trimmed.is_empty() {
            let line = reading.text(line);
            if reading.container.is_some() || !self.yaml.begin(&line, number, reading) {
                reading.open(Content::Line(&line), Wrapping::default());
            }
        }
        false
    }
}

/// As `BufRead::read_until`, whose search for the line's end is several times slower.
fn read_line(reader: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<()> {
    loop {
        let buffered = match reader.fill_buf() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            buffered => buffered?,
        };
        let end = memchr::memchr(b'\n', buffered);
        let length = end.map_or(buffered.len(), |end| end + 1);
        line.extend_from_slice(&buffered[..length]);
        reader.consume(length);
        if end.is_some() || length == 0 {
            return Ok(());
        }
    }
}

/// Drops what `cat`, log rotation and terminals leave in a line: a byte order mark, zeros, colours.
fn tidy(line: &[u8]) -> Cow<'_, [u8]> {
    let line = line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(line);
    let zeros = line.iter().take_while(|byte| **byte == 0).count();
    let line = if zeros < limits::RECORD_BYTES { &line[zeros..] } else { line };
    match memchr::memchr(0x1b, line) {
        Some(_) => Cow::Owned(anstream::adapter::strip_bytes(line).into_vec()),
        None => Cow::Borrowed(line),
    }
}
