//! The record on the API server's clock, and what it can vouch for.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use kinquest_model::answer::{Clock, Covered};
use kinquest_model::{
    Coverage, GroupResource, LifeFilter, LifeSummary, Limit, ObjectKey, Pick, Request, RequestFilter,
    Revision, Source, Span, Time, WRITE_VERBS,
};

use super::clocks::{CLOCK_TOLERANCE, Clocks, PROMPT_DELIVERY, SECOND, SLOW_DELIVERY, USUAL_DELIVERY};
use super::kinds::Kinds;
use super::lacks::{Lack, Lacks};
use super::lookups::Lookups;
use super::newcomers::drop_idle_beginnings;
use super::requests::Reading;
use super::restores::Rollback;
use super::sight::{Sight, holes};
use crate::memo::Memo;

/// The most that one lookup follows: dependents of one owner, contents of one Namespace, requests.
pub const MAX_RELATIVES: usize = 2_000;

pub type Requests = Rc<[Rc<Request>]>;

pub struct Chronicle {
    pub lookups: Rc<Lookups>,
    pub clocks: Rc<Clocks>,
    /// Microseconds to take off the collector's times.
    pub skew: i64,
    summaries: Memo<LifeFilter, Rc<[LifeSummary]>>,
    requests: Memo<RequestFilter, Requests>,
    audited: Memo<(Source, GroupResource), bool>,
    sight: OnceCell<Sight>,
    /// With what was seen before the horizon.
    former_sight: OnceCell<Sight>,
    horizon: OnceCell<Time>,
    lacks: Lacks,
    /// By UID.
    rollbacks: RefCell<HashMap<String, Rollback>>,
}

impl Chronicle {
    pub fn new(lookups: Rc<Lookups>, clocks: Rc<Clocks>, skew: i64) -> Chronicle {
        Chronicle {
            rollbacks: RefCell::default(),
            former_sight: OnceCell::new(),
            horizon: OnceCell::new(),
            lacks: Lacks::new(lookups.clone()),
            lookups,
            clocks,
            skew,
            summaries: Memo::default(),
            requests: Memo::default(),
            audited: Memo::default(),
            sight: OnceCell::default(),
        }
    }

    pub fn kinds(&self) -> &Kinds {
        self.lookups.kinds()
    }

    pub fn has_source(&self, source: Source) -> bool {
        self.lookups.has_source(source)
    }

    /// How far a recorded time may be from the corrected one, whole-second timestamps included.
    pub fn skew_margin(&self) -> Duration {
        SECOND + Duration::from_micros(self.skew.unsigned_abs())
    }

    /// How long after the watch seems to have shown it a change may have been made, since no two clocks agree.
    pub fn slack(&self, seen: Time) -> Duration {
        let slack = |least: i64, margin| (seen + margin).shifted(self.skew - least) - seen;
        self.clocks.estimate(seen).map_or(SECOND, |it| slack(it.least, it.margin).max(CLOCK_TOLERANCE))
    }

    /// Whether a change that the watch showed promptly at `seen` can have been made while a request ran.
    pub fn could_show(&self, request: &Request, seen: Time) -> bool {
        let span = request.possible_span();
        if request.source == Source::Witness {
            // Both times are the collector's.
            return request.received <= seen && seen - request.received <= SLOW_DELIVERY;
        }
        // The part of a skew that is left uncorrected makes the watch seem slower.
        let ahead = self.clocks.estimate(seen).map_or(0, |it| (it.least - self.skew).max(0));
        let delay = seen.shifted(-ahead) - span.to;
        let is_busy = || {
            let longest = self
                .clocks
                .longest_delay(seen)
                .map_or(Duration::ZERO, |it| seen.shifted(it - self.skew - ahead) - seen);
            longest > USUAL_DELIVERY && delay <= longest * 2
        };
        span.from <= seen + self.slack(seen)
            && (delay <= PROMPT_DELIVERY || (delay <= SLOW_DELIVERY * 4 && is_busy()))
    }

    /// Why a source may lack a request that changed this key's object in a span.
    pub fn lack(&self, source: Source, key: &ObjectKey, span: Span) -> Option<Lack> {
        if span.from >= self.horizon() {
            return self.lacks.of(self.sight(), source, key, span);
        }
        // Retention keeps the requests that a verdict rests on, though it drops the claims of runs that are over.
        let sight = self.former_sight.get_or_init(|| self.sight_since(Time::MIN));
        let is_claimed = sight.seen(source, key).iter().any(|seen| seen.overlaps(span));
        self.lacks.of(sight, source, key, span).filter(|_| is_claimed)
    }

