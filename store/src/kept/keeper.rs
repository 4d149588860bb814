//! Keeps the verdicts current, a short round at a time. It reads and judges beside the writer, which it holds only
//! to save.

use std::collections::{BTreeMap, HashSet};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use futures::executor::block_on;
use kinquest_model::{History, Judge, Judgement, ObjectKey, Time};

use super::glimpses::Glimpses;
use super::head::Head;
use super::listening::listened;
use super::pages::{Revised, page_of};

use super::review::{Review, Urgency};
use super::saving::{self, Judged, Verdicts};
use super::topics::Topics;
use super::transitions::Herald;
use super::views::{KEY_WORDS, TO_WORDS};
use crate::db::{Db, Row, values};
use crate::error::Result;
use crate::log::Log;
use crate::reader::Reader;
use crate::reader::lives::key;
use crate::writer::Store;

/// A keeper that is further behind than this makes all again.
const MOST_RECORDS: u64 = 50_000;
/// For each thread.
const NAMES_IN_A_ROUND: usize = 512;
/// So many share what they work out, and a thread looks at the time between them.
const NAMES_AT_ONCE: usize = 256;
const NAMES_AT_ONCE_WHILE_GROWING: usize = 64;
/// Those whose time has come take turns with the stale, so many at a time.
const NAMES_IN_A_TURN: usize = 16;
/// A name with more lives than fit in this is left for readers to work out.
const MOST_TEXT_BYTES: usize = 1 << 20;

/// What is left to do after a round.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Backlog {
    /// How many names the round judged.
    pub judged: u64,
    pub stale: u64,
    /// More names are yet to be marked stale.
    pub is_marking: bool,
    /// The end of the record, as far as it was reviewed.
    pub now: Time,
}

impl Backlog {
    pub fn is_empty(&self) -> bool {
        self.stale == 0 && !self.is_marking
    }
}

/// Calls block, and need no runtime.
pub struct Keeper {
    store: Store,
    reader: Reader,
    judge: Arc<dyn Judge>,
    threads: usize,
    is_growing: bool,
    rounds: u64,
}

impl Keeper {
    /// For a store that is being recorded into: one thread, and rounds short enough for a finding to be prompt.
    /// Only this sort of keeper announces [transitions](Reader::transitions).
    pub fn beside_a_collector(store: Store, judge: Arc<dyn Judge>) -> Result<Keeper> {
        Keeper::new(store, judge, 1, true)
    }

    /// For a store that stands still.
    pub fn on_every_core(store: Store, judge: Arc<dyn Judge>) -> Result<Keeper> {
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        let keeper = Keeper::new(store, judge, threads, false)?;
        keeper.reader.cache().make_room();
        Ok(keeper)
    }

    fn new(store: Store, judge: Arc<dyn Judge>, threads: usize, is_growing: bool) -> Result<Keeper> {
        let reader = Reader::open(store.path())?;
        // Servers and alerts pass on what is kept, and may not show what an earlier release failed to redact.
        reader.redact_reads();
        Ok(Keeper { store, reader, judge, threads, is_growing, rounds: 0 })
    }

    pub fn reader(&self) -> &Reader {
        &self.reader
    }

    /// Marks what the new records have made stale, and judges the most urgent names again.
    pub fn round(&mut self) -> Result<Backlog> {
        self.rounds += 1;
        self.review()?;
        let verdicts = self.judge()?;
        let judged = verdicts.as_ref().map_or(0, |it| it.names.len() as u64);
        if let Some(verdicts) = verdicts {
            self.write(verdicts.head.round, |db| saving::save(db, verdicts))?;
        }
        let backlog = self.reader.read(|db, _| {
            let head = Head::read(db)?.unwrap_or_default();
            let sql = "SELECT (SELECT count(*) FROM kept_names WHERE urgency NOT NULL)
                            + (SELECT count(*) FROM kept_names WHERE expires <= ? AND urgency IS NULL)";
            let stale = db.number(sql, &values![head.now])?.unsigned_abs();
            Ok(Backlog { judged, stale, is_marking: head.is_marking(), now: head.now })
        })?;
        // A collector runs for months, and has no need of what it read once it has caught up.
        if backlog.is_empty() {
            self.reader.cache().clear();
        }
        Ok(backlog)
    }

    /// Does nothing if another keeper has written since the round that the work was based on.
    fn write(&self, round: i64, work: impl FnOnce(&mut Db) -> Result<()> + Send + 'static) -> Result<()> {
        block_on(self.store.task(false, move |session| {
            session.check_room()?;
            session.transaction(|db, _, _| match Head::read(db)? {
                None => Head::create(db),
                Some(head) if head.round == round => work(db),
                Some(_) => Ok(()),
            })?;
            session.give_way();
            Ok(())
        }))
    }

    fn review(&self) -> Result<()> {
        if self.reader.read(|db, _| Head::read(db))?.is_none() {
            self.write(0, |_| Ok(()))?;
        }
        let pinned = self.reader.held(1)?;
        let Some(old) = pinned.read(|db, _| Head::read(db))? else { return Ok(()) };
        let mut review = Review::of(&pinned, &*self.judge, &old, MOST_RECORDS)?;
        drop(pinned);
        let head = &mut review.head;
        head.since = head.since.or((self.is_growing && head.now > Time::MIN).then_some(head.now));
        match review.head != old || old.is_marking() {
            true => self.write(old.round, |db| saving::mark(db, review)),
            false => Ok(()),
        }
    }

