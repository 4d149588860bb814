//! Finds lives, and builds each one once.

use std::rc::Rc;

use kinquest_model::{GroupResource, Json, LifeFilter, LifeSummary, Link, ObjectKey, Pick, Span, Time};
use serde_json::Value;

use super::life::Life;
use super::recorded::Recorded;
use super::requested::Requested;
use super::unwatched::Unwatched;
use crate::memo::Memo;
use crate::record::{Chronicle, MAX_RELATIVES, filter_of};

/// The most lives of one name that are read; the latest are kept.
pub const MAX_NAMESAKES: usize = 200;

pub struct Lives {
    record: Rc<Chronicle>,
    recorded: Rc<Recorded>,
    unwatched: Rc<Unwatched>,
    requested: Rc<Requested>,
    by_uid: Memo<String, Option<Rc<Life>>>,
    by_name: Memo<ObjectKey, Rc<[Rc<Life>]>>,
    by_filter: Memo<LifeFilter, Vec<Rc<Life>>>,
}

impl Lives {
    pub fn new(
        record: Rc<Chronicle>,
        recorded: Rc<Recorded>,
        unwatched: Rc<Unwatched>,
        requested: Rc<Requested>,
    ) -> Lives {
        let (by_uid, by_name, by_filter) = Default::default();
        Lives { record, recorded, unwatched, requested, by_uid, by_name, by_filter }
    }

    pub fn load(&self, summary: &LifeSummary) -> Option<Rc<Life>> {
        self.by_uid.get(&summary.uid, || {
            let mut life = self.recorded.build(summary)?;
            // A Namespace or a CRD is in no container, so this goes one level deep.
            let container = |resource: &str, name: &str, at| self.named(resource, "", name, at);
            self.unwatched.complete(&mut life, summary, &container);
            Some(Rc::new(life))
        })
    }

    /// The lives that revisions show. Events are left out, and there are at most [`MAX_RELATIVES`].
    pub fn matching(&self, filter: LifeFilter) -> Vec<Rc<Life>> {
        self.by_filter.get(&filter, || self.each_matching(filter.clone()).collect())
    }

