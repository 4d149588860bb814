//! Finding requests and log lines.

use kinquest_model::{
    GroupResource, Limit, LogLine, ObjectKey, Request, RequestFilter, Span, Time, WRITE_VERBS,
};

use super::lives::{KEY_COLUMNS, Where, key};
use crate::db::{Db, Row, Sql, values};
use crate::error::Result;
use crate::log::Cache;
use crate::projection::codes::{self, Facet, STRETCH_BITS, fingerprint, stretch};

/// Conditions on `calls c`, joined to `keys k`, `places p`, `clients u` and `actions a`.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    pub address: Where<'a>,
    pub subresource: Option<&'a String>,
    pub user: Option<&'a String>,
    pub verbs: &'a [&'a str],
    pub failed: Option<bool>,
    pub span: Span,
}

impl<'a> Search<'a> {
    pub fn of(filter: &'a RequestFilter) -> Search<'a> {
        let RequestFilter { verbs, failed, span, .. } = *filter;
        let address = Where::new(&filter.resource, &filter.namespace, &filter.name);
        Search {
            address,
            subresource: filter.subresource.as_ref(),
            user: filter.user.as_ref(),
            verbs,
            failed,
            span,
        }
    }

    /// A query up to the end of its conditions, and the terms that order it by time along its index.
    pub fn select(&self, columns: &str) -> (Sql, &'static [&'static str]) {
        let mut sql = Sql::new(&format!("SELECT {columns} FROM"));
        let order = self.add_tables(&mut sql);
        self.address.add_to(&mut sql);
        sql.push("AND NOT c.hidden", &[]).and("a.subresource = ?", self.subresource);
        sql.and("? IN (u.username, nullif(u.impersonated_by, ''))", self.user);
        sql.and("(coalesce(c.code, 0) >= 400) = ?", self.failed);
        if !self.verbs.is_empty() {
            let verbs: Vec<_> = self.verbs.iter().map(|verb| (*verb).into()).collect();
            sql.push(&format!("AND a.verb IN (?{})", ", ?".repeat(verbs.len() - 1)), &verbs);
        }
        (sql, order)
    }

    fn add_tables(&self, sql: &mut Sql) -> &'static [&'static str] {
        const NAMES: &str = "LEFT JOIN clients u ON u.id = c.client LEFT JOIN actions a ON a.id = c.action";
        let Where { api_group, resource, namespace, name } = self.address;
        let Span { from, to } = self.span;
        let is_one_key = api_group.and(resource).and(namespace).is_some();
        // The empty name stands for every collection, so alone it narrows little.
        if name.is_some_and(|name| is_one_key || !name.is_empty()) {
            sql.push("places p CROSS JOIN keys k ON k.place = p.id", &[]);
            sql.push("CROSS JOIN calls c INDEXED BY calls_by_key ON c.key = k.id", &[]).push(NAMES, &[]);
            sql.push("WHERE c.received BETWEEN ? AND ?", &values![from, to]);
            return &["c.received"];
        }
        let start = format!("max(s.stretch << {STRETCH_BITS}, ?)");
        let end = format!("min(((s.stretch + 1) << {STRETCH_BITS}) - 1, ?)");
        sql.push(
            &format!("activity s CROSS JOIN calls c ON c.received BETWEEN {start} AND {end}"),
            &values![from, to],
        );
        // The place comes first, since it rules most rows out.
        sql.push("LEFT JOIN keys k ON k.id = c.key LEFT JOIN places p ON p.id = k.place", &[])
            .push(NAMES, &[]);
        sql.push("WHERE s.stretch BETWEEN ? AND ?", &values![stretch(from), stretch(to)]);
        let whole = api_group
            .zip(resource)
            .map(|(group, resource)| GroupResource { group: group.clone(), resource: resource.clone() });
        let location = match (&whole, resource, namespace) {
            (Some(whole), _, Some(namespace)) => Some(Facet::Place(whole, namespace)),
            (_, Some(resource), _) => Some(Facet::Resource(resource)),
            (_, None, namespace) => namespace.map(|namespace| Facet::Namespace(namespace)),
        };
        let mut facets = location.into_iter().chain(self.user.map(|user| Facet::User(user)));
        sql.push(
            "AND s.facet = ? AND s.sorts & ?",
            &values![facets.next().unwrap_or(Facet::All).code(), self.sorts()],
        );
        if let Some(other) = facets.next() {
            let shared = "AND (SELECT sorts FROM activity t WHERE t.facet = ? AND t.stretch = s.stretch) & ?";
            sql.push(shared, &values![other.code(), self.sorts()]);
        }
        &["s.stretch", "c.received"]
    }

    fn sorts(&self) -> i64 {
        let every_verb = WRITE_VERBS.into_iter().chain(["get"]).filter(|_| self.verbs.is_empty());
        let outcomes =
            [false, true].into_iter().filter(|failed| self.failed.is_none_or(|wanted| wanted == *failed));
        let verbs = self.verbs.iter().copied().chain(every_verb.map(|verb| verb as &str));
        verbs
            .flat_map(|verb| outcomes.clone().map(move |failed| codes::sort(verb, failed)))
            .fold(0, |a, b| a | b)
    }

    pub fn locate(&self, db: &mut Db, limit: Option<Limit>) -> Result<Vec<(Time, u64)>> {
        let (mut sql, order) = self.select("c.received, c.seq");
        match limit {
            None => sql.push("", &[]),
            Some(Limit::First(count)) => {
                sql.push(&format!("ORDER BY {} LIMIT ?", order.join(", ")), &values![count])
            }
            Some(Limit::Last(count)) => {
                sql.push(&format!("ORDER BY {} DESC LIMIT ?", order.join(" DESC, ")), &values![count])
            }
        };
        db.all(&sql.text, &sql.values, timed)
    }
}

