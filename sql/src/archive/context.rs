//! The records that no table shows, which an investigation of the archive needs all the same.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use kinquest_model::{Change, Claim, Record, Revision};

use crate::error::failed;
use crate::queried_store::Positions;
use crate::tables::column::{as_json, columns};
use crate::tables::{About, Definition, Nature, Outline};

pub static TABLE: Definition<Record> = Definition {
    outline: Outline {
        name: "context",
        nature: Nature::Logged,
        description: "Discovery, coverage, the cluster's identity, and sightings of objects in lists.",
        time: "The record's time.",
        is_indexed: false,
    },
    about: |record| match record {
        Record::Revision(seen) => About::key(seen.time, &seen.key, &seen.kind, &seen.uid),
        _ => About { time: record.time(), ..About::default() },
    },
    columns: columns! {
        record: Json = |record| as_json(record), "The record as the log holds it.";
    },
    read: |recording, scan, rows| {
        let mut heartbeats = BTreeMap::new();
        let mut take = |record| match record {
            Record::Coverage(beat) if beat.claim == Claim::Heartbeat => {
                let last = heartbeats.entry((beat.source, beat.run.clone())).or_insert_with(|| beat.clone());
                last.time = last.time.max(beat.time);
                ControlFlow::Continue(())
            }
            // A second dump adds no revision of an unchanged object, but it shows that the object was still there.
            Record::Revision(seen) if seen.change == Change::Listed => {
                rows.push(&Revision { body: None, ..*seen }.into())
            }
            Record::Revision(_) | Record::Request(_) | Record::Log(_) => ControlFlow::Continue(()),
            other => rows.push(&other),
        };
        let Some(Positions { range, with_carried }) = &scan.positions else { return Ok(()) };
        for block in recording.blocks(range.start() - 1) {
            let Some(block) = Some(block?).filter(|block| range.contains(&block.last)) else { break };
            let entries = recording.reader.entries(&block).map_err(failed)?;
            let mut kept = entries.into_iter().filter(|entry| *with_carried || !entry.carried);
            if kept.any(|entry| take(entry.record).is_break()) {
                break;
            }
        }
        rows.extend(heartbeats.into_values().map(Record::Coverage));
        Ok(())
    },
};
