//! One object of a dump.

use std::time::Duration;

use kinquest_model::{
    Change, Discovery, GroupResource, Json, ObjectKey, Revision, Scope, Source, Time, group_of,
};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::audit::{Address, is_possible};
use crate::import::dump::kinds;
use crate::import::phrases::{Note, Skip};
use crate::import::reading::Reading;
use crate::import::{respelt, times};
use crate::oversize;

/// The fields that say when something last happened. Others, such as a certificate's expiry, lie ahead.
const CLOCKS: [&str; 6] = [
    "/metadata/creationTimestamp",
    "/spec/renewTime",
    "/lastTimestamp",
    "/deprecatedLastTimestamp",
    "/eventTime",
    "/series/lastObservedTime",
];
const CONDITION_CLOCKS: [&str; 4] =
    ["lastTransitionTime", "lastHeartbeatTime", "lastUpdateTime", "lastProbeTime"];

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn read(mut body: Json, change: Change, reading: &mut Reading) {
    let is_abridged = oversize::abridge(&mut body);
    let mut unreadable = respelt::mend(&mut body);
    unreadable.extend(is_abridged.then_some(Skip::LargeValues));
    let object = body.value();
    let (metadata, api_version, kind) =
        (&object["metadata"], text(&object["apiVersion"]), text(&object["kind"]));
    // Redaction goes by the kind, so one that was garbled is not stored.
    let is_kind = !kind.is_empty() && kind.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    if !is_kind || api_version.is_empty() {
        return reading.skip(match object {
            Value::Null => Skip::TooDeep,
            Value::String(_) if is_abridged => Skip::TooLong,
            _ => Skip::NoKind,
        });
    }
    let Some(uid) = uid_of(&object).filter(|_| !text(&metadata["name"]).is_empty()) else {
        return reading.skip(Skip::NoUid);
    };
    unreadable.into_iter().for_each(|reason| reading.skip(reason));
    if uid.starts_with(Revision::STAND_IN_UID) {
        reading.note(Note::UnknownUid);
    }
    let group = group_of(api_version);
    let linked = Address::of(text(&metadata["selfLink"])).map(|address| address.key.resource);
    let stated = reading.layout.resource.clone().or(linked).filter(|resource| resource.group == group);
    // Redaction goes by the resource, so a file's name must not pass a Secret off as something else.
    let guessed = kinds::guess(group, kind);
    let resource = stated.filter(|_| !group.is_empty()).unwrap_or(guessed);
    let latest = latest(&object);
    let mut revision = Revision {
        time: latest.unwrap_or_default(),
        source: Source::Dump,
        change,
        // A watch event carries no time, but it came after all that its object shows.
        since: (change != Change::Listed).then(|| latest.unwrap_or(Time::MIN)),
        relisted: false,
        key: ObjectKey::new(resource, text(&metadata["namespace"]), text(&metadata["name"])),
        api_version: api_version.to_owned(),
        kind: kind.to_owned(),
        uid,
        resource_version: text(&metadata["resourceVersion"]).to_owned(),
        body: Some(body),
    };
    reading.decoder.redactor.revision(&mut revision);
    if reading.decoder.options.complete {
        let ObjectKey { resource, namespace, .. } = revision.key.clone();
        reading.part.whole.insert(Scope { resource: Some(resource), namespace: Some(namespace) });
    }
    let dump = reading.dump();
    dump.shows(&revision, latest);
    if revision.key.resource.is("customresourcedefinitions.apiextensions.k8s.io") {
        dump.serves(defined(&object["spec"]));
    } else if revision.key.resource.is("clusterversions.config.openshift.io") {
        dump.signs.provider(text(&object["spec"]["clusterID"]), "");
    }
    let stamped = stamped(metadata).filter(|_| change != Change::Deleted);
    dump.terminating = dump.terminating.take().max(stamped.map(|time| (time, revision.key.clone())));
    reading.keep(&revision.into());
}

/// People cut a UID, or blot it out. An object whose timestamps show that it was in a cluster gets a stand-in,
/// which is the same in every paste of that life.
fn uid_of(object: &Value) -> Option<String> {
    let (metadata, uid) = (&object["metadata"], text(&object["metadata"]["uid"]));
    let is_blotted = uid.starts_with(['<', '['])
        || uid.eq_ignore_ascii_case("redacted")
        || uid.chars().all(|c| "xX*.…-".contains(c));
    if !is_blotted {
        return Some(uid.to_owned());
    }
    let (created, group) = (&metadata["creationTimestamp"], group_of(text(&object["apiVersion"])));
    let life = json!([group, object["kind"], metadata["namespace"], metadata["name"], created]);
    let stand_in = [Revision::STAND_IN_UID, &hex::encode(&Sha256::digest(life.to_string())[..8])].concat();
    (created.is_string() || metadata["deletionTimestamp"].is_string()).then_some(stand_in)
}

fn stamped(metadata: &Value) -> Option<Time> {
    let grace = Duration::from_secs(metadata["deletionGracePeriodSeconds"].as_u64().unwrap_or(0));
    Some(text(&metadata["deletionTimestamp"]).parse::<Time>().ok()? - grace)
}

fn latest(object: &Value) -> Option<Time> {
    let items = |pointer| object.pointer(pointer).and_then(Value::as_array).into_iter().flatten();
    let own = CLOCKS.iter().filter_map(|pointer| object.pointer(pointer));
    let managed = items("/metadata/managedFields").map(|entry| &entry["time"]);
    let conditions = items("/status/conditions").flat_map(|it| CONDITION_CLOCKS.map(|name| &it[name]));
    let times = own.chain(managed).chain(conditions).filter_map(|time| times::parse(text(time)));
    times.chain(stamped(&object["metadata"])).filter(is_possible).max_by_key(times::credit)
}

fn defined(spec: &Value) -> Discovery {
    let (group, names) = (text(&spec["group"]), &spec["names"]);
    let versions = spec["versions"].as_array().into_iter().flatten();
    let version = versions.max_by_key(|it| it["storage"] == true).map_or(&spec["version"], |it| &it["name"]);
    Discovery {
        time: Time::default(),
        resource: GroupResource::new(group, text(&names["plural"])),
        api_version: Address::api_version(group, text(version)),
        kind: text(&names["kind"]).to_owned(),
        namespaced: spec["scope"] == "Namespaced",
        short_names: serde_json::from_value(names["shortNames"].clone()).unwrap_or_default(),
    }
}
