//! Reads, within bounds, what a string holds: JSON or YAML documents, and runs of base64, gzip or
//! percent-encoding. Redaction and a bundle's masking edit what is inside, and a string whose contents
//! they leave alone keeps its bytes.

mod documents;
mod runs;

use std::cell::Cell;

pub use documents::Documents;
use runs::Run;

const MOST_LAYERS: usize = 8;
const MOST_BYTES_IN_A_RUN: usize = 8 << 20;
const MOST_BYTES: usize = 32 << 20;

/// How far the decoding of one record may go.
#[derive(Default)]
pub struct Decoder {
    layers: Cell<usize>,
    bytes: Cell<usize>,
}

/// What [`Decoder::edit_runs`] asks of its caller.
pub enum Edit<'a> {
    /// Edit this decoded text.
    Decoded(&'a mut String),
    /// Replace this run whole: it could not be decoded, or its edited text cannot be encoded as it was.
    Opaque(&'a mut String),
}

impl Decoder {
    /// Does work on what one more layer holds; `None` if that is too deep.
    pub fn deeper<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        let layers = self.layers.get();
        (layers < MOST_LAYERS).then(|| {
            self.layers.set(layers + 1);
            let result = work();
            self.layers.set(layers);
            result
        })
    }

    /// Whether a test holds of the text or of what its runs hold, or a run cannot be decoded. Nothing is
    /// parsed, so this is cheap enough for every record.
    pub fn reveals(&self, text: &str, test: &impl Fn(&str) -> bool) -> bool {
        let inside = |run: Run| match self.decode(&run, text) {
            Some(decoded) => self.deeper(|| self.reveals(&decoded.text, test)).unwrap_or(true),
            None => true,
        };
        test(text) || runs::percent(text).chain(runs::base64(text)).any(inside)
    }

    pub fn edit_runs(&self, text: &mut String, edit: &mut dyn FnMut(Edit)) {
        // One after the other, as a run of either may lie within a run of the other.
        self.edit_each(runs::percent(text).collect(), text, edit);
        self.edit_each(runs::base64(text).collect(), text, edit);
    }

    fn edit_each(&self, runs: Vec<Run>, text: &mut String, edit: &mut dyn FnMut(Edit)) {
        let (mut edited, mut done) = (String::new(), 0);
        for run in runs {
            if let Some(replacement) = self.edited(&run, text, edit) {
                edited.extend([&text[done..run.range.start], &replacement]);
                done = run.range.end;
            }
        }
        if done > 0 {
            *text = edited + &text[done..];
        }
    }

    fn edited(&self, run: &Run, text: &str, edit: &mut dyn FnMut(Edit)) -> Option<String> {
        if let Some(decoded) = self.decode(run, text) {
            let mut inner = decoded.text.clone();
            if self.deeper(|| edit(Edit::Decoded(&mut inner))).is_some() {
                if inner == decoded.text {
                    return None;
                }
                if let Some(encoded) = decoded.encode(&inner) {
                    return Some(encoded);
                }
            }
        }
        let mut whole = text[run.range.clone()].to_owned();
        edit(Edit::Opaque(&mut whole));
        Some(whole)
    }

    fn decode(&self, run: &Run, text: &str) -> Option<runs::Decoded> {
        let allowed = MOST_BYTES.saturating_sub(self.bytes.get()).min(MOST_BYTES_IN_A_RUN);
        let mut left = allowed;
        let decoded = run.decode(text, &mut left);
        self.bytes.set(self.bytes.get() + allowed - left);
        decoded
    }
}
