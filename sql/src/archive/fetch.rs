//! Copies from an archive all that some lookups would find. Each call scans a table once or twice, however many
//! lookups it is given.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::prelude::{DataFrame, Expr, col, lit};
use futures::TryStreamExt;
use kinquest_model::{Journal, LifeFilter, Lookup, Record, Span};

use super::census::{self, Census};
use super::choice::{self, Choice};
use super::staging::joined;
use super::{Archived, context};
use crate::error::{Result, explained, failed};
use crate::tables::column::{Row, time_value};
use crate::tables::{Table, logs, requests, revisions};

/// A longer list of values costs more to plan than it spares in reading.
const MOST_LISTED: usize = 1_000;
const BATCH_RECORDS: usize = 2_048;

pub type Decode = fn(&Row) -> Option<Record>;
const CONTEXT: Decode = |row| Record::decode(row.text("record")?).ok();

#[derive(Default)]
pub struct Fetcher {
    census: Option<Census>,
    /// The lives whose every revision has been copied. The store holds no part of any other.
    whole: HashSet<String>,
}

/// A condition that all of these values meet, and perhaps others.
pub fn among(column: &str, values: impl ExactSizeIterator<Item = Expr>) -> Expr {
    match values.len() {
        0 => lit(false),
        1..=MOST_LISTED => col(column).in_list(values.collect(), false),
        _ => lit(true),
    }
}

pub fn during(spans: impl Iterator<Item = Span>) -> Expr {
    let hull = spans.map(Some).reduce(joined).flatten();
    hull.map_or(lit(false), |span| col("time").between(lit(time_value(span.from)), lit(time_value(span.to))))
}

impl Archived {
    /// `visit` gives `None` for a row that it cannot read.
    pub(super) async fn each(
        &self,
        rows: DataFrame,
        mut visit: impl FnMut(&Row) -> Option<()>,
    ) -> Result<()> {
        let mut batches = rows.execute_stream().await.map_err(explained)?;
        while let Some(batch) = batches.try_next().await.map_err(explained)? {
            (0..batch.num_rows())
                .try_for_each(|index| visit(&Row { batch: &batch, index }))
                .ok_or_else(|| self.foreign())?;
        }
        Ok(())
    }

    pub(super) fn foreign(&self) -> kinquest_model::AnswerError {
        failed(format!("{} holds a row that is not a record", self.location().shown))
    }

    /// Returns how many of the records were new to the journal.
    async fn copy(
        &self,
        rows: DataFrame,
        decode: Decode,
        mut is_wanted: impl FnMut(&Record) -> bool,
        journal: &dyn Journal,
    ) -> Result<u64> {
        let (mut batches, mut records, mut new) =
            (rows.execute_stream().await.map_err(explained)?, Vec::new(), 0);
        while let Some(batch) = batches.try_next().await.map_err(explained)? {
            for index in 0..batch.num_rows() {
                records.extend(
                    Some(decode(&Row { batch: &batch, index }).ok_or_else(|| self.foreign())?)
                        .filter(&mut is_wanted),
                );
            }
            if records.len() >= BATCH_RECORDS {
                new += journal.commit(std::mem::take(&mut records).into()).await.map_err(failed)?;
            }
        }
        Ok(new + if records.is_empty() { 0 } else { journal.commit(records.into()).await.map_err(failed)? })
    }
}

impl Fetcher {
    /// Discovery, coverage and the cluster's identity.
    pub async fn ambient(&mut self, archived: &Arc<Archived>, journal: &dyn Journal) -> Result<()> {
        let mut served = HashSet::new();
        let note = |record: &Record| {
            if let Record::Discovery(discovery) = record {
                served.insert(discovery.resource.clone());
            }
            true
        };
        archived.copy(archived.rows(&context::TABLE, col("uid").is_null())?, CONTEXT, note, journal).await?;
        self.lookups(archived, &census::specimens(archived, &served).await?, journal).await.map(drop)
    }

    pub async fn everything(&mut self, archived: &Arc<Archived>, journal: &dyn Journal) -> Result<()> {
        let tables: [(&'static dyn Table, Decode); 4] = [
            (&revisions::TABLE, revisions::record),
            (&requests::TABLE, requests::record),
            (&logs::TABLE, logs::record),
            (&context::TABLE, CONTEXT),
        ];
        for (table, decode) in tables {
            archived.copy(archived.rows(table, lit(true))?, decode, |_| true, journal).await?;
        }
        Ok(())
    }

    /// Returns how many records were new.
    pub async fn lookups(
        &mut self,
        archived: &Arc<Archived>,
        lookups: &[Lookup],
        journal: &dyn Journal,
    ) -> Result<u64> {
        let (mut uids, mut lives, mut requests, mut lines) =
            (HashSet::new(), Vec::new(), Vec::new(), Vec::new());
        for lookup in lookups {
            match lookup {
                Lookup::Revisions { uid, .. } | Lookup::Lives(LifeFilter { uid: Some(uid), .. }) => {
                    uids.insert(uid.clone());
                }
                Lookup::Lives(filter) => lives.push(filter),
                Lookup::Requests(filter) => requests.push(Choice::new(filter, false)),
                Lookup::RequestedKeys(filter) => requests.push(Choice::new(filter, filter.limit.is_none())),
                Lookup::Logs { namespace, name, span, .. } => lines.push((namespace, name, *span)),
            }
        }
        if !lives.is_empty() {
            let census = match &mut self.census {
                Some(census) => census,
                none => none.insert(Census::take(archived).await?),
            };
            uids.extend(census.uids(&lives)?);
        }
        let mut new = 0;
        if let Some((condition, times)) = choice::make(archived, requests).await? {
            let is_wanted = |record: &Record| {
                let Record::Request(request) = record else { return false };
                let is_wanted = times.contains(&request.received);
                // The store holds every revision of a life or none, and replies show some.
                uids.extend(is_wanted.then(|| request.observations()).into_iter().flatten().map(|it| it.uid));
                is_wanted
            };
            let rows = archived.rows(&requests::TABLE, condition)?;
            new += archived.copy(rows, requests::record, is_wanted, journal).await?;
        }
        if !lines.is_empty() {
            let rows = archived.rows(&logs::TABLE, during(lines.iter().map(|(.., span)| *span)))?;
            let is_wanted = |record: &Record| {
                let Record::Log(line) = record else { return false };
                lines
                    .iter()
                    .any(|(namespace, name, span)| span.contains(line.time) && line.names(namespace, name))
            };
            new += archived.copy(rows, logs::record, is_wanted, journal).await?;
        }
        uids.retain(|uid| self.whole.insert(uid.clone()));
        if !uids.is_empty() {
            let is_wanted =
                |record: &Record| matches!(record, Record::Revision(it) if uids.contains(&it.uid));
            let tables: [(&'static dyn Table, Decode); 2] =
                [(&revisions::TABLE, revisions::record), (&context::TABLE, CONTEXT)];
            for (table, decode) in tables {
                let rows = archived.rows(table, among("uid", uids.iter().map(lit)))?;
                new += archived.copy(rows, decode, is_wanted, journal).await?;
            }
        }
        Ok(new)
    }
}
