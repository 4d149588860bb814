//! Runs of base64 and of percent-encoding, alone or amid other text.

use std::io::{Read, Write};
use std::ops::Range;

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE, BASE64_URL_SAFE_NO_PAD};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;

/// Too short for a manifest, and longer than a UID.
const SHORTEST: usize = 40;
/// How much of a run is decoded to tell text from a digest or a long name.
const PROBED: usize = 24;
/// Encoders wrap at 60, 64 or 76 columns.
const WRAPPED: Range<usize> = 60..77;
const GZIP: [u8; 3] = [0x1f, 0x8b, 8];

const LENIENT: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

/// Each letter of either alphabet as the standard one writes it; 0 for any other byte.
const LETTERS: [u8; 256] = {
    let (mut letters, mut byte) = ([0; 256], 0_u8);
    while byte < 128 {
        letters[byte as usize] = match byte {
            b'-' | b'+' => b'+',
            b'_' | b'/' => b'/',
            _ if byte.is_ascii_alphanumeric() => byte,
            _ => 0,
        };
        byte += 1;
    }
    letters
};

pub(super) struct Run {
    pub range: Range<usize>,
    is_base64: bool,
}

pub(super) struct Decoded {
    pub text: String,
    /// `None` where it cannot be written as it was, such as a tar file.
    engine: Option<&'static GeneralPurpose>,
    gzipped: usize,
}

fn is_letter(byte: &u8) -> bool {
    LETTERS[usize::from(*byte)] != 0
}

/// The words that have a `%XX`.
pub(super) fn percent(text: &str) -> impl Iterator<Item = Run> {
    let (bytes, mut done) = (text.as_bytes(), 0);
    let is_edge = |byte: &u8| byte.is_ascii_whitespace() || b"\"\\".contains(byte);
    memchr::memchr_iter(b'%', bytes).filter_map(move |at| {
        (at >= done && bytes.get(at + 1..at + 3)?.iter().all(u8::is_ascii_hexdigit)).then_some(())?;
        // A data URL's content begins after its comma.
        let start =
            bytes[..at].iter().rposition(|byte| is_edge(byte) || *byte == b',').map_or(0, |edge| edge + 1);
        done = bytes[at..].iter().position(is_edge).map_or(bytes.len(), |length| at + length);
        Some(Run { range: start..done, is_base64: false })
    })
}

/// The runs that begin as text or gzip does. The text may be JSON's, with its escapes.
pub(super) fn base64(text: &str) -> impl Iterator<Item = Run> {
    let (bytes, mut start) = (text.as_bytes(), 0);
    std::iter::from_fn(move || {
        loop {
            // Looking from the far end skips most of an ordinary object.
            if let Some(other) = bytes.get(start..start + SHORTEST)?.iter().rposition(|it| !is_letter(it)) {
                start += other + 1;
                continue;
            }
            let first = start + usize::from(start > 0 && bytes[start - 1] == b'\\');
            start = end_of_line(bytes, first);
            if begins_as_text(&bytes[first..first + PROBED]) {
                start = end_of_run(bytes, first);
                return Some(Run { range: first..start, is_base64: true });
            }
        }
    })
}

fn end_of_line(bytes: &[u8], start: usize) -> usize {
    start + bytes[start..].iter().take_while(|byte| is_letter(byte)).count()
}

fn end_of_run(bytes: &[u8], start: usize) -> usize {
    let (mut line, mut end) = (start, end_of_line(bytes, start));
    let width = end - start;
    while WRAPPED.contains(&width) && width.is_multiple_of(4) && end - line == width {
        let next = end + line_break(&bytes[end..]);
        if !bytes.get(next).is_some_and(is_letter) {
            break;
        }
        (line, end) = (next, end_of_line(bytes, next));
    }
    end + bytes[end..].iter().take(2).take_while(|byte| **byte == b'=').count()
}

/// The length of the white space that `bytes` begins with, escaped any number of times.
fn line_break(bytes: &[u8]) -> usize {
    let is_space = |&(at, byte): &(usize, &u8)| {
        byte.is_ascii_whitespace()
            || *byte == b'\\'
            || (b"nr".contains(byte) && at > 0 && bytes[at - 1] == b'\\')
    };
    bytes.iter().enumerate().take_while(is_space).count()
}

fn begins_as_text(letters: &[u8]) -> bool {
    let standard: [u8; PROBED] = std::array::from_fn(|at| LETTERS[usize::from(letters[at])]);
    let mut head = [0; PROBED / 4 * 3];
    let is_text = |head: &[u8]| {
        str::from_utf8(head).err().is_none_or(|error| error.error_len().is_none())
            && head.iter().all(|byte| !byte.is_ascii_control() || byte.is_ascii_whitespace())
    };
    LENIENT.decode_slice(standard, &mut head).is_ok() && (head.starts_with(&GZIP) || is_text(&head))
}

impl Run {
    /// Takes what it decodes from `left`. `None` if that is too little, or the gzip is damaged.
    pub fn decode(&self, text: &str, left: &mut usize) -> Option<Decoded> {
        let run = &text[self.range.clone()];
        *left = left.checked_sub(run.len())?;
        if !self.is_base64 {
            let text = percent_encoding::percent_decode_str(run).decode_utf8_lossy().into_owned();
            return Some(Decoded { text, engine: None, gzipped: 0 });
        }
        let (mut bytes, mut gzipped) = (LENIENT.decode(letters_of(run.as_bytes())).ok()?, 0);
        while bytes.starts_with(&GZIP) {
            let mut inflated = Vec::new();
            let read = GzDecoder::new(&bytes[..]).take(*left as u64).read_to_end(&mut inflated);
            *left -= inflated.len();
            (read.is_ok() && *left > 0).then_some(())?;
            (bytes, gzipped) = (inflated, gzipped + 1);
        }
        let engine = match (run.contains(['-', '_']), run.ends_with('=') || run.len().is_multiple_of(4)) {
            (false, true) => &BASE64_STANDARD,
            (false, false) => &BASE64_STANDARD_NO_PAD,
            (true, true) => &BASE64_URL_SAFE,
            (true, false) => &BASE64_URL_SAFE_NO_PAD,
        };
        Some(match String::from_utf8(bytes) {
            Ok(text) => Decoded { engine: (!text.contains('\0')).then_some(engine), text, gzipped },
            Err(error) => {
                Decoded { text: String::from_utf8_lossy(error.as_bytes()).into(), engine: None, gzipped }
            }
        })
    }
}

fn letters_of(run: &[u8]) -> Vec<u8> {
    let (mut letters, mut line) = (Vec::with_capacity(run.len()), 0);
    while run.get(line).is_some_and(is_letter) {
        let end = end_of_line(run, line);
        letters.extend(run[line..end].iter().map(|byte| LETTERS[usize::from(*byte)]));
        line = end + line_break(&run[end..]);
    }
    // A run that was cut short may end in a letter that holds no whole byte.
    letters.truncate(letters.len() - usize::from(letters.len() % 4 == 1));
    letters
}

impl Decoded {
    pub fn encode(&self, text: &str) -> Option<String> {
        let (engine, mut bytes) = (self.engine?, text.as_bytes().to_vec());
        for _ in 0..self.gzipped {
            let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
            gzip.write_all(&bytes).ok()?;
            bytes = gzip.finish().ok()?;
        }
        Some(engine.encode(bytes))
    }
}
