//! Finds YAML documents among other text, and hands them on as JSON, long lists in pieces.

use serde_json::Value;

use super::pasted;
use crate::import::envelope::declared;
use crate::import::limits;
use crate::import::phrases::Skip;
use crate::import::reading::Reading;
use crate::import::wrapping::{Content, Wrapping};

#[derive(Default)]
pub struct YamlFrames {
    document: String,
    /// The keys at the top level. One that comes again starts a document that `>>` appended.
    keys: Vec<String>,
    /// Where each item of the list at the top, or under `items`, starts.
    items: Vec<usize>,
    /// Where the text after the list starts.
    after_items: Option<usize>,
    item_indent: Option<usize>,
    is_too_long: bool,
    /// Set after `---`, where any key starts a document.
    is_expected: bool,
    first_line: u64,
    margin: String,
}

fn key_of(line: &str) -> Option<&str> {
    let (key, rest) = line.split_once(':')?;
    let key = key.trim_matches(['"', '\'']);
    let is_word = key.starts_with(|c: char| c.is_ascii_lowercase() || c == '@')
        && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"@_.-".contains(&byte));
    (is_word && rest.chars().next().is_none_or(char::is_whitespace)).then_some(key)
}

/// Any `word:` would take in `error: …`.
fn is_first_key(key: &str) -> bool {
    declared(|it| it.first_keys)
        .any(|own| own.strip_suffix('*').map_or(own == key, |start| key.starts_with(start)))
}

fn is_separator(line: &str) -> bool {
    matches!(line.trim_end(), "---" | "...") || line.starts_with("--- #")
}

impl YamlFrames {
    pub fn is_open(&self) -> bool {
        !self.document.is_empty()
    }

    /// Takes a line that starts a document, or that stands between two.
    pub fn begin(&mut self, line: &str, number: u64, reading: &Reading) -> bool {
        if is_separator(line) || line.starts_with("# ") || line.trim_end() == "#" {
            self.is_expected |= is_separator(line);
            return true;
        }
        let is_expected = std::mem::take(&mut self.is_expected);
        // Below a log line, what is indented is part of that line.
        let margin = if reading.is_logging(None) { "" } else { pasted::margin_of(line) };
        let line = &*pasted::with_plain_spaces(&line[margin.len()..]);
        let starts = key_of(line.strip_prefix("- ").unwrap_or(line))
            .is_some_and(|key| is_expected || is_first_key(key));
        if starts {
            (self.first_line, self.margin) = (number, margin.to_owned());
            self.append(line);
        }
        starts
    }

    /// Takes a line that goes on with the open document. Any other ends it.
    pub fn push(&mut self, line: &str, number: u64, reading: &mut Reading) -> bool {
        let Some(line) = pasted::within(&self.margin, line) else {
            self.end(false, reading);
            return false;
        };
        let (line, follows_a_blank) =
            (&*line, self.document.ends_with("\n\n") || self.document.ends_with("\n\r\n"));
        let has = |key| self.keys.iter().any(|seen| seen == key);
        let belongs = match key_of(line) {
            Some("apiVersion") if has("metadata") || has("data") || follows_a_blank => false,
            Some(key) => !self.keys.is_empty() && !has(key) && key != "error",
            None => {
                line.starts_with([' ', '\t', '\r', '\n', '#']) || line.starts_with("- ") || line.is_empty()
            }
        };
        if !belongs {
            self.end(false, reading);
            return false;
        }
        let items = self.items.len();
        self.append(line);
        if let [first, .., next] = self.items[..]
            && self.items.len() > items
            && next > limits::PIECE_BYTES
        {
            let item = self.document.split_off(next);
            self.items.pop();
            self.hand_on(reading);
            self.document.replace_range(first.., &item);
            (self.items, self.first_line) = (vec![first], number - lines_in(&self.document[..first]));
        }
        true
    }

    fn append(&mut self, line: &str) {
        let at = self.document.len();
        self.is_too_long |= at > limits::RECORD_BYTES || self.keys.len() > 1000;
        if self.is_too_long {
            return;
        }
        let content = line.trim_start_matches(' ');
        let indent = line.len() - content.len();
        if let Some(key) = key_of(line) {
            self.keys.push(key.to_owned());
            self.after_items = self.after_items.or((!self.items.is_empty()).then_some(at));
        } else if content.starts_with("- ")
            && self.after_items.is_none()
            && self.keys.last().is_none_or(|key| key == "items" || key == "events")
            && *self.item_indent.get_or_insert(indent) == indent
        {
            self.items.push(at);
        }
        self.document.push_str(line);
    }

    pub fn end(&mut self, is_end_of_file: bool, reading: &mut Reading) {
        if !self.is_open() {
            return;
        }
        reading.line = self.first_line;
        // Half of an object is still valid YAML, but kubectl writes a list's `kind` after its items.
        let lacks_kind = self.keys == ["apiVersion", "items"];
        if let Some(last) = self.items.pop_if(|_| is_end_of_file && lacks_kind) {
            self.document.truncate(last);
            reading.skip(Skip::CutOff);
        }
        match self.is_too_long {
            true => reading.skip(Skip::TooLong),
            false => self.hand_on(reading),
        }
        *self = YamlFrames::default();
    }

    fn hand_on(&self, reading: &mut Reading) {
        reading.line = self.first_line;
        if convert(&self.document, reading) {
            return;
        }
        // One bad item does not take the others with it.
        let Some(&first) = self.items.first() else {
            if !pasted::readings(&self.document).any(|document| convert(&document, reading)) {
                reading.skip(Skip::BadYaml);
            }
            return;
        };
        let end = self.after_items.unwrap_or(self.document.len());
        let (head, tail) = (&self.document[..first], &self.document[end..]);
        reading.line += lines_in(head);
        for (&from, &to) in self.items.iter().zip(self.items.iter().skip(1).chain([&end])) {
            let item = self.document.get(from..to).unwrap_or_default();
            if !convert(&[head, item, tail].concat(), reading) && !convert(&[head, item].concat(), reading) {
                reading.skip(Skip::BadYaml);
            }
            reading.line += lines_in(item);
        }
    }
}

fn lines_in(text: &str) -> u64 {
    text.matches('\n').count() as u64
}

fn convert(yaml: &str, reading: &mut Reading) -> bool {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        budget: serde_saphyr::budget! { max_depth: 100, max_nodes: 1_000_000, max_events: 3_000_000 },
    };
    let parsed = serde_saphyr::from_str_with_options::<Value>(yaml, options);
    parsed.map(|value| reading.open(Content::Json(&value.to_string()), Wrapping::default())).is_ok()
}
