//! An archive for someone who cannot read its files, and so is to see them redacted as this release would, or masked.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::Result;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;
use kinquest_model::redact::Redactor;
use kinquest_model::{AnswerError, Record};

use super::{Archived, Files};
use crate::provider::Provider;
use crate::tables::column::{Heading, Type};

/// With those of JSON, the columns that can repeat a value from a body, a message or a command line.
const QUOTING: [&str; 10] =
    ["uri", "message", "error", "text", "image", "trigger", "basis", "summary", "next", "ended_by"];

/// A table whose columns of that sort are made again from its records. A scan of the others reads the files.
#[derive(Debug)]
pub struct Guarded {
    pub files: Files,
    pub worked_out: Provider,
}

#[async_trait]
impl TableProvider for Guarded {
    fn schema(&self) -> SchemaRef {
        self.files.schema()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    /// None is exact, so the columns of every condition are in the projection.
    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        self.files.supports_filters_pushdown(filters)
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let headings = self.files.table.headings();
        let quotes = |heading: &Heading| heading.of == Type::Json || QUOTING.contains(&heading.name);
        match projection.is_none_or(|columns| columns.iter().any(|&column| quotes(&headings[column]))) {
            true => self.worked_out.scan(state, projection, filters, limit).await,
            false => self.files.scan(state, projection, filters, limit).await,
        }
    }
}

impl Archived {
    pub fn is_guarded(&self) -> bool {
        self.archive.0.redacts || self.archive.0.veil.is_some()
    }

    /// Some of its records as they may be shown.
    pub(super) fn guard(self: &Arc<Self>, mut records: Vec<Record>) -> Result<Vec<Record>, AnswerError> {
        if self.is_guarded() {
            let redactor = Redactor::keyless();
            records.iter_mut().for_each(|record| redactor.record(record));
        }
        if self.archive.0.veil.is_none() {
            return Ok(records);
        }
        // A mask looks up what a message may quote.
        self.refill(|store| {
            let mut masked = records.clone();
            store.mask.iter().for_each(|mask| masked.iter_mut().for_each(|record| mask(record)));
            Ok(masked)
        })
    }
}
