//! Matches records with footprints. A lookup listens to one topic up to some time, and a record speaks on every
//! topic on which it could change a result. A false match only costs a verdict that comes out the same.

use std::collections::BTreeMap;
use std::time::Duration;

use kinquest_model::{
    CURRENT_WITHIN, Change, Found, GroupResource, History, Judgement, LifeFilter, Limit, Link, Lookup,
    ObjectKey, Pick, Request, RequestFilter, Revision, Source, Span, Time,
};

use crate::error::Result;
use crate::projection::codes::fingerprint;

#[derive(Clone, Copy, Hash)]
pub enum Topic<'a> {
    Revisions(&'a str),
    /// A life began, ended or changed its shape.
    Turns(&'a str),
    /// The same of any life in a field, dated by its birth.
    Lives(Field<'a>),
    /// The same, dated by its deletion.
    Deletions(Field<'a>),
    Requests(Field<'a>, Sort),
    /// A source or a level logs a resource for the first time.
    Logged(Option<&'a GroupResource>),
    Mentions(&'a str),
    Served(&'a GroupResource),
    Kind(&'a str),
    /// Coverage changed, other than by a running source going on.
    Coverage,
    /// The skew at a moment is no longer this.
    Skew(Time, i64),
    Anything,
}

#[derive(Clone, Copy, Hash)]
pub enum Field<'a> {
    Link(&'a Link),
    User(&'a str),
    Address(Option<&'a GroupResource>, Option<&'a str>, Option<&'a str>),
}

#[derive(Clone, Copy, Hash)]
pub enum Sort {
    Any,
    Failed,
    Creates,
    Deletes,
}

impl<'a> Field<'a> {
    /// A name is narrow enough without its resource.
    fn at(
        resource: &'a Option<GroupResource>,
        namespace: &'a Option<String>,
        name: &'a Option<String>,
    ) -> Field<'a> {
        let is_named = name.as_ref().is_some_and(|name| !name.is_empty());
        Field::Address(resource.as_ref().filter(|_| !is_named), namespace.as_deref(), name.as_deref())
    }

    /// Every field that [`Field::at`] gives for a filter that admits a key.
    fn around(key: &'a ObjectKey) -> impl Iterator<Item = Field<'a>> {
        let (resource, name) = (Some(&key.resource), Some(&*key.name));
        let sorts =
            [(None, None), (resource, None), (None, name), (resource.filter(|_| key.name.is_empty()), name)];
        sorts.into_iter().flat_map(|(resource, name)| {
            [None, Some(&*key.namespace)].map(|namespace| Field::Address(resource, namespace, name))
        })
    }
}

/// For each topic's code, a time in seconds from the end of time, which is the commonest and so takes no room.
pub type Topics = BTreeMap<i32, i64>;

fn entry(topic: Topic, time: Time) -> (i32, i64) {
    ((fingerprint(&topic) >> 32) as i32, (time.micros() - Time::MAX.micros()).div_euclid(1_000_000))
}

/// What some records speak on, each topic at the earliest time.
#[derive(Default)]
pub struct Spoken(pub Topics);

impl Spoken {
    pub fn on(&mut self, topic: Topic, time: Time) {
        let (code, second) = entry(topic, time);
        self.0.entry(code).and_modify(|earliest| *earliest = second.min(*earliest)).or_insert(second);
    }

    pub fn request(&mut self, request: &Request) {
        let sorts = [
            Some(Sort::Any),
            request.failed().then_some(Sort::Failed),
            (request.verb == "create").then_some(Sort::Creates),
            request.verb.starts_with("delete").then_some(Sort::Deletes),
        ];
        let users = [&request.user, request.actor()].map(|user| Field::User(&user.username));
        for field in Field::around(&request.key).chain(users) {
            sorts.iter().flatten().for_each(|sort| self.on(Topic::Requests(field, *sort), request.received));
        }
    }

    /// `turns` are all of the life's, which a lookup by link may have found it by.
    pub fn turn(&mut self, revision: &Revision, turns: &[Revision]) {
        let shapes: Vec<_> = turns.iter().chain([revision]).filter_map(Revision::shape).collect();
        let born = shapes.iter().filter_map(|it| it.created).chain(turns.iter().map(|it| it.time));
        let deleted = shapes.iter().filter_map(|it| it.stamped()).chain(turns.last().map(|it| it.time));
        let (born, deleted) = (born.fold(revision.time, Time::min), deleted.fold(revision.time, Time::min));
        let links: Vec<Link> = shapes.iter().flat_map(|shape| shape.links(&revision.key.namespace)).collect();
        for field in Field::around(&revision.key).chain(links.iter().map(Field::Link)) {
            self.on(Topic::Lives(field), born);
            self.on(Topic::Deletions(field), deleted);
        }
        self.on(Topic::Turns(&revision.uid), Time::MIN);
    }

    pub fn touches(&self, listened: &Topics) -> bool {
        listened.iter().any(|(code, until)| self.0.get(code).is_some_and(|second| second <= until))
    }
}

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
    history: &dyn History,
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
    let mut own_lives = 0;
    for lookup in &judgement.footprint.lookups {
        let found = if all.needs_results(lookup) { lookup.find(history)? } else { Found::default() };
        all.lookup(lookup, &found);
        if let (Lookup::Revisions { pick: Pick::Turns, .. }, Some(last)) = (lookup, found.revisions.last()) {
            own_lives += usize::from(last.key == *name);
            let shapes = found.revisions.iter().filter(|it| it.key == *name).filter_map(Revision::shape);
            for shape in shapes {
                let kinds = shape
                    .owners
                    .iter()
                    .map(|it| &it.kind)
                    .chain(shape.references.iter().flat_map(|it| &it.kind));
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
        all.is_unwatched || own_lives == 0 || judgement.lives.iter().any(|it| it.object.uid.is_none());
    let (code, until) = entry(Topic::Coverage, if is_unwatched { Time::MAX } else { all.latest + reach });
    all.topics.insert(code, until);
    Ok(all.topics)
}

impl Listened {
    fn to(&mut self, topic: Topic, until: Time) {
        let (code, second) = entry(topic, if until >= self.open_from { Time::MAX } else { until });
        self.topics.entry(code).and_modify(|latest| *latest = second.max(*latest)).or_insert(second);
    }

    /// The others are costly to repeat, and what they give is no later than their span or their life's last turn.
    fn needs_results(&self, lookup: &Lookup) -> bool {
        match lookup {
            Lookup::Lives(_) | Lookup::Revisions { pick: Pick::Turns | Pick::At(_), .. } => true,
            Lookup::Requests(filter) => filter.span.to >= self.open_from && !is_sample(filter),
            Lookup::Revisions { .. } | Lookup::RequestedKeys(_) | Lookup::Logs { .. } => false,
        }
    }

    fn lookup(&mut self, lookup: &Lookup, found: &Found) {
        match lookup {
            Lookup::Lives(filter) => self.lives(filter),
            Lookup::Revisions { uid, pick } => {
                // A state in the past, as of a Lease, does not change with each renewal. Another source's sighting
                // of it may be dated somewhat later.
                let until = match (pick, found.revisions.first()) {
                    (Pick::At(time), Some(found)) => found.time.max(*time),
                    (Pick::Within { span, .. }, _) => span.to,
                    _ => Time::MAX,
                };
                self.to(Topic::Revisions(uid), until + self.slack);
                let is_followed = |it: &Revision| it.source == Source::Watch || it.change == Change::Deleted;
                self.is_unwatched |= *pick == Pick::Turns && !found.revisions.iter().any(is_followed);
            }
            Lookup::Requests(filter) | Lookup::RequestedKeys(filter) if is_sample(filter) => {
                return self.to(Topic::Logged(filter.resource.as_ref()), Time::MAX);
            }
            Lookup::Requests(filter) | Lookup::RequestedKeys(filter) => {
                self.requests(filter, &found.requests)
            }
            Lookup::Logs { name, span, .. } => self.to(Topic::Mentions(name), span.to),
        }
        found.lives.iter().for_each(|life| self.to(Topic::Turns(&life.uid), Time::MAX));
        let times = found.lives.iter().flat_map(|life| [life.turned(), life.gone.unwrap_or(life.born)]);
        let times = times
            .chain(found.revisions.iter().map(|it| it.time))
            .chain(found.requests.iter().map(|it| it.received));
        self.latest = times.fold(self.latest, Time::max);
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

    fn requests(&mut self, filter: &RequestFilter, found: &[Request]) {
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
        let last = found.last().filter(|_| filter.limit == Some(Limit::First(found.len())));
        self.to(Topic::Requests(field, sort), last.map_or(filter.span.to, |last| last.received));
    }
}

/// A few requests of any time, by anyone and to any name, show only whether such requests are logged. That is
/// ambient: were each new one to count, every write would make every verdict stale.
fn is_sample(filter: &RequestFilter) -> bool {
    let is_narrowed = filter.name.is_some() || filter.user.is_some() || filter.namespace.is_some();
    !is_narrowed && filter.failed != Some(true) && filter.span == Span::ALL && filter.limit.is_some()
}
