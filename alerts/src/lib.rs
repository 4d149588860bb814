//! Alerts that carry the verdict, one for each cause.
//!
//! ```text
//! transitions, deletions ─► Dispatcher ─► outbox ─► a Courier for each Receiver
//! ```
//!
//! The [`Dispatcher`] commits how far it has read together with the messages that came of it, and a [`Courier`] removes
//! a message only once it has been taken. So a kill loses none, and repeats at most the one that was on its way.

mod announcing;
mod courier;
mod deletions;
mod dispatcher;
mod findings;
mod ledger;
mod message;
mod metrics;
mod notes;
mod receiver;
mod settings;
mod wording;

pub use courier::Courier;
pub use dispatcher::Dispatcher;
pub use metrics::Metrics;
pub use receiver::{Address, Failure, Protocol, Receiver, Receivers};
pub use settings::{Choice, Settings};

/// Sixteen hex digits that stand for a text, and do not show it.
fn digest(text: &str) -> String {
    use sha2::Digest;
    hex::encode(&sha2::Sha256::digest(text)[..8])
}
