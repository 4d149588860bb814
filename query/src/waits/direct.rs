//! What one deletion waits for at a moment.

use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Arc;

use kinquest_model::answer::{Confidence, Fact, State, Statement};
use kinquest_model::{GroupResource, LifeFilter, Owner, Span, Time, say};

use super::operators::{Awaited, OperatorWaits};
use crate::catalogue::Catalogue;
use crate::lives::{Life, LifeId, Ties, condition};
use crate::memo::Memo;
use crate::messages::between;
use crate::record::{DEFINITIONS, MAX_RELATIVES};

pub const API_SERVICES: &str = "apiservices.apiregistration.k8s.io";

#[derive(Clone)]
pub struct Wait {
    pub waiter: Rc<Life>,
    pub on: Rc<Life>,
    pub finalizer: Option<String>,
    pub reason: Statement,
    pub confidence: Confidence,
    pub is_guess: bool,
    /// It waits for the other to answer, not to go, so the other's own deletion has no bearing.
    pub is_for_service: bool,
}

/// A scheduled pod that its kubelet has not yet confirmed to have stopped.
pub fn awaits_kubelet(life: &Life, at: Time) -> bool {
    let shape = life.shape_at(at);
    life.node_name().is_some()
        && life.state_at(at) == State::Terminating
        && (shape.deadline.is_none() || !shape.grace.is_zero())
}

pub struct Waits {
    catalogue: Arc<Catalogue>,
    ties: Rc<Ties>,
    pub operators: Rc<OperatorWaits>,
    direct: Memo<(LifeId, Time), Rc<[Wait]>>,
}

impl Waits {
    pub fn new(catalogue: Arc<Catalogue>, ties: Rc<Ties>, operators: Rc<OperatorWaits>) -> Waits {
        Waits { catalogue, ties, operators, direct: Memo::default() }
    }

    /// What a life waits for directly. One that is not being deleted waits for nothing.
    pub fn of(&self, life: &Rc<Life>, at: Time) -> Rc<[Wait]> {
        if life.state_at(at) != State::Terminating {
            return Rc::from([]);
        }
        self.direct.get(&(life.id.clone(), at), || {
            let wait = |Awaited { on, reason, confidence, is_guess, .. },
                        finalizer: Option<&String>,
                        is_for_service| Wait {
                waiter: life.clone(),
                on,
                finalizer: finalizer.cloned(),
                reason,
                confidence,
                is_guess,
                is_for_service,
            };
            let mut waits = Vec::new();
            for finalizer in &life.shape_at(at).finalizers {
                let mut found = self.awaited(life, finalizer, Span::instant(at));
                found.retain(|it| it.on.exists_at(at));
                let is_namespaces = finalizer == "kubernetes" && life.is("namespaces");
                // Pods go first, and while one remains nothing else is deleted.
                if is_namespaces && found.iter().any(|it| it.on.is("pods") && it.on.is_deleted_by(at)) {
                    found.retain(|it| it.on.is("pods") || it.on.is_deleted_by(at));
                }
                waits.extend(found.into_iter().map(|it| wait(it, Some(finalizer), false)));
                let apis = if is_namespaces { self.failing_apis(life, at) } else { Vec::new() };
                waits.extend(apis.into_iter().map(|it| wait(it, Some(finalizer), true)));
            }
            let node = life.node_name().filter(|_| awaits_kubelet(life, at));
            let node = node.and_then(|name| self.ties.lives.named("nodes", "", name, at));
            let reason = say!("its kubelet has to confirm that the containers have stopped");
            waits.extend(node.map(|on| wait(Awaited::new(on, reason, Confidence::Proven), None, true)));
            let mut seen = HashSet::new();
            waits.retain(|wait| seen.insert(wait.on.id.clone()));
            waits.into()
        })
    }

