//! The handler of a stalled finalizer was deleted or scaled to zero, or dropped the finalizer at an upgrade.

use std::rc::Rc;

use kinquest_model::answer::{Confidence, short_user};
use kinquest_model::{Pick, Span, Time};

use super::advice;
use super::draft::Draft;
use super::retirement::Loss;
use crate::attribution::{Absence, Health, Identified};
use crate::case::Case;
use crate::lives::{Life, cite};
use crate::record::Reading;
use crate::waits::Stall;
use crate::wording::{counted, listed};

pub fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    let Some(stall) = case.stalls.of(life) else { return Vec::new() };
    let at_any_moment = |finalizer: &String| {
        stall.moments().into_iter().find_map(|at| diagnose(case, life, &stall, finalizer, at))
    };
    stall.finalizers.iter().filter_map(at_any_moment).collect()
}

fn diagnose(case: &Case, life: &Rc<Life>, stall: &Stall, finalizer: &str, at: Time) -> Option<Draft> {
    let handler = case.handlers.identify_handler(life, finalizer, at)?;
    let health = case.vitals.of(&handler, at);
    let loss = match &health.absence {
        Some((_, since)) if at - *since < case.stall_after => return None,
        Some((absence, _)) => absent(case, &handler, &health, absence, at)?,
        None => super::retirement::retired(
            case,
            life,
            finalizer,
            &handler,
            health.workload.as_deref(),
            Span::new(stall.from, at),
        )?,
    };
    let mut next_to_hang = case.lives.holders(finalizer, Span::instant(at), 200);
    next_to_hang.retain(|other| {
        other.is_live_at(at) && other.shape_at(at).finalizers.iter().any(|name| name == finalizer)
    });
    let mut summary = format!("{finalizer} is handled by {}, {}", short_user(&handler.user), loss.clause);
    if !next_to_hang.is_empty() {
        let names = listed(next_to_hang.iter().map(|other| {
            if other.key.namespace == life.key.namespace { other.label() } else { other.object.to_string() }
        }));
        summary +=
            &format!("; {} with it will hang next: {names}", counted(next_to_hang.len(), "live object"));
    }
    let draft = Draft::of_stall(case, life, stall, summary)
        .confidence(if handler.is_seen { loss.confidence } else { Confidence::Inferred })
        .naming(health.workload.iter().map(|workload| &workload.object))
        .naming(next_to_hang.iter().map(|other| &other.object))
        .citing(
            handler
                .request
                .iter()
                .map(|request| request.cite(&case.record.kinds().reference(&request.key, ""))),
        )
        .citing(loss.evidence);
    Some(draft.next([loss.remedy]).next(advice::force(case, life, finalizer)))
}

fn absent(case: &Case, handler: &Identified, health: &Health, absence: &Absence, at: Time) -> Option<Loss> {
    let (evidence, remedy) = match (absence, &health.workload) {
        (Absence::Deleted, Some(workload)) => {
            let remedy = match advice::can_restore(case, workload) {
                true => advice::restore(case, workload),
                false => {
                    "run the controller from another namespace, since its own is being deleted or is gone"
                        .to_owned()
                }
            };
            (case.deletions.cite_deletion(workload), remedy)
        }
        (Absence::ScaledToZero(request), Some(workload)) => {
            let state = case
                .record
                .revisions(&workload.id, Pick::At(at))
                .pop()
                .map(|it| cite(workload, &it, "replicas is 0"));
            let evidence = request.iter().map(|it| it.cite(&workload.object)).chain(state);
            (evidence.collect(), format!("kubectl scale {} --replicas 1", workload.object.arguments()))
        }
        // An account that has made requests without a pod is one that runs outside the cluster.
        _ if handler.request.as_ref().is_some_and(|request| case.actors.of(request).pod.is_none()) => {
            return None;
        }
        _ => (
            Vec::new(),
            format!(
                "install the controller that runs as {} again, and let it finish its cleanup",
                short_user(&handler.user)
            ),
        ),
    };
    let confidence = if health.workload.is_some() { Confidence::Correlated } else { Confidence::Inferred };
    Some(Loss { clause: health.phrase(&case.deletions), evidence, remedy, confidence })
}
