//! Finds JSON documents that span lines or share one, and hands on long lists in pieces.
//!
//! A piece is the same envelope with fewer items, so no decoder knows that it was cut. That also
//! saves the whole items of a list whose end is missing.

use std::ops::Range;
use std::sync::LazyLock;

use serde::de::IgnoredAny;

use crate::import::envelope::declared;
use crate::import::limits;
use crate::import::phrases::Skip;
use crate::import::reading::Reading;
use crate::import::wrapping::{Content, Wrapping};
use crate::oversize::Abridger;

/// The lists that can be cut between items, besides one at the top.
static LISTS: LazyLock<Vec<&str>> = LazyLock::new(|| declared(|envelope| envelope.lists).collect());

/// Tells JSON from `[pod/x/y] text` and `{job="x"} text`.
pub fn starts_a_document(trimmed: &[u8]) -> bool {
    let Some((first, rest)) = trimmed.split_first() else { return false };
    matches!(
        (first, rest.trim_ascii_start().first()),
        (b'{', None | Some(b'"' | b'}')) | (b'[', None | Some(b'{' | b'[' | b']' | b'"'))
    )
}

struct Bracket {
    closer: u8,
    /// Its path, while that is the start of one in `LISTS`.
    path: Option<&'static str>,
    is_list: bool,
    /// Where its first item starts, and where its current one does.
    items: Range<usize>,
}

#[derive(Default)]
pub struct JsonFrames {
    /// The open document, without white space.
    document: Vec<u8>,
    open: Vec<Bracket>,
    in_string: bool,
    is_escaped: bool,
    last_string: Range<usize>,
    /// The longest start of the document that ends after an item, and the brackets that close it.
    salvage: Option<(usize, Vec<u8>)>,
    /// Takes over an item, or a document without a list, that has passed the limit.
    oversize: Option<Abridger>,
    first_line: u64,
    last_line: u64,
}

impl JsonFrames {
    pub fn is_open(&self) -> bool {
        !self.open.is_empty() || self.oversize.is_some()
    }

    /// False for a line that starts afresh, so that one broken document does not swallow the next.
    pub fn goes_on_with(&self, line: &[u8]) -> bool {
        let awaits_item = self.oversize.is_none() && matches!(self.document.last(), Some(b'[' | b','));
        match line.first() {
            None | Some(b' ' | b'\t' | b'\r' | b'\n' | b'"' | b',' | b'}' | b']') => true,
            Some(b'{' | b'[') => {
                awaits_item
                    && self
                        .open
                        .last()
                        .is_some_and(|it| it.is_list || (it.closer == b']' && line.trim_ascii().len() == 1))
            }
            _ => {
                let line = line.trim_ascii();
                serde_json::from_slice::<IgnoredAny>(line.strip_suffix(b",").unwrap_or(line)).is_ok()
            }
        }
    }

    /// Returns false if it gave up on this line.
    pub fn feed(&mut self, mut bytes: &[u8], line: u64, ends_line: bool, reading: &mut Reading) -> bool {
        self.last_line = line;
        while let Some((&byte, rest)) = bytes.split_first() {
            if let Some(abridger) = &mut self.oversize {
                bytes = abridger.feed(bytes);
                if abridger.is_done() && !self.take_abridged(reading) {
                    return false;
                }
            } else if self.in_string {
                bytes = self.string(bytes);
            } else if !self.is_open()
                && !matches!(byte, b'{' | b'[' | b',' | b']')
                && !byte.is_ascii_whitespace()
            {
                let rest = reading.text(bytes);
                reading.open(Content::Line(&rest), Wrapping::default());
                return false;
            } else if let Err(reason) = self.token(byte, reading) {
                self.abandon(reason, reading);
                return false;
            } else {
                bytes = rest;
            }
            if self.document.len() > limits::RECORD_BYTES && !self.begin_abridging() {
                self.abandon(Skip::TooLong, reading);
                return false;
            }
        }
        if ends_line && self.in_string {
            self.abandon(Skip::CutOff, reading);
        }
        true
    }

    /// False where it is not the item in hand that takes the room.
    fn begin_abridging(&mut self) -> bool {
        let lists = self.open.iter().rposition(|bracket| bracket.is_list).map_or(0, |list| list + 1);
        let Some(item) = self.open.get(lists).map(|bracket| bracket.items.start - 1) else { return false };
        if item > limits::RECORD_BYTES / 2 {
            return false;
        }
        self.oversize = Some(Abridger::beginning_with(&self.document[item..]));
        self.document.truncate(item);
        self.open.truncate(lists);
        (self.in_string, self.is_escaped) = (false, false);
        true
    }

    /// Reads the abridged item in place of the whole one. Returns false if it gave up on this line.
    fn take_abridged(&mut self, reading: &mut Reading) -> bool {
        let Some(item) = self.oversize.replace(Abridger::default()).and_then(Abridger::finish) else {
            self.abandon(Skip::TooLong, reading);
            return false;
        };
        self.oversize = None;
        self.feed(&item, self.last_line, false, reading)
    }

