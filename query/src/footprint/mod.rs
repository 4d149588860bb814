//! From a [`Footprint`](kinquest_model::Footprint) to records, and from those to a history of their own.

mod excerpt;
mod gathering;

pub use excerpt::Excerpt;
pub use gathering::Gathering;
