//! Verdicts for a store to keep, and the reading of those that it has kept.

mod assessor;
mod expiry;
mod reading;
mod verdict;

pub use assessor::Assessor;
pub(crate) use reading::read;
pub(crate) use verdict::KeptLife;
