//! Lines of text, and what `kubectl logs` and log tools put before them.

use kinquest_model::Time;
use serde::de::IgnoredAny;

use super::json::{document, object, value};
use crate::import::envelope::{ENVELOPES, dump, eks, loki, native};
use crate::import::format::Format;
use crate::import::logs::split_timestamp;
use crate::import::phrases::Skip;
use crate::import::reading::Reading;
use crate::import::wrapping::Wrapping;

pub fn line(text: &str, wrapping: Wrapping, reading: &mut Reading) {
    // Spaces stay for now: a runtime may have split a line after one.
    let text = text.trim_end_matches(['\n', '\r']);
    match wrapping.depth {
        0 => text.split('\r').for_each(|text| prefixed(text, wrapping, reading)),
        _ => prefixed(text, wrapping, reading),
    }
}

fn prefixed(text: &str, wrapping: Wrapping, reading: &mut Reading) {
    if text.trim().is_empty() || (wrapping.depth == 0 && dump::line(text.trim_end(), reading)) {
        return;
    }
    let (container, text) = match text.strip_prefix("[pod/").and_then(|rest| rest.split_once("] ")) {
        Some((container, rest)) => (Some(container), rest),
        None => (None, text),
    };
    let wrapping = wrapping.from(container);
    if ENVELOPES.iter().any(|it| (it.line)(text, wrapping, reading)) {
        return;
    }
    match split_timestamp(text) {
        Some((time, rest)) => content(rest, Wrapping { time: Some(time), ..wrapping }, reading),
        None => content(text, wrapping, reading),
    }
}

fn content(text: &str, wrapping: Wrapping, reading: &mut Reading) {
    let (text, trimmed) = (text.trim_end(), text.trim());
    if trimmed.is_empty() {
        return;
    }
    // What jq prints without -r.
    if trimmed.starts_with("\"{")
        && let Ok(quoted) = serde_json::from_str(trimmed)
    {
        return value(quoted, wrapping, reading);
    }
    if trimmed.starts_with("{\"") || (trimmed.starts_with('{') && trimmed[1..].trim_start().starts_with('"'))
    {
        return json(trimmed, wrapping, reading);
    }
    if crate::audit::is_hinted_in(text) {
        return match text.find("{\"").map(|at| text.split_at(at)) {
            Some((prefix, rest)) if prefix.contains(": [") => {
                json(rest.strip_suffix(']').unwrap_or(rest), wrapping.within(Format::Shipper, None), reading);
            }
            Some((prefix, rest)) => {
                json(rest, wrapping.within(format_of(prefix, wrapping.time), None), reading)
            }
            None => reading.skip(if reading.has_audit() { Skip::CutOff } else { Skip::Text }),
        };
    }
    // logcli's labels.
    let labelled =
        text.strip_prefix('{').filter(|_| wrapping.time.is_some()).and_then(|it| it.split_once("} "));
    let text = labelled.map_or(text, |(_, rest)| rest.trim_start());
    // Among audit events, loose text may be the tail of one that was split.
    let wrapping =
        if reading.has_audit() && !is_klog(text) { Wrapping { time: None, ..wrapping } } else { wrapping };
    if (reading.has_audit() && wrapping.time.is_none()) || !reading.log_text(text, wrapping) {
        let is_table = ["NAME ", "NAMESPACE ", "LAST SEEN ", "Name:  ", "Name:\t"]
            .iter()
            .any(|start| trimmed.starts_with(start));
        reading.skip(if is_table && !reading.has_data() { Skip::KubectlTable } else { Skip::Text });
    }
}

fn is_klog(text: &str) -> bool {
    matches!(text.as_bytes(), [b'I' | b'W' | b'E' | b'F', b'0' | b'1', _, _, _, b' ', _, _, b':', ..])
}

fn json(text: &str, wrapping: Wrapping, reading: &mut Reading) {
    let wrapping = if wrapping.time.is_some() { wrapping.within(Format::Shipper, None) } else { wrapping };
    match object(text, wrapping, reading) {
        Ok(()) => {}
        Err(_) if crate::audit::is_hinted_in(text) => match before_columns(text) {
            Some(event) => document(event, wrapping, reading),
            None => native::salvage(text, wrapping, reading),
        },
        Err(error) => reading.skip(if error.is_eof() { Skip::CutOff } else { Skip::BadJson }),
    }
}

/// `aws … --output text` puts more columns after the event.
fn before_columns(text: &str) -> Option<&str> {
    let (event, rest) = text.split_once('\t')?;
    (!rest.contains('{') && serde_json::from_str::<IgnoredAny>(event).is_ok()).then_some(event)
}

fn format_of(prefix: &str, time: Option<Time>) -> Format {
    match prefix.split_whitespace().collect::<Vec<_>>().as_slice() {
        _ if prefix.contains("kube-apiserver-audit") => eks::FORMAT,
        _ if prefix.starts_with('{') => loki::FORMAT,
        [node] if time.is_none() && !node.contains(':') => native::OPENSHIFT,
        _ => Format::Shipper,
    }
}
