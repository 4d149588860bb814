//! The wait chain returns to its start.

use std::rc::Rc;

use kinquest_model::answer::{Confidence, Fact, Mechanism, Severity};
use kinquest_model::say;

use super::parts::{Draft, Role, Rule, advice};
use crate::attribution::Hop;
use crate::case::Case;
use crate::lives::{Life, cite_stamp};
use crate::waits::Chain;

pub const RULE: Rule =
    Rule { id: "wait-cycle", severity: Severity::Error, role: Role::Hang, check, page: PAGE };

fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    let Some(stall) = case.stalls.of(life) else { return Vec::new() };
    let own_cycle =
        |at| Some((Chain::of(&case.waits, life, at).cycles.into_iter().find(|cycle| cycle[0] == *life)?, at));
    let Some((mut cycle, at)) = stall.moments().into_iter().find_map(own_cycle) else { return Vec::new() };
    // Every member reports the cycle from the same start, so that it reads as one finding.
    let start =
        (0..cycle.len()).min_by_key(|index| (cycle[*index].stamped, cycle[*index].id.clone())).unwrap_or(0);
    cycle.rotate_left(start);
    let (first, rest) = (&cycle[0], Fact::list(cycle[1..].iter().map(|member| &member.object)));
    let statement = match cycle.len() {
        1 => say!("{} waits for itself, so it cannot go", &first.object),
        2 => {
            say!("{} waits for {}, which waits for {}, so neither can go", &first.object, rest, &first.object)
        }
        length => say!(
            "{} waits in a circle of {}, through {}, so none of them can go",
            &first.object,
            Fact::count(length, "object"),
            rest
        ),
    };
    let waits = case.waits.of(first, at);
    let wait = waits.iter().find(|wait| wait.on == cycle[1 % cycle.len()]);
    let mend = advice::mend(
        say!("break the one wait that is a mistake, such as an owner reference that should not be there"),
        format!("kinquest tree {}", first.object.arguments()),
    );
    let draft = Draft::of_stall(case, first, &case.stalls.of(first).unwrap_or(stall), statement)
        .correlated_if(wait.is_some_and(|it| it.confidence > Confidence::Inferred))
        .through([Hop::new(&first.object, Mechanism::Wait, say!("is in a circle of waits"))])
        .naming(cycle.iter().map(|member| &member.object))
        .citing(cycle.iter().filter_map(|member| cite_stamp(member)));
    vec![draft.next([mend]).next(advice::force(case, first, wait.and_then(|it| it.finalizer.as_ref())))]
}

const PAGE: &str = r"# wait-cycle

Deletions are waiting for each other.

Each object in the cycle is held until the next one goes, so none ever will. Two objects that own each other
and are deleted in the foreground are the simplest case.

## When it fires

The wait chain of a stalled object returns to where it began.

## When it stays quiet

- Objects that refer to each other without waiting for each other.

## Evidence it needs

The watch or a snapshot.

## What to do

- Break the one wait that is a mistake, usually by removing an owner reference or its `blockOwnerDeletion`.
  The rest then finishes in order.
";
