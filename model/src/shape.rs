//! The part of an object that decides its life cycle and its ties to others.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;

use crate::{Reference, Revision, Time, reference};

/// Most revisions change only status, and leave the shape as it was.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Shape {
    pub created: Option<Time>,
    /// `deletionTimestamp`, which for a pod is the request's time plus its grace period.
    pub deadline: Option<Time>,
    pub grace: Duration,
    /// With a Namespace's `spec.finalizers`.
    pub finalizers: Vec<String>,
    pub owners: Vec<Owner>,
    pub labels: BTreeMap<String, String>,
    pub references: Vec<Reference>,
    /// For an Event, the object that it is about.
    pub about: Option<Subject>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Owner {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    pub uid: String,
    pub controller: bool,
    pub block_owner_deletion: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct Subject {
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub uid: String,
}

/// What an object can be looked up by, from the other end of a tie.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Link {
    /// It has an owner reference to this UID.
    Owner(String),
    /// It refers to this name. The namespace is empty for what may be cluster-scoped.
    Reference { namespace: String, name: String },
    /// It is in this namespace and has a label with this value.
    Label { namespace: String, value: String },
    /// It is an Event about this name.
    About { namespace: String, name: String },
    /// It has this finalizer.
    Finalizer(String),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Head {
    metadata: Metadata,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    creation_timestamp: Option<Time>,
    deletion_timestamp: Option<Time>,
    deletion_grace_period_seconds: Option<i64>,
    finalizers: Option<Vec<String>>,
    owner_references: Option<Vec<Owner>>,
    labels: Option<BTreeMap<String, String>>,
}

impl Revision {
    /// `None` where there is no body, or its metadata is not what Kubernetes writes.
    pub fn shape(&self) -> Option<Shape> {
        let (body, resource) = (self.body.as_ref()?, &self.key.resource);
        let Head { metadata } = serde_json::from_str(body.head()).ok()?;
        let grace = metadata.deletion_grace_period_seconds.unwrap_or(0);
        let mut shape = Shape {
            created: metadata.creation_timestamp,
            deadline: metadata.deletion_timestamp,
            grace: Duration::from_secs(u64::try_from(grace).unwrap_or(0)),
            finalizers: metadata.finalizers.unwrap_or_default(),
            owners: metadata.owner_references.unwrap_or_default(),
            labels: metadata.labels.unwrap_or_default(),
            ..Shape::default()
        };
        if resource.is("events") {
            shape.about = body
                .field("involvedObject")
                .or(body.field("regarding"))
                .and_then(|text| serde_json::from_str(text).ok());
        } else if resource.is("namespaces") {
            let spec = body.field("spec").and_then(|text| serde_json::from_str::<Metadata>(text).ok());
            shape.finalizers.extend(spec.and_then(|spec| spec.finalizers).unwrap_or_default());
        } else if !resource.is("customresourcedefinitions.apiextensions.k8s.io") {
            for field in ["spec", "status", "subjects", "roleRef"] {
                let value = body.field(field);
                value.into_iter().for_each(|value| reference::collect(field, value, &mut shape.references));
            }
            shape.references.sort();
            shape.references.dedup();
        }
        Some(shape)
    }
}

impl Shape {
    /// The second in which the deletion was asked for.
    pub fn stamped(&self) -> Option<Time> {
        self.deadline.map(|deadline| deadline - self.grace)
    }

    pub fn controller(&self) -> Option<&Owner> {
        self.owners.iter().find(|owner| owner.controller)
    }

    /// Every link of an object in `namespace` that has this shape, each once.
    pub fn links(&self, namespace: &str) -> Vec<Link> {
        let mut links: Vec<Link> = self.owners.iter().map(|owner| Link::Owner(owner.uid.clone())).collect();
        links.extend(self.finalizers.iter().cloned().map(Link::Finalizer));
        let values = self.labels.values().filter(|value| !value.is_empty());
        links.extend(
            values.map(|value| Link::Label { namespace: namespace.to_owned(), value: value.clone() }),
        );
        links.extend(
            self.about
                .iter()
                .map(|it| Link::About { namespace: it.namespace.clone(), name: it.name.clone() }),
        );
        for reference in &self.references {
            let own = reference.namespace.as_deref().unwrap_or(namespace);
            let namespaces: &[&str] = match reference.kind.as_deref() {
                Some("Secret" | "ConfigMap" | "ServiceAccount" | "PersistentVolumeClaim") => &[own],
                Some("Node" | "PersistentVolume" | "StorageClass" | "PriorityClass" | "ClusterRole") => &[""],
                _ => &[own, ""],
            };
            let link = |namespace: &&str| Link::Reference {
                namespace: (*namespace).into(),
                name: reference.name.clone(),
            };
            links.extend(namespaces.iter().map(link));
        }
        links.sort();
        links.dedup();
        links
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::{Change, GroupResource, Json, ObjectKey, Source};

    fn shape_of(resource: &str, body: Value) -> Shape {
        let revision = Revision {
            time: Time::default(),
            source: Source::Watch,
            change: Change::Added,
            since: None,
            relisted: false,
            key: ObjectKey::new(GroupResource::named(resource), "db", "x"),
            api_version: "v1".into(),
            kind: String::new(),
            uid: "u".into(),
            resource_version: "1".into(),
            body: Some(Json::from(&body)),
        };
        revision.shape().unwrap()
    }

    #[test]
    fn a_pods_stamp_is_its_deadline_less_its_grace() {
        let metadata = json!({"deletionTimestamp": "2026-01-01T00:00:40Z", "deletionGracePeriodSeconds": 30});
        let shape = shape_of("pods", json!({"metadata": metadata}));
        assert_eq!(shape.stamped(), "2026-01-01T00:00:10Z".parse().ok());
    }

    #[test]
    fn a_namespace_is_held_by_its_spec_too() {
        let body = json!({"metadata": {"finalizers": ["a"]}, "spec": {"finalizers": ["kubernetes"]}});
        assert_eq!(shape_of("namespaces", body).finalizers, ["a", "kubernetes"]);
    }

    #[test]
    fn references_are_found_at_any_depth() {
        let body = json!({
            "spec": {"schedulerName": "default-scheduler", "volumes": [
                {"persistentVolumeClaim": {"claimName": "data"}},
                {"secret": {"secretName": "tls", "optional": true}},
                {"configMap": {"name": "settings"}},
            ]},
            "status": {"bucketRef": {"name": "b", "namespace": "other"}, "fieldRef": {"fieldPath": "x"}},
        });
        let shape = shape_of("pods", body);
        let found: Vec<_> =
            shape.references.iter().map(|r| (r.kind.as_deref(), r.name.as_str(), r.optional)).collect();
        let (claim, config) = (Some("PersistentVolumeClaim"), Some("ConfigMap"));
        let expected = [
            (config, "settings", false),
            (claim, "data", false),
            (Some("Secret"), "tls", true),
            (None, "b", false),
        ];
        assert_eq!(found, expected);
        assert!(shape.links("db").contains(&Link::Reference { namespace: "other".into(), name: "b".into() }));
    }
}
