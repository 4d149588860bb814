//! Divides a scan among threads.

use kinquest_model::{Span, Time};

use crate::db::{Row, values};
use crate::error::Result;
use crate::reader::Reader;

/// A share of fewer records saves less than its connection costs.
const LEAST_RECORDS: i64 = 8_192;

/// A part of the store, as first and last in each of the orders that a scan can go along.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Share {
    pub(super) records: (i64, i64),
    pub(super) lives: (i64, i64),
    pub(super) span: Span,
}

impl Reader {
    /// Up to so many shares, which give each row of any scan once, whatever is recorded meanwhile.
    pub fn shares(&self, most: usize) -> Result<Vec<Share>> {
        self.read(|db, _| {
            let sql = "SELECT (SELECT coalesce(min(last), 0) FROM blocks), seq,
                              (SELECT coalesce(min(id), 0) FROM lives), (SELECT coalesce(max(id), 0) FROM lives) FROM head";
            let read = |row: &mut Row| Ok(((row.take()?, row.take()?), (row.take()?, row.take()?)));
            let (records, lives): ((i64, i64), (i64, i64)) = db.first(sql, &[], read)?.unwrap_or_default();
            let count = ((records.1 - records.0) / LEAST_RECORDS).clamp(1, most.max(1) as i64);
            let cuts = |(first, last): (i64, i64)| (1..count).map(move |n| first + (last - first) / count * n);
            let sql = "SELECT newest FROM blocks WHERE last >= ? ORDER BY last LIMIT 1";
            let mut times = cuts(records).map(|seq| db.number(sql, &values![seq])).collect::<Result<Vec<_>>>()?;
            times.sort_unstable();
            let share = |((records, lives), (from, to))| {
                let span = Span::new(Time::from_micros(from), Time::from_micros(to));
                Share { records, lives, span }
            };
            let numbers = |range| between(0, cuts(range).collect(), i64::MAX);
            let spans = between(Time::MIN.micros(), times, Time::MAX.micros());
            Ok(numbers(records).zip(numbers(lives)).zip(spans).map(share).collect())
        })
    }
}

/// Each cut ends a range, and the next begins after it.
fn between(first: i64, cuts: Vec<i64>, last: i64) -> impl Iterator<Item = (i64, i64)> {
    let starts = [first].into_iter().chain(cuts.clone().into_iter().map(|cut| cut + 1));
    starts.zip(cuts.into_iter().chain([last]))
}
