//! The scan of requests.

use kinquest_model::{Level, ObjectKey, Request, Source, Span, Time};

use super::{Mark, Named, Pages, START, Scan};
use crate::db::{Db, Row, values};
use crate::error::Result;
use crate::log::Cache;
use crate::projection::codes::{LEVELS, SOURCES, decode};
use crate::reader::Reader;
use crate::reader::lives::{KEY_COLUMNS, key};
use crate::reader::requests::Search;

/// What the index knows of a request. Text that the record does not give is empty.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RequestRow {
    pub received: Time,
    pub completed: Time,
    pub source: Source,
    pub level: Level,
    pub verb: String,
    pub subresource: String,
    pub api_version: String,
    pub key: ObjectKey,
    /// The identity that it ran as.
    pub username: String,
    pub impersonated_by: String,
    pub user_agent: String,
    /// The first of its source addresses.
    pub source_ip: String,
    pub code: Option<u16>,
    pub full: Option<Request>,
}

impl From<Request> for RequestRow {
    fn from(request: Request) -> RequestRow {
        let caller = request.impersonated.as_ref().map(|_| request.user.username.clone());
        RequestRow {
            received: request.received,
            completed: request.completed,
            source: request.source,
            level: request.level,
            verb: request.verb.clone(),
            subresource: request.subresource.clone(),
            api_version: request.api_version.clone(),
            key: request.key.clone(),
            username: request.actor().username.clone(),
            impersonated_by: caller.unwrap_or_default(),
            user_agent: request.user_agent.clone(),
            source_ip: request.source_ips.first().cloned().unwrap_or_default(),
            code: request.code(),
            full: Some(request),
        }
    }
}

/// A row of `calls`.
struct Call {
    received: i64,
    seq: i64,
    took: i64,
    code: Option<u16>,
    key: i64,
    client: i64,
    action: i64,
}

impl Reader {
    /// Merged requests, oldest first.
    pub fn scan_requests(&self, mut scan: Scan) -> Pages<RequestRow> {
        self.pages(scan.share.is_some(), move |db, cache, mark| {
            if mark == START {
                scan.fit_span(db)?;
            }
            scan.requests(db, cache, mark)
        })
    }

    /// The times of the first and the last row of a scan of all requests.
    pub fn span_of_requests(&self) -> Result<Option<Span>> {
        self.span(
            "SELECT (SELECT min(received) FROM calls WHERE NOT hidden), (SELECT max(received) FROM calls WHERE NOT hidden)",
        )
    }
}

impl Scan {
    fn calls(&self, db: &mut Db, mark: Mark) -> Result<Vec<Call>> {
        let verbs: Vec<&str> = self.verbs.iter().map(String::as_str).collect();
        let search = Search {
            address: self.address(),
            subresource: None,
            user: self.user.as_ref(),
            verbs: &verbs,
            failed: self.failed,
            span: Span::new(self.span.from.max(Time::from_micros(mark.0)), self.span.to),
        };
        let (mut sql, order) = search.select("c.received, c.seq, c.took, c.code, c.key, c.client, c.action");
        self.add_exclusions(&mut sql, "c");
        sql.push("AND (+c.received, c.seq) > (?, ?)", &values![mark.0, mark.1]);
        sql.push(&format!("ORDER BY {}, c.seq LIMIT {}", order.join(", "), self.page_rows()), &[]);
        db.all(&sql.text, &sql.values, |row| {
            let (received, seq, took, code) = (row.take()?, row.take()?, row.take()?, row.take()?);
            Ok(Call { received, seq, took, code, key: row.take()?, client: row.take()?, action: row.take()? })
        })
    }

    fn requests(&self, db: &mut Db, cache: &Cache, mark: Mark) -> Result<Vec<(Mark, RequestRow)>> {
        let calls = self.calls(db, mark)?;
        let ids = |id: fn(&Call) -> i64| calls.iter().map(id);
        let of_keys = (KEY_COLUMNS, "k", "keys k CROSS JOIN places p ON p.id = k.place");
        let keys =
            (!self.without_keys).then(|| Named::read(db, of_keys, ids(|call| call.key), key)).transpose()?;
        let of_clients = ("username, impersonated_by, user_agent, source_ip", "u", "clients u");
        let client = |row: &mut Row| Ok([row.take::<String>()?, row.take()?, row.take()?, row.take()?]);
        let clients = Named::read(db, of_clients, ids(|call| call.client), client)?;
        let of_actions = ("verb, subresource, api_version, source, level", "a", "actions a");
        let action = |row: &mut Row| Ok((row.take()?, row.take()?, row.take()?, row.take()?, row.take()?));
        let actions: Named<(String, String, String, i64, i64)> =
            Named::read(db, of_actions, ids(|call| call.action), action)?;
        let row = |call: &Call| -> Result<(Mark, RequestRow)> {
            let [username, impersonated_by, user_agent, source_ip] = clients.get(call.client)?.clone();
            let (verb, subresource, api_version, source, level) = actions.get(call.action)?.clone();
            let received = Time::from_micros(call.received);
            let row = RequestRow {
                received,
                completed: received.shifted(call.took),
                source: decode(&SOURCES, source)?,
                level: decode(&LEVELS, level)?,
                verb,
                subresource,
                api_version,
                key: Named::get_or_empty(keys.as_ref(), call.key)?,
                username,
                impersonated_by,
                user_agent,
                source_ip,
                code: call.code,
                full: self.bodies.then(|| cache.request(db, call.seq.unsigned_abs())).transpose()?,
            };
            Ok(((call.received, call.seq), row))
        };
        calls.iter().map(row).collect()
    }
}
