//! What the replaying server lists and what it streams, laid out by resource.

use std::collections::{BTreeMap, HashMap};

use kinquest_testkit::{Object, objects};
use serde_json::json;

use crate::recording::scenario::GROUP;
use crate::recording::{Event, RecordedTraffic, Template, VERSIONS_PER_COPY};

/// The share of the listed objects that are custom resources, where there are CRDs.
const CUSTOM_SHARE: f64 = 0.2;
/// The kind of the objects that stall.
pub const STALL: &str = "Stall";

#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct Load {
    /// How many objects the first lists hold
    #[arg(long, default_value_t = 0)]
    pub objects: u64,

    /// How many CRDs to serve beside the recorded resources
    #[arg(long, default_value_t = 0)]
    pub crds: u64,

    /// How many changes the watches then deliver
    #[arg(long, default_value_t = 10_000)]
    pub revisions: u64,

    /// Changes a second [default: as fast as they are read]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    pub rate: Option<u32>,

    /// How many more objects appear, ten a second, that are Terminating and stay so
    #[arg(skip)]
    pub stalls: u64,
}

pub struct Cluster {
    pub load: Load,
    /// By the path of the collection.
    pub resources: BTreeMap<String, Resource>,
    /// The version of each event of one copy, across all resources.
    versions: Vec<u64>,
    /// Lists use the copies before this one, and watches the rest.
    first_copy: u64,
}

#[derive(Default)]
pub struct Resource {
    pub api_version: String,
    pub kind: String,
    pub is_namespaced: bool,
    pub listed: u64,
    /// One for each recorded object. A list repeats them, from `first_copy` on.
    states: Vec<Template>,
    first_copy: u64,
    /// Each with its place among the events of all resources.
    events: Vec<(u64, Event)>,
}

/// One change, as a watch delivers it.
pub struct Change<'a> {
    /// Its place among the changes of all resources.
    pub number: u64,
    copy: u64,
    event: &'a Event,
}

impl Cluster {
    pub fn new(recording: &RecordedTraffic, load: Load) -> Cluster {
        let mut resources = recorded_resources(recording);
        let custom = if load.crds > 0 { (load.objects as f64 * CUSTOM_SHARE) as u64 } else { 0 };
        // Events are many and small, and would flatter a measurement of memory.
        let weight = |it: &Resource| if it.kind == "Event" { 0 } else { it.states.len() as u64 };
        let total: u64 = resources.values().map(weight).sum();
        for resource in resources.values_mut() {
            resource.listed = ((load.objects - custom) * weight(resource)).div_ceil(total);
        }
        add_custom_resources(&mut resources, recording, load.crds, custom);
        resources.extend((load.stalls > 0).then(|| Resource::new("bench.example.com/v1", STALL, true)));
        let copies = |it: &Resource| it.first_copy + it.listed.div_ceil(it.states.len().max(1) as u64);
        let first_copy = resources.values().map(copies).max().unwrap_or(0);
        let versions = recording.events.iter().map(|event| event.version).collect();
        Cluster { load, resources, versions, first_copy }
    }

    pub fn objects(&self) -> u64 {
        self.resources.values().map(|resource| resource.listed).sum()
    }

    /// The cluster's resourceVersion once this many changes have happened.
    pub fn version_after(&self, changes: u64) -> u64 {
        let Some(last) = changes.checked_sub(1) else { return self.first_copy * VERSIONS_PER_COPY + 1 };
        let per_copy = self.versions.len() as u64;
        (self.first_copy + last / per_copy) * VERSIONS_PER_COPY + self.versions[(last % per_copy) as usize]
    }

    /// How many of a resource's own changes have this version or an earlier one.
    pub fn changes_through(&self, resource: &Resource, version: u64) -> u64 {
        let Some(copies) = (version / VERSIONS_PER_COPY).checked_sub(self.first_copy) else { return 0 };
        let within =
            resource.events.partition_point(|(_, event)| event.version <= version % VERSIONS_PER_COPY);
        copies * resource.events.len() as u64 + within as u64
    }

    /// `index` counts the resource's own changes.
    pub fn change<'a>(&self, resource: &'a Resource, index: u64) -> Option<Change<'a>> {
        let copies = index.checked_div(resource.events.len() as u64)?;
        let (place, event) = &resource.events[index as usize % resource.events.len()];
        let number = copies * self.versions.len() as u64 + place;
        (number < self.load.revisions).then_some(Change { number, copy: self.first_copy + copies, event })
    }
}

impl Resource {
    fn new(api_version: &str, kind: &str, is_namespaced: bool) -> (String, Resource) {
        let path = objects::object(api_version, kind, "").collection_path();
        (
            path,
            Resource {
                api_version: api_version.into(),
                kind: kind.into(),
                is_namespaced,
                ..Resource::default()
            },
        )
    }

    pub fn write_listed(&self, index: u64, out: &mut Vec<u8>) {
        let count = self.states.len() as u64;
        self.states[(index % count) as usize].write(self.first_copy + index / count, out);
    }
}

impl Change<'_> {
    pub fn write(&self, out: &mut Vec<u8>) {
        for part in [r#"{"type":""#, &self.event.change, r#"","object":"#] {
            out.extend_from_slice(part.as_bytes());
        }
        self.event.object.write(self.copy, out);
        out.extend_from_slice(b"}\n");
    }
}

fn recorded_resources(recording: &RecordedTraffic) -> BTreeMap<String, Resource> {
    let (mut resources, mut places) = (BTreeMap::new(), HashMap::new());
    for (event, number) in recording.events.iter().zip(0..) {
        let head = &event.head;
        let (path, blank) = Resource::new(&head.api_version, &head.kind, head.metadata.namespace.is_some());
        let resource = resources.entry(path).or_insert(blank);
        resource.events.push((number, event.clone()));
        if head.metadata.deletion_timestamp.is_none() {
            let place = *places.entry(&head.metadata.uid).or_insert(resource.states.len());
            match resource.states.get_mut(place) {
                Some(state) => *state = event.object.clone(),
                None => resource.states.push(event.object.clone()),
            }
        }
    }
    resources
}

/// Each CRD is in a group of its own, and its objects are copies of a recorded custom resource.
fn add_custom_resources(
    resources: &mut BTreeMap<String, Resource>,
    recording: &RecordedTraffic,
    crds: u64,
    objects: u64,
) {
    let model =
        resources.values().find(|it| it.api_version.starts_with(GROUP)).and_then(|it| it.states.first());
    let Some(model) = model.filter(|_| crds > 0).cloned() else { return };
    let (path, mut definitions) = Resource::new("apiextensions.k8s.io/v1", "CustomResourceDefinition", false);
    let listed = objects.div_ceil(crds);
    for number in 0..crds {
        let group = format!("group{number}.example.com");
        let identity = json!({"metadata": {"uid": format!("crd-{number}"), "resourceVersion": "1"}});
        let definition = objects::crd(&group, "Cache").with(identity);
        definitions.states.push(recording.setting.template(&definition.to_string()));
        let (path, blank) = Resource::new(&format!("{group}/v1"), "Cache", true);
        let states = vec![recording.setting.template(&model.text().replace(GROUP, &group))];
        // Copies that no other resource lists keep the UIDs apart.
        let first_copy =
            resources.values().map(|it| it.first_copy + it.listed / it.states.len().max(1) as u64).max();
        resources.insert(path, Resource { listed, states, first_copy: first_copy.unwrap_or(0) + 1, ..blank });
    }
    resources.insert(path, Resource { listed: crds, ..definitions });
}
