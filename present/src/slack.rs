//! A short document as the `text` of a Slack message. What came from a cluster stays text, and mentions nobody.

use crate::document::{Block, Document, Row, Text};
use crate::markdown::with_code;
use crate::text;

/// Headings, paragraphs and rows, which is all that an alert has. `link` is an address and the words for it.
pub fn slack(document: &Document, link: Option<(&str, &'static str)>) -> String {
    let mut lines = Vec::new();
    for block in &document.0 {
        match block {
            Block::Heading(_, text) => lines.push(format!("*{}*", inline(text))),
            Block::Paragraph(text) => lines.push(inline(text)),
            Block::Rows(rows) => lines.extend(rows.iter().flat_map(row)),
            _ => {}
        }
    }
    lines.extend(link.map(|(url, words)| format!("<{}|{words}>", escape(url).replace('|', "%7C"))));
    lines.join("\n")
}

fn row(row: &Row) -> Vec<String> {
    let lines = row.lines.iter().map(|line| {
        let tag = (!line.tag.is_empty()).then(|| text!["(", line.tag.clone(), ")"]);
        inline(&Text::joined([line.lead.clone(), line.text.clone(), tag.into()], " "))
    });
    let label = format!("*{}:*", row.label);
    match row.is_list && row.lines.len() > 1 {
        true => [label].into_iter().chain(lines.map(|line| format!("• {line}"))).collect(),
        false => vec![format!("{label} {}", lines.collect::<Vec<_>>().join(" · "))],
    }
}

/// Slack has no escape for its marks of style, but reads none in code.
fn inline(text: &Text) -> String {
    with_code(text, |words| {
        let mut code = String::from('`');
        for c in escape(words).chars() {
            // Receivers that imitate Slack take a bare `@channel` for a mention. An address keeps its `@`.
            let begins_mention = c == '@' && !code.ends_with(|before: char| before.is_ascii_alphanumeric());
            code.push(if c == '`' { 'ˋ' } else { c });
            code.extend(begins_mention.then_some('\u{200b}'));
        }
        code + "`"
    })
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mentions_links_and_styles_stay_text() {
        for (said, written) in [
            ("ask <!channel> or <@U01>", "ask `&lt;!channel&gt;` or `&lt;@\u{200b}U01&gt;`"),
            ("@here, by dana@example.com.", "`@\u{200b}here`, by `dana@example.com`."),
            ("see <https://example.com|this>", "see `&lt;https://example.com|this&gt;`"),
            ("a\n> *b* `c` :fire: d", "a `&gt; *b* ˋcˋ :fire`: d"),
        ] {
            assert_eq!(inline(&said.into()), written);
        }
    }

    #[test]
    fn rows_are_labelled_lines_or_lists() {
        let mut document = Document::default();
        let next = Row::list("Next", [text!["wait"], Text::command("kubectl get pods")]);
        document.headline("It hangs").rows([Row::new("Deleted", "at noon").and("by erin"), next]);
        assert_eq!(
            slack(&document, Some(("https://k.example/?a=1&b=|", "Open"))),
            "*It hangs*\n*Deleted:* at noon · by erin\n*Next:*\n• wait\n• `kubectl get pods`\n\
             <https://k.example/?a=1&amp;b=%7C|Open>"
        );
    }
}
