//! What stands in the way of a restored object, or would delete it again.

use std::rc::Rc;

use kinquest_model::answer::{Confidence, Fact, Via};
use kinquest_model::{Reference, say};

use crate::case::Case;
use crate::forecast::Consequence;
use crate::lives::Life;
use crate::record::Reading;
use crate::rules::parts::{advice, is_done_with};

/// The life that has its name at the end of the record, which may be itself.
pub fn name_taken(case: &Case, life: &Rc<Life>) -> Option<Consequence> {
    let holder = case.lives.namesakes(&life.key).last().filter(|it| it.gone.is_none()).cloned()?;
    let statement = match (holder.asked.is_some(), holder == *life) {
        (true, _) => say!(
            "its name is held by an object that is still Terminating, and what is applied to that goes with it"
        ),
        (false, true) => say!("it still exists, so applying this sets it back"),
        (false, false) => {
            say!("its name is in use again since {}, and applying this would change that object", holder.born)
        }
    };
    let remedy = holder.asked.map(|_| advice::why(&holder.object));
    Some(Consequence::new(life, statement, Confidence::Proven).remedy(remedy))
}

pub fn runs_again(life: &Rc<Life>) -> Option<Consequence> {
    let has_run = (life.is("jobs.batch") || life.is("pods")) && is_done_with(life, &Reference::default());
    has_run.then(|| Consequence::new(life, say!("it had finished, and will run again"), Confidence::Proven))
}

/// Whatever deleted it would do so again. `returns` tells what else is being restored.
pub fn deleted_again(case: &Case, life: &Rc<Life>, returns: &dyn Fn(&Life) -> bool) -> Option<Consequence> {
    let warn = |statement, confidence| Some(Consequence::new(life, statement, confidence));
    let deletion = case.deletions.of(life).filter(|it| !it.is_cascade())?;
    if life.body()["spec"]["ttlSecondsAfterFinished"].is_number() && is_done_with(life, &Reference::default())
    {
        return warn(
            say!("spec.ttlSecondsAfterFinished has it deleted again once it has finished"),
            Confidence::Correlated,
        );
    }
    let request =
        deletion.request.as_ref().filter(|it| it.is_controller() && deletion.via != Via::Eviction)?;
    // What was cleaned up for another object's deletion is in no danger once that is over.
    if case.cascades.parent(life).is_some_and(|(parent, _)| parent.gone.is_some() || returns(&parent)) {
        return None;
    }
    let user = Fact::user(request.username());
    if let Some((tool, tracker)) = case.trackers.tool(request).zip(case.trackers.of(life, request)) {
        let tracker = advice::made_again(case, &tracker.life).unwrap_or(tracker.life);
        let is_dropped =
            tracker.gone.is_none() && !case.mentions.inventory(&tracker, tracker.body()).contains(&life.key);
        let statement = say!(
            "{} pruned it, and may again while {} does not apply it: put it back in the source",
            &tool.name,
            &tracker.object
        );
        return warn(statement, Confidence::Correlated).filter(|_| is_dropped).map(|it| it.because(&tracker));
    }
    let is_theirs = |other: &&Rc<Life>| {
        case.deletions
            .of(other)
            .and_then(|it| it.request.clone())
            .is_some_and(|it| it.username() == request.username())
    };
    let (statement, confidence) = match case.lives.namesakes(&life.key).iter().filter(is_theirs).count() {
        0 | 1 => (
            say!("the controller {} deleted it, and will again unless its reason has passed", user),
            Confidence::Inferred,
        ),
        count => (
            say!(
                "the controller {} has deleted this name {}, and will again",
                user,
                Fact::count(count, "time")
            ),
            Confidence::Correlated,
        ),
    };
    warn(statement, confidence).map(|it| it.remedy(advice::why(&life.object)))
}
