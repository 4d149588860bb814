//! Asks the API server what can be watched. One failing group does not hide the others.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, stream};
use kinquest_model::{Discovery, GroupResource, Time, group_of};
use serde::{Deserialize, Serialize};

use super::api::{Api, Failure, JSON, patiently};

/// Aggregated discovery as of 1.30, then as of 1.27, and else one document for each group.
const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
    application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";
const GROUPS_AT_ONCE: usize = 8;

/// A resource that can be listed and watched, in the most preferred version that has it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Resource {
    pub name: GroupResource,
    pub api_version: String,
    pub kind: String,
    pub namespaced: bool,
    pub short_names: Vec<String>,
}

impl Resource {
    /// The path of its collection, in one namespace or in all.
    pub fn path(&self, namespace: Option<&str>) -> String {
        let (root, resource) = (root(&self.api_version), &self.name.resource);
        match namespace {
            Some(namespace) => format!("{root}/namespaces/{namespace}/{resource}"),
            None => format!("{root}/{resource}"),
        }
    }

    pub(super) fn record(&self, time: Time) -> Discovery {
        let Resource { name, api_version, kind, namespaced, short_names } = self.clone();
        Discovery { time, resource: name, api_version, kind, namespaced, short_names }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Served {
    pub resources: BTreeMap<GroupResource, Resource>,
    /// API groups with a version that does not answer, whose resources may therefore be missing.
    pub failing_groups: BTreeSet<String>,
}

/// `/api` or `/apis`: `items` in the aggregated form, `groups` or `versions` in the older one.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Index {
    items: Option<Vec<Group>>,
    groups: Option<Vec<Group>>,
    versions: Option<Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Group {
    metadata: Named,
    name: String,
    versions: Vec<Version>,
    preferred_version: Version,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Named {
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Version {
    version: String,
    resources: Option<Vec<Entry>>,
    freshness: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    #[serde(alias = "resource")]
    name: String,
    kind: String,
    response_kind: Option<ResponseKind>,
    namespaced: bool,
    scope: String,
    verbs: Option<Vec<String>>,
    short_names: Option<Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ResponseKind {
    kind: String,
}

pub(super) async fn discover(api: &(dyn Api + 'static)) -> Result<Served, Failure> {
    let mut served = Served::default();
    // The core group comes first, so that Events are watched there and not in events.k8s.io.
    for path in ["/api", "/apis"] {
        let index: Index = patiently(|| api.read(path, AGGREGATED)).await?;
        for group in index.items.into_iter().flatten() {
            for version in group.versions {
                served.add(&api_version(&group.metadata.name, &version.version), Some(version));
            }
        }
        let mut unread = index.versions.unwrap_or_default();
        for mut group in index.groups.into_iter().flatten() {
            group.versions.sort_by_key(|it| it.version != group.preferred_version.version);
            unread.extend(group.versions.iter().map(|it| api_version(&group.name, &it.version)));
        }
        let read = |api_version: String| async move {
            let path = root(&api_version);
            (patiently(|| api.read::<Version>(&path, JSON)).await, api_version)
        };
        let mut versions = stream::iter(unread).map(read).buffered(GROUPS_AT_ONCE);
        while let Some((version, api_version)) = versions.next().await {
            match version {
                // That says nothing of the group.
                Err(failure) if failure.is_busy() => return Err(failure),
                version => served.add(&api_version, version.ok()),
            }
        }
    }
    if served.resources.is_empty() { Err(Failure::Unreadable) } else { Ok(served) }
}

impl Served {
    fn add(&mut self, api_version: &str, version: Option<Version>) {
        let group = group_of(api_version);
        let Some(version) = version.filter(|version| version.freshness != "Stale") else {
            self.failing_groups.insert(group.to_owned());
            return;
        };
        for entry in version.resources.into_iter().flatten() {
            let has = |verb: &str| entry.verbs.iter().flatten().any(|own| own == verb);
            if entry.name.contains('/') || !has("list") || !has("watch") {
                continue;
            }
            let name = GroupResource::new(group, &entry.name);
            if is_a_view(&name) {
                continue;
            }
            self.resources.entry(name.clone()).or_insert(Resource {
                name,
                api_version: api_version.to_owned(),
                kind: entry.response_kind.map_or(entry.kind, |response| response.kind),
                namespaced: entry.namespaced || entry.scope == "Namespaced",
                short_names: entry.short_names.unwrap_or_default(),
            });
        }
    }
}

/// OpenShift shows each Namespace as a Project too, under the same UID, in a list that cannot be watched from.
pub(super) fn is_a_view(name: &GroupResource) -> bool {
    name.is("projects.project.openshift.io")
}

fn api_version(group: &str, version: &str) -> String {
    if group.is_empty() { version.to_owned() } else { format!("{group}/{version}") }
}

fn root(api_version: &str) -> String {
    if api_version.contains('/') { format!("/apis/{api_version}") } else { format!("/api/{api_version}") }
}
