//! Finds masked values wherever other text repeats them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use regex::{Captures, Regex};
use serde_json::Value;

use super::{MASKED, MOST_REMEMBERED, fingerprint};

/// Anything shorter turns up in text by chance.
const SHORTEST: usize = 6;
/// From this length on, a value is neither a word of the message nor part of one by chance.
const DISTINCTIVE: usize = 16;
/// Longer base64 is decoded wherever it stands.
const LONGEST_ENCODED: usize = 30;
const FILTER_BITS: u32 = 18;

pub(super) fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a constant")
}

/// A variable in a refusal that prints the pod's spec, as Go or as JSON. The first group marks a patch of
/// finalizers instead, such as a verdict suggests.
static PRINTED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(/finalizers/\d+",)?((?:\bValue|"[Vv]alue\\*"): *\\*")(?:[^"\\]|\\+[^"\\])+"#)
});

/// Values are remembered only by their fingerprints, and by enough of their ends to know where to try one.
#[derive(Default)]
pub(super) struct Echoes {
    masked: HashSet<[u8; 16]>,
    /// For each way in which values begin, their lengths and last bytes.
    beginnings: HashMap<[u8; SHORTEST], BTreeSet<(usize, u8)>>,
    /// Spares most positions of a text the lookup in `beginnings`.
    filter: Vec<bool>,
    /// Names of objects and users, which show anyway, and which a verdict may need to find in a message.
    spared: HashSet<[u8; 16]>,
}

fn slot(beginning: &[u8; SHORTEST]) -> usize {
    let [a, b, c, d, e, f] = *beginning;
    (u64::from_le_bytes([a, b, c, d, e, f, 0, 0]).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - FILTER_BITS))
        as usize
}

fn is_in_a_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "-._".contains(letter)
}

impl Echoes {
    /// Also as it reads when it is escaped, put on one line, encoded or, from `binaryData`, decoded.
    pub(super) fn learn(&mut self, value: &str) {
        let value = value.trim();
        if value.len() < SHORTEST || !self.remember(value) {
            return;
        }
        let escaped = Value::from(value).to_string();
        let escaped = &escaped[1..escaped.len() - 1];
        self.remember(escaped);
        self.remember(&escaped.replace('&', "\\u0026").replace('<', "\\u003c").replace('>', "\\u003e"));
        self.remember(&value.split_whitespace().collect::<Vec<_>>().join(" "));
        if let Ok(Ok(decoded)) =
            BASE64_STANDARD_NO_PAD.decode(value.trim_end_matches('=')).map(String::from_utf8)
        {
            self.remember(decoded.trim());
        }
        if value.len() <= LONGEST_ENCODED {
            self.remember(&BASE64_STANDARD_NO_PAD.encode(value));
        }
    }

    fn remember(&mut self, text: &str) -> bool {
        let (Some(beginning), Some(last)) = (text.as_bytes().first_chunk(), text.bytes().last()) else {
            return false;
        };
        if self.masked.len() >= MOST_REMEMBERED || !self.masked.insert(fingerprint(&[text])) {
            return false;
        }
        self.filter.resize(1 << FILTER_BITS, false);
        self.filter[slot(beginning)] = true;
        self.beginnings.entry(*beginning).or_default().insert((text.len(), last));
        true
    }

    pub(super) fn count(&self) -> usize {
        self.masked.len()
    }

    pub(super) fn spare(&mut self, name: &str) {
        if name.len() >= SHORTEST && self.spared.len() < MOST_REMEMBERED {
            self.spared.insert(fingerprint(&[name]));
        }
    }

    /// A message may also print variables whose values were never recorded.
    pub(super) fn remove(&self, text: &str, is_message: bool) -> String {
        let printed = |found: &Captures| match found.get(1) {
            Some(_) => found[0].to_owned(),
            None => format!("{}{MASKED}", &found[2]),
        };
        let text = if is_message { PRINTED.replace_all(text, printed) } else { text.into() };
        let (mut kept, mut done, mut at) = (String::new(), 0, 0);
        while !self.filter.is_empty()
            && let Some(beginning) = text.as_bytes()[at..].first_chunk()
        {
            let ends = self.filter[slot(beginning)].then(|| self.beginnings.get(beginning)).flatten();
            let fitting = ends
                .into_iter()
                .flatten()
                .rev()
                .filter(|(length, last)| text.as_bytes().get(at + length - 1) == Some(last));
            match fitting.map(|(length, _)| at..at + length).find(|place| self.is_echo(&text, place)) {
                Some(place) => {
                    kept.extend([&text[done..at], MASKED]);
                    (done, at) = (place.end, place.end);
                }
                None => at += 1,
            }
        }
        kept + &text[done..]
    }

    fn is_echo(&self, text: &str, place: &Range<usize>) -> bool {
        let Some(value) = text.get(place.clone()) else { return false };
        let (before, after) = (&text[..place.start], &text[place.end..]);
        if !self.masked.contains(&fingerprint(&[value])) || self.is_in_a_spared_name(text, place) {
            return false;
        }
        let stands_alone = (!before.ends_with(is_in_a_name) || before.ends_with("\\n"))
            && !after.strip_prefix('.').unwrap_or(after).starts_with(is_in_a_name);
        let is_a_word = value.chars().all(char::is_alphabetic) && !before.ends_with(['"', '\'', '=']);
        value.len() >= DISTINCTIVE || (stands_alone && !is_a_word)
    }

    /// The value itself, the name around it, or the finalizer around that.
    fn is_in_a_spared_name(&self, text: &str, place: &Range<usize>) -> bool {
        let widths: [fn(char) -> bool; 3] =
            [|_| false, is_in_a_name, |letter| letter == '/' || is_in_a_name(letter)];
        widths.into_iter().any(|belongs| {
            // No name is longer, and the text may be all one word.
            let reach = |letters: &mut dyn Iterator<Item = char>| {
                letters.take(253).take_while(|it| belongs(*it)).count()
            };
            let start = place.start - reach(&mut text[..place.start].chars().rev());
            let end = place.end + reach(&mut text[place.end..].chars());
            self.spared.contains(&fingerprint(&[text[start..end].trim_end_matches('.')]))
        })
    }
}
