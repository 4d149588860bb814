//! The names of an archive's files. Other programs read them, so they are part of the format.
//!
//! ```text
//! revisions/cluster=prod/day=2026-01-02/STORE-000000000001.parquet   added once, and loses only rows that come again
//! deletions/cluster=prod/day=2026-01-02/STORE.parquet                replaced
//! deletions/cluster=prod/day=open/STORE.parquet                      replaced
//! ```

use std::fmt::Write;

use kinquest_model::Time;

use super::Ledger;

/// The partition of the rows that have not ended. It sorts after every date.
const OPEN: &str = "open";

/// A date in UTC, or [`OPEN`].
pub fn day(time: Option<Time>) -> String {
    time.map_or(OPEN.to_owned(), |time| time.utc().date_naive().to_string())
}

/// Percent-encoded as Hive does, because a cluster's name is often an ARN.
fn encoded(name: &str) -> String {
    name.bytes().fold(String::new(), |mut text, byte| {
        match byte.is_ascii_alphanumeric() || b"-_.".contains(&byte) {
            true => text.push(byte.into()),
            false => drop(write!(text, "%{byte:02X}")),
        }
        text
    })
}

impl Ledger {
    pub fn folder(&self, table: &str) -> String {
        format!("{table}/cluster={}", encoded(&self.cluster))
    }

    /// A segment is named for where it starts, so that writing it again replaces what an interrupted run left.
    pub fn file(&self, table: &str, day: &str, segment: Option<u64>) -> String {
        let segment = segment.map(|start| format!("-{start:012}")).unwrap_or_default();
        format!("{}/day={day}/{}{segment}.parquet", self.folder(table), self.store)
    }

    /// Where the segment of one of this store's files starts.
    pub fn segment_of(&self, path: &str) -> Option<u64> {
        path.strip_suffix(".parquet")?.rsplit_once(&self.store)?.1.strip_prefix('-')?.parse().ok()
    }

    /// The day of a file below [`Ledger::folder`], if it is this store's and its segment was completed.
    pub fn day_of<'a>(&self, path: &'a str) -> Option<&'a str> {
        let (day, name) = path.strip_prefix("day=")?.split_once('/')?;
        match name.strip_prefix(&self.store)?.strip_suffix(".parquet")? {
            "" => Some(day),
            _ => (self.segment_of(path)? <= self.through).then_some(day),
        }
    }
}
