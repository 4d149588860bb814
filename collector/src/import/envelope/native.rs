//! The API server's own events and webhook batches, also as OpenShift forwards them.

use kinquest_model::Omission;

use super::columns;
use super::definition::Envelope;
use crate::audit::{AuditError, Entry, Event};
use crate::import::fields::Fields;
use crate::import::format::Format;
use crate::import::phrases::Skip;
use crate::import::reading::Reading;
use crate::import::wrapping::Wrapping;

pub const WEBHOOK: Format = Format::envelope("webhook", "audit webhook batches");
pub const OPENSHIFT: Format = Format::envelope("openshift", "OpenShift audit log");

pub const ENVELOPE: Envelope = Envelope {
    object: open,
    lists: &["/items"],
    first_keys: &["annotations", "auditID", "level"],
    ..Envelope::NONE
};

fn open(fields: &Fields, wrapping: Wrapping, reading: &mut Reading) -> bool {
    if fields.text("apiVersion").is_some_and(|it| it.starts_with("audit.k8s.io/"))
        && let Some(items) = fields.list("items")
    {
        let wrapping = wrapping.within(WEBHOOK, None);
        items.into_iter().for_each(|item| reading.open(item, wrapping));
        return true;
    }
    let has_user = fields.get("user").is_some_and(|user| user.get().starts_with('{'));
    if !fields.has("verb") || !has_user || !fields.has_any(&["auditID", "requestURI"]) {
        return false;
    }
    let mut wrapping = wrapping;
    if fields.has_any(&["k8s_audit_level", "openshift_audit_level", "openshift"]) {
        wrapping = wrapping.within(OPENSHIFT, None);
        if fields.object("openshift").text("cluster_id").is_some_and(|id| !reading.is_wanted(&id, "")) {
            return true;
        }
    }
    match Event::parse(fields.json) {
        Ok(event) => accept(event, wrapping, reading),
        // Some pipelines turn lists into scalars, and absent fields into nulls.
        Err(_) => columns::accept(
            fields.to_map(),
            columns::Fidelity::Whole,
            wrapping.within(Format::Shipper, None),
            reading,
        ),
    }
    true
}

pub fn accept(event: Event, wrapping: Wrapping, reading: &mut Reading) {
    reading
        .entry(event.into_entry(wrapping.time).map_err(Skip::from), wrapping.format.unwrap_or(Format::Audit));
}

/// An event that was cut inside a body, by CloudWatch or a spreadsheet, still says who did what, and
/// the envelope says roughly when.
pub fn salvage(cut: &str, wrapping: Wrapping, reading: &mut Reading) {
    let before = |key: &str| {
        let head = format!("{}}}", cut[..cut.find(key)?].trim_end().strip_suffix(',')?);
        Event::parse(&head).and_then(|event| event.into_entry(wrapping.time)).ok()
    };
    let keys = [
        "\"annotations\":{\"authorization",
        "\"requestReceivedTimestamp\":",
        "\"responseObject\":",
        "\"requestObject\":",
    ];
    let entry = keys.into_iter().find_map(before).map(|mut entry| {
        if let Entry::Request(request) = &mut entry
            && request.response_body.is_none()
            && !request.omissions.contains(&Omission::Bodies)
        {
            request.omissions.insert(0, Omission::Bodies);
        }
        entry
    });
    reading.entry(entry.ok_or(AuditError::CutOff.into()), wrapping.format.unwrap_or(Format::Audit));
}
