//! Finds objects, deleted ones too, latest first.

use kinquest_model::answer::Search;
use kinquest_model::question::SearchQuestion;
use kinquest_model::{AnswerError, LifeFilter, Span};

use super::resolve::resources;
use super::sieve::selector;
use super::summary::summary;
use crate::inquiry::Inquiry;

const DEFAULT_PAGE: u32 = 100;
const MAX_PAGE: usize = 1_000;

/// The most lives that a selector is tried on, and that paging reaches.
const MAX_SEARCHED: usize = 20_000;

pub fn search(inquiry: &Inquiry, question: &SearchQuestion) -> Result<Search, AnswerError> {
    let case = &*inquiry.case();
    let selector = selector(question.selector.as_deref())?;
    let (offset, page) = (
        question.offset.unwrap_or(0) as usize,
        (question.limit.unwrap_or(DEFAULT_PAGE) as usize).min(MAX_PAGE),
    );
    let wanted = if selector.is_empty() { (offset + page + 1).min(MAX_SEARCHED) } else { MAX_SEARCHED };
    let span = Span::between(question.since, question.until);
    let is_deleted = question.deleted == Some(true);
    let text = question.text.as_deref().map(str::trim).filter(|text| !text.is_empty());
    let resources = match question.kind.as_deref().filter(|kind| !kind.is_empty()) {
        Some(kind) => resources(inquiry, kind)?.into_iter().cloned().map(Some).collect(),
        None => vec![None],
    };
    let mut lives = Vec::from_iter(text.and_then(|uid| case.lives.life(uid)));
    for resource in resources {
        let filter = LifeFilter {
            without_events: resource.is_none(),
            // kubectl ignores -n for a kind that has no namespace.
            namespace: question
                .namespace
                .clone()
                .filter(|_| resource.as_ref().is_none_or(|it| !case.record.kinds().is_cluster_scoped(it))),
            resource,
            name_contains: text.map(str::to_owned),
            alive: Some(span).filter(|span| !is_deleted && *span != Span::ALL),
            deleted: is_deleted.then_some(span),
            limit: Some(wanted),
            ..LifeFilter::default()
        };
        lives.extend(case.record.summaries(&filter).iter().filter_map(|summary| case.lives.load(summary)));
        lives.extend(case.walk.requested_only(&filter, MAX_SEARCHED / 10));
    }
    lives.retain(|life| {
        selector.matches(&life.shape().labels) && (question.deleted != Some(false) || life.asked.is_none())
    });
    // The store's own order, so that a page does not depend on how many were asked for.
    lives.sort_by_cached_key(|life| {
        let stamp = life.turns.iter().filter_map(|turn| turn.shape.stamped()).min();
        std::cmp::Reverse((
            stamp.or(life.gone_at()).or(life.shape().created).unwrap_or(life.born),
            life.id.clone(),
        ))
    });
    let next_offset = (page > 0 && lives.len() > offset + page).then(|| (offset + page) as u32);
    Ok(Search {
        objects: lives.iter().skip(offset).take(page).map(|life| summary(inquiry, life)).collect(),
        next_offset,
        notes: super::notes::caveats(case),
    })
}
