//! A recording of a real control plane, and as many copies of it as a measurement needs.

mod deletions;
pub mod scenario;
mod template;

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use chrono::{DateTime, TimeDelta, Utc};
pub use deletions::Deletion;
use serde::Deserialize;
use serde_json::value::RawValue;
pub use template::{MARK, Setting, Template, VERSIONS_PER_COPY};

pub struct RecordedTraffic {
    pub setting: Setting,
    /// The watch events that are multiplied, in the order in which they happened.
    pub events: Vec<Event>,
    /// The whole audit log, with the cluster's start and the incident.
    pub audit_log: String,
    /// Its lines that are multiplied.
    requests: Vec<Template>,
}

#[derive(Clone)]
pub struct Event {
    pub change: String,
    pub head: Head,
    pub version: u64,
    pub object: Template,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Head {
    pub api_version: String,
    pub kind: String,
    pub metadata: Metadata,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Metadata {
    pub uid: String,
    pub namespace: Option<String>,
    pub resource_version: String,
    pub deletion_timestamp: Option<String>,
}

impl RecordedTraffic {
    /// The recording in a folder, which is made first if there is none.
    pub fn kept_in(folder: &Path) -> Result<RecordedTraffic> {
        let (watch, audit) = (folder.join("watch.jsonl"), folder.join("audit.log"));
        if !watch.exists() {
            eprintln!("recording a control plane into {}, which takes a few minutes", folder.display());
            fs::create_dir_all(folder)?;
            scenario::record(&watch, &audit)?;
        }
        let read = |path: &Path| fs::read_to_string(path).with_context(|| path.display().to_string());
        RecordedTraffic::parse(&read(&watch)?, read(&audit)?)
            .with_context(|| format!("cannot use the recording: remove {}", folder.display()))
    }

    fn parse(watch: &str, mut audit_log: String) -> Result<RecordedTraffic> {
        // The API server may have been in the middle of a line.
        audit_log.truncate(audit_log.rfind('\n').map_or(0, |end| end + 1));
        let (multiplied, shared): (Vec<_>, Vec<_>) = audit_log.lines().partition(|line| line.contains(MARK));
        let mut setting = Setting { period: duration(&multiplied)?, ..Setting::default() };
        shared.into_iter().for_each(|line| setting.share_uids_in(line));
        let requests = multiplied.into_iter().map(|line| setting.template(line)).collect();
        let events = watch.lines().filter(|line| line.contains(MARK)).map(|line| event(line, &setting));
        let mut events = events.collect::<Result<Vec<_>>>()?;
        ensure!(!events.is_empty(), "it has no watch events");
        events.sort_by_key(|event| event.version);
        Ok(RecordedTraffic { setting, events, audit_log, requests })
    }

    /// Writes these records of an endless audit log, which is the recorded one followed by copies.
    pub fn write_audit_log(&self, records: std::ops::Range<u64>, out: &mut impl Write) -> io::Result<()> {
        let recorded = self.audit_log.lines().count() as u64;
        let mut text = Vec::new();
        for line in self.audit_log.lines().take(records.end as usize).skip(records.start as usize) {
            text.extend([line.as_bytes(), b"\n"].concat());
        }
        for number in records.start.max(recorded)..records.end {
            let (place, per_copy) = (number - recorded, self.requests.len() as u64);
            self.requests[(place % per_copy) as usize].write(1 + place / per_copy, &mut text);
            text.push(b'\n');
            if text.len() > 256 << 10 {
                out.write_all(&text)?;
                text.clear();
            }
        }
        out.write_all(&text)
    }
}

fn event(line: &str, setting: &Setting) -> Result<Event> {
    #[derive(Deserialize)]
    struct Line<'a> {
        #[serde(rename = "type")]
        change: String,
        #[serde(borrow)]
        object: &'a RawValue,
    }
    let Line { change, object } = serde_json::from_str(line)?;
    let head: Head = serde_json::from_str(object.get())?;
    let version = head.metadata.resource_version.parse()?;
    Ok(Event { change, head, version, object: setting.template(object.get()) })
}

/// From the first audit record to just after the last.
fn duration(lines: &[&str]) -> Result<TimeDelta> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Timed {
        stage_timestamp: DateTime<Utc>,
    }
    let time = |line: Option<&&str>| -> Result<_> {
        Ok(serde_json::from_str::<Timed>(line.context("it has no audit records")?)?.stage_timestamp)
    };
    Ok(TimeDelta::seconds((time(lines.last())? - time(lines.first())?).num_seconds() + 1))
}
