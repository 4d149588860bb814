//! Objects, with only the fields that histories change.

use std::cell::OnceCell;
use std::rc::Rc;

use kinquest_model::{GroupResource, Json, ObjectKey, Time, group_of};

use super::Managed;

pub const FOREGROUND: &str = "foregroundDeletion";
pub const ORPHAN: &str = "orphan";
/// A Namespace has it in its spec.
pub const CONTENTS: &str = "kubernetes";
pub const INSTANCES: &str = "customresourcecleanup.apiextensions.k8s.io";
/// The operator's.
pub const CLEANUP: &str = "example.com/cleanup";
/// The helper's.
pub const BACKUP: &str = "example.com/backup";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Namespace,
    Project,
    Node,
    Definition,
    Lease,
    ServiceAccount,
    ConfigMap,
    Secret,
    Pod,
    ReplicaSet,
    Deployment,
    /// The custom resource.
    Cart,
}

impl Kind {
    /// Its `apiVersion`, `kind` and plural.
    pub fn names(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Kind::Namespace => ("v1", "Namespace", "namespaces"),
            Kind::Project => ("project.openshift.io/v1", "Project", "projects"),
            Kind::Node => ("v1", "Node", "nodes"),
            Kind::Definition => {
                ("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions")
            }
            Kind::Lease => ("coordination.k8s.io/v1", "Lease", "leases"),
            Kind::ServiceAccount => ("v1", "ServiceAccount", "serviceaccounts"),
            Kind::ConfigMap => ("v1", "ConfigMap", "configmaps"),
            Kind::Secret => ("v1", "Secret", "secrets"),
            Kind::Pod => ("v1", "Pod", "pods"),
            Kind::ReplicaSet => ("apps/v1", "ReplicaSet", "replicasets"),
            Kind::Deployment => ("apps/v1", "Deployment", "deployments"),
            Kind::Cart => ("example.com/v1", "Cart", "carts"),
        }
    }

    pub fn resource(self) -> GroupResource {
        let (api_version, _, plural) = self.names();
        GroupResource::new(group_of(api_version), plural)
    }

    pub fn has_generation(self) -> bool {
        matches!(self, Kind::ReplicaSet | Kind::Deployment | Kind::Cart)
    }

    pub fn at(self, namespace: &'static str, name: &str) -> Key {
        Key { kind: self, namespace, name: name.into() }
    }
}

/// The name is empty for a collection.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Key {
    pub kind: Kind,
    pub namespace: &'static str,
    pub name: Rc<str>,
}

impl Key {
    pub fn collection(&self) -> Key {
        self.kind.at(self.namespace, "")
    }

    pub fn recorded(&self) -> ObjectKey {
        ObjectKey::new(self.kind.resource(), self.namespace, &self.name)
    }

    pub fn path(&self) -> String {
        let (api_version, _, plural) = self.kind.names();
        let root = if api_version.contains('/') { "/apis" } else { "/api" };
        let scope = if self.namespace.is_empty() { "" } else { "namespaces" };
        let parts = [root, api_version, scope, self.namespace, plural, &self.name];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/")
    }
}

/// The number of a life in its history.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Uid(pub usize);

impl std::fmt::Display for Uid {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        // Real UIDs are in no order, so these must not sort by age.
        write!(f, "uid-{:03}-{}", self.0 * 617 % 1000, self.0)
    }
}

/// A part of an object that one write changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Spec,
    Replicas,
    Tier,
    Status,
    Phase,
    Disruption,
    Owner,
    Stamp,
    Finalizer(&'static str),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    pub key: Key,
    /// The server ends its name.
    pub is_generated: bool,
    pub uid: Uid,
    pub version: u64,
    pub generation: u32,
    pub created: Time,
    pub deadline: Option<Time>,
    pub grace: u64,
    pub finalizers: Vec<&'static str>,
    pub owner: Option<(Key, Uid)>,
    /// A label.
    pub tier: &'static str,
    pub spec: u32,
    pub replicas: u32,
    pub status: u32,
    pub phase: &'static str,
    pub is_evicted: bool,
    pub managed: Managed,
}

