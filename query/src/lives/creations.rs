//! Finds the request that created a life, and the time in which its name meant that life.

use std::rc::Rc;

use kinquest_model::{
    Change, LifeSummary, Limit, ObjectKey, Pick, Request, RequestFilter, Revision, Source, Span, Time,
};

use super::life::{Asked, Life, LifeId};
use super::managers::could_have_written;
use crate::memo::Memo;
use crate::record::{Chronicle, Lack, Reading, SECOND, SLOWEST_DELIVERY, filter_of, without_twins};

/// Timestamps have whole seconds and most requests state no UID, so the creates tell lives apart.
#[derive(Clone, Copy)]
pub struct Tenure {
    /// It was created within this.
    began: Span,
    /// The next life was created within this.
    succeeded: Span,
}

impl Tenure {
    pub fn may_include(&self, request: Span) -> bool {
        request.to >= self.began.from && request.from <= self.succeeded.to
    }

    /// When its name was created again.
    pub fn end(&self) -> Option<Time> {
        Some(self.succeeded.from).filter(|end| *end < Time::MAX)
    }

    pub fn includes(&self, request: Span) -> bool {
        request.from >= self.began.to && request.to <= self.succeeded.from
    }
}

pub struct Creations {
    record: Rc<Chronicle>,
    found: Memo<LifeId, Option<Rc<Request>>>,
}

/// When the watch showed it being created, where that was prompt.
fn seen_created(life: &Life) -> Option<Time> {
    let first = &life.turns.first()?.revision;
    (first.source == Source::Watch && first.change == Change::Added && first.is_prompt())
        .then_some(first.time)
}

fn second_of(born: Time) -> Span {
    Span::new(born.whole_second(), (born.whole_second() + SECOND).shifted(-1))
}

impl Creations {
    pub fn new(record: Rc<Chronicle>) -> Creations {
        Creations { record, found: Memo::default() }
    }

    /// The request that created a life.
    pub fn of(&self, life: &Life) -> Option<Rc<Request>> {
        self.found.get(&life.id, || life.is_birth_known.then(|| self.find(life))?)
    }

    fn find(&self, life: &Life) -> Option<Rc<Request>> {
        let Some(created) = life.shape().created.map(second_of) else {
            return self
                .creates(&life.key, Span::instant(life.born))
                .into_iter()
                .find(|it| it.received == life.born);
        };
        let all = self.creates(&life.key, created);
        if let Some(own) = all.iter().find(|it| it.reply().is_some_and(|reply| reply.uid == life.id)) {
            return Some(own.clone());
        }
        let is_generated =
            all.is_empty() && life.turns.first()?.body()["metadata"]["generateName"].is_string();
        // Without its reply, a create with `generateName` has no name.
        let nameless = || self.creates(&ObjectKey { name: String::new(), ..life.key.clone() }, created);
        let mut fits = if is_generated { nameless() } else { all.clone() };
        fits.retain(|create| self.could_have_made(life, create));
        let nearest = match life.turns.first()?.revision.change {
            // A list shows the last of the lives that began in one second.
            Change::Listed if life.disappearance.is_none() => fits.last()?,
            _ => fits.iter().min_by_key(|it| (it.completed.micros() - life.born.micros()).abs())?,
        };
        let is_whole =
            || !self.record.lack(nearest.source, &life.key, created).as_ref().is_some_and(Lack::is_known);
        if is_generated {
            return (fits.iter().all(|other| other.sender() == nearest.sender()) && is_whole())
                .then(|| nearest.clone());
        }
        // Each create made one life, so where there are as many of both they are in the same order.
        let reach = Span::new(all[0].received.whole_second(), all.iter().map(|it| it.completed).max()?);
        let creates = if reach.from < created.from || created.to < reach.to {
            self.creates(&life.key, Span::new(reach.from, second_of(reach.to).to))
        } else {
            all
        };
        let namesakes = self.record.summaries(&filter_of(&life.key));
        // One that is known only by its going is dated by that, which says nothing of its place.
        let is_dated = |other: &LifeSummary| other.gone != Some(other.born);
        let mut born: Vec<_> =
            namesakes.iter().filter(|it| is_dated(it) && reach.contains(it.born)).collect();
        // Their times may be by different clocks, but their versions are in order.
        born.sort_by_cached_key(|other| {
            (
                other.born,
                self.record.revisions(&other.uid, Pick::At(Time::MIN)).first().map(Revision::position),
            )
        });
        let is_in_order = creates.windows(2).all(|pair| pair[0].completed <= pair[1].received);
        let is_seen = || seen_created(life).is_some() || is_whole();
        match born.iter().position(|other| other.uid == life.id) {
            Some(place) if born.len() == creates.len() && is_in_order && is_seen() => {
                fits.iter().find(|fit| fit.natural_key() == creates[place].natural_key()).cloned()
            }
            // A create is missing, and may be this life's.
            _ if born.len() > creates.len() => None,
            _ => (fits.iter().all(|other| other.sender() == nearest.sender()) && is_whole())
                .then(|| nearest.clone()),
        }
    }

