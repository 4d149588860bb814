//! How alerts are doing, for `/metrics`.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

/// Clones count together.
#[derive(Clone, Default)]
pub struct Metrics {
    pub(crate) open: Gauge,
    unsent: Family<[(&'static str, String); 1], Gauge>,
    messages: Family<[(&'static str, String); 2], Counter>,
}

impl Metrics {
    pub fn registered(registry: &mut Registry) -> Metrics {
        let metrics = Metrics::default();
        registry.register("alerts_open", "Causes that have an alert", metrics.open.clone());
        registry.register("alert_outbox", "Messages that have yet to be sent", metrics.unsent.clone());
        registry.register("alert_messages", "Messages by what became of them", metrics.messages.clone());
        metrics
    }

    pub(crate) fn count(&self, receiver: &str, outcome: &str, messages: usize) {
        let labels = [("receiver", receiver.to_owned()), ("outcome", outcome.to_owned())];
        self.messages.get_or_create(&labels).inc_by(messages as u64);
    }

    pub(crate) fn set_unsent(&self, receiver: &str, messages: u64) {
        self.unsent.get_or_create(&[("receiver", receiver.to_owned())]).set(messages.cast_signed());
    }
}
