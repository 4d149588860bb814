//! Works out which kept verdicts the records since the last review have made stale.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use kinquest_model::{
    CURRENT_WITHIN, Change, Claim, Discovery, GroupResource, History, Judge, ObjectKey, Pick, Record,
    Request, RequestFilter, Revision, Source, Time, WRITE_VERBS,
};

use super::head::Head;
use super::pages;
use super::topics::{Spoken, Topic};
use crate::db::{Db, Row, values};
use crate::error::Result;
use crate::log::{Cache, Log};
use crate::projection::codes::{LEVELS, SOURCES, code};
use crate::reader::requests::Search;
use crate::reader::{Reader, revisions};

/// With more skews than this in doubt, all is made again.
const MOST_SKEWS: usize = 256;
/// How long before a creation the moments lie whose skew it may be a sample for.
const SAMPLED: Duration = Duration::from_secs(120);

/// The order in which stale names are judged.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    Terminating,
    /// It changed itself, or something did that the verdict on its stall read.
    Changed,
    /// It went, and so gives up the place that it had while it was Terminating.
    Gone,
    Touched,
    Swept,
}

#[derive(Default)]
pub struct Review {
    /// As it is to be.
    pub head: Head,
    /// Nothing that is kept can be trusted.
    pub is_total: bool,
    /// The names that have records of their own among the new ones.
    pub changed: BTreeMap<ObjectKey, Urgency>,
    /// The ids of the names whose footprints were touched.
    pub touched: BTreeSet<i64>,
    /// The rows of `kept_ambient` that are new or different.
    pub ambient: BTreeMap<String, String>,
    pub wrong_skews: Vec<(Time, i64)>,
}

/// What the new records add up to.
#[derive(Default)]
struct News {
    spoken: Spoken,
    changed: BTreeMap<ObjectKey, Urgency>,
    /// The earliest that could be a sample of the clocks.
    first_turn: Option<Time>,
    logged: HashSet<(GroupResource, Source, i64, bool)>,
}

impl Review {
    /// `reader` is pinned. Making all again is quicker than reading more than `most_records`.
    pub fn of(reader: &Reader, judge: &dyn Judge, old: &Head, most_records: u64) -> Result<Review> {
        let log = reader.read(|db, _| Log::read(db))?;
        let (edition, now) = (judge.edition(reader)?, judge.now(reader)?);
        let head = Head { edition, epoch: log.epoch, position: log.head.seq, now, ..old.clone() };
        let is_total = (&head.edition, head.epoch) != (&old.edition, old.epoch)
            || head.position.checked_sub(old.position).is_none_or(|new| new > most_records);
        let mut review = Review { head, is_total, ..Review::default() };
        if log.head.seq == old.position && !is_total {
            return Ok(review);
        }
        let mut news = News::default();
        review.ambient = ambient_changes(reader, (!is_total).then_some(old.now), &mut news.spoken)?;
        if is_total {
            return Ok(review);
        }
        reader.read(|db, cache| news.read(db, cache, old.position, log.head.seq))?;
        if let Some(first) = news.first_turn {
            // Where nothing was created before a moment, what came after it is the sample.
            let sql = "SELECT moment, skew FROM kept_skews WHERE moment >= coalesce(
                           (SELECT max(moment) FROM kept_skews WHERE moment < ?1), ?1) ORDER BY moment LIMIT ?2";
            let read = |row: &mut Row| Ok((row.time()?, row.take::<i64>()?));
            let taken = reader.read(|db, _| db.all(sql, &values![first - SAMPLED, MOST_SKEWS], read))?;
            if taken.len() == MOST_SKEWS {
                return Ok(Review {
                    is_total: true,
                    ambient: ambient_changes(reader, None, &mut news.spoken)?,
                    ..review
                });
            }
            let history: Arc<dyn History> = Arc::new(reader.clone());
            let skews = judge.skews(&history, &Vec::from_iter(taken.iter().map(|(moment, _)| *moment)))?;
            review.wrong_skews =
                taken.into_iter().zip(skews).filter(|(old, new)| old.1 != *new).map(|it| it.0).collect();
            review
                .wrong_skews
                .iter()
                .for_each(|(moment, skew)| news.spoken.on(Topic::Skew(*moment, *skew), Time::MIN));
        }
        review.touched = reader.read(|db, _| pages::touched(db, &news.spoken))?;
        Ok(Review { changed: news.changed, ..review })
    }
}

