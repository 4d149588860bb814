//! Folds the sources' claims into what was seen when, and derives the gaps.

mod unlisted;

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

use kinquest_model::answer::Gap;
use kinquest_model::{Claim, Coverage, GroupResource, ObjectKey, Scope, Source, Span, Time};

use crate::memo::Memo;

/// An audit log covers only up to its last record, so this much silence between two files, or at either
/// end, is no gap.
const AUDIT_SILENCE: Duration = Duration::from_secs(10);

/// How far apart the neighbours of a damaged line can be in a quiet log. A longer hole is an outage.
const DAMAGED_LINE: Duration = Duration::from_secs(15 * 60);

/// What a watch misses between two claims that follow each other at once.
const WATCH_SEAM: Duration = Duration::from_millis(1);

/// A new resource that takes longer than this to be watched has a problem.
const SETTLING: Duration = Duration::from_secs(30);

#[derive(Clone, Debug)]
enum Stance {
    Sees,
    Blind(String),
    Ended,
}

#[derive(Clone, Debug)]
struct Stretch {
    source: Source,
    scope: Scope,
    span: Span,
    stance: Stance,
}

#[derive(Default)]
pub struct Sight {
    stretches: Vec<Stretch>,
    /// From the first claim to the last, for each source.
    extents: BTreeMap<Source, Span>,
    /// When each source was running.
    runs: BTreeMap<Source, Vec<Span>>,
    seen: Memo<(Source, GroupResource, String), Rc<[Span]>>,
    last_relist: OnceCell<Option<Time>>,
}

/// A resource with no name stands for its whole group.
fn shown(resource: &GroupResource) -> String {
    if resource.resource.is_empty() { format!("*.{}", resource.group) } else { resource.to_string() }
}

fn tolerance(source: Source) -> Duration {
    if source == Source::Audit { AUDIT_SILENCE } else { WATCH_SEAM }
}

fn joined(mut spans: Vec<Span>, tolerance: Duration) -> Vec<Span> {
    spans.sort();
    let mut joined: Vec<Span> = Vec::new();
    for span in spans {
        match joined.last_mut() {
            Some(last) if span.from <= last.to + tolerance => last.to = last.to.max(span.to),
            _ => joined.push(span),
        }
    }
    joined
}

/// The parts of `whole` that the ordered `parts` leave out.
pub fn holes(whole: Span, parts: &[Span], tolerance: Duration) -> Vec<Span> {
    let (mut holes, mut from) = (Vec::new(), whole.from);
    for part in parts.iter().filter(|part| part.overlaps(whole)) {
        holes.push(Span::new(from, part.from));
        from = from.max(part.to);
    }
    holes.push(Span::new(from, whole.to));
    holes.retain(|hole| hole.length() > tolerance);
    holes
}

impl Sight {
    /// `claims` are in order of time. Nothing outside `known` counts.
    pub fn new(claims: &[Coverage], skew: i64, known: Span) -> Sight {
        let mut by_run: BTreeMap<(Source, &str), Vec<&Coverage>> = BTreeMap::new();
        claims.iter().for_each(|claim| by_run.entry((claim.source, &claim.run)).or_default().push(claim));
        let mut sight = Sight::default();
        for ((source, _), run) in by_run {
            let shift = if matches!(source, Source::Watch | Source::Witness) { -skew } else { 0 };
            let clip = |from: Time, to: Time| {
                let span = Span::new(from.shifted(shift).max(known.from), to.shifted(shift).min(known.to));
                (span.from <= span.to).then_some(span)
            };
            let end = run.last().map_or(Time::MIN, |last| last.time);
            let mut next_claim: BTreeMap<&Scope, Time> = BTreeMap::new();
            // A dump that holds no scope whole has only a heartbeat.
            let mut running = Vec::from_iter(clip(end, end));
            for coverage in run.iter().rev() {
                let (scope, stance) = match &coverage.claim {
                    Claim::Sees { scope } => (scope, Stance::Sees),
                    Claim::Blind { scope, reason } => (scope, Stance::Blind(reason.clone())),
                    Claim::Ended { scope } => (scope, Stance::Ended),
                    Claim::Heartbeat => continue,
                };
                let until = next_claim.insert(scope, coverage.time).unwrap_or(end);
                let Some(span) = clip(coverage.time, until) else { continue };
                running.push(span);
                sight.stretches.push(Stretch { source, scope: scope.clone(), span, stance });
            }
            sight.runs.entry(source).or_default().extend(running);
        }
        for (source, runs) in &mut sight.runs {
            *runs = joined(std::mem::take(runs), tolerance(*source));
            if let (Some(first), Some(last)) = (runs.first(), runs.last()) {
                sight.extents.insert(*source, Span::new(first.from, last.to));
            }
        }
        sight
    }

    pub fn extents(&self) -> &BTreeMap<Source, Span> {
        &self.extents
    }

