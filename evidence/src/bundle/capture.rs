//! Captures the footprint of all that a bundle has to answer.

use std::collections::BTreeSet;

use kinquest_model::{AnswerError, Tracer};
use kinquest_query::Investigator;
use kinquest_query::footprint::{Excerpt, Gathering};

use super::inquiry::{self, Inquiry};
use super::{AnswerSource, MAX_EXPANDED_BYTES, blame};
use crate::ExportQuestion;

/// The rest of a bundle's room is for the tables, the YAML and the reports, which repeat the records.
const MAX_RECORD_BYTES: u64 = MAX_EXPANDED_BYTES / 2;
/// Most find nothing, or what another has found.
const MOST_LOOKUPS: usize = 500_000;
const MOST_ATTRIBUTED: usize = 2000;

pub(super) struct Capture {
    pub(super) inquiry: Inquiry,
    pub(super) excerpt: Excerpt,
    /// False where there were too many bystanders to capture the evidence on each.
    pub(super) is_attributed: bool,
}

/// `source` is pinned.
pub(super) fn capture(source: &AnswerSource, question: &ExportQuestion) -> Result<Capture, AnswerError> {
    let tracer = Tracer::bounded(source.history.clone(), MOST_LOOKUPS);
    let traced = AnswerSource { history: tracer.clone(), ..source.clone() };
    let inquiry = inquiry::conduct(question, &*traced.answers(), &*source.answers())?;
    let investigator = Investigator::new(tracer.clone(), source.catalogue.clone());
    let (mut gathering, mut attributed) =
        (Gathering::new(&*source.history, MAX_RECORD_BYTES), BTreeSet::new());
    loop {
        gathering.add(&tracer.take())?;
        let excerpt = Excerpt::new(gathering.records()?, source.history.horizon()?);
        let pending = &excerpt.names_with_actors() - &attributed;
        if pending.is_empty() || attributed.len() >= MOST_ATTRIBUTED {
            return Ok(Capture { inquiry, excerpt, is_attributed: pending.is_empty() });
        }
        for name in pending.into_iter().take(MOST_ATTRIBUTED - attributed.len()) {
            blame::on(&investigator, &name)?;
            attributed.insert(name);
        }
    }
}
