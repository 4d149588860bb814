//! JSON values, which are offered to each envelope in turn.

use serde_json::value::RawValue;

use crate::audit::Event;
use crate::import::envelope::{ENVELOPES, dump, native};
use crate::import::fields::{Fields, items_of, text_of};
use crate::import::limits;
use crate::import::phrases::Skip;
use crate::import::reading::Reading;
use crate::import::wrapping::{Content, Wrapping};

/// Any JSON value.
pub fn document(json: &str, wrapping: Wrapping, reading: &mut Reading) {
    let result = match json.starts_with('{') {
        true => object(json, wrapping, reading),
        false => serde_json::from_str(json).map(|raw| value(raw, wrapping, reading)),
    };
    if result.is_err() {
        reading.skip(Skip::BadJson);
    }
}

/// Fails, having done nothing, unless `json` is exactly one valid object.
pub fn object(json: &str, wrapping: Wrapping, reading: &mut Reading) -> serde_json::Result<()> {
    // Nearly every line of a large import starts like this, and is parsed only once.
    if json.starts_with(r#"{"kind":"Event","apiVersion":"audit.k8s.io/"#)
        && let Ok(event) = Event::parse(json)
        && !event.is_forwarded()
    {
        native::accept(event, wrapping, reading);
        return Ok(());
    }
    let fields = Fields::parse(json)?;
    let inner = wrapping.deeper();
    if inner.depth > limits::ENVELOPE_DEPTH {
        reading.skip(Skip::TooDeep);
    } else if !ENVELOPES.iter().any(|it| (it.object)(&fields, inner, reading))
        && !log_line(&fields, inner, reading)
    {
        reading.skip(Skip::Document);
    }
    Ok(())
}

/// What an envelope holds: an object, a line of text, or a list of either.
pub fn value(raw: &RawValue, wrapping: Wrapping, reading: &mut Reading) {
    let inner = wrapping.deeper();
    if raw.get().starts_with('{') {
        document(raw.get(), wrapping, reading);
    } else if inner.depth > limits::ENVELOPE_DEPTH {
        reading.skip(Skip::TooDeep);
    } else if let Some(text) = text_of(raw) {
        reading.open(Content::Line(&text), inner);
    } else if let Some(items) = items_of(raw) {
        if wrapping.depth == 0 {
            dump::bare_list(reading);
        }
        items.into_iter().for_each(|item| value(item, inner, reading));
    } else {
        reading.skip(Skip::Document);
    }
}

fn log_line(fields: &Fields, wrapping: Wrapping, reading: &mut Reading) -> bool {
    let is_log = fields.has_any(&["msg", "message"]) || (wrapping.time.is_some() && !reading.has_audit());
    is_log && !crate::audit::is_hinted_in(fields.json) && reading.log_text(fields.json, wrapping)
}
