//! Plays a deletion through as the garbage collector, the namespace controller and finalizers' handlers would.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use kinquest_model::answer::{Confidence, Propagation};
use kinquest_model::{ObjectKey, Owner, Time, say};

use super::cleanup::{cleanup, operators_finalizers};
use super::companions::{companions, contents};
use super::consequence::Consequence;
use crate::case::Case;
use crate::lives::{Life, LifeId};
use crate::record::{DEFINITIONS, MAX_RELATIVES};

pub const MAX_SWEPT: usize = 20_000;

/// From this minor release on, nothing else in a Namespace is deleted while a pod remains.
const PODS_FIRST_SINCE: u32 = 33;

#[derive(Clone)]
pub struct Doomed {
    pub fate: Consequence,
    pub policy: Propagation,
    /// It is deleted only once the life that takes it along has gone.
    pub is_after: bool,
}

#[derive(Default)]
pub struct Obstacles {
    /// These are stamped, and never go.
    pub stuck: HashSet<LifeId>,
    /// The handlers of these do not even begin.
    pub unattended: HashSet<LifeId>,
}

pub struct Sweep<'a> {
    pub case: &'a Case,
    pub at: Time,
    /// Each after the one that takes it along.
    pub doomed: Vec<Doomed>,
    pub kept: Vec<Consequence>,
    pub truncated: bool,
    places: HashMap<LifeId, usize>,
    /// Owners that no longer keep their dependents.
    released: HashSet<LifeId>,
    /// The owner references that the garbage collector takes off, by dependent and owner.
    cut: HashSet<(LifeId, LifeId)>,
}

