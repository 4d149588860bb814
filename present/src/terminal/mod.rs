//! Documents on a terminal. A [`Page`] also takes the few lines of a command that has no answer to present.

mod manual;
mod output;
mod page;

pub use manual::manual;
pub use output::{note, print, safe, safe_lines, stdout, stdout_was_closed};
use page::width_of;
pub use page::{MARGIN, Page, style};

use crate::document::{Block, Card, Document, Field, Line, Row, Table, Text};
use crate::text;

/// One long name should not push every other row of a log off the screen.
const WIDEST_COLUMN: usize = 56;
/// Where the text after a dated time begins.
const WIDEST_LEAD: usize = MARGIN + 23;

/// Without styles or wrapping, for a file or a message.
pub fn plain(document: &Document) -> String {
    Page::endless().show(document).stripped()
}

impl Page {
    pub fn show(&mut self, document: &Document) -> &mut Page {
        for (position, block) in document.0.iter().enumerate() {
            if position > 0 && !goes_on(&document.0[position - 1], block) {
                self.gap();
            }
            match block {
                Block::Heading(_, text) => self.paragraph(0, &text.clone().strong()),
                Block::Paragraph(text) => self.paragraph(0, text),
                Block::Rows(rows) => rows.iter().for_each(|row| self.row(row)),
                Block::Card(card) => self.card(card),
                Block::Table(table) => self.table(table),
                Block::Change(heading, fields) => {
                    self.paragraph(4, heading);
                    fields.iter().for_each(|field| self.field(field));
                }
                Block::Listing(lines) => lines.iter().for_each(|line| self.listed_line(line)),
                Block::Section(_, contents) => _ = self.show(contents),
                Block::Fold(fold) => _ = self.show(&fold.contents),
                Block::Figure(_) => {}
            }
        }
        self
    }

    fn paragraph(&mut self, indent: usize, text: &Text) {
        self.wrap_text(indent, text, &Text::default());
    }

    fn row(&mut self, row: &Row) {
        let lead_end = |line: &Line| MARGIN + line.branch(" ").chars().count() + width_of(&line.lead) + 2;
        let leads = row.lines.iter().filter(|line| !line.lead.is_empty());
        let shared = leads.map(lead_end).max();
        // Text that wraps within a narrow column is hard to read.
        let fits = |column| row.lines.iter().all(|line| self.fits(column + width_of(&line.text)));
        let is_aligned =
            shared.is_some_and(|column| column <= WIDEST_LEAD && self.fits(2 * column) || fits(column));
        for (number, line) in row.lines.iter().enumerate() {
            let label = if number == 0 { row.label } else { "" };
            self.label(if row.is_key { style::STRONG } else { style::FAINT }, label);
            let mut indent =
                self.put(style::FAINT, &line.branch(" ")).position() + if row.is_list { 2 } else { 0 };
            match shared {
                Some(_) if line.lead.is_empty() => _ = self.column(indent),
                Some(shared) if is_aligned => {
                    indent = self.put_text(&line.lead).column(shared).position();
                }
                Some(_) => _ = self.put_text(&line.lead).plain("  "),
                None => {}
            }
            match line.text.is_only_a_command() {
                true => self.put_text(&line.text).end(),
                false => self.wrap_text(indent, &line.text, &line.tag),
            };
        }
    }

    fn card(&mut self, card: &Card) {
        let tag = (!card.tag.is_empty()).then(|| text![" (", card.tag.to_string(), ")"].faint());
        self.column(2).put_text(&card.label).plain(" ").column(MARGIN);
        self.paragraph(MARGIN, &text![card.head.clone(), tag, ": ", card.summary.clone()]);
        card.asides.iter().for_each(|aside| self.column(MARGIN).paragraph(MARGIN, aside));
        card.rows.iter().for_each(|row| self.row(row));
    }

    pub fn table(&mut self, table: &Table) {
        let is_log = table.caption.is_some();
        let headings = table.headings.iter().map(|heading| text![heading.to_uppercase()].faint()).collect();
        let rows = || [&headings].into_iter().filter(|_| !is_log).chain(&table.rows);
        let width = |column: usize| rows().map(|row: &Vec<Text>| width_of(&row[column])).max().unwrap_or(0);
        let widest = if is_log { WIDEST_COLUMN } else { usize::MAX };
        let columns: Vec<_> = table.columns().into_iter().map(|it| (it, width(it).min(widest))).collect();
        let Some(((last, _), columns)) = columns.split_last() else { return };
        if let Some(caption) = table.caption.as_ref().filter(|caption| !caption.is_empty()) {
            self.put(style::FAINT, caption).end();
        }
        for row in rows() {
            for (column, width) in columns {
                let next = self.position() + width;
                self.put_text(&row[*column]).column(next).plain("  ");
            }
            if is_log {
                self.last_cell(&row[*last])
            } else {
                self.put_text(&row[*last]).end()
            };
        }
    }

    fn field(&mut self, field: &Field) {
        self.column(2);
        match field {
            Field::Remark(remark) => self.put(style::FAINT, remark),
            Field::Changed { path, before, after } => {
                let (style, sign, values) = match (before, after) {
                    (Some(before), Some(after)) => (style::WARNING, '~', format!("{before} → {after}")),
                    (Some(before), None) => (style::BAD, '-', before.clone()),
                    (None, after) => (style::GOOD, '+', after.clone().unwrap_or_default()),
                };
                self.put(style, &format!("{sign} {path}: ")).plain(&values)
            }
        };
        self.end();
    }
}

/// Whether no empty line belongs between two blocks.
fn goes_on(previous: &Block, block: &Block) -> bool {
    match (previous, block) {
        (Block::Card(previous), Block::Card(card)) => previous.rows.is_empty() && card.rows.is_empty(),
        (Block::Card(_), Block::Rows(rows)) => rows.iter().any(|row| row.label.is_empty() || row.is_key),
        _ => false,
    }
}
