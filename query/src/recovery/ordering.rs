//! The order in which manifests apply.

use std::rc::Rc;

use crate::case::Case;
use crate::lives::Life;
use crate::record::is_built_in;

/// Other built-in kinds come after these, and then custom ones.
const FIRST: [&str; 18] = [
    "namespaces",
    "customresourcedefinitions",
    "priorityclasses",
    "storageclasses",
    "ingressclasses",
    "resourcequotas",
    "limitranges",
    "networkpolicies",
    "serviceaccounts",
    "clusterroles",
    "roles",
    "clusterrolebindings",
    "rolebindings",
    "secrets",
    "configmaps",
    "persistentvolumes",
    "persistentvolumeclaims",
    "services",
];

/// These would refuse requests until what serves them runs.
const LAST: [&str; 2] = ["admissionregistration.k8s.io", "apiregistration.k8s.io"];

/// How long a chain of custom objects that refer to each other is put in order.
const MAX_CHAIN: usize = 4;

pub fn place(case: &Case, life: &Rc<Life>) -> impl Ord + use<> {
    let resource = &life.key.resource;
    let rank = match FIRST.iter().position(|it| *it == resource.resource) {
        _ if LAST.contains(&resource.group.as_str()) => usize::MAX,
        _ if !is_built_in(resource) => FIRST.len() + 1 + depth(case, life, MAX_CHAIN),
        position => position.unwrap_or(FIRST.len()),
    };
    (rank, life.key.clone())
}

/// How many custom objects lie below one that names them in its spec.
fn depth(case: &Case, life: &Life, most: usize) -> usize {
    let references = life.shape().references.iter().filter(|it| most > 0 && it.field.starts_with("spec"));
    let targets = references.filter_map(|it| case.ties.targets(life, it).pop());
    targets
        .filter(|it| !is_built_in(&it.key.resource))
        .map(|it| 1 + depth(case, &it, most - 1))
        .max()
        .unwrap_or(0)
}
