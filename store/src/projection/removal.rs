//! Takes the oldest records out of the projections, leaving what a rebuild without them would make.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use kinquest_model::Time;

use super::calls::IS_OUTRANKED;
use super::codes::STRETCH_BITS;
use super::lives::{MARK_RIVALS, Summary, Watched};
use super::prepare::{Observation, Subject};
use super::{Prepared, Totals, links};
use crate::db::{Db, Value, single, values};
use crate::error::{Error, Result};
use crate::log::{Cache, Log};

/// `records` are the first in the log, and are numbered from `first`.
pub fn remove(db: &mut Db, records: &[Prepared], first: u64) -> Result<()> {
    let last = first + records.len() as u64 - 1;
    let mut totals = Totals::default();
    let mut keys = remove_observations(db, records, last, &mut totals)?;
    keys.extend(remove_calls(db, records, first, &mut totals)?);
    db.bulk(
        "DELETE FROM keys WHERE id IN {rows} AND NOT EXISTS (SELECT 1 FROM lives WHERE key = keys.id)
         AND NOT EXISTS (SELECT 1 FROM calls WHERE key = keys.id)",
        &ids(keys),
    )?;
    let (mut notes, mut mentions) = (Vec::new(), Vec::new());
    for (record, seq) in records.iter().zip(first..) {
        let time = record.encoded.time;
        if let Subject::Log(mentioned) = &record.subject {
            totals.log_lines -= 1;
            mentions.extend(mentioned.iter().map(|(name, _)| values![*name, time, seq]));
        }
        notes.extend(record.is_note().then(|| values![time, record.digest()]));
    }
    db.bulk("DELETE FROM notes WHERE (time, digest) IN {rows}", &notes)?;
    db.bulk("DELETE FROM mentions WHERE (name, time, seq) IN {rows}", &mentions)?;
    db.execute("DELETE FROM facts WHERE seq <= ?", &values![last])?;
    totals.add(db)
}

fn ids(ids: impl IntoIterator<Item = i64>) -> Vec<[Value; 1]> {
    ids.into_iter().collect::<BTreeSet<_>>().into_iter().map(|id| values![id]).collect()
}

/// Returns the keys of the lives that went with them.
fn remove_observations(
    db: &mut Db,
    records: &[Prepared],
    last: u64,
    totals: &mut Totals,
) -> Result<Vec<i64>> {
    let lives: Vec<i64> =
        db.all("SELECT life FROM observations WHERE seq <= ? ORDER BY seq, part", &values![last], single)?;
    let observations: Vec<&Observation> = records.iter().flat_map(|record| &record.observations).collect();
    if lives.len() != observations.len() {
        return Err(Error::Damaged("the index of revisions does not match the log".into()));
    }
    let removed = || lives.iter().copied().zip(observations.iter().copied());
    db.execute("DELETE FROM observations WHERE seq <= ?", &values![last])?;
    let revisions: BTreeSet<_> = removed().map(|(life, it)| (life, it.position)).collect();
    let revisions: Vec<_> = revisions.into_iter().map(|(life, position)| values![life, position]).collect();
    totals.revisions -= count(
        db,
        "NOT EXISTS (SELECT 1 FROM observations WHERE life = column1 AND position = column2)",
        &revisions,
    )?;
    db.bulk(MARK_RIVALS, &revisions)?;
    let reshaped: HashSet<i64> = links::tally(db, removed(), -1)?.into_iter().collect();
    let mut lost: BTreeMap<i64, Summary> = BTreeMap::new();
    for (life, it) in removed() {
        lost.entry(life).and_modify(|sum| *sum = sum.merge(it.summary)).or_insert(it.summary);
    }
    let touched = ids(lost.keys().copied());
    let keys = db.bulk_query(
        "DELETE FROM lives WHERE id IN {rows} AND NOT EXISTS (SELECT 1 FROM observations WHERE life = lives.id)
         RETURNING key",
        &touched,
        single,
    )?;
    totals.objects -= keys.len() as i64;
    let sql = format!("SELECT id, {} FROM lives WHERE id IN {{rows}}", Summary::COLUMNS);
    let (cache, mut changed) = (Cache::default(), Vec::new());
    for (life, old) in db.bulk_query(&sql, &touched, |row| Ok((row.take::<i64>()?, Summary::read(row)?)))? {
        let new = remaining(db, &cache, life, old, lost[&life], reshaped.contains(&life))?;
        changed.extend((new != old).then_some((life, new)));
    }
    Summary::save(db, changed.into_iter())?;
    Ok(keys)
}

