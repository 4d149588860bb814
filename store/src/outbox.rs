//! Messages that wait for their receivers, and the notes of whoever wrote them. Neither can be made again from the log.

use std::collections::BTreeMap;

use kinquest_model::Time;

use crate::db::{Db, single, values};
use crate::error::Result;
use crate::kept::has_table;
use crate::reader::Reader;
use crate::writer::Store;

/// For each receiver, besides those that stand. Beyond this the oldest are dropped.
pub const MOST_LETTERS: usize = 1_000;

const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS outbox (
        number   INTEGER PRIMARY KEY AUTOINCREMENT,
        receiver TEXT NOT NULL,
        topic    TEXT,
        stands   INTEGER NOT NULL,
        due      INTEGER NOT NULL DEFAULT 0,
        body     TEXT NOT NULL,
        UNIQUE (receiver, topic)
    );
    CREATE TABLE IF NOT EXISTS outbox_notes (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Letter {
    pub receiver: String,
    /// It takes the place of the receiver's earlier letter on the same topic.
    pub topic: Option<String>,
    /// It is sent again and again, until another takes its place.
    pub stands: bool,
    pub body: String,
}

/// Is committed whole or not at all.
#[derive(Clone, Debug, Default)]
pub struct Posting {
    pub letters: Vec<Letter>,
    /// `None` forgets a note.
    pub notes: Vec<(String, Option<String>)>,
}

impl Store {
    /// Makes the outbox if there is none, and drops the letters of any other receiver.
    pub async fn open_outbox(&self, receivers: Vec<String>) -> Result<()> {
        self.in_outbox(move |db| {
            db.script(TABLES)?;
            let addressed = db.all("SELECT DISTINCT receiver FROM outbox", &[], single::<String>)?;
            for other in addressed.iter().filter(|it| !receivers.contains(it)) {
                db.execute("DELETE FROM outbox WHERE receiver = ?", &values![other])?;
            }
            Ok(())
        })
        .await
    }

    /// Returns the receiver of each letter that was dropped to make room.
    pub async fn post(&self, Posting { letters, notes }: Posting) -> Result<Vec<String>> {
        self.in_outbox(move |db| {
            let (kept, forgotten): (Vec<_>, Vec<_>) = notes.iter().partition(|(_, value)| value.is_some());
            let kept = Vec::from_iter(kept.iter().map(|(key, value)| values![key, value.as_ref()]));
            db.bulk("INSERT OR REPLACE INTO outbox_notes SELECT * FROM {rows}", &kept)?;
            let forgotten = Vec::from_iter(forgotten.iter().map(|(key, _)| values![key]));
            db.bulk("DELETE FROM outbox_notes WHERE key IN {rows}", &forgotten)?;
            if letters.is_empty() {
                return Ok(Vec::new());
            }
            let rows = letters.iter().map(|it| values![&it.receiver, it.topic.as_ref(), it.stands, &it.body]);
            let insert = "INSERT OR REPLACE INTO outbox (receiver, topic, stands, body) SELECT * FROM {rows}";
            db.bulk(insert, &Vec::from_iter(rows))?;
            let surplus = "DELETE FROM outbox WHERE number IN (
                SELECT number FROM (
                    SELECT number, row_number() OVER (PARTITION BY receiver ORDER BY number DESC) AS place
                    FROM outbox WHERE NOT stands
                ) WHERE place > ?
            ) RETURNING receiver";
            db.all(surplus, &values![MOST_LETTERS], single)
        })
        .await
    }

    /// Removes these letters, but for those that stand, which are due `again`.
    pub async fn mark_sent(&self, numbers: &[u64], again: Time) -> Result<()> {
        let rows = Vec::from_iter(numbers.iter().map(|number| values![*number]));
        self.in_outbox(move |db| {
            db.bulk("DELETE FROM outbox WHERE NOT stands AND number IN {rows}", &rows)?;
            db.bulk(&format!("UPDATE outbox SET due = {} WHERE number IN {{rows}}", again.micros()), &rows)
        })
        .await
    }

    async fn in_outbox<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Db) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.task(false, |session| {
            session.check_room()?;
            session.transaction(|db, _, _| work(db))
        })
        .await
    }
}

impl Reader {
    /// The numbers and bodies of a receiver's letters that are due, those that were never sent first, in order.
    pub fn letters(&self, receiver: &str, now: Time, limit: usize) -> Result<Vec<(u64, String)>> {
        let sql =
            "SELECT number, body FROM outbox WHERE receiver = ? AND due <= ? ORDER BY due, number LIMIT ?";
        self.read(|db, _| db.all(sql, &values![receiver, now, limit], |row| Ok((row.take()?, row.take()?))))
    }

    /// How many letters have yet to be sent for the first time, by receiver.
    pub fn unsent_letters(&self) -> Result<BTreeMap<String, u64>> {
        let sql = "SELECT receiver, count(*) FROM outbox WHERE due = 0 GROUP BY 1";
        self.read(|db, _| match has_table(db, "outbox")? {
            true => db.all(sql, &[], |row| Ok((row.take()?, row.take()?))).map(BTreeMap::from_iter),
            false => Ok(BTreeMap::new()),
        })
    }

    /// The notes whose keys begin with a prefix, without it.
    pub fn outbox_notes(&self, prefix: &str) -> Result<Vec<(String, String)>> {
        let sql = "SELECT substr(key, length(?1) + 1), value FROM outbox_notes WHERE instr(key, ?1) = 1";
        self.read(|db, _| db.all(sql, &values![prefix], |row| Ok((row.take()?, row.take()?))))
    }
}
