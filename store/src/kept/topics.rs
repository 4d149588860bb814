//! Matches records with footprints. A lookup listens to one topic up to some time, and a record speaks on every
//! topic on which it could change a result. A false match only costs a verdict that comes out the same.

use std::collections::BTreeMap;

use kinquest_model::{GroupResource, Link, ObjectKey, Request, Revision, Time};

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
    pub fn at(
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

pub fn entry(topic: Topic, time: Time) -> (i32, i64) {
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
