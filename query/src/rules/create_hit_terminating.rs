//! A create ran into a terminating object, and no create of that name has succeeded since.

use std::rc::Rc;

use kinquest_model::answer::{Citation, Fact, Severity};
use kinquest_model::say;

use super::parts::{Draft, Role, Rule, advice, attempts, unanswered_until};
use crate::attribution::deletion_deed;
use crate::case::Case;
use crate::lives::Life;
use crate::record::{MAX_RELATIVES, Reading, SECOND};

pub const RULE: Rule =
    Rule { id: "create-hit-terminating", severity: Severity::Error, role: Role::Harm, check, page: PAGE };

fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    let Some(attempts) = attempts(case, life) else { return Vec::new() };
    let Some(until) = unanswered_until(case, life, &attempts) else { return Vec::new() };
    let next = case.lives.successor(life);
    let mut statement = match attempts.requests.len() {
        0 => say!(
            "a controller reports that it cannot create {} while the old one is terminating",
            &life.object
        ),
        count => say!(
            "{} tried {} to create {} while the old one was terminating",
            advice::users(&attempts.requests),
            Fact::bounded_count(count, MAX_RELATIVES, "time"),
            &life.object
        ),
    };
    if let (Some(gone), None) = (life.gone, &next) {
        let when = if gone.length() < SECOND { say!("at") } else { say!("some time before") };
        statement = statement.and(say!(", and not again after that went {} {}", when, gone.to));
    }
    let blocked: Vec<_> =
        attempts.blocked.iter().map(|said| &said.remark.object).filter(|it| **it != life.object).collect();
    let statement =
        statement.and((!blocked.is_empty()).then(|| say!("; this blocks {}", Fact::list(blocked))));
    let cited: Vec<Citation> = [attempts.requests.first(), attempts.requests.last()]
        .into_iter()
        .flatten()
        .map(|it| it.cite(&life.object))
        .collect();
    let step = match (&next, life.gone) {
        (Some(_), _) => None,
        (None, Some(_)) => Some(advice::mend(
            say!(
                "make the controller create it again, as by touching its owner, and have it retry on AlreadyExists while the object in the way has a deletionTimestamp"
            ),
            None,
        )),
        (None, None) => Some(advice::look(
            say!("the name stays taken until the old {} has gone", &life.object.kind),
            None,
        )),
    };
    let draft = Draft::new(&life.object, attempts.first, statement)
        .harmless_if(next.is_some())
        .correlated_if(!cited.is_empty())
        .ended(next.map(|_| (until, say!("a later create succeeded"))))
        .naming(attempts.blocked.iter().map(|said| &said.remark.object))
        .set_off_by(deletion_deed(&case.deletions, life))
        .citing(cited)
        .citing(case.deletions.cite_deletion(life))
        .citing(attempts.blocked.iter().map(|said| said.citation.clone()));
    vec![draft.next(step).next([advice::timeline(&life.object)])]
}

const PAGE: &str = r"# create-hit-terminating

A create failed because the old object of that name was still being deleted.

The API server answers AlreadyExists for a terminating object too. A controller that takes this for success
carries on without the object, and one that retries loops until the old one goes.

## When it fires

A create got 409 from a terminating object, and no create of that name has succeeded for `--stall-after`
since. It drops to `info` if one succeeds later.

## When it stays quiet

- A 409 that is followed by a successful retry.

## Evidence it needs

An audit log at any level, or the admission witness. Without either, it needs an Event or a log line that
quotes the conflict.

## What to do

- If the old object is still there, `kinquest why` says what holds it.
- If it has gone, make the controller reconcile again, or create the object yourself.
- In the controller, treat AlreadyExists as success only if the existing object has no `deletionTimestamp`.
";
