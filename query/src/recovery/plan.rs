//! Decides, for each object that went, between a manifest, a controller's own work and a loss.

use std::collections::HashSet;
use std::rc::Rc;

use kinquest_model::answer::{Confidence, Statement, Step};
use kinquest_model::{Json, ObjectKey, Pick, Time, say};

use super::casualties::{casualties, missing_for};
use super::cleaning::{Manifest, manifest, remove};
use super::obstacles::{deleted_again, name_taken, runs_again};
use super::ordering::place;
use super::volumes::{Binding, binding, is_reclaimed};
use crate::attribution::when_deleted;
use crate::case::Case;
use crate::forecast::{Consequence, MAX_SWEPT, is_bookkeeping, remaker};
use crate::lives::{Life, LifeId};
use crate::record::DEFINITIONS;
use crate::rules::parts::{advice, data_fate};

#[derive(Default)]
pub struct Plan {
    /// In an order that applies, each with when its state was observed.
    pub manifests: Vec<(Rc<Life>, Manifest, Time)>,
    pub lost: Vec<(Rc<Life>, Statement)>,
    /// Secrets that a controller makes again, with other values than they had.
    pub replaced: Vec<(Rc<Life>, Manifest)>,
    pub omitted: Vec<Consequence>,
    pub warnings: Vec<Consequence>,
    pub steps: Vec<Step>,
    pub truncated: bool,
}

/// A life to bring back as it was at a moment, or else just before its own deletion if that came first.
struct Wanted {
    life: Rc<Life>,
    at: Time,
    /// Set where it went in another deletion.
    needed_by: Option<Rc<Life>>,
}

impl Plan {
    pub fn of(case: &Case, asked: &[Rc<Life>], at: Option<Time>, cascade: bool) -> Plan {
        let mut plan = Plan::default();
        let mut wanted = plan.gather(case, asked, at, cascade);
        wanted.sort_by_cached_key(|it| place(case, &it.life));
        let keys: HashSet<&ObjectKey> = wanted.iter().map(|it| &it.life.key).collect();
        let returns = |it: &Life| keys.contains(&it.key);
        let will_exist =
            |it: &Rc<Life>| returns(it) || it.asked.is_none() || advice::made_again(case, it).is_some();
        let mut missed = HashSet::<LifeId>::new();
        for Wanted { life, at, needed_by } in &wanted {
            let is_asked = asked.contains(life);
            let taken = name_taken(case, life);
            // A claim has to be there before its controller makes an empty one.
            let remade = remaker(case, life, *at, &will_exist).filter(|_| !life.is("persistentvolumeclaims"));
            if !is_asked && let Some(remade) = remade.clone().or_else(|| needless(life)) {
                let state = life.is("secrets").then(|| manifest(case, life, life.body()));
                plan.replaced.extend(state.map(|state| (life.clone(), state)));
                plan.omitted.push(remade);
            } else if !is_asked && advice::made_again(case, life).is_some() {
                let statement = say!("its name is in use again, so it is left out");
                plan.warnings.push(Consequence::new(life, statement, Confidence::Proven));
            } else if plan.add(case, life, *at, &returns) {
                plan.warnings.extend(
                    [taken, remade, runs_again(life), deleted_again(case, life, &returns)]
                        .into_iter()
                        .flatten(),
                );
                plan.warnings.extend(needed_by.iter().map(|other| {
                    let when = when_deleted(&case.deletions, life);
                    let statement = say!(
                        "it is included since {} needs it, though it was deleted apart from that, {}",
                        &other.object,
                        when
                    );
                    Consequence::new(life, statement, Confidence::Correlated).because(other)
                }));
                let missing = missing_for(case, life)
                    .into_iter()
                    .filter(|it| !returns(it) && missed.insert(it.id.clone()));
                plan.warnings.extend(missing.map(|other| needs(case, life, &other)));
            }
        }
        plan.wait_for_definitions();
        plan
    }

