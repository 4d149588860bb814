//! What a deletion waits for, followed to the leaves.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use kinquest_model::answer::{Blocker, State};
use kinquest_model::{GroupResource, LifeFilter, Span, Time};

use crate::catalogue::Catalogue;
use crate::lives::{Life, LifeId, Lives, MAX_DEPTH, Ties, condition};
use crate::record::{Chronicle, DEFINITIONS};
use crate::wording::{between, clipped};

pub const MAX_BLOCKERS: usize = 1_000;
pub const API_SERVICES: &str = "apiservices.apiregistration.k8s.io";

#[derive(Clone)]
pub struct Wait {
    pub waiter: Rc<Life>,
    pub on: Rc<Life>,
    pub finalizer: Option<String>,
    pub reason: String,
    /// It waits for the other to answer, not to go, so the other's own deletion has no bearing.
    pub is_for_service: bool,
}

pub struct ChainLink {
    pub wait: Wait,
    pub depth: u32,
    pub is_leaf: bool,
}

#[derive(Default)]
pub struct Chain {
    /// Depth first.
    pub links: Vec<ChainLink>,
    /// Each way in which the waits return to where they started.
    pub cycles: Vec<Vec<Rc<Life>>>,
    pub truncated: bool,
}

impl Chain {
    pub fn leaves(&self) -> impl Iterator<Item = &Wait> {
        self.links.iter().filter(|link| link.is_leaf).map(|link| &link.wait)
    }

    pub fn blockers(&self, at: Time) -> Vec<Blocker> {
        let blocker = |ChainLink { wait, depth, is_leaf }: &ChainLink| {
            let state = wait.on.state_at(at);
            Blocker {
                object: wait.on.object.clone(),
                waited_on_by: wait.waiter.object.clone(),
                finalizer: wait.finalizer.clone(),
                reason: wait.reason.clone(),
                confidence: None,
                leaf: *is_leaf,
                state,
                held_by: if state == State::Terminating {
                    finalizers_at(&wait.on, at).to_vec()
                } else {
                    Vec::new()
                },
                depth: *depth,
            }
        };
        self.links.iter().map(blocker).collect()
    }
}

pub fn finalizers_at(life: &Life, at: Time) -> &[String] {
    &life.shape_at(at).finalizers
}

/// A scheduled pod that its kubelet has not yet confirmed to have stopped.
pub fn awaits_kubelet(life: &Life, at: Time) -> bool {
    let shape = life.shape_at(at);
    life.node_name().is_some()
        && life.state_at(at) == State::Terminating
        && (shape.deadline.is_none() || !shape.grace.is_zero())
}

pub struct Waits {
    pub catalogue: Arc<Catalogue>,
    pub record: Rc<Chronicle>,
    pub lives: Rc<Lives>,
    pub ties: Rc<Ties>,
}

impl Waits {
    pub fn chain(&self, life: &Rc<Life>, at: Time) -> Chain {
        let mut chain = Chain::default();
        self.extend_chain(&mut chain, &mut vec![life.clone()], self.of(life, at), &mut HashMap::new(), at);
        chain
    }

    /// `followed` says, of each life that was reached before, whether it is a leaf.
    fn extend_chain(
        &self,
        chain: &mut Chain,
        path: &mut Vec<Rc<Life>>,
        waits: Vec<Wait>,
        followed: &mut HashMap<LifeId, bool>,
        at: Time,
    ) {
        for wait in waits {
            if chain.links.len() >= MAX_BLOCKERS || path.len() > MAX_DEPTH {
                chain.truncated = true;
                return;
            }
            let (on, depth) = (wait.on.clone(), path.len() as u32);
            let known = match path.iter().position(|earlier| *earlier == on) {
                _ if wait.is_for_service => Some(true),
                Some(start) => {
                    chain.cycles.push(path[start..].to_vec());
                    Some(false)
                }
                None => followed.get(&on.id).copied(),
            };
            let further = if known.is_some() { Vec::new() } else { self.of(&on, at) };
            let is_leaf = known.unwrap_or(further.is_empty());
            if known.is_none() {
                followed.insert(on.id.clone(), is_leaf);
            }
            chain.links.push(ChainLink { wait, depth, is_leaf });
            path.push(on);
            self.extend_chain(chain, path, further, followed, at);
            path.pop();
        }
    }

