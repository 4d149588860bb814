//! Turns a record into its log line and its index rows. This is the costly part of a write that needs
//! no database, so it is done before the record is queued.

use std::cell::RefCell;
use std::sync::Arc;

use kinquest_model::{
    Change, Claim, GroupResource, LogLine, ObjectKey, Record, Request, Revision, Source, Time,
};

use super::codes::{self, CHANGES, Facet, LEVELS, SOURCES, code, fingerprint, short};
use super::lives::{Summary, Watched};
use super::recent::Recent;
use crate::db::{Value, values};
use crate::error::{Error, Result};
use crate::log::{self, Encoded, Line};

/// Longer text is seldom repeated, and would stay in memory.
const LONGEST_SHARED: usize = 256;

thread_local! {
    static TEXTS: RefCell<Recent<Value>> = RefCell::default();
    static FACETS: RefCell<Recent<i64>> = RefCell::default();
    static LINKS: RefCell<Recent<Arc<[i64]>>> = RefCell::default();
}

pub struct Prepared {
    pub encoded: Encoded,
    pub subject: Subject,
    /// The revision itself, or those that a request's reply shows.
    pub observations: Vec<Observation>,
}

pub enum Subject {
    Revision,
    Call(Box<Call>),
    /// With the name and namespace of each mention.
    Log(Vec<(i64, i64)>),
    Fact {
        slot: i64,
    },
}

/// An object's key, as `places` and `keys` spell it.
pub struct Address {
    pub place: [Value; 3],
    pub name: Value,
}

pub struct Observation {
    pub address: Address,
    pub uid: Value,
    pub of_type: [Value; 5],
    pub summary: Summary,
    pub links: Arc<[i64]>,
    pub position: i64,
    pub rank: i64,
    pub time: Time,
    pub change: i64,
    pub since: Option<Time>,
    pub shape: i64,
    pub version: Value,
    pub relisted: bool,
}

pub struct Call {
    pub address: Address,
    pub of_type: [Value; 5],
    pub client: [Value; 4],
    pub action: [Value; 5],
    pub code: Option<u16>,
    pub took: i64,
    pub identity: i64,
    pub rank: i64,
    pub facets: Vec<i64>,
    pub sort: i64,
}

impl Prepared {
    pub fn new(record: &Record) -> Result<Prepared> {
        let mut json = Vec::with_capacity(likely_size(record));
        record
            .encode(&mut json)
            .map_err(|error| Error::Failed(format!("cannot encode a record: {error}")))?;
        if json.len() > log::MAX_RECORD_BYTES {
            return Err(Error::Failed(format!("a record of {} bytes is too large to store", json.len())));
        }
        Ok(Prepared::of(record, json, false))
    }

    pub fn replayed(line: &Line) -> Result<Prepared> {
        Ok(Prepared::of(&line.record()?, line.json.to_vec(), line.carried))
    }

    fn of(record: &Record, json: Vec<u8>, carried: bool) -> Prepared {
        let digest = log::digest(&json);
        let fact = |slot| (Subject::Fact { slot }, Vec::new());
        let (subject, observations) = match record {
            Record::Revision(revision) => (Subject::Revision, vec![Observation::of(revision)]),
            Record::Request(request) => {
                let shown = request.observations().iter().map(Observation::of).collect();
                (Subject::Call(Box::new(Call::of(request))), shown)
            }
            Record::Log(line) => (Subject::Log(mentions(line)), Vec::new()),
            Record::Discovery(discovery) => fact(fingerprint(&("discovery", &discovery.resource))),
            Record::Coverage(coverage) if coverage.claim == Claim::Heartbeat => {
                fact(fingerprint(&("heartbeat", coverage.source, &coverage.run)))
            }
            Record::Coverage(_) | Record::Cluster(_) => fact(codes::prefix(&digest)),
        };
        Prepared { encoded: Encoded { json, digest, time: record.time(), carried }, subject, observations }
    }

    pub fn digest(&self) -> i64 {
        short(codes::prefix(&self.encoded.digest))
    }

    pub fn is_note(&self) -> bool {
        matches!(self.subject, Subject::Log(_) | Subject::Fact { .. })
    }

    pub fn call(&self) -> Option<&Call> {
        match &self.subject {
            Subject::Call(call) => Some(call),
            _ => None,
        }
    }
}