    fn gather(&mut self, case: &Case, asked: &[Rc<Life>], at: Option<Time>, cascade: bool) -> Vec<Wanted> {
        let mut wanted: Vec<_> = asked
            .iter()
            .map(|life| Wanted { life: life.clone(), at: at.unwrap_or(Time::MAX), needed_by: None })
            .collect();
        if !cascade {
            return wanted;
        }
        let mut names: HashSet<_> = asked.iter().map(|it| it.key.clone()).collect();
        let mut covered = HashSet::new();
        for (position, life) in asked.iter().enumerate().filter(|(_, it)| it.asked.is_some()) {
            let fallen = (!covered.contains(&life.id)).then(|| casualties(case, life));
            let Some(mut fallen) = fallen else { continue };
            // A teardown changes what it is about to delete.
            let at = at.unwrap_or(fallen.began);
            wanted[position].at = at;
            self.truncated |= fallen.truncated;
            covered.extend(fallen.lives.iter().map(|it| it.id.clone()));
            fallen.lives.sort_by_key(|it| it.born);
            wanted.extend(
                fallen.lives.into_iter().filter(|it| names.insert(it.key.clone())).map(|life| Wanted {
                    life,
                    at,
                    needed_by: None,
                }),
            );
        }
        let mut next = 0;
        while let Some(Wanted { life, at, .. }) = wanted.get(next).filter(|_| wanted.len() < MAX_SWEPT) {
            let (mut needed, at, needed_by) = (missing_for(case, life), *at, Some(life.clone()));
            if let Some(Binding::NeedsVolume(volume)) = binding(case, life) {
                needed.push(volume);
            }
            wanted.extend(needed.into_iter().filter(|it| names.insert(it.key.clone())).map(|life| Wanted {
                life,
                at,
                needed_by: needed_by.clone(),
            }));
            next += 1;
        }
        wanted
    }

    /// Whether it got a manifest.
    fn add(&mut self, case: &Case, life: &Rc<Life>, at: Time, returns: &dyn Fn(&Life) -> bool) -> bool {
        let stamp = life.turns.iter().find(|turn| turn.shape.deadline.is_some());
        let at = stamp.map_or(at, |stamp| at.min(stamp.time().shifted(-1)));
        let state = case.record.revisions(&life.id, Pick::At(at)).pop();
        let Some((state, time)) = state
            .and_then(|it| Some((it.body.as_ref().map(Json::value)?, it.time)))
            .filter(|_| !life.turns.is_empty())
        else {
            self.lost.push((life.clone(), say!("only requests show it, and no state of it was recorded")));
            return false;
        };
        if is_reclaimed(case, life) {
            self.lost.extend(data_fate(case, life).map(|fate| (life.clone(), fate.statement)));
            return false;
        }
        let mut manifest = manifest(case, life, &state);
        match binding(case, life) {
            Some(Binding::Kept(step)) => self.steps.extend(step),
            Some(Binding::NeedsVolume(volume)) => {
                self.warnings.extend((!returns(&volume)).then(|| needs(case, life, &volume)))
            }
            Some(Binding::Unknown(fate)) => {
                let statement =
                    say!("it stays Pending unless its volume is there and free to bind: {}", fate);
                self.warnings.push(Consequence::new(life, statement, Confidence::Unknown));
            }
            Some(Binding::Lost(fate)) => {
                let name = remove(&mut manifest.body, "/spec/volumeName");
                manifest
                    .dropped
                    .extend(name.as_ref().and_then(|it| it.as_str()).map(|name| format!("volume {name}")));
                self.lost.push((life.clone(), say!("the claim comes back empty: {}", fate)));
            }
            None => {}
        }
        self.manifests.push((life.clone(), manifest, time));
        true
    }

    /// kubectl looks up every kind before it applies anything.
    fn wait_for_definitions(&mut self) {
        let lives = || self.manifests.iter().map(|(life, ..)| life);
        let has_instances =
            |it: &&Rc<Life>| it.is(DEFINITIONS) && lives().any(|other| other.is(&it.key.name));
        self.steps.extend(lives().filter(has_instances).map(|definition| {
            advice::look(
                say!(
                    "kubectl refuses the instances until {} is served, so apply, wait, and apply again",
                    &definition.object
                ),
                format!("kubectl wait --for condition=Established {}", definition.object.arguments()),
            )
        }));
    }
}

/// What only running programs keep, and write anew when they need it.
fn needless(life: &Rc<Life>) -> Option<Consequence> {
    let is_kept_up = is_bookkeeping(life) || life.is("leases.coordination.k8s.io");
    is_kept_up
        .then(|| Consequence::new(life, say!("whatever keeps it up makes it again"), Confidence::Correlated))
}

fn needs(case: &Case, life: &Rc<Life>, other: &Rc<Life>) -> Consequence {
    let statement = say!(
        "it needs {}, which was deleted {}; a restore with its cascade includes it",
        &other.object,
        when_deleted(&case.deletions, other)
    );
    Consequence::new(life, statement, Confidence::Correlated).because(other)
}
