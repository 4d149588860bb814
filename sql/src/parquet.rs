//! How tables are written as Parquet, in archives and in bundles.

use std::io::Write;

use datafusion::arrow::array::{RecordBatch, UInt64Array};
use datafusion::arrow::compute::{concat_batches, take_record_batch};
use datafusion::arrow::row::{RowConverter, SortField};
use datafusion::common::Result;
use datafusion::parquet::arrow::ArrowWriter;
use datafusion::parquet::basic::{Compression, Encoding, ZstdLevel};
use datafusion::parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesBuilder};

use crate::tables::Table;
use crate::tables::column::Type;

/// Small enough that a condition on time or a name skips most of a file.
pub const GROUP_ROWS: usize = 16_384;
const GROUP_BYTES: usize = 8 << 20;
/// Bodies compress against their neighbours in a page, and reading one of them decompresses it all.
const PAGE_BYTES: usize = 1 << 20;
const ROWS_BETWEEN_CUTS: usize = 128;
/// Looked up by equality, and too scattered for a minimum and a maximum to rule anything out.
const BLOOM_FILTERED: [&str; 3] = ["name", "uid", "username"];

pub fn properties() -> Result<WriterPropertiesBuilder> {
    Ok(WriterProperties::builder()
        .set_created_by("kinquest".to_owned())
        .set_compression(Compression::ZSTD(ZstdLevel::try_new(3)?))
        .set_max_row_group_row_count(Some(GROUP_ROWS))
        .set_max_row_group_bytes(Some(GROUP_BYTES))
        .set_data_page_size_limit(PAGE_BYTES)
        .set_write_batch_size(ROWS_BETWEEN_CUTS))
}

pub fn writer<W: Write + Send>(table: &dyn Table, out: W) -> Result<ArrowWriter<W>> {
    let mut properties = properties()?;
    for heading in table.headings() {
        let column = || heading.name.into();
        properties = match heading.of {
            Type::Json => properties
                .set_column_dictionary_enabled(column(), false)
                .set_column_statistics_enabled(column(), EnabledStatistics::None),
            Type::Time => properties
                .set_column_dictionary_enabled(column(), false)
                .set_column_encoding(column(), Encoding::DELTA_BINARY_PACKED),
            _ if BLOOM_FILTERED.contains(&heading.name) => properties
                .set_column_bloom_filter_fpp(column(), 0.01)
                .set_column_bloom_filter_max_ndv(column(), GROUP_ROWS as u64),
            _ => properties,
        };
    }
    Ok(ArrowWriter::try_new(out, table.schema(), Some(properties.build()))?)
}

/// Sorted by every column, so that the bytes do not depend on the order in which records arrived.
pub fn canonical(table: &dyn Table, batches: &[RecordBatch]) -> Result<Vec<u8>> {
    let all = concat_batches(&table.schema(), batches)?;
    let fields = all.columns().iter().map(|column| SortField::new(column.data_type().clone())).collect();
    let rows = RowConverter::new(fields)?.convert_columns(all.columns())?;
    let mut order: Vec<usize> = (0..all.num_rows()).collect();
    order.sort_unstable_by_key(|&row| rows.row(row));
    let order = UInt64Array::from_iter_values(order.into_iter().map(|row| row as u64));
    let mut writer = writer(table, Vec::new())?;
    writer.write(&take_record_batch(&all, &order)?)?;
    Ok(writer.into_inner()?)
}
