//! Reads kept verdicts, and works out those that are missing or stale.

use std::ops::ControlFlow;

use kinquest_model::{AnswerError, LifeFilter, ObjectKey, Time};

use super::assessor::Assessor;
use super::verdict::{KeptLife, parsed};
use crate::inquiry::Inquiry;

/// Visits the lives that a filter admits. False, with none visited, where they are not kept or an index finds
/// them sooner.
pub fn read(
    inquiry: &Inquiry,
    filter: &LifeFilter,
    mut visit: impl FnMut(&ObjectKey, KeptLife) -> Result<ControlFlow<()>, AnswerError>,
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
    let mut visit_name = |key: &ObjectKey, text: Option<&str>| {
        if wide.namespace.as_ref().is_some_and(|only| *only != key.namespace) {
            return Ok(ControlFlow::Continue(()));
        }
        let lives: Vec<KeptLife> = text.map_or_else(|| parsed(&afresh(key)?), parsed)?;
        for life in lives.into_iter().filter(|life| alive.is_none_or(|span| life.is_alive_in(span))) {
            if visit(key, life)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    };
    let mut failure: Option<AnswerError> = None;
    let is_kept = history.kept(&assessor, wide.resource.as_ref(), &mut |key, text| {
        visit_name(key, text).unwrap_or_else(|error| {
            failure = Some(error);
            ControlFlow::Break(())
        })
    })?;
    failure.map_or(Ok(is_kept), Err)
}
