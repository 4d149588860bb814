//! The two writes of a keeper: the marks of a review, and the verdicts that clear them.

use std::collections::BTreeSet;

use kinquest_model::{Conclusion, ObjectKey, Time};

use super::head::Head;
use super::pages::Revised;
use super::review::{Review, Urgency};
use super::topics::Topics;
use super::transitions::Herald;
use super::views::{self, TO_WORDS};
use crate::db::{Db, single, values};
use crate::error::Result;
use crate::reader::lives::{KEY_COLUMNS, TO_KEYS, WITHOUT_EVENTS, key};

/// How many names one write marks while all is being made again.
const MARKED_AT_ONCE: usize = 4096;

/// The condition that `keys k` is a name that may have a life.
const HAS_LIVES: &str = "k.name <> '' AND (EXISTS (SELECT 1 FROM lives WHERE key = k.id) OR EXISTS (
    SELECT 1 FROM calls c CROSS JOIN actions a ON a.id = c.action WHERE c.key = k.id AND a.verb IN ('create', 'delete')))";

/// A name keeps the place in the queue that it first had.
fn marked(urgency: &str, position: &str) -> String {
    format!(
        "position = iif(urgency IS NULL, {position}, position),
         urgency = iif({urgency} = {gone}, {gone}, min(coalesce(urgency, {urgency}), {urgency}))",
        gone = Urgency::Gone as i64
    )
}

fn mark_names(db: &mut Db, names: impl Iterator<Item = (ObjectKey, Urgency)>, position: u64) -> Result<()> {
    let row = |(key, urgency): (ObjectKey, Urgency)| {
        values![
            &key.resource.group,
            &key.resource.resource,
            &key.namespace,
            &key.name,
            urgency as i64,
            position
        ]
    };
    let mut rows: Vec<_> = names.map(row).collect();
    views::intern(db, rows.iter_mut().flat_map(|row| &mut row[..3]))?;
    let sql = format!(
        "INSERT INTO kept_names (api_group, resource, namespace, name, urgency, position) SELECT * FROM {{rows}} WHERE true
         ON CONFLICT DO UPDATE SET {}",
        marked("excluded.urgency", "excluded.position")
    );
    db.bulk(&sql, &rows)
}

pub fn mark(db: &mut Db, review: Review) -> Result<()> {
    let Review { mut head, is_total, changed, touched, ambient, wrong_skews } = review;
    let position = head.position;
    if is_total {
        (head.last_name, head.last_key) = (Some(0), Some(0));
        db.script("DELETE FROM kept_skews; DELETE FROM kept_ambient")?;
    }
    mark_names(db, changed.into_iter(), position)?;
    let urgency = format!("iif(stuck = 0, {}, {})", Urgency::Touched as i64, Urgency::Changed as i64);
    db.bulk(
        &format!("UPDATE kept_names SET {} FROM {{rows}} WHERE id = column1", marked(&urgency, "column2")),
        &Vec::from_iter(touched.into_iter().map(|id| values![id, position])),
    )?;
    head.doubt = if head.is_marking() { Some(position) } else { head.doubt };
    sweep(db, &mut head)?;
    if is_total {
        let sql = format!(
            "SELECT {KEY_COLUMNS} FROM lives l INDEXED BY lives_terminating {TO_KEYS}
             WHERE l.stamped NOT NULL AND coalesce(l.gone, {max}) = {max} {WITHOUT_EVENTS} LIMIT {MARKED_AT_ONCE}",
            max = i64::MAX
        );
        let terminating = db.all(&sql, &[], key)?;
        mark_names(db, terminating.into_iter().map(|key| (key, Urgency::Terminating)), position)?;
    }
    let ambient: Vec<_> = ambient.iter().map(|(thing, value)| values![thing, value]).collect();
    db.bulk("INSERT OR REPLACE INTO kept_ambient SELECT * FROM {rows}", &ambient)?;
    let wrong: Vec<_> = wrong_skews.into_iter().map(|(moment, skew)| values![moment, skew]).collect();
    db.bulk("DELETE FROM kept_skews WHERE (moment, skew) IN {rows}", &wrong)?;
    head.save(db)
}

/// Marks the next of the names that were kept, and then of those that the log has.
fn sweep(db: &mut Db, head: &mut Head) -> Result<()> {
    if let Some(last) = head.last_name {
        let sql = format!(
            "UPDATE kept_names SET {} WHERE id IN (SELECT id FROM kept_names WHERE id > ?1 ORDER BY id LIMIT ?2) RETURNING id",
            marked("?3", "?4")
        );
        let ids = db.all(
            &sql,
            &values![last, MARKED_AT_ONCE, Urgency::Swept as i64, head.position],
            single::<i64>,
        )?;
        head.last_name = ids.iter().copied().max().filter(|_| ids.len() == MARKED_AT_ONCE);
    }
    if let (None, Some(last)) = (head.last_name, head.last_key) {
        let sql = format!(
            "SELECT k.id, {HAS_LIVES} {WITHOUT_EVENTS}, {KEY_COLUMNS} FROM keys k CROSS JOIN places p ON p.id = k.place
             WHERE k.id > ? ORDER BY k.id LIMIT {MARKED_AT_ONCE}"
        );
        let keys =
            db.all(&sql, &values![last], |row| Ok((row.take::<i64>()?, row.take::<bool>()?, key(row)?)))?;
        head.last_key = keys.last().map(|(id, ..)| *id).filter(|_| keys.len() == MARKED_AT_ONCE);
        let names =
            keys.into_iter().filter(|(_, has_lives, _)| *has_lives).map(|(.., key)| (key, Urgency::Swept));
        mark_names(db, names, head.position)?;
    }
    Ok(())
}

