//! Everything that hangs, grouped by root cause.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use kinquest_model::answer::{Covered, Problem, State, Stuck, StuckObject};
use kinquest_model::question::SurveyQuestion;
use kinquest_model::{AnswerError, LifeFilter, ObjectKey, Ref, Span, Time};

use super::cause::RootCause;
use super::sieve::{Sieve, selector};
use super::{cause, notes, scope};
use crate::case::Case;
use crate::inquiry::Inquiry;
use crate::lives::Life;
use crate::rules::{Diagnosis, Examiner, Role};
use crate::waits::Chain;

const MAX_TERMINATING: usize = 20_000;
const MAX_LISTED: usize = 1_000;
/// How many are examined before what was remembered is dropped.
const REMEMBERED: usize = 1_024;

/// The objects that hang for one reason.
#[derive(Default)]
struct Group {
    /// As the first of them has it; `None` where that is not asked for.
    problem: Option<Problem>,
    count: u64,
    /// The first, by their stamps.
    objects: BTreeMap<((Option<Time>, ObjectKey), u64), StuckObject>,
}

/// What the objects that hang for one reason have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Shared {
    /// The rule, and the object at the root.
    Root(usize, Ref),
    /// The rule, and the finalizers with their handlers, where each object is its own root.
    Handling(usize, Vec<(String, String)>),
}

pub fn stuck(inquiry: &Inquiry, question: &SurveyQuestion) -> Result<Stuck, AnswerError> {
    let case = &*inquiry.case();
    let (sieve, selector) = (Sieve::new(question)?, selector(question.selector.as_deref())?);
    let mut notes = notes::of_survey(case, question.namespace.as_deref());
    let terminating = Some(Span::new(case.record.now() - case.record.skew_margin(), case.record.lookups.at));
    let summaries = case.lives.summaries(LifeFilter {
        namespace: question.namespace.clone(),
        terminating,
        limit: Some(MAX_TERMINATING),
        ..Default::default()
    });
    if summaries.len() >= MAX_TERMINATING {
        notes.push(format!(
            "Only the latest {MAX_TERMINATING} terminating objects were examined; narrow it to a namespace."
        ));
    }
    let namespace =
        question.namespace.as_ref().and_then(|name| case.lives.named("namespaces", "", name, Time::MAX));
    let mut summaries = Vec::from_iter(summaries.iter());
    summaries.sort_by_key(|it| (it.stamped, &it.key));

    let examiner = &inquiry.examiner;
    let (mut groups, mut terminating_normally) = (BTreeMap::<Shared, Group>::new(), 0);
    let mut seen = HashSet::new();
    let mut examine = |life: Rc<Life>| {
        let is_wanted = life.state() == State::Terminating && selector.matches(&life.shape().labels);
        if !is_wanted || !seen.insert(life.id.clone()) {
            return;
        }
        let place = (life.stamped, life.key.clone());
        let (case, life) = &inquiry.about(&life);
        let Some((diagnosis, root)) = explain(examiner, case, life) else {
            terminating_normally += 1;
            return;
        };
        let since = life.stamped.unwrap_or(life.until);
        let group = groups.entry(shared(case, &diagnosis)).or_default();
        if group.objects.first_key_value().is_none_or(|((first, _), _)| place < *first) {
            let (cause, root) =
                (diagnosis.finding(case.record.clock()), root.map(|root| root.cause(case, life)));
            let is_wanted = sieve.selects(diagnosis.rule) && !sieve.silences(case, &diagnosis);
            group.problem =
                is_wanted.then_some(Problem { cause, root, since, count: 0, objects: Vec::new() });
        }
        group.count += 1;
        let object =
            StuckObject { object: life.object.clone(), since, finalizers: life.shape().finalizers.clone() };
        group.objects.insert((place, group.count), object);
        if group.objects.len() > MAX_LISTED {
            group.objects.pop_last();
        }
    };
    let listed = summaries.into_iter().zip(1..).filter_map(|(summary, visited)| {
        if visited % REMEMBERED == 0 {
            inquiry.forget();
        }
        inquiry.case().lives.load(summary)
    });
    for life in listed.chain(namespace) {
        // With an audit log alone, what a Namespace or a CRD took with it has no stamp of its own in the store.
        let contents = life.key.namespace.is_empty().then(|| inquiry.case().waits.of(&life, life.until));
        examine(life);
        let contents = contents.iter().flat_map(|waits| waits.iter()).filter(|it| !it.is_for_service);
        contents.for_each(|wait| examine(wait.on.clone()));
    }
    let whole = |Group { problem, count, objects }| {
        Some(Problem { count, objects: objects.into_values().collect(), ..problem? })
    };
    let mut problems: Vec<_> = groups.into_values().filter_map(whole).collect();
    problems.sort_by_key(|problem| (std::cmp::Reverse(problem.count), problem.since));
    let from = problems.iter().map(|problem| problem.since).min().unwrap_or(case.record.now());
    let at = case.record.sight().extent().map(|extent| extent.to);
    Ok(Stuck {
        at,
        problems,
        terminating_normally,
        unlisted: case.record.sight().unlisted(question.namespace.as_deref()),
        notes,
        coverage: Covered {
            unseen: scope::unseen_by_survey(case, question.namespace.as_deref()),
            ..case.record.covered(Span::new(from, Time::MAX), None)
        },
    })
}

/// The root cause of a life that hangs, or failing that the stall at the end of its wait chain.
pub(super) fn explain(
    examiner: &Examiner,
    case: &Case,
    life: &Rc<Life>,
) -> Option<(Diagnosis, Option<RootCause>)> {
    case.stalls.of(life).filter(|stall| stall.to.is_none())?;
    if let Some(root) = cause::of_stall(examiner, case, life) {
        return Some((root.diagnosis.clone(), Some(root)));
    }
    let chain = Chain::of(&case.waits, life, life.until);
    let ends = chain
        .leaves()
        .filter(|wait| !wait.is_guess)
        .map(|wait| if wait.is_for_service { &wait.waiter } else { &wait.on });
    let mut stalls =
        ends.chain([life]).flat_map(|end| examiner.examine(end, |rule| rule.role == Role::Stall));
    Some((stalls.find(|it| it.draft.end.is_none())?, None))
}

pub(super) fn shared(case: &Case, diagnosis: &Diagnosis) -> Shared {
    let subject = diagnosis.subject();
    let is_its_own_affair = diagnosis.draft.deed.as_ref().is_some_and(|deed| deed.object == *subject);
    let life = subject.uid.as_ref().and_then(|uid| case.lives.life(uid)).filter(|_| !is_its_own_affair);
    match (diagnosis.draft.root.first(), life) {
        (Some(root), _) => Shared::Root(diagnosis.rank, root.object.clone()),
        // Operators share finalizer names, so the name alone would put different troubles together.
        (None, Some(life)) => {
            let handler = |name: &String| {
                case.handlers
                    .of(&life, name, life.until)
                    .map_or(life.key.resource.group.clone(), |it| it.user)
            };
            Shared::Handling(
                diagnosis.rank,
                life.shape().finalizers.iter().map(|name| (name.clone(), handler(name))).collect(),
            )
        }
        (None, _) => Shared::Root(diagnosis.rank, subject.clone()),
    }
}
