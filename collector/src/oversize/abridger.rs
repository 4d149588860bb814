//! Copies one JSON document as it arrives, with a stand-in for each value that is too large.

use std::mem::take;

use kinquest_model::Json;

use super::{OBJECT_BYTES, VALUE_BYTES};

const DEEPEST: usize = 256;

/// It only follows brackets and quotes; a parser checks the result. A value is weighed once its own parts
/// have been, so that the least is lost.
#[derive(Default)]
pub struct Abridger {
    /// Without white space.
    text: Vec<u8>,
    open: Vec<Part>,
    is_escaped: bool,
    is_closed: bool,
    has_failed: bool,
}

/// A string, a list or a map that has not ended yet.
struct Part {
    start: usize,
    is_string: bool,
    is_left_out: bool,
}

impl Abridger {
    pub fn beginning_with(bytes: &[u8]) -> Abridger {
        let mut abridger = Abridger::default();
        abridger.feed(bytes);
        abridger
    }

    /// Returns what comes after the document's end.
    pub fn feed<'a>(&mut self, mut bytes: &'a [u8]) -> &'a [u8] {
        while !self.is_done()
            && let Some((&byte, rest)) = bytes.split_first()
        {
            bytes = match self.open.last() {
                Some(Part { is_string: true, .. }) => self.string(bytes),
                _ => {
                    self.token(byte);
                    rest
                }
            };
            self.weigh();
        }
        bytes
    }

    pub fn is_done(&self) -> bool {
        self.is_closed || self.has_failed
    }

    /// `None` if it has not ended, or is too large even so.
    pub fn finish(self) -> Option<Vec<u8>> {
        (self.is_closed && !self.has_failed).then_some(self.text)
    }

    fn token(&mut self, byte: u8) {
        if byte.is_ascii_whitespace() {
            return;
        }
        if matches!(byte, b'{' | b'[' | b'"') {
            self.open.push(Part { start: self.text.len(), is_string: byte == b'"', is_left_out: false });
        }
        self.has_failed |= !(1..=DEEPEST).contains(&self.open.len());
        self.text.push(byte);
        if matches!(byte, b'}' | b']') {
            self.close();
        }
    }

    /// Copies up to the end of the string or the next escape, and returns the rest.
    fn string<'a>(&mut self, bytes: &'a [u8]) -> &'a [u8] {
        let (skipped, piece) = (usize::from(take(&mut self.is_escaped)), bytes.len().min(VALUE_BYTES));
        let special = memchr::memchr2(b'"', b'\\', &bytes[skipped..piece]).map(|at| at + skipped);
        let (copied, rest) = bytes.split_at(special.map_or(piece, |at| at + 1));
        self.text.extend_from_slice(copied);
        match special.map(|at| bytes[at]) {
            Some(b'"') => self.close(),
            escape => self.is_escaped = escape.is_some(),
        }
        rest
    }

    fn close(&mut self) {
        self.weigh();
        if let Some(Part { start, is_left_out: true, .. }) = self.open.pop() {
            self.text.truncate(start);
            self.text.extend(["\"", Json::LEFT_OUT, "\""].concat().bytes());
        }
        self.is_closed = self.open.is_empty();
    }

    fn weigh(&mut self) {
        if let [_, .., part] = &mut self.open[..]
            && self.text.len() - part.start > VALUE_BYTES
            && (part.is_left_out || !is_essential(self.text.split_at(part.start)))
        {
            self.text.truncate(part.start);
            part.is_left_out = true;
        }
        self.has_failed |= self.text.len() > OBJECT_BYTES;
    }
}

/// An object inside an event, and its metadata, may lose parts but never go whole.
fn is_essential((before, value): (&[u8], &[u8])) -> bool {
    value.starts_with(br#"{"kind":"#)
        || value.starts_with(br#"{"apiVersion":"#)
        || (value.starts_with(b"{") && before.ends_with(br#""metadata":"#))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;

    fn abridged(text: &str, chunk: usize) -> Option<Value> {
        let mut abridger = Abridger::default();
        for bytes in text.as_bytes().chunks(chunk) {
            abridger.feed(bytes);
        }
        abridger.finish().map(|text| serde_json::from_slice(&text).unwrap())
    }

    #[test]
    fn only_the_innermost_values_that_are_too_large_go() {
        let half = "\\é".repeat(VALUE_BYTES / 7);
        let event = |text: Value, list: Value| {
            json!({"type": "ADDED", "object": {
                "apiVersion": "v1", "metadata": {"labels": {"a": half}, "annotations": {"b": half}},
                "spec": {"text": text, "list": list, "size": 1}, "status": half,
            }})
        };
        let whole = event(half.repeat(2).into(), json!([half, {"kind": half}, half, half]));
        assert!(
            abridged(&format!("{whole:#}"), 4099)
                == Some(event(Json::LEFT_OUT.into(), Json::LEFT_OUT.into()))
        );
    }

    #[test]
    fn what_cannot_be_made_small_is_refused() {
        let field = format!(r#""a":"{}","#, "x".repeat(VALUE_BYTES / 2));
        let spread = format!(r#"{{{}"b":1}}"#, field.repeat(2 * OBJECT_BYTES / VALUE_BYTES));
        for text in [&spread, &"[".repeat(DEEPEST + 1), r#"{"cut":["#, "text", "}", ""] {
            assert!(abridged(text, 1 << 16).is_none());
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(2), ..Default::default() })]

        #[test]
        fn a_small_document_stays_however_it_is_cut(text in r#"[a \\"{}\[\],:é]{0,12}"#, chunk in 1..9usize) {
            let document = json!({&text: [&text, {"a": []}, -1.5, null]});
            prop_assert_eq!(abridged(&format!("{document:#} next"), chunk), Some(document));
        }
    }
}
