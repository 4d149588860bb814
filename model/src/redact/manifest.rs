//! Tells text that may hold a Secret's manifest from text that cannot.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use regex::Regex;

use super::MASK;
use super::text::pattern;

static SECRET: LazyLock<Finder> = LazyLock::new(|| Finder::new("Secret"));
static STRING_DATA: LazyLock<Finder> = LazyLock::new(|| Finder::new("stringData"));
static DATA: LazyLock<Finder> = LazyLock::new(|| Finder::new("data"));

/// Quotes and line breaks may be escaped any number of times.
static KIND: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"kind[\\"' ]*[:=](?:[\\"' \t\r\n+]|\\n)*Secret(?:List)?(?:[^A-Za-z]|$)"#));
static VALUES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?:^|[^A-Za-z.]|\\n)(?:data|stringData)[\\"' ]*[:=]"#));
static NO_VALUES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"^ ?(?:\{\}|null|(?:map\[|\{\\*")?\[redacted\])"#));

/// The test that every record takes, in any syntax. Only what passes is parsed.
pub(super) fn may_occur_in(text: &str) -> bool {
    let bytes = text.as_bytes();
    let is_word = |at: usize| {
        let after = &bytes[at + "Secret".len()..];
        !bytes[..at].last().is_some_and(u8::is_ascii_lowercase)
            && (after.starts_with(b"List") || !after.first().is_some_and(u8::is_ascii_alphabetic))
    };
    STRING_DATA.find(bytes).is_some() || (SECRET.find_iter(bytes).any(is_word) && names_data(text))
}

pub(super) fn names_data(text: &str) -> bool {
    DATA.find_iter(text.as_bytes()).any(|at| !text[..at].ends_with("meta"))
}

/// For text that does not parse, such as a script or a template.
pub(super) fn seems_to_be_in(text: &str) -> bool {
    KIND.is_match(text) && VALUES.is_match(text)
}

/// Whether `data` or `stringData` opens a map, in JSON or in YAML.
pub(super) fn lists_values(text: &str) -> bool {
    names_values(text)
        && VALUES
            .find_iter(text)
            .any(|key| text[key.end()..].trim_start_matches(' ').starts_with(['{', '\r', '\n']))
}

pub(super) fn names_values(text: &str) -> bool {
    names_data(text) || STRING_DATA.find(text.as_bytes()).is_some()
}

/// Ends a message where it goes on to quote a Secret's values in a form whose end cannot be told.
pub(super) fn cut(message: &mut String) {
    if may_occur_in(message)
        && KIND.is_match(message)
        && let Some(values) = VALUES.find_iter(message).find(|key| !NO_VALUES.is_match(&message[key.end()..]))
    {
        message.replace_range(values.end().., MASK);
    }
}
