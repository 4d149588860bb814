//! Cuts a body into objects as it arrives, so that memory holds one object and never a whole list.

use std::mem::take;

use crate::oversize::Abridger;

/// Many times what etcd accepts, and enough for an audit record that holds a list.
pub const MAX_OBJECT_BYTES: usize = crate::audit::MAX_RECORD_BYTES;

/// One object's bytes; `None` where there were too many, and they could not be abridged.
pub type Piece = Option<Vec<u8>>;

/// As `String::from_utf8_lossy`, which is many times slower on text that needs no mending.
pub fn text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

/// Bytes that are abridged once they pass the limit.
#[derive(Default)]
struct Bounded {
    bytes: Vec<u8>,
    overflow: Option<Abridger>,
}

impl Bounded {
    fn extend(&mut self, bytes: &[u8]) {
        if self.overflow.is_some() || self.bytes.len() + bytes.len() > MAX_OBJECT_BYTES {
            self.overflow.get_or_insert_with(|| Abridger::beginning_with(&take(&mut self.bytes))).feed(bytes);
        } else {
            self.bytes.extend_from_slice(bytes);
        }
    }

    fn take(&mut self) -> Piece {
        let Bounded { bytes, overflow } = take(self);
        overflow.map_or(Some(bytes), Abridger::finish)
    }
}

/// Lines. One that has not been ended yet is held back.
#[derive(Default)]
pub struct Lines {
    partial: Bounded,
}

impl Lines {
    pub fn feed(&mut self, mut chunk: &[u8]) -> Vec<Piece> {
        let mut lines = Vec::new();
        while let Some(end) = memchr::memchr(b'\n', chunk) {
            self.partial.extend(&chunk[..end]);
            lines.push(self.partial.take());
            chunk = &chunk[end + 1..];
        }
        self.partial.extend(chunk);
        lines.retain(|line| line.as_ref().is_none_or(|line| !line.trim_ascii().is_empty()));
        lines
    }
}

/// The `items` of a list. It only follows brackets and quotes; a parser checks each piece.
#[derive(Default)]
pub struct Items {
    /// The list without its items.
    outline: Bounded,
    item: Bounded,
    depth: usize,
    in_items: bool,
    in_string: bool,
    escaped: bool,
}

impl Items {
    pub fn feed(&mut self, chunk: &[u8]) -> Vec<Piece> {
        let mut items = Vec::new();
        // Bytes before `kept` have been copied to where they belong.
        let (mut kept, mut at) = (0, 0);
        while at < chunk.len() {
            if self.in_string {
                at = self.pass_string(chunk, at);
                continue;
            }
            match chunk[at] {
                b'"' => self.in_string = true,
                b'{' | b'[' => {
                    if self.depth == 1 && chunk[at] == b'[' {
                        self.outline.extend(&chunk[kept..=at]);
                        kept = at + 1;
                        self.in_items = self.opens_items();
                    } else if self.depth == 2 && self.in_items {
                        kept = at;
                    }
                    self.depth += 1;
                }
                b'}' | b']' => {
                    self.depth = self.depth.saturating_sub(1);
                    if self.depth == 2 && self.in_items {
                        self.item.extend(&chunk[kept..=at]);
                        items.push(self.item.take());
                    } else if self.depth == 1 && self.in_items {
                        (self.in_items, kept) = (false, at);
                    }
                }
                _ => {}
            }
            at += 1;
        }
        if !self.in_items {
            self.outline.extend(&chunk[kept..]);
        } else if self.depth > 2 {
            self.item.extend(&chunk[kept..]);
        }
        items
    }

    /// What is left of the list, which is valid JSON only if all of it arrived.
    pub fn finish(mut self) -> Vec<u8> {
        self.outline.take().unwrap_or_default()
    }

    fn pass_string(&mut self, chunk: &[u8], at: usize) -> usize {
        if take(&mut self.escaped) {
            return at + 1;
        }
        let Some(distance) = memchr::memchr2(b'"', b'\\', &chunk[at..]) else { return chunk.len() };
        self.escaped = chunk[at + distance] == b'\\';
        self.in_string = self.escaped;
        at + distance + 1
    }

    fn opens_items(&self) -> bool {
        let before =
            |text: &'_ [u8], token: &[u8]| text.trim_ascii_end().strip_suffix(token).map(<[u8]>::len);
        let bytes = &self.outline.bytes;
        [&b"["[..], b":", b"\"items\""]
            .into_iter()
            .try_fold(bytes.len(), |end, token| before(&bytes[..end], token))
            .is_some()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;

    proptest! {
        #[test]
        fn items_come_out_whole_however_the_list_is_cut(
            texts in prop::collection::vec(r#"[a\\"{}\[\],:é]{0,12}"#, 0..5),
            size in 1..40usize,
            pretty: bool,
        ) {
            let items: Vec<Value> = texts.iter().map(|text| json!({text: [text, {"items": [{}]}]})).collect();
            let list = json!({"other": [{"a": 1}], "items": items, "metadata": {"continue": texts.concat()}});
            let text = if pretty { format!("{list:#}") } else { list.to_string() };
            let mut splitter = Items::default();
            let pieces = text.as_bytes().chunks(size).flat_map(|chunk| splitter.feed(chunk));
            let found: Vec<Value> = pieces.map(|it| serde_json::from_slice(&it.unwrap()).unwrap()).collect();
            prop_assert_eq!(found, items);
            let outline: Value = serde_json::from_slice(&splitter.finish()).unwrap();
            prop_assert_eq!(outline, json!({"other": [{"a": 1}], "items": [], "metadata": list["metadata"]}));
        }

        #[test]
        fn no_bytes_make_the_splitter_panic(text in r#"([\\"{}\[\],: ]|"items":\[){0,40}"#, size in 1..9usize) {
            let mut splitter = Items::default();
            let pieces = text.as_bytes().chunks(size).flat_map(|chunk| splitter.feed(chunk));
            prop_assert!(pieces.map(|piece| piece.unwrap().len()).sum::<usize>() <= text.len());
        }
    }

    #[test]
    fn an_oversized_line_is_dropped_and_the_next_is_kept() {
        let mut lines = Lines::default();
        assert!(lines.feed(&vec![b'x'; MAX_OBJECT_BYTES + 1]).is_empty());
        assert_eq!(lines.feed(b"x\n\nnext\npart"), [None, Some(b"next".to_vec())]);
    }
}
