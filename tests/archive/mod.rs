//! `kinquest archive`, and reading what it writes. The format's finer points are tested in the `sql` crate.

mod ballista;
mod compatibility;
mod s3;
mod schedule;
mod seaweed;
mod served;

use kinquest_testkit::{Kinquest, tools};
use serde_json::{Value, json};

use crate::sql::demo;

/// One of the demo's incidents.
const SECRET: [&str; 3] = ["secret/catalog-admin", "-n", "search"];
const TABLES: [&str; 10] = [
    "objects",
    "revisions",
    "requests",
    "events",
    "deletions",
    "finalizers",
    "owners",
    "findings",
    "logs",
    "gaps",
];

/// Every row of every table, sorted.
fn contents(kinquest: &Kinquest, db: &str) -> Vec<String> {
    let script = TABLES.map(|table| format!("SELECT '{table}', * FROM {table};")).concat();
    let output = kinquest.run_with_input(&["sql", "--db", db, "-o", "csv"], script);
    assert_eq!(output.code, 0, "{}", output.stderr);
    let mut rows: Vec<_> = output.stdout.lines().map(str::to_owned).collect();
    rows.sort();
    assert!(rows.len() > 100);
    rows
}

#[test]
fn the_cookbook_and_the_reading_commands_give_the_same_on_an_archive() {
    let kinquest = demo();
    assert!(kinquest.ok(&["archive", "history"]).starts_with("Archived "));
    assert!(kinquest.ok(&["archive", "history"]).starts_with("Nothing new"));
    let script: String = kinquest_sql::cookbook().iter().map(|example| example.sql.clone() + ";").collect();
    let answers = |db| {
        let output = kinquest.run_with_input(&["sql", "--db", db, "-o", "csv"], &script);
        assert_eq!(output.code, 0, "{}", output.stderr);
        let mut rows: Vec<_> = output.stdout.lines().map(str::to_owned).collect();
        rows.sort();
        (
            rows,
            kinquest.ok(&[&["why", "--db", db], &SECRET[..]].concat()),
            kinquest.ok(&["stuck", "--db", db]),
        )
    };
    assert_eq!(answers("history"), answers("kinquest.db"));
}

#[test]
fn a_bundle_made_of_an_archive_gives_the_stores_verdict() {
    let kinquest = demo();
    kinquest.ok(&["archive", "history"]);
    kinquest.ok(&[&["export", "--db", "history", "--out", "incident.tar.gz"], &SECRET[..]].concat());
    let deletion = |db| kinquest.json(&[&["why", "--db", db], &SECRET[..]].concat())["deletion"].take();
    assert_eq!(deletion("incident.tar.gz"), deletion("kinquest.db"));
}

#[test]
fn an_archive_of_several_clusters_needs_one_named() {
    let (kinquest, other) = (demo(), Kinquest::new());
    kinquest.ok(&["archive", "history", "--cluster", "east"]);
    let dump = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "namespace": "b", "uid": "c", "resourceVersion": "1"}});
    other.write("dump.json", dump.to_string());
    other.ok(&["import", "dump.json"]);
    other.ok(&["archive", kinquest.path("history").to_str().unwrap(), "--cluster", "west"]);

    let unclear = kinquest.run(&["status", "--db", "history"]);
    assert!(unclear.code == 2 && unclear.stderr.contains("--cluster: east, west"), "{unclear:?}");
    assert_eq!(kinquest.json(&["status", "--db", "history", "--cluster", "west"])["objects"], 1);
    let clusters =
        kinquest.json(&["sql", "--db", "history", "SELECT DISTINCT cluster FROM objects ORDER BY 1"]);
    assert_eq!(clusters, json!([{"cluster": "east"}, {"cluster": "west"}]));
}

#[test]
fn duckdb_reads_the_files_as_they_are() {
    let kinquest = demo();
    kinquest.ok(&["archive", "history", "--cluster", "arn:aws:eks:cluster/prod"]);
    let count = |table: &str| {
        format!("SELECT cluster, count(*) AS n, count(DISTINCT name) AS names FROM {table} GROUP BY 1")
    };
    let queries = [
        "objects",
        "revisions",
        "requests",
        "events",
        "deletions",
        "finalizers",
        "owners",
        "findings",
        "logs",
    ]
    .map(|table| (table, count("TABLE")));
    let images = "SELECT DISTINCT body->'spec'->'template'->'spec'->'containers'->0->>'image' AS image FROM TABLE \
                  WHERE resource = 'deployments' AND time > '2020-01-01' ORDER BY 1";
    for (table, query) in queries.into_iter().chain([("revisions", images.to_owned())]) {
        let mut duckdb = kinquest.program(tools::duckdb());
        let files = format!("'history/{table}/*/*/*.parquet'");
        let output = duckdb
            .args([
                "-json",
                "-c",
                "SET autoinstall_known_extensions = false",
                "-c",
                &query.replace("TABLE", &files),
            ])
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let theirs: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(
            theirs,
            kinquest.json(&["sql", "--db", "history", &query.replace("TABLE", table)]),
            "{table}"
        );
    }
}
