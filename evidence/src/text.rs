//! Cluster text, made fit to show: it never becomes markup, and never reorders what is around it.

use kinquest_model::answer::{self, Clock};
use kinquest_model::{Span, Time};
pub use kinquest_present::html::{escape, visible};
pub use kinquest_present::words::{short_actor, shorten};

/// A username without the prefix that all service accounts share.
pub fn short_user(username: &str) -> String {
    answer::short_user(username).to_owned()
}

/// The time of day in UTC, to the millisecond. [`Clock`] adds the date where a record needs it.
pub fn clock(time: Time) -> String {
    Clock::over(Span::instant(time)).millis(time)
}
