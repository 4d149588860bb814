//! Everything that hangs, grouped by root cause.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use kinquest_model::answer::{Finding, Problem, Severity, State, Stuck, StuckObject};
use kinquest_model::question::SurveyQuestion;
use kinquest_model::{AnswerError, LifeFilter, Span, Time};

use super::notes;
use super::sieve::{Sieve, selector};
use crate::case::Case;
use crate::inquiry::Inquiry;
use crate::lives::{Life, LifeId};
use crate::rules;
use crate::rules::STALLED_FINALIZER;

const MAX_TERMINATING: usize = 20_000;
const MAX_LISTED: usize = 1_000;

/// How many of an object's blockers are asked for the cause.
const MAX_SUSPECTS: usize = 50;

/// A finding that says why one object hangs, and what others that hang for the same reason share with it.
type Explanation = Option<(Finding, String)>;

pub fn stuck(inquiry: &Inquiry, question: &SurveyQuestion) -> Result<Stuck, AnswerError> {
    let case = &*inquiry.case();
    let (sieve, selector) = (Sieve::new(question)?, selector(question.selector.as_deref())?);
    let mut notes = notes::of_survey(case, question.namespace.as_deref());
    let terminating = Some(Span::new(case.record.now() - case.record.skew_margin(), case.record.lookups.at));
    let mut lives = case.lives.matching(LifeFilter {
        namespace: question.namespace.clone(),
        terminating,
        limit: Some(MAX_TERMINATING),
        ..Default::default()
    });
    if lives.len() == MAX_TERMINATING {
        notes.push(format!(
            "Only the latest {MAX_TERMINATING} terminating objects were examined; narrow it with --namespace."
        ));
    }
    lives.extend(
        question.namespace.as_ref().and_then(|name| case.lives.named("namespaces", "", name, Time::MAX)),
    );
    // With an audit log alone, what a Namespace or a CRD took with it has no stamp of its own in the store.
    let contents: Vec<_> = lives
        .iter()
        .filter(|it| it.key.namespace.is_empty())
        .flat_map(|it| case.waits.of(it, it.until))
        .filter(|it| !it.is_for_service)
        .map(|it| it.on)
        .collect();
    lives.extend(contents);
    let mut seen = HashSet::new();
    lives.retain(|life| {
        life.state() == State::Terminating
            && selector.matches(&life.shape().labels)
            && seen.insert(life.id.clone())
    });
    lives.sort_by_key(|life| (life.stamped, life.key.clone()));

    let (mut causes, mut groups, mut terminating_normally) =
        (HashMap::new(), BTreeMap::<String, Problem>::new(), 0);
    for life in &lives {
        let (case, life) = &inquiry.about(life);
        let Some((cause, signature)) = root_cause(case, life, &mut causes) else {
            terminating_normally += 1;
            continue;
        };
        let since = life.stamped.unwrap_or(life.until);
        let problem = groups.entry(signature).or_insert_with(|| Problem {
            cause,
            root: None,
            since,
            count: 0,
            objects: Vec::new(),
        });
        problem.count += 1;
        if problem.objects.len() < MAX_LISTED {
            problem.objects.push(StuckObject {
                object: life.object.clone(),
                since,
                finalizers: life.shape().finalizers.clone(),
            });
        }
    }
    let mut problems: Vec<_> = groups
        .into_values()
        .filter(|it| sieve.selects(&it.cause) && !sieve.silences(case, &it.cause))
        .collect();
    problems.sort_by_key(|problem| (std::cmp::Reverse(problem.count), problem.since));
    let from = problems.iter().map(|problem| problem.since).min().unwrap_or(case.record.now());
    let at = case.record.sight().extent().map(|extent| extent.to);
    Ok(Stuck {
        at,
        problems,
        terminating_normally,
        notes,
        coverage: case.record.covered(Span::new(from, Time::MAX), None),
    })
}

/// The best explanation among the objects at the ends of its wait chain, or else its own.
fn root_cause(case: &Case, life: &Rc<Life>, known: &mut HashMap<LifeId, Explanation>) -> Explanation {
    case.stalls.of(life).filter(|stall| stall.to.is_none())?;
    let chain = case.waits.chain(life, life.until);
    // An object that is not being deleted, or a node, explains nothing by itself: the one that waits for it does.
    let ends = chain
        .leaves()
        .flat_map(|wait| [&wait.on, &wait.waiter].into_iter().skip(usize::from(wait.is_for_service)));
    let mut seen = HashSet::new();
    let suspects = ends
        .chain(chain.cycles.iter().flatten())
        .chain([life])
        .filter(|it| seen.insert(it.id.clone()))
        .take(MAX_SUSPECTS);
    let causes = suspects.filter_map(|suspect| {
        known.entry(suspect.id.clone()).or_insert_with(|| own_cause(case, suspect)).clone()
    });
    causes.min_by_key(|(finding, _)| rules::ids().position(|id| id == finding.rule))
}

fn own_cause(case: &Case, life: &Rc<Life>) -> Explanation {
    let stall = case.stalls.of(life).filter(|stall| stall.to.is_none())?;
    let is_cause = |finding: &Finding| {
        finding.to.is_none()
            && rules::explains_a_wait(finding)
            && (finding.severity > Severity::Info || finding.rule == STALLED_FINALIZER)
    };
    let finding = rules::findings(case, life).into_iter().find(is_cause)?;
    let finalizers = stall.finalizers.join(" ");
    let shared = match (finding.rule.as_str(), finding.objects.get(1)) {
        ("handler-gone", Some(workload))
            if case.lives.life(workload.uid.as_deref().unwrap_or_default()).is_some_and(|it| {
                !it.shape().finalizers.iter().any(|name| stall.finalizers.contains(name))
            }) =>
        {
            format!("{workload:?}")
        }
        ("handler-gone" | "idle-handler", _) | (STALLED_FINALIZER | "cleanup-refused", None) => finalizers,
        ("wait-cycle", _) | (_, None) => format!("{:?}", finding.objects.first()),
        (_, Some(culprit)) => format!("{culprit:?}"),
    };
    let signature = format!("{} {shared}", finding.rule);
    Some((finding, signature))
}