    /// The same, each read only when it is reached.
    pub fn each_matching(&self, filter: LifeFilter) -> impl Iterator<Item = Rc<Life>> + use<'_> {
        let summaries = self.summaries(filter);
        (0..summaries.len()).filter_map(move |place| self.load(&summaries[place]))
    }

    /// What the index says of them.
    pub fn summaries(&self, filter: LifeFilter) -> Rc<[LifeSummary]> {
        let filter = LifeFilter {
            without_events: true,
            limit: filter.limit.or(Some(MAX_RELATIVES)),
            // The store's times are uncorrected, and some have whole seconds only.
            alive: filter.alive.map(|span| span.widened(self.record.skew_margin())),
            ..filter
        };
        let (found, back) = (self.record.summaries(&filter), self.brought_back(&filter));
        if back.is_empty() { found } else { found.iter().cloned().chain(back).collect() }
    }

    /// The lives that a filter misses because they had gone, until an etcd restore brought them back.
    fn brought_back(&self, filter: &LifeFilter) -> Vec<LifeSummary> {
        let relisted = filter.alive.or(filter.terminating).and_then(|_| self.record.sight().last_relist());
        let Some(relisted) = relisted else { return Vec::new() };
        let earlier = self.record.summaries(&LifeFilter {
            alive: Some(Span::new(Time::MIN, relisted + self.record.skew_margin())),
            terminating: filter.terminating.map(|_| Span::ALL),
            ..filter.clone()
        });
        let is_missed = |it: &&LifeSummary| {
            it.gone
                .zip(it.seen)
                .is_some_and(|(gone, seen)| seen - gone > self.record.skew_margin() && !filter.admits(it))
        };
        let back = |summary: &LifeSummary| {
            let life = self.load(summary).filter(|life| self.record.restored_at(&life.id).is_some())?;
            let since = LifeSummary { stamped: life.stamped, gone: life.gone_at(), ..summary.clone() };
            filter.admits(&since).then_some(since)
        };
        earlier.iter().filter(is_missed).filter_map(back).collect()
    }

    pub fn life(&self, uid: &str) -> Option<Rc<Life>> {
        self.by_uid.get(uid, || {
            let filter = LifeFilter { uid: Some(uid.to_owned()), ..LifeFilter::default() };
            self.record.summaries(&filter).first().and_then(|found| self.load(found))
        })
    }

    /// The lives of one resource that exist at a moment, in one namespace or in all.
    pub fn existing(&self, resource: &str, namespace: Option<&str>, at: Time) -> Vec<Rc<Life>> {
        let mut lives = self.matching(LifeFilter {
            resource: Some(GroupResource::named(resource)),
            namespace: namespace.map(str::to_owned),
            alive: Some(Span::instant(at)),
            ..LifeFilter::default()
        });
        lives.retain(|life| life.exists_at(at));
        lives
    }

    /// The life that a name had at a moment, or else the last one before it.
    pub fn named(&self, resource: &str, namespace: &str, name: &str, at: Time) -> Option<Rc<Life>> {
        let lives = self.namesakes(&ObjectKey::new(GroupResource::named(resource), namespace, name));
        lives.iter().rfind(|life| life.born <= at).cloned()
    }

    /// Every life of a name, oldest first.
    pub fn namesakes(&self, key: &ObjectKey) -> Rc<[Rc<Life>]> {
        self.by_name.get(key, || {
            let alive =
                (self.record.lookups.at < Time::MAX).then(|| Span::new(Time::MIN, self.record.lookups.at));
            let summaries =
                self.record.summaries(&LifeFilter { alive, limit: Some(MAX_NAMESAKES), ..filter_of(key) });
            let mut lives: Vec<_> = summaries.iter().filter_map(|summary| self.load(summary)).collect();
            // With the list cut short, the requests of the lives left out would pass for lives of their own.
            if summaries.len() < MAX_NAMESAKES {
                lives.extend(self.requested.of(key, &lives).into_iter().map(Rc::new));
            }
            let version = |life: &Life| life.turns.first().map(|turn| turn.revision.position());
            lives.sort_by_cached_key(|life| {
                (life.born.whole_second(), life.until, version(life), life.id.clone())
            });
            lives.into()
        })
    }

    /// The next life of the same name.
    pub fn successor(&self, life: &Life) -> Option<Rc<Life>> {
        self.namesakes(&life.key).iter().skip_while(|other| ***other != *life).nth(1).cloned()
    }

    /// The life of the same name before this one.
    pub fn predecessor(&self, life: &Life) -> Option<Rc<Life>> {
        self.namesakes(&life.key).iter().rev().skip_while(|other| ***other != *life).nth(1).cloned()
    }

    /// The whole object as it was at a moment, which its turns do not keep.
    pub fn body_at(&self, life: &Life, at: Time) -> Value {
        if life.last_turn().is_none_or(|last| last.time() <= at) {
            return life.body().clone();
        }
        let revisions = self.record.revisions(&life.id, Pick::At(at));
        revisions.first().and_then(|it| it.body.as_ref()).map(Json::value).unwrap_or_default()
    }

    /// The latest lives of a resource that ever had a finalizer and existed in a span.
    pub fn holders(
        &self,
        resource: &GroupResource,
        finalizer: &str,
        span: Span,
        limit: usize,
    ) -> Vec<Rc<Life>> {
        let alive = Some(span).filter(|span| *span != Span::ALL);
        self.matching(LifeFilter {
            link: Some(Link::Finalizer(finalizer.to_owned())),
            resource: Some(resource.clone()),
            alive,
            limit: Some(limit),
            ..Default::default()
        })
    }
}
