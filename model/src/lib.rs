//! The vocabulary that every other crate shares: records, identities, redaction and answers.
//!
//! Nothing here does I/O. Three traits mark where the other crates meet: sources write to a
//! [`Journal`], investigations read a [`History`], and commands print what [`Answers`] returns.

pub mod answer;
mod asker;
pub mod blindness;

mod footprint;
mod history;
mod identity;
mod journal;
mod json;
mod kept;
mod outline;
pub mod question;
mod record;
pub mod redact;
mod reference;
mod shape;
mod time;

pub use answer::{AnswerError, Answers};
pub use asker::*;
pub use footprint::*;
pub use history::*;
pub use identity::*;
pub use journal::*;
pub use json::*;
pub use kept::*;
pub use record::*;
pub use reference::Reference;
pub use shape::*;
pub use time::*;
