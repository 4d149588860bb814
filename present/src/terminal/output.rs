//! The way out to the terminal. Text from a cluster cannot put control sequences on it, and a closed pipe
//! is no error.

use std::borrow::Cow;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Context;

use super::{Page, style};

static CLOSED: AtomicBool = AtomicBool::new(false);

/// Control characters, and those that reorder the text around them.
fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Escapes as JSON does, so that JSON text keeps its meaning.
fn escape(text: &str, needs_escape: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&needs_escape) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            _ if !needs_escape(c) => escaped.push(c),
            '\n' => escaped.push_str("\\n"),
            '\t' => escaped.push_str("\\t"),
            _ => escaped.push_str(&format!("\\u{:04x}", u32::from(c))),
        }
    }
    escaped.into()
}

/// `text` on one line, with anything that a terminal would obey written as an escape.
pub fn safe(text: &str) -> Cow<'_, str> {
    escape(text, is_unsafe)
}

/// As [`safe`], but keeping line breaks and tabs.
pub fn safe_lines(text: &str) -> Cow<'_, str> {
    escape(text, |c| is_unsafe(c) && c != '\n' && c != '\t')
}

/// As [`safe`], but keeping tabs.
pub(super) fn safe_line(text: &str) -> Cow<'_, str> {
    escape(text, |c| is_unsafe(c) && c != '\t')
}

/// Prints a whole document on standard output.
pub fn print(text: &str) -> anyhow::Result<()> {
    print_trusted(&safe_lines(text))
}

/// A closed pipe is not reported, so the command still exits with its own code.
pub(super) fn print_trusted(text: &str) -> anyhow::Result<()> {
    let mut out = io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write the answer"),
    }
}

/// A remark for the person, on standard error.
pub fn note(text: &str) {
    let mut page = Page::new();
    page.put(style::ACCENT, "note: ").plain(text).end();
    page.print_aside();
}

/// Standard output for streaming, which escapes nothing. Once its reader has gone, whatever error the
/// command then returns is dropped and the exit code is 0.
pub fn stdout() -> impl Write + Send {
    Streamed(io::stdout())
}

pub fn stdout_was_closed() -> bool {
    CLOSED.load(Ordering::Relaxed)
}

struct Streamed(io::Stdout);

fn notice_closing(error: &io::Error) {
    CLOSED.fetch_or(error.kind() == io::ErrorKind::BrokenPipe, Ordering::Relaxed);
}

impl Write for Streamed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).inspect_err(notice_closing)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush().inspect_err(notice_closing)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_terminal_would_obey_is_spelt_out() {
        assert_eq!(safe("a\x1b[2J\r\n\u{9b}\u{202e}é"), r"a\u001b[2J\u000d\n\u009b\u202eé");
    }

    #[test]
    fn escaped_json_reads_back_the_same() {
        let original = "\x1b]0;x\x07 \x7f \u{9b} \u{202e} \\";
        let json = serde_json::to_string(original).unwrap();
        assert_eq!(serde_json::from_str::<String>(&safe(&json)).unwrap(), original);
    }
}
