//! The record on the API server's clock, and what it can vouch for.

use std::cell::OnceCell;
use std::rc::Rc;
use std::time::Duration;

use kinquest_model::answer::{Clock, Covered};
use kinquest_model::{
    GroupResource, LifeFilter, LifeSummary, Limit, ObjectKey, Pick, Request, RequestFilter, Revision, Source,
    Span, Time, WRITE_VERBS,
};

use super::clocks::{Clocks, SECOND, USUAL_DELIVERY};
use super::kinds::Kinds;
use super::lookups::Lookups;
use super::newcomers::drop_idle_beginnings;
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
}

impl Chronicle {
    pub fn new(lookups: Rc<Lookups>, clocks: Rc<Clocks>, skew: i64) -> Chronicle {
        Chronicle {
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

    /// How long the watch may have taken to show a change at about a moment, judging by others then.
    pub fn delivery_near(&self, at: Time) -> Duration {
        let longest = self.clocks.longest_delay(at).and_then(|delay| u64::try_from(delay - self.skew).ok());
        USUAL_DELIVERY.max(Duration::from_micros(longest.unwrap_or(0)))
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
            Pick::Turns => Pick::Turns,
        };
        let mut revisions = self.lookups.read(|history| history.revisions(uid, pick));
        for revision in revisions.iter_mut().filter(|revision| revision.source == Source::Watch) {
            revision.time = revision.time.shifted(-skew);
            revision.since = revision.since.map(|since| since.shifted(-skew));
        }
        revisions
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
                request.received = request.received.shifted(-skew);
                request.completed = request.completed.shifted(-skew);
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
        self.sight.get_or_init(|| {
            let known = Span::new(
                self.lookups.read(|history| history.horizon()).unwrap_or(Time::MIN),
                self.lookups.at,
            );
            Sight::new(self.lookups.claims(), self.skew, known)
        })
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
        self.sight().covers(Source::Audit, key, span) && self.records(Source::Audit, &key.resource)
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
