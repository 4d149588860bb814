//! What every command needs of its own process: errors that say what to try, signals, text files, and running itself again.

pub mod child;
mod hints;
mod signals;
mod text;

pub use hints::{Hint, flatten, usage};
pub use signals::{Signals, before_dying};
pub use text::read_text;

/// Makes a remark to the person at the terminal, which only the binary can print.
pub type Note = fn(&str);
