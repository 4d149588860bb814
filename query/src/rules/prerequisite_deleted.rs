//! Something that a stuck object refers to is gone while it remains.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::rc::Rc;

use kinquest_model::answer::{Fact, Mechanism, Severity};
use kinquest_model::{ObjectKey, Source, Span, Time, say};

use super::parts::{ACCOUNT_FIELD, Draft, Role, Rule, account_without_rights, advice, was_made_from};
use crate::case::Case;
use crate::lives::{Life, Said, cite_state, has_any, has_owner, sounds_like_absence, words};
use crate::waits::Stall;

pub const RULE: Rule =
    Rule { id: "prerequisite-deleted", severity: Severity::Error, role: Role::Hang, check, page: PAGE };

/// Something that an object needs.
struct Prerequisite {
    key: ObjectKey,
    /// `None` where only the handler's message names it.
    field: Option<String>,
}

fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    // Kubernetes' own finalizers need nothing that an object refers to.
    let is_operators =
        |stall: &Rc<Stall>| stall.finalizers.iter().any(|name| !case.catalogue.is_platform(name));
    let Some(stall) = case.stalls.of(life).filter(is_operators) else { return Vec::new() };
    let mut complaints =
        case.remarks.about(life, Span::new(life.stamped.unwrap_or(stall.from), stall.moment));
    complaints.retain(|said| said.remark.is_problem);

    let references = life
        .shape_at(stall.moment)
        .references
        .iter()
        .filter(|it| !it.optional && it.field != "spec.claimRef");
    let references = references.filter_map(|it| Some((it.field.clone(), case.ties.target_key(life, it)?)));
    let stated = references
        .chain(case.mentions.bare_references(life))
        .map(|(field, key)| Prerequisite { key, field: Some(field) });
    let missed = complaints.iter().rev().filter(|said| sounds_like_absence(&said.remark.message)).take(3);
    let missed = missed.flat_map(|said| case.mentions.named_in(life, &said.remark.message, stall.moment));
    let mut seen = HashSet::new();
    let all = stated
        .chain(missed.map(|it| Prerequisite { key: it.key.clone(), field: None }))
        .filter(|it| seen.insert(it.key.clone()));
    let mut drafts: Vec<_> = all
        .filter_map(|it| {
            stall.moments().into_iter().rev().find_map(|at| missing(case, life, &stall, &it, &complaints, at))
        })
        .collect();
    drafts.extend(stall.moments().into_iter().rev().find_map(|at| lost_rights(case, life, &stall, at)));
    drafts.sort_by_key(|draft| Reverse(draft.confidence));
    drafts
}

/// A handler that works as an account which the object names is refused in requests that few logs keep.
fn lost_rights(case: &Case, life: &Life, stall: &Stall, at: Time) -> Option<Draft> {
    let (user, last) = &account_without_rights(case, life, at)?;
    let complaint = case.remarks.since_stamp(life, at).into_iter().rfind(|it| it.remark.is_problem);
    let needs = say!(
        "it gave {}, which {} names in {}, its last rights",
        Fact::user(user),
        &life.object,
        ACCOUNT_FIELD
    );
    let statement = say!("{}, but {}", advice::deleted(case, last), needs.clone())
        .and(complaint.as_ref().map(|it| say!("; {}", it.quoted())));
    let draft =
        Draft::of_stall(case, life, stall, statement).after_loss_of(case, last, Mechanism::Reference, needs);
    Some(draft.citing(complaint.map(|it| it.citation)).next(advice::restore(case, last)))
}

/// Such as "Failed to delete snapshot", which leaves room for any cause.
fn gives_no_reason(message: &str) -> bool {
    message.to_lowercase().starts_with("failed to ") && words(message).count() <= 4 && !message.contains(':')
}

