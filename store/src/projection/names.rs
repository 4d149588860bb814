//! Interned names: each distinct row of text gets a small integer.

use ahash::HashMap;

use super::prepare::Address;
use crate::db::{Db, Value};
use crate::error::{Error, Result};

/// A dictionary forgets what it has cached rather than grow past this.
const CACHED: usize = 4096;

pub struct Dictionary<const N: usize> {
    insert: String,
    select: String,
    known: HashMap<[Value; N], i64>,
}

impl<const N: usize> Dictionary<N> {
    pub fn new(table: &str, columns: [&str; N]) -> Self {
        let matches = columns.iter().zip(1..).map(|(column, n)| format!("{column} = column{n}"));
        let (matches, columns) = (matches.collect::<Vec<_>>().join(" AND "), columns.join(", "));
        Dictionary {
            insert: format!("INSERT OR IGNORE INTO {table} ({columns}) SELECT * FROM {{rows}}"),
            // One row for each that is given, in the same order.
            select: format!("SELECT (SELECT id FROM {table} WHERE {matches}) FROM {{rows}}"),
            known: HashMap::default(),
        }
    }

    /// The id of each row, made where it is new.
    pub fn ids<'a>(
        &mut self,
        db: &mut Db,
        rows: impl IntoIterator<Item = &'a [Value; N]>,
    ) -> Result<Vec<i64>> {
        if self.known.len() > CACHED {
            self.known.clear();
        }
        // Until it is found, an unknown row's id is its place among the unknown, counted down from -1.
        let mut unknown = Vec::new();
        let mut id_of = |row: &[Value; N]| match self.known.get(row) {
            Some(id) => *id,
            None => {
                unknown.push(row.clone());
                *self.known.entry(row.clone()).or_insert(-(unknown.len() as i64))
            }
        };
        let mut ids: Vec<i64> = rows.into_iter().map(&mut id_of).collect();
        db.bulk(&self.insert, &unknown)?;
        let found = db.bulk_query(&self.select, &unknown, |row| row.take::<Option<i64>>())?;
        let found =
            found.into_iter().collect::<Option<Vec<_>>>().filter(|found| found.len() == unknown.len());
        let found = found.ok_or_else(|| Error::Damaged("a name is missing from its index".into()))?;
        ids.iter_mut().filter(|id| **id < 0).for_each(|id| *id = found[id.unsigned_abs() as usize - 1]);
        self.known.extend(unknown.into_iter().zip(found));
        Ok(ids)
    }
}

/// Valid while no transaction that used it has failed, and the log's epoch stays the same.
pub struct Names {
    places: Dictionary<3>,
    keys: Dictionary<2>,
    pub types: Dictionary<5>,
    pub clients: Dictionary<4>,
    pub actions: Dictionary<5>,
}

impl Default for Names {
    fn default() -> Names {
        Names {
            places: Dictionary::new("places", ["resource", "api_group", "namespace"]),
            keys: Dictionary::new("keys", ["place", "name"]),
            types: Dictionary::new("types", ["resource", "api_group", "api_version", "kind", "namespaced"]),
            clients: Dictionary::new("clients", ["username", "impersonated_by", "user_agent", "source_ip"]),
            actions: Dictionary::new("actions", ["verb", "subresource", "api_version", "source", "level"]),
        }
    }
}

impl Names {
    pub fn keys<'a>(
        &mut self,
        db: &mut Db,
        addresses: impl Iterator<Item = &'a Address> + Clone,
    ) -> Result<Vec<i64>> {
        let places = self.places.ids(db, addresses.clone().map(|address| &address.place))?;
        let rows: Vec<_> = addresses.zip(places).map(|(it, place)| [place.into(), it.name.clone()]).collect();
        self.keys.ids(db, &rows)
    }
}
