//! What a verdict rests on: the lookups that it made, and how long it holds with no new record.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use crate::{
    Cluster, Coverage, Discovery, History, HistoryError, Inventory, LifeFilter, LifeSummary, LogLine,
    ObjectKey, Pick, Request, RequestFilter, Revision, Span, Time,
};

/// One call on a [`History`] that selects records. Coverage, discovery and the horizon are ambient: every
/// verdict reads them whole, so no footprint lists them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Lookup {
    Lives(LifeFilter),
    Revisions { uid: String, pick: Pick },
    Requests(RequestFilter),
    RequestedKeys(RequestFilter),
    Logs { namespace: String, name: String, span: Span, limit: usize },
}

/// What a lookup gave, in the field for its sort.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Found {
    pub lives: Vec<LifeSummary>,
    pub revisions: Vec<Revision>,
    pub requests: Vec<Request>,
    pub keys: Vec<ObjectKey>,
    pub lines: Vec<LogLine>,
}

impl Lookup {
    /// The revisions that a life's summary and links add up from.
    pub fn turns(uid: &str) -> Lookup {
        Lookup::Revisions { uid: uid.to_owned(), pick: Pick::Turns }
    }

    pub fn find(&self, history: &dyn History) -> Result<Found, HistoryError> {
        let mut found = Found::default();
        match self {
            Lookup::Lives(filter) => found.lives = history.lives(filter)?,
            Lookup::Revisions { uid, pick } => found.revisions = history.revisions(uid, *pick)?,
            Lookup::Requests(filter) => found.requests = history.requests(filter)?,
            Lookup::RequestedKeys(filter) => found.keys = history.requested_keys(filter)?,
            Lookup::Logs { namespace, name, span, limit } => {
                found.lines = history.logs(namespace, name, *span, *limit)?;
            }
        }
        Ok(found)
    }
}

/// Any history in which these lookups give the same results gives the same verdict.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Footprint {
    /// Each once, in the order in which they were first made: the nearest to the subject come first.
    pub lookups: Vec<Lookup>,
    /// There were more than the bound, so the verdict may rest on anything.
    pub is_cut: bool,
    /// Set where the verdict changes as time passes: when the record reaches this, a deadline may have too.
    pub expires: Option<Time>,
}

/// A history that passes each lookup on to another, and may note, remember or replace what it gives.
pub trait Relay: Send + Sync {
    fn source(&self) -> &dyn History;

    fn find(&self, lookup: Lookup) -> Result<Found, HistoryError> {
        lookup.find(self.source())
    }

    fn claims(&self) -> Result<Vec<Coverage>, HistoryError> {
        self.source().coverage()
    }
}

impl<T: Relay> History for T {
    fn cluster(&self) -> Result<Cluster, HistoryError> {
        self.source().cluster()
    }

    fn inventory(&self) -> Result<Inventory, HistoryError> {
        self.source().inventory()
    }

    fn resources(&self) -> Result<Vec<Discovery>, HistoryError> {
        self.source().resources()
    }

    fn coverage(&self) -> Result<Vec<Coverage>, HistoryError> {
        self.claims()
    }

    fn horizon(&self) -> Result<Option<Time>, HistoryError> {
        self.source().horizon()
    }

    fn lives(&self, filter: &LifeFilter) -> Result<Vec<LifeSummary>, HistoryError> {
        Ok(self.find(Lookup::Lives(filter.clone()))?.lives)
    }

    fn revisions(&self, uid: &str, pick: Pick) -> Result<Vec<Revision>, HistoryError> {
        Ok(self.find(Lookup::Revisions { uid: uid.to_owned(), pick })?.revisions)
    }

    fn requests(&self, filter: &RequestFilter) -> Result<Vec<Request>, HistoryError> {
        Ok(self.find(Lookup::Requests(filter.clone()))?.requests)
    }

    fn requested_keys(&self, filter: &RequestFilter) -> Result<Vec<ObjectKey>, HistoryError> {
        Ok(self.find(Lookup::RequestedKeys(filter.clone()))?.keys)
    }

    fn logs(
        &self,
        namespace: &str,
        name: &str,
        span: Span,
        limit: usize,
    ) -> Result<Vec<LogLine>, HistoryError> {
        let (namespace, name) = (namespace.to_owned(), name.to_owned());
        Ok(self.find(Lookup::Logs { namespace, name, span, limit })?.lines)
    }
}

/// Notes the footprint of whatever is asked through it. Give it a history that is already pinned.
pub struct Tracer {
    source: Arc<dyn History>,
    bound: usize,
    /// Each with its place in the order; one more than the bound shows that it was passed.
    lookups: Mutex<HashMap<Lookup, usize>>,
}

impl Tracer {
    /// Ample for the largest family that `why` examines.
    pub const BOUND: usize = 50_000;

    pub fn new(source: Arc<dyn History>) -> Arc<Tracer> {
        Tracer::bounded(source, Tracer::BOUND)
    }

    pub fn bounded(source: Arc<dyn History>, bound: usize) -> Arc<Tracer> {
        Arc::new(Tracer { source, bound, lookups: Mutex::default() })
    }

    /// What has been noted since this was last called.
    pub fn take(&self) -> Footprint {
        let noted = std::mem::take(&mut *self.lookups.lock().unwrap_or_else(PoisonError::into_inner));
        let mut noted = Vec::from_iter(noted);
        noted.sort_unstable_by_key(|(_, place)| *place);
        let is_cut = noted.len() > self.bound;
        let lookups = noted.into_iter().take(self.bound).map(|(lookup, _)| lookup).collect();
        Footprint { lookups, is_cut, expires: None }
    }
}

impl Relay for Tracer {
    fn source(&self) -> &dyn History {
        &*self.source
    }

    fn find(&self, lookup: Lookup) -> Result<Found, HistoryError> {
        let found = lookup.find(&*self.source);
        let mut lookups = self.lookups.lock().unwrap_or_else(PoisonError::into_inner);
        let place = lookups.len();
        if place <= self.bound {
            lookups.entry(lookup).or_insert(place);
        }
        found
    }
}
