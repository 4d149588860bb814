//! Remembers what lookups gave at one log position. Each verdict has to make its own, so that they are in its
//! footprint, and neighbours make many of the same.

use kinquest_model::{Found, History, HistoryError, Json, Lookup, Relay};
use parking_lot::Mutex;

use crate::log::Weighed;
use crate::reader::Reader;

const MOST_BYTES: usize = 12 << 20;
/// About what a lookup or a record takes beside its bodies.
const ITEM_BYTES: usize = 600;

pub struct Recall {
    pinned: Reader,
    known: Mutex<Weighed<Lookup, Found>>,
}

impl Recall {
    pub fn new(pinned: Reader) -> Recall {
        Recall { pinned, known: Mutex::new(Weighed::new(MOST_BYTES)) }
    }
}

impl Relay for Recall {
    fn source(&self) -> &dyn History {
        &self.pinned
    }

    fn find(&self, lookup: Lookup) -> Result<Found, HistoryError> {
        if let Some(found) = self.known.lock().get(&lookup) {
            return Ok(found);
        }
        let found = lookup.find(&self.pinned)?;
        let Found { lives, revisions, requests, keys, lines } = &found;
        let bodies = requests.iter().flat_map(|it| [&it.request_body, &it.response_body]);
        let bodies =
            bodies.chain(revisions.iter().map(|it| &it.body)).flatten().map(Json::text).map(str::len);
        let items = 1 + lives.len() + revisions.len() + requests.len() + keys.len() + lines.len();
        self.known.lock().put(lookup, found.clone(), bodies.sum::<usize>() + items * ITEM_BYTES);
        Ok(found)
    }
}
