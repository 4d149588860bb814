//! The whole pipeline, from bytes to records, against a journal in memory.

mod dumps;
mod envelopes;
mod faults;
mod oversize;
mod pasted;
mod properties;
mod saved;
mod wrappings;

use std::io::{Cursor, Write};

use async_trait::async_trait;
use kinquest_model::redact::Key;
use kinquest_model::{Cluster, LogLine, Present, Record, Request, Revision, Scope};
use parking_lot::Mutex;
use serde_json::{Value, json};

use self::wrappings::{gzip, lines, pretty, yaml};
use super::*;

const PASSWORD: &str = "b3BlbiBzZXNhbWU=";

/// With the most records that it takes in one commit, where its disk is nearly full.
#[derive(Default)]
struct Memory(Mutex<Batch>, Mutex<Option<usize>>);

#[async_trait]
impl Journal for Memory {
    async fn append(&self, batch: Batch) -> Result<(), JournalError> {
        self.commit(batch).await.map(drop)
    }

    async fn commit(&self, batch: Batch) -> Result<u64, JournalError> {
        let (mut all, count) = (self.0.lock(), batch.records.len());
        if self.1.lock().is_some_and(|room| count > room) {
            return Err(JournalError::DiskFull("no room".into()));
        }
        all.records.extend(batch.records);
        all.cursors.extend(batch.cursors);
        Ok(count as u64)
    }

    async fn cursor(&self, key: &str) -> Result<Option<String>, JournalError> {
        Ok(self.0.lock().cursors.iter().rfind(|it| it.key == key).and_then(|it| it.value.clone()))
    }

    async fn present(&self, _: &Scope, _: Option<&Present>) -> Result<Vec<Present>, JournalError> {
        Ok(Vec::new())
    }

    async fn cluster(&self) -> Result<Cluster, JournalError> {
        let cluster =
            |record: &Record| if let Record::Cluster(it) = record { Some(it.clone()) } else { None };
        Ok(self.0.lock().records.iter().rev().find_map(cluster).unwrap_or_default())
    }
}

struct Imported {
    summary: Summary,
    records: Vec<Record>,
}

impl Memory {
    fn run(&self, inputs: Vec<Input>, options: Options) -> Result<Summary, ImportError> {
        let redactor = Redactor::new(Key::new(b"a key for the tests").unwrap());
        futures::executor::block_on(import(inputs, self, &redactor, options))
    }

    /// Also checks that the fixtures' password is neither stored nor echoed.
    fn import(&self, files: &[(&str, &[u8])], options: Options) -> Imported {
        let input = |(name, bytes): &(&str, &[u8])| Input::Reader {
            name: (*name).to_owned(),
            reader: Box::new(Cursor::new(bytes.to_vec())),
        };
        let before = self.0.lock().records.len();
        let summary = self.run(files.iter().map(input).collect(), options).unwrap();
        let records = self.0.lock().records[before..].to_vec();
        assert!(!serde_json::to_string(&(&summary, &records)).unwrap().contains(PASSWORD));
        Imported { summary, records }
    }
}

fn imported(bytes: impl AsRef<[u8]>) -> Imported {
    Memory::default().import(&[("input", bytes.as_ref())], Options::default())
}

/// Checks that events which are wrapped one to a line give what the bare ones do, however the file is saved.
pub(super) fn assert_carries(format: Format, wrap: impl Fn(String) -> String) {
    let text = lines(events(2).iter().map(|event| wrap(event.to_string())));
    let expected = imported(lines(events(2))).requests();
    assert_eq!(imported(&text).skipped(), []);
    for resave in saved::RESAVINGS {
        let result = imported(resave(&text));
        assert_eq!((result.requests(), result.summary.formats), (expected.clone(), [(format, 2)].into()));
    }
}

impl Imported {
    fn requests(&self) -> Vec<Request> {
        let request =
            |record: &Record| if let Record::Request(it) = record { Some((**it).clone()) } else { None };
        Request::merge(self.records.iter().filter_map(request).collect())
    }

    fn revisions(&self) -> Vec<&Revision> {
        self.records
            .iter()
            .filter_map(|it| if let Record::Revision(it) = it { Some(&**it) } else { None })
            .collect()
    }

    fn logs(&self) -> Vec<&LogLine> {
        self.records
            .iter()
            .filter_map(|it| if let Record::Log(it) = it { Some(&**it) } else { None })
            .collect()
    }

    fn skipped(&self) -> Vec<(Skip, u64)> {
        self.summary.skipped.iter().map(|it| (it.reason, it.count)).collect()
    }
}

/// The `number`th request of a log, one a second: a Secret's creation, or for an odd number its deletion.
fn event(number: usize) -> Value {
    let time = |micros| format!("2026-03-14T12:{:02}:{:02}.{micros}Z", number / 60 % 60, number % 60);
    let (name, uid) = (format!("login-{}", number / 2), format!("uid-{}", number / 2));
    let secret = json!({
        "kind": "Secret", "apiVersion": "v1", "data": {"password": PASSWORD},
        "metadata": {"name": name, "namespace": "db", "uid": uid, "resourceVersion": "7"},
    });
    let removed = json!({"kind": "Status", "status": "Success", "details": {"uid": uid}});
    let (verb, path, status, sent, reply) = match number % 2 {
        0 => ("create", String::new(), json!({"code": 201}), secret.clone(), secret),
        _ => (
            "delete",
            format!("/{name}"),
            json!({"code": 200, "details": {"uid": uid}}),
            json!({"kind": "DeleteOptions"}),
            removed,
        ),
    };
    json!({
        "kind": "Event", "apiVersion": "audit.k8s.io/v1", "level": "RequestResponse", "auditID": format!("id-{number}"),
        "stage": "ResponseComplete", "requestURI": format!("/api/v1/namespaces/db/secrets{path}"), "verb": verb,
        "user": {"username": "opérateur", "groups": ["ops"], "extra": {"sessionName": ["on-call"]}},
        "sourceIPs": ["10.0.0.7"], "userAgent": "kubectl/v1.34",
        "objectRef": {"resource": "secrets", "namespace": "db", "name": name, "apiVersion": "v1"},
        "responseStatus": status, "requestObject": sent, "responseObject": reply,
        "requestReceivedTimestamp": time("100123"), "stageTimestamp": time("104567"),
        "annotations": {"authorization.k8s.io/decision": "allow"},
    })
}

fn events(count: usize) -> Vec<Value> {
    (0..count).map(event).collect()
}

fn tar(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, bytes) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        archive.append_data(&mut header, name, *bytes).unwrap();
    }
    archive.into_inner().unwrap()
}
