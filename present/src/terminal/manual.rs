//! The rules' pages on a terminal. They use only headings, paragraphs and flat lists.

use super::page::{Page, style};

pub fn manual(page: &mut Page, text: &str) {
    for block in text.trim_end().split("\n\n") {
        if block.starts_with('#') {
            page.gap().wrap(style::STRONG, block.trim_start_matches(['#', ' ']));
        } else if let Some(list) = block.strip_prefix("- ") {
            for item in list.split("\n- ") {
                page.plain("  - ").wrap(style::PLAIN, &item.replace("\n  ", " "));
            }
        } else {
            page.column(2).wrap(style::PLAIN, &block.replace('\n', " ")).gap();
        }
    }
}