fn missing(
    case: &Case,
    life: &Life,
    stall: &Stall,
    needed: &Prerequisite,
    complaints: &[Said],
    at: Time,
) -> Option<Draft> {
    let Prerequisite { key, field } = needed;
    let names_it = |said: &&Said| {
        let message = &said.remark.message;
        let kind = case.record.kinds().kind(&key.resource).to_lowercase();
        words(message).any(|word| word == key.name)
            && (key.name != life.key.name || has_any(message, &[&kind]))
    };
    let complaint = complaints.iter().rfind(names_it);
    // What a pod needs in order to run is not needed in order to clean up.
    let is_for_running =
        life.is("pods") || field.as_ref().is_none_or(|it| it.contains("emplate") || was_made_from(life, it));
    if is_for_running && complaint.is_none() {
        return None;
    }
    let needs = match field {
        Some(field) => say!("{} refers to it in {}", &life.object, field),
        None => say!("the cleanup of {} needs it", &life.object),
    };
    let needs_and_says = needs.clone().and(complaint.map(|said| say!("; {}", said.quoted())));
    let draft = match case.lives.namesakes(key).iter().rfind(|target| target.born <= at) {
        Some(target) if target.exists_at(at) => return None,
        Some(target) => {
            // Removing what it manages is what a cleanup does, unless the garbage collector got there first.
            let is_cleaned_up = stall
                .finalizers
                .iter()
                .any(|name| case.waits.awaited(life, name, Span::ALL).iter().any(|it| it.on == *target));
            let is_child =
                has_owner(target, life, at) && !case.deletions.of(target).is_some_and(|it| it.is_cascade());
            let is_setting = target.is("secrets") || target.is("configmaps");
            if complaint.is_none() && (is_cleaned_up || is_child) && !is_setting {
                return None;
            }
            // The handler's own account of its trouble, or a wait for something else, outweighs a reference.
            let has_other_trouble = !case.remarks.since_stamp(life, at).iter().all(|it| {
                !it.remark.is_problem
                    || sounds_like_absence(&it.remark.message)
                    || gives_no_reason(&it.remark.message)
            }) || case
                .waits
                .of(&case.lives.life(&life.id)?, at)
                .iter()
                .any(|it| !it.is_guess && it.on.stamped.is_some());
            Draft::of_stall(
                case,
                life,
                stall,
                say!("{}, but {}", advice::deleted(case, target), needs_and_says),
            )
            .harmless_if(complaint.is_none() && has_other_trouble)
            .after_loss_of(case, target, Mechanism::Reference, needs)
            .next(advice::restore(case, target))
            .next(advice::is_in_terminating_namespace(case, target).then(|| {
                advice::mend(
                    say!("give the handler what {} held from another namespace, if it allows that, or do its cleanup yourself", &target.object),
                    None,
                )
            }))
        }
        // A watch that has seen the object's whole life would have seen its prerequisite too.
        None if case.record.is_listed_at(key, at)
            && !case.record.sight().covers(Source::Watch, key, Span::new(life.born, at)) =>
        {
            let absent = case.record.kinds().reference(key, "");
            let statement = say!(
                "{} does not exist, and the record does not show that it ever did, but {}",
                &absent,
                needs_and_says
            );
            let step =
                advice::mend(say!("if the cleanup needs {}, create it from its source", &absent), None);
            return Some(
                Draft::of_stall(case, life, stall, statement)
                    .severity(Severity::Info)
                    .naming([&absent])
                    .next([step]),
            );
        }
        None => return None,
    };
    let draft = draft
        .correlated_if(complaint.is_some())
        .citing(field.as_ref().and_then(|field| cite_state(life, format!("{field} names {}", key.name))))
        .citing(complaint.map(|said| said.citation.clone()));
    Some(draft.next(advice::force(
        case,
        life,
        stall.finalizers.iter().filter(|name| !case.catalogue.is_platform(name)),
    )))
}

const PAGE: &str = r"# prerequisite-deleted

Something that a stuck object refers to went first.

Cleanup often needs the credentials or configuration that the object was made with. If those are deleted in
the same teardown and win the race, the cleanup can never finish.

## When it fires

An object has stalled, and something that it needs is gone, whether that went before or after its stamp. It
needs what its spec or status refers to, what its spec names in a field that is called after a kind
(`spec.project`), what its handler says is missing, and the last binding of a service account that it names.

## When it stays quiet

- A cleanup that completed without it.
- Optional references, and objects that only Kubernetes' own finalizers hold.
- What its own cleanup deleted, what a finished snapshot or restore was made from, and what a pod needs in
  order to run, unless the handler complains of them.
- A loss that the handler does not mention while it gives another reason, which is `info`.

## Evidence it needs

The watch, or an audit log with bodies, shows the reference and the loss. An audit log adds who deleted it. A
snapshot shows only that it does not exist, which is `info`.

## What to do

- Create the missing object again, unless its namespace is terminating. `kinquest restore` writes its manifest,
  without Secret values.
- In the controller, delete a prerequisite last, or guard it with a finalizer while anything refers to it.
";