    fn judge(&self) -> Result<Option<Verdicts>> {
        let pinned = self.reader.held(self.threads)?;
        let (head, log) = pinned.read(|db, _| Ok((Head::read(db)?, Log::read(db)?)))?;
        let Some(head) = head.filter(|head| head.epoch == log.epoch) else { return Ok(None) };
        let chosen = pinned.read(|db, _| self.choose(db, head.now))?;
        let is_idle = chosen.is_empty() && !(self.is_growing && head.doubt.is_some());
        if is_idle || self.judge.edition(&pinned)? != head.edition {
            return Ok(None);
        }
        let (now, next) = (self.judge.now(&pinned)?, AtomicUsize::new(0));
        let deadline = Instant::now() + Duration::from_millis(if self.is_growing { 250 } else { 2_000 });
        let at_once = if self.is_growing { NAMES_AT_ONCE_WHILE_GROWING } else { NAMES_AT_ONCE };
        let work = || {
            let mut judged = Vec::new();
            while let Some(names) = chosen.chunks(at_once).nth(next.fetch_add(1, Relaxed)) {
                judged.extend(self.judge_some(&pinned, names, now)?);
                if Instant::now() > deadline {
                    break;
                }
            }
            Ok(judged)
        };
        let shares: Vec<Result<Vec<Judged>>> = std::thread::scope(|scope| {
            let others: Vec<_> = (1..self.threads).map(|_| scope.spawn(work)).collect();
            let own = work();
            let others = others.into_iter().map(|it| it.join().unwrap_or_else(|panic| resume_unwind(panic)));
            others.chain([own]).collect()
        });
        let names: Vec<Judged> =
            shares.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        let mut by_page: BTreeMap<i64, Vec<&Judged>> = BTreeMap::new();
        names.iter().for_each(|name| by_page.entry(page_of(name.id)).or_default().push(name));
        let revise = |(page, names): (i64, Vec<&Judged>)| {
            pinned.read(|db, _| {
                Revised::of(db, page, names.iter().map(|it| (it.id, it.text.as_deref(), &it.topics)))
            })
        };
        let pages = by_page.into_iter().map(revise).collect::<Result<_>>()?;
        let aged_before = log.horizon.map_or(Time::MIN, |horizon| horizon + self.judge.reach());
        let herald = self.is_growing.then_some(Herald { now, since: head.since, aged_before });
        Ok(Some(Verdicts { head, position: log.head.seq, herald, names, pages }))
    }

    /// What may just have stalled goes first. Then the latest deadlines take turns with the stale, which go by
    /// urgency, and now and then the other way round, so that none waits for ever.
    fn choose(&self, db: &mut Db, now: Time) -> Result<Vec<(i64, ObjectKey)>> {
        let most = NAMES_IN_A_ROUND * self.threads;
        let select = format!("SELECT n.id, {KEY_WORDS} FROM kept_names n {TO_WORDS} WHERE");
        let read = |row: &mut Row| Ok((row.take::<i64>()?, key(row)?));
        let sql = format!(
            "{select} n.waiting AND n.expires <= ? AND n.urgency IS NOT ? ORDER BY n.expires LIMIT ?"
        );
        let mut chosen = db.all(&sql, &values![now, Urgency::Gone as i64, most], read)?;
        let due = db.all(
            &format!("{select} n.expires <= ? ORDER BY n.expires DESC LIMIT ?"),
            &values![now, most],
            read,
        )?;
        let order = if self.is_growing && self.rounds.is_multiple_of(8) { "DESC" } else { "" };
        let sql =
            format!("{select} n.urgency NOT NULL ORDER BY n.urgency {order}, n.position {order} LIMIT ?");
        let stale = db.all(&sql, &values![most], read)?;
        let (mut due, mut stale) = (due.chunks(NAMES_IN_A_TURN), stale.chunks(NAMES_IN_A_TURN));
        while due.len() + stale.len() > 0 {
            chosen.extend(due.next().into_iter().chain(stale.next()).flatten().cloned());
        }
        let mut seen = HashSet::new();
        chosen.retain(|(id, _)| seen.insert(*id));
        Ok(chosen)
    }

    /// A rule that panics on one name must not keep all others waiting. That name gets no text.
    fn judgements(&self, history: &Arc<dyn History>, names: &[ObjectKey]) -> Result<Vec<Judgement>> {
        match (catch_unwind(AssertUnwindSafe(|| self.judge.judge(history, names, self.is_growing))), names) {
            (Ok(judgements), _) => Ok(judgements?),
            (Err(_), [_]) => Ok(vec![Judgement::default()]),
            (Err(_), _) => names.chunks(1).map(|one| Ok(self.judgements(history, one)?.remove(0))).collect(),
        }
    }

    fn judge_some(&self, pinned: &Reader, names: &[(i64, ObjectKey)], now: Time) -> Result<Vec<Judged>> {
        let keys: Vec<ObjectKey> = names.iter().map(|(_, key)| key.clone()).collect();
        let (history, mut judged) = (Arc::new(Glimpses::new(pinned.clone())), Vec::new());
        for ((id, key), judgement) in names.iter().zip(self.judgements(&(history.clone() as _), &keys)?) {
            let is_forgotten =
                judgement.lives.is_empty() && pinned.read(|db, _| saving::is_forgotten(db, *id))?;
            let topics = match is_forgotten {
                true => Topics::new(),
                false => listened(key, &judgement, &history, now, self.judge.reach())?,
            };
            judged.push(Judged {
                id: *id,
                name: key.name.clone(),
                text: Some(judgement.text)
                    .filter(|text| !is_forgotten && (1..=MOST_TEXT_BYTES).contains(&text.len())),
                lives: judgement.lives,
                topics,
                expires: judgement.footprint.expires,
                skews: judgement.skews,
            });
        }
        Ok(judged)
    }
}
