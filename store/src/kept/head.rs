//! How far the kept verdicts have come.

use kinquest_model::Time;

use super::{LAYOUT, views};
use crate::db::{Db, single, values};
use crate::error::Result;

/// The row of `kept_head`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Head {
    pub round: i64,
    pub edition: String,
    pub epoch: i64,
    pub position: u64,
    pub now: Time,
    pub since: Option<Time>,
    pub last_name: Option<i64>,
    pub last_key: Option<i64>,
    pub doubt: Option<u64>,
}

pub fn has_table(db: &mut Db, name: &str) -> Result<bool> {
    Ok(db.number("SELECT count(*) FROM sqlite_schema WHERE name = ?", &values![name])? > 0)
}

impl Head {
    /// None where nothing is kept in this release's layout.
    pub fn read(db: &mut Db) -> Result<Option<Head>> {
        if !has_table(db, "kept_head")? || db.number("SELECT layout FROM kept_head", &[])? != LAYOUT {
            return Ok(None);
        }
        let sql =
            "SELECT round, edition, epoch, position, now, since, last_name, last_key, doubt FROM kept_head";
        db.first(sql, &[], |row| {
            Ok(Head {
                round: row.take()?,
                edition: row.take()?,
                epoch: row.take()?,
                position: row.take()?,
                now: row.time()?,
                since: row.optional_time()?,
                last_name: row.take()?,
                last_key: row.take()?,
                doubt: row.take()?,
            })
        })
    }

    /// Makes empty tables, in the place of what is left of any others.
    pub fn create(db: &mut Db) -> Result<()> {
        let tables =
            "SELECT 'DROP TABLE ' || name FROM sqlite_schema WHERE type = 'table' AND name GLOB 'kept_[a-z]*'
                      AND name NOT GLOB '*[^a-z_]*'";
        let views = views::NAMES.map(|view| format!("DROP VIEW IF EXISTS {view}"));
        for statement in views.into_iter().chain(db.all(tables, &[], single::<String>)?) {
            db.script(&statement)?;
        }
        db.script(include_str!("tables.sql"))?;
        db.execute("INSERT INTO kept_head (layout) VALUES (?)", &values![LAYOUT])?;
        views::create(db)
    }

    /// As the next round.
    pub fn save(&self, db: &mut Db) -> Result<()> {
        let Head { round, ref edition, epoch, position, now, since, last_name, last_key, doubt } = *self;
        db.execute(
            "UPDATE kept_head SET round = ?, edition = ?, epoch = ?, position = ?, now = ?, since = ?, last_name = ?,
                                  last_key = ?, doubt = ?",
            &values![round + 1, edition, epoch, position, now, since, last_name, last_key, doubt],
        )
        .map(drop)
    }

    pub fn is_marking(&self) -> bool {
        self.last_name.or(self.last_key).is_some()
    }
}
