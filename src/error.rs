//! Prints an error with its hints, and picks the exit code.

use std::process::ExitCode;

use kinquest_model::AnswerError;
use kinquest_model::answer::{ErrorKind, Unlisted};
use kinquest_process::flatten;
pub use kinquest_process::{Hint, usage};

use crate::render::{self, Page, style};

/// `check` found faults, or `verify` failed.
pub const FAULTS: u8 = 1;
const FAILED: u8 = 2;
const NO_RECORD: u8 = 3;

/// Finding nothing is no answer if a list failed.
pub fn vouch(unlisted: &[Unlisted]) -> Result<(), AnswerError> {
    let Some(first) = unlisted.iter().find(|it| it.failed) else { return Ok(()) };
    let message =
        format!("this is no all-clear, since {} could not be listed: {}", first.resource, first.reason);
    Err(AnswerError::new(ErrorKind::Failed, message)
        .hint("list the cluster again, or leave that resource out with --exclude"))
}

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