fn timestamp(time: Time) -> String {
    let mut text = time.to_string();
    text.replace_range(19.., "Z");
    text
}

pub fn quoted<'a>(names: impl Iterator<Item = &'a &'static str>) -> String {
    names.map(|name| format!("\"{name}\"")).collect::<Vec<_>>().join(",")
}

impl Object {
    pub fn new(key: Key) -> Object {
        Object {
            key,
            is_generated: false,
            uid: Uid::default(),
            version: 0,
            generation: 0,
            created: Time::default(),
            deadline: None,
            grace: 0,
            finalizers: Vec::new(),
            owner: None,
            tier: "new",
            spec: 1,
            replicas: 1,
            status: 0,
            phase: "Pending",
            is_evicted: false,
            managed: Managed::default(),
        }
    }

    pub fn owned_by(self, owner: &Object) -> Object {
        Object { owner: Some((owner.key.clone(), owner.uid)), ..self }
    }

    pub fn is_stamped(&self) -> bool {
        self.deadline.is_some()
    }

    pub fn has(&self, finalizer: &str) -> bool {
        self.finalizers.contains(&finalizer)
    }

    pub fn is_held(&self) -> bool {
        self.grace > 0 || !self.finalizers.is_empty()
    }

    pub fn differences(&self, other: &Object) -> Vec<Field> {
        let plain = [
            (Field::Spec, self.spec != other.spec),
            (Field::Replicas, self.replicas != other.replicas),
            (Field::Tier, self.tier != other.tier),
            (Field::Status, self.status != other.status),
            (Field::Phase, self.phase != other.phase),
            (Field::Disruption, self.is_evicted != other.is_evicted),
            (Field::Owner, self.owner != other.owner),
            (Field::Stamp, (self.deadline, self.grace) != (other.deadline, other.grace)),
        ];
        let names = self.finalizers.iter().chain(&other.finalizers);
        let finalizers =
            names.filter(|name| self.has(name) != other.has(name)).map(|it| Field::Finalizer(it));
        plain.into_iter().filter_map(|(field, differs)| differs.then_some(field)).chain(finalizers).collect()
    }

