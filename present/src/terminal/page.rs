//! Lays text out in columns and paragraphs. Everything that is put on a page is made safe first.

use std::io::{IsTerminal, Write};

use anstream::{AutoStream, ColorChoice};
use anstyle::Style;
use textwrap::core::display_width;
use textwrap::{Options, WordSeparator, WordSplitter, WrapAlgorithm};

use super::output::{print_trusted, safe, safe_line, safe_lines};
use crate::Detail;
use crate::document::{Role, Span, Text, Tone};

pub mod style {
    use anstyle::{AnsiColor, Style};

    pub const PLAIN: Style = Style::new();
    pub const STRONG: Style = Style::new().bold();
    pub const FAINT: Style = Style::new().dimmed();
    pub const ACCENT: Style = AnsiColor::Cyan.on_default();
    pub const GOOD: Style = AnsiColor::Green.on_default();
    pub const BAD: Style = AnsiColor::Red.on_default();
    pub const WARNING: Style = AnsiColor::Yellow.on_default();
    pub const ERROR: Style = BAD.bold();
}

/// Where the text of a labelled row begins.
pub const MARGIN: usize = 13;
/// The width when there is no terminal to ask.
const PIPED_WIDTH: usize = 100;
/// Stands for a space at which no line may break. Unicode keeps it for such internal uses.
const GLUE: char = '\u{fdd0}';

pub struct Page {
    /// Nothing is to be left out for brevity.
    pub wide: bool,
    text: String,
    line: String,
    width: usize,
    /// Where paragraphs wrap, since long lines are hard to read however wide the terminal is.
    prose_width: usize,
    on_terminal: bool,
}

impl Default for Page {
    fn default() -> Page {
        Page::new()
    }
}

impl Page {
    pub fn new() -> Page {
        let on_terminal = std::io::stdout().is_terminal();
        let asked = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
        let width = asked.unwrap_or_else(|| if on_terminal { textwrap::termwidth() } else { PIPED_WIDTH });
        Page { width: width.max(40), prose_width: width.clamp(40, 120), on_terminal, ..Page::endless() }
    }

    /// For text that is not bound for a terminal, and is never wrapped.
    pub(super) fn endless() -> Page {
        let width = usize::from(u16::MAX);
        Page {
            wide: false,
            text: String::new(),
            line: String::new(),
            width,
            prose_width: width,
            on_terminal: false,
        }
    }

    pub fn detail(&self) -> Detail {
        if self.wide { Detail::Wide } else { Detail::Brief }
    }

    /// Appends to the current line.
    pub fn put(&mut self, style: Style, text: &str) -> &mut Page {
        self.append(&styled(style, &safe(text)))
    }

    pub fn plain(&mut self, text: &str) -> &mut Page {
        self.put(style::PLAIN, text)
    }

    pub(super) fn put_text(&mut self, text: &Text) -> &mut Page {
        self.append(&painted(text, style::PLAIN))
    }

    fn append(&mut self, painted: &str) -> &mut Page {
        self.line.push_str(&painted.replace(GLUE, " "));
        self
    }

    pub(super) fn position(&self) -> usize {
        display_width(&self.line)
    }

    /// Moves right to a column, unless the line is already past it.
    pub fn column(&mut self, column: usize) -> &mut Page {
        self.line.push_str(&" ".repeat(column.saturating_sub(self.position())));
        self
    }

    /// Appends a table's cell and the space after it.
    pub fn cell(&mut self, style: Style, text: &str, width: usize) -> &mut Page {
        let next = self.position() + width;
        self.put(style, text).column(next).plain("  ")
    }

    /// Begins a row, whose text follows at the margin.
    pub fn label(&mut self, style: Style, label: &str) -> &mut Page {
        self.column(2).put(style, label).plain(" ").column(MARGIN)
    }

    pub fn end(&mut self) -> &mut Page {
        self.text.push_str(self.line.trim_end());
        self.text.push('\n');
        self.line.clear();
        self
    }

    /// Whole lines in which white space matters.
    pub fn verbatim(&mut self, lines: &str) {
        self.text.push_str(&safe_lines(lines));
    }

    /// One line in which white space matters.
    pub(super) fn listed_line(&mut self, line: &Text) {
        for span in &line.0 {
            self.text.push_str(&styled(style_of(span, style::PLAIN), &safe_line(&span.text)));
        }
        self.text.push('\n');
    }

