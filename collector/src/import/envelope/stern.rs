//! stern, which puts a line's pod and container before it, or beside it with `--output json` or `extjson`.

use super::definition::Envelope;
use crate::import::fields::Fields;
use crate::import::format::Format;
use crate::import::logs;
use crate::import::reading::Reading;
use crate::import::wrapping::{Content, Wrapping};

const FORMAT: Format = Format::envelope("stern", "stern");

pub const ENVELOPE: Envelope = Envelope { object, line, ..Envelope::NONE };

fn object(fields: &Fields, wrapping: Wrapping, reading: &mut Reading) -> bool {
    const OWN: [&str; 9] = [
        "message",
        "nodeName",
        "namespace",
        "podName",
        "containerName",
        "labels",
        "annotations",
        "pod",
        "container",
    ];
    let name = |name: &str| fields.text(&format!("{name}Name")).or_else(|| fields.text(name));
    let message = fields.get("message").filter(|_| fields.names().all(|name| OWN.contains(&name)));
    let Some((message, (pod, container))) =
        message.and_then(|it| Some((it, name("pod").zip(name("container"))?)))
    else {
        return false;
    };
    let namespace = fields.text("namespace").map(|it| format!("{it}/")).unwrap_or_default();
    reading.open(message, wrapping.within(FORMAT, None).from(Some(&format!("{namespace}{pod}/{container}"))));
    true
}

/// `[namespace] pod container text`. Prose can start like that, so the text must be a log line or go on with one.
fn line(text: &str, wrapping: Wrapping, reading: &mut Reading) -> bool {
    if wrapping.origin.is_some() || reading.container.is_some() {
        return false;
    }
    let mut ends =
        text.match_indices(' ').take(3).map(|(at, _)| at).take_while(|at| are_names(&text[..*at])).skip(1);
    let found = ends.find_map(|at| {
        let (origin, rest) = (text[..at].replace(' ', "/"), &text[at + 1..]);
        let rest = without_short_time(rest);
        let is_log = rest.starts_with("{\"")
            || logs::split_timestamp(rest).is_some()
            || logs::clock_of(rest, reading.near()).is_some()
            || reading.is_logging(Some(&origin));
        is_log.then_some((origin, rest))
    });
    let Some((origin, rest)) = found else { return false };
    reading.open(Content::Line(rest), wrapping.within(FORMAT, None).from(Some(&origin)).deeper());
    true
}

fn are_names(words: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-.".contains(&byte);
    words.split(' ').all(|word| word.starts_with(char::is_alphanumeric) && word.bytes().all(is_allowed))
}

/// `--timestamps=short` has no year or zone, so the line's own time is better.
fn without_short_time(text: &str) -> &str {
    match text.as_bytes() {
        [b'0' | b'1', _, b'-', _, _, b' ', _, _, b':', _, _, b':', _, _, b' ', ..] => &text[15..],
        _ => text,
    }
}

#[test]
fn carries_events_unchanged() {
    use crate::import::tests::assert_carries;
    assert_carries(FORMAT, |event| format!("kube-system kube-apiserver-0 kube-apiserver {event}"));
    assert_carries(FORMAT, |event| format!(r#"{{"pod":"api-0","container":"api","message":{event}}}"#));
}
