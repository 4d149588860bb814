//! `serve` and `mcp` on an archive.

use kinquest_testkit::{Kinquest, http};
use serde_json::{Value, json};

use super::compatibility::unpack_into;
use super::{SECRET, TABLES};
use crate::mcp::Session;
use crate::sql::demo;
use crate::web::Served;

const ABOUT: &str = "object=secret/catalog-admin&namespace=search";

/// Every route and view that reads the record, and a bundle.
fn assert_serves(kinquest: &Kinquest, source: &[&str]) -> Served {
    let served = Served::start(kinquest, source);
    let routes =
        ["why", "show", "tree", "diff", "blame", "restore", "timeline", "stuck", "check", "search", "status"];
    let routes = routes.map(|route| format!("/api/v1/{route}?{ABOUT}")).into_iter();
    let others = [
        "/api/v1/impact?object=deploy/storefront",
        "/api/v1/sql/reference",
        "/",
        "/sql?query=SELECT+*+FROM+findings",
    ];
    for path in routes.chain(others.map(str::to_owned)).chain([format!("/object?{ABOUT}")]) {
        let reply = http().get(served.at(&path)).send().unwrap();
        assert_eq!(reply.status(), 200, "{path}: {}", reply.text().unwrap());
    }
    let why = |source: &[&str]| kinquest.json(&[&["why"], &SECRET[..], source].concat());
    assert_eq!(why(&["--server", &served.url]), why(source));
    kinquest.ok(&[&["export", "--server", &served.url, "--out", "incident.tar.gz"], &SECRET[..]].concat());
    assert_eq!(why(&["--db", "incident.tar.gz"])["deletion"], why(source)["deletion"]);
    served
}

#[test]
fn a_server_of_one_cluster_gives_the_rows_of_its_store() {
    let kinquest = demo();
    unpack_into(&kinquest);
    kinquest.ok(&["archive", "history", "--cluster", "later"]);
    for command in ["serve", "mcp"] {
        let unclear = kinquest.run(&[command, "--db", "history"]);
        assert!(unclear.code == 2 && unclear.stderr.contains("--cluster: fixture, later"), "{unclear:?}");
    }
    let served = assert_serves(&kinquest, &["--db", "history", "--cluster", "later"]);
    let rows = |source: [&str; 2], table: &str| {
        let mut rows = Vec::from_iter(
            kinquest
                .ok(&[&["sql", "-o", "csv", &format!("SELECT * FROM {table}")], &source[..]].concat())
                .lines()
                .map(str::to_owned),
        );
        rows.sort();
        rows
    };
    for table in
        TABLES.into_iter().chain(["family('secret/catalog-admin', 'search')", "state_at('2100-01-01')"])
    {
        assert!(
            rows(["--server", &served.url], table) == rows(["--db", "later=kinquest.db"], table),
            "{table}"
        );
    }
}

#[test]
fn the_first_format_is_served_and_answers_an_assistant() {
    let kinquest = Kinquest::new();
    unpack_into(&kinquest);
    assert_serves(&kinquest, &["--db", "history"]);

    let session = Session::start(&kinquest, &["--db", "history"]);
    let verdict = session.answer("why", json!({"object": SECRET[0], "namespace": SECRET[2]}));
    let (uid, deleter) = (verdict["object"]["uid"].as_str().unwrap(), &verdict["deletion"]["actor"]["user"]);
    let first = |query: String| -> Value { session.answer("sql", json!({"query": query}))["rows"][0].take() };
    assert_eq!(&first(format!("SELECT * FROM deletions WHERE uid = '{uid}'"))["username"], deleter);
    let count = "SELECT count(body) AS bodies FROM revisions";
    assert_eq!(first(count.into()), kinquest.json(&["sql", "--db", "history", count])[0]);
    session.end();
}
