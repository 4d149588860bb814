//! Calls of the table functions: their arguments, and which sources answer them.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, TimeUnit};
use datafusion::catalog::{Session, TableFunctionArgs, TableFunctionImpl, TableProvider};
use datafusion::common::{Result, ScalarValue, TableReference, plan_datafusion_err, plan_err};
use datafusion::datasource::{ViewTable, provider_as_source};
use datafusion::logical_expr::{Expr, LogicalPlanBuilder};
use datafusion::physical_plan::collect;
use kinquest_model::AnswerError;
use kinquest_model::answer::ErrorKind;
use kinquest_model::question::ObjectQuestion;

use crate::filter::instant;
use crate::provider::{Origin, Provider};
use crate::source::Sources;
use crate::tables::column::ZONE;
use crate::tables::{Emit, Nature, Scan, Table};

pub struct Function {
    pub table: &'static dyn Table,
    pub sources: Sources,
}

impl std::fmt::Debug for Function {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.table.fmt(f)
    }
}

fn usage(table: &dyn Table) -> String {
    match (table.name(), table.outline().nature) {
        (name, Nature::OfTime) => format!("{name} takes one time, as in {name}('2026-01-02T15:04:05Z')"),
        (name, _) => {
            format!("{name} takes a UID, or an object and its namespace, as in {name}('secret/tls', 'db')")
        }
    }
}

impl TableFunctionImpl for Function {
    fn call_with_args(&self, call: TableFunctionArgs) -> Result<Arc<dyn TableProvider>> {
        let arguments = call.exprs().to_vec();
        let most = if self.table.outline().nature == Nature::OfObject { 2 } else { 1 };
        if !(1..=most).contains(&arguments.len()) {
            return plan_err!("{}", usage(self.table));
        }
        // Plans compare scans by name, so two calls that shared one would be taken for the same.
        let name = TableReference::bare(format!("{}({arguments:?})", self.table.name()));
        let origin = Origin::Function { sources: self.sources.clone(), arguments };
        let source = provider_as_source(Arc::new(Provider { table: self.table, origin }));
        Ok(Arc::new(ViewTable::new(LogicalPlanBuilder::scan(name, source, None)?.build()?, None)))
    }
}

/// An argument may be any expression of one value, a subquery included.
pub async fn evaluate(table: &dyn Table, arguments: &[Expr], state: &dyn Session) -> Result<ObjectQuestion> {
    let mut values = Vec::new();
    for argument in arguments {
        let plan = LogicalPlanBuilder::empty(true).project([argument.clone()])?.build()?;
        let batches = collect(state.create_physical_plan(&plan).await?, state.task_ctx()).await?;
        let batch = batches.iter().find(|batch| batch.num_rows() > 0);
        match batch.map(|batch| ScalarValue::try_from_array(batch.column(0), 0)).transpose()? {
            Some(value) if !value.is_null() => values.push(value),
            _ => return plan_err!("an argument of {} is null, or its subquery gave no row", table.name()),
        }
    }
    let misused = || plan_datafusion_err!("{}", usage(table));
    let mut question = ObjectQuestion::default();
    if table.outline().nature == Nature::OfTime {
        let value = values.first().filter(|value| !value.data_type().is_numeric()).ok_or_else(misused)?;
        let time = value.cast_to(&DataType::Timestamp(TimeUnit::Microsecond, Some(ZONE.into())));
        question.at = Some(time.ok().as_ref().and_then(instant).ok_or_else(misused)?);
        return Ok(question);
    }
    let texts: Option<Vec<String>> =
        values.iter().map(|value| Some(value.try_as_str()??.to_owned())).collect();
    let mut texts = texts.ok_or_else(misused)?.into_iter();
    match texts.next() {
        Some(object) if object.contains('/') => question.object = Some(object),
        uid => question.uid = uid,
    }
    question.namespace = texts.next().filter(|namespace| !namespace.is_empty());
    Ok(question)
}

/// Each store answers for itself, and its archive only for what the store no longer holds.
pub fn read_function(
    table: &dyn Table,
    sources: &Sources,
    scan: &Scan,
    emit: Emit,
) -> Result<(), AnswerError> {
    let mut answered: Vec<&str> = Vec::new();
    let mut missing = None;
    let mut is_answer = |result: Result<(), AnswerError>| match result {
        Err(error) if error.kind == ErrorKind::NotFound => {
            missing = Some(error);
            Ok(false)
        }
        other => other.map(|()| true),
    };
    for recording in &sources.recordings {
        let is_dropped = scan.subject.at.is_some() && scan.subject.at < recording.history().horizon()?;
        let is_asked = scan.filter.allows("cluster", &recording.cluster)
            && !(is_dropped && sources.archive_of(recording).is_some());
        if is_asked && is_answer(table.read(recording, scan, emit))? {
            answered.push(&recording.id);
        }
    }
    for archived in &sources.archived {
        let ledger = &archived.ledger;
        let is_asked =
            scan.filter.allows("cluster", &ledger.cluster) && !answered.contains(&ledger.store.as_str());
        if is_asked && is_answer(archived.store_for(table, scan).and_then(|it| table.read(&it, scan, emit)))?
        {
            answered.push(&ledger.store);
        }
    }
    missing.filter(|_| answered.is_empty()).map_or(Ok(()), Err)
}
