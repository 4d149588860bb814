//! Turns a [`History`](kinquest_model::History) into answers: timelines, attribution, families, wait
//! chains and rules.
//!
//! The layers are `record`, `lives`, `attribution`, `waits`, `rules`, `forecast`, `recovery` and
//! `answers`. Each uses only those before it.

mod answers;
mod attribution;
mod case;
mod cases;
pub mod catalogue;
pub mod fields;
pub mod footprint;
mod forecast;
mod inquiry;
mod investigator;
mod kept;
mod lives;
mod memo;
mod messages;
pub mod pages;
mod record;
mod recovery;
pub mod rows;
mod rules;
mod selector;
mod sitting;
mod trail;
mod waits;

pub use answers::roots::{Root, RootedDeletion, check_choice_of_rules};
pub use catalogue::Catalogue;
pub use investigator::Investigator;
pub use kept::Assessor;
pub use recovery::withhold;
pub use selector::Selector;
pub use sitting::Sitting;
