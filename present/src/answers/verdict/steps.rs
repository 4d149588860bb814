//! What to do next.

use std::collections::BTreeSet;

use kinquest_model::answer::{Finding, State, Verdict};

use crate::document::{Row, Text};
use crate::parts::finding;
use crate::{Setting, text};

/// The steps of `finding`, with those that would fill a gap in the record.
pub(super) fn next(setting: Setting, verdict: &Verdict, finding: Option<&Finding>) -> Row {
    let [mut steps, last_resorts] =
        finding.map(|finding| finding::steps_and_last_resorts(setting, finding)).unwrap_or_default();
    steps.extend(unseen_but_blamed(verdict));
    steps.extend(last_resorts);
    if let Some(missing) = verdict.deletion.as_ref().and_then(|deletion| deletion.would_settle.as_ref()) {
        // Any lines after the first are the commands that fetch it.
        let mut lines = missing.lines();
        steps.extend(lines.next().map(|what| text!["to learn who deleted it, get ", Text::marked(what)]));
        steps.extend(lines.map(Text::command));
    }
    finding::next(steps)
}

/// A Namespace's conditions name the resources that are left, even to someone who may not list them.
fn unseen_but_blamed(verdict: &Verdict) -> Option<Text> {
    let complaints = verdict.remarks.iter().filter(|remark| remark.is_problem && verdict.blockers.is_empty());
    let words = complaints.flat_map(|remark| remark.message.split(' ')).map(|it| it.trim_end_matches('.'));
    let is_unseen =
        |word: &&str| verdict.coverage.gaps.iter().any(|gap| gap.resource.as_deref() == Some(*word));
    let unseen: BTreeSet<&str> = words.filter(is_unseen).collect();
    let is_blamed =
        verdict.object.kind == "Namespace" && verdict.state == State::Terminating && !unseen.is_empty();
    is_blamed.then(|| text!["look at its ", Text::listed(unseen), ", which this record could not see"])
}
