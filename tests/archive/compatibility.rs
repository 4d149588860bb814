//! An archive from the first release must go on answering. `fixture/make` made it.

use std::fs::File;

use kinquest_testkit::Kinquest;
use serde_json::json;

use super::{SECRET, TABLES};
use crate::sql::demo;

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/archive/fixture/format-1.tar.gz");

pub fn unpack_into(kinquest: &Kinquest) {
    let packed = File::open(FIXTURE).unwrap();
    tar::Archive::new(flate2::read::GzDecoder::new(packed)).unpack(kinquest.dir()).unwrap();
}

#[test]
fn the_first_format_gives_the_verdict_that_its_tables_state() {
    let kinquest = Kinquest::new();
    unpack_into(&kinquest);
    let rows = |query: &str| kinquest.json(&["sql", "--db", "history", query]);
    for table in TABLES.into_iter().filter(|table| *table != "gaps") {
        assert_eq!(rows(&format!("SELECT * FROM {table} LIMIT 1"))[0]["cluster"], "fixture", "{table}");
    }
    let verdict = kinquest.json(&[&["why", "--db", "history"], &SECRET[..]].concat());
    let (uid, deleter) = (verdict["object"]["uid"].as_str().unwrap(), &verdict["deletion"]["actor"]["user"]);
    assert_eq!(
        rows(&format!(
            "SELECT username, confidence, finalizer FROM deletions d JOIN finalizers USING (uid) WHERE d.uid = '{uid}'"
        )),
        json!([{"username": deleter, "confidence": "proven", "finalizer": verdict["finalizers"][0]["name"]}])
    );
    assert_eq!(verdict["deletion"]["confidence"], "proven");
}

#[test]
fn another_cluster_can_join_it() {
    let kinquest = demo();
    unpack_into(&kinquest);
    kinquest.ok(&["archive", "history", "--cluster", "later"]);
    let clusters =
        kinquest.json(&["sql", "--db", "history", "SELECT DISTINCT cluster FROM deletions ORDER BY 1"]);
    assert_eq!(clusters, json!([{"cluster": "fixture"}, {"cluster": "later"}]));
}