    /// What a life waits for directly. One that is not being deleted waits for nothing.
    pub fn of(&self, life: &Rc<Life>, at: Time) -> Vec<Wait> {
        if life.state_at(at) != State::Terminating {
            return Vec::new();
        }
        let mut waits: Vec<Wait> = Vec::new();
        let mut seen = std::collections::HashSet::new();
        for finalizer in finalizers_at(life, at) {
            let found = self
                .awaited(life, finalizer, Span::instant(at))
                .into_iter()
                .filter(|(on, _)| on.exists_at(at));
            let mut found: Vec<_> = found.map(|(on, reason)| (on, reason.to_owned(), false)).collect();
            if finalizer == "kubernetes" && life.is("namespaces") {
                // Pods go first, and while one remains nothing else is deleted.
                if found.iter().any(|(on, ..)| on.is("pods") && on.is_deleted_by(at)) {
                    found.retain(|(on, ..)| on.is("pods") || on.is_deleted_by(at));
                }
                found.extend(self.failing_apis(life, at).into_iter().map(|(on, reason)| (on, reason, true)));
            }
            found.retain(|(on, ..)| seen.insert(on.id.clone()));
            let finalizer = Some(finalizer.clone());
            waits.extend(found.into_iter().map(|(on, reason, is_for_service)| Wait {
                waiter: life.clone(),
                on,
                finalizer: finalizer.clone(),
                reason,
                is_for_service,
            }));
        }
        let node = life
            .node_name()
            .filter(|_| awaits_kubelet(life, at))
            .and_then(|name| self.lives.named("nodes", "", name, at));
        let reason = "its kubelet has to confirm that the containers have stopped".to_owned();
        waits.extend(node.map(|on| Wait {
            waiter: life.clone(),
            on,
            finalizer: None,
            reason,
            is_for_service: true,
        }));
        waits
    }

    /// The objects whose removal one finalizer waits for at some time in a span, each with the reason.
    pub fn awaited(&self, life: &Life, finalizer: &str, span: Span) -> Vec<(Rc<Life>, &'static str)> {
        let with = |lives: Vec<Rc<Life>>, reason| lives.into_iter().map(|on| (on, reason)).collect();
        let all = |filter: LifeFilter| self.lives.matching(LifeFilter { alive: Some(span), ..filter });
        let dependents = |is_wanted: fn(&kinquest_model::Owner) -> bool| {
            let mut found = self.ties.dependents(life, span);
            found.retain(|it| {
                it.shape_at(span.from).owners.iter().any(|owner| owner.uid == life.id && is_wanted(owner))
            });
            found
        };
        let referrers = |resource: &str| {
            let found = self.ties.referrers(life, span).into_iter().map(|(referrer, _)| referrer);
            found.filter(|referrer| referrer.is(resource)).collect::<Vec<_>>()
        };
        match finalizer {
            "kubernetes" if life.is("namespaces") => with(
                all(LifeFilter { namespace: Some(life.key.name.clone()), ..Default::default() }),
                "it is in the namespace",
            ),
            "customresourcecleanup.apiextensions.k8s.io" => with(
                all(LifeFilter {
                    resource: Some(GroupResource::named(&life.key.name)),
                    ..Default::default()
                }),
                "it is an instance of the CRD",
            ),
            "foregroundDeletion" => with(
                dependents(|owner| owner.block_owner_deletion),
                "it is a dependent that blocks its owner's deletion",
            ),
            "orphan" => with(dependents(|_| true), "its owner reference has yet to be removed"),
            "kubernetes.io/pvc-protection" => {
                let pods = referrers("pods").into_iter().filter(|pod| pod.node_name().is_some());
                with(pods.collect(), "it is a scheduled pod that uses the claim")
            }
            "kubernetes.io/pv-protection" => {
                let bound = life.shape().references.iter().filter(|it| it.field == "spec.claimRef");
                with(
                    bound.flat_map(|claim| self.ties.targets(life, claim)).collect(),
                    "it is the claim that the volume is bound to",
                )
            }
            name if name.starts_with("external-attacher/") && life.is("persistentvolumes") => {
                with(referrers("volumeattachments.storage.k8s.io"), "it attaches the volume to a node")
            }
            name if self.catalogue.is_platform(name) => Vec::new(),
            _ => with(dependents(|_| true), "it is a dependent that remains"),
        }
    }

    /// The APIServices that fail discovery, and the CRDs whose conversion webhook keeps a Namespace from being emptied.
    fn failing_apis(&self, namespace: &Life, at: Time) -> Vec<(Rc<Life>, String)> {
        let mut failing = Vec::new();
        // Only an APIService with a backing Service can be unavailable.
        for service in self
            .lives
            .existing(API_SERVICES, None, at)
            .into_iter()
            .filter(|it| it.body()["spec"]["service"].is_object())
        {
            let body = self.lives.body_at(&service, at);
            if let Some(available) = condition(&body, "Available").filter(|it| it["status"] != "True") {
                let says = available["message"]
                    .as_str()
                    .or(available["reason"].as_str())
                    .unwrap_or("no reason given");
                failing
                    .push((service, format!("discovery fails while it is unavailable: {}", clipped(says))));
            }
        }
        let body = self.lives.body_at(namespace, at);
        let failure = condition(&body, "NamespaceDeletionContentFailure").filter(|it| it["status"] == "True");
        for part in failure
            .and_then(|it| it["message"].as_str())
            .unwrap_or_default()
            .split("conversion webhook for ")
            .skip(1)
        {
            let resource = part
                .split_once(", Kind=")
                .zip(between(part, "Kind=", " "))
                .and_then(|((version, _), kind)| self.record.kinds().resource(version, kind));
            let definition =
                resource.and_then(|resource| self.lives.named(DEFINITIONS, "", &resource.to_string(), at));
            failing.extend(definition.map(|it| {
                (
                    it,
                    format!(
                        "its conversion webhook fails: {}",
                        clipped(part.split_once("failed: ").map_or(part, |it| it.1))
                    ),
                )
            }));
        }
        failing
    }
}
