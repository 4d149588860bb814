//! The handler of a stalled finalizer was deleted or scaled to zero, or dropped the finalizer at an upgrade.

use std::rc::Rc;

use kinquest_model::answer::{Confidence, Fact, Mechanism, Severity};
use kinquest_model::{LifeFilter, Link, Pick, Span, Time, say};

use super::parts::{Draft, Loss, Role, Rule, advice, retired};
use crate::attribution::{Absence, Health, Hop, Suspect, fewer_replicas};
use crate::case::Case;
use crate::lives::{Life, cite, has_owner};
use crate::waits::Stall;

pub const RULE: Rule =
    Rule { id: "handler-gone", severity: Severity::Error, role: Role::Hang, check, page: PAGE };

const MAX_HOLDERS: usize = 200;

fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    case.stalls.of(life).map_or_else(Vec::new, |stall| {
        stall.explain(|finalizer, at| diagnose(case, life, &stall, finalizer, at))
    })
}

fn diagnose(case: &Case, life: &Rc<Life>, stall: &Stall, finalizer: &String, at: Time) -> Option<Draft> {
    let handler = case.handlers.of(life, finalizer, at)?;
    let health = case.vitals.of(&handler, at);
    let loss = match &health.absence {
        Some((_, since)) if at - *since < case.stall_after => return None,
        Some((absence, _)) => absent(case, &handler, &health, absence, at)?,
        None if health.crash.is_some() => return None,
        None => {
            retired(case, life, finalizer, &handler, health.workload.as_deref(), Span::new(stall.from, at))?
        }
    };
    let (next_to_hang, is_cut) = next_to_hang(case, life, finalizer, &handler, at);
    let mut statement = say!("{} is handled by {}, {}", finalizer, Fact::user(&handler.user), loss.clause);
    if !next_to_hang.is_empty() {
        let name = |it: &Rc<Life>| {
            if it.key.namespace == life.key.namespace {
                Fact::from(&it.object)
            } else {
                Fact::located(&it.object)
            }
        };
        let count =
            Fact::bounded_count(next_to_hang.len(), if is_cut { 0 } else { usize::MAX }, "live object");
        statement = statement.and(say!(
            "; {} with it will hang next: {}",
            count,
            Fact::list(next_to_hang.iter().map(name))
        ));
    }
    let (draft, link) =
        (Draft::of_stall(case, life, stall, statement), say!("it ran the handler of {}", finalizer));
    let draft = match (&health.workload, &health.absence) {
        (Some(workload), Some((Absence::Deleted, _))) => {
            draft.after_loss_of(case, workload, Mechanism::Handler, link)
        }
        (Some(workload), Some((Absence::ScaledToZero(deed), _))) => draft
            .through([Hop::new(&workload.object, Mechanism::Handler, say!("has no replicas; {}", link))])
            .set_off_by(deed.as_deref().cloned()),
        (workload, _) => {
            draft.through(workload.iter().map(|it| Hop::new(&it.object, Mechanism::Handler, link.clone())))
        }
    };
    let draft = draft
        .confidence(if handler.is_seen() { loss.confidence } else { Confidence::Inferred })
        .naming(next_to_hang.iter().map(|other| &other.object))
        .citing(handler.request.iter().map(|request| advice::cite_request(case, request)))
        .citing(loss.evidence);
    Some(draft.next([loss.remedy]).next(advice::force(case, life, [finalizer])))
}

/// The live objects whose finalizer of this name has the same handler, and whether there may be more.
fn next_to_hang(
    case: &Case,
    life: &Life,
    finalizer: &str,
    handler: &Suspect,
    at: Time,
) -> (Vec<Rc<Life>>, bool) {
    let mut holders = case.lives.matching(LifeFilter {
        link: Some(Link::Finalizer(finalizer.to_owned())),
        alive: Some(Span::instant(at)),
        limit: Some(MAX_HOLDERS),
        ..Default::default()
    });
    let is_cut = holders.len() == MAX_HOLDERS;
    holders.retain(|other| {
        let is_the_same = |own: Suspect| own.user == handler.user;
        other.is_live_at(at)
            && other.shape_at(at).finalizers.iter().any(|name| name == finalizer)
            && case
                .handlers
                .of(other, finalizer, at)
                .map_or(other.key.resource == life.key.resource, is_the_same)
    });
    (holders, is_cut)
}

fn absent(case: &Case, handler: &Suspect, health: &Health, absence: &Absence, at: Time) -> Option<Loss> {
    let user = Fact::user(&handler.user);
    let mut clause = health.phrase(&case.deletions);
    let (evidence, remedy) = match (absence, &health.workload) {
        (Absence::Deleted, Some(workload)) => {
            let cascade = case.cascades.of(workload);
            let first = cascade.first().filter(|it| *it != workload);
            clause = clause.and(first.map(|it| say!(", after {}", advice::deleted(case, it))));
            // What an operator made comes back with the object that it was made for.
            let owner = cascade.iter().find(|it| has_owner(workload, it, at));
            (Vec::new(), advice::reinstall(case, handler, owner.unwrap_or(workload)))
        }
        (Absence::ScaledToZero(deed), Some(workload)) => {
            let state = case
                .record
                .revisions(&workload.id, Pick::At(at))
                .pop()
                .map(|it| cite(workload, &it, "replicas is 0"));
            let before =
                deed.iter().flat_map(|it| &it.fields).find_map(fewer_replicas).map_or(1, |(old, _)| old);
            let command = format!("kubectl scale {} --replicas {before}", workload.object.arguments());
            (
                Vec::from_iter(state),
                advice::mend(
                    say!("start it again, unless it was stopped to keep it from this cleanup"),
                    command,
                ),
            )
        }
        // An account that has made requests without a pod is one that runs outside the cluster.
        _ if handler.request.as_ref().is_some_and(|request| case.actors.of(request).pod.is_none()) => {
            return None;
        }
        _ => (
            Vec::new(),
            advice::mend(
                say!("install the controller that runs as {} again, and let it finish its cleanup", user),
                None,
            ),
        ),
    };
    let confidence = if health.workload.is_some() { Confidence::Correlated } else { Confidence::Inferred };
    Some(Loss { clause, evidence, remedy, confidence })
}

const PAGE: &str = r"# handler-gone

The controller that would remove a finalizer is no longer there.

Uninstalling an operator before deleting its objects is the usual way here. Every object that still has the
finalizer will hang as soon as it is deleted, so the finding lists those that are live too.

## When it fires

A finalizer has stalled, and its handler's workload was deleted or scaled to zero, or stopped handling that
finalizer at an upgrade. An upgrade shows as a new image, or as another finalizer on newer objects in its
place.

## When it stays quiet

- A restart or a change of leader.
- A handler that is known only by its field manager's name, which many operators share.

## Evidence it needs

An audit log, from which [the handler is learned](../finalizers.md). Without one, the catalogue and RBAC
narrow it down, and the finding is less sure.

## What to do

- Bring the controller back with its account and roles, at a version that knows the finalizer, and let it
  finish.
- Delete the remaining objects, wait until they are gone, and then uninstall it.
- If it cannot come back, do its cleanup yourself and then remove the finalizer.
";
