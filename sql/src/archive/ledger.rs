//! How far one store has been archived. It is written last, so it only ever names complete files.

use std::io::Cursor;

use kinquest_model::{Span, Time};
use serde::{Deserialize, Serialize};

use super::location::Location;
use super::repeats::Overlap;
use crate::error::{Result, failed, invalid};
use crate::queried_store::Positions;

const FORMAT: u32 = 1;
const FOLDER: &str = "_ledger";
const MAX_BYTES: u64 = 4 << 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ledger {
    pub format: u32,
    pub store: String,
    pub cluster: String,
    /// The UID of its `kube-system` Namespace, where the store knows it.
    #[serde(default)]
    pub cluster_uid: String,
    /// The log is archived up to and including this position.
    pub through: u64,
    /// The hash chain at that position.
    pub head: String,
    /// Up to this position, copies that retention carried stand for records that were never archived.
    pub carried_through: u64,
    /// The derived tables take account of the log up to this position.
    pub derived_through: u64,
    /// Derived rows that ended before this are settled, unless older records arrive.
    pub settled: Option<Time>,
    /// The times of the first and the last archived record.
    pub span: Option<Span>,
    /// What retention dropped before it could be archived.
    pub holes: Vec<Span>,
    pub revisions: u64,
    pub requests: u64,
    pub log_lines: u64,
    /// The size of the files that hold the log.
    pub bytes: u64,
    /// Set from when a segment that repeats rows is committed until they have been taken out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub overlap: Option<Overlap>,
}

impl Ledger {
    pub fn new(store: &str, cluster: &str) -> Ledger {
        Ledger { format: FORMAT, store: store.to_owned(), cluster: cluster.to_owned(), ..Ledger::default() }
    }

    /// The part of the store's log that is not archived.
    pub fn rest(&self) -> Positions {
        Positions { range: self.through + 1..=i64::MAX.unsigned_abs(), with_carried: false }
    }

    pub fn records(&self) -> u64 {
        self.revisions + self.requests + self.log_lines
    }

    /// For a table whose rows are counted.
    pub fn count_of(&mut self, table: &str) -> Option<&mut u64> {
        match table {
            "revisions" => Some(&mut self.revisions),
            "requests" => Some(&mut self.requests),
            "logs" => Some(&mut self.log_lines),
            _ => None,
        }
    }

    /// The ledger of one store, or of all.
    pub async fn load(location: &Location, store: Option<&str>) -> Result<Vec<Ledger>> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let mut ledgers = Vec::new();
        for (name, file) in location.list(FOLDER).await? {
            let Some(id) = name.strip_suffix(".json").filter(|id| store.is_none_or(|store| store == *id))
            else {
                continue;
            };
            let damaged = || {
                failed(format!("{}/{FOLDER}/{name} is damaged", location.shown))
                    .hint("restore that file; the Parquet files can still be read with DuckDB")
            };
            let bytes = if file.size <= MAX_BYTES { location.get(&file).await? } else { Vec::new() };
            if serde_json::from_slice::<Version>(&bytes).map_err(|_| damaged())?.format > FORMAT {
                return Err(invalid(format!("{} was written by a newer kinquest", location.shown))
                    .hint("upgrade kinquest to use it"));
            }
            let ledger = serde_json::from_slice::<Ledger>(&bytes).ok();
            ledgers.push(
                ledger
                    .filter(|ledger| ledger.store == id && ledger.through < u64::MAX)
                    .ok_or_else(damaged)?,
            );
        }
        ledgers.sort_by(|a, b| a.cluster.cmp(&b.cluster));
        Ok(ledgers)
    }

    pub async fn save(&self, location: &Location) -> Result<()> {
        let mut text = serde_json::to_vec_pretty(self).map_err(failed)?;
        text.push(b'\n');
        location.put(&format!("{FOLDER}/{}.json", self.store), Cursor::new(text)).await.map(drop)
    }
}
