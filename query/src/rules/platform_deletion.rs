//! Kubernetes itself deleted an object, for a reason that the record shows.

use std::rc::Rc;

use kinquest_model::answer::Severity;

use super::parts::{Draft, Role, Rule};
use crate::case::Case;
use crate::lives::Life;

pub const RULE: Rule =
    Rule { id: "platform-deletion", severity: Severity::Info, role: Role::Deletion, check, page: PAGE };

fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    let owner = || case.ties.controller(life, life.until);
    let draft = case.triggers.platform.motive(life).and_then(|motive| Draft::of_motive(case, life, motive));
    Vec::from_iter(draft.map(|draft| draft.naming(owner().iter().map(|owner| &owner.object))))
}

const PAGE: &str = r"# platform-deletion

Kubernetes itself deleted the object, for a reason that is on record.

This is an explanation and no fault, so its severity is always `info`. The deleter is a built-in controller,
and the useful answer is what triggered it.

## When it fires

A deletion came from an eviction, a preemption, a taint, a TTL, a scale-down, a rollout, a pod's failure or
pod garbage collection. A change to a workload is named only if it left no place for this pod, and is followed
up to whoever began it.

## When it stays quiet

- Deletions by people and by operators.

## Evidence it needs

The watch, which has the pod's conditions, its owner's changes and the Events. An audit log adds who caused
the trigger.

## What to do

- If the deletion was unwanted, change its trigger: the toleration, the priority, the disruption budget, the
  TTL or the replica count.
";
