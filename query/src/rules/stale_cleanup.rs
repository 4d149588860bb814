//! A delete hit the child of a live parent soon after a predecessor of that parent went.

use std::rc::Rc;
use std::time::Duration;

use kinquest_model::answer::{Confidence, Via};
use kinquest_model::{Span, spoken};

use super::advice;
use super::draft::Draft;
use super::intent::spec_changed;
use crate::case::Case;
use crate::lives::{Life, has_owner};
use crate::record::{Reading, USUAL_DELIVERY, is_built_in};

/// How long a controller may go on working from its memory of an object that has gone.
const SOON: Duration = Duration::from_secs(120);

pub fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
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
        || case.ties.is_in_teardown(life, at)
        || spec_changed(case, &parent, Span::new(life.born.max(parent.born), at))
    {
        return None;
    }
    let summary = format!(
        "{}, {} after an earlier {} had gone, but it belonged to the new one, which is live: cleanup by name may have hit the wrong life",
        advice::deleted(case, life),
        spoken(at - old.gone_at()?),
        parent.label()
    );
    let draft = Draft::new(&life.object, at, summary)
        .confidence(Confidence::Inferred)
        .ended(
            case.lives.successor(life).map(|next| (next.born, format!("{} was created again", life.label()))),
        )
        .naming([&parent.object, &old.object])
        .citing(case.deletions.cite_deletion(life))
        .citing(case.deletions.cite_deletion(&old))
        .citing(case.authors.cite_creation(&parent));
    Some(draft.next([
        advice::restore(case, life),
        "have the cleanup check the owner's UID, and delete with a UID precondition".to_owned(),
    ]))
}
