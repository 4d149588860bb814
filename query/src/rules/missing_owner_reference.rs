//! A member of a stalled or leaking family lacks the owner reference that its peers have.

use std::rc::Rc;

use kinquest_model::answer::{Fact, Severity, State};
use kinquest_model::{LifeFilter, Owner, Span, group_of, say};

use super::parts::{Draft, Role, Rule, advice, settings};
use crate::case::Case;
use crate::lives::{Life, cite_state, has_any};
use crate::record::Reading;

pub const RULE: Rule =
    Rule { id: "missing-owner-reference", severity: Severity::Warning, role: Role::Hang, check, page: PAGE };

const PEERS: usize = 100;

fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    diagnose(case, life).into_iter().collect()
}

fn diagnose(case: &Case, life: &Rc<Life>) -> Option<Draft> {
    if life.turns.is_empty() || life.turns.iter().any(|turn| turn.shape.controller().is_some()) {
        return None;
    }
    let mut relatives = case.ties.ancestors(life);
    if life.is("persistentvolumeclaims") || life.is("secrets") || life.is("configmaps") {
        let users = case.ties.each_referrer(life, life.span()).take(5);
        relatives.extend(users.flat_map(|(user, _)| case.ties.ancestors(&user).into_iter().chain([user])));
    }
    let is_stalled = |relative: &&Rc<Life>| {
        case.stalls
            .of(relative)
            .is_some_and(|stall| life.span().overlaps(Span::new(stall.from - case.stall_after, stall.moment)))
    };
    let is_outlived = |relative: &&Rc<Life>| {
        relative.gone_at().is_some_and(|gone| {
            life.is_live_at(gone)
                && life.is_live_at(life.until)
                && life.until - gone >= case.stall_after
                && case.lives.successor(relative).is_none()
        })
    };
    let troubled: Vec<_> =
        relatives.iter().filter(|relative| is_stalled(relative) || is_outlived(relative)).collect();
    if troubled.is_empty() {
        return None;
    }
    // Without labels it has peers only in being a controller's work, as opposed to what a person supplied.
    let creation = case.creations.of(life);
    if life.shape().labels.is_empty()
        && !creation.as_ref().is_some_and(|it| it.is_controller() && it.platform_part().is_none())
    {
        return None;
    }
    // A label often names the top of a family, while the owner belongs further down.
    let below = |lives: &[Rc<Life>]| {
        lives.iter().take(5).flat_map(|it| case.ties.dependents(it, life.span())).collect::<Vec<_>>()
    };
    let children = below(&relatives);
    let could_own = [&relatives[..], &children, &below(&children)].concat();
    let (peer, owner) = peer_with_owner(case, life, &could_own)?;
    let parent = could_own.iter().find(|relative| relative.object.kind == owner.kind)?;
    let stall =
        [parent].into_iter().chain(troubled.iter().copied()).find_map(|relative| case.stalls.of(relative));
    // Its peer's owner may have been told to treat what it owns differently.
    let policy = |owner: &Life| {
        let is_policy = |path: &str| {
            has_any(
                path,
                &[
                    "retention",
                    "retain",
                    "reclaim",
                    "deletionpolicy",
                    "terminationpolicy",
                    "keep",
                    "preserve",
                ],
            )
        };
        settings(owner.body()).into_iter().filter(|(path, _)| is_policy(path)).collect::<Vec<_>>()
    };
    let is_meant = case.lives.life(&owner.uid).is_some_and(|other| policy(&other) != policy(parent));
    if is_meant || (parent.is("statefulsets.apps") && life.is("persistentvolumeclaims")) {
        return None;
    }
    let effect = match (&stall, life.gone) {
        (Some(_), Some(_)) => say!("its removal woke no controller that watches what it owns"),
        (Some(_), None) => say!("it is neither collected nor seen as owned"),
        (None, _) => say!("it was left behind when {} went", &troubled[0].object),
    };
    let made = creation.as_ref().map(|it| say!(", created by {},", Fact::user(it.username())));
    let statement = say!(
        "{}{} has no owner reference to {}, though its peer {} has one to its {}: {}",
        &life.object,
        made,
        &parent.object,
        &peer.object,
        &owner.kind,
        effect
    );
    let ended = stall.as_ref().and_then(|stall| Some((stall.to?, say!("the deletion finished"))));
    let is_cause = stall.is_some() && life.gone.is_some();
    let wake = (is_cause && parent.state() == State::Terminating).then(|| {
        advice::wake(say!("wake the handler of {} with a harmless change", &parent.object), &parent.object)
    });
    let draft = Draft::new(&life.object, stall.map_or(troubled[0].until, |stall| stall.from), statement)
        .ended(ended.filter(|_| life.gone.is_some()))
        .naming([&parent.object])
        .naming(Some(&peer.object).filter(|_| peer.key.namespace == life.key.namespace))
        .naming(troubled.iter().map(|relative| &relative.object))
        .set_off_by(case.edits.creation(life))
        .citing(cite_state(life, format!("no owner reference of kind {}", owner.kind)))
        .citing(cite_state(&peer, format!("owned by {}/{}", owner.kind, owner.name)));
    let mend = advice::mend(
        say!("have what creates {} set the owner reference, as on {}", &life.object, &peer.object),
        None,
    );
    Some(Draft { is_cause, ..draft }.next(wake).next([mend, advice::timeline(&life.object)]))
}

/// An object of the same kind with the same label keys, owned by a kind that this one is related to and lacks.
fn peer_with_owner(case: &Case, life: &Life, relatives: &[Rc<Life>]) -> Option<(Rc<Life>, Owner)> {
    let has =
        |kind: &str| life.turns.iter().flat_map(|turn| &turn.shape.owners).any(|owner| owner.kind == kind);
    let is_lacking = |owner: &&Owner| {
        let is_related = |relative: &Rc<Life>| {
            relative.object.kind == owner.kind && relative.key.resource.group == group_of(&owner.api_version)
        };
        !has(&owner.kind) && relatives.iter().any(is_related)
    };
    [Some(life.key.namespace.clone()), None].into_iter().find_map(|namespace| {
        let same_kind = case.lives.matching(LifeFilter {
            resource: Some(life.key.resource.clone()),
            namespace,
            limit: Some(PEERS),
            ..Default::default()
        });
        let is_near =
            |peer: &Life| !life.shape().labels.is_empty() || peer.key.namespace == life.key.namespace;
        let mut peers = same_kind
            .into_iter()
            .filter(|peer| is_near(peer) && peer.shape().labels.keys().eq(life.shape().labels.keys()));
        peers.find_map(|peer| Some((peer.clone(), peer.shape().owners.iter().find(is_lacking)?.clone())))
    })
}

const PAGE: &str = r"# missing-owner-reference

A member of a family lacks the owner reference that its peers have.

The garbage collector ignores an object without an owner reference, and its changes do not wake the owner's
controller. Restore, import and adoption code often forgets to set one.

## When it fires

A family has stalled or left something behind, and one member has no owner reference although a peer does. A
peer has the same kind and the same label keys. One peer is enough, and the odd member may be gone by now.

## When it stays quiet

- Kinds that never have an owner reference, and families whose deletion went well.
- A StatefulSet's claims, and members whose owner has another retention or deletion policy than the peer's.

## Evidence it needs

The watch, or an audit log with bodies.

## What to do

- Compare the member with its peer through `kinquest show`.
- Touch the stuck owner so that its controller looks again.
- Set the reference in the code path that created the member.
";
