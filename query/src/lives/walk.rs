//! Visits every life in a part of the record, in bounded memory.

use std::collections::BTreeSet;
use std::rc::Rc;

use kinquest_model::{LifeFilter, LifeSummary, ObjectKey, RequestFilter, Source, Span, Time};

use super::life::Life;
use super::loader::Lives;
use crate::record::Chronicle;

/// How many stops are visited before what was remembered is dropped.
pub const STRETCH: usize = 256;

/// Where a walk finds lives.
pub enum Stop {
    Recorded(LifeSummary),
    /// A name that requests create or delete, which may have had lives that no revision shows.
    Requested(ObjectKey),
}

impl Stop {
    /// As [`Life::focus`].
    pub fn focus(&self) -> Option<Time> {
        match self {
            Stop::Recorded(summary) => summary.stamped.or(summary.gone),
            Stop::Requested(_) => None,
        }
    }
}

/// Whether a life passes the conditions that the store applies to those that it knows.
fn passes(life: &Life, filter: &LifeFilter) -> bool {
    filter.uid.as_ref().is_none_or(|uid| uid == life.uid())
        && filter
            .name_contains
            .as_ref()
            .is_none_or(|part| life.key.name.to_lowercase().contains(&part.to_lowercase()))
        && filter.alive.is_none_or(|span| span.overlaps(life.span()))
        && filter.deleted.is_none_or(|span| life.deleted().is_some_and(|deleted| span.contains(deleted)))
        && filter.terminating.is_none_or(|span| {
            life.stamped.is_some_and(|stamped| span.overlaps(Span::new(stamped, life.span().to)))
        })
        && filter.link.is_none()
}

pub struct Walk {
    pub record: Rc<Chronicle>,
    pub lives: Rc<Lives>,
}

impl Walk {
    /// A resource at a time, oldest name first, which is how their records lie in the log. The stops of
    /// one name are together, so that its lives are read once.
    pub fn stops<'a>(&'a self, filter: &'a LifeFilter) -> impl Iterator<Item = Stop> + 'a {
        let wanted =
            self.record.kinds().all().filter(|it| filter.resource.as_ref().is_none_or(|only| only == *it));
        wanted.filter(|resource| !(filter.without_events && resource.is("events"))).flat_map(|resource| {
            let filter = LifeFilter { resource: Some(resource.clone()), limit: None, ..filter.clone() };
            let mut requested = self.requested_names(&filter);
            let mut stops: Vec<(Time, Stop)> = Vec::new();
            let summaries = self.record.lookups.read(|history| history.lives(&filter));
            let mut summaries =
                summaries.into_iter().filter(|it| it.born <= self.record.lookups.at).peekable();
            while let Some(first) = summaries.next() {
                let (born, key) = (first.born, first.key.clone());
                let namesakes = std::iter::from_fn(|| summaries.next_if(|next| next.key == key));
                stops.extend([first].into_iter().chain(namesakes).map(|it| (born, Stop::Recorded(it))));
                stops.extend(requested.take(&key).map(|key| (born, Stop::Requested(key))));
            }
            stops.sort_by_key(|(born, _)| *born);
            stops.into_iter().map(|(_, stop)| stop).chain(requested.into_iter().map(Stop::Requested))
        })
    }

    pub fn lives_at(&self, stop: &Stop, filter: &LifeFilter) -> Vec<Rc<Life>> {
        match stop {
            Stop::Recorded(summary) => Vec::from_iter(self.lives.load(summary)),
            Stop::Requested(key) => {
                let is_unrecorded = |life: &Life| life.turns.is_empty() && life.disappearance.is_none();
                self.lives
                    .namesakes(key)
                    .iter()
                    .filter(|it| is_unrecorded(it) && passes(it, filter))
                    .cloned()
                    .collect()
            }
        }
    }

    /// The lives that only requests show, for at most `limit` names.
    pub fn requested_only<'a>(
        &'a self,
        filter: &'a LifeFilter,
        limit: usize,
    ) -> impl Iterator<Item = Rc<Life>> + 'a {
        let names = self.requested_names(filter).into_iter().take(limit);
        names.flat_map(|key| self.lives_at(&Stop::Requested(key), filter))
    }

    fn requested_names(&self, filter: &LifeFilter) -> BTreeSet<ObjectKey> {
        let mut keys: BTreeSet<ObjectKey> = BTreeSet::new();
        let resources = self
            .record
            .kinds()
            .all()
            .filter(|it| filter.resource.as_ref().map_or(!it.is("events"), |only| only == *it));
        for resource in resources.filter(|_| self.record.has_source(Source::Audit) && filter.link.is_none()) {
            let namespace = filter.namespace.clone();
            for span in self.record.audited_only(&ObjectKey::new(
                resource.clone(),
                namespace.as_deref().unwrap_or_default(),
                "",
            )) {
                let span = filter
                    .deleted
                    .map_or(span, |deleted| Span::new(span.from.max(deleted.from), span.to.min(deleted.to)));
                let verbs: &[&str] = if filter.deleted.is_some() && !resource.is("pods") {
                    &["delete"]
                } else {
                    &["create", "delete"]
                };
                let (resource, namespace, name) =
                    (Some(resource.clone()), namespace.clone(), filter.name.clone());
                let requests = RequestFilter {
                    resource,
                    namespace,
                    name,
                    verbs,
                    span,
                    failed: Some(false),
                    ..Default::default()
                };
                keys.extend(self.record.lookups.read(|history| history.requested_keys(&requests)));
            }
        }
        let is_named = |key: &ObjectKey| {
            !key.name.is_empty()
                && filter
                    .name_contains
                    .as_ref()
                    .is_none_or(|it| key.name.to_lowercase().contains(&it.to_lowercase()))
        };
        keys.retain(is_named);
        keys
    }
}
