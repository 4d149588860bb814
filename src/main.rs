//! The `kinquest` command.

mod allocator;
mod cli;
mod commands;
mod error;
mod flags;
mod render;
mod settings;

use std::process::ExitCode;

fn main() -> ExitCode {
    let command = cli::Cli::from_environment().command;
    let tidying = kinquest_process::before_dying(kinquest_store::remove_temporary_stores);
    let outcome = tidying.map_err(anyhow::Error::from).and_then(|()| command.run());
    // Abandoned work may still hold some.
    kinquest_store::remove_temporary_stores();
    outcome.unwrap_or_else(|error| error::report(&error))
}
