//! Hides what a store may keep but a stranger should not see: the values of environment variables and
//! ConfigMaps wherever they are repeated, the arguments of commands, and credentials in any text.

mod answers;
mod blame;
mod commands;
mod echoes;
mod facts;
mod history;
mod place;
mod strings;
#[cfg(test)]
mod tests;
mod walk;

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

pub(crate) use answers::Masked;
pub use answers::masked;
use echoes::Echoes;
pub use history::MaskedHistory;
use kinquest_model::redact::Redactor;
use kinquest_model::redact::encoded::Decoder;
use kinquest_model::{Json, LogLine, ObjectKey, Record, Ref, Request, Revision};
use parking_lot::Mutex;
use place::Place;
use sha2::{Digest, Sha256};
use walk::Walk;

use crate::tap::Tap;

/// What stands for a value whose place has no name to count under.
const MASKED: &str = "[masked]";
/// Bounds the memory of a masker that lives as long as a server does.
const MOST_REMEMBERED: usize = 500_000;

/// The records may be from an earlier release, whose redaction knew less.
static REDACTOR: LazyLock<Redactor> = LazyLock::new(Redactor::keyless);

/// How many things of each sort were hidden.
pub(crate) type Tally = BTreeMap<&'static str, u64>;

/// A value becomes `[masked N]`, where N counts the distinct values of that variable or key. So a change shows,
/// but there is no hash to guess a value against.
pub(crate) struct Masker(Mutex<State>);

#[derive(Default)]
struct State {
    /// Only credentials are masked.
    keeps_values: bool,
    /// Values become [`MASKED`], even those that had a number.
    numberless: bool,
    /// Every record has been seen, so a value that is also an object's name is known to be one.
    knows_all_names: bool,
    numbers: Numbering,
    echoes: Echoes,
    tally: Tally,
}

/// Numbers the distinct values under each label, from 1.
#[derive(Default)]
pub(crate) struct Numbering {
    given: HashMap<[u8; 16], u32>,
    latest: HashMap<[u8; 16], u32>,
}

fn fingerprint(parts: &[&str]) -> [u8; 16] {
    let digest = parts.iter().fold(Sha256::new(), |hash, part| hash.chain_update(part).chain_update([0]));
    let digest = digest.finalize();
    std::array::from_fn(|position| digest[position])
}

impl Numbering {
    pub(crate) fn stand_in(&mut self, label: &str, value: &str) -> String {
        let key = fingerprint(&[label, value]);
        if label.is_empty() || (self.given.len() >= MOST_REMEMBERED && !self.given.contains_key(&key)) {
            return MASKED.to_owned();
        }
        let number = self.given.entry(key).or_insert_with(|| {
            let latest = self.latest.entry(fingerprint(&[label])).or_default();
            *latest += 1;
            *latest
        });
        format!("[masked {number}]")
    }
}

impl Default for Masker {
    fn default() -> Masker {
        Masker::keeping_values(false)
    }
}

impl Masker {
    pub(crate) fn keeping_values(keeps_values: bool) -> Masker {
        Masker(Mutex::new(State { keeps_values, ..State::default() }))
    }

    fn walk<T>(&self, work: impl FnOnce(&mut Walk) -> T) -> T {
        work(&mut Walk { state: &mut self.0.lock(), decoder: &Decoder::default() })
    }

    /// Masks a set of records, so that free text also loses the values that only a later record shows.
    pub(crate) fn all(self, records: &mut [Record]) -> Tally {
        self.0.lock().knows_all_names = true;
        for record in records.iter() {
            self.record(&mut record.clone());
        }
        self.0.lock().tally.clear();
        records.iter_mut().for_each(|record| self.record(record));
        self.0.into_inner().tally
    }
}

impl Tap for Masker {
    fn revision(&self, revision: &mut Revision) {
        REDACTOR.revision(revision);
        self.walk(|walk| bodies(walk, &revision.key, [&mut revision.body]));
    }

    fn request(&self, request: &mut Request) {
        REDACTOR.request(request);
        self.walk(|walk| {
            walk.state.echoes.spare(&request.actor().username);
            bodies(walk, &request.key, [&mut request.request_body, &mut request.response_body]);
            if let Some(outcome) = &mut request.outcome {
                outcome.causes.iter_mut().chain([&mut outcome.message]).for_each(|text| walk.prose(text));
            }
            request.annotations.values_mut().for_each(|text| walk.prose(text));
            walk.uri(&mut request.uri);
        });
    }

    fn log_line(&self, line: &mut LogLine) {
        let texts = [&mut line.message, &mut line.error, &mut line.text];
        self.walk(|walk| texts.into_iter().for_each(|text| walk.prose(text)));
    }
}

fn bodies<const N: usize>(walk: &mut Walk, key: &ObjectKey, bodies: [&mut Option<Json>; N]) {
    [&key.name, &key.namespace, &key.resource.resource, &key.resource.group]
        .into_iter()
        .for_each(|name| walk.state.echoes.spare(name));
    let place = if key.resource.is("configmaps") { Place::ConfigMap } else { Place::Plain };
    bodies.into_iter().flatten().for_each(|body| walk.body(place, body));
}

impl State {
    fn spare(&mut self, object: &Ref) {
        object.namespace.iter().chain([&object.name]).for_each(|name| self.echoes.spare(name));
    }
}
