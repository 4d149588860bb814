//! Reads kept verdicts, and works out those that are missing or stale.

use std::ops::ControlFlow;
use std::panic::resume_unwind;
use std::thread;

use kinquest_model::{AnswerError, LifeFilter, ObjectKey, Time};

use super::assessor::Assessor;
use super::verdict::{KeptLife, parsed};
use crate::inquiry::Inquiry;

/// How many names' verdicts a thread parses at a time.
const NAMES_AT_ONCE: usize = 512;

/// Visits the rows of the lives that a filter admits. False, with none visited, where they are not kept or an index
/// finds them sooner.
pub fn read<Row: Send>(
    inquiry: &Inquiry,
    filter: &LifeFilter,
    threads: usize,
    rows_of: impl Fn(&ObjectKey, KeptLife) -> Result<Vec<Row>, AnswerError> + Sync,
    mut each: impl FnMut(Row) -> ControlFlow<()>,
) -> Result<bool, AnswerError> {
    let LifeFilter { resource, namespace, alive, limit, .. } = filter.clone();
    let wide =
        LifeFilter { resource, namespace, alive, limit, without_events: true, ..LifeFilter::default() };
    if *filter != wide || inquiry.lookups.at < Time::MAX {
        return Ok(false);
    }
    let assessor = Assessor { catalogue: inquiry.catalogue.clone(), stall_after: inquiry.stall_after };
    let history = &inquiry.lookups.history;
    let afresh = assessor.texts(history);
    let parse = |names: &[(ObjectKey, String)]| -> Result<Vec<Row>, AnswerError> {
        let mut rows = Vec::new();
        for (key, text) in names {
            let lives: Vec<KeptLife> = parsed(text)?;
            for life in lives.into_iter().filter(|life| alive.is_none_or(|span| life.is_alive_in(span))) {
                rows.extend(rows_of(key, life)?);
            }
        }
        Ok(rows)
    };
    let mut hand_over = |names: Vec<(ObjectKey, String)>| -> Result<ControlFlow<()>, AnswerError> {
        let mut stretches = names.chunks(NAMES_AT_ONCE);
        let own = stretches.next().unwrap_or_default();
        let rows = thread::scope(|scope| {
            let others: Vec<_> = stretches.map(|names| scope.spawn(|| parse(names))).collect();
            let own = parse(own);
            let others = others.into_iter().map(|it| it.join().unwrap_or_else(|panic| resume_unwind(panic)));
            [own].into_iter().chain(others).collect::<Result<Vec<_>, _>>()
        })?;
        Ok(rows.into_iter().flatten().try_for_each(&mut each))
    };
    let mut names = Vec::new();
    let mut visit_name = |key: &ObjectKey, text: Option<&str>| -> Result<ControlFlow<()>, AnswerError> {
        if wide.namespace.as_ref().is_none_or(|only| *only == key.namespace) {
            names.push((key.clone(), text.map_or_else(|| afresh(key), |text| Ok(text.to_owned()))?));
        }
        // Working a verdict out is slow, so no row waits for another.
        match text.is_none() || names.len() >= NAMES_AT_ONCE * threads {
            true => hand_over(std::mem::take(&mut names)),
            false => Ok(ControlFlow::Continue(())),
        }
    };
    let mut outcome = Ok(ControlFlow::Continue(()));
    let is_kept = history.kept(&assessor, wide.resource.as_ref(), &mut |key, text| {
        outcome = visit_name(key, text);
        *outcome.as_ref().unwrap_or(&ControlFlow::Break(()))
    })?;
    if outcome?.is_continue() {
        let _ = hand_over(names)?;
    }
    Ok(is_kept)
}
