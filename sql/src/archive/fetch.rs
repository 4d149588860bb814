//! Copies from an archive all that some lookups would find. Each call scans a table once or twice, however many
//! lookups it is given.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use datafusion::prelude::{DataFrame, Expr, SessionContext, col, lit};
use futures::TryStreamExt;
use kinquest_model::{Journal, Limit, Lookup, ObjectKey, Record, RequestFilter, Span, Time};

use super::census::{self, Census};
use super::staging::joined;
use super::{Archived, Files, context};
use crate::error::{Result, explained, failed};
use crate::tables::column::{Row, time_value};
use crate::tables::{Table, logs, requests, revisions};

/// A longer list of values costs more to plan than it spares in reading.
const MOST_LISTED: usize = 1_000;
const BATCH_RECORDS: usize = 2_048;

type Decode = fn(&Row) -> Option<Record>;
const CONTEXT: Decode = |row| Record::decode(row.text("record")?).ok();

#[derive(Default)]
pub struct Fetcher {
    census: Census,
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

fn during(spans: impl Iterator<Item = Span>) -> Expr {
    let hull = spans.map(Some).reduce(joined).flatten();
    hull.map_or(lit(false), |span| col("time").between(lit(time_value(span.from)), lit(time_value(span.to))))
}

impl Archived {
    pub(super) fn rows(self: &Arc<Self>, table: &'static dyn Table, condition: Expr) -> Result<DataFrame> {
        let session = SessionContext::new_with_state(self.session().map_err(explained)?);
        let rows = session.read_table(Arc::new(Files { table, archived: self.clone() }));
        rows.and_then(|rows| rows.filter(condition)).map_err(explained)
    }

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

    fn foreign(&self) -> kinquest_model::AnswerError {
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
        Ok(new + journal.commit(records.into()).await.map_err(failed)?)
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
        if !archived.is_small() {
            self.lookups(archived, &census::specimens(archived, &served).await?, journal).await?;
        }
        Ok(())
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
                Lookup::Lives(filter) => lives.push(filter),
                Lookup::Revisions { uid, .. } => drop(uids.insert(uid.clone())),
                Lookup::Requests(filter) => requests.push(Choice::new(filter, false)),
                Lookup::RequestedKeys(filter) => requests.push(Choice::new(filter, filter.limit.is_none())),
                Lookup::Logs { namespace, name, span, .. } => lines.push((namespace, name, *span)),
            }
        }
        uids.extend(self.census.uids(archived, &lives).await?);
        let mut new = copy_requests(archived, requests, &mut uids, journal).await?;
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

/// When the requests were received that one lookup needs.
struct Choice<'a> {
    filter: &'a RequestFilter,
    times: BTreeSet<Time>,
    /// Where one request for each name will do.
    by_name: Option<HashMap<ObjectKey, Time>>,
}

impl Choice<'_> {
    fn new(filter: &RequestFilter, is_by_name: bool) -> Choice<'_> {
        Choice { filter, times: BTreeSet::new(), by_name: is_by_name.then(HashMap::new) }
    }

    fn offer(&mut self, key: &ObjectKey, received: Time) {
        if let Some(by_name) = &mut self.by_name {
            let latest = by_name.entry(key.clone()).or_insert(received);
            *latest = received.max(*latest);
            return;
        }
        self.times.insert(received);
        match self.filter.limit {
            Some(Limit::First(count)) if self.times.len() > count => drop(self.times.pop_last()),
            Some(Limit::Last(count)) if self.times.len() > count => drop(self.times.pop_first()),
            _ => {}
        }
    }
}

/// Chooses without the bodies, and then copies. Adds the lives that the replies show to `uids`.
async fn copy_requests(
    archived: &Arc<Archived>,
    choices: Vec<Choice<'_>>,
    uids: &mut HashSet<String>,
    journal: &dyn Journal,
) -> Result<u64> {
    let (condition, mut by_name) = (may_match(&choices), HashMap::<_, Vec<_>>::new());
    if choices.is_empty() {
        return Ok(0);
    }
    choices
        .into_iter()
        .for_each(|choice| by_name.entry(choice.filter.name.clone()).or_default().push(choice));
    let heads = archived
        .rows(&requests::TABLE, condition.clone())?
        .select_columns(&["details"])
        .map_err(explained)?;
    let offer = |row: &Row| {
        let Record::Request(request) = requests::record(row)? else { return None };
        for name in [None, Some(request.key.name.clone())] {
            let choices = by_name.get_mut(&name).into_iter().flatten();
            choices
                .filter(|it| it.filter.admits(&request))
                .for_each(|it| it.offer(&request.key, request.received));
        }
        Some(())
    };
    archived.each(heads, offer).await?;
    let chosen = by_name.into_values().flatten();
    let times: HashSet<Time> = chosen
        .flat_map(|it| it.times.into_iter().chain(it.by_name.into_iter().flat_map(HashMap::into_values)))
        .collect();
    let condition = during(times.iter().copied().map(Span::instant))
        .and(among("time", times.iter().map(|time| lit(time_value(*time)))))
        .and(condition);
    let is_wanted = |record: &Record| {
        let Record::Request(request) = record else { return false };
        let is_wanted = times.contains(&request.received);
        uids.extend(is_wanted.then(|| request.observations()).into_iter().flatten().map(|it| it.uid));
        is_wanted
    };
    archived.copy(archived.rows(&requests::TABLE, condition)?, requests::record, is_wanted, journal).await
}

/// A condition on the small columns that every request meets which any of the lookups admits.
fn may_match(choices: &[Choice]) -> Expr {
    let (mut names, mut sorts) = (BTreeSet::new(), HashMap::<_, Vec<Span>>::new());
    for Choice { filter, .. } in choices {
        match filter.name.as_ref().filter(|name| !name.is_empty()) {
            Some(name) => drop(names.insert(name)),
            None => sorts
                .entry((filter.resource.as_ref().map(|it| &it.resource), filter.verbs))
                .or_default()
                .push(filter.span),
        }
    }
    let of_sort = |((resource, verbs), spans): ((Option<&String>, &[&str]), Vec<Span>)| {
        let resource = resource.filter(|it| !it.is_empty()).map(|resource| col("resource").eq(lit(resource)));
        let verbs = (!verbs.is_empty()).then(|| among("verb", verbs.iter().copied().map(lit)));
        resource.into_iter().chain(verbs).fold(during(spans.into_iter()), Expr::and)
    };
    let any = match sorts.len() {
        0..=64 => sorts.into_iter().map(of_sort).fold(among("name", names.into_iter().map(lit)), Expr::or),
        _ => lit(true),
    };
    during(choices.iter().map(|choice| choice.filter.span)).and(any)
}