impl<'a> Sweep<'a> {
    pub fn of(case: &'a Case, roots: &[Rc<Life>], policy: Propagation, obstacles: &Obstacles) -> Sweep<'a> {
        let (doomed, kept, places, released, cut) = Default::default();
        let at = case.record.now();
        let mut sweep = Sweep { case, at, doomed, kept, truncated: false, places, released, cut };
        for root in roots {
            sweep.doom(
                Consequence::new(root, say!("it is asked for"), Confidence::Proven),
                Some(policy),
                false,
            );
        }
        let mut next = 0;
        while let Some(doomed) = sweep.doomed.get(next).cloned() {
            sweep.follow(&doomed, obstacles);
            next += 1;
        }
        let mut seen: HashSet<_> = sweep.places.keys().cloned().collect();
        sweep.kept.retain(|it| seen.insert(it.life.id.clone()));
        sweep
    }

    pub fn get(&self, life: &Life) -> Option<&Doomed> {
        self.places.get(&life.id).map(|place| &self.doomed[*place])
    }

    pub fn takes(&self, life: &Life) -> bool {
        self.places.contains_key(&life.id)
    }

    /// Whether a life would be deleted without waiting for another to go.
    pub fn takes_before(&self, life: &Life, other: &Life) -> bool {
        let mut way_up = std::iter::successors(self.get(life), |it| self.get(it.fate.because.as_ref()?));
        self.takes(life) && !way_up.any(|it| it.is_after && it.fate.because.as_deref() == Some(other))
    }

    pub fn is_cut(&self, dependent: &Life, owner: &Life) -> bool {
        self.cut.contains(&(dependent.id.clone(), owner.id.clone()))
    }

    /// Without a policy in the request, the object's own finalizers choose.
    fn doom(&mut self, fate: Consequence, policy: Option<Propagation>, is_after: bool) {
        if self.takes(&fate.life) {
            return;
        } else if self.doomed.len() >= MAX_SWEPT {
            self.truncated = true;
            return;
        }
        let has = |name: &str| fate.life.shape_at(self.at).finalizers.iter().any(|it| it == name);
        let policy = match policy {
            // The delete that stamps a CRD heeds no policy.
            Some(policy) if !fate.life.is(DEFINITIONS) => policy,
            _ if has("orphan") => Propagation::Orphan,
            _ if has("foregroundDeletion") => Propagation::Foreground,
            _ => Propagation::Background,
        };
        self.places.insert(fate.life.id.clone(), self.doomed.len());
        self.doomed.push(Doomed { fate, policy, is_after });
    }

    fn follow(&mut self, doomed: &Doomed, obstacles: &Obstacles) {
        let (case, at, life) = (self.case, self.at, &doomed.fate.life);
        let caused = |fate: Consequence| fate.because(life).at_most(doomed.fate.confidence);
        let is_stuck = |it: &Life| obstacles.stuck.contains(&it.id);

        let mut held = contents(case, life, at);
        self.truncated |= held.len() >= MAX_RELATIVES;
        let is_namespace = life.is("namespaces");
        if is_namespace && held.iter().any(|it| it.is("pods") && is_stuck(it)) && deletes_pods_first(case) {
            held.retain(|it| it.is("pods"));
        }
        let (reason, policy) = match is_namespace {
            true => (say!("it is in {}", &life.object), Some(Propagation::Background)),
            false => (say!("it is an instance of {}", &life.object), None),
        };
        for content in &held {
            self.doom(caused(Consequence::new(content, reason.clone(), Confidence::Proven)), policy, false);
        }

        if doomed.policy != Propagation::Background || !is_stuck(life) {
            self.release_dependents(doomed);
        }
        for finalizer in operators_finalizers(case, life, at) {
            if !obstacles.unattended.contains(&life.id) {
                let deletes = cleanup(case, life, finalizer, at).deletes;
                deletes.into_iter().for_each(|fate| self.doom(caused(fate), None, false));
            }
        }
        if !is_stuck(life) {
            let following = companions(case, life, at, &|it| self.takes(it) && !is_stuck(it));
            following.into_iter().for_each(|fate| self.doom(caused(fate), None, true));
        }
    }

    fn release_dependents(&mut self, owner: &Doomed) {
        let (case, at, life) = (self.case, self.at, &owner.fate.life);
        self.released.insert(life.id.clone());
        let dependents = case.ties.dependents_at(life, at);
        self.truncated |= dependents.len() >= MAX_RELATIVES;
        for dependent in dependents.iter().filter(|it| *it != life) {
            let told = |statement, confidence| {
                Consequence::new(dependent, statement, confidence)
                    .because(life)
                    .at_most(owner.fate.confidence)
            };
            let owners = &dependent.shape_at(at).owners;
            let keeper = owners.iter().find_map(|other| Some((other, self.keeps(other, dependent)?)));
            let kept = match keeper {
                _ if owner.policy == Propagation::Orphan => {
                    told(say!("{} orphans it", &life.object), Confidence::Proven)
                }
                _ if dependent.key.namespace.is_empty() && !life.key.namespace.is_empty() => told(
                    say!("it has no namespace, so an owner that has one never takes it along"),
                    Confidence::Proven,
                ),
                Some((other, confidence)) => {
                    told(say!("it has another owner, {}/{}", &other.kind, &other.name), confidence)
                }
                None => {
                    let is_foreground = owner.policy == Propagation::Foreground;
                    let passes_on = is_foreground && !case.ties.dependents_at(dependent, at).is_empty();
                    let fate = told(say!("{} owns it", &life.object), Confidence::Proven);
                    self.doom(fate, passes_on.then_some(Propagation::Foreground), !is_foreground);
                    continue;
                }
            };
            self.cut.insert((dependent.id.clone(), life.id.clone()));
            self.kept.push(kept);
        }
    }

    /// How sure it is that an owner keeps a dependent from being collected; `None` if it does not.
    fn keeps(&self, owner: &Owner, dependent: &Life) -> Option<Confidence> {
        let record = &self.case.record;
        let Some(life) = self.case.lives.life(&owner.uid) else {
            let resource = record.kinds().resource(&owner.api_version, &owner.kind);
            let key = resource.map(|it| ObjectKey::new(it.clone(), &dependent.key.namespace, &owner.name));
            let is_absent = key.is_some_and(|key| record.is_listed_at(&key, self.at));
            return (!is_absent).then_some(Confidence::Unknown);
        };
        // An owner is looked for in the dependent's namespace, and for one without any the search fails.
        let is_near = life.key.namespace.is_empty() || life.key.namespace == dependent.key.namespace;
        let is_there = is_near && life.exists_at(self.at) && !self.released.contains(&life.id);
        (is_there || (!is_near && dependent.key.namespace.is_empty())).then_some(Confidence::Proven)
    }
}

fn deletes_pods_first(case: &Case) -> bool {
    let version = case.record.lookups.read(|history| history.cluster()).version;
    version
        .split('.')
        .nth(1)
        .and_then(|minor| minor.parse::<u32>().ok())
        .is_none_or(|minor| minor >= PODS_FIRST_SINCE)
}
