//! Fills a temporary store with the archived records that bear on a question.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use datafusion::arrow::array::RecordBatch;
use datafusion::common::{JoinType, Result as PlanResult};
use datafusion::functions_aggregate::expr_fn::{bool_or, max};
use datafusion::prelude::{DataFrame, Expr, SessionContext, col, lit};
use futures::TryStreamExt;
use kinquest_model::question::ObjectQuestion;
use kinquest_model::{Claim, Journal, Record, Span, Time};

use super::{Archived, Files, context};
use crate::error::{Result, explained, failed};
use crate::queried_store::QueriedStore;
use crate::tables::column::{Row, time_value};
use crate::tables::{Table, logs, requests, revisions};

/// How much is read on each side of what is asked about.
pub const SURROUNDINGS: Duration = Duration::from_secs(3_600);

/// How many objects that were terminating by then have their whole history read.
const MOST_TERMINATING: usize = 1_000;

/// Which records to read. Discovery and coverage are always among them.
#[derive(Clone, Debug, PartialEq)]
pub struct Focus {
    /// All records in this span, and the last revision of each object that was there when it began.
    pub window: Option<Span>,
    /// All revisions of the objects that have this name, or this UID, and all requests for them.
    pub name: Option<String>,
    pub uid: Option<String>,
}

impl Focus {
    pub const CONTEXT: Focus = Focus { window: None, name: None, uid: None };

    pub fn on(window: Span) -> Focus {
        Focus { window: Some(window), ..Focus::CONTEXT }
    }
}

type Decode = fn(&Row) -> Option<Record>;

impl Archived {
    /// For a question about an object, or else about the moment `at`.
    pub fn refill_for(self: &Arc<Self>, question: &ObjectQuestion) -> Result<QueriedStore> {
        let name = question.object.as_deref().and_then(|object| Some(object.split_once('/')?.1.to_owned()));
        if self.is_small() || (name.is_none() && question.uid.is_none()) {
            return self.refill(Focus::on(question.at.map_or(Span::ALL, Span::instant)));
        }
        // The object's own records are enough to tell which life is meant, and when it mattered.
        let own = self.refill(Focus { window: None, name, uid: question.uid.clone() })?;
        let verdict = own.answers.why(question)?;
        let end = verdict.gone_at.unwrap_or(verdict.at);
        let start =
            verdict.deletion.map_or(end, |deletion| deletion.window.map_or(deletion.at, |range| range.from));
        let window = Span::new(start.min(end), end).widened(SURROUNDINGS);
        self.refill(Focus { window: Some(window), name: Some(verdict.object.name), uid: None })
    }

    pub fn is_small(&self) -> bool {
        self.ledger.records() <= self.archive.0.whole_records
    }

    pub fn refill(self: &Arc<Self>, focus: Focus) -> Result<QueriedStore> {
        let focus = if self.is_small() { Focus::on(Span::ALL) } else { focus };
        // Held throughout, so that questions asked together share one refill.
        let mut last = self.archive.0.refilled.lock();
        let key = (self.ledger.clone(), focus);
        if let Some((_, recording)) = last.iter().find(|(known, _)| *known == key) {
            return Ok(recording.clone());
        }
        let catalogue = self.archive.0.catalogue.clone();
        let horizon = self.horizon(&key.1).max(self.expired()?);
        let recording = QueriedStore::temporary(&self.ledger.cluster, catalogue, horizon, async |journal| {
            self.copy(&key.1, journal).await
        })?;
        last.truncate(1);
        last.insert(0, (key, recording.clone()));
        Ok(recording)
    }

    /// The time before which records are missing, so that no rule concludes from their absence.
    fn horizon(&self, focus: &Focus) -> Option<Time> {
        let window = focus.window.unwrap_or(Span::ALL);
        let holes = self.ledger.holes.iter().filter(|hole| hole.from < window.to).map(|hole| hole.to);
        holes.chain(self.ledger.span.filter(|span| span.from < window.from).map(|_| window.from)).max()
    }

    async fn copy(self: &Arc<Self>, focus: &Focus, journal: &dyn Journal) -> Result<()> {
        let mut coverage =
            Clip { end: focus.window.map_or(Time::MAX, |window| window.to), begun: BTreeSet::new() };
        let terminating = self.terminating(focus).await.map_err(explained)?;
        for (frame, decode) in self.selections(focus, terminating).map_err(explained)? {
            let mut batches = frame.execute_stream().await.map_err(explained)?;
            while let Some(batch) = batches.try_next().await.map_err(explained)? {
                let records =
                    self.decoded(&batch, decode)?.into_iter().filter_map(|record| coverage.apply(record));
                journal.append(records.collect::<Vec<_>>().into()).await.map_err(failed)?;
            }
        }
        Ok(())
    }

