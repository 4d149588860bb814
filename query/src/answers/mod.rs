//! The last layer: puts each kind of answer together.

mod activity;
mod cause;
mod check;
mod deletion;
mod entries;
mod finalizers;
mod folding;
mod logged;
mod notes;
mod object;
mod ranking;
mod resolve;
mod search;
mod sieve;
mod status;
mod steps;
mod stuck;
mod summary;
mod timeline;
mod unexplained;
mod why;

pub use check::check;
pub use deletion::{bare_deletion, deletion};
pub use finalizers::finalizers;
pub use object::{diff, show, tree};
pub use search::search;
pub use status::status;
pub use stuck::stuck;
pub use timeline::timeline;
pub use why::why;
