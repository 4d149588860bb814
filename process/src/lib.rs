//! What every command needs of its own process: errors that say what to try, signals, and running itself again.

pub mod child;
mod hints;
mod signals;

pub use hints::{Hint, flatten, usage};
pub use signals::Signals;

/// Makes a remark to the person at the terminal, which only the binary can print.
pub type Note = fn(&str);