    /// As the API writes it. Text is many times quicker to make than a tree of values.
    pub fn json(&self, with_managers: bool) -> String {
        let (api_version, kind, _) = self.key.kind.names();
        let (metadata, content) = (self.metadata(with_managers), self.content());
        format!(r#"{{"kind":"{kind}","apiVersion":"{api_version}","metadata":{metadata}{content}}}"#)
    }

    pub fn metadata(&self, with_managers: bool) -> String {
        let Key { kind, namespace, name } = &self.key;
        let is_stored = self.version > 0;
        let mut text = match self.is_generated {
            true if is_stored => format!(r#"{{"name":"{name}","generateName":"{}""#, &name[..name.len() - 5]),
            true => format!(r#"{{"generateName":"{name}""#),
            false => format!(r#"{{"name":"{name}""#),
        };
        let mut add = |field: &str, value: String| text.extend([",\"", field, "\":", &value]);
        if !namespace.is_empty() {
            add("namespace", format!("\"{namespace}\""));
        }
        if is_stored {
            add("uid", format!("\"{}\"", self.uid));
            add("resourceVersion", format!("\"{}\"", self.version));
            add("creationTimestamp", format!("\"{}\"", timestamp(self.created)));
        }
        if self.generation > 0 {
            add("generation", self.generation.to_string());
        }
        if let Some(deadline) = self.deadline {
            add("deletionTimestamp", format!("\"{}\"", timestamp(deadline)));
            add("deletionGracePeriodSeconds", self.grace.to_string());
        }
        let label = if *kind == Kind::Lease { "apiserver.kubernetes.io/identity" } else { "tier" };
        add("labels", format!(r#"{{"{label}":"{}"}}"#, self.tier));
        if let Some((Key { kind, name, .. }, uid)) = &self.owner {
            let (api_version, kind, _) = kind.names();
            let names =
                format!(r#""apiVersion":"{api_version}","kind":"{kind}","name":"{name}","uid":"{uid}""#);
            add("ownerReferences", format!(r#"[{{{names},"controller":true,"blockOwnerDeletion":true}}]"#));
        }
        let finalizers = quoted(self.finalizers.iter().filter(|name| **name != CONTENTS));
        if !finalizers.is_empty() {
            add("finalizers", format!("[{finalizers}]"));
        }
        if with_managers && !self.managed.is_empty() {
            add("managedFields", self.managed.json(*kind, timestamp));
        }
        text + "}"
    }

    fn content(&self) -> String {
        const CONTAINERS: &str = r#""containers":[{"name":"app","image":"example.com/app:1"}]"#;
        let Object { spec, replicas, phase, .. } = self;
        let status = match self.status {
            0 => String::new(),
            step => format!(r#","status":{{"collisionCount":{step}}}"#),
        };
        match self.key.kind {
            Kind::Namespace => {
                let finalizers = quoted(self.finalizers.iter().filter(|name| **name == CONTENTS));
                let phase = if self.is_stamped() { "Terminating" } else { "Active" };
                format!(r#","spec":{{"finalizers":[{finalizers}]}},"status":{{"phase":"{phase}"}}"#)
            }
            Kind::Node => r#","status":{"conditions":[{"type":"Ready","status":"True"}]}"#.to_owned(),
            Kind::Definition => {
                r#","spec":{"group":"example.com","scope":"Namespaced","names":{"plural":"carts","kind":"Cart"}}"#.to_owned()
            }
            Kind::Lease => {
                let renewed = Time::from_micros(i64::from(*spec) * 1_000_000);
                format!(r#","spec":{{"leaseDurationSeconds":3600,"renewTime":"{renewed}"}}"#)
            }
            Kind::Project | Kind::ServiceAccount => String::new(),
            // Four digits are also base64.
            Kind::ConfigMap | Kind::Secret => format!(r#","data":{{"level":"{spec:04}"}}"#),
            Kind::Pod => {
                let conditions = match self.is_evicted {
                    true => r#","conditions":[{"type":"DisruptionTarget","status":"True","reason":"EvictionByEvictionAPI"}]"#,
                    false => "",
                };
                format!(r#","spec":{{"nodeName":"node-1",{CONTAINERS}}},"status":{{"phase":"{phase}"{conditions}}}"#)
            }
            Kind::ReplicaSet | Kind::Deployment => {
                let pods = format!(r#""selector":{{"matchLabels":{{"tier":"new"}}}},"template":{{"metadata":{{"labels":{{"tier":"new"}}}},"spec":{{{CONTAINERS}}}}}"#);
                format!(r#","spec":{{"replicas":{replicas},"minReadySeconds":{spec},{pods}}}{status}"#)
            }
            Kind::Cart => format!(r#","spec":{{"size":{spec}}}{status}"#),
        }
    }
}

/// One state of an object, which is written out at most once.
#[derive(Debug)]
pub struct State {
    object: Object,
    json: OnceCell<Json>,
}

impl State {
    pub fn of(object: Object) -> Rc<State> {
        Rc::new(State { object, json: OnceCell::new() })
    }

    pub fn body(&self) -> Json {
        self.json.get_or_init(|| parsed(&self.json(true))).clone()
    }
}

impl std::ops::Deref for State {
    type Target = Object;
    fn deref(&self) -> &Object {
        &self.object
    }
}

pub fn parsed(text: &str) -> Json {
    Json::parse(text).expect("the simulation writes JSON")
}
