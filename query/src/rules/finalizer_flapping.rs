//! A finalizer is added to and removed from a live object again and again.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use kinquest_model::answer::{Confidence, Fact, Severity};
use kinquest_model::{Span, Time, say};

use super::parts::{Draft, Role, Rule, advice};
use crate::attribution::{LONGEST_ROUND, REPEATS};
use crate::case::Case;
use crate::lives::{Hold, Life, cite, holds};
use crate::record::{Reading, USUAL_DELIVERY};

pub const RULE: Rule =
    Rule { id: "finalizer-flapping", severity: Severity::Warning, role: Role::Harm, check, page: PAGE };

/// A controller follows a change of use within this long.
const REACTION: Duration = Duration::from_secs(10);

fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    let mut by_name: BTreeMap<&str, Vec<Hold<'_>>> = BTreeMap::new();
    for hold in holds(life).into_iter().filter(|hold| hold.until.is_some() && hold.held(life).is_none()) {
        by_name.entry(hold.name).or_default().push(hold);
    }
    // A finalizer that guards an object while it is in use comes and goes by design.
    by_name.retain(|name, holds| {
        holds.len() >= REPEATS && !name.ends_with("-protection") && !name.contains("in-use")
    });
    let runs = by_name
        .values()
        .flat_map(|holds| holds.chunk_by(|a, b| b.added.time() - a.added.time() <= LONGEST_ROUND));
    runs.filter(|run| run.len() >= REPEATS).filter_map(|run| describe(case, life, run)).collect()
}

/// Whether each stay ended just after something that referred to the object had gone or let go of it.
fn follows_use(case: &Case, life: &Life, stays: &[Hold<'_>]) -> bool {
    let referrers = case.ties.referrers(life, Span::new(stays[0].added.time(), Time::MAX));
    let bare = case.mentions.bare_referrers(life);
    let dropped = referrers.iter().flat_map(|(user, reference)| {
        let changes = user.turns.windows(2).filter(|pair| {
            pair[0].shape.references.contains(reference) && !pair[1].shape.references.contains(reference)
        });
        changes.map(|pair| pair[1].time())
    });
    let users = referrers.iter().map(|(user, _)| user).chain(bare.iter().map(|(user, _)| user));
    let ends: Vec<_> =
        users.flat_map(|user| [user.deleted(), user.gone_at()]).flatten().chain(dropped).collect();
    stays.iter().filter_map(|stay| stay.until).all(|until| {
        ends.iter().any(|end| Span::new(until - REACTION, until + USUAL_DELIVERY).contains(*end))
    })
}

fn describe(case: &Case, life: &Life, run: &[Hold<'_>]) -> Option<Draft> {
    let (from, last) = (run[0].added.time(), run.last()?);
    let (to, recent) = (last.until?, &run[run.len() - REPEATS..]);
    let adds: Vec<_> = recent.iter().filter_map(|hold| case.authors.adder(life, hold)).collect();
    let removals: Vec<_> = recent.iter().filter_map(|hold| case.authors.remover(life, hold)).collect();
    let (adders, removers) = (advice::users(&adds), advice::users(&removals));
    let are_known = !adds.is_empty() && !removals.is_empty();
    let is_one = adders == removers;
    if (is_one || !are_known) && follows_use(case, life, recent) {
        return None;
    }
    // One controller that holds it for a while each time may follow a use that the record does not show.
    let is_unhurried =
        recent.iter().all(|hold| hold.until.is_some_and(|until| until - hold.added.time() >= REACTION));
    let sides = are_known.then(|| {
        if is_one {
            say!(": {} does both", adders)
        } else {
            say!(": {} adds it and {} removes it", adders, removers)
        }
    });
    let statement = say!(
        "{} was added to and removed from {} {} in {}{}; a delete that falls in between skips its cleanup",
        last.name,
        &life.object,
        Fact::count(run.len(), "time"),
        to - from,
        sides
    );
    let is_over = life.deleted().is_some()
        || life.until - to > ((to - from) / run.len() as u32 * 3).max(case.stall_after);
    let draft = Draft::new(&life.object, from, statement)
        .harmless_if(are_known && is_one && (is_unhurried || !removals[0].is_controller()))
        .confidence(Confidence::Proven)
        .ended(is_over.then(|| (to, say!("no further round followed"))))
        .citing(adds.last().into_iter().chain(removals.last()).map(|request| request.cite(&life.object)))
        .citing(
            recent
                .iter()
                .filter_map(|hold| Some(cite(life, hold.removed?, format!("{} removed", hold.name)))),
        );
    let mend = say!(
        "have whatever removes it patch only its own finalizers, rather than replace the whole object or list"
    );
    Some(draft.next([advice::mend(mend, None), advice::timeline(&life.object)]))
}

const PAGE: &str = r"# finalizer-flapping

A finalizer is added to a live object and removed again, over and over.

Usually a writer replaces the whole list of finalizers and a controller puts its own back. If the object is
deleted while the finalizer is off, its cleanup is skipped.

## When it fires

One finalizer has been added and removed four times, each within 15 minutes of the last, on an object that is
not being deleted.

## When it stays quiet

- A finalizer that is renamed once.
- One that follows the object's use: it comes off when something that referred to the object goes, or its name
  ends in `-protection` or contains `in-use`.
- One controller that holds it for ten seconds or more each time, which is `info`.

## Evidence it needs

The watch, or an audit log with bodies. An audit log adds who does each.

## What to do

- Find the two writers with `kinquest diff`.
- Make the one that removes it patch only its own entry, and take `finalizers` out of manifests that are
  applied.
";
