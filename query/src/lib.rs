//! Turns a [`History`](kinquest_model::History) into answers: timelines, attribution, families, wait
//! chains and rules.
//!
//! The layers are `record`, `lives`, `attribution`, `waits`, `rules` and `answers`. Each uses only those
//! before it.

mod answers;
mod attribution;
mod case;
pub mod catalogue;
pub mod fields;
mod inquiry;
mod investigator;
mod lives;
mod memo;
mod messages;
pub mod pages;
mod record;
pub mod rows;
mod rules;
mod selector;
mod waits;

pub use catalogue::Catalogue;
pub use investigator::Investigator;