    /// Drops the open document, but for the items that it has whole.
    pub fn abandon(&mut self, reason: Skip, reading: &mut Reading) {
        if !self.is_open() {
            return;
        }
        if let Some((length, closers)) = self.salvage.take() {
            self.document.truncate(length);
            self.document.extend(closers);
            self.hand_on(reading);
        }
        reading.line = self.last_line;
        reading.skip(reason);
        *self = JsonFrames::default();
    }

    /// Copies up to the end of the string or the next escape, and returns the rest.
    fn string<'a>(&mut self, bytes: &'a [u8]) -> &'a [u8] {
        let special = match std::mem::take(&mut self.is_escaped) {
            true => memchr::memchr2(b'"', b'\\', &bytes[1..]).map(|at| at + 1),
            false => memchr::memchr2(b'"', b'\\', bytes),
        };
        let (copied, rest) = bytes.split_at(special.map_or(bytes.len(), |at| at + 1));
        self.document.extend_from_slice(copied);
        match special.map(|at| bytes[at]) {
            Some(b'"') => (self.in_string, self.last_string.end) = (false, self.document.len() - 1),
            Some(_) => self.is_escaped = true,
            None => {}
        }
        rest
    }

    fn token(&mut self, byte: u8, reading: &mut Reading) -> Result<(), Skip> {
        match byte {
            b' ' | b'\t' | b'\r' | b'\n' => {}
            b',' | b']' if !self.is_open() => {}
            b'{' | b'[' => self.push(byte)?,
            b'}' | b']' => self.pop(byte, reading)?,
            b',' => self.comma(reading),
            b'"' => {
                self.document.push(byte);
                (self.in_string, self.last_string) = (true, self.document.len()..self.document.len());
            }
            _ if b":+-.0123456789Eaeflnrstu".contains(&byte) => self.document.push(byte),
            _ => return Err(Skip::BadJson),
        }
        Ok(())
    }

    fn push(&mut self, opener: u8) -> Result<(), Skip> {
        if self.open.len() == limits::JSON_DEPTH {
            return Err(Skip::TooDeep);
        }
        let path = match self.open.last() {
            None => {
                self.first_line = self.last_line;
                (opener == b'{').then_some("")
            }
            Some(Bracket { path: None, .. }) => None,
            Some(Bracket { path: Some(outer), closer: b']', .. }) => path_within(outer, b""),
            Some(Bracket { path: Some(outer), .. }) => {
                self.document.get(self.last_string.clone()).and_then(|key| path_within(outer, key))
            }
        };
        let is_list = opener == b'[' && (!self.is_open() || path.is_some_and(|path| LISTS.contains(&path)));
        self.document.push(opener);
        let closer = if opener == b'[' { b']' } else { b'}' };
        self.open.push(Bracket { closer, path, is_list, items: self.document.len()..self.document.len() });
        Ok(())
    }

    fn pop(&mut self, closer: u8, reading: &mut Reading) -> Result<(), Skip> {
        self.open.pop_if(|bracket| bracket.closer == closer).ok_or(Skip::BadJson)?;
        // What is left when someone deletes the last item by hand.
        self.document.pop_if(|last| *last == b',');
        self.document.push(closer);
        match self.open.last() {
            Some(outer) if outer.is_list => self.salvage = Some((self.document.len(), self.closers())),
            Some(_) => {}
            None => {
                self.hand_on(reading);
                self.document.clear();
                self.salvage = None;
            }
        }
        Ok(())
    }

    fn comma(&mut self, reading: &mut Reading) {
        let length = self.document.len();
        let Some(inner) = self.open.last_mut() else { return };
        if !inner.is_list
            || length - inner.items.start < limits::PIECE_BYTES / 8
            || length < limits::PIECE_BYTES
        {
            self.document.push(b',');
            inner.items.end = length + 1;
            return;
        }
        inner.items.end = length;
        self.document.extend(self.closers());
        self.hand_on(reading);
        self.document.truncate(length);
        // The next piece starts as this one did, less the items that have been handed on.
        let mut removed = 0;
        for bracket in &mut self.open {
            let done = bracket.items.start - removed..bracket.items.end - removed;
            bracket.items = done.start..done.start;
            if bracket.closer == b']' {
                removed += self.document.drain(done).len();
            }
        }
        (self.salvage, self.first_line) = (None, self.last_line);
    }

    fn closers(&self) -> Vec<u8> {
        self.open.iter().rev().map(|bracket| bracket.closer).collect()
    }

    fn hand_on(&self, reading: &mut Reading) {
        reading.line = self.first_line;
        let document = reading.text(&self.document);
        reading.open(Content::Json(&document), Wrapping::default());
    }
}

fn path_within(outer: &str, key: &[u8]) -> Option<&'static str> {
    LISTS.iter().find_map(|list| {
        let rest = list.strip_prefix(outer)?.strip_prefix('/')?.as_bytes().strip_prefix(key)?;
        matches!(rest.first(), None | Some(b'/')).then(|| &list[..list.len() - rest.len()])
    })
}
