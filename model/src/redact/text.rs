//! Masks the credentials that can be recognised in free text.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::encoded::{Decoder, Edit};
use super::manifest;

/// What stands in text for something that was taken out.
pub const MASK: &str = "[redacted]";

/// Each pattern's one group, where it has one, is the label that is kept before the mask.
/// Quotes may be escaped any number of times, as text is often JSON inside JSON.
const PATTERNS: [&str; 11] = [
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?s:.*?-----END [A-Z ]*PRIVATE KEY-----|[A-Za-z0-9+/=\\ \r\n]*)",
    r"eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*",
    r"k8s-aws-v1\.[A-Za-z0-9_-]+|ya29\.[A-Za-z0-9_.-]{20,}|AIza[A-Za-z0-9_-]{35}|hvs\.[A-Za-z0-9_-]{20,}",
    r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_[A-Za-z0-9_]{30,}|glpat-[A-Za-z0-9_-]{20,}|xox[abprs]-[A-Za-z0-9-]{10,}",
    r"((?:Bearer|(?i-u:authorization)[^A-Za-z]{1,8}(?i-u:bearer|basic|token)) )[A-Za-z0-9._~+/=-]{12,}",
    r#"(://[^ /:@"]*:)[^ /@"]+@"#,
    r#"(https://[^ /"]+/witness/)[A-Za-z0-9._~%+=-]+"#,
    r#"(LABEL\\*"? ?[:=] ?\\*")(?:[^"\\]|\\+[^"\\])+"#,
    r#"(LABEL(?:=|%3D)|(?i-u:password): )[^ \t\r\n"\\&,;\[\]]+"#,
    // A Secret that an error quotes, as JSON or as Go prints it.
    r#"("(?:data|stringData)\\*": ?\{\\*")(?:[^}]|\}[^,}])*"#,
    r"((?-u:\b)(?:data|stringData|Data|StringData):map\[)[^\n]*",
];

/// The end of a key whose value is a credential. Plain `secret` is left out: its value is a Secret's name.
pub(super) const LABEL: &str = "(?i-u:password|passwd|passphrase|token|api[_-]?key|private[_-]?key\
                     |secret[_-]?(?:access[_-]?)?key|client[_-]?secret|account[_-]?key)";

static CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| pattern(&PATTERNS.join("|").replace("LABEL", LABEL)));

pub(super) fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a constant")
}

/// Whether this is what a bundle has in place of a value: `[masked]`, or `[masked N]`.
pub fn is_stand_in(text: &str) -> bool {
    let number = text.strip_prefix("[masked ").and_then(|rest| rest.strip_suffix(']'));
    text == "[masked]" || number.is_some_and(|number| number.parse::<u32>().is_ok())
}

/// Replaces tokens, private keys, passwords in URLs and in `key=value` pairs, and quoted Secret data.
/// A secret that has no recognisable form or label stays.
pub fn mask(text: &str) -> Cow<'_, str> {
    if !holds_credential(text) {
        return Cow::Borrowed(text);
    }
    let (mut masked, mut done) = (String::new(), 0);
    for credential in credentials(text) {
        masked.extend([&text[done..credential.start], MASK]);
        done = credential.end;
    }
    Cow::Owned(masked + &text[done..])
}

/// Where the credentials are, without their labels.
pub(super) fn credentials(text: &str) -> impl Iterator<Item = Range<usize>> {
    CREDENTIAL.captures_iter(text).map(|found| {
        let (whole, label) = (found.get_match(), found.iter().skip(1).flatten().next());
        let is_in_url = label.is_some_and(|label| label.as_str().starts_with("://"));
        label.map_or(whole.start(), |label| label.end())..whole.end() - usize::from(is_in_url)
    })
}

/// As [`mask`], and also in what the text quotes: a Secret's manifest, or anything encoded.
pub fn mask_prose(text: &mut String, decoder: &Decoder) {
    if let Cow::Owned(masked) = mask(text) {
        *text = masked;
    }
    mask_encoded(text, decoder);
}

pub(super) fn mask_encoded(text: &mut String, decoder: &Decoder) {
    manifest::cut(text);
    decoder.edit_runs(text, &mut |edit| match edit {
        Edit::Decoded(inner) => mask_prose(inner, decoder),
        Edit::Opaque(run) => MASK.clone_into(run),
    });
}

pub(super) fn holds_credential(text: &str) -> bool {
    !text.is_empty() && CREDENTIAL.is_match(text)
}