fn likely_size(record: &Record) -> usize {
    let length = |body: &Option<kinquest_model::Json>| body.as_ref().map_or(0, |body| body.text().len());
    match record {
        Record::Revision(revision) => 512 + length(&revision.body),
        Record::Request(request) => 1536 + length(&request.request_body) + length(&request.response_body),
        _ => 256,
    }
}

fn mentions(line: &LogLine) -> Vec<(i64, i64)> {
    line.mentions
        .iter()
        .map(|it| (fingerprint(&it.name), codes::mentioned_namespace(&it.namespace)))
        .collect()
}

/// One copy for neighbouring records, which spares an allocation here and a read from memory in the writer.
fn shared(text: &str) -> Value {
    match text.len() <= LONGEST_SHARED {
        true => TEXTS.with_borrow_mut(|texts| texts.get(text, || text.into())),
        false => text.into(),
    }
}

impl Address {
    fn of(key: &ObjectKey) -> Address {
        let GroupResource { group, resource } = &key.resource;
        Address { place: [resource, group, &key.namespace].map(|text| shared(text)), name: shared(&key.name) }
    }

    fn of_type(&self, key: &ObjectKey, api_version: &str, kind: &str) -> [Value; 5] {
        values![
            self.place[0].clone(),
            self.place[1].clone(),
            shared(api_version),
            shared(kind),
            !key.namespace.is_empty()
        ]
    }
}

impl Observation {
    pub fn of(revision: &Revision) -> Observation {
        let shape = revision.shape();
        let created = shape.as_ref().and_then(|shape| shape.created);
        let is_gone = revision.change == Change::Deleted;
        let (print, namespace) = (shape.as_ref().map(fingerprint), &revision.key.namespace);
        let links =
            || shape.iter().flat_map(|it| it.links(namespace)).map(|link| fingerprint(&link)).collect();
        let position = revision.position().cast_signed();
        let address = Address::of(&revision.key);
        Observation {
            of_type: address.of_type(&revision.key, &revision.api_version, &revision.kind),
            address,
            uid: shared(&revision.uid),
            summary: Summary {
                guessed: created.is_none(),
                born: created.unwrap_or(revision.time),
                stamped: shape.as_ref().and_then(|shape| shape.stamped()),
                gone: is_gone.then_some(revision.time),
                seen: (!is_gone).then_some(revision.time),
                watched: Watched::by(revision.source <= Source::Dump, is_gone),
            },
            links: LINKS.with_borrow_mut(|known| known.get((print, namespace), links)),
            position,
            rank: 2 * code(&SOURCES, revision.source) + i64::from(!revision.is_prompt()),
            time: revision.time,
            change: code(&CHANGES, revision.change),
            since: revision.since,
            shape: print.map_or(0, short),
            version: Some(&revision.resource_version)
                .filter(|version| **version != position.to_string())
                .into(),
            relisted: revision.relisted,
        }
    }
}

impl Call {
    fn of(request: &Request) -> Call {
        let Request { key, verb, .. } = request;
        let username = &request.actor().username;
        let caller = request.impersonated.as_ref().map(|_| request.user.username.as_str());
        let facets = [
            Facet::All,
            Facet::User(username),
            Facet::Resource(&key.resource.resource),
            Facet::Namespace(&key.namespace),
            Facet::Place(&key.resource, &key.namespace),
        ];
        let facets = facets.into_iter().chain(caller.map(Facet::User));
        let source_ip = request.source_ips.first().map_or("", String::as_str);
        let (source, level) = (code(&SOURCES, request.source), code(&LEVELS, request.level));
        let address = Address::of(key);
        Call {
            of_type: address.of_type(key, &request.api_version, ""),
            address,
            client: [username, caller.unwrap_or_default(), &request.user_agent, source_ip].map(shared),
            action: values![
                shared(verb),
                shared(&request.subresource),
                shared(&request.api_version),
                source,
                level
            ],
            code: request.code(),
            took: request.completed.micros() - request.received.micros(),
            identity: short(fingerprint(&(&request.id, verb, &request.uri))),
            // The order of `Request::merge`, in one byte.
            rank: 64 * i64::from(request.unfinished)
                + 16 * (2 - level)
                + request.omissions.len().min(15) as i64,
            facets: FACETS
                .with_borrow_mut(|known| facets.map(|facet| known.get(&facet, || facet.code())).collect()),
            sort: codes::sort(verb, request.failed()),
        }
    }
}