/// What is left of a life adds up to. A long life has many observations, so each field is worked out
/// again only if what was lost may have supplied it.
fn remaining(
    db: &mut Db,
    cache: &Cache,
    life: i64,
    old: Summary,
    lost: Summary,
    is_reshaped: bool,
) -> Result<Summary> {
    let mut new = old;
    if is_reshaped {
        (new.guessed, new.born, new.stamped) = (true, Time::MAX, None);
        let sql = "SELECT seq, part FROM observations WHERE life = ? GROUP BY shape ORDER BY min(position)";
        for (seq, part) in db.all(sql, &values![life], |row| Ok((row.take()?, row.take::<u32>()?)))? {
            let Summary { guessed, born, stamped, .. } =
                new.merge(Observation::of(&cache.revision(db, seq, part as usize)?).summary);
            (new.guessed, new.born, new.stamped) = (guessed, born, stamped);
            if new == old {
                break;
            }
        }
    }
    let mut time = |aggregate: &str, condition: &str| {
        let sql = format!("SELECT {aggregate}(time) FROM observations WHERE life = ? AND {condition}");
        db.first(&sql, &values![life], |row| row.optional_time()).map(Option::flatten)
    };
    if new.guessed {
        new.born = time("min", "true")?.unwrap_or(old.born);
    }
    if lost.gone.is_some() {
        new.gone = time("min", "position = -1")?;
    }
    if lost.seen == old.seen {
        new.seen = time("max", "position <> -1")?;
    }
    if lost.watched == old.watched {
        let sql = "SELECT EXISTS (SELECT 1 FROM observations WHERE life = ?1 AND rank < 4),
                          EXISTS (SELECT 1 FROM observations WHERE life = ?1 AND rank < 4 AND position = -1)";
        if old.watched != Watched::by(false, false) {
            new.watched = db
                .first(sql, &values![life], |row| Ok(Watched::by(row.take()?, row.take()?)))?
                .unwrap_or(old.watched);
        }
    }
    Ok(new)
}

/// Returns their keys.
fn remove_calls(db: &mut Db, records: &[Prepared], first: u64, totals: &mut Totals) -> Result<Vec<i64>> {
    let calls = || {
        records.iter().zip(first..).filter_map(|(it, seq)| Some((it.encoded.time, seq, it.call()?.identity)))
    };
    let rows: Vec<_> = calls().map(|(received, seq, _)| values![received, seq]).collect();
    let keys =
        db.bulk_query("DELETE FROM calls WHERE (received, seq) IN {rows} RETURNING key", &rows, single)?;
    let requests: BTreeSet<_> = calls().map(|(received, _, identity)| (received, identity)).collect();
    let requests: Vec<_> =
        requests.into_iter().map(|(received, identity)| values![received, identity]).collect();
    let same = "received = column1 AND identity = column2";
    totals.requests -= count(db, &format!("NOT EXISTS (SELECT 1 FROM calls WHERE {same})"), &requests)?;
    db.bulk(
        &format!("UPDATE calls SET hidden = {IS_OUTRANKED} FROM {{rows}} WHERE {same} AND hidden"),
        &requests,
    )?;
    Ok(keys)
}

fn count(db: &mut Db, condition: &str, rows: &[[Value; 2]]) -> Result<i64> {
    let sql = format!("SELECT count(*) FROM {{rows}} WHERE {condition}");
    Ok(db.bulk_query(&sql, rows, single::<i64>)?.into_iter().sum())
}

/// Removes the names and the activity that nothing uses any longer. That reads whole tables, so it
/// waits until a quarter as many records have been dropped as are kept.
pub fn sweep(db: &mut Db, log: &mut Log) -> Result<()> {
    let dropped_since =
        log.dropped.seq.saturating_sub(db.number("SELECT swept FROM totals", &[])?.unsigned_abs());
    if dropped_since <= (log.head.seq - log.dropped.seq) / 4 {
        return Ok(());
    }
    log.epoch += 1;
    db.script(&format!(
        "DELETE FROM places WHERE NOT EXISTS (SELECT 1 FROM keys WHERE place = places.id);
         DELETE FROM types WHERE NOT EXISTS (
             SELECT 1 FROM places p WHERE p.resource = types.resource AND p.api_group = types.api_group);
         DELETE FROM clients WHERE id NOT IN (SELECT DISTINCT client FROM calls);
         DELETE FROM actions WHERE id NOT IN (SELECT DISTINCT action FROM calls);
         DELETE FROM activity WHERE NOT EXISTS (
             SELECT 1 FROM calls WHERE received >= stretch << {STRETCH_BITS} AND received < (stretch + 1) << {STRETCH_BITS});
         UPDATE totals SET swept = {}",
        log.dropped.seq
    ))
}
