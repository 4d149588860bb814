//! What a string is known to be, from its field and its form together. A custom resource may give a field any
//! meaning, so a field's name alone shows nothing to be safe.

use std::net::IpAddr;
use std::sync::LazyLock;

use kinquest_model::{Time, redact};
use regex::RegexSet;

use super::is_uuid;

/// Where a string stands.
#[derive(Clone, Copy, Default)]
pub(super) struct Field<'a> {
    pub parent: &'a str,
    pub name: &'a str,
    /// For the values of a selector's expression, the label that they are compared with.
    pub label: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Meaning {
    /// It tells nothing, such as a time or a hash.
    Harmless,
    /// Kubernetes' own words, a type or a finalizer.
    Vocabulary,
    /// An API group, or anything else that a field may call a group.
    Group,
    /// An object's name or a label's value.
    Name,
    /// An object's name if an object has it. Otherwise it may be a host's or a person's.
    PerhapsName,
    /// A host or a pod, perhaps with a random suffix.
    Process,
    /// Argo CD's `APPLICATION:GROUP/KIND:NAMESPACE/NAME`.
    TrackingId,
    Host,
    Account,
    User,
    Uid,
    Image,
    Message,
    Unknown,
}

/// Fields that hold vocabulary when their value has this form.
const VOCABULARY: [(&str, &str); 10] = [
    ("kind listKind", "[A-Z][A-Za-z0-9]*"),
    (
        "apiVersion apiVersions version storedVersions",
        r"(?:[a-z0-9.-]+/)?v[0-9]+(?:(?:alpha|beta)[0-9]+)?|\*",
    ),
    ("version kubeletVersion", r"v?[0-9]+(?:\.[0-9]+){1,2}"),
    ("resourceVersion", "[0-9]+"),
    ("storage cpu memory", "[0-9.]+[a-zA-Z]{0,2}"),
    ("fieldsType dryRun", "FieldsV1|All"),
    ("op", "add|remove|replace|move|copy|test"),
    (
        "verbs operations",
        r"(?i)\*|get|list|watch|create|update|patch|delete|deletecollection|connect|use|bind|escalate|impersonate",
    ),
    (
        "topologyKey driver provisioner attacher",
        r"[a-z0-9.-]+\.(?:k8s|kubernetes)\.io(?:/[a-z-]+)?|kubernetes\.io/[a-z-]+|[a-z0-9.-]*\bcsi\b[a-z0-9.-]*",
    ),
    (
        "helm.sh/resource-policy helm.sh/hook argocd.argoproj.io/sync-options argocd.argoproj.io/hook",
        "[A-Za-z=, -]+",
    ),
];
/// Fields that hold one of a few fixed words, as long as they look like one.
const CHOICES: &str = "type status state reason phase action operation operator effect scope protocol Policy Policies Mode Modes Class";
/// What turns something on or off, as a mark that pauses a controller does.
const SWITCHES: &str = "* true false yes no on off 0 1 enabled disabled managed unmanaged paused skip";
/// Maps from label keys to label values.
const LABELS: &str = "labels matchLabels selector nodeSelector";
/// Maps whose values are the user's own, whatever their keys are called.
const FREE: &str = "annotations data binaryData stringData";
/// Where `name` is an object's, or that of a part of one.
const NAMED: &str = "metadata details ownerReferences involvedObject regarding related subjects service webhooks versions \
                     containers initContainers ephemeralContainers containerStatuses initContainerStatuses env ports \
                     volumes volumeMounts configMap secret secrets imagePullSecrets";
/// Kubernetes' own fields that name an object, which need not exist.
const REFERENCES: &str = "namespace generateName secretName claimName volumeName persistentVolumeName storageClassName \
                          priorityClassName runtimeClassName ingressClassName serviceName policyName schedulerName";
const TRACKING: &str =
    "meta.helm.sh/release-name meta.helm.sh/release-namespace kubectl.kubernetes.io/default-container";
const HOSTS: &str =
    "nodeName nominatedNodeName host hosts hostname hostnames externalName dnsName dnsNames serverName";

static FORMS: LazyLock<RegexSet> = LazyLock::new(|| {
    RegexSet::new(VOCABULARY.map(|(_, form)| format!("^(?:{form})$"))).expect("the forms are constants")
});

pub(super) fn is_among(list: &str, field: &str) -> bool {
    list.split_whitespace().any(|known| known == field)
}

