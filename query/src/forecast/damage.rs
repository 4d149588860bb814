//! What a deletion destroys for good, what it leaves broken, and what comes back by itself.

use std::collections::HashSet;
use std::rc::Rc;

use kinquest_model::answer::{Confidence, Fact};
use kinquest_model::{Reference, Span, say};

use super::backends::outages;
use super::companions::token_account;
use super::consequence::Consequence;
use super::remaking::{claim_template, healer, remade_before, remaker};
use super::sweep::Sweep;
use crate::attribution::subjects;
use crate::lives::{Life, LifeId};
use crate::rules::parts::{advice, data_fate, is_done_with, is_need};

#[derive(Default)]
pub struct Damage {
    pub lost: Vec<Consequence>,
    pub broken: Vec<Consequence>,
    pub recreated: Vec<Consequence>,
    /// Claims whose data outlasts them.
    pub kept: Vec<Consequence>,
}

impl Damage {
    pub fn of(sweep: &Sweep) -> Damage {
        let mut damage = Damage::default();
        for fate in sweep.doomed.iter().map(|it| &it.fate) {
            let life = &fate.life;
            let remade = recreated(sweep, life);
            let (lost, kept) = (&mut damage.lost, &mut damage.kept);
            match data(sweep, life) {
                Some((true, loss)) => lost.push(loss.at_most(fate.confidence)),
                Some((false, retained)) => kept.push(retained),
                None => lost.extend(
                    remade
                        .is_none()
                        .then(|| lost_secret(sweep, life))
                        .flatten()
                        .map(|it| it.at_most(fate.confidence)),
                ),
            }
            match remade {
                Some(remade) => damage.recreated.push(remade.at_most(fate.confidence)),
                None => {
                    damage.broken.extend(users(sweep, life).into_iter().map(|it| it.at_most(fate.confidence)))
                }
            }
        }
        let returning: HashSet<_> = damage.recreated.iter().map(|it| it.life.id.clone()).collect();
        let mut outages = outages(sweep);
        outages.retain(|it| {
            sweep.takes(&it.lost) && !returning.contains(&it.lost.id) && !sweep.takes(&it.caller)
        });
        let callers = outages.into_iter().map(|it| {
            let refusal = it.refuses().then(|| say!(", and it then refuses every request that it matches"));
            Consequence::new(&it.caller, it.statement.and(refusal), Confidence::Proven).because(&it.lost)
        });
        damage.broken.splice(0..0, callers);
        let mut seen = HashSet::<LifeId>::new();
        damage.broken.retain(|it| seen.insert(it.life.id.clone()));
        damage
    }
}

fn recreated(sweep: &Sweep, life: &Rc<Life>) -> Option<Consequence> {
    let (case, at) = (sweep.case, sweep.at);
    let stays = |it: &Rc<Life>| it.is_live_at(at) && !sweep.takes(it);
    let returns = |it: &Rc<Life>| stays(it) || healer(case, it, at, &stays).is_some();
    let namespace = case.lives.named("namespaces", "", &life.key.namespace, at);
    if namespace.is_some_and(|it| !returns(&it)) {
        return None;
    }
    // An earlier revision or a finished run is history, which nothing makes again.
    let is_wanted = !life.is("controllerrevisions.apps") && !is_done_with(life, &Reference::default());
    let is_scheduled = case.ties.controller(life, at).is_some_and(|it| it.is("cronjobs.batch"));
    let is_root = sweep.get(life).is_some_and(|it| it.fate.because.is_none());
    (is_wanted && !is_scheduled)
        .then(|| remaker(case, life, at, &returns))
        .flatten()
        .or_else(|| healer(case, life, at, &stays))
        .or_else(|| claim_template(case, life, at, &returns))
        .or_else(|| is_root.then(|| remade_before(case, life)).flatten())
}

/// Whether the data in a claim is lost, and why.
fn data(sweep: &Sweep, life: &Rc<Life>) -> Option<(bool, Consequence)> {
    let volume = life.body()["spec"]["volumeName"].as_str().filter(|_| life.is("persistentvolumeclaims"))?;
    let volume = sweep.case.lives.named("persistentvolumes", "", volume, sweep.at);
    let fate = data_fate(sweep.case, life)?;
    let confidence = if fate.is_lost.is_some() { Confidence::Proven } else { Confidence::Unknown };
    let retain = fate.savable.as_deref().map(advice::retain);
    let told = match &volume {
        Some(volume) => {
            Consequence::new(volume, say!("{} goes, and {}", &life.object, fate.statement), confidence)
                .because(life)
        }
        None => Consequence::new(life, fate.statement, confidence),
    };
    Some((fate.is_lost != Some(false), told.remedy(retain)))
}

fn lost_secret(sweep: &Sweep, life: &Rc<Life>) -> Option<Consequence> {
    let (case, at) = (sweep.case, sweep.at);
    let keys = life.body()["data"].as_object().filter(|data| life.is("secrets") && !data.is_empty())?.keys();
    let is_applied = case.trackers.release_of(life).is_some() || !case.trackers.named_by(life, at).is_empty();
    let controller = case.ties.controller(life, at);
    if token_account(life).is_some() || (is_applied && controller.is_none()) {
        return None;
    }
    let (source, confidence) = match controller {
        Some(owner) => (say!("{}, which it was made for, goes too", &owner.object), Confidence::Inferred),
        None => (say!("no controller, chart or sync tool is seen to hold a copy"), Confidence::Correlated),
    };
    let copy = advice::look(
        say!("keep a copy of {}, whose values are never recorded", &life.object),
        format!("kubectl get {} -o yaml", life.object.arguments()),
    );
    Some(
        Consequence::new(life, say!("its values ({}) go with it: {}", Fact::list(keys), source), confidence)
            .remedy(copy),
    )
}

/// What stays and goes on needing a life.
fn users(sweep: &Sweep, life: &Rc<Life>) -> Vec<Consequence> {
    let (case, at) = (sweep.case, sweep.at);
    let needs = |(user, reference): &(Rc<Life>, Reference)| {
        (is_need(reference) || reference.field == "roleRef")
            && user.shape_at(at).references.contains(reference)
            && !is_done_with(user, reference)
    };
    let referrers = case.ties.referrers(life, Span::instant(at)).into_iter().filter(needs);
    let stated = referrers.map(|(user, it)| {
        (user, it.field, if it.kind.is_some() { Confidence::Proven } else { Confidence::Correlated })
    });
    let bare = case
        .mentions
        .bare_referrers(life)
        .into_iter()
        .map(|(user, field)| (user, field, Confidence::Inferred));
    let refers = |(user, field, confidence): (Rc<Life>, String, Confidence)| {
        Consequence::new(&user, say!("it refers to {} in {}", &life.object, field), confidence)
    };
    let mut found: Vec<_> = stated.chain(bare).map(refers).collect();
    if life.key.resource.group == "rbac.authorization.k8s.io" {
        for user in subjects(life, at) {
            let statement =
                say!("it runs as {}, which loses the rights that {} gives", Fact::user(&user), &life.object);
            let running = case.actors.running_as(&user, Span::instant(at));
            let workloads = running.iter().filter(|it| it.shape_at(at).controller().is_none());
            found.extend(workloads.map(|it| Consequence::new(it, statement.clone(), Confidence::Inferred)));
        }
    }
    found.retain(|it| it.life.is_live_at(at) && !sweep.takes(&it.life));
    found.into_iter().map(|it| it.because(life)).collect()
}