    /// One empty line between what came before and what follows.
    pub fn gap(&mut self) -> &mut Page {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
        self
    }

    /// Ends the line with a paragraph that wraps to where it began. Backticks mark commands.
    pub fn wrap(&mut self, style: Style, text: &str) -> &mut Page {
        self.wrap_to(self.position(), style, text)
    }

    pub fn wrap_to(&mut self, indent: usize, style: Style, text: &str) -> &mut Page {
        self.flow(indent, self.prose_width, &painted(&Text::marked(text), style)).end()
    }

    /// Ends the line with a paragraph, and with `tag` at its right edge.
    pub(super) fn wrap_text(&mut self, indent: usize, text: &Text, tag: &Text) -> &mut Page {
        self.flow(indent, self.prose_width, &painted(text, style::PLAIN));
        if !tag.is_empty() {
            let room = width_of(tag) + 2;
            if self.position() + room > self.prose_width {
                self.end();
            }
            self.column(self.prose_width.min(80).saturating_sub(room)).plain("  ").put_text(tag);
        }
        self.end()
    }

    /// Whether a line of this width needs no wrapping.
    pub(super) fn fits(&self, width: usize) -> bool {
        width <= self.prose_width
    }

    /// Ends a log's row. It wraps only on a terminal with room for that, so that `grep` finds whole rows.
    pub(super) fn last_cell(&mut self, text: &Text) -> &mut Page {
        match self.on_terminal && self.position() + 30 <= self.width {
            true => self.flow(self.position(), self.width, &painted(text, style::PLAIN)).end(),
            false => self.put_text(text).end(),
        }
    }

    /// Names and commands are never broken, so that they can be copied.
    fn flow(&mut self, indent: usize, width: usize, painted: &str) -> &mut Page {
        let (first, rest) = (" ".repeat(self.position()), " ".repeat(indent));
        let options = Options::new(width)
            .initial_indent(&first)
            .subsequent_indent(&rest)
            .break_words(false)
            .word_separator(WordSeparator::AsciiSpace)
            .word_splitter(WordSplitter::NoHyphenation)
            .wrap_algorithm(WrapAlgorithm::FirstFit);
        for (number, line) in textwrap::wrap(painted, options).iter().enumerate() {
            if number > 0 {
                self.end().column(indent);
            }
            self.append(line.trim_start());
        }
        self
    }

    /// Without its styles.
    pub(super) fn stripped(&self) -> String {
        anstream::adapter::strip_str(&self.text).to_string()
    }

    pub fn print(&self) -> anyhow::Result<()> {
        match AutoStream::choice(&std::io::stdout()) {
            ColorChoice::Never => print_trusted(&self.stripped()),
            _ => print_trusted(&self.text),
        }
    }

    /// Prints on standard error, where a failure has nowhere to be reported.
    pub fn print_aside(&self) {
        let _ = anstream::stderr().write_all(self.text.as_bytes());
    }
}

pub(super) fn width_of(text: &Text) -> usize {
    display_width(&painted(text, style::PLAIN))
}

/// Spaces at its ends stay outside the style, so that a line that breaks there does not end with one.
fn styled(style: Style, text: &str) -> String {
    let (start, core) = (text.len() - text.trim_start().len(), text.trim());
    match core.is_empty() {
        true => text.to_owned(),
        false => format!("{}{style}{core}{style:#}{}", &text[..start], &text[start + core.len()..]),
    }
}

/// Safe and styled, with `base` for what has no tone of its own.
fn painted(text: &Text, base: Style) -> String {
    let quote = if text.is_only_a_command() { "" } else { "`" };
    let spans = text.0.iter().map(|span| match span.role {
        Role::Command => {
            let glued = safe(&span.text).replace(' ', GLUE.encode_utf8(&mut [0; 4]));
            format!("{quote}{}{quote}", styled(style::ACCENT, &glued))
        }
        _ => styled(style_of(span, base), &safe(&span.text)),
    });
    spans.collect()
}

fn style_of(span: &Span, base: Style) -> Style {
    let style = match span.tone {
        Tone::Plain => base,
        Tone::Faint => style::FAINT,
        Tone::Accent => style::ACCENT,
        Tone::Good => style::GOOD,
        Tone::Warning => style::WARNING,
        Tone::Bad => style::BAD,
    };
    if span.is_strong { style.bold() } else { style }
}
