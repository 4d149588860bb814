//! After the stamp, someone other than its handler removed a finalizer.

use std::rc::Rc;

use kinquest_model::Request;
use kinquest_model::answer::{Confidence, Severity, short_user};

use super::advice;
use super::draft::Draft;
use crate::case::Case;
use crate::lives::{Hold, Life, cite_stamp, last_holds};
use crate::record::{Reading, is_command_line};
use crate::wording::clock;

pub fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    let holds = last_holds(life);
    holds
        .iter()
        .filter(|hold| hold.held(life).is_some())
        .filter_map(|hold| diagnose(case, life, hold))
        .collect()
}

fn diagnose(case: &Case, life: &Life, hold: &Hold<'_>) -> Option<Draft> {
    let remover = case
        .authors
        .remover(life, hold)
        .filter(|remover| !remover.is_deletion() && remover.platform_part().is_none())?;
    let entry = case.catalogue.finalizer(hold.name);
    let (handler, cited, confidence) = if case.catalogue.is_platform(hold.name) {
        // Some of them are handled by add-ons, such as a cloud's controller manager.
        let is_add_on =
            remover.is_controller() && case.handlers.handling(life, hold.name).includes(remover.username());
        let is_own = is_add_on || remover.username().starts_with("system:serviceaccount:kube-system:");
        (entry.filter(|_| !is_own)?.handler.clone(), None, Confidence::Correlated)
    } else {
        let handling = case.handlers.handling(life, hold.name);
        let is_same_program = |handled: &Rc<Request>| {
            is_command_line(&handled.user_agent)
                || !is_command_line(&remover.user_agent)
                || remover.is_controller()
        };
        if handling
            .requests
            .iter()
            .any(|handled| handled.username() == remover.username() && is_same_program(handled))
        {
            return None;
        }
        match handling.requests.first() {
            Some(handled) => {
                let cited = handled.cite(&case.record.kinds().reference(&handled.key, ""));
                (short_user(handled.username()).to_owned(), Some(cited), Confidence::Correlated)
            }
            // With no handler in sight, a controller may well be it, and so may whoever put the finalizer there.
            None if remover.is_controller() => return None,
            None if entry.is_none()
                && case
                    .authors
                    .adder(life, hold)
                    .is_none_or(|adder| adder.username() == remover.username()) =>
            {
                return None;
            }
            None => {
                (entry.map(|entry| entry.handler.clone()).unwrap_or_default(), None, Confidence::Inferred)
            }
        }
    };
    let though = if handler.is_empty() {
        "someone else had put it there".to_owned()
    } else {
        format!("{handler} handles it")
    };
    let summary = format!(
        "{} removed {} from {} at {}, though {though}; {}",
        short_user(remover.username()),
        hold.name,
        life.label(),
        clock(remover.received),
        advice::leak(case, hold.name)
    );
    let draft = Draft::new(&life.object, remover.received, summary)
        .severity(Severity::Warning)
        .confidence(confidence)
        .ended(Some((remover.completed, format!("{} was removed", hold.name))))
        .citing([remover.cite(&life.object)])
        .citing(cited)
        .citing(cite_stamp(life));
    Some(draft.next([format!(
        "look for what was left behind: `kinquest show {}` prints its last state",
        life.object.arguments()
    )]))
}
