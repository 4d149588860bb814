//! Announces findings as they open, close and are retracted, in the transaction that keeps them.

use std::collections::BTreeMap;
use std::time::Duration;

use kinquest_model::answer::{Finding, Severity};
use kinquest_model::{Time, Transition, TransitionKind};

use super::head::has_table;
use super::views::id_of;
use super::{packed, unpacked};
use crate::db::{Db, Row, values};
use crate::error::Result;
use crate::reader::Reader;

/// Older transitions are dropped.
const MOST_TRANSITIONS: i64 = 20_000;
/// Later evidence may move one episode's start by this much.
const SHIFT: Duration = Duration::from_secs(5);

pub struct Herald {
    pub now: Time,
    /// A finding that was never seen open is announced only if it ended after this.
    pub since: Option<Time>,
    /// One that ended before this may go with its records, which retracts nothing.
    pub aged_before: Time,
}

impl Herald {
    /// `ids` are those that `kept_findings` may have lost, and `found` what it has just gained.
    pub fn announce<'a>(
        &self,
        db: &mut Db,
        ids: Vec<i64>,
        found: impl Iterator<Item = &'a Finding>,
    ) -> Result<()> {
        let mut concerned: BTreeMap<i64, Option<&Finding>> = ids.into_iter().map(|id| (id, None)).collect();
        for finding in found {
            let weight = |it: &Finding| (it.to.unwrap_or(Time::MAX), it.severity);
            let best = concerned.entry(id_of(finding)).or_default();
            *best = best.filter(|best| weight(best) >= weight(finding)).or(Some(finding));
        }
        // Several lives may each give a finding of one id, which ends with the last of them.
        let sql = format!(
            "SELECT column1, (SELECT max(coalesce(ended_at, {})) FROM kept_findings WHERE id = column1), a.data,
                    (SELECT ended_by FROM kept_findings WHERE id = column1 ORDER BY ended_at DESC)
             FROM {{rows}} LEFT JOIN announced a ON a.id = column1",
            Time::MAX.micros()
        );
        let read = |row: &mut Row| {
            Ok((
                row.take::<i64>()?,
                row.optional_time()?,
                row.take::<Option<Vec<u8>>>()?,
                row.take::<Option<String>>()?,
            ))
        };
        for (id, end, told, ended_by) in
            db.bulk_query(&sql, &Vec::from_iter(concerned.keys().map(|id| values![*id])), read)?
        {
            let told: Option<Finding> = told.map(|data| unpacked(&data)).transpose()?;
            for (kind, finding) in self.steps(told, concerned[&id], end, ended_by) {
                self.tell(db, id, kind, finding)?;
            }
            if end.is_none() {
                db.execute("DELETE FROM announced WHERE id = ?", &values![id])?;
            }
        }
        let sql = "DELETE FROM transitions WHERE number <= (SELECT max(number) FROM transitions) - ?";
        db.execute(sql, &values![MOST_TRANSITIONS]).map(drop)
    }

    /// `end` is none where the finding has vanished, and the end of time while it lasts.
    fn steps(
        &self,
        told: Option<Finding>,
        found: Option<&Finding>,
        end: Option<Time>,
        ended_by: Option<String>,
    ) -> Vec<(TransitionKind, Finding)> {
        use TransitionKind::{Closed, Opened, Retracted};
        let found = found.filter(|it| Some(it.to.unwrap_or(Time::MAX)) == end).cloned();
        match (told, found, end) {
            (Some(told), _, None) if told.to.is_none_or(|to| to >= self.aged_before) => {
                vec![(Retracted, told)]
            }
            (told, Some(found), Some(Time::MAX)) => {
                let is_news = told.is_none_or(|told| told.to.is_some() || told.severity < found.severity);
                Vec::from_iter(is_news.then_some((Opened, found)))
            }
            (Some(told), found, Some(end)) if told.to.is_none() && end < Time::MAX => {
                vec![(Closed, found.unwrap_or(Finding { to: Some(end), ended_by, ..told }))]
            }
            // It came and went between two looks.
            (told, Some(found), Some(end)) => {
                let is_another =
                    told.is_none_or(|told| told.to < Some(found.from) && told.from < found.from - SHIFT);
                let is_news =
                    is_another && found.severity > Severity::Info && self.since.is_some_and(|it| end >= it);
                if is_news { vec![(Opened, found.clone()), (Closed, found)] } else { Vec::new() }
            }
            _ => Vec::new(),
        }
    }

    fn tell(&self, db: &mut Db, id: i64, kind: TransitionKind, finding: Finding) -> Result<()> {
        let is_open = kind == TransitionKind::Opened;
        db.execute(
            "INSERT OR REPLACE INTO announced VALUES (?, ?, ?)",
            &values![id, is_open, packed(&finding)?],
        )?;
        let transition = Transition { number: 0, id: finding.id(), kind, at: self.now, finding };
        db.execute("INSERT INTO transitions (data) VALUES (?)", &values![packed(&transition)?]).map(drop)
    }
}

impl Reader {
    /// The first transitions after a number, in order. The latest 20,000 are kept, so a jump in the numbers shows a
    /// follower that it fell behind, and should start again from [`Reader::open_findings`].
    pub fn transitions(&self, after: u64, limit: usize) -> Result<Vec<Transition>> {
        let sql = "SELECT number, data FROM transitions WHERE number > ? ORDER BY number LIMIT ?";
        let read =
            |row: &mut Row| Ok(Transition { number: row.take()?, ..unpacked(&row.take::<Vec<u8>>()?)? });
        self.read(|db, _| {
            if has_table(db, "transitions")? {
                db.all(sql, &values![after, limit], read)
            } else {
                Ok(Vec::new())
            }
        })
    }

    /// Visits the findings that are open, each as it was announced, and returns the number of the transition from
    /// which to follow them.
    pub fn open_findings(&self, mut visit: impl FnMut(Finding)) -> Result<u64> {
        self.held(1)?.read(|db, _| {
            if !has_table(db, "announced")? {
                return Ok(0);
            }
            db.each("SELECT data FROM announced WHERE is_open", &[], |row| {
                unpacked(&row.take::<Vec<u8>>()?).map(&mut visit)
            })?;
            Ok(db.number("SELECT max(number) FROM transitions", &[])?.unsigned_abs())
        })
    }
}
