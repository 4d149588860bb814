//! Maps between kinds, resources and the names that people type for them.

use std::collections::{BTreeMap, HashMap};

use kinquest_model::{Discovery, GroupResource, ObjectKey, Ref, group_of};

/// Resource, kind and short name of the built-in kinds that a record without discovery cannot spell.
const BUILT_IN: [(&str, &str, &str); 45] = [
    ("apiservices.apiregistration.k8s.io", "APIService", ""),
    ("certificatesigningrequests.certificates.k8s.io", "CertificateSigningRequest", "csr"),
    ("clusterrolebindings.rbac.authorization.k8s.io", "ClusterRoleBinding", ""),
    ("clusterroles.rbac.authorization.k8s.io", "ClusterRole", ""),
    ("configmaps", "ConfigMap", "cm"),
    ("controllerrevisions.apps", "ControllerRevision", ""),
    ("cronjobs.batch", "CronJob", "cj"),
    ("csidrivers.storage.k8s.io", "CSIDriver", ""),
    ("csinodes.storage.k8s.io", "CSINode", ""),
    ("customresourcedefinitions.apiextensions.k8s.io", "CustomResourceDefinition", "crd"),
    ("daemonsets.apps", "DaemonSet", "ds"),
    ("deployments.apps", "Deployment", "deploy"),
    ("endpoints", "Endpoints", "ep"),
    ("endpointslices.discovery.k8s.io", "EndpointSlice", ""),
    ("events", "Event", "ev"),
    ("horizontalpodautoscalers.autoscaling", "HorizontalPodAutoscaler", "hpa"),
    ("ingressclasses.networking.k8s.io", "IngressClass", ""),
    ("ingresses.networking.k8s.io", "Ingress", "ing"),
    ("ipaddresses.networking.k8s.io", "IPAddress", "ip"),
    ("jobs.batch", "Job", ""),
    ("leases.coordination.k8s.io", "Lease", ""),
    ("limitranges", "LimitRange", "limits"),
    ("mutatingwebhookconfigurations.admissionregistration.k8s.io", "MutatingWebhookConfiguration", ""),
    ("namespaces", "Namespace", "ns"),
    ("networkpolicies.networking.k8s.io", "NetworkPolicy", "netpol"),
    ("nodes", "Node", "no"),
    ("persistentvolumeclaims", "PersistentVolumeClaim", "pvc"),
    ("persistentvolumes", "PersistentVolume", "pv"),
    ("poddisruptionbudgets.policy", "PodDisruptionBudget", "pdb"),
    ("pods", "Pod", "po"),
    ("priorityclasses.scheduling.k8s.io", "PriorityClass", "pc"),
    ("replicasets.apps", "ReplicaSet", "rs"),
    ("replicationcontrollers", "ReplicationController", "rc"),
    ("resourcequotas", "ResourceQuota", "quota"),
    ("rolebindings.rbac.authorization.k8s.io", "RoleBinding", ""),
    ("roles.rbac.authorization.k8s.io", "Role", ""),
    ("secrets", "Secret", ""),
    ("serviceaccounts", "ServiceAccount", "sa"),
    ("services", "Service", "svc"),
    ("statefulsets.apps", "StatefulSet", "sts"),
    ("storageclasses.storage.k8s.io", "StorageClass", "sc"),
    ("validatingadmissionpolicies.admissionregistration.k8s.io", "ValidatingAdmissionPolicy", ""),
    (
        "validatingadmissionpolicybindings.admissionregistration.k8s.io",
        "ValidatingAdmissionPolicyBinding",
        "",
    ),
    ("validatingwebhookconfigurations.admissionregistration.k8s.io", "ValidatingWebhookConfiguration", ""),
    ("volumeattachments.storage.k8s.io", "VolumeAttachment", ""),
];

pub const DEFINITIONS: &str = "customresourcedefinitions.apiextensions.k8s.io";

/// Whether Kubernetes itself is known to serve a resource.
pub fn is_built_in(resource: &GroupResource) -> bool {
    !resource.group.contains('.') || BUILT_IN.iter().any(|(name, ..)| resource.is(name))
}

/// The likeliest singular of a resource whose kind no record gives.
fn singular(plural: &str) -> String {
    let sibilant = ["sses", "xes", "ches", "shes"].iter().any(|ending| plural.ends_with(ending));
    match plural.strip_suffix("ies") {
        Some(stem) => format!("{stem}y"),
        None => plural.strip_suffix(if sibilant { "es" } else { "s" }).unwrap_or(plural).to_owned(),
    }
}

pub struct Kinds {
    served: BTreeMap<GroupResource, Discovery>,
    /// By lower-case kind.
    by_kind: HashMap<String, Vec<GroupResource>>,
}

