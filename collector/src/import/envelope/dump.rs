//! Objects from `kubectl get`, `cluster-info dump`, must-gather, support bundles and crust-gather.

use kinquest_model::{Change, Discovery, GroupResource, Json, Scope, group_of};
use serde_json::value::RawValue;

use super::definition::Envelope;
use super::object;
use crate::import::dump::kinds;
use crate::import::fields::Fields;
use crate::import::format::Format;
use crate::import::phrases::Skip;
use crate::import::reading::Reading;
use crate::import::times;
use crate::import::wrapping::{Content, Wrapping};

pub const ENVELOPE: Envelope = Envelope {
    object: open,
    lists: &["/items"],
    // An object's keys are sorted, so it starts with one that comes before `apiVersion`, or with that.
    first_keys: &[
        "apiVersion",
        "kind",
        "metadata",
        "items",
        "data",
        "type",
        "object",
        "action",
        "count",
        "addressType",
        "aggregationRule",
        "allow*",
    ],
    ..Envelope::NONE
};

/// The type that a list gives its items, which may not repeat it.
#[derive(Clone, Copy, Default)]
struct ItemType<'a> {
    api_version: &'a str,
    kind: &'a str,
}

fn open(fields: &Fields, wrapping: Wrapping, reading: &mut Reading) -> bool {
    // An object that a controller printed is no snapshot.
    if wrapping.format.is_some() || wrapping.time.is_some() || reading.container.is_some() {
        return false;
    }
    let event = fields.text("type").filter(|_| fields.has("object"));
    if let Some(event) = event {
        let change = match &*event {
            "ADDED" => Change::Listed,
            "MODIFIED" => Change::Modified,
            "DELETED" => Change::Deleted,
            other => return other == "BOOKMARK",
        };
        fields.get("object").into_iter().for_each(|raw| object::read(Json::from(raw), change, reading));
    } else if fields.names().any(|name| name == "items") && !fields.object("metadata").has("uid") {
        list(fields, wrapping, reading);
    } else if fields.has("metadata") && (fields.has("kind") || fields.object("metadata").has("uid")) {
        match Json::parse(fields.json)
            .ok()
            .filter(|_| fields.text("kind").is_none_or(|kind| kind != "Status"))
        {
            Some(body) => object::read(body, Change::Listed, reading),
            None => return false,
        }
    } else if let (Some(api_version), true) = (fields.text("groupVersion"), fields.has("resources")) {
        served(fields, &api_version, reading);
    } else if let Some(version) =
        fields.object("info").text("gitVersion").filter(|_| reading.layout.dump.is_some())
    {
        reading.dump().signs.cluster.version = version.into_owned();
    } else {
        return false;
    }
    true
}

fn list(fields: &Fields, wrapping: Wrapping, reading: &mut Reading) {
    let items = fields.list("items").unwrap_or_default();
    let first = items.first().map(|item| Fields::of(item)).unwrap_or_default();
    if !items.is_empty() && !first.has("metadata") {
        return items.into_iter().for_each(|item| reading.open(item, wrapping));
    }
    let (api_version, list_kind) = (fields.text("apiVersion").unwrap_or_default(), fields.text("kind"));
    let kind = match &list_kind {
        Some(kind) => kind.strip_suffix("List").unwrap_or_default(),
        // A piece of a long list in YAML, whose kind comes last.
        None if !first.has("kind") => cluster_info_kind(&reading.layout.file_name),
        None => "",
    };
    let namespace = first.object("metadata").text("namespace").unwrap_or_default();
    let is_in_place = items.is_empty() || reading.layout.lists.as_deref() == Some(&*namespace);
    // Anyone may call a file pods.json.
    if matches!(reading.layout.dump, Some((_, Format::ClusterInfo))) && (kind.is_empty() || !is_in_place) {
        (reading.layout.dump, reading.layout.lists, reading.layout.resource) = (None, None, None);
    }
    reading.dump();
    reading.part.is_partial |=
        fields.object("metadata").text("continue").is_some_and(|token| !token.is_empty());
    if !kind.is_empty() && is_in_place {
        let resource =
            reading.layout.resource.clone().unwrap_or_else(|| kinds::guess(group_of(&api_version), kind));
        hold_whole(resource, reading);
    }
    items.into_iter().for_each(|item| list_item(item, ItemType { api_version: &api_version, kind }, reading));
}

fn list_item(item: &RawValue, of: ItemType, reading: &mut Reading) {
    let body = match of.kind.is_empty() || Fields::of(item).has("kind") {
        true => Json::from(item),
        false => Json::typed(item, of.api_version, of.kind),
    };
    object::read(body, Change::Listed, reading);
}

fn cluster_info_kind(file_name: &str) -> &'static str {
    let kinds =
        ["Node", "Event", "ReplicationController", "Service", "DaemonSet", "Deployment", "ReplicaSet", "Pod"];
    let name = file_name.replace('-', "");
    kinds.into_iter().find(|kind| name.starts_with(&format!("{}s.", kind.to_lowercase()))).unwrap_or_default()
}

/// A support bundle has custom resources as a bare array.
pub fn bare_list(reading: &mut Reading) {
    if let (Some((_, Format::SupportBundle)), Some(resource)) =
        (&reading.layout.dump, reading.layout.resource.clone())
    {
        reading.dump();
        hold_whole(resource, reading);
    }
}

fn hold_whole(resource: GroupResource, reading: &mut Reading) {
    if let Some(namespace) = reading.layout.lists.clone() {
        reading.part.whole.insert(Scope { resource: Some(resource), namespace: Some(namespace) });
    }
}

/// An APIResourceList.
fn served(fields: &Fields, api_version: &str, reading: &mut Reading) {
    let discovery = |resource: Fields| {
        Some(Discovery {
            resource: GroupResource::new(
                group_of(api_version),
                &resource.text("name").filter(|it| !it.contains('/'))?,
            ),
            api_version: api_version.to_owned(),
            kind: resource.text("kind")?.into_owned(),
            namespaced: resource.get("namespaced")?.get() == "true",
            short_names: resource
                .get("shortNames")
                .and_then(|it| serde_json::from_str(it.get()).ok())
                .unwrap_or_default(),
            ..Discovery::default()
        })
    };
    let dump = reading.dump();
    fields.objects("resources").filter_map(discovery).for_each(|discovery| dump.serves(discovery));
}

/// Takes the lines that belong to a dump itself: its time, and the markers around a container's log.
pub fn line(text: &str, reading: &mut Reading) -> bool {
    if reading.layout.is_timestamp {
        match times::parse(text.trim_matches('"')) {
            Some(time) => reading.dump().states(time),
            None => reading.skip(Skip::Text),
        }
        return true;
    }
    let started = text.strip_prefix("==== START logs for container ").and_then(|it| it.strip_suffix(" ===="));
    if let Some((container, pod)) = started.and_then(|it| it.split_once(" of pod ")) {
        reading.container = Some(format!("{pod}/{container}"));
        return true;
    }
    // No line break is added before this marker.
    let Some((last, _)) = text.split_once("==== END logs for container ").filter(|_| text.ends_with(" ===="))
    else {
        return false;
    };
    reading.open(Content::Line(last), Wrapping { depth: 1, ..Wrapping::default() });
    reading.container = None;
    true
}
