//! Tells a record that this import has already met, as in overlapping exports, so that it is counted once.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

use kinquest_model::Record;

use super::limits;

#[derive(Default)]
pub(super) struct Repeats {
    hasher: RandomState,
    seen: HashSet<u64>,
}

impl Repeats {
    pub fn is_repeat(&mut self, record: &Record) -> bool {
        let identity = match record {
            Record::Request(it) => self.hasher.hash_one((it.received, &it.id, &it.verb, &it.uri)),
            Record::Revision(it) => self.hasher.hash_one((&it.uid, it.position(), it.change)),
            Record::Log(it) => self.hasher.hash_one((it.time, &it.origin, &it.text, it.repeat)),
            Record::Coverage(_) | Record::Discovery(_) | Record::Cluster(_) => return false,
        };
        match self.seen.len() < limits::REMEMBERED_RECORDS {
            true => !self.seen.insert(identity),
            false => self.seen.contains(&identity),
        }
    }
}
