//! Remembers what lookups gave at one log position. Each verdict has to make its own, so that they are in its
//! footprint, and neighbours make many of the same.

use ahash::HashMap;
use kinquest_model::{Found, History, HistoryError, Json, Lookup, Relay};
use parking_lot::Mutex;

use crate::reader::Reader;

/// All is forgotten rather than grow past this.
const MOST_BYTES: usize = 8 << 20;
/// About what a lookup or a record takes beside its bodies.
const ITEM_BYTES: usize = 600;

pub struct Recall {
    pinned: Reader,
    known: Mutex<(HashMap<Lookup, Found>, usize)>,
}

impl Recall {
    pub fn new(pinned: Reader) -> Recall {
        Recall { pinned, known: Mutex::default() }
    }
}

impl Relay for Recall {
    fn source(&self) -> &dyn History {
        &self.pinned
    }

    fn find(&self, lookup: Lookup) -> Result<Found, HistoryError> {
        if let Some(found) = self.known.lock().0.get(&lookup) {
            return Ok(found.clone());
        }
        let found = lookup.find(&self.pinned)?;
        let Found { lives, revisions, requests, keys, lines } = &found;
        let bodies = requests.iter().flat_map(|it| [&it.request_body, &it.response_body]);
        let bodies =
            bodies.chain(revisions.iter().map(|it| &it.body)).flatten().map(Json::text).map(str::len);
        let items = 1 + lives.len() + revisions.len() + requests.len() + keys.len() + lines.len();
        let (bytes, mut known) = (bodies.sum::<usize>() + items * ITEM_BYTES, self.known.lock());
        if known.1 + bytes > MOST_BYTES {
            *known = Default::default();
        }
        known.1 += bytes;
        known.0.insert(lookup, found.clone());
        Ok(found)
    }
}
