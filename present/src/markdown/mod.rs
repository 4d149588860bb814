//! Documents as GitHub's Markdown.

mod inline;

pub(crate) use inline::with_code;
use inline::{fence_for, inline, one_line};

use crate::document::{Block, Card, Document, Field, Line, Row, Table, Text};
use crate::html::escape;
use crate::text;

/// At most about `longest` bytes, and whether that left anything out. A block is kept whole or not at all, so
/// that no fence, table or fold stays open.
pub fn markdown(document: &Document, longest: usize) -> (String, bool) {
    let mut page = Page { text: String::new(), longest, is_cut: false };
    page.document(document);
    (page.text, page.is_cut)
}

struct Page {
    text: String,
    longest: usize,
    is_cut: bool,
}

impl Page {
    fn document(&mut self, document: &Document) {
        document.0.iter().for_each(|block| self.block(block));
    }

    fn block(&mut self, block: &Block) {
        let written = match block {
            Block::Heading(level, text) => format!("{} {}", "#".repeat(usize::from(*level)), inline(text)),
            Block::Paragraph(text) => inline(text),
            Block::Rows(all) => rows(all),
            Block::Card(it) => card(it),
            Block::Table(it) => table(it),
            Block::Change(heading, fields) => {
                let heading = format!("@@ {heading} @@");
                fenced("diff", [heading].into_iter().chain(fields.iter().flat_map(field)))
            }
            Block::Listing(lines) => fenced("", lines.iter().map(Text::to_string)),
            Block::Section(_, contents) => return self.document(contents),
            Block::Fold(fold) => {
                let (contents, is_cut) =
                    markdown(&fold.contents, self.longest.saturating_sub(self.text.len()) / 2);
                self.is_cut |= is_cut;
                // In a summary only HTML is read, and a code element keeps GitHub from linking anything.
                let spans = fold.summary.0.iter().map(|span| match inline::is_plain(&span.text) {
                    true => escape(&one_line(&span.text)),
                    false => format!("<code>{}</code>", escape(&one_line(&span.text))),
                });
                details(&spans.collect::<String>(), &contents)
            }
            Block::Figure(_) => return,
        };
        if self.text.len() + written.len() > self.longest {
            self.is_cut = true;
        } else {
            self.text += written.trim_end();
            self.text += "\n\n";
        }
    }
}

fn rows(rows: &[Row]) -> String {
    let row = |row: &Row| {
        // A list's items are alike, so none of several stands beside the label.
        let is_beside = !row.label.is_empty() && (!row.is_list || row.lines.len() == 1);
        let (beside, below) = row.lines.split_at(usize::from(is_beside).min(row.lines.len()));
        let beside: String = beside.iter().map(|it| format!(" {}", line(it))).collect();
        let mut written =
            if row.label.is_empty() { String::new() } else { format!("- **{}**{beside}\n", row.label) };
        written
            .extend(below.iter().map(|it| format!("{}- {}\n", "  ".repeat(1 + it.depth.min(10)), line(it))));
        written
    };
    rows.iter().map(row).collect()
}

fn line(line: &Line) -> String {
    let tag = if line.tag.is_empty() { String::new() } else { format!(" (**{}**)", inline(&line.tag)) };
    inline(&Text::joined([line.lead.clone(), line.text.clone()], " — ")) + &tag
}

fn card(card: &Card) -> String {
    let tag = (!card.tag.is_empty()).then(|| text![" (", card.tag.clone(), ")"]);
    let summary = text![card.head.clone(), tag, ": ", card.summary.clone()];
    let asides = Some(Text::joined(card.asides.iter().cloned(), "; ")).filter(|asides| !asides.is_empty());
    let summary = inline(&text![summary, asides.map(|asides| text![" (", asides, ")"])]);
    let rows = (!card.rows.is_empty()).then(|| details("Evidence and next steps", &rows(&card.rows)));
    format!("**{}** {summary}\n\n{}", inline(&card.label), rows.unwrap_or_default())
}

fn details(summary: &str, contents: &str) -> String {
    format!("<details><summary>{summary}</summary>\n\n{}\n\n</details>", contents.trim_end())
}

fn table(table: &Table) -> String {
    let columns = table.columns();
    let row = |cell: &dyn Fn(usize) -> String| {
        format!("| {} |\n", columns.iter().map(|column| cell(*column)).collect::<Vec<_>>().join(" | "))
    };
    let mut written = row(&|column| table.headings[column].to_owned()) + &row(&|_| "---".to_owned());
    for cells in &table.rows {
        // A bar ends a cell even inside code, and renderers disagree on a backslash before an escaped one.
        written += &row(&|column| inline(&cells[column]).replace(r"\|", r"\ |").replace('|', r"\|"));
    }
    written
}

fn field(field: &Field) -> Vec<String> {
    match field {
        Field::Remark(remark) => vec![format!("  {remark}")],
        Field::Changed { path, before, after } => {
            let sides = [('-', before), ('+', after)].into_iter();
            sides.filter_map(|(sign, value)| Some(format!("{sign} {path}: {}", value.as_ref()?))).collect()
        }
    }
}

fn fenced(language: &str, lines: impl Iterator<Item = String>) -> String {
    let text: String = lines.map(|line| one_line(&line) + "\n").collect();
    let fence = fence_for(&text, 3);
    format!("{fence}{language}\n{text}{fence}")
}
