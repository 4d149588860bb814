//! The time that one audit file vouches for.

use std::time::Duration;

use kinquest_model::{Claim, Scope, Span, Time};

use super::summary::widened;

const MOST_HOLES: usize = 1000;

/// A reader takes a shorter hole for a seam between two claims.
const LEAST_HOLE: Duration = Duration::from_millis(2);

/// From its first record to its last, less the moments at which a damaged line may hide a request.
#[derive(Default)]
pub(super) struct Covered {
    pub span: Option<Span>,
    previous: Option<Time>,
    is_broken: bool,
    holes: Vec<Span>,
}

impl Covered {
    pub fn record(&mut self, logged: Span) {
        self.span = Some(widened(self.span, logged));
        let previous = self.previous.replace(logged.to);
        let Some(previous) = std::mem::take(&mut self.is_broken).then_some(previous).flatten() else {
            return;
        };
        // Some exports have the newest first.
        let from = previous.min(logged.to);
        let hole = Span::new(from, previous.max(logged.to).max(from + LEAST_HOLE));
        self.span = Some(widened(self.span, hole));
        let last = if self.holes.len() == MOST_HOLES { self.holes.pop() } else { None };
        self.holes.push(widened(last, hole));
    }

    pub fn lose_a_record(&mut self) {
        self.is_broken = true;
    }

    /// The claims that interrupt the file's run, in the order of time.
    pub fn interruptions(&mut self) -> Vec<(Time, Claim)> {
        let mut holes = std::mem::take(&mut self.holes);
        holes.sort();
        holes.dedup_by(|later, kept| {
            let overlaps = later.overlaps(*kept);
            kept.to = if overlaps { kept.to.max(later.to) } else { kept.to };
            overlaps
        });
        let claims = |hole: Span| {
            let reason = "a line of the imported audit log is damaged".to_owned();
            [
                (hole.from, Claim::Blind { scope: Scope::default(), reason }),
                (hole.to, Claim::Sees { scope: Scope::default() }),
            ]
        };
        holes.into_iter().flat_map(claims).collect()
    }
}