    pub fn summaries(&self, filter: &LifeFilter) -> Rc<[LifeSummary]> {
        self.summaries.get(filter, || {
            let found = self.lookups.read(|history| history.lives(filter));
            found.into_iter().filter(|life| life.born <= self.lookups.at).collect()
        })
    }

    /// Revisions on the API server's clock, up to [`Lookups::at`].
    pub fn revisions(&self, uid: &str, pick: Pick) -> Vec<Revision> {
        let skew = self.skew;
        let pick = match pick {
            Pick::At(time) => Pick::At(time.min(self.lookups.at).shifted(skew)),
            Pick::Within { span, limit } => {
                let span = Span::new(
                    span.from.shifted(skew.min(0)),
                    span.to.min(self.lookups.at).shifted(skew.max(0)),
                );
                Pick::Within { span, limit }
            }
            Pick::Turns | Pick::Watched { .. } => pick,
        };
        let replayed = self.rollbacks.borrow().get(uid).map(|rollback| rollback.pick(pick));
        let mut revisions =
            replayed.unwrap_or_else(|| self.lookups.read(|history| history.revisions(uid, pick)));
        // What a new list found is prompt only where a reply dates it, by the API server's own clock.
        let is_the_collectors =
            |it: &Revision| it.source == Source::Watch && !(it.relisted && it.is_prompt());
        for revision in revisions.iter_mut().filter(|it| is_the_collectors(it)) {
            // How far a clock had leapt is known only to the second.
            let has_leapt = self.clocks.steady(revision.time) != revision.time;
            revision.time = self.corrected(revision.time);
            revision.since = revision
                .since
                .map(|since| self.corrected(since))
                .or(has_leapt.then(|| revision.time - SLOW_DELIVERY));
        }
        revisions
    }

    /// A time of the collector's, on the API server's clock.
    pub fn corrected(&self, time: Time) -> Time {
        self.clocks.steady(time).shifted(-self.skew)
    }

    /// Whether an etcd restore set an object back. If so, its revisions leave out what that undid from here on.
    pub fn follow_restore(&self, uid: &str) -> bool {
        let Some(rollback) = Rollback::of(&self.lookups, uid) else { return false };
        self.rollbacks.borrow_mut().insert(uid.to_owned(), rollback);
        true
    }

    /// When an object was found set back by a restore.
    pub fn restored_at(&self, uid: &str) -> Option<Time> {
        self.rollbacks.borrow().get(uid).map(|rollback| self.corrected(rollback.found))
    }

    /// Requests on the API server's clock, up to [`Lookups::at`], oldest first.
    pub fn requests(&self, filter: RequestFilter) -> Requests {
        if !self.has_source(Source::Audit) && !self.has_source(Source::Witness) {
            return Rc::from([]);
        }
        let filter = RequestFilter { limit: filter.limit.or(Some(Limit::Last(MAX_RELATIVES))), ..filter };
        self.requests.get(&filter, || {
            let wanted = Span::new(filter.span.from, filter.span.to.min(self.lookups.at));
            let skew = if self.has_source(Source::Witness) { self.skew } else { 0 };
            let span = Span::new(wanted.from.shifted(skew.min(0)), wanted.to.shifted(skew.max(0)));
            let mut found =
                self.lookups.read(|history| history.requests(&RequestFilter { span, ..filter.clone() }));
            for request in found.iter_mut().filter(|request| request.source == Source::Witness) {
                request.received = self.corrected(request.received);
                request.completed = self.corrected(request.completed);
            }
            found.sort_by_key(|request| request.received);
            found.into_iter().filter(|request| wanted.contains(request.received)).map(Rc::new).collect()
        })
    }

