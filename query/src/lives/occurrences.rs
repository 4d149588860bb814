//! When the thing that an Event tells of happened, and how often.

use kinquest_model::answer::Remark;
use kinquest_model::{Json, Pick, Revision, Span, Time};
use serde_json::Value;

use super::reports::time_of;
use crate::record::Chronicle;

const MAX_REVISIONS: usize = 1_000;

/// When it had last happened by this revision of the Event, if that is known, and how often in all.
pub(super) fn latest_occurrence(revision: &Revision, event: &Value) -> (Option<Time>, u64) {
    let last = [
        &event["series"]["lastObservedTime"],
        &event["lastTimestamp"],
        &event["deprecatedLastTimestamp"],
        &event["eventTime"],
    ];
    let time = if revision.is_prompt() { Some(revision.time) } else { last.into_iter().find_map(time_of) };
    let counts = [&event["series"]["count"], &event["count"], &event["deprecatedCount"]];
    (time, counts.into_iter().find_map(Value::as_u64).unwrap_or(1).max(1))
}

/// An Event's remark with only the repeats that the record places in a span; `None` if there are none.
pub(super) fn within(record: &Chronicle, uid: &str, remark: Remark, span: Span) -> Option<Remark> {
    if span.contains(remark.from) {
        let is_whole = span.contains(remark.to);
        return Some(if is_whole { remark } else { Remark { to: remark.from, count: 1, ..remark } });
    } else if !span.contains(remark.to) {
        return None;
    }
    let revisions = record.revisions(uid, Pick::Within { span, limit: MAX_REVISIONS });
    let read = |it: &Revision| latest_occurrence(it, &it.body.as_ref().map(Json::value).unwrap_or_default());
    // Its expiry is a revision too, and no repeat.
    let before = record.revisions(uid, Pick::At(span.from)).pop().filter(|it| it.time < span.from);
    let earlier = before.map_or(0, |it| read(&it).1);
    let is_repeat = |(time, count): &(Time, u64)| span.contains(*time) && *count > earlier;
    let first = revisions.iter().map(read).filter_map(|(time, count)| Some((time?, count))).find(is_repeat);
    let (from, count) = first.or(Some((remark.to, remark.count)).filter(is_repeat))?;
    Some(Remark { from, count: remark.count.saturating_sub(count) + 1, ..remark })
}
