//! A collector whose clock ran ahead and was set back leaves a run of the watch in the future.
//!
//! The collector starts a new run at each step of its clock. Versions only rise, so a run that has lower
//! versions than one that is dated before it really came first.

use std::collections::BTreeMap;
use std::time::Duration;

use kinquest_model::{LifeFilter, LifeSummary, Pick, Revision, Source, Span, Time};

use super::lookups::Lookups;

/// A step back by less than this mends itself before a stall could come of it.
const LEAST_LEAP: Duration = Duration::from_secs(30);

const FIRST_LOOK: usize = 8;
const SECOND_LOOK: usize = 256;

/// The times that were recorded ahead, and by how many microseconds.
#[derive(Clone, Copy)]
pub struct Leap {
    pub span: Span,
    pub ahead: i64,
}

/// From the start of the runs that follow the last long pause of the watch to their end.
fn last_stretch(lookups: &Lookups) -> Option<Span> {
    let mut runs: BTreeMap<&str, Span> = BTreeMap::new();
    for claim in lookups.claims().iter().filter(|claim| claim.source == Source::Watch) {
        let run = runs.entry(&claim.run).or_insert(Span::instant(claim.time));
        run.to = claim.time;
    }
    // A run that resumes dates its sight back to the end of the one before, so only their ends tell them apart.
    let mut ends: Vec<_> = runs.into_values().map(|run| run.to).collect();
    ends.sort();
    match ends[..] {
        [.., before, last] if last - before > LEAST_LEAP => Some(Span::new(before + LEAST_LEAP, last)),
        _ => None,
    }
}

/// The latest of an object's own timestamps that it must have had when it was seen.
fn written(revision: &Revision) -> Option<Time> {
    let (shape, body) = (revision.shape()?, revision.body.as_ref()?.value());
    let managers = body["metadata"]["managedFields"].as_array().into_iter().flatten();
    let times = managers.filter_map(|entry| entry["time"].as_str()?.parse().ok());
    times.chain(shape.created).chain(shape.stamped()).max()
}

pub fn find_leap(lookups: &Lookups) -> Option<Leap> {
    let span = last_stretch(lookups)?;
    let latest = |limit| {
        lookups.read(|history| history.lives(&LifeFilter { limit: Some(limit), ..LifeFilter::default() }))
    };
    let last_within = |life: &LifeSummary, span| {
        let revisions = lookups.read(|history| history.revisions(&life.uid, Pick::Within { span, limit: 1 }));
        let revision = revisions.into_iter().find(|it| it.source == Source::Watch && !it.relisted)?;
        Some((revision.resource_version.parse::<u64>().ok()?, revision))
    };
    let newest =
        latest(FIRST_LOOK).iter().filter_map(|life| last_within(life, Span::ALL)).max_by_key(|it| it.0)?;
    if newest.1.time >= span.from {
        return None;
    }
    let lives = latest(SECOND_LOOK);
    let is_seen_in = |life: &&LifeSummary| life.seen.max(life.gone).is_some_and(|seen| span.contains(seen));
    let samples: Vec<_> = lives
        .iter()
        .filter(is_seen_in)
        .take(FIRST_LOOK * 2)
        .filter_map(|life| last_within(life, span))
        .collect();
    // After a restore versions fall too, but then the objects' own timestamps keep up with the clock.
    let prompt = samples.iter().filter(|(_, it)| it.is_prompt());
    let least = prompt
        .filter_map(|(_, it)| Some(it.time - written(it)?))
        .min()
        .filter(|least| *least > LEAST_LEAP)?;
    // Timestamps have whole seconds.
    let ahead = (least - Duration::from_secs(1)).max(span.to - newest.1.time).as_micros() as i64;
    samples.iter().all(|(version, _)| *version < newest.0).then_some(Leap { span, ahead })
}
