//! A delete hit the child of a live parent soon after a predecessor of that parent went.

use std::rc::Rc;
use std::time::Duration;

use kinquest_model::answer::{Mechanism, Severity, Via};
use kinquest_model::{Span, say};

use super::parts::{Draft, Role, Rule, advice, spec_changed};
use crate::case::Case;
use crate::lives::{Life, has_owner};
use crate::record::{Reading, USUAL_DELIVERY, is_built_in};

pub const RULE: Rule =
    Rule { id: "stale-cleanup", severity: Severity::Error, role: Role::Deletion, check, page: PAGE };

/// How long a controller may go on working from its memory of an object that has gone.
const SOON: Duration = Duration::from_secs(120);

fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    diagnose(case, life).into_iter().collect()
}

fn diagnose(case: &Case, life: &Life) -> Option<Draft> {
    let attribution = case
        .deletions
        .of(life)
        .filter(|it| !it.is_cascade() && !it.is_by_platform() && it.via != Via::Eviction)?;
    let (at, request) = (attribution.at, attribution.request.as_ref());
    if request.is_some_and(|request| !request.is_controller()) {
        return None;
    }
    let parents = case.ties.owners(life, at).into_iter().chain(case.ties.label_parents(life));
    let is_its_child = |parent: &Rc<Life>| {
        has_owner(life, parent, at) || (life.shape().owners.is_empty() && life.born >= parent.born)
    };
    let (parent, old) = parents
        .filter(|parent| parent.is_live_at(at + USUAL_DELIVERY) && is_its_child(parent))
        .find_map(|parent| {
            let old = case
                .lives
                .predecessor(&parent)
                .filter(|old| old.gone_at().is_some_and(|gone| at - gone <= SOON))?;
            Some((parent, old))
        })?;
    let is_same_hand = |next: &Life| {
        case.creations.of(next).zip(request).is_none_or(|(create, delete)| create.sender() == delete.sender())
    };
    let is_replaced = case
        .lives
        .successor(life)
        .is_some_and(|next| next.born - life.until <= case.stall_after && is_same_hand(&next));
    let is_rollout = request.is_none() && is_built_in(&parent.key.resource);
    if is_replaced
        || is_rollout
        || case.ties.is_in_teardown(life, at + case.stall_after)
        || parent.is_deleted_by(at + case.stall_after)
        || spec_changed(case, &parent, Span::new(life.born.max(parent.born), at))
    {
        return None;
    }
    let statement = say!(
        "{}, {} after an earlier {} had gone, but it belonged to the new one, which is live: cleanup by name may have hit the wrong life",
        advice::deleted(case, life),
        at - old.gone_at()?,
        &parent.object
    );
    let next = case.lives.successor(life);
    let draft = Draft::new(&life.object, at, statement)
        // It may yet be replaced.
        .harmless_if(next.is_none() && case.record.now() - at < case.stall_after)
        .ended(next.map(|next| (next.born, say!("{} was created again", &life.object))))
        .naming([&parent.object])
        .citing(case.deletions.cite_deletion(life))
        .after_loss_of(
            case,
            &old,
            Mechanism::Label,
            say!("its cleanup went by a name that its successor has too"),
        )
        .citing(case.authors.cite_creation(&parent));
    let mend = advice::mend(
        say!("have the cleanup check the owner's UID, and delete with a UID precondition"),
        None,
    );
    Some(draft.next(advice::restore(case, life)).next([mend]))
}

const PAGE: &str = r"# stale-cleanup

The cleanup of an old object deleted a child of its successor.

An object was deleted and made again under the same name. A controller that cleans up by name or label, from a
stale cache or a late queue item, then hits the new object's children.

## When it fires

A delete hit a child of a live parent within two minutes after an earlier parent of the same name went.

## When it stays quiet

- A deliberate replacement of the child, or a delete that follows a change to the parent's spec.
- Deletes by people and tests, and a parent that is itself deleted within `--stall-after`.

## Evidence it needs

The watch shows the order of events. An audit log adds who deleted the child.

## What to do

- Make the live parent reconcile, so that the child is made again.
- In the controller, check the child's owner UID before deleting, and send the child's UID as a precondition.
";
