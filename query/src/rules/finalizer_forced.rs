//! After the stamp, someone other than its handler removed a finalizer.

use std::rc::Rc;

use kinquest_model::answer::{Fact, Severity};
use kinquest_model::say;

use super::parts::{Draft, Role, Rule, advice, pause_over};
use crate::attribution::{Sign, Suspect};
use crate::case::Case;
use crate::lives::{Hold, Life, cite_stamp, last_holds};
use crate::record::{Reading, SECOND, is_command_line};

pub const RULE: Rule =
    Rule { id: "finalizer-forced", severity: Severity::Warning, role: Role::Harm, check, page: PAGE };

fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    last_holds(life)
        .iter()
        .filter(|hold| hold.held(life).is_some())
        .filter_map(|hold| diagnose(case, life, hold))
        .collect()
}

fn diagnose(case: &Case, life: &Rc<Life>, hold: &Hold<'_>) -> Option<Draft> {
    let remover =
        case.authors.remover(life, hold).filter(|it| !it.is_deletion() && it.platform_part().is_none())?;
    let entry = case.catalogue.finalizer(hold.name);
    let suspects = case.handlers.suspects(life, hold.name);
    // A person whose credentials a controller runs with is still not that controller.
    let is_the_remover = |suspect: &Suspect| {
        let is_same_program = suspect
            .request
            .as_ref()
            .is_none_or(|it| is_command_line(&it.user_agent) || !is_command_line(&remover.user_agent));
        suspect.user == remover.username() && is_same_program
    };
    let listed = entry.map(|entry| say!("{} handles it", &entry.handler));
    let (though, cited, is_sure) = if case.catalogue.is_platform(hold.name) {
        // Some of them are handled by add-ons, such as a cloud's controller manager.
        let is_add_on = remover.is_controller()
            && (suspects.iter().any(is_the_remover)
                || remover.username().starts_with("system:serviceaccount:kube-system:"));
        (listed.filter(|_| !is_add_on)?, None, true)
    } else if suspects.iter().any(is_the_remover)
        || entry.is_some_and(|it| it.has_account(remover.username()))
    {
        return None;
    } else {
        let handler = case.handlers.of(life, hold.name, remover.received).filter(|it| it.sign < Sign::Rights);
        // A controller that removes a finalizer is likely to be its handler, unless another plainly is.
        let is_plain = |handler: &Suspect| {
            let has_added = || {
                case.authors
                    .adder(life, hold)
                    .is_some_and(|adder| adder.username() == handler.user && !hold.is_initial)
            };
            handler.sign <= Sign::Catalogue || (handler.sign == Sign::Status && has_added())
        };
        match handler {
            handler if remover.is_controller() && !handler.as_ref().is_some_and(is_plain) => return None,
            Some(handler) => {
                let cited = handler.request.as_ref().map(|it| advice::cite_request(case, it));
                (say!("{} handles it", Fact::user(&handler.user)), cited, handler.is_seen())
            }
            // With no handler in sight, whoever put the finalizer there may be it.
            None if entry.is_none()
                && case.authors.adder(life, hold).is_none_or(|it| it.username() == remover.username()) =>
            {
                return None;
            }
            None => (listed.unwrap_or(say!("someone else had put it there")), None, false),
        }
    };
    let statement = say!(
        "{} removed {} from {} at {}, though {}; {}",
        Fact::user(remover.username()),
        hold.name,
        &life.object,
        remover.received,
        though,
        advice::leak(case, hold.name)
    );
    // A tool that moves an object to another cluster pauses it, deletes it and takes its finalizers off.
    let is_one_act =
        case.deletions.of(life).and_then(|it| it.request.clone()).is_some_and(|it| {
            it.sender() == remover.sender() && remover.received - it.received <= SECOND * 2
        });
    let pause = is_one_act.then(|| pause_over(case, life, remover.received)).flatten();
    let statement =
        statement.and(pause.as_ref().map(|(it, _)| {
            say!("; {} was paused, as it is for a move to another cluster", &it.marked.object)
        }));
    let draft = Draft::new(&life.object, remover.received, statement)
        .harmless_if(pause.is_some())
        .correlated_if(is_sure)
        .ended(Some((remover.completed, say!("{} was removed", hold.name))))
        .citing([remover.cite(&life.object)])
        .citing(cited)
        .citing(cite_stamp(life));
    Some(draft.next([advice::look_for_leaks(life)]))
}

const PAGE: &str = r"# finalizer-forced

Somebody other than its handler removed a finalizer from a terminating object.

The object went, but its cleanup may never have run. The finding says what may have leaked, where the
catalogue knows.

## When it fires

After the deletion was asked for, a finalizer was removed by an identity that is not its handler. That removal
itself is no evidence of who the handler is.

## When it stays quiet

- A finalizer that a manifest or a front end added, and that its controller removed.
- A controller's removal, unless another is plainly the handler: see [finalizers](../finalizers.md).
- A paused object that one program deletes and releases within two seconds, as in a move, which is `info`.

## Evidence it needs

An audit log at any level, with the watch or with bodies to show the finalizer.

## What to do

- Look for what the cleanup would have removed. `kinquest show` has the object's last state, with any external
  identifiers.
- Find out why it was stuck: `kinquest why` still reports that.
";
