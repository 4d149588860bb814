//! Goes back through a life's revisions a page at a time, so that memory does not grow with their number.

use std::ops::ControlFlow;

use kinquest_model::{HistoryError, Revision, Span, Time};

use super::steps::{Step, steps};
use crate::case::Case;
use crate::inquiry::Inquiry;
use crate::lives::Life;
use crate::record::SECOND;

const PAGE_REVISIONS: usize = 250;
const PAGE_BYTES: usize = 4 << 20;
/// After this much, the requests that were remembered along the way are dropped.
const REMEMBERED_BYTES: usize = 16 << 20;
/// Pages are picked by time, so one has to hold all the revisions of a second.
const LARGEST_PAGE: usize = 20_000;

/// How much of a life is read.
#[derive(Clone, Copy)]
pub struct Depth {
    pub revisions: usize,
    pub bytes: usize,
}

impl Depth {
    /// For one answer.
    pub const BOUNDED: Depth = Depth { revisions: 5_000, bytes: 64 << 20 };
    pub const WHOLE: Depth = Depth { revisions: usize::MAX, bytes: usize::MAX };
}

fn size(revision: &Revision) -> usize {
    revision.body.as_ref().map_or(0, |body| body.text().len())
}

/// Visits the steps in a span, latest first. Returns the first step that it did not reach: the one before the
/// span or past the depth, or the one at which `visit` broke.
pub fn rewind(
    inquiry: &Inquiry,
    life: &Life,
    span: Span,
    mut depth: Depth,
    mut visit: impl FnMut(&Case, &Step) -> ControlFlow<()>,
) -> Option<Step> {
    let first = &life.turns.first()?.revision;
    let usual = (PAGE_BYTES / size(&life.last_turn()?.revision).max(1)).clamp(4, PAGE_REVISIONS);
    let (mut to, mut limit, mut reached, mut remembered) = (span.to, usual, None, 0);
    while first.time <= to {
        if limit > LARGEST_PAGE {
            let problem = format!("the revisions of {} around {to} are too many to read", life.object);
            return inquiry.lookups.read(|_| Err(HistoryError(problem)));
        }
        let case = inquiry.case_near(life.focus);
        let (mut page, _) = steps(&case, life, Span::new(Time::MIN, to), limit);
        // Only the life's first step has no state before it; any other such is the edge of the page.
        page.retain(|step| {
            let position = step.revision.position();
            reached.is_none_or(|reached| position < reached)
                && (!step.before.is_null() || position <= first.position())
        });
        limit = if page.len() < usual / 2 { limit * 2 } else { limit };
        for step in page.into_iter().rev() {
            let (position, bytes) = (step.revision.position(), size(&step.revision));
            let is_too_deep = depth.revisions == 0 || depth.bytes == 0;
            if step.revision.time < span.from || is_too_deep || visit(&case, &step).is_break() {
                return Some(step);
            }
            if position <= first.position() {
                return None;
            }
            depth = Depth { revisions: depth.revisions - 1, bytes: depth.bytes.saturating_sub(bytes) };
            // Revisions from two sources are only roughly in order of time.
            (to, reached) = (to.min(step.revision.time + SECOND), Some(position));
            remembered += bytes;
        }
        if remembered > REMEMBERED_BYTES {
            inquiry.forget();
            remembered = 0;
        }
    }
    None
}
