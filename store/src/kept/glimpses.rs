//! Notes, of what each lookup gave, the little that decides which topics it listens to.

use std::sync::Arc;

use ahash::HashMap;
use kinquest_model::{Change, Found, History, HistoryError, Lookup, ObjectKey, Relay, Source, Time};
use parking_lot::Mutex;

use crate::reader::Reader;

pub struct Glimpse {
    /// Of the lives found.
    pub uids: Vec<String>,
    pub first_revision: Option<Time>,
    /// Of the last revision.
    pub key: Option<ObjectKey>,
    /// The watch saw one of the revisions, or one is the deletion.
    pub is_followed: bool,
    pub requests: usize,
    pub last_request: Option<Time>,
    /// Of all that was found.
    pub latest: Time,
}

impl Glimpse {
    fn of(Found { lives, revisions, requests, .. }: &Found) -> Glimpse {
        let times = lives.iter().flat_map(|life| [life.turned(), life.gone.unwrap_or(life.born)]);
        let times =
            times.chain(revisions.iter().map(|it| it.time)).chain(requests.iter().map(|it| it.received));
        Glimpse {
            uids: lives.iter().map(|life| life.uid.clone()).collect(),
            first_revision: revisions.first().map(|it| it.time),
            key: revisions.last().map(|it| it.key.clone()),
            is_followed: revisions
                .iter()
                .any(|it| it.source == Source::Watch || it.change == Change::Deleted),
            requests: requests.len(),
            last_request: requests.last().map(|it| it.received),
            latest: times.fold(Time::MIN, Time::max),
        }
    }
}

pub struct Glimpses {
    pinned: Reader,
    noted: Mutex<HashMap<Lookup, Arc<Glimpse>>>,
}

impl Glimpses {
    pub fn new(pinned: Reader) -> Glimpses {
        Glimpses { pinned, noted: Mutex::default() }
    }

    pub fn of(&self, lookup: &Lookup) -> Result<Arc<Glimpse>, HistoryError> {
        let noted = self.noted.lock().get(lookup).cloned();
        noted.map_or_else(|| Ok(Arc::new(Glimpse::of(&lookup.find(&self.pinned)?))), Ok)
    }
}

impl Relay for Glimpses {
    fn source(&self) -> &dyn History {
        &self.pinned
    }

    fn find(&self, lookup: Lookup) -> Result<Found, HistoryError> {
        let found = lookup.find(&self.pinned)?;
        self.noted.lock().entry(lookup).or_insert_with(|| Arc::new(Glimpse::of(&found)));
        Ok(found)
    }
}
