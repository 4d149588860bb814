//! Documents as HTML, for the page and for a bundle's report. There is no script and no inline style.

mod inline;

pub use inline::{escape, visible};

use crate::document::{Block, Card, Document, Field, Line, Row, Table, Target, Text};

/// The colours, and the style of everything that [`Html`] writes.
pub const STYLE: &str = include_str!("document.css");

/// Holds the function that says where a [`Target`] is, if it is anywhere.
#[derive(Clone, Copy)]
pub struct Html<'a>(pub &'a dyn Fn(&Target) -> Option<String>);

impl Html<'_> {
    pub const UNLINKED: Html<'static> = Html(&|_| None);

    pub fn document(self, document: &Document) -> String {
        each(&document.0, |block| self.block(block) + "\n")
    }

    fn block(self, block: &Block) -> String {
        match block {
            Block::Heading(level, text) => format!("<h{level}>{}</h{level}>", self.text(text)),
            Block::Paragraph(text) => format!("<p>{}</p>", self.text(text)),
            Block::Rows(rows) => self.rows(rows),
            Block::Card(card) => self.card(card),
            Block::Table(table) => self.table(table),
            Block::Change(heading, fields) => {
                let heading = (!heading.is_empty()).then(|| format!("<p>{}</p>", self.text(heading)));
                format!(r#"<div class="diff">{}{}</div>"#, heading.unwrap_or_default(), each(fields, field))
            }
            Block::Listing(lines) => {
                format!(r#"<pre tabindex="0">{}</pre>"#, each(lines, |line| self.text(line) + "\n"))
            }
            Block::Section(name, contents) => {
                format!(r#"<section class="part" data-part="{name}">{}</section>"#, self.document(contents))
            }
            Block::Fold(fold) => {
                let (key, summary) = (escape(&fold.key), self.text(&fold.summary));
                let contents = self.document(&fold.contents);
                format!(r#"<details data-key="{key}"><summary>{summary}</summary>{contents}</details>"#)
            }
            Block::Figure(drawing) => format!("<figure>{drawing}</figure>"),
        }
    }

    fn rows(self, rows: &[Row]) -> String {
        let row = |row: &Row| {
            let has_leads = row.lines.iter().any(|line| !line.lead.is_empty());
            let layout = match (has_leads, row.is_list && row.lines.len() > 1) {
                (true, _) => "led",
                (false, true) => "items",
                (false, false) => "lines",
            };
            let (label, key) = (row.label, if row.is_key { r#" class="key""# } else { "" });
            let lines = each(&row.lines, |line| self.line(line, has_leads));
            format!(r#"<dt{key}>{label}</dt><dd class="{layout}" data-row="{label}">{lines}</dd>"#)
        };
        format!(r#"<dl class="facts">{}</dl>"#, each(rows, row))
    }

    fn line(self, line: &Line, has_leads: bool) -> String {
        let (branch, text) =
            (line.branch("\u{2002}"), self.text(&Text::joined([line.text.clone(), line.tag.clone()], " ")));
        match has_leads {
            true => format!("<p>{branch}{}</p><p>{text}</p>", self.text(&line.lead)),
            false => format!("<p>{branch}{text}</p>"),
        }
    }

    fn card(self, card: &Card) -> String {
        let tags = self.text(&Text::joined([card.label.clone(), card.head.clone(), card.tag.clone()], " "));
        let asides = self.text(&Text::joined(card.asides.iter().cloned(), " · "));
        format!(
            r#"<details class="finding" data-key="{}"><summary data-stop><span class="tags">{tags} <span class="when">{asides}</span></span> <span class="summary">{}</span></summary>{}</details>"#,
            escape(&card.key),
            self.text(&card.summary),
            self.rows(&card.rows),
        )
    }

    fn table(self, table: &Table) -> String {
        let columns = table.columns();
        let headings = each(&columns, |column| format!("<th>{}</th>", table.headings[*column]));
        let rows = each(table.rows.iter().enumerate(), |(number, row)| {
            let id = table.anchor.as_ref().map(|anchor| format!(r#" id="{}-{number}""#, escape(anchor)));
            let cells = each(&columns, |column| {
                format!(r#"<td data-column="{}">{}</td>"#, table.headings[*column], self.text(&row[*column]))
            });
            format!("<tr{} data-stop>{cells}</tr>\n", id.unwrap_or_default())
        });
        format!(
            r#"<div class="scrolls"><table><thead><tr>{headings}</tr></thead><tbody>{rows}</tbody></table></div>"#
        )
    }
}

fn field(field: &Field) -> String {
    let side = |tag, value: &Option<String>| each(value, |value| format!("<{tag}>{}</{tag}>", escape(value)));
    match field {
        Field::Remark(remark) => format!(r#"<div class="path">{}</div>"#, escape(remark)),
        Field::Changed { path, before, after } => {
            format!(
                r#"<div class="path">{}</div>{}{}"#,
                escape(path),
                side("del", before),
                side("ins", after)
            )
        }
    }
}

fn each<T>(items: impl IntoIterator<Item = T>, write: impl FnMut(T) -> String) -> String {
    items.into_iter().map(write).collect()
}