/// Whether retention has left nothing of a name.
pub fn is_forgotten(db: &mut Db, id: i64) -> Result<bool> {
    let sql = format!(
        "SELECT count(*) FROM kept_names n {TO_WORDS}
         CROSS JOIN places p ON (p.resource, p.api_group, p.namespace) = (r.text, g.text, s.text)
         CROSS JOIN keys k ON k.place = p.id AND k.name = n.name WHERE n.id = ? AND {HAS_LIVES}"
    );
    Ok(db.number(&sql, &values![id])? == 0)
}

/// One name that has been judged.
pub struct Judged {
    pub id: i64,
    pub name: String,
    /// None where it is too long to keep, or the name is forgotten.
    pub text: Option<String>,
    pub lives: Vec<Conclusion>,
    /// Empty where the name is forgotten.
    pub topics: Topics,
    pub expires: Option<Time>,
    pub skews: Vec<(Time, i64)>,
}

/// Verdicts that were reached at one log position.
pub struct Verdicts {
    pub head: Head,
    pub position: u64,
    /// None but for a collector. Another keeper may have another catalogue or threshold, and no one follows it.
    pub herald: Option<Herald>,
    pub names: Vec<Judged>,
    pub pages: Vec<Revised>,
}

pub fn save(db: &mut Db, verdicts: Verdicts) -> Result<()> {
    let Verdicts { mut head, position, herald, names, pages } = verdicts;
    let changed_ids: BTreeSet<i64> = pages.iter().flat_map(|page| &page.changed).copied().collect();
    pages.into_iter().try_for_each(|page| page.save(db))?;
    let changed: Vec<_> = names
        .iter()
        .filter(|it| changed_ids.contains(&it.id))
        .map(|it| (it.id, &*it.name, &*it.lives))
        .collect();
    let ids: Vec<_> = changed.iter().map(|(id, ..)| values![*id]).collect();
    let before = db.bulk_query("SELECT id FROM kept_findings WHERE name IN {rows}", &ids, single::<i64>)?;
    views::replace(db, &changed)?;
    // An open finding may have been kept without being announced.
    let found = names.iter().flat_map(|name| {
        let (all, is_changed) =
            (name.lives.iter().flat_map(|life| &life.findings), changed_ids.contains(&name.id));
        all.filter(move |finding| is_changed || finding.to.is_none())
    });
    herald.as_ref().map_or(Ok(()), |herald| herald.announce(db, before, found))?;

    let row = |it: &Judged| {
        values![
            it.id,
            it.expires.map(|_| position),
            it.expires,
            it.lives.iter().filter(|life| life.is_stuck).count(),
            it.lives.iter().any(|life| life.deletion.is_some() && life.gone_at.is_none() && !life.is_stuck)
        ]
    };
    db.bulk(
        "UPDATE kept_names SET urgency = NULL, position = column2, expires = column3, stuck = column4, waiting = column5
         FROM {rows} WHERE id = column1",
        &Vec::from_iter(names.iter().map(row)),
    )?;
    let forgotten: Vec<_> = names.iter().filter(|it| it.topics.is_empty()).map(|it| values![it.id]).collect();
    db.bulk("DELETE FROM kept_names WHERE id IN {rows}", &forgotten)?;
    let skews: BTreeSet<_> = names.iter().flat_map(|it| &it.skews).collect();
    let skews: Vec<_> = skews.into_iter().map(|(moment, skew)| values![*moment, *skew]).collect();
    db.bulk("INSERT OR IGNORE INTO kept_skews SELECT * FROM {rows}", &skews)?;

    let unjudged = "SELECT 1 FROM kept_names WHERE urgency NOT NULL AND position <= ? LIMIT 1";
    match (herald, head.doubt) {
        (None, _) => head.doubt = Some(position),
        (Some(herald), Some(doubt)) if !head.is_marking() && db.number(unjudged, &values![doubt])? == 0 => {
            head.doubt = None;
            let sql = "SELECT id FROM announced WHERE is_open OR id NOT IN (SELECT id FROM kept_findings)";
            let announced = db.all(sql, &[], single::<i64>)?;
            herald.announce(db, announced, std::iter::empty())?;
        }
        _ => {}
    }
    head.save(db)
}
