//! Streaming scans, for SQL. Each page is a short read of its own, so a slow consumer holds no
//! transaction open, and a long scan may include records that arrive while it runs.

mod requests;
mod revisions;
mod share;

use std::ops::RangeInclusive;

use ahash::{HashMap, HashSet};
use kinquest_model::{LogLine, Span};
pub use requests::RequestRow;

pub use share::Share;

use super::Reader;
use super::lives::{WITHOUT_EVENTS, Where};
use crate::db::{Db, Row, Sql, values};
use crate::error::{Error, Result};
use crate::log::Cache;

/// What to scan. Every condition that is given and applies to the table must hold. As in keys, the
/// empty string stands for no namespace, no name and the core group.
#[derive(Clone, Debug, Default)]
pub struct Scan {
    /// This and `records` are the only conditions that apply to log lines.
    pub span: Span,
    /// Only what the records with these numbers give, less those that retention carried there.
    pub records: Option<RangeInclusive<u64>>,
    /// Takes those too, for an archive that begins after their originals were dropped.
    pub with_carried: bool,
    pub without_events: bool,
    /// Of revisions: resources to leave out, in whichever group.
    pub without_resources: Vec<String>,
    pub api_group: Option<String>,
    pub resource: Option<String>,
    pub namespace: Option<String>,
    pub name: Option<String>,
    /// Of revisions.
    pub kind: Option<String>,
    /// Of revisions.
    pub uid: Option<String>,
    /// Of requests: any of these; all if there are none.
    pub verbs: Vec<String>,
    /// Of requests: the identity that one ran as, or the caller that impersonated it.
    pub user: Option<String>,
    /// Of requests: whether the code is 400 or more.
    pub failed: Option<bool>,
    /// Whether to decode records, for a revision's body and [`RequestRow::full`].
    pub bodies: bool,
    /// The key and the UID of a row may be left empty, which spares a lookup for each object.
    pub without_keys: bool,
    /// Only this one of [`Reader::shares`].
    pub share: Option<Share>,
}

/// The pages of a scan, none of them empty. Getting one blocks.
pub struct Pages<T>(Option<NextPage<T>>);

type NextPage<T> = Box<dyn FnMut() -> Result<Vec<T>> + Send>;

impl<T> Iterator for Pages<T> {
    type Item = Result<Vec<T>>;

    fn next(&mut self) -> Option<Self::Item> {
        let page = Some(self.0.as_mut()?()).filter(|page| !page.as_ref().is_ok_and(Vec::is_empty));
        if !matches!(page, Some(Ok(_))) {
            self.0 = None;
        }
        page
    }
}

/// The last row of a page, in the order of its scan.
type Mark = (i64, i64);
const START: Mark = (i64::MIN, i64::MIN);

impl Reader {
    /// Log lines, oldest first.
    pub fn scan_logs(&self, mut scan: Scan) -> Pages<LogLine> {
        self.pages(scan.share.is_some(), move |db, cache, mark| {
            if mark == START {
                scan.fit_span(db)?;
            }
            let sql =
                "SELECT time, digest, seq FROM notes WHERE is_log AND (time, digest) > (?, ?) AND time <= ?
                       AND seq BETWEEN ? AND ? ORDER BY time, digest LIMIT 1024";
            let (time, digest) = mark.max((scan.span.from.micros(), i64::MIN));
            let (first, last) = scan.numbers();
            let rows = db.all(sql, &values![time, digest, scan.span.to, first, last], |row| {
                Ok((mark_of(row)?, row.take()?))
            })?;
            rows.into_iter().map(|(mark, seq)| Ok((mark, cache.log_line(db, seq)?))).collect()
        })
    }

    fn span(&self, sql: &str) -> Result<Option<Span>> {
        let read = |row: &mut Row| Ok(row.optional_time()?.zip(row.optional_time()?));
        Ok(self.read(|db, _| db.first(sql, &[], read))?.flatten().map(|(from, to)| Span::new(from, to)))
    }

