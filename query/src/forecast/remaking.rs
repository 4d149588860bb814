//! What a controller or a sync tool makes again once it is gone.

use std::rc::Rc;

use kinquest_model::answer::{Confidence, Fact};
use kinquest_model::{Time, say};

use super::cleanup::has_mark;
use super::companions::addressed;
use super::consequence::Consequence;
use crate::attribution::LONGEST_ROUND;
use crate::case::Case;
use crate::lives::Life;
use crate::record::{Reading, is_built_in};

/// How many controlling owners are followed upwards.
const MAX_HEIGHT: usize = 10;

/// The controller that makes a life, where what that works from `stays` or is made again in its turn.
pub fn remaker(
    case: &Case,
    life: &Rc<Life>,
    at: Time,
    stays: &dyn Fn(&Rc<Life>) -> bool,
) -> Option<Consequence> {
    let (source, confidence) = source_of(case, life, at)?;
    let above = std::iter::successors(Some(source.clone()), |it| Some(source_of(case, it, at)?.0));
    let statement = say!("the controller of {} makes it again", &source.object);
    above
        .take(MAX_HEIGHT)
        .any(|it| stays(&it))
        .then(|| Consequence::new(life, statement, confidence).because(&source))
}

/// The object for whose sake a controller makes a life.
fn source_of(case: &Case, life: &Rc<Life>, at: Time) -> Option<(Rc<Life>, Confidence)> {
    let (name, namespace) = (life.key.name.as_str(), life.key.namespace.as_str());
    if let Some(owner) = case.ties.controller(life, at) {
        // Anything can be named as a controller, but few of Kubernetes' own kinds have one that makes objects.
        let is_maker = ["apps", "batch"].contains(&owner.key.resource.group.as_str())
            || ["services", "endpoints", "replicationcontrollers", "nodes", "pods"]
                .iter()
                .any(|it| owner.is(it));
        return match is_built_in(&owner.key.resource) {
            true => is_maker.then_some((owner, Confidence::Correlated)),
            false => Some((owner, Confidence::Inferred)),
        };
    }
    let source = match (life.key.resource.to_string().as_str(), name) {
        ("serviceaccounts", "default") | ("configmaps", "kube-root-ca.crt") => {
            case.lives.named("namespaces", "", namespace, at)
        }
        ("endpoints", _) => case
            .lives
            .named("services", namespace, name, at)
            .filter(|it| it.body()["spec"]["selector"].is_object()),
        _ => addressed(case, life, at),
    };
    Some((source?, Confidence::Correlated))
}

/// The sync tool's object that lists a life and heals what it applied.
pub fn healer(
    case: &Case,
    life: &Rc<Life>,
    at: Time,
    stays: &dyn Fn(&Rc<Life>) -> bool,
) -> Option<Consequence> {
    case.trackers.named_by(life, at).iter().filter(|it| stays(it)).find_map(|tracker| {
        let (tool, applier) = case.trackers.applier(tracker)?;
        let listed = case.mentions.inventory(tracker, tracker.body());
        let is_applied = listed.contains(&life.key) || (listed.is_empty() && life.shape().owners.is_empty());
        let heals = has_mark(&applier.heals_if, tracker) && !has_mark(&applier.deletes_unless, tracker);
        let statement = say!("{} applies it again for {}", &tool.name, &tracker.object);
        (is_applied && heals)
            .then(|| Consequence::new(life, statement, Confidence::Correlated).because(tracker))
    })
}

/// The StatefulSet that makes a claim from a template, for as long as it has a pod of that number.
pub fn claim_template(
    case: &Case,
    life: &Rc<Life>,
    at: Time,
    stays: &dyn Fn(&Rc<Life>) -> bool,
) -> Option<Consequence> {
    let (stem, number) = life.key.name.rsplit_once('-').filter(|_| life.is("persistentvolumeclaims"))?;
    let number: u64 = number.parse().ok()?;
    let makes = |set: &Rc<Life>| {
        let spec = &set.body()["spec"];
        let mut names =
            spec["volumeClaimTemplates"].as_array().into_iter().flatten().map(|it| &it["metadata"]["name"]);
        stays(set)
            && spec["replicas"].as_u64().is_some_and(|replicas| number < replicas)
            && names.any(|name| name.as_str().is_some_and(|name| stem == format!("{name}-{}", set.key.name)))
    };
    let set =
        case.lives.existing("statefulsets.apps", Some(&life.key.namespace), at).into_iter().find(makes)?;
    let statement = say!("{} makes it again, empty, with its next pod", &set.object);
    Some(Consequence::new(life, statement, Confidence::Correlated).because(&set))
}

/// A controller made this life soon after somebody else had deleted the one before it.
pub fn remade_before(case: &Case, life: &Rc<Life>) -> Option<Consequence> {
    let earlier = case.lives.predecessor(life)?;
    let (gone, deletion) = earlier.gone_at().zip(case.deletions.of(&earlier))?;
    let creation = case.creations.of(life).filter(|it| it.is_controller())?;
    let is_anothers = deletion.request.as_ref().is_some_and(|it| it.username() != creation.username());
    let statement =
        say!("{} made it again when it was deleted at {}", Fact::user(creation.username()), deletion.at);
    (is_anothers && !deletion.is_cascade() && life.born - gone <= LONGEST_ROUND)
        .then(|| Consequence::new(life, statement, Confidence::Inferred))
}
