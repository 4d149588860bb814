//! All findings in a time range.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::rc::Rc;

use kinquest_model::answer::{Check, Covered, Fact, Finding, State, Unseen};
use kinquest_model::question::SurveyQuestion;
use kinquest_model::{AnswerError, LifeFilter, RequestFilter, Span, Time, say};

use super::sieve::{Sieve, selector};
use super::{notes, ranking, scope};
use crate::case::Case;
use crate::inquiry::Inquiry;
use crate::lives::{Life, STRETCH};
use crate::rules::Diagnosis;

/// Beyond this, the least severe are dropped.
pub const MAX_FINDINGS: usize = 20_000;

pub fn check(inquiry: &Inquiry, question: &SurveyQuestion) -> Result<Check, AnswerError> {
    let case = &*inquiry.case();
    let (sieve, selector) = (Sieve::new(question)?, selector(question.selector.as_deref())?);
    let range = scope::range(question.since, question.at)?;
    let refused = case
        .record
        .lookups
        .read(|history| history.requested_keys(&RequestFilter { failed: Some(true), ..Default::default() }));
    let _ = case.record.lookups.refused.set(refused.into_iter().collect());

    let examiner = &inquiry.examiner;
    let (mut found, mut objects_checked, mut dropped, mut unsettled) = (Vec::new(), 0, 0, 0);
    let (mut followed, mut silenced) = (HashSet::new(), HashSet::new());
    let mut examine = |case: &Case, life: &Rc<Life>| {
        if !selector.matches(&life.shape().labels) {
            return;
        }
        objects_checked += 1;
        unsettled += usize::from(life.state() == State::Terminating && case.stalls.of(life).is_none());
        // What went before the range began can still be missed within it.
        let references =
            life.shape().references.iter().filter(|_| question.since.is_some() && life.asked.is_none());
        let earlier = references.flat_map(|it| case.ties.targets(life, it)).filter(|target| {
            target.gone_at().is_some_and(|gone| gone < range.from) && followed.insert(target.id.clone())
        });
        for diagnosis in [life.clone()]
            .into_iter()
            .chain(earlier)
            .flat_map(|it| examiner.examine(&it, |rule| sieve.selects(rule)))
        {
            if Span::between(Some(diagnosis.draft.from), diagnosis.draft.end.as_ref().map(|(to, _)| *to))
                .overlaps(range)
            {
                match sieve.silences(case, &diagnosis) {
                    true => drop(silenced.insert((
                        diagnosis.rank,
                        diagnosis.subject().clone(),
                        diagnosis.draft.from,
                    ))),
                    false => found.push(diagnosis),
                }
            }
        }
        if found.len() > MAX_FINDINGS * 2 {
            dropped += cut(&mut found);
        }
    };
    let alive = (range != Span::ALL).then(|| range.widened(case.record.skew_margin()));
    let filter = LifeFilter {
        namespace: question.namespace.clone(),
        alive,
        without_events: true,
        ..Default::default()
    };
    inquiry.forget();
    for (stop, visited) in case.walk.stops(&filter).zip(1..) {
        inquiry.at_stop(&stop, &filter).iter().for_each(|(case, life)| examine(case, life));
        if visited % STRETCH == 0 {
            inquiry.forget();
        }
    }
    if let Some(namespace) =
        question.namespace.as_ref().and_then(|name| case.lives.named("namespaces", "", name, Time::MAX))
    {
        let (case, namespace) = inquiry.about(&namespace);
        examine(&case, &namespace);
    }

    dropped += cut(&mut found);
    let (findings, silenced) = (ranking::findings(found, case.record.clock()), silenced.len() as u64);
    let mut notes = notes::of_survey(case, question.namespace.as_deref());
    if range.from > case.record.now() {
        notes.extend(scope::note(case, Unseen::Period, None));
    }
    if unsettled > 0 {
        let are = if unsettled == 1 { say!("is") } else { say!("are") };
        notes.push(case.text(&say!(
            "{} {} still Terminating, within the stall threshold or making progress.",
            Fact::count(unsettled, "object"),
            are
        )));
    }
    if dropped > 0 {
        notes.push(format!(
            "{dropped} more findings were left out; narrow the check to a namespace or a shorter time."
        ));
    }
    let rules = sieve.rules.iter().map(|id| (*id).to_owned()).collect();
    Ok(Check {
        findings,
        rules,
        objects_checked,
        silenced,
        unlisted: case.record.sight().unlisted(question.namespace.as_deref()),
        notes,
        coverage: Covered {
            unseen: scope::unseen_by_survey(case, question.namespace.as_deref()),
            ..case.record.covered(range, None)
        },
    })
}

/// What every rule finds when it looks at one life.
pub fn findings(inquiry: &Inquiry, life: &Rc<Life>) -> Vec<Finding> {
    let mut found = inquiry.examiner.examine(life, |_| true);
    ranking::rank(&mut found);
    ranking::findings(found, inquiry.about(life).0.record.clock())
}

/// Keeps the most severe, and says how many it dropped.
fn cut(found: &mut Vec<Diagnosis>) -> usize {
    ranking::rank(found);
    found.sort_by_key(|it| Reverse(it.severity));
    found.split_off(found.len().min(MAX_FINDINGS)).len()
}
