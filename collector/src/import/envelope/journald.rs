//! `journalctl` in its short forms and as JSON, and syslog files: a time, a host and a program before the line.

use std::sync::LazyLock;

use regex::Regex;

use super::definition::Envelope;
use crate::import::fields::Fields;
use crate::import::format::Format;
use crate::import::logs::{self, Clock};
use crate::import::phrases::Note;
use crate::import::reading::Reading;
use crate::import::times;
use crate::import::wrapping::{Content, Wrapping};

const FORMAT: Format = Format::envelope("journald", "journald or syslog");

pub const ENVELOPE: Envelope = Envelope { object, line, ..Envelope::NONE };

/// The time as `short`, `short-iso`, `short-full` or `short-unix` gives it. `--no-hostname` leaves out the host.
static PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x-u)^
        (?: (?<yearless> [A-Z][a-z]{2} \x20+ \d{1,2} \x20 [\d:.]{8,15} )
          | (?<zoned> \d{4}-\d\d-\d\dT [\d:.+Z-]+ | \d{10}\.\d{6} )
          | [A-Z][a-z]{2} \x20 (?<local> \d{4}-\d\d-\d\d \x20 [\d:]{8} ) \x20 (?<zone> [\w+-]+ ) )
        \x20 (?: (?<host> [\w.-]+ ) \x20 )? (?<program> [\w.@/-]+ ) (?<process> \[\d+\] )? : \x20";
    Regex::new(pattern).expect("a constant pattern")
});

fn object(fields: &Fields, wrapping: Wrapping, reading: &mut Reading) -> bool {
    let Some((message, time)) = fields.get("MESSAGE").zip(fields.time(&["__REALTIME_TIMESTAMP"])) else {
        return false;
    };
    let origin = origin(fields.text("_HOSTNAME").as_deref(), fields.text("SYSLOG_IDENTIFIER").as_deref());
    reading.open(message, wrapping.within(FORMAT, Some(time)).from(Some(&origin)));
    true
}

fn line(text: &str, wrapping: Wrapping, reading: &mut Reading) -> bool {
    let Some(found) =
        PREFIX.captures(text).filter(|_| wrapping.origin.is_none() && reading.container.is_none())
    else {
        return false;
    };
    let part = |name| found.name(name).map(|part| part.as_str());
    let (rest, near) = (&text[found[0].len()..], reading.near());
    let own = logs::clock_of(rest, near);
    let zoned =
        part("zoned").or(part("local").filter(|_| part("zone") == Some("UTC"))).and_then(times::parse);
    // `kubectl logs --timestamps` also gives a time, and a line may start with two words and a colon.
    if zoned.is_some() && part("process").is_none() && own.is_none() {
        return false;
    }
    let time = match (zoned, own) {
        (Some(time), _) => Some(time),
        (None, Some(Clock::Full(_) | Clock::Yearless(_))) => None,
        (None, _) => {
            reading.note(Note::GuessedYear);
            let yearless = part("yearless").and_then(|it| times::yearless(it, "%b %e %H:%M:%S%.f", near));
            yearless.or(part("local").and_then(times::parse))
        }
    };
    let origin = origin(part("host"), part("program"));
    reading.open(Content::Line(rest), wrapping.within(FORMAT, time).from(Some(&origin)).deeper());
    true
}

fn origin(host: Option<&str>, program: Option<&str>) -> String {
    host.into_iter().chain(program).collect::<Vec<_>>().join("/")
}

#[test]
fn carries_events_unchanged() {
    crate::import::tests::assert_carries(FORMAT, |event| {
        format!("Mar 14 12:00:02 control-0 k3s[812]: {event}")
    });
}
