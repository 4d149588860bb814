//! Native audit events, as the API server writes them to its log and posts them to a webhook.

mod error;
mod event;
#[cfg(test)]
mod tests;
mod uri;

use kinquest_model::redact::Redactor;
use kinquest_model::{Record, Time};
use serde::Deserialize;
use serde_json::value::RawValue;

pub use self::error::AuditError;
pub(crate) use self::event::{Entry, Event, is_possible};
pub(crate) use self::uri::Address;
use crate::oversize;

/// The largest event that is read whole. The API server accepts bodies of 3 MiB, but a reply can be a list.
pub const MAX_RECORD_BYTES: usize = 32 << 20;

#[derive(Debug, Default)]
pub struct Decoded {
    /// Redacted requests. The `RequestReceived` stage gives none, as a later stage repeats it.
    pub records: Vec<Record>,
    /// When the first and the last of the events were logged, those without a record included.
    pub earliest: Option<Time>,
    pub latest: Option<Time>,
    /// The items of an EventList that could not be read.
    pub rejected: u64,
}

#[derive(Deserialize)]
struct EventList<'a> {
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

/// Reads one line of an audit log, or one body that the webhook backend posted.
pub fn decode(json: &[u8], redactor: &Redactor) -> Result<Decoded, AuditError> {
    let text = std::str::from_utf8(json).map_err(|_| AuditError::NotJson)?;
    let event: Event = serde_json::from_str(text)?;
    let mut decoded = Decoded::default();
    if !event.is_list() {
        decoded.add(event.into_entry(None)?, redactor);
        return Ok(decoded);
    }
    for item in serde_json::from_str::<EventList>(text)?.items.unwrap_or_default() {
        match Event::parse(item.get()).and_then(|event| event.into_entry(None)) {
            Ok(entry) => decoded.add(entry, redactor),
            Err(_) => decoded.rejected += 1,
        }
    }
    Ok(decoded)
}

/// Whether text may be an audit event or a part of one. Such text is never kept as a log line,
/// where its bodies would not be redacted.
pub(crate) fn is_hinted_in(text: &str) -> bool {
    [
        "auditID\"",
        "auditID\\",
        "requestObject",
        "responseObject",
        "requestReceivedTimestamp",
        "audit.k8s.io/v1",
    ]
    .iter()
    .any(|hint| text.contains(hint))
}

impl Decoded {
    fn add(&mut self, entry: Entry, redactor: &Redactor) {
        let logged = entry.logged();
        self.earliest = Some(self.earliest.map_or(logged.from, |time| time.min(logged.from)));
        self.latest = self.latest.max(Some(logged.to));
        if let Entry::Request(mut request) = entry {
            if oversize::abridge_request(&mut request) {
                tracing::warn!(resource = %request.key.resource, name = request.key.name, "{}", oversize::WARNING);
            }
            redactor.request(&mut request);
            self.records.push(Record::Request(request));
        }
    }
}
