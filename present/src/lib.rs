//! The one presentation of each answer.
//!
//! ```text
//! answer ─► answers/ ─► Document ─► terminal │ html │ markdown │ junit │ slack
//! ```
//!
//! A file in [`answers`] builds a [`Document`], and so decides on wording, folding and order. An emitter only
//! lays a document out, and keeps what came from a cluster inert. To present a new answer, add a file there.

pub mod answers;
pub mod document;
pub mod folding;
pub mod following;
pub mod html;
pub mod junit;
pub mod markdown;
pub mod parts;
#[cfg(test)]
mod samples;
mod setting;
pub mod slack;
pub mod terminal;
#[cfg(test)]
mod tests;
pub mod words;

pub use document::Document;
pub use setting::{Detail, Setting};
