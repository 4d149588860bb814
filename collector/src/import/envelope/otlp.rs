//! OpenTelemetry logs as OTLP JSON.

use super::definition::Envelope;
use crate::import::fields::Fields;
use crate::import::format::Format;
use crate::import::phrases::Skip;
use crate::import::reading::Reading;
use crate::import::wrapping::Wrapping;

pub const FORMAT: Format = Format::envelope("otlp", "OpenTelemetry logs");

pub const ENVELOPE: Envelope = Envelope {
    object: open,
    lists: &["/resourceLogs", "/resourceLogs//scopeLogs", "/resourceLogs//scopeLogs//logRecords"],
    ..Envelope::NONE
};

fn open(fields: &Fields, wrapping: Wrapping, reading: &mut Reading) -> bool {
    for resource in fields.objects("resourceLogs") {
        let attributes: Vec<_> = resource.object("resource").objects("attributes").collect();
        let attribute = |key: &str| {
            attributes
                .iter()
                .find(|it| it.text("key").is_some_and(|own| own == key))?
                .object("value")
                .text("stringValue")
        };
        if attribute("openshift.cluster.uid").is_some_and(|id| !reading.is_wanted(&id, "")) {
            continue;
        }
        let parts = ["k8s.namespace.name", "k8s.pod.name", "k8s.container.name"].map(attribute);
        let origin = parts.into_iter().collect::<Option<Vec<_>>>().map(|parts| parts.join("/"));
        for record in resource.objects("scopeLogs").flat_map(|scope| scope.objects("logRecords")) {
            let wrapping = wrapping.within(FORMAT, record.time(&["timeUnixNano", "observedTimeUnixNano"]));
            match record.object("body").get("stringValue") {
                Some(line) => reading.open(line, wrapping.from(origin.as_deref())),
                None => reading.skip(Skip::Document),
            }
        }
    }
    fields.has("resourceLogs")
}
