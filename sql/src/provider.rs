//! A table of one store, as DataFusion scans it.

use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::stream::RecordBatchReceiverStream;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use kinquest_model::AnswerError;

use crate::error::carried;
use crate::filter::Filter;
use crate::functions::{evaluate, read_function};
use crate::queried_store::{Positions, QueriedStore};
use crate::source::Sources;
use crate::tables::{Emit, Scan, Table};

#[derive(Clone)]
pub enum Origin {
    Store {
        recording: Arc<QueriedStore>,
        positions: Option<Positions>,
    },
    /// A table function, which asks whichever sources know of its argument.
    Function {
        sources: Sources,
        arguments: Vec<Expr>,
    },
}

#[derive(Clone)]
pub struct Provider {
    pub table: &'static dyn Table,
    pub origin: Origin,
}

impl fmt::Debug for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.table.fmt(f)
    }
}

impl Provider {
    fn read(&self, scan: &Scan, emit: Emit) -> Result<(), AnswerError> {
        match &self.origin {
            Origin::Store { recording, .. } if !scan.filter.allows("cluster", &recording.cluster) => Ok(()),
            Origin::Store { recording, .. } => self.table.read(recording, scan, emit),
            Origin::Function { sources, .. } => read_function(self.table, sources, scan, emit),
        }
    }
}

pub fn pushdown(filters: &[&Expr]) -> Vec<TableProviderFilterPushDown> {
    let support = |filter: &&Expr| match Filter::understands(filter) {
        true => TableProviderFilterPushDown::Inexact,
        false => TableProviderFilterPushDown::Unsupported,
    };
    filters.iter().map(support).collect()
}

#[async_trait]
impl TableProvider for Provider {
    fn schema(&self) -> SchemaRef {
        self.table.schema()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        Ok(pushdown(filters))
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let threads = state.config().target_partitions();
        let mut scan = Scan { filter: Filter::of(filters), limit, threads, ..Scan::whole(self.table) };
        scan.columns = projection.cloned().unwrap_or(scan.columns);
        match &self.origin {
            Origin::Store { positions, .. } => scan.positions.clone_from(positions),
            Origin::Function { arguments, .. } => {
                scan.subject = evaluate(self.table, arguments, state).await?
            }
        }
        let schema = self.table.schema_of(&scan.columns);
        let partition = Arc::new(Partition { schema: schema.clone(), provider: self.clone(), scan });
        Ok(Arc::new(StreamingTableExec::try_new(schema, vec![partition], None, [], false, limit)?))
    }
}

#[derive(Debug)]
struct Partition {
    schema: SchemaRef,
    provider: Provider,
    scan: Scan,
}

impl PartitionStream for Partition {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let mut stream = RecordBatchReceiverStream::builder(self.schema.clone(), 2);
        let (sender, provider, scan) = (stream.tx(), self.provider.clone(), self.scan.clone());
        stream.spawn_blocking(move || {
            let mut send = |batch| match sender.blocking_send(Ok(batch)) {
                Ok(()) => ControlFlow::Continue(()),
                // The query has all that it needs, or was stopped.
                Err(_) => ControlFlow::Break(Ok(())),
            };
            provider.read(&scan, &mut send).map_err(carried)
        });
        stream.build()
    }
}