impl Kinds {
    pub fn new(recorded: Vec<Discovery>) -> Kinds {
        let mut served: BTreeMap<_, _> = recorded.into_iter().map(|it| (it.resource.clone(), it)).collect();
        for (name, kind, short) in BUILT_IN {
            let resource = GroupResource::named(name);
            let entry = served
                .entry(resource.clone())
                .or_insert_with(|| Discovery { resource, ..Discovery::default() });
            entry.kind = kind.to_owned();
            entry.short_names.extend(Some(short.to_owned()).filter(|short| !short.is_empty()));
        }
        let mut by_kind: HashMap<String, Vec<GroupResource>> = HashMap::new();
        for (resource, entry) in &mut served {
            if entry.kind.is_empty() {
                entry.kind = singular(&resource.resource);
                entry.kind.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
            }
            if entry.api_version.is_empty() {
                entry.api_version = format!("{}/v1", resource.group).trim_start_matches('/').to_owned();
            }
            by_kind.entry(entry.kind.to_lowercase()).or_default().push(resource.clone());
        }
        Kinds { served, by_kind }
    }

    pub fn all(&self) -> impl Iterator<Item = &GroupResource> {
        self.served.keys()
    }

    pub fn kind(&self, resource: &GroupResource) -> &str {
        self.served.get(resource).map_or("", |entry| &entry.kind)
    }

    /// Whether its objects are known to have no namespace.
    pub fn is_cluster_scoped(&self, resource: &GroupResource) -> bool {
        const ALWAYS: [&str; 6] =
            ["clusterroles", "namespaces", "nodes", "persistentvolumes", "priorityclasses", "storageclasses"];
        let is_recorded_so =
            |entry: &Discovery| !entry.namespaced && entry.time != kinquest_model::Time::default();
        self.served.get(resource).is_some_and(is_recorded_so)
            || (is_built_in(resource) && ALWAYS.contains(&resource.resource.as_str()))
    }

    /// The resources of a kind, in any group.
    pub fn of_kind(&self, kind: &str) -> &[GroupResource] {
        self.by_kind.get(&kind.to_lowercase()).map_or(&[], Vec::as_slice)
    }

    pub fn resource(&self, api_version: &str, kind: &str) -> Option<&GroupResource> {
        self.of_kind(kind).iter().find(|resource| resource.group == group_of(api_version))
    }

    /// The resources that `KIND[.VERSION][.GROUP]` can mean, with a plural, singular or short name in any case.
    pub fn typed(&self, text: &str) -> Vec<&GroupResource> {
        let text = text.to_lowercase();
        let (name, group) =
            text.split_once('.').map_or((text.as_str(), None), |(name, group)| (name, Some(group)));
        let fits = |entry: &&Discovery| {
            let own = &entry.resource;
            let version = entry.api_version.rsplit('/').next().unwrap_or_default();
            let is_named = own.resource == name
                || entry.kind.eq_ignore_ascii_case(name)
                || [format!("{name}s"), format!("{name}es")].contains(&own.resource)
                || entry.short_names.iter().any(|short| short == name || format!("{short}s") == name);
            is_named
                && group.is_none_or(|group| {
                    let versioned = format!("{version}.{}", own.group);
                    group == own.group
                        || group.trim_end_matches('.') == versioned.trim_end_matches('.')
                        || own.group.starts_with(&format!("{group}."))
                })
        };
        let found: Vec<_> = self.served.values().filter(fits).map(|entry| &entry.resource).collect();
        match found.iter().find(|resource| Some(resource.group.as_str()) == group) {
            Some(exact) => vec![exact],
            None => found,
        }
    }

    /// How answers name an object of which only the address is known.
    pub fn reference(&self, key: &ObjectKey, uid: &str) -> Ref {
        let entry = self.served.get(&key.resource);
        Ref {
            api_version: entry.map(|entry| entry.api_version.clone()).unwrap_or_default(),
            kind: self.kind(&key.resource).to_owned(),
            namespace: Some(key.namespace.clone()).filter(|namespace| !namespace.is_empty()),
            name: key.name.clone(),
            uid: Some(uid.to_owned()).filter(|uid| !uid.is_empty()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kinds(resources: &[&str]) -> Kinds {
        Kinds::new(
            resources
                .iter()
                .map(|it| Discovery { resource: GroupResource::named(it), ..Default::default() })
                .collect(),
        )
    }

    #[test]
    fn a_kind_is_typed_as_kubectl_takes_it() {
        let kinds = kinds(&["clusters.db.example.com", "clusters.fleet.example.com", "policies.example.com"]);
        let typed = |text| kinds.typed(text).iter().map(ToString::to_string).collect::<Vec<_>>();
        for text in ["deploy", "Deployment", "DEPLOYMENTS.apps", "deployments.v1.apps"] {
            assert_eq!(typed(text), ["deployments.apps"], "{text}");
        }
        assert_eq!(typed("cluster").len(), 2);
        assert_eq!(typed("cluster.db"), ["clusters.db.example.com"]);
        assert_eq!(typed("policy"), ["policies.example.com"]);
        assert!(typed("pod.apps").is_empty());
    }
}
