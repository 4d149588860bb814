//! Each finalizer of one life, with who handles it.

use std::rc::Rc;
use std::time::Duration;

use kinquest_model::Time;
use kinquest_model::answer::{Finalizer, Handler, HandlerBasis, HandlerCandidate, HandlerState, short_user};

use crate::attribution::{Identified, finalizer_manager};
use crate::case::Case;
use crate::lives::{Hold, Life, last_holds};
use crate::wording::listed;

pub fn finalizers(case: &Case, life: &Rc<Life>) -> Vec<Finalizer> {
    let holds = last_holds(life);
    let stall = holds.first().and_then(|_| case.stalls.of(life));
    let report = |hold: &Hold<'_>| {
        let stalled = stall.as_ref().filter(|stall| stall.finalizers.iter().any(|name| name == hold.name));
        let holding_at = stalled
            .map(|stall| stall.moment)
            .or(life.stamped.filter(|_| hold.until.is_none()).map(|_| life.until));
        let entry = case.catalogue.finalizer(hold.name);
        Finalizer {
            name: hold.name.to_owned(),
            added_at: hold.added_at(life),
            added_by: case.authors.adder(life, hold).map(|request| case.actors.of(&request)),
            manager: finalizer_manager(hold.added, hold.name).map(|(manager, _)| manager),
            removed_at: hold.removed.map(|revision| revision.time).or(hold.until),
            removed_by: case.authors.remover(life, hold).map(|request| case.actors.of(&request)),
            held_seconds: hold.held(life).map(seconds),
            stalled: stalled.is_some(),
            handler: holding_at.map(|at| handler(case, life, hold.name, at)),
            waits_for: entry.map(|entry| entry.waits_for.clone()),
            leaks: entry.map(|entry| entry.leaks.clone()),
        }
    };
    holds.iter().map(report).collect()
}

/// Who handles a finalizer and how it is doing at a moment.
pub fn handler(case: &Case, life: &Life, finalizer: &str, at: Time) -> Handler {
    let entry = case.catalogue.finalizer(finalizer);
    let mut handler = Handler {
        basis: if entry.is_some() { HandlerBasis::Catalogue } else { HandlerBasis::Unknown },
        state: HandlerState::Unknown,
        user: entry.and_then(|entry| entry.accounts.first().cloned()),
        workload: None,
        candidates: Vec::new(),
        summary: entry
            .map_or("a handler that the record does not identify".to_owned(), |entry| entry.handler.clone()),
    };
    if let Some(identified) = case.handlers.identify_handler(life, finalizer, at) {
        let health = case.vitals.of(&identified, at);
        let how = if identified.request.is_some() {
            ""
        } else {
            " (the one account whose role names this resource)"
        };
        handler.basis =
            if identified.request.is_some() { HandlerBasis::Requests } else { HandlerBasis::Rbac };
        handler.summary =
            format!("{}{how}, {}", short_user(&identified.user), health.phrase(&case.deletions));
        (handler.state, handler.workload, handler.user) =
            (health.state, health.workload.map(|it| it.object.clone()), Some(identified.user));
    } else if !case.catalogue.is_platform(finalizer) {
        let (users, _) = case.handlers.entitled(life, at);
        for user in users.iter().take(10) {
            let health =
                case.vitals.of(&Identified { user: user.clone(), request: None, is_seen: false }, at);
            handler.candidates.push(HandlerCandidate {
                user: user.clone(),
                workload: health.workload.map(|it| it.object.clone()),
                state: health.state,
            });
        }
        if entry.is_none() && !users.is_empty() {
            handler.basis = HandlerBasis::Rbac;
            handler.summary = format!(
                "an unidentified handler; RBAC lets {} update it",
                listed(users.iter().map(|it| short_user(it)))
            );
        }
    } else if case.record.lacks_controller_manager() && !finalizer.starts_with("customresourcecleanup") {
        handler.state = HandlerState::Gone;
        handler.summary += ", which this control plane does not run";
    }
    handler
}

/// Seconds with a fraction that reads back from JSON as the same number.
fn seconds(duration: Duration) -> f64 {
    duration.as_millis() as f64 / 1e3
}
