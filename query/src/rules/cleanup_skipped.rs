//! An object went in a way that let its cleanup be skipped, so nothing hangs but something leaks.

use std::rc::Rc;
use std::time::Duration;

use kinquest_model::answer::{Confidence, Fact, Mechanism, Severity};
use kinquest_model::{Change, say};

use super::parts::{Draft, Role, Rule, advice, claim_outlasting, disk_of, is_need, pause_on};
use crate::attribution::deletion_deed;
use crate::case::Case;
use crate::lives::{Hold, Life, has_any, has_owner, last_holds, sounds_like_absence, sounds_like_failure};
use crate::record::{Reading, SLOW_DELIVERY, is_built_in, is_test};

pub const RULE: Rule =
    Rule { id: "cleanup-skipped", severity: Severity::Warning, role: Role::Harm, check, page: PAGE };

/// A finalizer that is taken off this soon before a delete was taken off for it.
const JUST_BEFORE: Duration = Duration::from_secs(120);

fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    if life.asked.is_none() {
        return Vec::new();
    }
    let drafts = [
        volume_before_its_claim(case, life),
        stripped_beforehand(case, life),
        released_early(case, life).or_else(|| given_up(case, life)),
    ];
    drafts.into_iter().flatten().map(|draft| draft.citing(case.deletions.cite_deletion(life))).collect()
}

/// A provisioner deletes a disk when it sees the volume released, and one that is already deleted just goes.
fn volume_before_its_claim(case: &Case, volume: &Life) -> Option<Draft> {
    let claim = claim_outlasting(case, volume)?;
    let outcome = if volume.gone.is_some() {
        say!("is probably left behind")
    } else {
        say!("will be left behind when the claim goes")
    };
    let statement = say!(
        "{}, before its claim, {}, and no finalizer kept it for its provisioner: despite the reclaim policy Delete, {} {}",
        advice::deleted(case, volume),
        &claim.object,
        disk_of(volume),
        outcome
    );
    let look = advice::look(
        say!(
            "look for {} at the storage provider, where it still has its data and its cost",
            disk_of(volume)
        ),
        None,
    );
    let draft = Draft::new(&volume.object, volume.stamped?, statement)
        .confidence(Confidence::Correlated)
        .ended_with(volume)
        .naming([&claim.object])
        .set_off_by(deletion_deed(&case.deletions, volume));
    Some(
        draft.next([
            look,
            advice::mend(say!("next time delete only the claim, and let the volume follow"), None),
        ]),
    )
}

/// Someone other than the handler took a finalizer off a live object, which was then deleted without it.
fn stripped_beforehand(case: &Case, life: &Life) -> Option<Draft> {
    let (deleted, holds) = (life.deleted()?, last_holds(life));
    let was_off = |hold: &&Hold<'_>| {
        hold.held(life).is_none()
            && hold.removed.is_some_and(|it| it.change != Change::Deleted && deleted - it.time <= JUST_BEFORE)
    };
    holds.iter().filter(was_off).filter(|hold| !case.catalogue.is_platform(hold.name)).find_map(|hold| {
        let remover = case.authors.remover(life, hold)?;
        let handler = case
            .handlers
            .of(life, hold.name, deleted)
            .filter(|it| it.is_seen() && it.user != remover.username())?;
        // A front end that drops a finalizer and deletes is doing what it was asked to.
        let is_meant =
            case.deletions.of(life)?.request.as_ref().is_none_or(|it| it.username() == remover.username());
        if (is_meant && remover.is_controller()) || is_test(&remover.user_agent) {
            return None;
        }
        let statement = say!(
            "{} took {} off at {} and {}, so {} never cleaned up: {}",
            Fact::user(remover.username()),
            hold.name,
            remover.received,
            advice::deleted(case, life),
            Fact::user(&handler.user),
            advice::leak(case, hold.name)
        );
        let draft = Draft::new(&life.object, remover.received, statement)
            .harmless_if(is_meant)
            .confidence(Confidence::Correlated)
            .ended_with(life);
        Some(draft.citing([remover.cite(&life.object)]).next([advice::look_for_leaks(life)]))
    })
}

