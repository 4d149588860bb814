//! The topics to which a verdict listens, from its footprint.

use std::time::Duration;

use kinquest_model::{
    CURRENT_WITHIN, Judgement, LifeFilter, Limit, Lookup, ObjectKey, Pick, RequestFilter, Revision, Span,
    Time,
};

use super::glimpses::{Glimpse, Glimpses};
use super::topics::{Field, Sort, Topic, Topics, entry};
use crate::error::Result;

/// What one verdict listens to, each topic up to the latest time.
struct Listened {
    topics: Topics,
    /// A lookup that ends after this was cut off by the end of the record, and moves with it.
    open_from: Time,
    /// How far apart two sources may date one revision.
    slack: Duration,
    /// Of all that it read.
    latest: Time,
    /// It read an object whose state is known only from lists and requests, as far as those reach.
    is_unwatched: bool,
}

/// `history` is the one that the judgement was reached on.
pub fn listened(
    name: &ObjectKey,
    judgement: &Judgement,
    history: &Glimpses,
    now: Time,
    reach: Duration,
) -> Result<Topics> {
    let skew = judgement.skews.iter().map(|(_, skew)| skew.unsigned_abs()).max().unwrap_or(0);
    let slack = CURRENT_WITHIN + Duration::from_micros(skew);
    let mut all = Listened {
        topics: Topics::new(),
        open_from: now - slack,
        slack,
        latest: Time::MIN,
        is_unwatched: false,
    };
    let mut has_turns = false;
    for lookup in &judgement.footprint.lookups {
        let found = history.of(lookup)?;
        all.lookup(lookup, &found);
        if matches!(lookup, Lookup::Revisions { pick: Pick::Turns, .. }) && found.key.as_ref() == Some(name) {
            has_turns = true;
            for shape in lookup.find(history)?.revisions.iter().filter_map(Revision::shape) {
                let owners = shape.owners.iter().map(|it| &it.kind);
                let kinds = owners.chain(shape.references.iter().flat_map(|it| &it.kind));
                kinds.for_each(|kind| all.to(Topic::Kind(kind), Time::MAX));
            }
        }
    }
    for lookup in &judgement.footprint.lookups {
        if let Lookup::Revisions { uid, pick: Pick::Turns } = lookup {
            all.topics.remove(&entry(Topic::Turns(uid), Time::MAX).0);
        }
    }
    judgement.skews.iter().for_each(|(moment, skew)| all.to(Topic::Skew(*moment, *skew), Time::MAX));
    all.to(Topic::Served(&name.resource), Time::MAX);
    if judgement.footprint.is_cut {
        all.to(Topic::Anything, Time::MAX);
    }
    let is_unwatched =
        all.is_unwatched || !has_turns || judgement.lives.iter().any(|it| it.object.uid.is_none());
    let (code, until) = entry(Topic::Coverage, if is_unwatched { Time::MAX } else { all.latest + reach });
    all.topics.insert(code, until);
    Ok(all.topics)
}

impl Listened {
    fn to(&mut self, topic: Topic, until: Time) {
        let (code, second) = entry(topic, if until >= self.open_from { Time::MAX } else { until });
        self.topics.entry(code).and_modify(|latest| *latest = second.max(*latest)).or_insert(second);
    }

    fn lookup(&mut self, lookup: &Lookup, found: &Glimpse) {
        match lookup {
            Lookup::Lives(filter) => self.lives(filter),
            Lookup::Revisions { uid, pick } => {
                // A state in the past, as of a Lease, does not change with each renewal. Another source's sighting
                // of it may be dated somewhat later.
                let until = match (pick, found.first_revision) {
                    (Pick::At(time), Some(found)) => found.max(*time),
                    (Pick::Within { span, .. }, _) => span.to,
                    _ => Time::MAX,
                };
                self.to(Topic::Revisions(uid), until + self.slack);
                self.is_unwatched |= *pick == Pick::Turns && !found.is_followed;
            }
            Lookup::Requests(filter) | Lookup::RequestedKeys(filter) if is_sample(filter) => {
                return self.to(Topic::Logged(filter.resource.as_ref()), Time::MAX);
            }
            Lookup::Requests(filter) | Lookup::RequestedKeys(filter) => self.requests(filter, found),
            Lookup::Logs { name, span, .. } => self.to(Topic::Mentions(name), span.to),
        }
        found.uids.iter().for_each(|uid| self.to(Topic::Turns(uid), Time::MAX));
        self.latest = self.latest.max(found.latest);
    }

    fn lives(&mut self, filter: &LifeFilter) {
        let field = match (&filter.uid, &filter.link) {
            (Some(uid), _) => return self.to(Topic::Turns(uid), Time::MAX),
            (None, Some(link)) => Field::Link(link),
            (None, None) => Field::at(&filter.resource, &filter.namespace, &filter.name),
        };
        match filter.deleted.or(filter.terminating) {
            Some(span) => self.to(Topic::Deletions(field), span.to),
            None => self.to(Topic::Lives(field), filter.alive.unwrap_or(Span::ALL).to),
        }
    }

    fn requests(&mut self, filter: &RequestFilter, found: &Glimpse) {
        let field = match (&filter.user, &filter.name) {
            (Some(user), None) => Field::User(user),
            _ => Field::at(&filter.resource, &filter.namespace, &filter.name),
        };
        let sort = match filter.verbs {
            _ if filter.failed == Some(true) => Sort::Failed,
            ["create"] => Sort::Creates,
            ["delete"] | ["deletecollection"] | ["delete", "deletecollection"] => Sort::Deletes,
            _ => Sort::Any,
        };
        if filter.span.to < self.open_from {
            self.latest = self.latest.max(filter.span.to);
        }
        let last = found.last_request.filter(|_| filter.limit == Some(Limit::First(found.requests)));
        self.to(Topic::Requests(field, sort), last.unwrap_or(filter.span.to));
    }
}

/// A few requests of any time, by anyone and to any name, show only whether such requests are logged. That is
/// ambient: were each new one to count, every write would make every verdict stale.
fn is_sample(filter: &RequestFilter) -> bool {
    let is_narrowed = filter.name.is_some() || filter.user.is_some() || filter.namespace.is_some();
    !is_narrowed && filter.failed != Some(true) && filter.span == Span::ALL && filter.limit.is_some()
}
