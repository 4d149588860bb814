//! What an answer looks like, apart from any medium.

mod text;

pub use text::{Role, Span, Target, Text, Tone};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Document(pub Vec<Block>);

#[derive(Clone, Debug, PartialEq)]
pub enum Block {
    /// Level 1 is a report's title, 2 an answer's headline, and 3 a part of an answer.
    Heading(u8, Text),
    Paragraph(Text),
    Rows(Vec<Row>),
    Card(Card),
    Table(Table),
    /// One revision: who made it, and the fields that it changed.
    Change(Text, Vec<Field>),
    /// Lines in which white space matters.
    Listing(Vec<Text>),
    /// Blocks that belong together, with a name for style sheets.
    Section(&'static str, Document),
    /// Out of sight until the reader opens it, where the medium can do that.
    Fold(Fold),
    /// SVG or HTML from kinquest's own drawings, which only the HTML emitter shows.
    Figure(String),
}

/// A label of at most ten letters, and the lines beside it.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub label: &'static str,
    pub lines: Vec<Line>,
    /// Each line is an item of its own. Otherwise they go on from the first.
    pub is_list: bool,
    /// A reader in a hurry needs only these.
    pub is_key: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line {
    /// How far down a tree it hangs.
    pub depth: usize,
    /// A first column, which the lines of a row share.
    pub lead: Text,
    pub text: Text,
    /// A word that stands apart at the end.
    pub tag: Text,
}

/// A finding. Its rows open on demand, where the medium can do that.
#[derive(Clone, Debug, PartialEq)]
pub struct Card {
    /// Stays the same when a page is updated.
    pub key: String,
    pub label: Text,
    pub head: Text,
    pub tag: Text,
    pub summary: Text,
    pub asides: Vec<Text>,
    pub rows: Vec<Row>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fold {
    /// Stays the same when a page is updated.
    pub key: String,
    pub summary: Text,
    pub contents: Document,
}

/// Columns in which every cell is empty are left out.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    pub headings: Vec<&'static str>,
    pub rows: Vec<Vec<Text>>,
    /// Makes it a log. A terminal prints this in place of the headings, and lets the last column run on.
    pub caption: Option<String>,
    /// In HTML, the rows get the ids `ANCHOR-0`, `ANCHOR-1` and so on.
    pub anchor: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Field {
    /// A side is missing where the field was absent.
    Changed { path: String, before: Option<String>, after: Option<String> },
    /// Said in place of values.
    Remark(String),
}

impl Document {
    pub fn add(&mut self, block: Block) -> &mut Document {
        self.0.push(block);
        self
    }

    pub fn append(&mut self, more: Document) -> &mut Document {
        self.0.extend(more.0);
        self
    }

    pub fn headline(&mut self, text: impl Into<Text>) -> &mut Document {
        self.add(Block::Heading(2, text.into()))
    }

    pub fn heading(&mut self, text: impl Into<Text>) -> &mut Document {
        self.add(Block::Heading(3, text.into()))
    }

    pub fn paragraph(&mut self, text: impl Into<Text>) -> &mut Document {
        let text = text.into();
        if text.is_empty() { self } else { self.add(Block::Paragraph(text)) }
    }

    /// Adds those that have lines, as one block.
    pub fn rows(&mut self, rows: impl IntoIterator<Item = Row>) -> &mut Document {
        let rows = Row::kept(rows);
        if rows.is_empty() { self } else { self.add(Block::Rows(rows)) }
    }

    /// Adds nothing if `fill` does not.
    pub fn section(&mut self, name: &'static str, fill: impl FnOnce(&mut Document)) -> &mut Document {
        self.nest(fill, |contents| Block::Section(name, contents))
    }

    /// Adds nothing if `fill` does not.
    pub fn fold(
        &mut self,
        key: &str,
        summary: impl Into<Text>,
        fill: impl FnOnce(&mut Document),
    ) -> &mut Self {
        self.nest(fill, |contents| Block::Fold(Fold { key: key.into(), summary: summary.into(), contents }))
    }

    fn nest(&mut self, fill: impl FnOnce(&mut Document), wrap: impl FnOnce(Document) -> Block) -> &mut Self {
        let mut contents = Document::default();
        fill(&mut contents);
        if contents.0.is_empty() { self } else { self.add(wrap(contents)) }
    }
}

impl Row {
    /// Has no lines, and so is left out, if `first` is empty.
    pub fn new(label: &'static str, first: impl Into<Line>) -> Row {
        Row { label, lines: Vec::new(), is_list: false, is_key: false }.and(first)
    }

    pub fn list(label: &'static str, items: impl IntoIterator<Item: Into<Line>>) -> Row {
        items.into_iter().fold(Row { is_list: true, ..Row::new(label, "") }, Row::and)
    }

    /// Adds a line, unless it is empty.
    pub fn and(mut self, line: impl Into<Line>) -> Row {
        self.lines.extend(Some(line.into()).filter(|line| !line.text.is_empty() || !line.lead.is_empty()));
        self
    }

    pub fn key(self) -> Row {
        Row { is_key: true, ..self }
    }

    pub(crate) fn kept(rows: impl IntoIterator<Item = Row>) -> Vec<Row> {
        rows.into_iter().filter(|row| !row.lines.is_empty()).collect()
    }
}

impl Line {
    pub fn led(lead: Text, text: impl Into<Text>) -> Line {
        Line { lead, text: text.into(), ..Line::default() }
    }

    pub fn tagged(text: impl Into<Text>, tag: Text) -> Line {
        Line { text: text.into(), tag, ..Line::default() }
    }

    /// What stands before it to show its depth, with `space` for each column.
    pub(crate) fn branch(&self, space: &str) -> String {
        match self.depth.min(11) {
            0 => String::new(),
            depth => format!("{}└{space}", space.repeat(2 * (depth - 1))),
        }
    }
}

impl<T: Into<Text>> From<T> for Line {
    fn from(text: T) -> Line {
        Line { text: text.into(), ..Line::default() }
    }
}

impl Table {
    pub fn new(headings: &[&'static str], rows: impl IntoIterator<Item: Into<Vec<Text>>>) -> Table {
        Table {
            headings: headings.to_vec(),
            rows: rows.into_iter().map(Into::into).collect(),
            ..Table::default()
        }
    }

    /// The positions of the columns that hold anything.
    pub(crate) fn columns(&self) -> Vec<usize> {
        (0..self.headings.len())
            .filter(|column| self.rows.iter().any(|row| !row[*column].is_empty()))
            .collect()
    }
}
