//! Each finalizer of one life, with who handles it.

use std::rc::Rc;
use std::time::Duration;

use kinquest_model::answer::{Fact, Finalizer, Handler, HandlerBasis, HandlerCandidate, HandlerState};
use kinquest_model::{Time, say};

use crate::attribution::{Sign, Suspect};
use crate::case::Case;
use crate::lives::{Hold, Life, finalizer_manager, last_holds};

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
fn handler(case: &Case, life: &Life, finalizer: &str, at: Time) -> Handler {
    let entry = case.catalogue.finalizer(finalizer);
    let mut summary =
        entry.map_or(say!("a handler that the record does not identify"), |entry| say!("{}", &entry.handler));
    let mut handler = Handler {
        basis: if entry.is_some() { HandlerBasis::Catalogue } else { HandlerBasis::Unknown },
        state: HandlerState::Unknown,
        user: entry.and_then(|entry| entry.accounts.first().cloned()).filter(|user| !user.contains('*')),
        workload: None,
        candidates: Vec::new(),
        summary: String::new(),
    };
    if let Some(suspect) = case.handlers.of(life, finalizer, at) {
        let health = case.vitals.of(&suspect, at);
        handler.basis = match suspect.sign {
            Sign::Catalogue => HandlerBasis::Catalogue,
            Sign::Rights => HandlerBasis::Rbac,
            _ => HandlerBasis::Requests,
        };
        let how =
            (suspect.sign == Sign::Rights).then(|| say!(" (the one account whose role names this resource)"));
        let doubt = (suspect.sign == Sign::Acquaintance).then(|| say!("probably "));
        summary = say!("{}{}{}, {}", doubt, Fact::user(&suspect.user), how, health.phrase(&case.deletions));
        (handler.state, handler.workload, handler.user) =
            (health.state, health.workload.map(|it| it.object.clone()), Some(suspect.user));
    } else if !case.catalogue.is_platform(finalizer) {
        let (users, _) = case.handlers.entitled(life, at);
        for user in users.iter().take(10) {
            let health =
                case.vitals.of(&Suspect { user: user.clone(), request: None, sign: Sign::Rights }, at);
            let workload = health.workload.map(|it| it.object.clone());
            handler.candidates.push(HandlerCandidate { user: user.clone(), workload, state: health.state });
        }
        if entry.is_none() && !users.is_empty() {
            handler.basis = HandlerBasis::Rbac;
            summary = say!(
                "an unidentified handler; RBAC lets {} update it",
                Fact::list(users.iter().map(|it| Fact::user(it)))
            );
        }
    } else if case.record.lacks_controller_manager() && !finalizer.starts_with("customresourcecleanup") {
        handler.state = HandlerState::Gone;
        summary = summary.and(say!(", which this control plane does not run"));
    }
    Handler { summary: case.text(&summary), ..handler }
}

/// Seconds with a fraction that reads back from JSON as the same number.
fn seconds(duration: Duration) -> f64 {
    duration.as_millis() as f64 / 1e3
}
