//! A controller deleted an object because what it follows was changed.

use std::rc::Rc;

use kinquest_model::answer::Severity;

use super::parts::{Draft, Role, Rule};
use crate::case::Case;
use crate::lives::Life;

pub const RULE: Rule =
    Rule { id: "deleted-after-change", severity: Severity::Info, role: Role::Deletion, check, page: PAGE };

fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    Vec::from_iter(case.triggers.of_controller(life).and_then(|motive| Draft::of_motive(case, life, motive)))
}

const PAGE: &str = r"# deleted-after-change

A controller deleted the object because what it follows was changed.

This is an explanation and no fault, so its severity is always `info`. It names the field that changed and who
changed it.

## When it fires

The controller that made an object deleted it within a minute of a change to its owner's spec which dropped
its name or asked for less, or within ten seconds of the only change or of an annotation of the owner's own
project. Or a change of labels in the last ten minutes took its Namespace, or what it refers to, out of its
owner's selector. Failing that, it quotes the Event in which the controller announced the deletion. It also
tells of a delete that looks like the pruning of `kubectl apply --prune`, which no request states.

## When it stays quiet

- Changes to an owner's labels, other annotations or status.
- Deletions by Kubernetes and by sync tools, which have rules of their own.

## Evidence it needs

An audit log at any level, with the watch or with bodies to show the change.

## What to do

- If the deletion was unwanted, undo the change.
";
