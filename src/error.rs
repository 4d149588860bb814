//! Prints an error with its hints, and picks the exit code.

use std::process::ExitCode;

use kinquest_model::answer::ErrorKind;
use kinquest_process::flatten;
pub use kinquest_process::{Hint, usage};

use crate::render::{self, Page, style};

/// `check` found faults, or `verify` failed.
pub const FAULTS: u8 = 1;
const FAILED: u8 = 2;
const NO_RECORD: u8 = 3;

pub fn report(error: &anyhow::Error) -> ExitCode {
    if render::stdout_was_closed() {
        return ExitCode::SUCCESS;
    }
    let error = flatten(error);
    let mut page = Page::new();
    let hints = error.hints.iter().map(|hint| (style::ACCENT, "hint: ", hint));
    for (style, label, text) in [(style::ERROR, "error: ", &error.message)].into_iter().chain(hints) {
        page.put(style, label);
        for line in text.trim_end().split('\n') {
            page.column(label.len()).plain(line).end();
        }
    }
    page.print_aside();
    ExitCode::from(if error.kind == ErrorKind::NotFound { NO_RECORD } else { FAILED })
}
