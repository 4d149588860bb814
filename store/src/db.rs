//! One SQLite connection, which works on the calling thread. A verdict makes hundreds of small lookups, and a
//! round trip to another thread would cost more than each of them.

use std::sync::Arc;

use kinquest_model::Time;
use rusqlite::config::DbConfig;
use rusqlite::fallible_iterator::FallibleIterator;
use rusqlite::types::{FromSql, ToSql, ToSqlOutput, ValueRef};
use rusqlite::{Batch, Connection};

use crate::error::Result;

/// The row counts of bulk statements. They are few, because each is a prepared statement.
const BULK_SIZES: [usize; 4] = [4, 16, 64, 256];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Null,
    Int(i64),
    Text(Arc<str>),
    Blob(Arc<Vec<u8>>),
}

/// An array of [`Value`]s.
macro_rules! values {
    ($($value:expr),* $(,)?) => { [$($crate::db::Value::from($value)),*] };
}
pub(crate) use values;

macro_rules! value_from {
    ($($type:ty: $value:ident => $made:expr;)*) => {$(
        impl From<$type> for Value {
            fn from($value: $type) -> Value {
                $made
            }
        }
    )*};
}

value_from! {
    i64: number => Value::Int(number);
    u64: number => Value::Int(i64::try_from(number).unwrap_or(i64::MAX));
    usize: number => Value::from(number as u64);
    u16: number => Value::Int(number.into());
    bool: flag => Value::Int(flag.into());
    Time: time => Value::Int(time.micros());
    &str: text => Value::Text(text.into());
    &String: text => Value::Text(text.as_str().into());
    Vec<u8>: bytes => Value::Blob(bytes.into());
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Value {
        value.map_or(Value::Null, Into::into)
    }
}

impl ToSql for Value {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok(ToSqlOutput::Borrowed(match self {
            Value::Null => ValueRef::Null,
            Value::Int(number) => ValueRef::Integer(*number),
            Value::Text(text) => ValueRef::Text(text.as_bytes()),
            Value::Blob(bytes) => ValueRef::Blob(bytes),
        }))
    }
}

/// A result row, whose columns are taken from left to right.
pub struct Row<'a> {
    row: &'a rusqlite::Row<'a>,
    column: usize,
}

impl Row<'_> {
    /// A null counts as the type's default.
    pub fn take<T: FromSql + Default>(&mut self) -> Result<T> {
        self.column += 1;
        Ok(self.row.get::<_, Option<T>>(self.column - 1)?.unwrap_or_default())
    }

    pub fn time(&mut self) -> Result<Time> {
        self.take().map(Time::from_micros)
    }

    pub fn optional_time(&mut self) -> Result<Option<Time>> {
        Ok(self.take::<Option<i64>>()?.map(Time::from_micros))
    }
}

/// Reads a row of one column.
pub fn single<T: FromSql + Default>(row: &mut Row) -> Result<T> {
    row.take()
}

/// A statement that is built up from conditions.
#[derive(Clone, Default)]
pub struct Sql {
    pub text: String,
    pub values: Vec<Value>,
}

impl Sql {
    pub fn new(text: &str) -> Sql {
        Sql { text: text.to_owned(), values: Vec::new() }
    }

    pub fn push(&mut self, text: &str, values: &[Value]) -> &mut Sql {
        self.text.extend([" ", text]);
        self.values.extend_from_slice(values);
        self
    }

    /// Adds a condition with one parameter, if there is a value for it.
    pub fn and(&mut self, condition: &str, value: Option<impl Into<Value>>) -> &mut Sql {
        match value {
            Some(value) => self.push("AND", &[]).push(condition, &[value.into()]),
            None => self,
        }
    }
}

pub struct Db(Connection);

impl Db {
    pub fn new(connection: Connection) -> Result<Db> {
        connection.set_prepared_statement_cache_capacity(200);
        // Or else the planner peeks at parameters, and compiles a statement again at each use.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        Ok(Db(connection))
    }

    /// Runs statements that have no parameters and are not worth keeping prepared.
    pub fn script(&mut self, sql: &str) -> Result<()> {
        // Each is run to its end, because some pragmas do a part of their work for each row.
        Ok(Batch::new(&self.0, sql)
            .for_each(|mut statement| statement.raw_query().map(|_| Ok(())).count().map(drop))?)
    }

    /// Returns the number of rows that changed.
    pub fn execute(&mut self, sql: &str, values: &[Value]) -> Result<u64> {
        self.each(sql, values, |_| Ok(()))?;
        Ok(self.0.changes())
    }

    pub fn each(
        &mut self,
        sql: &str,
        values: &[Value],
        mut visit: impl FnMut(&mut Row) -> Result<()>,
    ) -> Result<()> {
        let mut statement = self.0.prepare_cached(sql)?;
        for (index, value) in (1..=statement.parameter_count()).zip(values) {
            statement.raw_bind_parameter(index, value)?;
        }
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next()? {
            visit(&mut Row { row, column: 0 })?;
        }
        Ok(())
    }

    pub fn all<T>(
        &mut self,
        sql: &str,
        values: &[Value],
        mut read: impl FnMut(&mut Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut results = Vec::new();
        self.each(sql, values, |row| read(row).map(|result| results.push(result)))?;
        Ok(results)
    }

    pub fn first<T>(
        &mut self,
        sql: &str,
        values: &[Value],
        read: impl FnMut(&mut Row) -> Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.all(sql, values, read)?.into_iter().next())
    }

    /// The first column of the first row; 0 if there is none.
    pub fn number(&mut self, sql: &str, values: &[Value]) -> Result<i64> {
        Ok(self.first(sql, values, single::<Option<i64>>)?.flatten().unwrap_or_default())
    }

    /// Runs a statement in which `{rows}` stands for a table of these rows, with columns named
    /// `column1` and so on. The first column must not be null, because null rows pad the table.
    pub fn bulk_query<const N: usize, T>(
        &mut self,
        sql: &str,
        rows: &[[Value; N]],
        mut read: impl FnMut(&mut Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut results = Vec::new();
        let largest = BULK_SIZES[BULK_SIZES.len() - 1];
        for chunk in rows.chunks(largest) {
            let size = BULK_SIZES.into_iter().find(|size| *size >= chunk.len()).unwrap_or(largest);
            let row = format!(",(?{})", ",?".repeat(N - 1));
            let table = format!("(SELECT * FROM (VALUES {}) WHERE column1 NOT NULL)", &row.repeat(size)[1..]);
            // The parameters that are left unbound are null.
            self.each(&sql.replace("{rows}", &table), chunk.as_flattened(), |row| {
                read(row).map(|result| results.push(result))
            })?;
        }
        Ok(results)
    }

    pub fn bulk<const N: usize>(&mut self, sql: &str, rows: &[[Value; N]]) -> Result<()> {
        self.bulk_query(sql, rows, |_| Ok(())).map(drop)
    }

    /// Does some work on one state of the database.
    pub fn snapshot<T>(&mut self, work: impl FnOnce(&mut Db) -> Result<T>) -> Result<T> {
        self.execute("BEGIN", &[])?;
        self.finish(work)
    }

    /// Does some work in the transaction that has just begun, and commits all of it or none.
    pub fn finish<T>(&mut self, work: impl FnOnce(&mut Db) -> Result<T>) -> Result<T> {
        let outcome = work(self).and_then(|value| self.execute("COMMIT", &[]).map(|_| value));
        if outcome.is_err() {
            // This fails where the error has already rolled the transaction back.
            self.execute("ROLLBACK", &[]).ok();
        }
        outcome
    }
}