    /// From the first thing that any source but a controller's log saw to the last.
    pub fn extent(&self) -> Option<Span> {
        let spans =
            || self.extents.iter().filter(|(source, _)| **source != Source::Logs).map(|(_, span)| span);
        Some(Span::new(spans().map(|span| span.from).min()?, spans().map(|span| span.to).max()?))
    }

    fn about<'a>(&'a self, source: Source, key: &'a ObjectKey) -> impl Iterator<Item = &'a Stretch> {
        self.stretches.iter().filter(move |stretch| stretch.source == source && stretch.scope.includes(key))
    }

    /// When a source saw every change to objects of this key's resource and namespace, in order.
    pub fn seen(&self, source: Source, key: &ObjectKey) -> Rc<[Span]> {
        self.seen.get(&(source, key.resource.clone(), key.namespace.clone()), || {
            let sees = self.about(source, key).filter(|stretch| matches!(stretch.stance, Stance::Sees));
            let mut spans = joined(sees.map(|stretch| stretch.span).collect(), WATCH_SEAM);
            spans.dedup_by(|next, kept| {
                let between = Span::new(kept.to, next.from);
                let is_silence =
                    between.length() <= tolerance(source) && !self.is_blind(source, key, between);
                kept.to = if is_silence { next.to } else { kept.to };
                is_silence
            });
            spans.into()
        })
    }

    /// As [`Sight::seen`] for the audit log, but across the holes that single damaged lines leave in a file.
    pub fn followed(&self, key: &ObjectKey) -> Vec<Span> {
        let runs = self.runs.get(&Source::Audit).map_or(&[][..], Vec::as_slice);
        let mut spans = self.seen(Source::Audit, key).to_vec();
        spans.dedup_by(|next, kept| {
            let is_damage = next.from - kept.to <= DAMAGED_LINE
                && runs.iter().any(|run| run.contains(kept.to) && run.contains(next.from));
            kept.to = if is_damage { next.to } else { kept.to };
            is_damage
        });
        spans
    }

    fn is_blind(&self, source: Source, key: &ObjectKey, span: Span) -> bool {
        self.about(source, key).any(|it| {
            matches!(it.stance, Stance::Blind(_)) && it.span.from < span.to && span.from < it.span.to
        })
    }

    /// Whether one run saw all of a span, and none was blind in it.
    pub fn is_unbroken(&self, source: Source, key: &ObjectKey, span: Span) -> bool {
        let sees = |it: &Stretch| {
            matches!(it.stance, Stance::Sees) && it.span.from <= span.from && span.to <= it.span.to
        };
        self.about(source, key).any(sees) && !self.is_blind(source, key, span)
    }

    /// Whether a source was blind in a span, and no other run of it saw what it missed.
    pub fn has_gap(&self, source: Source, key: &ObjectKey, span: Span) -> bool {
        let unseen = holes(span, &self.seen(source, key), Duration::ZERO);
        unseen.into_iter().any(|hole| self.is_blind(source, key, hole))
    }

    /// The end of the watch's last gap in anything that it had seen before, other than Events. Only the list
    /// after such a gap can find that etcd was restored.
    pub fn last_relist(&self) -> Option<Time> {
        *self.last_relist.get_or_init(|| {
            let resumed = |it: &Stretch| {
                let Scope { resource, namespace } = it.scope.clone();
                let key = ObjectKey::new(resource.unwrap_or_default(), &namespace.unwrap_or_default(), "");
                let seen = self.seen(Source::Watch, &key);
                let after = seen.iter().skip(1).find(|seen| seen.from > it.span.from)?;
                (seen[0].from <= it.span.from && !key.resource.is("events")).then_some(after.from)
            };
            let watch = self.stretches.iter().filter(|it| it.source == Source::Watch);
            watch.filter(|it| matches!(it.stance, Stance::Blind(_))).filter_map(resumed).max()
        })
    }

    pub fn covers(&self, source: Source, key: &ObjectKey, span: Span) -> bool {
        let margin = if source == Source::Audit { AUDIT_SILENCE } else { Duration::ZERO };
        let is_silence = |edge: Span| {
            edge.length().is_zero() || (edge.length() <= margin && !self.is_blind(source, key, edge))
        };
        self.seen(source, key).iter().any(|seen| {
            is_silence(Span::new(span.from, seen.from)) && is_silence(Span::new(seen.to, span.to))
        })
    }

    /// Whether the watch saw anything for longer than this at a stretch.
    pub fn has_watched(&self, length: Duration) -> bool {
        self.stretches.iter().any(|it| {
            it.source == Source::Watch && matches!(it.stance, Stance::Sees) && it.span.length() > length
        })
    }

    /// Why the watch last could not see this key's resource, if it said.
    pub fn blindness(&self, key: &ObjectKey) -> Option<&str> {
        let watch = self.stretches.iter().filter(|it| it.source == Source::Watch && it.scope.includes(key));
        let blind = watch.filter_map(|stretch| match &stretch.stance {
            Stance::Blind(reason) => {
                Some((stretch.span.to, stretch.scope.resource.is_some(), reason.as_str()))
            }
            _ => None,
        });
        blind.max().map(|(.., reason)| reason)
    }

