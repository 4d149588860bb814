//! Elasticsearch and OpenSearch: search replies, and single hits.

use super::columns::{self, Fidelity};
use super::definition::Envelope;
use super::eks;
use super::labels::{TIMES, is_a_controllers};
use crate::import::fields::Fields;
use crate::import::format::Format;
use crate::import::reading::Reading;
use crate::import::wrapping::Wrapping;

pub const FORMAT: Format = Format::envelope("elastic", "Elasticsearch");

pub const ENVELOPE: Envelope =
    Envelope { object: open, lists: &["/hits/hits"], telling_columns: &["event.original"], ..Envelope::NONE };

fn open(fields: &Fields, wrapping: Wrapping, reading: &mut Reading) -> bool {
    if is_a_controllers(fields) {
        return false;
    }
    let wrapping = wrapping.within(FORMAT, fields.time(&TIMES));
    if let Some(inner) = fields.get("_source").or_else(|| fields.object("hits").get("hits")) {
        reading.open(inner, wrapping);
        return true;
    }
    let aws = fields.object("aws");
    let original = fields.object("event").get("original").or_else(|| fields.get("event.original"));
    let indexed = fields.object("kubernetes").get("audit").or_else(|| aws.object("eks").get("audit"));
    match (original, indexed) {
        (None, None) => return false,
        _ if !eks::is_wanted(aws.object("cloudwatch").text("log_group").as_deref(), reading) => {}
        (Some(original), _) => reading.open(original, wrapping),
        (None, Some(indexed)) => {
            columns::accept(Fields::of(indexed).to_map(), Fidelity::Indexed, wrapping, reading)
        }
    }
    true
}