    /// Shares run side by side, and in one cache each would push out the frames that another is going round.
    fn pages<T>(
        &self,
        is_share: bool,
        mut page: impl FnMut(&mut Db, &Cache, Mark) -> Result<Vec<(Mark, T)>> + Send + 'static,
    ) -> Pages<T> {
        let (reader, mut mark, own) = (self.clone(), START, is_share.then(|| self.0.cache.apart()));
        Pages(Some(Box::new(move || {
            let rows = reader
                .connected(|db, cache| db.snapshot(|db| page(db, own.as_ref().unwrap_or(cache), mark)))?;
            mark = rows.last().map_or(mark, |(last, _)| *last);
            Ok(rows.into_iter().map(|(_, row)| row).collect())
        })))
    }
}

fn mark_of(row: &mut Row) -> Result<Mark> {
    Ok((row.take()?, row.take()?))
}

impl Scan {
    fn address(&self) -> Where<'_> {
        let Scan { api_group, resource, namespace, name, .. } = self;
        Where {
            api_group: api_group.as_ref(),
            resource: resource.as_ref(),
            namespace: namespace.as_ref(),
            name: name.as_ref(),
        }
    }

    fn numbers(&self) -> (i64, i64) {
        let signed = |seq: &u64| i64::try_from(*seq).unwrap_or(i64::MAX);
        self.records.as_ref().map_or((0, i64::MAX), |range| (signed(range.start()), signed(range.end())))
    }

    fn add_exclusions(&self, sql: &mut Sql, table: &str) {
        if self.records.is_some() {
            let (first, last) = self.numbers();
            sql.push(
                &format!("AND +{table}.seq BETWEEN ? AND ? AND (? OR NOT {table}.carried)"),
                &values![first, last, self.with_carried],
            );
        }
        if self.without_events {
            sql.push(WITHOUT_EVENTS, &[]);
        }
    }

    /// For tables in order of time: narrows the span to its share's, and to that of the blocks which hold `records`.
    fn fit_span(&mut self, db: &mut Db) -> Result<()> {
        if let Some(Share { span, .. }) = self.share {
            self.span = Span::new(self.span.from.max(span.from), self.span.to.min(span.to));
        }
        let Some(records) = &self.records else { return Ok(()) };
        let sql = "SELECT min(oldest), max(newest) FROM blocks WHERE last >= ?1
            AND last <= coalesce((SELECT min(last) FROM blocks WHERE last >= ?2), ?2)";
        let read = |row: &mut Row| Ok(Span::between(row.optional_time()?, row.optional_time()?));
        let blocks = db.first(sql, &values![*records.start(), *records.end()], read)?.unwrap_or_default();
        self.span = Span::new(self.span.from.max(blocks.from), self.span.to.min(blocks.to));
        Ok(())
    }

    fn page_rows(&self) -> usize {
        if self.bodies { 256 } else { 4096 }
    }
}

/// What some ids stand for. Rows carry only ids, because many rows of a page share each name.
struct Named<T>(HashMap<i64, T>);

impl<T> Named<T> {
    /// `tables` begins with the table of the ids, whose alias is `alias`.
    fn read(
        db: &mut Db,
        (columns, alias, tables): (&str, &str, &str),
        ids: impl Iterator<Item = i64>,
        read: impl Fn(&mut Row) -> Result<T>,
    ) -> Result<Self> {
        let ids = Vec::from_iter(ids.collect::<HashSet<_>>());
        let sql = format!(
            "SELECT {alias}.id, {columns} FROM json_each(?) j CROSS JOIN {tables} WHERE {alias}.id = j.value"
        );
        let named = db.all(&sql, &values![&format!("{ids:?}")], |row| Ok((row.take()?, read(row)?)))?;
        Ok(Named(named.into_iter().collect()))
    }

    fn get(&self, id: i64) -> Result<&T> {
        self.0.get(&id).ok_or_else(|| Error::Damaged("a name is missing from its index".into()))
    }

    fn get_or_empty(named: Option<&Self>, id: i64) -> Result<T>
    where
        T: Clone + Default,
    {
        named.map_or_else(|| Ok(T::default()), |named| named.get(id).cloned())
    }
}
