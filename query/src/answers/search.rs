//! Finds objects, deleted ones too, latest first.

use std::collections::HashSet;
use std::rc::Rc;

use kinquest_model::answer::Search;
use kinquest_model::question::SearchQuestion;
use kinquest_model::{AnswerError, GroupResource, LifeFilter, Span, Time};

use super::naming::{Naming, may_begin_uid, readings};
use super::resolve::resources;
use super::sieve::selector;
use super::summary::summary;
use super::{notes, scope};
use crate::case::Case;
use crate::inquiry::Inquiry;
use crate::lives::Life;

const DEFAULT_PAGE: u32 = 100;
const MAX_PAGE: usize = 1_000;

/// The most lives that a selector or the start of a UID is tried on, and that paging reaches.
const MAX_SEARCHED: usize = 20_000;

pub fn search(inquiry: &Inquiry, question: &SearchQuestion) -> Result<Search, AnswerError> {
    let case = &*inquiry.case();
    let selector = selector(question.selector.as_deref())?;
    let (offset, page) = (
        question.offset.unwrap_or(0) as usize,
        (question.limit.unwrap_or(DEFAULT_PAGE) as usize).min(MAX_PAGE),
    );
    let wanted = if selector.is_empty() { (offset + page + 1).min(MAX_SEARCHED) } else { MAX_SEARCHED };
    let span = scope::range(question.since, question.until)?;
    let known = Span::new(span.from, span.to.min(case.record.lookups.at));
    let is_deleted = question.deleted == Some(true);
    let text = question.text.as_deref().map(str::trim).filter(|text| !text.is_empty());
    let kinds =
        question.kind.as_deref().filter(|it| !it.is_empty()).map(|it| resources(inquiry, it)).transpose()?;
    let filters = |naming: Naming| {
        let named = naming.kind.map(|kind| case.record.kinds().typed(kind));
        let resources: Vec<Option<&GroupResource>> = match named.or_else(|| kinds.clone()) {
            Some(resources) => resources.into_iter().map(Some).collect(),
            None => vec![None],
        };
        let namespace = naming.namespace.or(question.namespace.as_deref());
        let filter = |resource: Option<&GroupResource>| LifeFilter {
            without_events: resource.is_none(),
            // kubectl ignores -n for a kind that has no namespace.
            namespace: namespace
                .filter(|_| resource.is_none_or(|it| !case.record.kinds().is_cluster_scoped(it)))
                .map(str::to_owned),
            resource: resource.cloned(),
            name_contains: Some(naming.name.to_owned()).filter(|name| !name.is_empty()),
            alive: Some(known).filter(|span| !is_deleted && *span != Span::ALL),
            deleted: is_deleted.then_some(known),
            limit: Some(wanted),
            ..LifeFilter::default()
        };
        resources.into_iter().map(filter).collect::<Vec<_>>()
    };

    let mut lives =
        Vec::from_iter(text.and_then(|uid| case.lives.life(uid)).map(|life| (turned(&life), life)));
    let start = text.filter(|text| lives.is_empty() && may_begin_uid(text)).map(str::to_lowercase);
    for filter in readings(text.unwrap_or_default()).into_iter().flat_map(filters) {
        lives.extend(found(case, &filter, ""));
    }
    if let Some(start) = start.filter(|_| lives.is_empty()) {
        for filter in filters(Naming::default()) {
            lives.extend(found(case, &LifeFilter { limit: Some(MAX_SEARCHED), ..filter }, &start));
        }
    }
    let mut seen = HashSet::new();
    lives.retain(|(_, life)| {
        selector.matches(&life.shape().labels)
            && question.deleted.is_none_or(|deleted| deleted == life.asked.is_some())
            && seen.insert(life.id.clone())
    });
    lives.sort_by_cached_key(|(turned, life)| std::cmp::Reverse((*turned, life.id.clone())));
    let next_offset = (page > 0 && lives.len() > offset + page).then(|| (offset + page) as u32);

    let (mut notes, namespace) = (notes::caveats(case), question.namespace.as_deref());
    if lives.is_empty() {
        notes.extend(scope::unseen(case, namespace, span).and_then(|it| scope::note(case, it, namespace)));
    }
    let objects = lives.iter().skip(offset).take(page).map(|(_, life)| summary(inquiry, life)).collect();
    Ok(Search { objects, next_offset, notes })
}

/// The store's own order, so that a page does not depend on how many were asked for.
fn turned(life: &Life) -> Time {
    let stamp = life.turns.iter().filter_map(|turn| turn.shape.stamped()).min();
    // Where only requests show it, its going is bounded by nothing but the end of the record.
    let gone = life
        .gone
        .map(|gone| if life.disappearance.is_none() && life.turns.is_empty() { gone.from } else { gone.to });
    stamp.or(gone).or(life.shape().created).unwrap_or(life.born)
}

/// The lives that pass a filter and whose UID begins so, each with its place in the order.
fn found(case: &Case, filter: &LifeFilter, uid: &str) -> Vec<(Time, Rc<Life>)> {
    let summaries = case.record.summaries(filter);
    let recorded = summaries.iter().filter(|summary| summary.uid.starts_with(uid)).filter_map(|summary| {
        let life = case.lives.load(summary)?;
        // The store also orders by what came after the moment asked about.
        let later = Some(summary.turned()).filter(|turned| *turned > case.record.lookups.at);
        Some((later.unwrap_or_else(|| turned(&life)), life))
    });
    let requested =
        case.walk.requested_only(filter, MAX_SEARCHED / 10).filter(|life| life.uid().starts_with(uid));
    recorded.chain(requested.map(|life| (turned(&life), life))).collect()
}