    fn decoded(&self, batch: &RecordBatch, decode: Decode) -> Result<Vec<Record>> {
        let records: Option<_> = (0..batch.num_rows()).map(|index| decode(&Row { batch, index })).collect();
        records.ok_or_else(|| failed(format!("{} holds a row that is not a record", self.location().shown)))
    }

    /// The names of what was already being deleted when the window began, earliest first. A cascade that
    /// reaches into the window starts at one of them.
    async fn terminating(self: &Arc<Self>, focus: &Focus) -> PlanResult<Vec<Expr>> {
        let Some(window) = focus.window.filter(|window| window.from > Time::MIN) else {
            return Ok(Vec::new());
        };
        let start = || lit(time_value(window.from));
        let objects = SessionContext::new_with_state(self.session()?).table("objects").await?;
        let was_terminating = col("deleted_at").lt(start()).and(col("gone_at").lt(start()).is_not_true());
        let earliest = objects.filter(was_terminating)?.sort_by(vec![col("deleted_at"), col("name")])?;
        let batches = earliest.limit(0, Some(MOST_TERMINATING))?.select_columns(&["name"])?.collect().await?;
        let rows =
            batches.iter().flat_map(|batch| (0..batch.num_rows()).map(move |index| Row { batch, index }));
        Ok(rows.map(|row| lit(row.string("name"))).collect())
    }

    fn selections(
        self: &Arc<Self>,
        focus: &Focus,
        terminating: Vec<Expr>,
    ) -> PlanResult<Vec<(DataFrame, Decode)>> {
        let session = SessionContext::new_with_state(self.session()?);
        let read = |table: &'static dyn Table, condition: Expr| {
            session.read_table(Arc::new(Files { table, archived: self.clone() }))?.filter(condition)
        };
        let at = |time| lit(time_value(time));
        let window = focus.window.unwrap_or(Span::ALL);
        let within = col("time").between(at(window.from), at(window.to)).and(lit(focus.window.is_some()));
        let earlier = col("time").lt(at(focus.window.map_or(Time::MAX, |window| window.from)));
        let own = match (&focus.name, &focus.uid) {
            (Some(name), _) => col("name").eq(lit(name)),
            (None, Some(uid)) => col("uid").eq(lit(uid)),
            (None, None) => lit(false),
        };
        let own = if terminating.is_empty() { own } else { own.or(col("name").in_list(terminating, false)) };

        let from_context: Decode = |row| Record::decode(row.text("record")?).ok();
        let mut selections: Vec<(DataFrame, Decode)> = vec![
            (read(&context::TABLE, col("uid").is_null())?.sort_by(vec![col("time")])?, from_context),
            (read(&revisions::TABLE, within.clone())?, revisions::record),
            (read(&revisions::TABLE, earlier.clone().and(own.clone()))?, revisions::record),
            (read(&requests::TABLE, within.clone())?, requests::record),
            (read(&requests::TABLE, earlier.clone().and(own.clone()))?, requests::record),
            (read(&logs::TABLE, within.clone())?, logs::record),
            (
                read(&context::TABLE, col("uid").is_not_null().and(within.or(earlier.clone().and(own))))?,
                from_context,
            ),
        ];
        if focus.window.is_some_and(|window| window.from > Time::MIN) {
            let before = read(&revisions::TABLE, earlier.and(col("resource").not_eq(lit("events"))))?;
            let ending =
                [max(col("time")).alias("last"), bool_or(col("change").eq(lit("deleted"))).alias("gone")];
            let present = before
                .clone()
                .aggregate(vec![col("uid").alias("life")], ending.to_vec())?
                .filter(!col("gone"))?;
            let latest =
                present.join(before, JoinType::RightSemi, &["life", "last"], &["uid", "time"], None)?;
            selections.push((latest, revisions::record));
        }
        Ok(selections)
    }
}

/// Ends coverage where the window ends, because what came later is not read. Takes claims in order of time.
struct Clip {
    end: Time,
    begun: BTreeSet<String>,
}

impl Clip {
    fn apply(&mut self, record: Record) -> Option<Record> {
        let Record::Coverage(mut claim) = record else { return Some(record) };
        if claim.time <= self.end {
            self.begun.insert(claim.run.clone());
        } else if self.begun.remove(&claim.run) {
            (claim.time, claim.claim) = (self.end, Claim::Heartbeat);
        } else {
            return None;
        }
        Some(Record::Coverage(claim))
    }
}
