//! The verdicts and the footprints of neighbouring names, which are compressed together.

use std::collections::{BTreeMap, BTreeSet};

use super::topics::{Spoken, Topics};
use super::{compressed, damaged, packed, unpacked};
use crate::db::{Db, single, values};
use crate::error::Result;

const NAMES_IN_A_PAGE: i64 = 128;

pub fn page_of(name: i64) -> i64 {
    name / NAMES_IN_A_PAGE
}

fn load(db: &mut Db, table: &str, page: i64) -> Result<Option<Vec<u8>>> {
    db.first(&format!("SELECT data FROM {table} WHERE page = ?"), &values![page], single)
}

fn store(db: &mut Db, table: &str, page: i64, data: Option<Vec<u8>>) -> Result<()> {
    match data {
        Some(data) => {
            db.execute(&format!("INSERT OR REPLACE INTO {table} VALUES (?, ?)"), &values![page, data])
        }
        None => db.execute(&format!("DELETE FROM {table} WHERE page = ?"), &values![page]),
    }
    .map(drop)
}

/// By the id of its name. A page is stored as lines of `ID TEXT`.
pub fn verdicts(db: &mut Db, page: i64) -> Result<BTreeMap<i64, String>> {
    let Some(data) = load(db, "kept_verdicts", page)? else { return Ok(BTreeMap::new()) };
    let lines = String::from_utf8(zstd::decode_all(&data[..]).map_err(damaged)?).map_err(damaged)?;
    let entry =
        |line: &str| line.split_once(' ').and_then(|(id, text)| Some((id.parse().ok()?, text.to_owned())));
    lines.lines().map(|line| entry(line).ok_or(()).map_err(damaged)).collect()
}

fn footprints(db: &mut Db, page: i64) -> Result<BTreeMap<i64, Topics>> {
    load(db, "kept_footprints", page)?.map_or(Ok(BTreeMap::new()), |data| unpacked(&data))
}

/// The names whose footprints some records touch.
pub fn touched(db: &mut Db, spoken: &Spoken) -> Result<BTreeSet<i64>> {
    let rows: Vec<_> = spoken.0.iter().map(|(code, second)| values![i64::from(*code), *second]).collect();
    let sql =
        "SELECT DISTINCT page FROM {rows} CROSS JOIN kept_topics ON topic = column1 AND until >= column2";
    let mut names = BTreeSet::new();
    for page in BTreeSet::from_iter(db.bulk_query(sql, &rows, single::<i64>)?) {
        names.extend(
            footprints(db, page)?.iter().filter(|(_, topics)| spoken.touches(topics)).map(|(id, _)| *id),
        );
    }
    Ok(names)
}

/// A page as it is to be, made away from the writer.
pub struct Revised {
    page: i64,
    /// Each is given if it changed, and is then none if the page is left empty.
    verdicts: Option<Option<Vec<u8>>>,
    footprints: Option<Option<Vec<u8>>>,
    lost: Vec<(i32, i64)>,
    gained: Vec<(i32, i64)>,
    /// The names whose verdicts are not what they were.
    pub changed: BTreeSet<i64>,
}

impl Revised {
    /// A name without a text loses its verdict, and one without topics its footprint.
    pub fn of<'a>(
        db: &mut Db,
        page: i64,
        names: impl Iterator<Item = (i64, Option<&'a str>, &'a Topics)>,
    ) -> Result<Revised> {
        let (mut texts, before, mut changed) = (verdicts(db, page)?, footprints(db, page)?, BTreeSet::new());
        let (mut after, mut is_rewritten) = (before.clone(), false);
        for (id, text, topics) in names {
            let old = match text {
                Some(text) => texts.insert(id, text.to_owned()),
                None => texts.remove(&id),
            };
            is_rewritten |= old.as_deref() != text;
            changed.extend((text.is_none() || old.as_deref() != text).then_some(id));
            after.insert(id, topics.clone());
        }
        after.retain(|_, topics| !topics.is_empty());
        let lines = || texts.iter().map(|(id, text)| format!("{id} {text}\n")).collect::<String>();
        let verdicts =
            is_rewritten.then(|| (!texts.is_empty()).then(|| compressed(lines().as_bytes())).transpose());
        let footprints = (after != before).then(|| (!after.is_empty()).then(|| packed(&after)).transpose());
        let [before, after] = [&before, &after].map(latest);
        let (lost, gained) = (Vec::from_iter(&before - &after), Vec::from_iter(&after - &before));
        Ok(Revised {
            page,
            verdicts: verdicts.transpose()?,
            footprints: footprints.transpose()?,
            lost,
            gained,
            changed,
        })
    }

    pub fn save(self, db: &mut Db) -> Result<()> {
        let Revised { page, verdicts, footprints, lost, gained, .. } = self;
        for (table, data) in [("kept_verdicts", verdicts), ("kept_footprints", footprints)] {
            data.map_or(Ok(()), |data| store(db, table, page, data))?;
        }
        let rows = |topics: Vec<(i32, i64)>| {
            Vec::from_iter(topics.into_iter().map(|(code, until)| values![i64::from(code), until, page]))
        };
        db.bulk("DELETE FROM kept_topics WHERE (topic, until, page) IN {rows}", &rows(lost))?;
        db.bulk("INSERT OR IGNORE INTO kept_topics SELECT * FROM {rows}", &rows(gained))
    }
}

/// Each topic of a page with the latest time to which any name listens.
fn latest(page: &BTreeMap<i64, Topics>) -> BTreeSet<(i32, i64)> {
    let mut latest = Topics::new();
    for (code, until) in page.values().flatten() {
        latest.entry(*code).and_modify(|it| *it = (*it).max(*until)).or_insert(*until);
    }
    latest.into_iter().collect()
}
