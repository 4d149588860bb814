//! Who sends requests, and how each distribution of Kubernetes presents its own parts.

use kinquest_model::User;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Who {
    Alice,
    Bob,
    /// Through a gateway that impersonates her.
    Carol,
    Pipeline,
    /// Adds the operator's finalizer before it deletes, as Argo CD's API server does.
    FrontEnd,
    /// An add-on whose account is in `kube-system`, though it is no part of Kubernetes.
    AddOn,
    Operator,
    /// A second operator. Both have the default field manager, `manager`.
    Helper,
    Kubelet,
    ApiServer,
    ProjectServer,
    GarbageCollector,
    NamespaceController,
    DeploymentController,
    ReplicaSetController,
}

impl Who {
    pub const COUNT: usize = Who::ReplicaSetController as usize + 1;
    /// Those who act of their own accord.
    pub const USERS: [Who; 5] = [Who::Alice, Who::Bob, Who::Carol, Who::Pipeline, Who::AddOn];

    fn controller(self) -> Option<&'static str> {
        match self {
            Who::GarbageCollector => Some("generic-garbage-collector"),
            Who::NamespaceController => Some("namespace-controller"),
            Who::DeploymentController => Some("deployment-controller"),
            Who::ReplicaSetController => Some("replicaset-controller"),
            _ => None,
        }
    }

    pub fn uses_kubectl(self) -> bool {
        matches!(self, Who::Alice | Who::Bob | Who::Carol | Who::Pipeline)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distribution {
    Upstream,
    /// Without `--use-service-account-credentials`.
    OneCredential,
    K3s,
    MicroK8s,
    OpenShift,
}

impl Distribution {
    pub fn username(self, who: Who) -> String {
        match (who, who.controller()) {
            (_, Some(_)) if self == Distribution::OneCredential => "system:kube-controller-manager",
            (_, Some(name)) => return format!("system:serviceaccount:kube-system:{name}"),
            (Who::Alice, _) => "alice@example.com",
            (Who::Bob, _) => "bob@example.com",
            (Who::Carol, _) => "carol@example.com",
            (Who::Pipeline, _) => "system:serviceaccount:ci:pipeline",
            (Who::FrontEnd, _) => "system:serviceaccount:operators:console",
            (Who::AddOn, _) => "system:serviceaccount:kube-system:janitor",
            (Who::Operator, _) => "system:serviceaccount:operators:manager",
            (Who::Helper, _) => "system:serviceaccount:operators:helper",
            (Who::Kubelet, _) => "system:node:node-1",
            (Who::ProjectServer, _) => "system:serviceaccount:openshift-apiserver:openshift-apiserver-sa",
            _ => "system:apiserver",
        }
        .to_owned()
    }

    pub fn user(self, who: Who) -> User {
        let username = self.username(who);
        let group = match kinquest_model::service_account(&username) {
            Some((namespace, _)) => format!("system:serviceaccounts:{namespace}"),
            None if who == Who::Kubelet => "system:nodes".to_owned(),
            None => "system:authenticated".to_owned(),
        };
        User { username, groups: vec![group], ..User::default() }
    }

    /// The start of its user agent, which is also its default field manager.
    pub fn program(self, who: Who) -> &'static str {
        let is_embedded = who.controller().is_some() || who == Who::ApiServer;
        match who {
            _ if is_embedded && self == Distribution::K3s => "k3s",
            _ if is_embedded && self == Distribution::MicroK8s => "kubelite",
            Who::ApiServer => "kube-apiserver",
            _ if is_embedded => "kube-controller-manager",
            Who::FrontEnd => "console",
            Who::AddOn => "janitor",
            Who::Operator | Who::Helper => "manager",
            Who::Kubelet => "kubelet",
            Who::ProjectServer => "openshift-apiserver",
            _ => "kubectl",
        }
    }

    pub fn user_agent(self, who: Who) -> String {
        let program = self.program(who);
        let release = format!("{program}/v1.34.3 (linux/amd64) kubernetes/df11db1");
        match who.controller() {
            Some(name) if self == Distribution::OneCredential => format!("{release}/{name}"),
            Some(_) => format!("{release}/{}", self.username(who)),
            None if who.uses_kubectl() || matches!(who, Who::Kubelet | Who::ApiServer) => release,
            None => format!("{program}/v0.0.0 (linux/amd64) kubernetes/$Format"),
        }
    }
}
