use std::sync::atomic::Ordering;

use kinquest_testkit::{Kinquest, free_address, unique};

use super::seaweed::{BUCKET, Relay, Seaweed, client};
use super::{SECRET, contents};
use crate::sql::demo;

fn place() -> String {
    format!("s3://{BUCKET}/{}", unique("fleet"))
}

#[track_caller]
fn fails(kinquest: &Kinquest, arguments: &[&str], complaint: &str) {
    let output = kinquest.run(arguments);
    assert!(
        output.code == 2 && output.stderr.contains(complaint) && output.stderr.contains("hint:"),
        "{output:#?}"
    );
    assert!(output.stderr.lines().count() < 6, "{}", output.stderr);
}

#[test]
fn an_interrupted_upload_is_an_error_and_the_next_run_completes_it() {
    let (relay, place) = (Relay::to(&Seaweed::shared().address, 0), place());
    let kinquest = client(&demo(), &relay.address);
    let whole = kinquest.json(&["archive", "measure"])["bytes"].as_u64().unwrap() as usize;
    // Once within the first file, and once after most of them.
    for allowance in [whole / 20, whole * 19 / 20] {
        relay.allowance.store(allowance, Ordering::SeqCst);
        fails(&kinquest, &["archive", &place], "the connection was interrupted");
    }
    relay.allowance.store(usize::MAX, Ordering::SeqCst);
    kinquest.ok(&["archive", &place]);
    assert_eq!(contents(&kinquest, &place), contents(&kinquest, "kinquest.db"));
    let why = |db| kinquest.json(&[&["why", "--db", db], &SECRET[..]].concat());
    assert_eq!(why(&place), why("kinquest.db"));
    assert_eq!(kinquest.json(&["archive", &place])["files"], 0);
}

#[test]
fn an_unreachable_service_wrong_credentials_and_a_missing_bucket_are_errors_that_lose_nothing() {
    let (local, place) = (demo(), place());
    let kinquest = client(&local, &Seaweed::shared().address);
    let before = contents(&kinquest, "kinquest.db");
    let cases = [
        (client(&local, &free_address()), "the server is unreachable"),
        (kinquest.clone().with_env("AWS_SECRET_ACCESS_KEY", "wrong"), "the credentials were refused"),
        (kinquest.clone().with_env("AWS_ACCESS_KEY_ID", "nobody"), "the credentials were refused"),
    ];
    for (broken, complaint) in &cases {
        fails(broken, &["archive", &place], complaint);
    }
    fails(&cases[1].0, &["sql", "--db", &place, "SELECT 1 FROM objects"], cases[1].1);
    fails(&kinquest, &["archive", "s3://absent/fleet"], "there is no such bucket");
    kinquest.ok(&["archive", &place]);
    assert_eq!(contents(&kinquest, &place), before);
}

#[test]
fn a_file_that_is_outdated_is_removed_without_a_bulk_delete() {
    let (relay, place) = (Relay::to(&Seaweed::shared().address, usize::MAX), place());
    let kinquest = client(&Kinquest::new(), &relay.address);
    for (at, finalizers) in [("2026-03-01T12:00:00Z", "[example.com/hold]"), ("2026-03-01T13:00:00Z", "[]")] {
        let version = &at[11..13];
        let metadata = format!(
            "name: a, namespace: shop, uid: u-1, resourceVersion: '{version}', finalizers: {finalizers}"
        );
        kinquest.write("dump.yaml", format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{{metadata}}}\n"));
        kinquest.ok(&["import", "dump.yaml", "--at", at]);
        kinquest.ok(&["archive", &place]);
    }
    // The file of open finalizers would give a second row.
    let rows = kinquest.ok(&["sql", "--db", &place, "-o", "csv", "SELECT count(*) AS spans FROM finalizers"]);
    assert_eq!(rows.lines().collect::<Vec<_>>(), ["spans", "1"]);
}

#[test]
fn without_credentials_nothing_is_contacted() {
    // Stands for both the service and the metadata address, so that a mistake stays on loopback and shows.
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let kinquest = demo().with_env("AWS_ENDPOINT_URL", &url).with_env("AWS_METADATA_ENDPOINT", &url);
    fails(&kinquest, &["archive", &place()], "there are no credentials");
    fails(&kinquest, &["status", "--db", &place()], "there are no credentials");
    assert_eq!(listener.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}
