//! The changes to the fields at one path, for `blame --field` and `diff --field`.

use std::ops::ControlFlow;

use kinquest_model::Span;
use kinquest_model::answer::{FieldBasis, RevisionDiff};

use super::blamed::credited;
use super::rewind::{Depth, rewind};
use super::steps::Step;
use crate::case::Case;
use crate::fields::Pattern;
use crate::inquiry::Inquiry;
use crate::lives::Life;
use crate::record::Reading;

/// A path may pick thousands of fields in each revision.
const MOST_FOUND: usize = 20_000;

pub struct History<T> {
    /// Oldest first.
    pub found: Vec<T>,
    /// The latest step that was left out.
    pub unread: Option<Step>,
    /// It was left out because enough had been found.
    pub is_full: bool,
}

/// What `find` gives for the latest `limit` steps in a span for which it gives anything.
pub fn history<T>(
    inquiry: &Inquiry,
    life: &Life,
    span: Span,
    limit: usize,
    mut find: impl FnMut(&Case, &Step) -> Vec<T>,
) -> History<T> {
    let (mut steps, mut count, mut is_full) = (Vec::new(), 0, false);
    let unread = rewind(inquiry, life, span, Depth::BOUNDED, |case, step| {
        let found = find(case, step);
        if !found.is_empty() {
            is_full = steps.len() >= limit || count >= MOST_FOUND;
            if is_full {
                return ControlFlow::Break(());
            }
            count += found.len();
            steps.push(found);
        }
        ControlFlow::Continue(())
    });
    History { found: steps.into_iter().rev().flatten().collect(), unread, is_full }
}

/// A step as `diff` gives it, once for each author of the fields that a pattern picks.
pub fn by_author(case: &Case, step: &Step, pattern: &Pattern) -> Vec<RevisionDiff> {
    let mut diffs: Vec<RevisionDiff> = Vec::new();
    for (credit, field) in credited(case, step, pattern, |credits, leaf| (credits.of(leaf), leaf.change())) {
        let (request, revision) = (credit.request.as_ref().map(|request| request.note()), &step.revision);
        let manager = credit.manager.filter(|_| credit.basis != FieldBasis::BeforeRecord);
        let is_alike = |diff: &&mut RevisionDiff| {
            (&diff.request, &diff.webhook) == (&request, &credit.webhook)
                && (request.is_some() || diff.manager == manager)
        };
        match diffs.iter_mut().find(is_alike) {
            Some(diff) => {
                diff.manager = diff.manager.take().or(manager);
                diff.fields.push(field);
            }
            None => diffs.push(RevisionDiff {
                time: revision.time,
                change: revision.change.as_str().to_owned(),
                relisted: revision.relisted,
                resource_version: revision.resource_version.clone(),
                actor: credit.request.map(|request| case.actors.of(&request)),
                manager,
                request,
                webhook: credit.webhook,
                fields: vec![field],
            }),
        }
    }
    diffs
}