    /// The requests with one of `verbs` (or any) that name an object and were received in a span.
    pub fn requests_on(&self, key: &ObjectKey, verbs: &'static [&'static str], span: Span) -> Requests {
        self.requests(RequestFilter { verbs, span, ..RequestFilter::on(key) })
    }

    /// The refused ones among [`Chronicle::requests_on`].
    pub fn refusals_on(&self, key: &ObjectKey, verbs: &'static [&'static str], span: Span) -> Requests {
        if self.lookups.refused.get().is_some_and(|keys| !keys.contains(key)) {
            return Rc::from([]);
        }
        self.requests(RequestFilter { verbs, span, failed: Some(true), ..RequestFilter::on(key) })
    }

    pub fn sight(&self) -> &Sight {
        self.sight.get_or_init(|| self.sight_since(self.horizon()))
    }

    fn horizon(&self) -> Time {
        *self.horizon.get_or_init(|| self.lookups.read(|history| history.horizon()).unwrap_or(Time::MIN))
    }

    fn sight_since(&self, from: Time) -> Sight {
        let (claims, known) = (self.lookups.claims(), Span::new(from, self.lookups.at));
        let steady = |claim: &Coverage| match claim.source {
            Source::Watch | Source::Witness => self.clocks.steady(claim.time),
            _ => claim.time,
        };
        if claims.iter().all(|claim| steady(claim) == claim.time) {
            return Sight::new(claims, self.skew, known);
        }
        let mut claims: Vec<_> =
            claims.iter().map(|it| Coverage { time: steady(it), ..it.clone() }).collect();
        claims.sort();
        Sight::new(&claims, self.skew, known)
    }

    pub fn clock(&self) -> Clock {
        self.sight().extent().map_or(Clock::DATED, Clock::over)
    }

    /// The end of the record, or the moment asked about if that is earlier.
    pub fn now(&self) -> Time {
        self.sight().extent().map_or(Time::MIN, |extent| extent.to)
    }

    /// Whether a source of requests is seen to record a resource. One write shows that all write verbs are.
    pub fn records(&self, source: Source, resource: &GroupResource) -> bool {
        self.has_source(source)
            && self.audited.get(&(source, resource.clone()), || {
                let resource = Some(resource.clone());
                let filter = RequestFilter {
                    resource,
                    verbs: &WRITE_VERBS,
                    limit: Some(Limit::Last(4)),
                    ..Default::default()
                };
                self.lookups
                    .read(|history| history.requests(&filter))
                    .iter()
                    .any(|request| request.source == source)
            })
    }

    /// Whether a write to this key in this span would be in the audit log.
    pub fn is_audited(&self, key: &ObjectKey, span: Span) -> bool {
        self.sight().covers(Source::Audit, key, span)
            && self.records(Source::Audit, &key.resource)
            && !matches!(self.lack(Source::Audit, key, span), Some(Lack::Server(_)))
    }

    /// Whether a change to this key in this span would have been seen, by the watch or the audit log.
    pub fn is_observed(&self, key: &ObjectKey, span: Span) -> bool {
        self.sight().covers(Source::Watch, key, span) || self.is_audited(key, span)
    }

    /// What was recorded, as it bears on a span of some objects' history, or of everything.
    pub fn covered(&self, span: Span, keys: Option<&[&ObjectKey]>) -> Covered {
        let mut covered = self.covered_with_every_gap(span, keys);
        if !covered.gaps.is_empty() {
            drop_idle_beginnings(
                &mut covered.gaps,
                self.sight().beginnings(),
                keys,
                (&self.lookups, self.skew),
            );
        }
        covered
    }

    pub fn covered_with_every_gap(&self, span: Span, keys: Option<&[&ObjectKey]>) -> Covered {
        let sight = self.sight();
        let extent = sight.extent();
        // With no watch to make up for it, a line that was lost at any time may have been a deletion.
        let span = if keys.is_none() && !self.has_source(Source::Watch) {
            Span::new(Time::MIN, span.to)
        } else {
            span
        };
        let gaps = sight.gaps(span, keys);
        let period = extent.map(|extent| Span::new(span.from.max(extent.from), span.to.min(extent.to)));
        let has_others = || sight.gaps(Span::ALL, keys).len() > gaps.len();
        Covered {
            period: period.filter(|it| it.from <= it.to && Some(*it) != extent && has_others()),
            unseen: None,
            from: extent.map(|extent| extent.from),
            to: extent.map(|extent| extent.to),
            sources: sight.extents().keys().copied().collect(),
            gaps: [gaps, self.lookups.caveats()].concat(),
        }
    }

    /// Whether a complete list, or a watch, stands for this key's resource and namespace at about a moment.
    pub fn is_listed_at(&self, key: &ObjectKey, at: Time) -> bool {
        let near = Span::instant(at).widened(Duration::from_secs(60));
        [Source::Watch, Source::Dump]
            .iter()
            .any(|source| self.sight().seen(*source, key).iter().any(|seen| seen.overlaps(near)))
    }

    /// envtest runs no controller manager, which would give every Namespace a `default` service account.
    pub fn lacks_controller_manager(&self) -> bool {
        let accounts = GroupResource::named("serviceaccounts");
        let filter = LifeFilter {
            resource: Some(accounts.clone()),
            name: Some("default".to_owned()),
            limit: Some(1),
            ..Default::default()
        };
        let is_watched =
            !self.sight().seen(Source::Watch, &ObjectKey::new(accounts, "default", "")).is_empty();
        is_watched && self.summaries(&filter).is_empty()
    }

    /// The times at which an object of this key could have lived and gone with only the audit log to show it.
    pub fn audited_only(&self, key: &ObjectKey) -> Vec<Span> {
        let Some(&audit) = self.sight().extents().get(&Source::Audit) else { return Vec::new() };
        holes(audit.widened(SECOND), &self.sight().seen(Source::Watch, key), SECOND * 2)
    }
}