/// Some controllers let an object go without removing what it manages, if it is paused or they cannot.
fn released_early(case: &Case, life: &Rc<Life>) -> Option<Draft> {
    let gone = life.gone_at().filter(|_| life.stamped.is_some() && !is_built_in(&life.key.resource))?;
    let mut left = case.mentions.listed(life, life.stamped?);
    let later = gone + case.stall_after;
    left.retain(|it| it.until >= later && it.is_live_at(later));
    let pause = (!left.is_empty()).then(|| pause_on(case, life, life.until))?;
    let names = Fact::list(left.iter().map(|it| &it.object));
    let draft = |statement| {
        Draft::new(&life.object, gone, statement).ended_with(life).naming(left.iter().map(|it| &it.object))
    };
    let draft = match pause {
        Some(pause) => {
            let deed = case.edits.last(life, gone, |field| field.path == pause.path);
            let set = deed.as_ref().map(|deed| say!(" (set {})", deed.when()));
            let statement = say!(
                "{} while it was paused by {}{}, so what it managed was left behind: {}",
                advice::deleted(case, life),
                &pause.path,
                set,
                names
            );
            draft(statement).correlated_if(pause.is_known).set_off_by(deed)
        }
        None => {
            let said = case.remarks.since_stamp(life, gone + SLOW_DELIVERY).into_iter();
            let said = said.rev().find(|it| {
                it.remark.is_problem
                    && gone - it.remark.to <= SLOW_DELIVERY
                    && sounds_like_failure(&it.remark.message)
            })?;
            let mut needed = life
                .shape()
                .references
                .iter()
                .filter(|it| is_need(it))
                .filter_map(|it| case.ties.targets(life, it).pop());
            let lost = needed.find(|it| !it.exists_at(gone));
            let statement =
                say!("the handler let {} go and left {} behind; {}", &life.object, names, said.quoted())
                    .and(lost.as_ref().map(|it| say!("; {}, which it names", advice::deleted(case, it))));
            let draft = draft(statement).confidence(Confidence::Correlated).citing([said.citation]);
            lost.iter().fold(draft, |draft, it| {
                draft.after_loss_of(case, it, Mechanism::Reference, say!("the cleanup needed it"))
            })
        }
    };
    Some(draft.next([advice::look_for_leaks(life)]))
}

/// A handler that misses its credentials may let go rather than hang, and leave what is outside the cluster.
fn given_up(case: &Case, life: &Life) -> Option<Draft> {
    const SIGNS: [&str; 6] = ["skip", "without", "orphan", "abandon", "giving up", "anyway"];
    let holds = last_holds(life);
    let hold = holds.iter().find(|it| it.held(life).is_some() && !case.catalogue.is_platform(it.name))?;
    let gone = life.gone_at()?;
    let said = case.remarks.since_stamp(life, gone + SLOW_DELIVERY).into_iter().rfind(|it| {
        let (reason, message) = (&it.remark.reason, &it.remark.message);
        gone - it.remark.to <= SLOW_DELIVERY
            && sounds_like_absence(message)
            && has_any(&format!("{reason} {message}"), &SIGNS)
    })?;
    let lost = case.mentions.named_in(life, &said.remark.message, gone).into_iter().find(|it| {
        let is_cleaned_up = case.cascades.parent(it).is_some_and(|(parent, _)| *parent == *life);
        ["secrets", "configmaps", "serviceaccounts"].iter().any(|kind| it.is(kind))
            && !it.exists_at(gone)
            && !has_owner(it, life, gone)
            && !is_cleaned_up
    })?;
    let statement = say!(
        "{}, and the handler let {} go without its cleanup: {}; {}",
        advice::deleted(case, &lost),
        &life.object,
        said.quoted(),
        advice::leak(case, hold.name)
    );
    let draft = Draft::new(&life.object, gone, statement)
        .confidence(Confidence::Correlated)
        .ended_with(life)
        .after_loss_of(case, &lost, Mechanism::Reference, say!("the cleanup needed it"));
    Some(draft.citing([said.citation]).next([advice::look_for_leaks(life)]))
}

const PAGE: &str = r"# cleanup-skipped

An object went without its cleanup, so nothing hangs but something leaks.

The order of two deletions, or the state that an object was in, can let it go before its controller has acted.

## When it fires

- A volume with the reclaim policy Delete was deleted before its claim, with no provisioner's finalizer.
- Someone other than its handler took a finalizer off within two minutes before the object was deleted.
- An object went while it was paused, or as its handler reported a failure, and what its status listed is
  still there.
- Its handler said that it skipped the cleanup for lack of a Secret, a ConfigMap or an account that was deleted.

## When it stays quiet

- A volume that goes after its claim, or that a provisioner's finalizer holds.
- A front end that drops a finalizer and then deletes, as for a delete without cascade. A person who does both
  is `info`.

## Evidence it needs

The watch, or an audit log with bodies. A finalizer that was taken off needs an audit log.

## What to do

- Look for what was left behind. `kinquest show` has the object's last state, with any external identifiers.
- Delete claims rather than volumes, and lift a pause before deleting.
";
