//! The manifests that bring back what was deleted.

use std::rc::Rc;

use kinquest_model::answer::{ErrorKind, Restore, Restored, Statement, Unrecoverable};
use kinquest_model::question::RestoreQuestion;
use kinquest_model::{AnswerError, LifeFilter, Span, Time};

use super::choice::Choice;
use super::impact::in_order;
use super::notes;
use super::resolve::target;
use crate::case::Case;
use crate::inquiry::Inquiry;
use crate::lives::Life;
use crate::recovery::{Plan, hidden_in, withhold};

pub fn restore(inquiry: &Inquiry, question: &RestoreQuestion) -> Result<Restore, AnswerError> {
    let case = &*inquiry.case();
    let mut notes = notes::caveats(case);
    let asked = chosen(inquiry, question, &mut notes)?;
    let plan = Plan::of(case, &asked, question.at, question.cascade == Some(true));

    let loss = |life: &Life, reason: String, keys| Unrecoverable {
        object: life.object.clone(),
        reason,
        keys,
        incomplete: None,
    };
    let lost = |(life, why): &(Rc<Life>, Statement)| loss(life, case.text(why), Vec::new());
    let mut unrecoverable: Vec<_> = plan.lost.iter().map(lost).collect();
    for (life, mut manifest) in plan.replaced {
        let reason =
            "a Secret's values are never recorded, and the one that its controller makes may have others";
        let keys = hidden_in(&mut manifest.body);
        unrecoverable.extend((!keys.is_empty()).then(|| loss(&life, reason.to_owned(), keys)));
    }
    let steps =
        in_order(plan.steps.into_iter().chain(plan.warnings.iter().filter_map(|it| it.remedy.clone())));
    let since =
        plan.manifests.iter().filter_map(|(life, ..)| life.deleted()).min().unwrap_or(case.record.now());
    let (manifests, restored) = plan
        .manifests
        .into_iter()
        .map(|(life, manifest, time)| {
            (manifest.body, Restored { object: life.object.clone(), time, dropped: manifest.dropped })
        })
        .unzip();
    let mut restore = Restore {
        objects: asked.iter().map(|it| it.object.clone()).collect(),
        manifests,
        restored,
        unrecoverable,
        omitted: plan.omitted.iter().map(|it| it.effect(case)).collect(),
        warnings: plan.warnings.iter().map(|it| it.effect(case)).collect(),
        next: steps.iter().map(|step| step.text(case.record.clock())).collect(),
        steps,
        truncated: plan.truncated,
        notes,
        coverage: case.record.covered(Span::new(since, case.record.now()), None),
    };
    notes_on_states(case, &asked, question.at, &mut restore.notes);
    withhold(&mut restore);
    Ok(restore)
}

/// Without a UID or a moment, a name means its latest life that was deleted.
fn chosen(
    inquiry: &Inquiry,
    question: &RestoreQuestion,
    notes: &mut Vec<String>,
) -> Result<Vec<Rc<Life>>, AnswerError> {
    let choice = Choice {
        target: target!(question),
        selector: question.selector.as_deref(),
        objects: question.objects.as_deref(),
    };
    let candidates =
        LifeFilter { deleted: Some(Span::ALL), alive: question.at.map(Span::instant), ..Default::default() };
    let (case, lives) = (inquiry.case(), choice.lives(inquiry, candidates, notes)?);
    if question.at.is_some() {
        return Ok(lives);
    }
    let deleted = |life: &Rc<Life>| match question.uid.is_some() || life.asked.is_some() {
        true => life.asked.map(|_| life.clone()),
        false => case.lives.namesakes(&life.key).iter().rfind(|it| it.asked.is_some()).cloned(),
    };
    let (found, live): (Vec<_>, Vec<_>) = lives.iter().partition(|life| deleted(life).is_some());
    if let Some(life) = live.first().filter(|_| found.is_empty()) {
        return Err(AnswerError::new(ErrorKind::Invalid, format!("{} has not been deleted", life.object))
            .hint("--at gives the manifest of an earlier state"));
    }
    notes.extend(live.iter().map(|life| format!("Left out: {} has not been deleted.", life.object)));
    Ok(found.into_iter().filter_map(deleted).collect())
}

/// Where the recorded state need not be the one that is wanted.
fn notes_on_states(case: &Case, asked: &[Rc<Life>], at: Option<Time>, notes: &mut Vec<String>) {
    for (life, first) in asked.iter().filter_map(|life| Some((life, life.turns.first()?))) {
        if at.is_some_and(|at| at < first.time()) {
            notes.push(format!(
                "{} was first seen at {}, and may have been different before.",
                life.object,
                first.time()
            ));
        } else if life.gone.is_some_and(|gone| gone.from != gone.to)
            || !case.record.is_observed(&life.key, Span::instant(life.until))
        {
            notes
                .push(format!("{} may have changed after it was last seen, at {}.", life.object, life.until));
        }
    }
}
