//! Text within a block. What came from a cluster never becomes markup, and never reorders what is around it.

use super::{Html, each};
use crate::document::{Role, Span, Target, Text, Tone};

/// Replaces control characters, other than line breaks and tabs, and those that override direction.
pub fn visible(c: char) -> char {
    let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if reorders || (c.is_control() && c != '\n' && c != '\t') { char::REPLACEMENT_CHARACTER } else { c }
}

/// For the content or a quoted attribute of an HTML or SVG element.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars().map(visible) {
        match c {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '"' => escaped.push_str("&quot;"),
            '\'' => escaped.push_str("&#39;"),
            other => escaped.push(other),
        }
    }
    escaped
}

impl Html<'_> {
    pub fn text(self, text: &Text) -> String {
        each(&text.0, |span| self.span(span))
    }

    fn span(self, span: &Span) -> String {
        let attribute = |name: &str, value: &str| format!(r#" {name}="{}""#, escape(value));
        let (element, class, attributes) = match &span.role {
            Role::Words => ("span", "", String::new()),
            Role::Command => ("code", "command", String::new()),
            Role::Name => ("code", "", String::new()),
            Role::Badge(meaning) => ("span", "badge", each(meaning, |meaning| attribute("title", meaning))),
            Role::Time(time) => {
                ("time", "", each(["datetime", "title"], |it| attribute(it, &time.to_string())))
            }
            Role::Link(target) => match (self.0)(target) {
                Some(address) => ("a", class_of(target), attribute("href", &address)),
                None => ("span", class_of(target), String::new()),
            },
        };
        let tone = match span.tone {
            Tone::Plain => "",
            Tone::Faint => "toned faint",
            Tone::Accent => "toned info",
            Tone::Good => "toned fine",
            Tone::Warning => "toned warning",
            Tone::Bad => "toned error",
        };
        let classes = [class, tone, if span.is_strong { "strong" } else { "" }];
        let classes = Vec::from_iter(classes.into_iter().filter(|class| !class.is_empty())).join(" ");
        let classes = if classes.is_empty() { classes } else { attribute("class", &classes) };
        match (element, classes + &attributes) {
            ("span", attributes) if attributes.is_empty() => escape(&span.text),
            (element, attributes) => format!("<{element}{attributes}>{}</{element}>", escape(&span.text)),
        }
    }
}

fn class_of(target: &Target) -> &'static str {
    match target {
        Target::Object(_) | Target::Life(..) => "object",
        Target::Field(..) => "field",
        Target::User(_) => "user",
        Target::Rule(_) => "rule",
        Target::Record(..) | Target::Coverage => "",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_and_terminal_controls_are_inert() {
        assert_eq!(escape("<a b='\"'>&\u{1b}\u{202e}"), "&lt;a b=&#39;&quot;&#39;&gt;&amp;\u{fffd}\u{fffd}");
    }
}
