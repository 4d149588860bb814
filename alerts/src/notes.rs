//! A map that is kept in the outbox's notes, and knows which of its entries have yet to be saved.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;

use kinquest_store::Reader;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub struct Notes<T> {
    prefix: &'static str,
    entries: BTreeMap<String, T>,
    changed: BTreeSet<String>,
}

impl<T: Clone + PartialEq + Serialize + DeserializeOwned> Notes<T> {
    pub fn read(reader: &Reader, prefix: &'static str) -> anyhow::Result<Notes<T>> {
        let mut notes = Notes { prefix, entries: BTreeMap::new(), changed: BTreeSet::new() };
        for (key, text) in reader.outbox_notes(prefix)? {
            match serde_json::from_str(&text) {
                Ok(entry) => drop(notes.entries.insert(key, entry)),
                // Forgetting it repeats an alert at worst, where failing would silence all.
                Err(_) => _ = notes.changed.insert(key),
            }
        }
        Ok(notes)
    }

    pub fn set(&mut self, key: &str, entry: T) {
        if self.entries.get(key) != Some(&entry) {
            self.entries.insert(key.to_owned(), entry);
            self.changed.insert(key.to_owned());
        }
    }

    pub fn edit(&mut self, key: &str, edit: impl FnOnce(&mut T)) {
        if let Some(mut entry) = self.entries.get(key).cloned() {
            edit(&mut entry);
            self.set(key, entry);
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<T> {
        self.entries.remove(key).inspect(|_| _ = self.changed.insert(key.to_owned()))
    }

    pub fn keys_where(&self, is_chosen: impl Fn(&String, &T) -> bool) -> Vec<String> {
        self.entries.iter().filter(|(key, entry)| is_chosen(key, entry)).map(|(key, _)| key.clone()).collect()
    }

    pub fn keys_under(&self, prefix: String) -> impl Iterator<Item = &String> {
        self.entries
            .range(prefix.clone()..)
            .map(|(key, _)| key)
            .take_while(move |key| key.starts_with(&prefix))
    }

    pub fn take_changes(&mut self) -> serde_json::Result<Vec<(String, Option<String>)>> {
        let changed = std::mem::take(&mut self.changed).into_iter();
        let note = |key: String| {
            let text = self.entries.get(&key).map(serde_json::to_string).transpose()?;
            Ok((format!("{}{key}", self.prefix), text))
        };
        changed.map(note).collect()
    }
}

impl<T> Deref for Notes<T> {
    type Target = BTreeMap<String, T>;

    fn deref(&self) -> &Self::Target {
        &self.entries
    }
}
