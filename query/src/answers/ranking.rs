//! Orders diagnoses, and makes findings of them.

use std::collections::{HashMap, HashSet};

use kinquest_model::Ref;
use kinquest_model::answer::{Clock, Finding, Severity, Statement};

use crate::rules::{Diagnosis, Role};

/// Puts the likeliest cause first, and drops what several objects reported alike.
pub fn rank(diagnoses: &mut Vec<Diagnosis>) {
    diagnoses.sort_by_cached_key(|it| {
        // A deletion that was only the trigger comes after what went wrong in its wake.
        let is_trigger = it.rule.role == Role::Hang && !it.draft.is_cause && it.severity < it.rule.severity;
        (!it.is_fault(), is_trigger, it.rank, it.draft.end.is_some(), it.draft.from, it.subject().clone())
    });
    let mut said: HashMap<(usize, Ref), Vec<Statement>> = HashMap::new();
    diagnoses.retain(|it| {
        let earlier = said.entry((it.rank, it.subject().clone())).or_default();
        let is_new = !earlier.contains(&it.draft.statement);
        earlier.extend(is_new.then(|| it.draft.statement.clone()));
        is_new
    });
}

/// Makes one of those that state the same facts for several objects, such as a handler that is gone.
pub fn merge(diagnoses: Vec<Diagnosis>) -> Vec<Diagnosis> {
    let mut merged: Vec<Diagnosis> = Vec::new();
    for diagnosis in diagnoses {
        match merged
            .iter_mut()
            .find(|kept| kept.rank == diagnosis.rank && kept.draft.statement == diagnosis.draft.statement)
        {
            None => merged.push(diagnosis),
            Some(kept) => kept.draft = (*kept.draft).clone().naming(&diagnosis.draft.objects).into(),
        }
    }
    merged
}

/// Marks each stall that another of them explains.
pub fn findings(diagnoses: Vec<Diagnosis>, clock: Clock) -> Vec<Finding> {
    let causes = diagnoses.iter().filter(|it| it.explains_a_wait() && it.severity == Severity::Error);
    let explained: HashSet<Ref> = causes.map(|it| it.subject().clone()).collect();
    let finding = |it: Diagnosis| {
        let is_stall = it.rule.role == Role::Stall && !it.draft.is_cause;
        Finding {
            symptom: is_stall && it.draft.objects.iter().any(|it| explained.contains(it)),
            ..it.finding(clock)
        }
    };
    diagnoses.into_iter().map(finding).collect()
}
