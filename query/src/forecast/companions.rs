//! What Kubernetes removes along with an object, though no owner reference says so.

use std::rc::Rc;

use kinquest_model::answer::Confidence;
use kinquest_model::{GroupResource, LifeFilter, Link, Span, Time, say};

use super::consequence::Consequence;
use crate::case::Case;
use crate::lives::Life;
use crate::record::DEFINITIONS;
use crate::rules::parts::data_fate;
use crate::waits::API_SERVICES;

const ADDRESSES: &str = "ipaddresses.networking.k8s.io";
const AUTOMANAGED: &str = "kube-aggregator.kubernetes.io/automanaged";

/// What a Namespace or a CRD holds at a moment.
pub fn contents(case: &Case, life: &Life, at: Time) -> Vec<Rc<Life>> {
    let finalizer = match () {
        _ if life.is("namespaces") => "kubernetes",
        _ if life.is(DEFINITIONS) => "customresourcecleanup.apiextensions.k8s.io",
        _ => return Vec::new(),
    };
    let held = case.waits.awaited(life, finalizer, Span::instant(at)).into_iter().map(|it| it.on);
    held.filter(|it| it.exists_at(at)).collect()
}

/// What follows a life once it has gone. `goes` tells which others go too.
pub fn companions(case: &Case, life: &Life, at: Time, goes: &dyn Fn(&Life) -> bool) -> Vec<Consequence> {
    let (name, namespace) = (&life.key.name, &life.key.namespace);
    let referring = |resource: &str| {
        case.lives.matching(LifeFilter {
            resource: Some(GroupResource::named(resource)),
            link: Some(Link::Reference { namespace: namespace.clone(), name: name.clone() }),
            alive: Some(Span::instant(at)),
            ..Default::default()
        })
    };
    let mut confidence = Confidence::Proven;
    let (lives, reason) = match life.key.resource.to_string().as_str() {
        "services" => {
            let mut addresses = referring(ADDRESSES);
            addresses.retain(|it| addressed(case, it, at).as_deref() == Some(life));
            addresses.extend(case.lives.named("endpoints", namespace, name, at));
            (addresses, say!("the API server removes it with {}", &life.object))
        }
        "serviceaccounts" => {
            let mut tokens = case.lives.existing("secrets", Some(namespace), at);
            tokens.retain(|it| token_account(it) == Some(name));
            (tokens, say!("it is a token of {}", &life.object))
        }
        "nodes" => {
            let mut pods = referring("pods");
            pods.retain(|pod| pod.node_name() == Some(name));
            (pods, say!("it is bound to {}", &life.object))
        }
        "persistentvolumeclaims" => {
            // Its provisioner has to do it.
            confidence = Confidence::Correlated;
            let volume = data_fate(case, life).and_then(|fate| fate.savable);
            let is_deleted = |it: &Rc<Life>| it.body()["spec"]["persistentVolumeReclaimPolicy"] == "Delete";
            (
                Vec::from_iter(volume.filter(is_deleted)),
                say!("it is reclaimed once {} has gone", &life.object),
            )
        }
        DEFINITIONS => {
            (unused_apis(case, life, at, goes), say!("{} is the last CRD that it serves", &life.object))
        }
        _ => return Vec::new(),
    };
    lives
        .iter()
        .filter(|it| it.exists_at(at))
        .map(|it| Consequence::new(it, reason.clone(), confidence))
        .collect()
}

/// The Service that an IPAddress was allocated to.
pub fn addressed(case: &Case, life: &Life, at: Time) -> Option<Rc<Life>> {
    let parent = &life.body()["spec"]["parentRef"];
    let is_a_services = life.is(ADDRESSES) && parent["resource"] == "services";
    let (namespace, name) =
        parent["namespace"].as_str().zip(parent["name"].as_str()).filter(|_| is_a_services)?;
    case.lives.named("services", namespace, name, at)
}

/// The service account that a Secret holds a token for.
pub fn token_account(life: &Life) -> Option<&str> {
    let is_token = life.is("secrets") && life.body()["type"] == "kubernetes.io/service-account-token";
    life.body()["metadata"]["annotations"]["kubernetes.io/service-account.name"].as_str().filter(|_| is_token)
}

/// Whether the API server keeps a life for its own books, and so makes and removes it unasked.
pub fn is_bookkeeping(life: &Life) -> bool {
    life.is(ADDRESSES) || (life.is(API_SERVICES) && life.shape().labels.contains_key(AUTOMANAGED))
}

fn unused_apis(case: &Case, definition: &Life, at: Time, goes: &dyn Fn(&Life) -> bool) -> Vec<Rc<Life>> {
    let group = GroupResource::named(&definition.key.name).group;
    let apis_of = |life: &Life| -> Vec<String> {
        let versions = life.body()["spec"]["versions"].as_array().into_iter().flatten();
        versions
            .filter(|it| it["served"] == true)
            .filter_map(|it| Some(format!("{}.{group}", it["name"].as_str()?)))
            .collect()
    };
    let mut others = case.lives.matching(LifeFilter {
        resource: Some(definition.key.resource.clone()),
        name_contains: Some(format!(".{group}")),
        ..Default::default()
    });
    others.retain(|it| GroupResource::named(&it.key.name).group == group && it.exists_at(at) && !goes(it));
    let used: Vec<_> = others.iter().flat_map(|it| apis_of(it)).collect();
    let unused = apis_of(definition).into_iter().filter(|name| !used.contains(name));
    unused
        .filter_map(|name| case.lives.named(API_SERVICES, "", &name, at))
        .filter(|it| is_bookkeeping(it))
        .collect()
}
