//! Timelines as the page draws them, kept for a while so that zooming and scrolling only draw.

use std::sync::Arc;

use kinquest_model::answer::{EntryKind, Timeline};
use kinquest_model::question::TimelineQuestion;

use super::frame::Frame;
use crate::http_error::HttpError;

/// A whole view is always asked afresh, and its parts then draw what it found.
pub(super) async fn ask(frame: &Frame, question: TimelineQuestion) -> Result<Arc<Timeline>, HttpError> {
    let (key, kept) = (format!("{question:?}"), &frame.app.page.timelines);
    if let Some(timeline) = kept.get(&key).filter(|_| frame.address.text("part").is_some()) {
        return Ok(timeline);
    }
    let mut timeline = frame.app.ask(move |answers| answers.timeline(&question)).await?;
    if timeline.object.is_none() {
        put_trouble_first(&mut timeline);
    }
    let timeline = Arc::new(timeline);
    kept.put(key, timeline.clone());
    Ok(timeline)
}

/// What is terminating comes first, then what had a request refused, then what has gone.
fn put_trouble_first(timeline: &mut Timeline) {
    let mut was_refused = vec![false; timeline.lanes.len()];
    let refusals = timeline.entries.iter().filter(|entry| entry.kind == EntryKind::Refused);
    for lane in refusals.filter_map(|entry| entry.lane) {
        if let Some(flag) = was_refused.get_mut(lane as usize) {
            *flag = true;
        }
    }
    let mut lanes: Vec<_> = std::mem::take(&mut timeline.lanes).into_iter().enumerate().collect();
    lanes.sort_by_key(|(position, lane)| {
        let is_terminating = lane.stamped_at.is_some() && lane.gone_at.is_none();
        (!is_terminating, !was_refused[*position], lane.gone_at.is_none())
    });

    let mut moved_to = vec![0; lanes.len()];
    for (position, (former, lane)) in (0..).zip(lanes) {
        moved_to[former] = position;
        timeline.lanes.push(lane);
    }
    for entry in &mut timeline.entries {
        entry.lane = entry.lane.and_then(|lane| moved_to.get(lane as usize).copied());
    }
}
