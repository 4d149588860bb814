//! All findings in a time range.

use std::collections::HashSet;
use std::rc::Rc;

use kinquest_model::answer::{Check, State};
use kinquest_model::question::SurveyQuestion;
use kinquest_model::{AnswerError, LifeFilter, RequestFilter, Span, Time};

use super::notes;
use super::sieve::{Sieve, selector};
use crate::case::Case;
use crate::inquiry::Inquiry;
use crate::lives::{Life, STRETCH};
use crate::rules;
use crate::wording::{agreeing, counted};

/// Beyond this, the least severe are dropped.
const MAX_FINDINGS: usize = 20_000;

pub fn check(inquiry: &Inquiry, question: &SurveyQuestion) -> Result<Check, AnswerError> {
    let case = &*inquiry.case();
    let (sieve, selector) = (Sieve::new(question)?, selector(question.selector.as_deref())?);
    let range = Span::between(question.since, question.at);
    let refused = case
        .record
        .lookups
        .read(|history| history.requested_keys(&RequestFilter { failed: Some(true), ..Default::default() }));
    let _ = case.record.lookups.refused.set(refused.into_iter().collect());

    let (mut findings, mut objects_checked, mut dropped, mut unsettled) = (Vec::new(), 0, 0, 0);
    let mut followed = HashSet::new();
    let mut examine = |case: &Case, life: &Rc<Life>| {
        if selector.matches(&life.shape().labels) {
            objects_checked += 1;
            unsettled += usize::from(life.state() == State::Terminating && case.stalls.of(life).is_none());
            findings.extend(rules::findings(case, life));
            // What went before the range began can still be missed within it.
            let targets = life
                .shape()
                .references
                .iter()
                .filter(|_| question.since.is_some() && life.asked.is_none())
                .flat_map(|it| case.ties.targets(life, it));
            let earlier = targets.filter(|target| {
                target.gone_at().is_some_and(|gone| gone < range.from) && followed.insert(target.id.clone())
            });
            findings.extend(earlier.flat_map(|target| rules::findings(case, &target)));
        }
        if findings.len() > MAX_FINDINGS * 2 {
            rules::rank(&mut findings);
            dropped += findings.len().saturating_sub(MAX_FINDINGS);
            findings.truncate(MAX_FINDINGS);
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

    rules::rank(&mut findings);
    findings.retain(|finding| {
        sieve.selects(finding) && Span::between(Some(finding.from), finding.to).overlaps(range)
    });
    let before = findings.len();
    findings.retain(|finding| !sieve.silences(case, finding));
    let silenced = (before - findings.len()) as u64;
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    let mut notes = notes::of_survey(case, question.namespace.as_deref());
    if unsettled > 0 {
        let (objects, are) = (counted(unsettled, "object"), agreeing(unsettled, "is", "are"));
        notes.push(format!(
            "{objects} {are} still Terminating, within the stall threshold or making progress."
        ));
    }
    if dropped > 0 {
        notes.push(format!(
            "{dropped} more findings were left out; narrow the check with --since or --namespace."
        ));
    }
    let rules = sieve.rules.iter().map(|id| (*id).to_owned()).collect();
    Ok(Check {
        findings,
        rules,
        objects_checked,
        silenced,
        notes,
        coverage: case.record.covered(range, None),
    })
}
