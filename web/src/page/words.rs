//! How values read in the templates. Times are UTC, as in audit logs.

use std::fmt;

use kinquest_model::answer::Clock;
use kinquest_model::{Time, spoken};
use kinquest_present::html::escape;
use kinquest_present::words::{counted, grouped};

/// The templates' escaper. Besides markup, it disarms characters that would reorder the text around them.
#[derive(Clone, Copy)]
pub(crate) struct Inert;

impl askama::filters::Escaper for Inert {
    fn write_escaped_str<W: fmt::Write>(&self, mut out: W, string: &str) -> fmt::Result {
        out.write_str(&escape(string))
    }
}

pub(super) trait Moment {
    fn dated(&self) -> String;
    fn since(&self, earlier: &Time) -> String;
}

impl Moment for Time {
    fn dated(&self) -> String {
        Clock::DATED.seconds(*self)
    }

    fn since(&self, earlier: &Time) -> String {
        spoken(*self - *earlier)
    }
}

pub(super) trait Count: Copy + TryInto<u64> {
    fn grouped(&self) -> String {
        grouped(*self)
    }

    fn of(&self, noun: &str) -> String {
        counted(*self, noun)
    }
}

impl Count for u64 {}
impl Count for usize {}

/// kinquest's own prose as HTML, with its commands set apart.
pub(super) fn prose(prose: &str) -> String {
    kinquest_present::html::Html::UNLINKED.text(&kinquest_present::document::Text::marked(prose))
}
