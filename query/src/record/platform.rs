//! Tells Kubernetes' own parts from what merely runs beside them.

use kinquest_model::service_account;

/// The accounts in `kube-system` that kube-controller-manager acts under.
const CONTROLLERS: [&str; 42] = [
    "attachdetach-controller",
    "bootstrap-signer",
    "certificate-controller",
    "clusterrole-aggregation-controller",
    "cronjob-controller",
    "daemon-set-controller",
    "deployment-controller",
    "device-taint-eviction-controller",
    "disruption-controller",
    "endpoint-controller",
    "endpointslice-controller",
    "endpointslicemirroring-controller",
    "ephemeral-volume-controller",
    "expand-controller",
    "generic-garbage-collector",
    "horizontal-pod-autoscaler",
    "job-controller",
    "legacy-service-account-token-cleaner",
    "namespace-controller",
    "node-controller",
    "persistent-volume-binder",
    "pod-garbage-collector",
    "pv-protection-controller",
    "pvc-protection-controller",
    "replicaset-controller",
    "replication-controller",
    "resource-claim-controller",
    "resourcequota-controller",
    "root-ca-cert-publisher",
    "route-controller",
    "selinux-warning-controller",
    "service-account-controller",
    "service-cidrs-controller",
    "service-controller",
    "statefulset-controller",
    "storage-version-migrator-controller",
    "taint-eviction-controller",
    "token-cleaner",
    "ttl-after-finished-controller",
    "ttl-controller",
    "validatingadmissionpolicy-status-controller",
    "volumeattributesclass-protection-controller",
];

/// Distributions such as k3s and MicroK8s build the controller manager into a program of another name, and
/// the witness sees no user agent at all, so the program's name decides nothing.
pub fn part<'a>(user: &'a str, agent: &'a str) -> Option<&'a str> {
    match (user, service_account(user)) {
        // The controller manager ends its user agent with the account, which covers controllers yet to come.
        (_, Some(("kube-system", name))) => {
            (CONTROLLERS.contains(&name) || agent.ends_with(user)).then_some(name)
        }
        // Without per-controller credentials, only the user agent tells the controllers apart.
        ("system:kube-controller-manager", _) => agent
            .rsplit(['/', ':'])
            .next()
            .filter(|name| !name.is_empty())
            .or(Some("kube-controller-manager")),
        ("system:kube-scheduler", _) => Some("kube-scheduler"),
        ("system:apiserver", _) => Some("kube-apiserver"),
        _ => user.starts_with("system:node:").then_some("kubelet"),
    }
}

/// OpenShift's API server deletes a Namespace on behalf of whoever deletes the Project of that name.
pub fn passes_on_projects(user: &str) -> bool {
    service_account(user) == Some(("openshift-apiserver", "openshift-apiserver-sa"))
}
