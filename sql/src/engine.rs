//! Runs one query, within limits, and writes its result as it comes.

use std::io::{self, Write};
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::execution::context::SessionState;
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder};
use futures::TryStreamExt;
use kinquest_model::AnswerError;
use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, mpsc};
use tokio::task::JoinSet;
use tokio::time::Instant;

use crate::error::{Result, explained, failed, invalid};
use crate::executor::{Executor, InProcess};
use crate::output::{self, Format, Heading};
use crate::provider::AnyOrder;
use crate::runtime::{block_on, runtime};
use crate::source::{Source, Sources};
use crate::tables::{Scan, TABLES};
use crate::{Limits, language, parquet};

/// How many rows are written between checks of the result's size.
const ROWS_AT_A_TIME: usize = 64;

/// SQL over some stores and archives, read as one. Calls block, so async code makes them on a blocking thread.
pub struct Engine {
    sources: Vec<Source>,
    limits: Limits,
    interrupts: Notify,
    executor: Arc<dyn Executor>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome {
    pub columns: Vec<String>,
    pub rows: u64,
    /// There were more rows than the limits allow.
    pub truncated: bool,
}

enum Piece {
    Heading(Heading),
    Rows(RecordBatch),
}

impl Engine {
    pub fn new(sources: Vec<Source>, limits: Limits) -> Engine {
        Engine { sources, limits, interrupts: Notify::new(), executor: Arc::new(InProcess) }
    }

    /// Sends queries to a Ballista cluster. Every source must be an archive that its nodes were given too.
    #[cfg(feature = "ballista")]
    pub fn on_ballista(self, scheduler: crate::ballista::Scheduler) -> Engine {
        Engine { executor: Arc::new(scheduler), ..self }
    }

    /// Nothing is written until the query has a first row or is complete. A reader that closes `out` ends
    /// the query without an error. `max_rows` can only lower the engine's own limit.
    pub fn query(
        &self,
        sql: &str,
        format: Format,
        max_rows: Option<u64>,
        out: &mut dyn Write,
    ) -> Result<Outcome, AnswerError> {
        let max_rows = max_rows.into_iter().chain(self.limits.rows).min();
        let deadline = self.limits.time.and_then(|time| Instant::now().checked_add(time));
        let mut interrupted = std::pin::pin!(self.interrupts.notified());
        let state = self.executor.session(Sources::load(&self.sources)?, &self.limits)?;
        let (sender, mut pieces) = mpsc::channel(1);
        // Dropping the set stops the query.
        let mut running = JoinSet::new();
        running.spawn_on(
            produce(self.executor.clone(), state, sql.to_owned(), max_rows, sender),
            runtime()?.handle(),
        );
        let mut next = || {
            block_on(async {
                tokio::select! {
                    biased;
                    () = &mut interrupted => Err(invalid("the query was interrupted")),
                    () = until(deadline) => Err(Limits::out_of_time(self.limits.time.unwrap_or_default())),
                    piece = pieces.recv() => match piece {
                        Some(piece) => Ok(Some(piece)),
                        None => running.join_next().await.transpose().map_err(failed)?.transpose().map(|_| None),
                    },
                }
            })
        };

        let Some(Piece::Heading(heading)) = next()? else { return Err(failed("the query gave no result")) };
        let mut printer = output::printer(format, &heading);
        let mut outcome = Outcome { columns: heading.names, ..Outcome::default() };
        let mut out = Counted { out, bytes: 0 };
        let mut written = Ok(());
        'rows: while let Some(Piece::Rows(mut batch)) = next()? {
            while batch.num_rows() > 0 {
                let room = max_rows.map_or(u64::MAX, |most| most - outcome.rows);
                if room == 0 || self.limits.result_bytes.is_some_and(|most| out.bytes >= most) {
                    outcome.truncated = true;
                    break 'rows;
                }
                let count = batch.num_rows().min(ROWS_AT_A_TIME).min(room.try_into().unwrap_or(usize::MAX));
                written = printer.rows(&batch.slice(0, count), &mut out);
                if written.is_err() {
                    break 'rows;
                }
                outcome.rows += count as u64;
                batch = batch.slice(count, batch.num_rows() - count);
            }
        }
        match written.and_then(|()| printer.finish(&mut out)).and_then(|()| out.flush()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(failed(format!("cannot write the result: {error}")))
            }
            _ => Ok(outcome),
        }
    }

    /// Ends the queries that are running now, each with an error.
    pub fn interrupt(&self) {
        self.interrupts.notify_waiters();
    }

    /// Each table of the engine's stores as a Parquet file. The same records give the same bytes.
    pub fn parquet(&self) -> Result<Vec<(&'static str, Vec<u8>)>, AnswerError> {
        let sources = Sources::load(&self.sources)?;
        let mut files = Vec::new();
        for table in TABLES {
            let mut batches = Vec::new();
            for recording in &sources.recordings {
                table.read(recording, &Scan::whole(table), &mut |batch| {
                    batches.push(batch);
                    std::ops::ControlFlow::Continue(())
                })?;
            }
            files.push((table.name(), parquet::canonical(table, &batches).map_err(explained)?));
        }
        Ok(files)
    }
}

async fn produce(
    executor: Arc<dyn Executor>,
    mut state: SessionState,
    sql: String,
    max_rows: Option<u64>,
    pieces: mpsc::Sender<Piece>,
) -> Result<()> {
    let run = async {
        let mut plan = language::plan(&state, &sql).await?;
        let heading = Heading::of(&plan);
        if sets_its_order(&plan) {
            state.config_mut().set_extension(Arc::new(AnyOrder));
        }
        // One row more shows that the result was cut, and a sort need keep no others.
        let fetch = max_rows.and_then(|rows| u32::try_from(rows).ok()).map(|rows| rows as usize + 1);
        if fetch.is_some() && !heading.is_plan && !matches!(plan, LogicalPlan::DescribeTable(_)) {
            plan = LogicalPlanBuilder::from(plan).limit(0, fetch)?.build()?;
        }
        let mut batches = executor.execute(state.create_physical_plan(&plan).await?, &state).await?;
        let mut piece = Piece::Heading(heading);
        while pieces.send(piece).await.is_ok() {
            let Some(batch) = batches.try_next().await? else { break };
            piece = Piece::Rows(batch);
        }
        Ok(())
    };
    run.await.map_err(explained)
}

/// Other results come in the order of the log, which reading it in shares would shuffle.
fn sets_its_order(plan: &LogicalPlan) -> bool {
    use LogicalPlan::{Aggregate, Analyze, Explain, Filter, Limit, Projection, Sort};
    match plan {
        Sort(_) | Aggregate(_) => true,
        Limit(_) | Projection(_) | Filter(_) | Explain(_) | Analyze(_) => {
            plan.inputs().into_iter().all(sets_its_order)
        }
        _ => false,
    }
}

async fn until(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => tokio::time::sleep_until(deadline).await,
        None => std::future::pending().await,
    }
}

struct Counted<'a> {
    out: &'a mut dyn Write,
    bytes: u64,
}

impl Write for Counted<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes).inspect(|count| self.bytes += *count as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
