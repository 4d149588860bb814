//! The moment between a CRD's installation and its first list is a gap, but seldom one in which anything happened.

use kinquest_model::answer::Gap;
use kinquest_model::{
    GroupResource, LifeFilter, ObjectKey, Pick, RequestFilter, Source, Span, Time, WRITE_VERBS,
};

use super::lookups::Lookups;

/// How many of the objects of that moment are looked at.
const MOST_READ: usize = 50;

/// Leaves out the gaps within a new resource's first moments, unless one of the given objects, or else any of
/// that resource, was already there or was written to. `skew` is what the gaps' times were corrected by.
pub fn drop_idle_beginnings(
    gaps: &mut Vec<Gap>,
    beginnings: Vec<(&GroupResource, Span)>,
    keys: Option<&[&ObjectKey]>,
    (lookups, skew): (&Lookups, i64),
) {
    for (resource, span) in beginnings {
        let name = resource.to_string();
        let is_within = |gap: &Gap| {
            gap.source == Source::Watch
                && gap.resource.as_ref() == Some(&name)
                && span.contains(gap.from)
                && span.contains(gap.to)
        };
        let Some(end) = gaps.iter().filter(|gap| is_within(gap)).map(|gap| gap.to).max() else { continue };
        let is_meant = |key: &ObjectKey| keys.is_none_or(|keys| keys.contains(&key));
        let (blind, resource) = (Span::new(span.from, end), Some(resource.clone()));
        let was_written = || {
            let writes = RequestFilter {
                resource: resource.clone(),
                verbs: &WRITE_VERBS,
                span: blind,
                ..Default::default()
            };
            lookups.read(|history| history.requested_keys(&writes)).iter().any(is_meant)
        };
        // A creation time has whole seconds, so only the first revision tells whether the watch saw it happen.
        let was_missed = |uid: &str| {
            let first = lookups.read(|history| history.revisions(uid, Pick::At(Time::MIN)));
            first.iter().any(|it| !it.is_prompt() || it.time <= end.shifted(skew))
        };
        let was_there = || {
            let alive = LifeFilter {
                resource: resource.clone(),
                alive: Some(blind),
                limit: Some(MOST_READ),
                ..Default::default()
            };
            let lives = lookups.read(|history| history.lives(&alive));
            lives.len() == MOST_READ || lives.iter().any(|life| is_meant(&life.key) && was_missed(&life.uid))
        };
        if !was_written() && !was_there() {
            gaps.retain(|gap| !is_within(gap));
        }
    }
}
