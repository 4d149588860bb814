use std::borrow::Cow;
use std::collections::HashMap;

use kinquest_model::{Change, Revision, Time, group_of};
use serde_json::Value;
use serde_json::value::RawValue;

use super::column::{columns, known};
use super::{About, Definition, Nature, Outline, revisions};
use crate::filter::Filter;
use crate::queried_store::each;

/// The columns whose values stand in the Event as they are.
const QUOTED: [&str; 6] = ["namespace", "name", "uid", "type", "reason", "reporter"];

pub struct Event {
    revision: Revision,
    body: Value,
}

impl Event {
    /// Its metadata is most of an Event, and no column comes from there.
    fn new(revision: Revision) -> Option<Event> {
        let fields: HashMap<Cow<str>, &RawValue> =
            serde_json::from_str(revision.body.as_ref()?.text()).ok()?;
        let wanted = fields.into_iter().filter(|(name, _)| name != "metadata");
        let body = wanted
            .map(|(name, raw)| (name, serde_json::from_str::<Value>(raw.get()).unwrap_or_default()))
            .collect();
        Some(Event { revision, body })
    }

    /// The first of some fields that is set. The core group and `events.k8s.io` name them differently.
    fn field(&self, pointers: &[&str]) -> Option<&Value> {
        pointers
            .iter()
            .filter_map(|pointer| self.body.pointer(pointer))
            .find(|value| !value.is_null() && *value != "")
    }

    fn text(&self, pointers: &[&str]) -> Option<&str> {
        self.field(pointers)?.as_str()
    }

    fn time(&self, pointers: &[&str]) -> Option<Time> {
        self.text(pointers)?.parse().ok()
    }

    fn subject(&self, field: &str) -> Option<&str> {
        known(self.field(&["/involvedObject", "/regarding"])?.get(field)?.as_str()?)
    }
}

/// Rules out most Events without parsing them. JSON may spell any character as an escape.
fn may_pass(event: &str, filter: &Filter) -> bool {
    let is_plain =
        |value: &str| value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
    let may_hold = |value: &String| !is_plain(value) || event.contains(value) || event.contains("\\u");
    QUOTED.iter().filter_map(|column| filter.values.get(*column)).all(|values| values.iter().any(may_hold))
}

pub static TABLE: Definition<Event> = Definition {
    outline: Outline {
        name: "events",
        nature: Nature::Logged,
        description: "Kubernetes Events, with the object that each is about. One that repeats has a row for each count.",
        time: "When it was observed.",
        is_indexed: false,
    },
    about: |event| About {
        time: event.revision.time,
        group: event.subject("apiVersion").map(group_of),
        resource: None,
        kind: event.subject("kind"),
        namespace: event.subject("namespace"),
        name: event.subject("name"),
        uid: event.subject("uid"),
    },
    columns: columns! {
        type: Text = |event| event.text(&["/type"]), "`Normal` or `Warning`.";
        reason: Text = |event| event.text(&["/reason"]), "Such as `FailedMount`.";
        reporter: Text = |event| event.text(&["/reportingComponent", "/reportingController", "/source/component"]), "The component that sent it.";
        count: Integer = |event| event.field(&["/series/count", "/count", "/deprecatedCount"]).and_then(Value::as_i64).unwrap_or(1), "How often it had happened by then.";
        first_at: Time = |event| event.time(&["/firstTimestamp", "/eventTime", "/deprecatedFirstTimestamp"]), "When it first happened, by the reporter's clock.";
        last_at: Time = |event| event.time(&["/series/lastObservedTime", "/lastTimestamp", "/deprecatedLastTimestamp", "/eventTime"]), "When it last happened, by the reporter's clock.";
        event_uid: Text = |event| &event.revision.uid, "The Event's own UID, shared by its repeats.";
        message: Text = |event| event.text(&["/message", "/note"]), "What it says.";
        body: Json = |event| event.revision.body.as_ref(), "The whole Event.";
    },
    read: |recording, scan, rows| {
        // The filter is about what Events are about, so of its conditions only the time is theirs.
        let wanted = kinquest_store::Scan {
            api_group: Some(String::new()),
            resource: Some("events".to_owned()),
            namespace: None,
            name: None,
            uid: None,
            without_resources: Vec::new(),
            ..recording.scan(scan, true)
        };
        each(recording.revisions(wanted)?, |revision| {
            // An Event that expires says nothing new.
            let revision =
                revisions::masked(recording, revision).filter(|seen| seen.change != Change::Deleted)?;
            may_pass(revision.body.as_ref()?.text(), &scan.filter).then_some(())?;
            Some(rows.push(&Event::new(revision)?))
        })
    },
};
