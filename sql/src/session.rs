//! A DataFusion session in which each table is the union of all sources.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::catalog::{CatalogProvider, MemoryCatalogProvider, SchemaProvider, TableProvider};
use datafusion::common::{Result, TableReference};
use datafusion::datasource::empty::EmptyTable;
use datafusion::datasource::{ViewTable, provider_as_source};
use datafusion::execution::context::SessionState;
use datafusion::execution::disk_manager::{DiskManagerBuilder, DiskManagerMode};
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::session_state::SessionStateBuilder;
use datafusion::logical_expr::{Expr, LogicalPlanBuilder, col, lit};
use datafusion::prelude::SessionConfig;

use crate::archive::{Archived, Files, Guarded};
use crate::ends::Ends;
use crate::error::carried;
use crate::functions::Function;
use crate::provider::{Origin, Provider};
use crate::source::Sources;
use crate::tables::column::{ZONE, time_value};
use crate::tables::{self, FUNCTIONS, Nature, Table, UNSTORED};
use crate::{Limits, language};

/// A quarter of the usual, because a row with a body is kilobytes long.
const BATCH_ROWS: usize = 2_048;

pub fn new(sources: Sources, limits: &Limits) -> Result<SessionState> {
    build(SessionStateBuilder::new().with_config(config(limits)), sources, limits)
}

pub fn config(limits: &Limits) -> SessionConfig {
    let mut config = SessionConfig::new().with_information_schema(true).with_batch_size(BATCH_ROWS);
    if let Some(threads) = limits.threads {
        config = config.with_target_partitions(threads);
    }
    let options = config.options_mut();
    options.execution.time_zone = Some(ZONE.to_owned());
    // Conditions on small columns then spare the decoding of bodies.
    options.execution.parquet.pushdown_filters = true;
    options.execution.parquet.reorder_filters = true;
    // Dealing a scan's batches out to threads would shuffle the rows of a query with no ORDER BY.
    options.optimizer.enable_round_robin_repartition = false;
    // Bodies compress fiftyfold, so a small file is already worth dividing.
    options.optimizer.repartition_file_min_size = 1 << 20;
    config
}

pub fn build(builder: SessionStateBuilder, sources: Sources, limits: &Limits) -> Result<SessionState> {
    let disk = if limits.spills { DiskManagerMode::OsTmpDirectory } else { DiskManagerMode::Disabled };
    let runtime = RuntimeEnvBuilder::new()
        .with_memory_limit(limits.memory_bytes, 1.0)
        .with_disk_manager_builder(DiskManagerBuilder::default().with_mode(disk))
        .build_arc()?;
    for archived in &sources.archived {
        archived.location().register(&runtime);
    }

    let mut state =
        builder.with_runtime_env(runtime).with_default_features().with_optimizer_rule(Arc::new(Ends)).build();
    language::json::register(&mut state)?;
    for table in FUNCTIONS {
        state.register_udtf(table.name(), Arc::new(Function { table, sources: sources.clone() }));
    }
    let (catalog, names) = (MemoryCatalogProvider::new(), &state.config_options().catalog);
    catalog.register_schema(&names.default_schema, Arc::new(sources))?;
    state.catalog_list().register_catalog(names.default_catalog.clone(), Arc::new(catalog));
    state.mark_start_execution();
    Ok(state)
}

/// One source's share of a table: its rows that meet a condition.
type Part = (Arc<dyn TableProvider>, Option<Expr>);

impl Sources {
    /// Where a store and its archive are both given, each row comes from just one of them.
    fn parts(&self, table: &'static dyn Table) -> Result<Vec<Part>> {
        let mut parts: Vec<Part> = Vec::new();
        let files = |archived: &Arc<Archived>| -> Arc<dyn TableProvider> {
            let sources = Sources { recordings: Vec::new(), archived: vec![archived.clone()] };
            let worked_out = Provider { table, origin: Origin::Function { sources, arguments: Vec::new() } };
            let files = Files { table, archived: archived.clone() };
            match UNSTORED.iter().any(|other| other.name() == table.name()) {
                true => Arc::new(worked_out),
                false if archived.is_guarded() => Arc::new(Guarded { files, worked_out }),
                false => Arc::new(files),
            }
        };
        for recording in &self.recordings {
            let stored = |positions| {
                Arc::new(Provider {
                    table,
                    origin: Origin::Store { recording: recording.clone(), positions },
                })
            };
            match (self.archive_of(recording), table.outline().nature) {
                (Some(archived), Nature::Derived { ended }) => {
                    let Some(horizon) =
                        recording.history().horizon().map_err(|error| carried(error.into()))?
                    else {
                        parts.push((stored(None), None));
                        continue;
                    };
                    let is_dropped = col(ended).lt(lit(time_value(horizon)));
                    parts.push((files(archived), Some(is_dropped.clone())));
                    parts.push((stored(None), Some(is_dropped.is_not_true())));
                }
                (Some(archived), _) => {
                    parts.push((files(archived), None));
                    parts.push((stored(Some(archived.ledger.rest())), None));
                }
                (None, _) => parts.push((stored(None), None)),
            }
        }
        for archived in &self.archived {
            if self.recordings.iter().all(|recording| recording.id != archived.ledger.store) {
                parts.push((files(archived), None));
            }
        }
        Ok(parts)
    }
}

#[async_trait]
impl SchemaProvider for Sources {
    fn table_names(&self) -> Vec<String> {
        tables::all().map(|table| table.name().to_owned()).collect()
    }

    fn table_exist(&self, name: &str) -> bool {
        tables::all().any(|table| table.name() == name)
    }

    async fn table(&self, name: &str) -> Result<Option<Arc<dyn TableProvider>>> {
        let Some(table) = tables::all().find(|table| table.name() == name) else { return Ok(None) };
        let parts = tokio::task::block_in_place(|| self.parts(table))?;
        if let [(only, None)] = &parts[..] {
            return Ok(Some(only.clone()));
        }
        let mut whole: Option<LogicalPlanBuilder> = None;
        for (number, (provider, condition)) in parts.into_iter().enumerate() {
            let name = TableReference::bare(format!("{name}_{number}"));
            let scan = LogicalPlanBuilder::scan(name, provider_as_source(provider), None)?;
            let part = condition.into_iter().try_fold(scan, LogicalPlanBuilder::filter)?;
            whole = Some(match whole {
                Some(whole) => whole.union(part.build()?)?,
                None => part,
            });
        }
        Ok(Some(match whole {
            Some(whole) => Arc::new(ViewTable::new(whole.build()?, None)),
            None => Arc::new(EmptyTable::new(table.schema())),
        }))
    }
}
