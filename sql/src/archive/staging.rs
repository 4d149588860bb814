//! One table's rows as a Parquet file for each day, made locally so that no upload holds the store open.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::Path;

use datafusion::arrow::array::{AsArray, RecordBatch, TimestampMicrosecondArray};
use datafusion::arrow::compute::interleave_record_batch;
use datafusion::arrow::datatypes::TimestampMicrosecondType;
use datafusion::common::{Result, internal_datafusion_err};
use datafusion::parquet::arrow::ArrowWriter;
use kinquest_model::{Span, Time};
use tempfile::SpooledTempFile;

use super::layout::day;
use crate::parquet::{self, GROUP_ROWS};
use crate::tables::{Nature, Table};

const IN_MEMORY_BYTES: usize = 256 << 10;
/// Days that may have an unfinished row group at once.
const OPEN_DAYS: usize = 4;
/// How much is sorted at once.
const HELD_BYTES: usize = 32 << 20;
const ROWS_AT_A_TIME: usize = 512;
const MICROS_A_DAY: i64 = 86_400_000_000;

pub struct Staging<'a> {
    table: &'static dyn Table,
    scratch: &'a Path,
    days: BTreeMap<String, ArrowWriter<SpooledTempFile>>,
    /// Not yet written.
    held: Vec<RecordBatch>,
    /// The day, the batch and the index of each of those rows that is kept.
    places: Vec<(Option<i64>, usize, usize)>,
    pub rows: u64,
    /// Of the times that the rows are filed by.
    pub span: Option<Span>,
}

/// The times by which a table's rows are filed.
pub fn filed_by<'a>(table: &dyn Table, batch: &'a RecordBatch) -> Result<&'a TimestampMicrosecondArray> {
    let name = match table.outline().nature {
        Nature::Derived { ended } => ended,
        _ => "time",
    };
    let times =
        batch.column_by_name(name).and_then(|column| column.as_primitive_opt::<TimestampMicrosecondType>());
    times.ok_or_else(|| internal_datafusion_err!("{} has no times in {name}", table.name()))
}

pub fn joined(a: Option<Span>, b: Option<Span>) -> Option<Span> {
    a.into_iter().chain(b).reduce(|a, b| Span::new(a.from.min(b.from), a.to.max(b.to)))
}

pub fn spool(scratch: &Path) -> SpooledTempFile {
    tempfile::spooled_tempfile_in(IN_MEMORY_BYTES, scratch)
}

impl<'a> Staging<'a> {
    pub fn new(table: &'static dyn Table, scratch: &'a Path) -> Staging<'a> {
        Staging {
            table,
            scratch,
            days: BTreeMap::new(),
            held: Vec::new(),
            places: Vec::new(),
            rows: 0,
            span: None,
        }
    }

    pub fn add(&mut self, batch: &RecordBatch, keeps: impl Fn(Option<Time>) -> bool) -> Result<()> {
        for (row, micros) in filed_by(self.table, batch)?.iter().enumerate() {
            let time = micros.map(Time::from_micros);
            if keeps(time) {
                self.places.push((
                    micros.map(|micros| micros.div_euclid(MICROS_A_DAY)),
                    self.held.len(),
                    row,
                ));
                self.span = joined(self.span, time.map(Span::instant));
                self.rows += 1;
            }
        }
        self.held.push(batch.clone());
        let bytes: usize = self.held.iter().map(RecordBatch::get_array_memory_size).sum();
        if bytes >= HELD_BYTES || self.places.len() >= GROUP_ROWS { self.write() } else { Ok(()) }
    }

    /// Sorted by object, so that a page has the bodies of few resources and a query on one skips the rest.
    fn write(&mut self) -> Result<()> {
        let (held, mut places) = (std::mem::take(&mut self.held), std::mem::take(&mut self.places));
        let is_logged = self.table.outline().nature == Nature::Logged;
        places.sort_by_cached_key(|&(day, batch, row)| {
            let text = |name| Some(held[batch].column_by_name(name)?.as_string_opt::<i32>()?.value(row));
            (day, is_logged.then(|| ["resource", "namespace", "name"].map(text)))
        });
        let held = Vec::from_iter(&held);
        for places in places.chunk_by(|a, b| a.0 == b.0) {
            if self.days.values().filter(|file| file.in_progress_rows() > 0).count() > OPEN_DAYS {
                self.days.values_mut().try_for_each(ArrowWriter::flush)?;
            }
            let file = match self
                .days
                .entry(day(places[0].0.map(|number| Time::from_micros(number * MICROS_A_DAY))))
            {
                Entry::Occupied(file) => file.into_mut(),
                Entry::Vacant(place) => place.insert(parquet::writer(self.table, spool(self.scratch))?),
            };
            for places in places.chunks(ROWS_AT_A_TIME) {
                let rows = Vec::from_iter(places.iter().map(|&(_, batch, row)| (batch, row)));
                file.write(&interleave_record_batch(&held, &rows)?)?;
            }
        }
        Ok(())
    }

    /// Each day with its file, oldest first.
    pub fn finish(mut self) -> Result<Vec<(String, SpooledTempFile)>> {
        self.write()?;
        self.days.into_iter().map(|(day, file)| Ok((day, file.into_inner()?))).collect()
    }
}
