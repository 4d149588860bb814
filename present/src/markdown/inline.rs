//! Text that stays text. Words that Markdown or GitHub would make something of, such as a tag, a link, a
//! mention or an emoji, are set as code, where nothing is read.

use crate::document::{Role, Text};
use crate::html::visible;

pub(super) fn inline(text: &Text) -> String {
    with_code(text, code)
}

/// For any dialect that reads no more than Markdown does. `code` sets words as code.
pub(crate) fn with_code(text: &Text, code: fn(&str) -> String) -> String {
    // Each piece is code, which may be empty, and the plain text that follows it at once.
    let mut pieces: Vec<(String, String)> = Vec::new();
    for (word, command_end) in words(text) {
        let (set, plain) = word.split_at(code_length(&word, pieces.is_empty()).max(command_end));
        match pieces.last_mut().filter(|last| last.1.is_empty() && !set.is_empty()) {
            Some(last) => *last = (format!("{} {set}", last.0), plain.to_owned()),
            None => pieces.push((set.to_owned(), plain.to_owned())),
        }
    }
    let written =
        pieces.into_iter().map(|(set, plain)| if set.is_empty() { plain } else { code(&set) + &plain });
    written.collect::<Vec<_>>().join(" ")
}

/// Each word, with where the command in it ends. A command is one word, whatever it holds.
fn words(text: &Text) -> Vec<(String, usize)> {
    let (mut words, mut word) = (Vec::new(), (String::new(), 0));
    for span in &text.0 {
        let is_command = span.role == Role::Command;
        for c in one_line(&span.text).chars() {
            if c == ' ' && !is_command {
                words.push(std::mem::take(&mut word));
            } else {
                word.0.push(c);
            }
        }
        if is_command {
            word.1 = word.0.len();
        }
    }
    words.push(word);
    words.retain(|(word, _)| !word.is_empty());
    words
}

/// Whether it reads the same in the midst of Markdown.
pub(super) fn is_plain(text: &str) -> bool {
    one_line(text).split(' ').all(|word| code_length(word, false) == 0)
}

/// How much of the start of a word must be set as code.
fn code_length(word: &str, starts_line: bool) -> usize {
    let core = word.trim_end_matches([',', ';', ':', '.']);
    let is_clock = core.chars().all(|c| c.is_ascii_digit() || ":.()".contains(c));
    let is_read = core.contains(|c| r"\`*_[]<>|~&#$@".contains(c))
        || (core.contains(':') && !is_clock)
        || core.to_ascii_lowercase().contains("www.");
    let is_numbered = word.strip_suffix(['.', ')']).is_some_and(|number| number.parse::<u64>().is_ok());
    match starts_line && (is_numbered || word.starts_with(['-', '+', '='])) {
        true => word.len(),
        false if is_read => core.len(),
        false => 0,
    }
}

pub(super) fn one_line(text: &str) -> String {
    text.chars().map(|c| if c.is_whitespace() { ' ' } else { visible(c) }).collect()
}

/// More backticks than any run of them in the text.
pub(super) fn fence_for(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

fn code(word: &str) -> String {
    let (fence, padding) = (fence_for(word, 1), if word.contains('`') { " " } else { "" });
    format!("{fence}{padding}{word}{padding}{fence}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(text: &str) -> String {
        inline(&text.into())
    }

    #[test]
    fn what_markdown_would_read_is_set_as_code() {
        assert_eq!(written("at 03:55:58.2, by system:node:a."), "at 03:55:58.2, by `system:node:a`.");
        assert_eq!(written("<img src=x>\n# [a](b) or @team"), "`<img src=x> # [a](b)` or `@team`");
        assert_eq!(written("a``b or www.example.com"), "``` a``b ``` or `www.example.com`");
        assert_eq!([written("- a - b"), written("1. a"), written("a b")], ["`-` a - b", "`1.` a", "a b"]);
    }

    #[test]
    fn a_command_stays_whole_and_a_stray_backtick_opens_nothing() {
        let advice = "run `kubectl cp a:b .`, then wait";
        assert_eq!(inline(&Text::marked(advice)), advice);
        assert_eq!(written("`a b`<i> c"), "`` `a b`<i> `` c");
    }
}
