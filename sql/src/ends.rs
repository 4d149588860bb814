//! Answers `min(time)` and `max(time)` of a whole store from its index.

use std::sync::Arc;

use datafusion::arrow::array::{RecordBatch, new_null_array};
use datafusion::common::tree_node::Transformed;
use datafusion::common::{Result, ScalarValue};
use datafusion::datasource::{MemTable, provider_as_source, source_as_provider};
use datafusion::logical_expr::{Aggregate, Expr, LogicalPlan, TableScan};
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};
use kinquest_model::Span;
use kinquest_store::Reader;

use crate::error::{carried, failed};
use crate::provider::{Origin, Provider};
use crate::tables::column::time_value;

/// Under such an aggregate, it replaces the scan with two rows that have the first time and the last.
#[derive(Debug)]
pub struct Ends;

impl OptimizerRule for Ends {
    fn name(&self) -> &str {
        "ends_of_the_log"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::TopDown)
    }

    fn rewrite(&self, plan: LogicalPlan, _: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let LogicalPlan::Aggregate(aggregate) = &plan else { return Ok(Transformed::no(plan)) };
        let Some((scan, span)) = whole_scan(aggregate).and_then(|scan| Some((scan, span_of(scan)?))) else {
            return Ok(Transformed::no(plan));
        };
        let ends = span.map_err(|error| carried(failed(error)))?.into_iter().flat_map(|it| [it.from, it.to]);
        let (ends, schema) = (Vec::from_iter(ends.map(time_value)), scan.source.schema());
        let mut columns =
            Vec::from_iter(schema.fields().iter().map(|it| new_null_array(it.data_type(), ends.len())));
        if !ends.is_empty() {
            columns[schema.index_of("time")?] = ScalarValue::iter_to_array(ends)?;
        }
        let rows = MemTable::try_new(schema.clone(), vec![vec![RecordBatch::try_new(schema, columns)?]])?;
        let (mut scan, mut aggregate) = (scan.clone(), aggregate.clone());
        scan.source = provider_as_source(Arc::new(rows));
        aggregate.input = Arc::new(LogicalPlan::TableScan(scan));
        Ok(Transformed::yes(LogicalPlan::Aggregate(aggregate)))
    }
}

/// The scan, if the aggregate takes all its rows and wants nothing but their ends.
fn whole_scan(aggregate: &Aggregate) -> Option<&TableScan> {
    let LogicalPlan::TableScan(scan) = &*aggregate.input else { return None };
    let is_an_end = |expr: &Expr| {
        let Expr::AggregateFunction(call) = expr else { return false };
        ["min", "max"].contains(&call.func.name())
            && call.params.filter.is_none()
            && matches!(&call.params.args[..], [Expr::Column(column)] if column.name == "time")
    };
    let is_whole = aggregate.group_expr.is_empty() && scan.filters.is_empty() && scan.fetch.is_none();
    (is_whole && aggregate.aggr_expr.iter().all(is_an_end)).then_some(scan)
}

/// `None` unless an index knows it.
fn span_of(scan: &TableScan) -> Option<kinquest_store::Result<Option<Span>>> {
    let provider = source_as_provider(&scan.source).ok()?;
    let Provider { table, origin: Origin::Store { recording, positions: None } } = provider.downcast_ref()?
    else {
        return None;
    };
    let find = match table.name() {
        "revisions" => Reader::span_of_revisions,
        "requests" => Reader::span_of_requests,
        _ => return None,
    };
    Some(tokio::task::block_in_place(|| find(&recording.reader)))
}