/// A heartbeat of a source that was running touches nothing, and a resource only what is of its kind. `then` is
/// the end of the record at the last review; without one, all is new.
fn ambient_changes(
    reader: &Reader,
    then: Option<Time>,
    spoken: &mut Spoken,
) -> Result<BTreeMap<String, String>> {
    let read = |row: &mut Row| Ok((row.take::<String>()?, row.take::<String>()?));
    let known = BTreeMap::from_iter(reader.read(|db, _| {
        db.all("SELECT thing, value FROM kept_ambient WHERE ?", &values![then.is_some()], read)
    })?);
    let mut changes = BTreeMap::new();
    let ends: BTreeMap<_, _> =
        reader.coverage()?.into_iter().map(|it| ((it.source, it.run), it.time)).collect();
    for ((source, run), end) in ends {
        let thing = format!("run {} {run}", source.as_str());
        let before = known.get(&thing).and_then(|time| time.parse::<Time>().ok());
        if before != Some(end) {
            let resumed = before.filter(|before| Some(*before + CURRENT_WITHIN) < then);
            resumed.into_iter().for_each(|before| spoken.on(Topic::Coverage, before));
            changes.insert(thing, end.to_string());
        }
    }
    for Discovery { resource, api_version, kind, namespaced, .. } in reader.resources()? {
        let (thing, value) = (format!("resource {resource}"), format!("{kind} {api_version} {namespaced}"));
        let before = known.get(&thing);
        if before != Some(&value) {
            let kinds =
                before.and_then(|it| it.split(' ').next()).into_iter().chain([&*kind]).map(Topic::Kind);
            kinds.chain([Topic::Served(&resource)]).for_each(|topic| spoken.on(topic, Time::MIN));
            changes.insert(thing, value);
        }
    }
    Ok(changes)
}

impl News {
    fn read(&mut self, db: &mut Db, cache: &Cache, after: u64, through: u64) -> Result<()> {
        // A shape that no earlier observation of the life has.
        let sql = "SELECT seq, part FROM observations o WHERE seq > ?1 AND (position = -1 OR (life, shape) IN (
                       SELECT n.life, n.shape FROM observations n CROSS JOIN shapes s ON s.life = n.life AND s.shape = n.shape
                       WHERE n.seq > ?1 GROUP BY n.life, n.shape HAVING count(*) = max(s.uses)))";
        let read = |row: &mut Row| Ok((row.take::<u64>()?, row.take::<u64>()?));
        let turns = HashSet::<_>::from_iter(db.all(sql, &values![after], read)?);
        for seq in after + 1..=through {
            match cache.unredacted(db, seq)? {
                Record::Revision(revision) => {
                    self.revision(db, cache, &revision, turns.contains(&(seq, 0)))?
                }
                Record::Request(request) => {
                    for (shown, part) in request.observations().iter().zip(1..) {
                        self.revision(db, cache, shown, turns.contains(&(seq, part)))?;
                    }
                    self.request(db, &request, after)?;
                }
                Record::Log(line) => {
                    line.mentions.iter().for_each(|it| self.spoken.on(Topic::Mentions(&it.name), line.time));
                }
                // What a dump lacks has gone, however long ago it was last heard of.
                Record::Coverage(claim) if claim.source == Source::Dump => {
                    self.spoken.on(Topic::Coverage, Time::MIN)
                }
                Record::Coverage(claim) if claim.claim != Claim::Heartbeat => {
                    self.spoken.on(Topic::Coverage, claim.time)
                }
                Record::Coverage(_) | Record::Discovery(_) | Record::Cluster(_) => continue,
            }
            self.spoken.on(Topic::Anything, Time::MIN);
        }
        Ok(())
    }

    fn revision(&mut self, db: &mut Db, cache: &Cache, revision: &Revision, is_turn: bool) -> Result<()> {
        self.spoken.on(
            Topic::Revisions(&revision.uid),
            if revision.is_prompt() { revision.time } else { Time::MIN },
        );
        if revision.change == Change::Added {
            self.sample(revision.time);
        }
        if is_turn {
            let turns = revisions::revisions(db, cache, &revision.uid, Pick::Turns)?;
            self.spoken.turn(revision, &turns);
            let urgency = match turns.last().unwrap_or(revision) {
                last if last.change == Change::Deleted => Urgency::Gone,
                last if last.shape().is_some_and(|shape| shape.deadline.is_some()) => Urgency::Terminating,
                _ => Urgency::Changed,
            };
            self.change(&revision.key, urgency);
            self.sample(revision.time);
        }
        Ok(())
    }

    fn request(&mut self, db: &mut Db, request: &Request, after: u64) -> Result<()> {
        self.spoken.request(request);
        if ["create", "delete"].contains(&&*request.verb) {
            self.change(&request.key, Urgency::Touched);
            self.sample(request.received);
        }
        let (resource, level) = (&request.key.resource, code(&LEVELS, request.level));
        if self.logged.insert((resource.clone(), request.source, level, request.is_write())) {
            let verbs: &[&str] = if request.is_write() { &WRITE_VERBS } else { &[] };
            let alike = RequestFilter { resource: Some(resource.clone()), verbs, ..RequestFilter::default() };
            let (mut sql, _) = Search::of(&alike).select("1");
            let earlier = values![after, code(&SOURCES, request.source), level];
            sql.push("AND c.seq <= ? AND a.source = ? AND a.level = ? LIMIT 1", &earlier);
            if db.number(&sql.text, &sql.values)? == 0 {
                [None, Some(resource)]
                    .into_iter()
                    .for_each(|it| self.spoken.on(Topic::Logged(it), Time::MIN));
            }
        }
        Ok(())
    }

    fn change(&mut self, key: &ObjectKey, urgency: Urgency) {
        if !key.name.is_empty() && !key.resource.is("events") {
            self.changed.entry(key.clone()).and_modify(|it| *it = urgency.min(*it)).or_insert(urgency);
        }
    }

    fn sample(&mut self, time: Time) {
        self.first_turn = Some(self.first_turn.map_or(time, |first| first.min(time)));
    }
}
