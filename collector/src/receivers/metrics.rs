//! What the receivers count, and how they report a refusal.

use axum::response::{IntoResponse, Response};
use kinquest_model::Source;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::registry::Registry;

use super::intake::Rejection;
use super::throttle::Throttle;

type Counters = Family<[(&'static str, String); 2], Counter>;

#[derive(Clone, Default)]
pub struct Metrics {
    requests: Counters,
    records: Counters,
    throttle: Throttle,
}

impl Metrics {
    pub fn register(registry: &mut Registry) -> Metrics {
        let metrics = Metrics::default();
        let (requests, records) = (metrics.requests.clone(), metrics.records.clone());
        registry.register("receiver_requests", "Calls to the audit webhook and the witness", requests);
        registry.register("receiver_records", "What they carried: recorded, repeated or lost", records);
        metrics
    }

    /// A receiver that is never called then shows as zero, which an alert can see.
    pub(super) fn expect_calls(&self, source: Source) {
        count(&self.requests, source, ("code", "200"), 0);
    }

    pub(super) fn reply(&self, source: Source, outcome: Result<impl IntoResponse, Rejection>) -> Response {
        if let Err(Rejection { code, message }) = &outcome
            && self.throttle.allows_warning()
        {
            tracing::warn!(source = source.as_str(), code = code.as_u16(), "refused a call: {message}");
        }
        let response = outcome.into_response();
        count(&self.requests, source, ("code", response.status().as_str()), 1);
        response
    }

    pub(super) fn records(&self, source: Source, outcome: &str, number: u64) {
        count(&self.records, source, ("outcome", outcome), number);
    }
}

fn count(counters: &Counters, source: Source, (label, value): (&'static str, &str), number: u64) {
    counters
        .get_or_create(&[("source", source.as_str().to_owned()), (label, value.to_owned())])
        .inc_by(number);
}