    /// The objects whose removal one finalizer waits for at some time in a span.
    pub fn awaited(&self, life: &Life, finalizer: &str, span: Span) -> Vec<Awaited> {
        let all = |filter: LifeFilter| self.ties.lives.matching(LifeFilter { alive: Some(span), ..filter });
        let dependents = |is_wanted: fn(&Owner) -> bool| {
            // Each owner in a long chain asks about a span of its own, and one lookup serves them all.
            let minute = span.from.shifted(-span.from.micros().rem_euclid(60_000_000));
            let mut found = self.ties.dependents(life, Span::new(minute, Time::MAX));
            if found.len() == MAX_RELATIVES {
                found = self.ties.dependents(life, span);
            }
            found.retain(|it| {
                it.span().overlaps(span.widened(self.ties.record.skew_margin()))
                    && it
                        .shape_at(span.from)
                        .owners
                        .iter()
                        .any(|owner| owner.uid == life.id && is_wanted(owner))
            });
            found
        };
        let (lives, reason) = match finalizer {
            "kubernetes" if life.is("namespaces") => (
                all(LifeFilter { namespace: Some(life.key.name.clone()), ..Default::default() }),
                say!("it is in the namespace"),
            ),
            "customresourcecleanup.apiextensions.k8s.io" => (
                all(LifeFilter {
                    resource: Some(GroupResource::named(&life.key.name)),
                    ..Default::default()
                }),
                say!("it is an instance of the CRD"),
            ),
            "foregroundDeletion" => (
                dependents(|owner| owner.block_owner_deletion),
                say!("it is a dependent that blocks its owner's deletion"),
            ),
            "orphan" => (dependents(|_| true), say!("its owner reference has yet to be removed")),
            "kubernetes.io/pvc-protection" => {
                let users = self.ties.referrers(life, span).into_iter().map(|(referrer, _)| referrer);
                (
                    users.filter(|it| it.node_name().is_some()).collect(),
                    say!("it is a scheduled pod that uses the claim"),
                )
            }
            "kubernetes.io/pv-protection" => {
                let bound = life.shape().references.iter().filter(|it| it.field == "spec.claimRef");
                (
                    bound.flat_map(|claim| self.ties.targets(life, claim)).collect(),
                    say!("it is the claim that the volume is bound to"),
                )
            }
            name if self.catalogue.is_platform(name) => return Vec::new(),
            name => {
                return self
                    .operators
                    .of(life, name)
                    .iter()
                    .filter(|it| it.on.span().overlaps(span))
                    .cloned()
                    .collect();
            }
        };
        lives.into_iter().map(|on| Awaited::new(on, reason.clone(), Confidence::Proven)).collect()
    }

    /// The APIServices that fail discovery, and the CRDs whose conversion webhook keeps a Namespace from being emptied.
    pub fn failing_apis(&self, namespace: &Life, at: Time) -> Vec<Awaited> {
        let lives = &self.ties.lives;
        let mut failing = Vec::new();
        // Only an APIService with a backing Service can be unavailable.
        for service in lives
            .existing(API_SERVICES, None, at)
            .into_iter()
            .filter(|it| it.body()["spec"]["service"].is_object())
        {
            let body = lives.body_at(&service, at);
            if let Some(available) = condition(&body, "Available").filter(|it| it["status"] != "True") {
                let says = available["message"].as_str().or(available["reason"].as_str());
                let says = says.map(|it| say!(": {}", Fact::quote(it)));
                failing.push((service, say!("discovery fails while it is unavailable{}", says)));
            }
        }
        let body = lives.body_at(namespace, at);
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
                .and_then(|((version, _), kind)| self.ties.record.kinds().resource(version, kind));
            let definition =
                resource.and_then(|resource| lives.named(DEFINITIONS, "", &resource.to_string(), at));
            let says = Fact::quote(part.split_once("failed: ").map_or(part, |it| it.1));
            failing.extend(definition.map(|it| (it, say!("its conversion webhook fails: {}", says))));
        }
        failing.into_iter().map(|(on, reason)| Awaited::new(on, reason, Confidence::Correlated)).collect()
    }
}