/// A label whose value is a node's name, such as `kubernetes.io/hostname` or a storage driver's.
pub(super) fn labels_a_host(label: &str) -> bool {
    ["hostname", "nodename", "node-name", "/node", "/host"].iter().any(|end| label.ends_with(end))
}

impl Field<'_> {
    pub fn meaning(self, text: &str) -> Meaning {
        let Field { parent, name, label } = self;
        let is_choice = CHOICES.split_whitespace().any(|choice| name.ends_with(choice))
            && text.starts_with(|c: char| c.is_ascii_uppercase())
            && text.chars().all(|c| c.is_ascii_alphanumeric())
            && text.matches(char::is_numeric).count() <= 2;
        let has_its_form = || FORMS.matches(text).iter().any(|form| is_among(VOCABULARY[form].0, name));
        let is_name = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._:".contains(&byte));
        match name {
            _ if text.is_empty()
                || is_among(SWITCHES, &text.to_lowercase())
                || text.parse::<Time>().is_ok() =>
            {
                Meaning::Harmless
            }
            _ if redact::is_hash(text) || redact::is_stand_in(text) => Meaning::Harmless,
            _ if is_among(LABELS, parent) && labels_a_host(name) => Meaning::Host,
            _ if is_among(LABELS, parent) && (is_name || parent != "selector") => Meaning::Name,
            "argocd.argoproj.io/tracking-id" => Meaning::TrackingId,
            _ if is_among(TRACKING, name) => Meaning::Name,
            _ if (!is_among(FREE, parent) || name.contains('/')) && has_its_form() => Meaning::Vocabulary,
            _ if parent == "annotations" => Meaning::PerhapsName,
            _ if is_among(FREE, parent) => Meaning::Unknown,
            _ if text.parse::<IpAddr>().is_ok() || is_among(HOSTS, name) => Meaning::Host,
            "uid" if is_uuid(text) => Meaning::Harmless,
            "uid" => Meaning::Uid,
            "serviceAccountName" | "serviceAccount" => Meaning::Account,
            "username" | "userName" => Meaning::User,
            "image" => Meaning::Image,
            "message" | "note" => Meaning::Message,
            "holderIdentity" | "reportingInstance" => Meaning::Process,
            "key" if is_among("taints tolerations matchExpressions matchFields", parent) => {
                Meaning::Vocabulary
            }
            "values" if parent == "matchFields" || labels_a_host(label) => Meaning::Host,
            "values" if parent == "matchExpressions" && is_name => Meaning::Name,
            "group" | "apiGroup" | "apiGroups" => Meaning::Group,
            "plural" | "singular" | "shortNames" if parent.ends_with("ames") => Meaning::Vocabulary,
            "resources" if parent.ends_with("ules") => Meaning::Vocabulary,
            "subresource" if parent == "managedFields" => Meaning::Vocabulary,
            "kind" if parent == "details" => Meaning::Vocabulary,
            _ if is_choice || name == "finalizers" || name.ends_with("/finalizers") => Meaning::Vocabulary,
            "name" if parent == "service" && text.contains('.') => Meaning::Host,
            "manager" if parent == "managedFields" => Meaning::Name,
            "component" if parent.ends_with("ource") => Meaning::Name,
            "reportingComponent" | "reportingController" => Meaning::Name,
            "name"
                if is_name
                    && (is_among(NAMED, parent) || parent.ends_with("Ref") || parent.ends_with("Refs")) =>
            {
                Meaning::Name
            }
            _ if is_name && is_among(REFERENCES, name) => Meaning::Name,
            _ => Meaning::PerhapsName,
        }
    }
}

/// Whether a key is a field's name or a qualified name. Any other, as in a map from hosts or from e-mail
/// addresses, is data.
pub(super) fn is_field(parent: &str, key: &str) -> bool {
    let is_word = key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_$".contains(&byte));
    let is_qualified =
        key.split_once('/').is_some_and(|(_, name)| !name.contains(['/', '@']) && !key.contains(':'));
    let is_roster = ["users", "members", "groups", "hosts", "nodes"]
        .iter()
        .any(|end| parent.to_lowercase().ends_with(end));
    (is_word && !is_roster)
        || is_qualified
        || is_among(LABELS, parent)
        || is_among("annotations hard used", parent)
}
