//! What the parts of one document share: how much to tell, the clock, and the namespace that goes unsaid.

use kinquest_model::answer::{Clock, Covered, Statement};
use kinquest_model::{Ref, Time};

use crate::document::{Role, Target, Text};
use crate::words::{grouped, shorten};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// What fits one screen, and a count of the rest.
    Brief,
    /// The same in sight, and the rest in folds: for the page and for reports.
    Folded,
    /// Nothing is left out or folded.
    Wide,
}

#[derive(Clone, Copy, Debug)]
pub struct Setting<'a> {
    pub detail: Detail,
    pub clock: Clock,
    /// Objects in this namespace are named without it.
    pub home: Option<&'a str>,
}

/// The namespace that an answer about this object is set in.
pub(crate) fn home(object: &Ref) -> Option<&str> {
    object.namespace.as_deref().or((object.kind == "Namespace").then_some(&object.name))
}

impl<'a> Setting<'a> {
    pub fn new(detail: Detail, coverage: &Covered) -> Setting<'a> {
        Setting { detail, clock: Clock::of(coverage), home: None }
    }

    /// For an answer that does not say what the record spans.
    pub fn dated(detail: Detail) -> Setting<'a> {
        Setting { detail, clock: Clock::DATED, home: None }
    }

    pub fn about(self, object: &'a Ref) -> Setting<'a> {
        Setting { home: home(object), ..self }
    }

    pub fn is_brief(self) -> bool {
        self.detail == Detail::Brief
    }

    pub fn is_folded(self) -> bool {
        self.detail == Detail::Folded
    }

    pub fn is_wide(self) -> bool {
        self.detail == Detail::Wide
    }

    /// For what a fold holds.
    pub fn widened(self) -> Setting<'a> {
        Setting { detail: Detail::Wide, ..self }
    }

    pub fn seconds(self, time: Time) -> Text {
        Text::new(Role::Time(time), self.clock.seconds(time))
    }

    pub fn tenths(self, time: Time) -> Text {
        Text::new(Role::Time(time), self.clock.tenths(time))
    }

    pub fn millis(self, time: Time) -> Text {
        Text::new(Role::Time(time), self.clock.millis(time))
    }

    /// `Kind/name`, with the namespace only where it is not the home.
    pub fn object(self, object: &Ref) -> Text {
        Text::link(Target::Object(object.clone()), self.object_name(object))
    }

    pub(crate) fn object_name(self, object: &Ref) -> String {
        let name = if object.name.is_empty() { String::new() } else { format!("/{}", object.name) };
        let elsewhere = object.namespace.as_deref().filter(|namespace| Some(*namespace) != self.home);
        format!("{}{name}{}", object.kind, elsewhere.map(|it| format!(" -n {it}")).unwrap_or_default())
    }

    /// `Kind namespace/name`.
    pub fn located(self, object: &Ref) -> Text {
        Text::link(Target::Object(object.clone()), object.to_string())
    }

    /// An older server sends only the sentence.
    pub fn said(self, statement: &Statement, sentence: &str) -> Text {
        if statement.is_empty() { sentence.into() } else { Text::said(statement, self.clock) }
    }

    /// `text` on one line and, unless nothing is to be left out, at most `most` characters long.
    pub fn abridged(self, text: &str, most: usize) -> String {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        if self.is_wide() { text } else { shorten(&text, most) }
    }

    /// The first `most` items, or all where nothing is to be left out, and how many that leaves.
    pub fn fit<T>(self, items: &[T], most: usize) -> (&[T], usize) {
        // A line that says "1 more" could have shown it.
        let shown = if self.is_wide() || items.len() <= most + 1 { items.len() } else { most };
        (&items[..shown], items.len() - shown)
    }

    /// Says how many items [`Setting::fit`] left out, if any.
    pub fn left_out(self, count: usize) -> Text {
        self.more(count, "more")
    }

    pub(crate) fn more(self, count: usize, words: &str) -> Text {
        Text::from((count > 0).then(|| format!("and {} {words}{}", grouped(count), self.way_out()))).faint()
    }

    /// How to see what is left out.
    pub(crate) fn way_out(self) -> &'static str {
        if self.is_brief() { " (-o wide)" } else { "" }
    }
}