    fn could_have_made(&self, life: &Life, create: &Request) -> bool {
        let first = life
            .turns
            .first()
            .filter(|turn| turn.revision.change == Change::Added && turn.revision.is_prompt());
        create.is_about(&life.object)
            && seen_created(life).is_none_or(|seen| self.record.could_show(create, seen))
            && first
                .is_none_or(|first| could_have_written(create, &serde_json::Value::Null, first.body(), true))
    }

    /// The creates of a name that overlap a span and may have taken effect. An apply can be one.
    fn creates(&self, key: &ObjectKey, span: Span) -> Vec<Rc<Request>> {
        // Only the witness's times are not the API server's own.
        let margin = if self.record.has_source(Source::Witness) { SECOND * 2 } else { Default::default() };
        let overlaps = |it: &Request| {
            it.span()
                .widened(if it.source == Source::Witness { margin } else { Default::default() })
                .overlaps(span)
        };
        let is_collection = key.name.is_empty();
        let filter = RequestFilter {
            verbs: if is_collection { &["create"] } else { &["create", "patch", "update"] },
            span: Span::new(
                span.from - if is_collection { SECOND * 2 } else { SLOWEST_DELIVERY },
                span.to + margin,
            ),
            limit: is_collection.then_some(Limit::Last(200)),
            ..RequestFilter::on(key)
        };
        let requests = self.record.requests(filter);
        let creates =
            requests.iter().filter(|it| it.is_creation() && it.may_have_taken_effect() && overlaps(it));
        without_twins(creates.cloned().collect(), |it| it)
    }

    /// As far as it bears on requests up to a moment.
    pub fn tenure(&self, life: &Life, until: Time) -> Tenure {
        let began = match (
            self.of(life).filter(|it| it.source == Source::Audit),
            life.shape().created.map(second_of),
        ) {
            (Some(creation), _) => creation.span(),
            (None, Some(second)) => match seen_created(life) {
                Some(seen) => Span::new(second.from, second.to.min(seen + self.record.slack(seen))),
                None => second,
            },
            (None, None) if !life.turns.is_empty() || life.disappearance.is_some() => {
                Span::instant(Time::MIN)
            }
            // A life that only requests show had begun by the first of them.
            (None, None) => match life.asked {
                Some(Asked::Within(span)) => Span::new(span.from.min(life.born), life.born),
                _ => Span::instant(life.born),
            },
        };
        let alive = life.last_turn().map_or(life.born, |it| it.revision.since.unwrap_or(it.time()));
        let filter = RequestFilter {
            verbs: &["create", "patch", "update"],
            subresource: Some(String::new()),
            failed: Some(false),
            span: Span::new(began.to.max(alive.min(until) - SLOWEST_DELIVERY), until),
            ..RequestFilter::on(&life.key)
        };
        let later = self.record.requests(filter);
        // Where its birth is not known, a create before it was first heard of may be its own.
        let after = if life.is_birth_known { began.to } else { life.born };
        let next = later.iter().find(|it| it.is_creation() && it.took_effect() && it.received > after);
        Tenure { began, succeeded: next.map_or(Span::instant(Time::MAX), |next| next.span()) }
    }
}
