//! The tables and table functions: a file each, with its columns and how to read it from a store.

mod changes;
pub mod column;
mod deletions;
pub mod events;
mod family;
mod finalizers;
mod findings;
mod gaps;
mod lives;
pub mod logs;
pub mod objects;
mod owners;
pub mod requests;
pub mod revisions;
mod rows;
mod state_at;
mod timeline;

use std::ops::ControlFlow;
use std::sync::Arc;

use column::{Column, Heading};
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{Schema, SchemaRef};
use kinquest_model::Time;
use kinquest_model::question::ObjectQuestion;
use kinquest_store::Share;
pub use rows::About;
use rows::{Kinds, Rows, SHARED};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::filter::Filter;
use crate::queried_store::{Positions, QueriedStore};

/// The tables that archives and bundles hold as files.
pub(crate) static TABLES: [&dyn Table; 10] = [
    &objects::TABLE,
    &revisions::TABLE,
    &requests::TABLE,
    &events::TABLE,
    &deletions::TABLE,
    &finalizers::TABLE,
    &owners::TABLE,
    &findings::TABLE,
    &logs::TABLE,
    &gaps::TABLE,
];

/// Tables that would be many times the size of the log, and so are worked out from it even in an archive.
pub(crate) static UNSTORED: [&dyn Table; 1] = [&changes::TABLE];

/// Every table that a query can name.
pub(crate) fn all() -> impl Iterator<Item = &'static dyn Table> {
    TABLES.into_iter().chain(UNSTORED)
}

pub(crate) static FUNCTIONS: [&dyn Table; 3] = [&timeline::TABLE, &family::TABLE, &state_at::TABLE];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nature {
    /// Each row is a record of the log, and never changes.
    Logged,
    /// Each row is a conclusion, which may change until the time in the `ended` column.
    Derived { ended: &'static str },
    /// A function of an object.
    OfObject,
    /// A function of a time.
    OfTime,
}

pub struct Outline {
    pub name: &'static str,
    pub nature: Nature,
    pub description: &'static str,
    /// What its `time` column means.
    pub time: &'static str,
    /// Whether reading it for one name, UID, namespace or resource is much cheaper than reading it all.
    pub is_indexed: bool,
}

/// One reading of a table.
#[derive(Clone, Debug, Default)]
pub struct Scan {
    pub columns: Vec<usize>,
    pub filter: Filter,
    /// How many rows are likely to be enough.
    pub limit: Option<usize>,
    /// How many threads may work out a derived table; one if this is 0.
    pub threads: usize,
    /// For a logged table: only the records in this part of the log.
    pub positions: Option<Positions>,
    /// For a logged table of a store: only this share of its rows.
    pub share: Option<Share>,
    /// For a derived table: rows that ended before this may be left out.
    pub ended_since: Option<Time>,
    /// For a function: its argument.
    pub subject: ObjectQuestion,
}

impl Scan {
    pub fn whole(table: &dyn Table) -> Scan {
        Scan { columns: (0..table.headings().len()).collect(), ..Scan::default() }
    }
}

/// Takes each batch, and breaks to end the scan, with or without an error.
pub type Emit<'a> = &'a mut dyn FnMut(RecordBatch) -> ControlFlow<Result<()>>;

pub trait Table: Sync {
    fn outline(&self) -> &Outline;

    fn headings(&self) -> Vec<Heading>;

    /// Blocks.
    fn read(&self, recording: &QueriedStore, scan: &Scan, emit: Emit) -> Result<()>;

    fn name(&self) -> &'static str {
        self.outline().name
    }

    fn schema(&self) -> SchemaRef {
        Arc::new(Schema::new(self.headings().iter().map(Heading::field).collect::<Vec<_>>()))
    }

    fn schema_of(&self, columns: &[usize]) -> SchemaRef {
        let headings = self.headings();
        Arc::new(Schema::new(columns.iter().map(|&column| headings[column].field()).collect::<Vec<_>>()))
    }
}

impl std::fmt::Debug for dyn Table {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

pub struct Definition<T: 'static> {
    pub outline: Outline,
    pub about: for<'a> fn(&'a T) -> About<'a>,
    /// Those that follow the shared ones.
    pub columns: &'static [Column<T>],
    /// May give rows that the filter rules out.
    pub read: fn(&QueriedStore, &Scan, &mut Rows<T>) -> Result<()>,
}

impl<T> Table for Definition<T> {
    fn outline(&self) -> &Outline {
        &self.outline
    }

    fn headings(&self) -> Vec<Heading> {
        let mut shared = SHARED;
        shared[1].description = self.outline.time;
        shared.into_iter().chain(self.columns.iter().map(|column| column.heading)).collect()
    }

    fn read(&self, recording: &QueriedStore, scan: &Scan, emit: Emit) -> Result<()> {
        let kinds = Kinds::new(recording.history().resources()?);
        let lookups = if self.outline.is_indexed { scan.filter.lookups() } else { vec![scan.filter.clone()] };
        for filter in lookups {
            let scan = Scan { filter, ..scan.clone() };
            let mut rows = Rows::new(self, &scan, &recording.cluster, &kinds, emit);
            (self.read)(recording, &scan, &mut rows)?;
            if let ControlFlow::Break(result) = rows.finish() {
                return result;
            }
        }
        Ok(())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TableInfo {
    /// A function's name comes with its parameter, as in `family(uid)`.
    pub name: String,
    pub description: String,
    pub columns: Vec<ColumnInfo>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ColumnInfo {
    pub name: String,
    #[serde(rename = "type")]
    pub data_type: String,
    pub description: String,
}

/// Every table, then every table function.
pub fn schema() -> Vec<TableInfo> {
    let column = |heading: Heading| ColumnInfo {
        name: heading.name.to_owned(),
        data_type: heading.of.name().to_owned(),
        description: heading.description.to_owned(),
    };
    let table = |table: &dyn Table| TableInfo {
        name: match table.outline().nature {
            Nature::OfObject => format!("{}(uid)", table.name()),
            Nature::OfTime => format!("{}(time)", table.name()),
            _ => table.name().to_owned(),
        },
        description: table.outline().description.to_owned(),
        columns: table.headings().into_iter().map(column).collect(),
    };
    all().chain(FUNCTIONS).map(table).collect()
}