fn timed(row: &mut Row) -> Result<(Time, u64)> {
    Ok((row.time()?, row.take()?))
}

/// The numbers of `count` records, in the log's order, and of any others that share the last one's time.
/// Only the records themselves can put those in order.
fn with_ties(
    count: usize,
    mut locate: impl FnMut(Option<Time>, usize) -> Result<Vec<(Time, u64)>>,
) -> Result<Vec<u64>> {
    let mut found = locate(None, count.saturating_add(1))?;
    if found.len() > count
        && let Some((next, _)) = found.pop()
        && found.last().is_some_and(|(last, _)| *last == next)
    {
        found.extend(locate(Some(next), usize::MAX)?);
    }
    let mut numbers: Vec<u64> = found.into_iter().map(|(_, seq)| seq).collect();
    numbers.sort_unstable();
    numbers.dedup();
    Ok(numbers)
}

/// The numbers of the requests that match, and of any that tie with the last within the limit.
pub fn numbers(db: &mut Db, filter: &RequestFilter) -> Result<Vec<u64>> {
    let search = Search::of(filter);
    let (count, end): (_, fn(usize) -> Limit) = match filter.limit {
        None => (usize::MAX, Limit::First),
        Some(Limit::First(count)) => (count, Limit::First),
        Some(Limit::Last(count)) => (count, Limit::Last),
    };
    with_ties(count, |instant, count| {
        let search = Search { span: instant.map_or(search.span, Span::instant), ..search };
        search.locate(db, (count < usize::MAX).then(|| end(count)))
    })
}

pub fn requests(db: &mut Db, cache: &Cache, filter: &RequestFilter) -> Result<Vec<Request>> {
    let mut requests =
        numbers(db, filter)?.into_iter().map(|seq| cache.request(db, seq)).collect::<Result<Vec<_>>>()?;
    requests.sort_by(|a, b| a.natural_key().cmp(&b.natural_key()));
    match filter.limit {
        Some(Limit::Last(count)) => drop(requests.drain(..requests.len().saturating_sub(count))),
        Some(Limit::First(count)) => requests.truncate(count),
        None => {}
    }
    Ok(requests)
}

pub fn requested_keys(db: &mut Db, cache: &Cache, filter: &RequestFilter) -> Result<Vec<ObjectKey>> {
    let mut keys = if filter.limit.is_some() {
        requests(db, cache, filter)?.into_iter().map(|request| request.key).collect()
    } else {
        let (sql, _) = Search::of(filter).select(&format!("DISTINCT {KEY_COLUMNS}"));
        db.all(&sql.text, &sql.values, key)?
    };
    keys.sort_unstable();
    keys.dedup();
    Ok(keys)
}

pub fn line_numbers(db: &mut Db, namespace: &str, name: &str, span: Span, limit: usize) -> Result<Vec<u64>> {
    let sql = "SELECT DISTINCT time, seq FROM mentions WHERE name = ? AND time BETWEEN ? AND ? AND namespace IN (0, ?)
               ORDER BY time DESC LIMIT ?";
    with_ties(limit, |instant, count| {
        let Span { from, to } = instant.map_or(span, Span::instant);
        db.all(
            sql,
            &values![fingerprint(&name), from, to, codes::mentioned_namespace(namespace), count],
            timed,
        )
    })
}

pub fn logs(
    db: &mut Db,
    cache: &Cache,
    namespace: &str,
    name: &str,
    span: Span,
    limit: usize,
) -> Result<Vec<LogLine>> {
    let numbers = line_numbers(db, namespace, name, span, limit)?;
    let mut lines = numbers.into_iter().map(|seq| cache.log_line(db, seq)).collect::<Result<Vec<_>>>()?;
    lines.sort();
    Ok(lines.split_off(lines.len().saturating_sub(limit)))
}
