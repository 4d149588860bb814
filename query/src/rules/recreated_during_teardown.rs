//! An object was made again while an ancestor was being deleted, and blocks or outlives it.

use std::rc::Rc;

use kinquest_model::Time;
use kinquest_model::answer::{Confidence, Severity, short_user};

use super::advice;
use super::draft::Draft;
use crate::case::Case;
use crate::lives::Life;
use crate::record::{Reading, SECOND, USUAL_DELIVERY};
use crate::wording::clock;

pub fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    diagnose(case, life).into_iter().collect()
}

fn diagnose(case: &Case, life: &Rc<Life>) -> Option<Draft> {
    // A cleanup Job is made during a teardown on purpose, and is retried under one name.
    let is_job = life.is("jobs.batch") || life.shape().owners.iter().any(|owner| owner.kind == "Job");
    if is_job || !life.is_birth_known || life.until - life.born < case.stall_after {
        return None;
    }
    let earlier = case.lives.predecessor(life)?;
    let (removed, made) = (earlier.deleted()?, life.born + USUAL_DELIVERY);
    let own = case.ties.ancestors(life);
    // A reinstall has ancestors of its own, under new UIDs.
    if own.iter().any(|ancestor| {
        ancestor.born > removed.min(earlier.until)
            && ancestor.born <= made + case.stall_after
            && case.lives.predecessor(ancestor).is_some_and(|it| it.is_deleted_by(made))
    }) {
        return None;
    }
    let mut ancestors = case.ties.ancestors(&earlier);
    ancestors.extend(own.into_iter().filter(|ancestor| ancestor.born <= removed));
    // Requests, where there are any, order two deletions better than two watches do.
    let was_asked_by = |it: &Life, time: Time| case.deletions.asked_at(it).is_some_and(|asked| asked <= time);
    let first = ancestors
        .iter()
        .filter(|it| was_asked_by(it, removed + USUAL_DELIVERY))
        .min_by_key(|it| it.deleted())?;
    let survivor = ancestors.iter().find(|it| it.born <= made && it.span().to >= life.born - SECOND)?;
    let is_reinstalled = |ancestor: &Life, gone| {
        case.lives.successor(ancestor).is_some_and(|next| next.born <= gone + case.stall_after)
    };
    let outlived = ancestors.iter().filter(|it| was_asked_by(it, made)).find(|ancestor| {
        ancestor.gone_at().is_some_and(|gone| {
            life.is_live_at(gone.max(life.born) + case.stall_after)
                && life.until - gone >= case.stall_after
                && !is_reinstalled(ancestor, gone)
        })
    });
    let blocked = || {
        let waits_for_it = |ancestor: &&Rc<Life>| {
            let is_awaited = |at| {
                life.exists_at(at)
                    && (case.waits.chain(ancestor, at).links.iter().any(|link| link.wait.on == *life)
                        || case.ties.label_parents(life).contains(ancestor))
            };
            case.stalls.of(ancestor).is_some_and(|stall| stall.moments().into_iter().any(is_awaited))
        };
        ancestors.iter().find(waits_for_it)
    };
    let (effect, severity) = match outlived {
        Some(_) if life.gone.is_none() => ("it is still there".to_owned(), Severity::Warning),
        Some(ancestor) => (format!("it outlived {}", ancestor.label()), Severity::Warning),
        None => (format!("it holds up {}", blocked()?.label()), Severity::Error),
    };
    let creation = case.creations.of(life);
    let by = creation
        .as_ref()
        .map(|request| format!(" by {}", short_user(request.username())))
        .unwrap_or_default();
    let wanted_by = ancestors
        .iter()
        .find(|it| it.is_live_at(life.born) && it.asked.is_some())
        .map(|it| format!(", while {} was still live", it.label()))
        .unwrap_or_default();
    let summary = format!(
        "in the teardown of {}, {} and made again at {}{by}{wanted_by}; {effect}",
        first.label(),
        advice::deleted(case, &earlier),
        clock(life.born)
    );
    let clean = life.asked.is_none().then(|| {
        format!("delete it once nothing makes it again: `kubectl delete {}`", life.object.arguments())
    });
    let draft = Draft::new(&life.object, life.born, summary)
        .severity(severity)
        .confidence(if creation.is_some() { Confidence::Correlated } else { Confidence::Inferred })
        .ended(life.gone_at().map(|gone| (gone, advice::deleted(case, life))))
        .naming([&earlier.object, &first.object, &survivor.object])
        .naming(ancestors.iter().filter(|it| it.asked.is_some()).map(|it| &it.object))
        .citing(case.deletions.cite_deletion(first).into_iter().take(1))
        .citing(case.deletions.cite_deletion(&earlier))
        .citing(case.authors.cite_creation(life));
    Some(draft.next(clean).next([
        "have the teardown stop or delete whatever creates it before deleting the object itself".to_owned(),
    ]))
}