    /// How many resources a source has seen; `None` where its claims name none.
    pub fn resource_count(&self, source: Source) -> Option<u64> {
        let sees =
            self.stretches.iter().filter(|it| it.source == source && matches!(it.stance, Stance::Sees));
        let resources: BTreeSet<_> = sees.filter_map(|stretch| stretch.scope.resource.as_ref()).collect();
        (!resources.is_empty()).then_some(resources.len() as u64)
    }

    /// The first moments of each resource that came to be served while the watch ran, and was soon seen.
    pub fn beginnings(&self) -> Vec<(&GroupResource, Span)> {
        let watch = || self.stretches.iter().filter(|it| it.source == Source::Watch);
        let sees = |it: &Stretch| matches!(it.stance, Stance::Sees);
        let began = watch().filter(|it| sees(it)).map(|it| it.span.from).min().unwrap_or(Time::MAX);
        let mut by_scope: BTreeMap<&Scope, Vec<&Stretch>> = BTreeMap::new();
        watch().for_each(|it| by_scope.entry(&it.scope).or_default().push(it));
        let mut beginnings = Vec::new();
        for (scope, mut own) in by_scope {
            own.sort_by_key(|it| it.span);
            for served in own.split(|it| matches!(it.stance, Stance::Ended)) {
                let Some(first) = served.first().filter(|it| !sees(it) && it.span.from > began) else {
                    continue;
                };
                let span = Span::new(first.span.from, first.span.from + SETTLING);
                let is_soon_seen = served.iter().any(|it| sees(it) && span.contains(it.span.from));
                beginnings.extend(scope.resource.as_ref().filter(|_| is_soon_seen).map(|it| (it, span)));
            }
        }
        beginnings
    }

    /// The gaps that overlap a span, for the given keys or else for everything.
    pub fn gaps(&self, span: Span, keys: Option<&[&ObjectKey]>) -> Vec<Gap> {
        let mut gaps = self.gaps_between_runs();
        let misses = |stretch: &Stretch, key: &ObjectKey| {
            let seen = self.seen(stretch.source, key);
            stretch.scope.includes(key)
                && (seen.is_empty() || !holes(stretch.span, &seen, WATCH_SEAM).is_empty())
        };
        for stretch in self.stretches.iter().filter(|stretch| stretch.span.overlaps(span)) {
            let Stance::Blind(reason) = &stretch.stance else { continue };
            if keys.is_some_and(|keys| !keys.iter().any(|key| misses(stretch, key))) {
                continue;
            }
            let Scope { resource, namespace } = &stretch.scope;
            let key =
                ObjectKey::new(resource.clone().unwrap_or_default(), namespace.as_deref().unwrap_or(""), "");
            let seen = self.seen(stretch.source, &key);
            let mut unseen = holes(stretch.span, &seen, WATCH_SEAM);
            // A snapshot lasts no time, and what it could not list is a gap all the same.
            if stretch.span.length() <= WATCH_SEAM && seen.is_empty() {
                unseen.push(stretch.span);
            }
            gaps.extend(unseen.into_iter().map(|hole| Gap {
                source: stretch.source,
                from: hole.from,
                to: hole.to,
                resource: resource.as_ref().map(shown),
                namespace: namespace.clone(),
                reason: reason.clone(),
            }));
        }
        gaps.retain(|gap| Span::new(gap.from, gap.to).overlaps(span));
        gaps.sort_by(|a, b| {
            (a.from, a.source, &a.resource, &a.namespace).cmp(&(b.from, b.source, &b.resource, &b.namespace))
        });
        gaps.dedup();
        gaps
    }

    /// A source that was on for part of the record is missed for the rest of it. The watch is not missed
    /// before it began, where an imported log only adds to what is known.
    fn gaps_between_runs(&self) -> Vec<Gap> {
        let mut gaps = Vec::new();
        for (&source, &extent) in &self.extents {
            let watch = self.extents.get(&Source::Watch).copied().unwrap_or(extent);
            let with_watch = Span::new(extent.from.min(watch.from), extent.to.max(watch.to));
            let (whole, tolerance, reason) = match source {
                Source::Watch => (extent, WATCH_SEAM, "the collector was not running"),
                Source::Audit => (with_watch, AUDIT_SILENCE, "none was followed or imported"),
                Source::Witness => {
                    (Span::new(extent.from, with_watch.to), AUDIT_SILENCE, "the witness was not running")
                }
                Source::Dump | Source::Logs => continue,
            };
            let runs = &self.runs[&source];
            let mut missed = holes(whole, runs, tolerance);
            if source == Source::Witness {
                missed.extend(holes(extent, runs, WATCH_SEAM));
                missed = joined(missed, Duration::ZERO);
            }
            gaps.extend(missed.into_iter().map(|hole| Gap {
                source,
                from: hole.from,
                to: hole.to,
                resource: None,
                namespace: None,
                reason: reason.to_owned(),
            }));
        }
        gaps
    }
}
