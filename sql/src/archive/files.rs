//! A table of one archived store, as DataFusion scans it.
//!
//! Folders rule out clusters and days here; the Parquet reader then rules out row groups and pages.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::{Result, project_schema};
use datafusion::datasource::file_format::FileFormat;
use datafusion::datasource::file_format::parquet::ParquetFormat;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::{FileGroup, FileScanConfigBuilder, ParquetSource};
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::prelude::{DataFrame, SessionContext};
use kinquest_model::AnswerError;
use object_store::ObjectMeta;

use super::Archived;
use super::layout::day;
use crate::error::{carried, explained, invalid};
use crate::filter::Filter;
use crate::provider::pushdown;
use crate::source::Sources;
use crate::tables::{Nature, Table};
use crate::{Limits, session};

#[derive(Debug)]
pub struct Files {
    pub table: &'static dyn Table,
    pub archived: Arc<Archived>,
}

impl Files {
    /// The files that can hold a row that meets the conditions, each with its path below the table's folder.
    pub async fn matching(&self, conditions: &[Expr]) -> Result<Vec<(String, ObjectMeta)>, AnswerError> {
        let (filter, ledger) = (Filter::of(conditions), &self.archived.ledger);
        if !filter.allows("cluster", &ledger.cluster) {
            return Ok(Vec::new());
        }
        if matches!(self.table.outline().nature, Nature::Derived { .. }) && ledger.derived_through == 0 {
            return Err(invalid(format!("the first run that archived {} has not finished", ledger.cluster))
                .hint(format!(
                    "{} is written last: wait for that run, or archive again",
                    self.table.name()
                )));
        }
        // A derived row is filed under the day that it ended, which may be any day after its time.
        let (first, last) = match self.table.outline().nature {
            Nature::Derived { .. } => (filter.span.from - super::MARGIN, None),
            _ => (filter.span.from, Some(filter.span.to)),
        };
        let days = day(Some(first))..=day(last);
        let files = self.archived.location().list(&ledger.folder(self.table.name())).await?;
        let is_wanted = |path: &str| ledger.day_of(path).is_some_and(|day| days.contains(&day.to_owned()));
        Ok(files.into_iter().filter(|(path, _)| is_wanted(path)).collect())
    }
}

impl Archived {
    /// The rows of a table that meet a condition.
    pub(super) fn rows(
        self: &Arc<Self>,
        table: &'static dyn Table,
        condition: Expr,
    ) -> Result<DataFrame, AnswerError> {
        self.table(Arc::new(Files { table, archived: self.clone() }))?.filter(condition).map_err(explained)
    }

    pub(super) fn read(&self, schema: SchemaRef, files: Vec<ObjectMeta>) -> Result<DataFrame, AnswerError> {
        self.table(Arc::new(Chosen { url: self.location().url.clone(), schema, files }))
    }

    pub(super) fn table(&self, provider: Arc<dyn TableProvider>) -> Result<DataFrame, AnswerError> {
        let session = match self.archive.0.session.get() {
            Some(session) => session,
            None => {
                let state = session::new(Sources::default(), &Limits::default()).map_err(explained)?;
                self.location().register(state.runtime_env());
                self.archive.0.session.get_or_init(|| SessionContext::new_with_state(state))
            }
        };
        session.read_table(provider).map_err(explained)
    }
}

/// Some Parquet files, as one table.
#[derive(Debug)]
pub struct Chosen {
    pub url: ObjectStoreUrl,
    pub schema: SchemaRef,
    pub files: Vec<ObjectMeta>,
}

#[async_trait]
impl TableProvider for Chosen {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        _: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        if self.files.is_empty() {
            return Ok(Arc::new(EmptyExec::new(project_schema(&self.schema, projection)?)));
        }
        let files = FileGroup::new(self.files.iter().cloned().map(PartitionedFile::new_from_meta).collect());
        let source = Arc::new(ParquetSource::new(self.schema()));
        let scan = FileScanConfigBuilder::new(self.url.clone(), source)
            .with_file_groups(files.split_files(state.config().target_partitions()))
            .with_projection_indices(projection.cloned())?
            .with_limit(limit)
            .build();
        let format = ParquetFormat::new().with_options(state.default_table_options().parquet);
        format.create_physical_plan(state, scan).await
    }
}

#[async_trait]
impl TableProvider for Files {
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
        let files =
            self.matching(filters).await.map_err(carried)?.into_iter().map(|(_, file)| file).collect();
        let url = self.archived.location().url.clone();
        Chosen { url, schema: self.schema(), files }.scan(state, projection, filters, limit).await
    }
}
