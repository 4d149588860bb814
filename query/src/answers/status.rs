//! What is recorded, and what that cannot answer.

use kinquest_model::answer::{SourceStatus, Status};
use kinquest_model::{AnswerError, Level, Limit, RequestFilter, Source, Span, Time};

use super::notes;
use crate::inquiry::Inquiry;

pub fn status(inquiry: &Inquiry) -> Result<Status, AnswerError> {
    let case = &*inquiry.case();
    let (cluster, inventory) =
        (case.record.lookups.history.cluster()?, case.record.lookups.history.inventory()?);
    let text = |text: String| Some(text).filter(|text| !text.is_empty());
    let sight = case.record.sight();
    let sources = sight.extents().iter().map(|(&source, span)| SourceStatus {
        source,
        from: span.from,
        to: span.to,
        resources: sight.resource_count(source),
    });

    let mut notes = notes::of_record(case);
    let has_states = case.record.has_source(Source::Watch) || case.record.has_source(Source::Dump);
    let deletes = case.record.requests(RequestFilter {
        verbs: &["delete"],
        limit: Some(Limit::Last(50)),
        ..Default::default()
    });
    let is_bodiless = !deletes.is_empty()
        && deletes.iter().all(|it| it.source == Source::Audit && it.level == Level::Metadata);
    if has_states && !case.record.has_source(Source::Audit) && !case.record.has_source(Source::Witness) {
        notes.push("No requests are recorded, so no deleter can be named: add `--audit-log`, the audit webhook or the witness, or import an audit log.".to_owned());
    } else if is_bodiless && !has_states {
        notes.push("The audit log has no bodies, so it tells who and when, but not finalizers or owners: import a dump, or run `kinquest collect --once`.".to_owned());
    } else if is_bodiless {
        notes.push("Deletes are logged at level Metadata, which hides dry runs, so most verdicts are correlated rather than proven.".to_owned());
    }
    let has_both_clocks =
        case.record.has_source(Source::Audit) && inquiry.clocks.least_delay(Time::MAX).is_some();
    Ok(Status {
        cluster: text(cluster.name),
        cluster_uid: text(cluster.uid),
        kubernetes_version: text(cluster.version),
        objects: inventory.objects,
        revisions: inventory.revisions,
        requests: inventory.requests,
        log_lines: inventory.log_lines,
        bytes: inventory.bytes,
        head: inventory.head,
        horizon: case.record.lookups.history.horizon()?,
        sources: sources.collect(),
        clock_skew_seconds: has_both_clocks.then(|| case.record.skew as f64 / 1e6),
        notes,
        coverage: case.record.covered_with_every_gap(Span::ALL, None),
    })
}
