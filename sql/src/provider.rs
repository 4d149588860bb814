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
use datafusion::physical_plan::stream::{RecordBatchReceiverStream, RecordBatchStreamAdapter};
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use futures::StreamExt;
use kinquest_model::{AnswerError, Waiting};
use kinquest_store::Share;

use crate::error::{carried, failed};
use crate::filter::Filter;
use crate::functions::{evaluate, read_function};
use crate::queried_store::{Positions, QueriedStore};
use crate::source::Sources;
use crate::tables::{Emit, Nature, Scan, Table};

/// Each share of a scan has a cache of its own.
const MOST_SHARES: usize = 4;

/// Marks the session of a query that sorts or groups its result, and so may read rows in any order.
pub struct AnyOrder;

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

    /// What each partition reads.
    fn shares(&self, state: &dyn Session) -> Result<Vec<Option<Share>>> {
        let (config, is_logged) = (state.config(), self.table.outline().nature == Nature::Logged);
        let threads = config.get_extension::<AnyOrder>().map_or(1, |_| config.target_partitions());
        let shares = match &self.origin {
            Origin::Store { recording, .. } if is_logged && threads > 1 => {
                tokio::task::block_in_place(|| recording.reader.shares(threads.min(MOST_SHARES)))
                    .map_err(|error| carried(failed(error)))?
            }
            _ => Vec::new(),
        };
        Ok(if shares.len() > 1 { shares.into_iter().map(Some).collect() } else { vec![None] })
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
        let partition = |share| -> Arc<dyn PartitionStream> {
            Arc::new(Partition {
                schema: schema.clone(),
                provider: self.clone(),
                scan: Scan { share, ..scan.clone() },
            })
        };
        let partitions = self.shares(state)?.into_iter().map(partition).collect();
        Ok(Arc::new(StreamingTableExec::try_new(schema, partitions, None, [], false, limit)?))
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
        let waiting = Waiting::default();
        let asker = waiting.asker();
        stream.spawn_blocking(move || {
            let mut send = |batch| match sender.blocking_send(Ok(batch)) {
                Ok(()) => ControlFlow::Continue(()),
                // The query has all that it needs, or was stopped.
                Err(_) => ControlFlow::Break(Ok(())),
            };
            asker.serve(|| provider.read(&scan, &mut send)).map_err(carried)
        });
        // A scan can go long without a row to send, so it has to learn in another way that the stream was dropped.
        let batches = stream.build().inspect(move |_| {
            let _held = &waiting;
        });
        Box::pin(RecordBatchStreamAdapter::new(self.schema.clone(), batches))
    }
}
