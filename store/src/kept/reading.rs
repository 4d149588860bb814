//! Reads kept verdicts without writing, however far behind they are.

use std::collections::BTreeMap;
use std::path::Path;

use kinquest_model::{GroupResource, Judge, KeptVisitor, Time};

use super::head::Head;
use super::pages::{self, page_of};
use super::review::Review;
use super::views::{KEY_WORDS, TO_WORDS};
use crate::db::{Row, Sql, values};
use crate::error::Result;
use crate::file::{self, Age};
use crate::reader::Reader;
use crate::reader::lives::key;

/// A reader that is further behind than this does without.
const MOST_RECORDS: u64 = 50_000;
const FEW_STALE: u64 = 500;
const NAMES_AT_ONCE: usize = 2048;

/// What the kept verdicts add up to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// The objects that `stuck` lists.
    pub stuck: u64,
    /// By rule and severity.
    pub findings: BTreeMap<(String, String), u64>,
}

/// Whether a store is one of this release that may be written, and has too few of a judge's verdicts to be quick.
pub fn lacks_verdicts(path: impl AsRef<Path>, judge: &dyn Judge) -> bool {
    let path = path.as_ref();
    let may_write = std::fs::metadata(path).is_ok_and(|it| !it.permissions().readonly())
        && rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok();
    let review = || Reader::open(path)?.held(1)?.review(judge);
    may_write
        && file::recognise(path).is_ok_and(|age| age == Age::Current)
        && review().is_ok_and(|review| review.is_none_or(|(_, stale, _)| stale > FEW_STALE))
}

impl Reader {
    /// With about how many names are stale, of how many. None where nothing that is kept can be used.
    fn review(&self, judge: &dyn Judge) -> Result<Option<(Review, u64, u64)>> {
        let Some(head) = self.read(|db, _| Head::read(db))?.filter(|head| !head.is_marking()) else {
            return Ok(None);
        };
        let review = Review::of(self, judge, &head, MOST_RECORDS)?;
        let count = |sql| self.read(|db, _| db.number(sql, &[])).map(i64::unsigned_abs);
        let stale = count("SELECT count(*) FROM kept_names WHERE urgency NOT NULL")?
            + (review.touched.len() + review.changed.len()) as u64;
        Ok(Some((review, stale, count("SELECT count(*) FROM kept_names")?))
            .filter(|(review, ..)| !review.is_total))
    }

    /// As [`History::kept`](kinquest_model::History::kept), on a reader that is pinned.
    pub(crate) fn visit_kept(
        &self,
        judge: &dyn Judge,
        resource: Option<&GroupResource>,
        visit: KeptVisitor,
    ) -> Result<bool> {
        let Some((review, stale, all)) = self.review(judge)? else { return Ok(false) };
        // Judging names one by one takes about twice as long as a walk over them all.
        if 2 * stale > all + NAMES_AT_ONCE as u64 {
            return Ok(false);
        }
        let Review { head, mut changed, touched, .. } = review;
        changed.retain(|key, _| resource.is_none_or(|only| *only == key.resource));
        let (mut last, mut page) = (0, None);
        loop {
            let mut sql = Sql::new(&format!("SELECT n.id, {KEY_WORDS},"));
            sql.push("n.urgency IS NULL AND (n.expires IS NULL OR n.position = ?)", &values![head.position]);
            sql.push(&format!("FROM kept_names n NOT INDEXED {TO_WORDS} WHERE n.id > ?"), &values![last]);
            sql.and("g.text = ?", resource.map(|it| &it.group))
                .and("r.text = ?", resource.map(|it| &it.resource));
            sql.push("ORDER BY n.id LIMIT ?", &values![NAMES_AT_ONCE]);
            let read = |row: &mut Row| Ok((row.take::<i64>()?, key(row)?, row.take::<bool>()?));
            let names = self.read(|db, _| db.all(&sql.text, &sql.values, read))?;
            for (id, key, is_current) in &names {
                let is_current = changed.remove(key).is_none() && *is_current && !touched.contains(id);
                if is_current && page.as_ref().is_none_or(|(number, _)| *number != page_of(*id)) {
                    page = Some((page_of(*id), self.read(|db, _| pages::verdicts(db, page_of(*id)))?));
                }
                let text = page.as_ref().filter(|_| is_current).and_then(|(_, texts)| texts.get(id));
                if visit(key, text.map(String::as_str)).is_break() {
                    return Ok(true);
                }
            }
            let Some((id, ..)) = names.last() else { break };
            last = *id;
        }
        let _ = changed.keys().try_for_each(|key| visit(key, None));
        Ok(true)
    }

    /// With the findings that go on, or ended after a time. It is as current as the keeper is.
    pub fn tally(&self, since: Time) -> Result<Tally> {
        let findings = format!(
            "SELECT r.text, s.text, count(*) FROM (
                 SELECT DISTINCT id, summary, rule, severity FROM kept_findings WHERE coalesce(ended_at, {}) >= ?
             ) CROSS JOIN kept_words r ON r.id = rule CROSS JOIN kept_words s ON s.id = severity GROUP BY 1, 2",
            i64::MAX
        );
        self.read(|db, _| {
            if Head::read(db)?.is_none() {
                return Ok(Tally::default());
            }
            let stuck = db.number("SELECT sum(stuck) FROM kept_names WHERE stuck > 0", &[])?.unsigned_abs();
            let read = |row: &mut Row| Ok(((row.take()?, row.take()?), row.take()?));
            Ok(Tally { stuck, findings: db.all(&findings, &values![since], read)?.into_iter().collect() })
        })
    }
}
