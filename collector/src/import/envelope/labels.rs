//! What log stores and shippers put beside a line, in any of the usual spellings.

use crate::import::fields::Fields;

pub const TIMES: [&str; 6] = ["time", "@timestamp", "timestamp", "_time", "date", "Time"];

/// `namespace/pod/container`.
pub fn container(labels: &Fields) -> Option<String> {
    let part = |name: &str| {
        let plain = labels.text(name).or_else(|| labels.text(&format!("{name}_name")));
        plain.or_else(|| labels.object(name).text("name"))
    };
    Some(format!("{}/{}/{}", part("namespace")?, part("pod")?, part("container").unwrap_or_default()))
}

/// A controller's own line may have fields of the same names as a log store's.
pub fn is_a_controllers(fields: &Fields) -> bool {
    fields.has("msg")
}
