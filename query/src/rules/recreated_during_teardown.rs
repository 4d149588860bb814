//! An object was made again while an ancestor was being deleted, and blocks or outlives it.

use std::rc::Rc;

use kinquest_model::answer::Severity;
use kinquest_model::{Time, say};

use super::parts::{Draft, Role, Rule, advice};
use crate::attribution::by;
use crate::case::Case;
use crate::lives::Life;
use crate::record::{SECOND, USUAL_DELIVERY};
use crate::waits::Chain;

pub const RULE: Rule = Rule {
    id: "recreated-during-teardown",
    severity: Severity::Warning,
    role: Role::Hang,
    check,
    page: PAGE,
};

fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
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
                    && (Chain::of(&case.waits, ancestor, at).links.iter().any(|link| link.wait.on == *life)
                        || case.ties.label_parents(life).contains(ancestor))
            };
            case.stalls.of(ancestor).is_some_and(|stall| stall.moments().into_iter().any(is_awaited))
        };
        ancestors.iter().find(waits_for_it)
    };
    let (effect, severity) = match outlived {
        Some(_) if life.gone.is_none() => (say!("it is still there"), Severity::Warning),
        Some(ancestor) => (say!("it outlived {}", &ancestor.object), Severity::Warning),
        None => (say!("it holds up {}", &blocked()?.object), Severity::Error),
    };
    let creation = case.creations.of(life);
    let wanter = ancestors.iter().find(|it| it.is_live_at(life.born) && it.asked.is_some());
    let statement = say!(
        "in the teardown of {}, {} and made again at {}{}{}; {}",
        &first.object,
        advice::deleted(case, &earlier),
        life.born,
        by(creation.as_deref()),
        wanter.map(|it| say!(", while {} was still live", &it.object)),
        effect
    );
    let look = life.asked.is_none().then(|| {
        advice::look(
            say!("see whether anything has come to use {}; if not, it is a leftover", &life.object),
            format!("kinquest tree {}", life.object.arguments()),
        )
    });
    let draft = Draft::new(&life.object, life.born, statement)
        .severity(severity)
        .correlated_if(creation.is_some())
        .ended(life.gone_at().map(|gone| (gone, advice::deleted(case, life))))
        .naming([&earlier.object, &first.object, &survivor.object])
        .naming(ancestors.iter().filter(|it| it.asked.is_some()).map(|it| &it.object))
        .citing(case.deletions.cite_deletion(first).into_iter().take(1))
        .citing(case.deletions.cite_deletion(&earlier))
        .set_off_by(case.edits.creation(life));
    let mend = advice::mend(
        say!("have the teardown stop whatever creates it before deleting the object itself"),
        None,
    );
    Some(Draft { is_cause: outlived.is_none(), ..draft }.next(look).next([mend]))
}

const PAGE: &str = r"# recreated-during-teardown

An object was made again while its ancestor was being deleted.

One part of a system cleans up while another still reconciles. The new object then holds up the teardown or is
left behind, where a later install may pick it up.

## When it fires

An object was deleted and created again while an ancestor was being deleted, and it blocks or outlives that
ancestor. Ancestors include those tied by a label.

## When it stays quiet

- Jobs that are created to do the cleanup.
- A reinstall, in which the ancestor has a new UID.

## Evidence it needs

The watch, or an audit log with bodies. An audit log adds who made it again.

## What to do

- See whether anything uses what was left behind before you delete it.
- In the controller, stop the reconciler that creates it before cleaning up, and create nothing for an owner
  that has a `deletionTimestamp`.
";
