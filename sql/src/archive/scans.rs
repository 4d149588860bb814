//! An archive's records as a store's scans give them, with whatever its options hide on the way out.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::prelude::{DataFrame, Expr, col, lit};
use futures::TryStreamExt;
use kinquest_model::{Change, LifeFilter, LogLine, Record, Revision, Span, Time};
use kinquest_store::{RequestRow, Scan};

use super::Archived;
use super::fetch::{Decode, among, during};
use crate::error::{Result, explained};
use crate::queried_store::Pages;
use crate::runtime::block_on;
use crate::tables::column::{Row, time_value};
use crate::tables::{logs, objects, requests, revisions};

/// Each of these columns has its value, if one is given. Null stands for the empty string, and so is let through.
fn equal(values: [(&str, Option<&String>); 5]) -> Expr {
    let given =
        values.into_iter().filter_map(|(column, value)| Some((column, value.filter(|it| !it.is_empty())?)));
    given.map(|(column, value)| col(column).eq(lit(value))).fold(lit(true), Expr::and)
}

fn within(span: Span) -> Expr {
    if span == Span::ALL { lit(true) } else { during([span].into_iter()) }
}

/// Every row that a scan gives meets this.
fn condition(scan: &Scan) -> Expr {
    let Scan { api_group, resource, namespace, name, uid, span, .. } = scan;
    let values = [
        ("api_group", api_group),
        ("resource", resource),
        ("namespace", namespace),
        ("name", name),
        ("uid", uid),
    ];
    within(*span).and(equal(values.map(|(column, value)| (column, value.as_ref()))))
}

fn revision(record: Record) -> Option<Revision> {
    if let Record::Revision(revision) = record { Some(*revision) } else { None }
}

impl Archived {
    pub fn revisions(self: &Arc<Self>, scan: &Scan) -> Result<Pages<Revision>> {
        let group = scan.api_group.iter().map(|group| col("api_group").eq(lit(group)));
        let rows = self.rows(&revisions::TABLE, group.fold(condition(scan), Expr::and))?;
        self.pages(rows, revisions::record, |_| true, revision)
    }

    pub fn requests(self: &Arc<Self>, scan: &Scan) -> Result<Pages<RequestRow>> {
        let verbs = (!scan.verbs.is_empty()).then(|| among("verb", scan.verbs.iter().map(lit)));
        let user =
            scan.user.as_ref().map(|it| col("username").eq(lit(it)).or(col("impersonated_by").eq(lit(it))));
        let failed = (scan.failed == Some(true)).then(|| col("code").gt_eq(lit(400i64)));
        let condition = verbs.into_iter().chain(user).chain(failed).fold(condition(scan), Expr::and);
        let request = |record| if let Record::Request(it) = record { Some((*it).into()) } else { None };
        self.pages(self.rows(&requests::TABLE, condition)?, requests::record, |_| true, request)
    }

    pub fn logs(self: &Arc<Self>, scan: &Scan) -> Result<Pages<LogLine>> {
        let line = |record| if let Record::Log(line) = record { Some(*line) } else { None };
        self.pages(self.rows(&logs::TABLE, within(scan.span))?, logs::record, |_| true, line)
    }

    /// Visits the UID of each life that had not gone by a time, with when its deletion was asked for.
    pub fn survivors(
        self: &Arc<Self>,
        filter: &LifeFilter,
        at: Time,
        mut visit: impl FnMut(String, Option<Time>),
    ) -> Result<()> {
        let (group, resource) = filter.resource.as_ref().map(|it| (&it.group, &it.resource)).unzip();
        let (namespace, name, uid) = (filter.namespace.as_ref(), filter.name.as_ref(), filter.uid.as_ref());
        let condition = equal([
            ("api_group", group),
            ("resource", resource),
            ("namespace", namespace),
            ("name", name),
            ("uid", uid),
        ])
        .and(col("uid").is_not_null())
        .and(col("gone_at").lt_eq(lit(time_value(at))).is_not_true());
        let rows = self.rows(&objects::TABLE, condition)?.select_columns(&["uid", "deleted_at"]);
        let note = |row: &Row| row.text("uid").map(|uid| visit(uid.to_owned(), row.time("deleted_at")));
        block_on(self.each(rows.map_err(explained)?, note))
    }

    /// Chooses without the bodies, and then reads those if they are wanted.
    pub fn states(self: &Arc<Self>, uids: Vec<String>, at: Time, bodies: bool) -> Result<Pages<Revision>> {
        let condition = among("uid", uids.iter().map(lit))
            .and(within(Span::new(Time::MIN, at)))
            .and(col("change").not_eq(lit(Change::Deleted.as_str())));
        let mut latest: HashMap<String, Option<Revision>> = uids.into_iter().map(|uid| (uid, None)).collect();
        let heads =
            self.rows(&revisions::TABLE, condition.clone())?.drop_columns(&["body"]).map_err(explained)?;
        let offer = |row: &Row| {
            let Some(known) = latest.get_mut(row.text("uid")?) else { return Some(()) };
            let new = revision(revisions::record(row)?)?;
            let rank = |it: &Revision| (it.position(), std::cmp::Reverse(it.source));
            if known.as_ref().is_none_or(|known| rank(known) < rank(&new)) {
                *known = Some(new);
            }
            Some(())
        };
        block_on(self.each(heads, offer))?;
        if !bodies {
            return Ok(Box::new([Ok(latest.into_values().flatten().collect())].into_iter()));
        }
        let times = Vec::from_iter(latest.values().flatten().map(|it| lit(time_value(it.time))));
        let rows = self.rows(&revisions::TABLE, condition.and(among("time", times.into_iter())))?;
        let is_chosen = move |record: &Record| {
            let Record::Revision(it) = record else { return false };
            let is_same =
                |chosen: &mut Revision| (chosen.position(), chosen.source) == (it.position(), it.source);
            latest.get_mut(&it.uid).and_then(|chosen| chosen.take_if(is_same)).is_some()
        };
        self.pages(rows, revisions::record, is_chosen, revision)
    }

    fn pages<T: 'static>(
        self: &Arc<Self>,
        rows: DataFrame,
        decode: Decode,
        mut is_wanted: impl FnMut(&Record) -> bool + 'static,
        take: fn(Record) -> Option<T>,
    ) -> Result<Pages<T>> {
        let (mut batches, archived) =
            (block_on(async { rows.execute_stream().await.map_err(explained) })?, self.clone());
        let mut next = move || {
            let Some(batch) = block_on(async { batches.try_next().await.map_err(explained) })? else {
                return Ok(None);
            };
            let records = (0..batch.num_rows()).map(|index| decode(&Row { batch: &batch, index }));
            let mut records: Vec<Record> =
                records.collect::<Option<_>>().ok_or_else(|| archived.foreign())?;
            records.retain(&mut is_wanted);
            Ok(Some(archived.guard(records)?.into_iter().filter_map(take).collect()))
        };
        Ok(Box::new(std::iter::from_fn(move || next().transpose())))
    }
}
