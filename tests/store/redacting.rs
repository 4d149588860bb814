//! A store in which an earlier release left a Secret's value.

use kinquest_model::{Journal, Record};
use kinquest_store::{Options, Store};
use kinquest_testkit::{Kinquest, free_address, http, tools};
use serde_json::json;

use crate::mcp::Session;
use crate::web::Served;

const CANARY: &str = "correct-horse-battery";
const BODIES: &str = "SELECT body FROM revisions";

fn leaking() -> Kinquest {
    let manifest = format!("\"kind\": \"Secret\"\n\"stringData\":\n  \"dsn\": \"{CANARY}\"\n");
    let metadata = json!({"name": "addons", "namespace": "shop", "uid": "u", "resourceVersion": "1"});
    let revision = json!({"revision": {
        "time": "2026-03-01T10:00:00Z", "source": "watch", "change": "added", "apiVersion": "v1", "kind": "ConfigMap",
        "key": {"resource": {"resource": "configmaps"}, "namespace": "shop", "name": "addons"},
        "uid": "u", "resourceVersion": "1", "body": {"metadata": metadata, "data": {"secret.yaml": manifest}},
    }});
    let kinquest = Kinquest::new();
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let store = Store::open(kinquest.db(), Options::shared()).await.unwrap();
        store.commit(vec![Record::decode(&revision.to_string()).unwrap()].into()).await.unwrap();
        store.close().await.unwrap();
    });
    assert!(kinquest.ok(&["sql", BODIES, "-o", "json"]).contains(CANARY));
    kinquest
}

#[track_caller]
fn assert_redacted(shown: &str) {
    assert!(shown.contains("redacted") && !shown.contains(CANARY), "{shown}");
}

fn assert_clean(kinquest: &Kinquest, source: [&str; 2]) {
    for command in [&["sql", BODIES][..], &["show", "configmap/addons", "-n", "shop"]] {
        assert_redacted(&kinquest.ok(&[command, &source, &["-o", "json"]].concat()));
    }
}

#[test]
fn the_value_leaves_by_no_bundle_archive_server_or_assistant() {
    let kinquest = leaking();
    kinquest.ok(&["export", "configmap/addons", "-n", "shop", "--unmasked", "--out", "b.tar.gz"]);
    assert_clean(&kinquest, ["--db", "b.tar.gz"]);
    kinquest.ok(&["archive", "archive"]);
    assert_clean(&kinquest, ["--db", "archive"]);

    let address = free_address();
    let mut server = kinquest.spawn(&["serve", "--listen", &address]);
    server.until("it listens", || http().get(format!("http://{address}/")).send().is_ok());
    assert_clean(&kinquest, ["--server", &address]);

    let session = Session::start(&kinquest, &["--unmasked"]);
    assert_redacted(&session.answer("sql", json!({"query": BODIES})).to_string());
    session.end();
}

#[test]
fn the_value_in_an_archive_leaves_by_no_server_or_assistant() {
    let kinquest = leaking();
    kinquest.ok(&["archive", "archive"]);
    let body = kinquest.json(&["sql", BODIES])[0]["body"].take();
    let mut file = kinquest.path("archive/revisions");
    while file.is_dir() {
        file = file.read_dir().unwrap().next().unwrap().unwrap().path();
    }
    let leak = format!(
        "COPY (SELECT * REPLACE ('{}' AS body) FROM read_parquet('{}', hive_partitioning = false)) TO 'leak.parquet'",
        body.as_str().unwrap(),
        file.display()
    );
    assert!(kinquest.program(tools::duckdb()).args(["-c", &leak]).status().unwrap().success());
    std::fs::rename(kinquest.path("leak.parquet"), file).unwrap();
    assert!(kinquest.ok(&["sql", "--db", "archive", BODIES, "-o", "json"]).contains(CANARY));

    let served = Served::start(&kinquest, &["--db", "archive"]);
    assert_clean(&kinquest, ["--server", &served.url]);
    let session = Session::start(&kinquest, &["--unmasked", "--db", "archive"]);
    let sql = |query: &str| session.answer("sql", json!({"query": query}))["rows"].take();
    for query in [BODIES, "SELECT body FROM state_at('2026-03-02')"] {
        assert_redacted(&sql(query).to_string());
    }
    assert_eq!(sql(&format!("SELECT name FROM revisions WHERE body LIKE '%{CANARY}%'")), json!([]));
    session.end();
}

#[test]
fn a_cleaned_copy_verifies_and_needs_no_more_cleaning() {
    let kinquest = leaking();
    let cleaned = kinquest.json(&["redact", "clean.db"]);
    assert_eq!((&cleaned["records"], &cleaned["changed"]), (&json!(1), &json!(1)));
    assert_clean(&kinquest, ["--db", "clean.db"]);
    kinquest.ok(&["verify", "clean.db", "--head", cleaned["head"].as_str().unwrap()]);
    let again = kinquest.json(&["redact", "again.db", "--db", "clean.db"]);
    assert_eq!((&again["changed"], &again["head"]), (&json!(0), &cleaned["head"]));
}
