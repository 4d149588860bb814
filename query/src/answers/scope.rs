//! The namespace and the time that a question is kept to, and whether the record has them.

use kinquest_model::answer::{Covered, ErrorKind, Gap, Unseen};
use kinquest_model::{AnswerError, LifeFilter, Limit, RequestFilter, Source, Span, Time};

use crate::case::Case;

pub fn range(since: Option<Time>, until: Option<Time>) -> Result<Span, AnswerError> {
    let span = Span::between(since, until);
    if span.from > span.to {
        let message = format!("the range begins at {}, after its end at {}", span.from, span.to);
        return Err(AnswerError::new(ErrorKind::Invalid, message));
    }
    Ok(span)
}

fn has_states(case: &Case, namespace: Option<&str>) -> bool {
    let at = case.record.lookups.at;
    let alive = (at < Time::MAX).then(|| Span::new(Time::MIN, at));
    let filter =
        LifeFilter { namespace: namespace.map(str::to_owned), alive, limit: Some(1), ..Default::default() };
    !case.record.summaries(&filter).is_empty()
}

fn has_namespace(case: &Case, name: &str) -> bool {
    let within =
        RequestFilter { namespace: Some(name.to_owned()), limit: Some(Limit::Last(1)), ..Default::default() };
    has_states(case, Some(name))
        || case.lives.named("namespaces", "", name, Time::MAX).is_some()
        || !case.record.requests(within).is_empty()
}

/// What the record lacks of a namespace in a span.
pub fn unseen(case: &Case, namespace: Option<&str>, span: Span) -> Option<Unseen> {
    // A controller's log counts here, though it vouches for nothing.
    let is_reached = case.record.sight().extents().values().any(|extent| extent.overlaps(span));
    match namespace {
        _ if !is_reached => Some(Unseen::Period),
        Some(name) if !has_namespace(case, name) => Some(Unseen::Namespace),
        _ => None,
    }
}

/// The same for `stuck` and `check`, which look at states as they last were.
pub fn unseen_by_survey(case: &Case, namespace: Option<&str>) -> Option<Unseen> {
    unseen(case, namespace, Span::ALL).or_else(|| (!has_states(case, None)).then_some(Unseen::States))
}

pub fn note(case: &Case, unseen: Unseen, namespace: Option<&str>) -> Option<String> {
    match unseen {
        Unseen::Period => case.record.sight().extent().map(|Span { from, to }| {
            format!("That time is outside the record, which runs from {from} to {to}.")
        }),
        Unseen::Namespace => {
            namespace.map(|name| format!("No namespace {name} is recorded, nor anything in it: check the name."))
        }
        Unseen::States => Some("The record has requests but no object's state, so it cannot show what is Terminating or why. Import a dump, or run `kinquest collect --once`.".to_owned()),
    }
}

/// The coverage of an answer that tells only of a span.
pub fn kept_to(case: &Case, mut covered: Covered, span: Span) -> Covered {
    let extent = case.record.sight().extent();
    let Some(whole) = covered.period.or(extent) else { return covered };
    let caveats = case.record.lookups.caveats();
    covered.gaps.retain(|gap| Span::new(gap.from, gap.to).overlaps(span) || caveats.contains(gap));
    let period = Span::new(whole.from.max(span.from), whole.to.min(span.to));
    covered.period = Some(period).filter(|_| whole.overlaps(span) && Some(period) != extent);
    covered
}

/// Says so where all of a span lies in a gap of each source that tells what happened.
pub fn lies_in_gap(covered: &Covered, span: Span) -> Option<String> {
    let hides = |gap: &Gap, source: Source| {
        let is_total = gap.source == source && gap.resource.is_none() && gap.namespace.is_none();
        is_total && gap.from <= span.from && span.to <= gap.to
    };
    let mut sources =
        covered.sources.iter().filter(|it| ![Source::Dump, Source::Logs].contains(it)).peekable();
    (sources.peek().is_some() && sources.all(|source| covered.gaps.iter().any(|gap| hides(gap, *source))))
        .then(|| "All of that time lies in a gap, so anything may have happened in it.".to_owned())
}
