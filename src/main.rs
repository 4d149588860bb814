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
    cli::Cli::from_environment().command.run().unwrap_or_else(|error| error::report(&error))
}
