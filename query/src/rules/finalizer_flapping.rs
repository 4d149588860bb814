//! A finalizer is added to and removed from a live object again and again.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use kinquest_model::answer::{Confidence, Severity, short_user};
use kinquest_model::{Request, spoken};

use super::advice;
use super::draft::Draft;
use super::intent::{LONGEST_ROUND, REPEATS};
use crate::case::Case;
use crate::lives::{Hold, Life, cite, holds};
use crate::record::Reading;
use crate::wording::listed;

pub fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    let mut by_name: BTreeMap<&str, Vec<Hold<'_>>> = BTreeMap::new();
    for hold in holds(life).into_iter().filter(|hold| hold.held(life).is_none() && hold.until.is_some()) {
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

fn describe(case: &Case, life: &Life, run: &[Hold<'_>]) -> Option<Draft> {
    let (from, last) = (run[0].added.time(), run.last()?);
    let (to, recent) = (last.until?, &run[run.len() - REPEATS..]);
    let adds: Vec<_> = recent.iter().filter_map(|hold| case.authors.adder(life, hold)).collect();
    let removals: Vec<_> = recent.iter().filter_map(|hold| case.authors.remover(life, hold)).collect();
    let users = |requests: &[Rc<Request>]| {
        listed(requests.iter().map(|it| short_user(it.username())).collect::<BTreeSet<_>>())
    };
    let mut summary = format!(
        "{} was added to and removed from {} {} times in {}",
        last.name,
        life.label(),
        run.len(),
        spoken(to - from)
    );
    if !adds.is_empty() && !removals.is_empty() {
        summary += &format!(": {} adds it and {} removes it", users(&adds), users(&removals));
    }
    summary += "; a delete that falls in between skips its cleanup";
    let is_over = life.deleted().is_some()
        || life.until - to > ((to - from) / run.len() as u32 * 3).max(case.stall_after);
    let draft = Draft::new(&life.object, from, summary)
        .severity(Severity::Warning)
        .confidence(Confidence::Proven)
        .ended(is_over.then(|| (to, "no further round followed".to_owned())))
        .citing(adds.last().into_iter().chain(removals.last()).map(|request| request.cite(&life.object)))
        .citing(
            recent
                .iter()
                .filter_map(|hold| Some(cite(life, hold.removed?, format!("{} removed", hold.name)))),
        );
    let mend = "have whatever removes it patch only its own finalizers, rather than replace the whole object or list".to_owned();
    Some(draft.next([mend, advice::timeline(&life.object)]))
}
