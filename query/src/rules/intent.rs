//! Tells what somebody meant from what merely repeats.

use std::time::Duration;

use kinquest_model::{Pick, Span, Time};

use crate::case::Case;
use crate::lives::Life;

/// This many removals make a habit: five rounds are a loop even while the fifth is still under way.
pub const REPEATS: usize = 4;

/// Rounds that lie further apart than this are separate events.
pub const LONGEST_ROUND: Duration = Duration::from_secs(900);

/// Whether a life's spec changed in a span, which makes what its controller did then deliberate.
pub fn spec_changed(case: &Case, life: &Life, span: Span) -> bool {
    let spec = |at: Time| {
        let mut body = case.record.revisions(&life.id, Pick::At(at)).into_iter().next()?.body?.value();
        // A ConfigMap has its wishes in `data`.
        body.as_object_mut()?.retain(|field, _| field != "metadata" && field != "status");
        Some(body)
    };
    spec(span.from) != spec(span.to)
}
