//! What a ticket, a mail or a chat does to the YAML that is pasted into it.

use std::borrow::Cow;

/// The indentation or quotation marks before a document that starts on this line.
pub fn margin_of(line: &str) -> &str {
    let content = line.trim_start_matches(|c: char| c == '>' || c.is_whitespace());
    let starts = ["apiVersion: ", "kind: "].iter().any(|key| content.starts_with(key));
    if starts { &line[..line.len() - content.len()] } else { "" }
}

/// A line without the margin; `None` if it lies outside.
pub fn within<'a>(margin: &str, line: &'a str) -> Option<Cow<'a, str>> {
    let is_blank = || line.trim().is_empty() || line.trim() == margin.trim();
    let line = line.strip_prefix(margin).or_else(|| is_blank().then_some("\n"))?;
    Some(with_plain_spaces(line))
}

/// Web pages have spaces that do not break. Those in a value stay.
pub fn with_plain_spaces(line: &str) -> Cow<'_, str> {
    if !line.contains('\u{a0}') {
        return Cow::Borrowed(line);
    }
    let after_key = line.split_once(':').map_or(line, |(_, rest)| rest);
    let value = after_key.trim_start_matches(|c: char| c == '-' || c.is_whitespace());
    Cow::Owned(line[..line.len() - value.len()].replace('\u{a0}', " ") + value)
}

/// What a document may be that is not valid as it stands, longest first: without the lines that mark
/// something as left out, and without the paragraphs below it.
pub fn readings(document: &str) -> impl Iterator<Item = String> {
    const MOST_PARAGRAPHS: usize = 8;
    let is_elision = |line: &&str| {
        matches!(
            line.trim_matches(|c: char| c.is_whitespace() || "[]<>()-".contains(c)),
            "..." | "…" | "snip"
        )
    };
    let lines: Vec<&str> = document.lines().filter(|line| !is_elision(line)).collect();
    let breaks =
        (1..lines.len()).filter(|at| lines[at - 1].trim().is_empty() && !lines[*at].starts_with(' '));
    let ends: Vec<usize> = breaks.take(MOST_PARAGRAPHS).chain([lines.len()]).collect();
    ends.into_iter().rev().map(move |end| lines[..end].join("\n"))
}
