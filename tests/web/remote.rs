//! `--server` against `--db`, and the API against `-o json`.

use kinquest_testkit::{Kinquest, free_address, http};
use serde_json::Value;

use super::demo;

/// With the exit code that each has.
const QUESTIONS: [(&str, i32); 30] = [
    ("why secret/catalog-admin -n search", 0),
    ("why broker replay -o json", 0),
    ("why site/lisbon -n edge --stall-after 10s -o yaml", 0),
    ("why secret/mirror-signing-key -n images -o markdown", 0),
    ("why pvc -n queues -l queues.example.com/broker=replay", 0),
    ("why secret/never-existed -n search", 3),
    ("stuck -l =,=", 2),
    ("timeline broker/replay -n queues", 0),
    ("timeline --actor oncall@example.com -o wide", 0),
    ("timeline -n search --limit 5 -o json", 0),
    ("show secret/catalog-admin -n search", 0),
    ("show service/storefront-old -n shop -o json", 0),
    ("diff deployment/storefront -n shop", 0),
    ("diff secret/catalog-admin -n search -o json", 0),
    ("diff deployment/storefront -n shop --field spec.replicas", 0),
    ("blame deployment/storefront -n shop", 0),
    ("blame secret/catalog-admin -n search --field metadata.finalizers -o json", 0),
    ("blame deployment/storefront -n shop --field spec[", 2),
    ("impact namespace/shop --cascade foreground -o json", 0),
    ("impact broker/replay -n queues --fail-on hangs", 1),
    ("restore service/storefront-old -n shop --cascade", 0),
    ("restore deployment/storefront -n shop", 2),
    ("tree broker/replay -n queues", 0),
    ("stuck", 0),
    ("stuck -n queues -o json", 0),
    ("check -n search", 1),
    ("check -n edge -o junit", 1),
    ("status", 0),
    ("status -o json", 0),
    ("sql -o csv DESCRIBE\tdeletions", 0),
];

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

#[test]
fn each_reading_command_prints_the_same_from_a_server_as_from_its_store() {
    let (local, served) = demo();
    // With no store of its own to fall back on.
    let elsewhere = Kinquest::new();
    for (question, code) in QUESTIONS {
        let direct = local.run(&words(question));
        let remote = elsewhere.run(&words(&format!("{question} --server {}", served.url)));
        assert_eq!(direct.code, code, "{question}: {direct:#?}");
        assert_eq!(
            (remote.code, remote.stdout, remote.stderr),
            (code, direct.stdout, direct.stderr),
            "{question}"
        );
    }
}

#[test]
fn a_bundle_from_a_server_holds_the_same_verdict() {
    let (local, served) = demo();
    let elsewhere = Kinquest::new().with_env("KINQUEST_SERVER", &served.url);
    elsewhere.ok(&words("export secret/catalog-admin -n search --out bundle.tar.gz"));
    let why = "why secret/catalog-admin -n search";
    let from_bundle = elsewhere.json(&words(&format!("{why} --db bundle.tar.gz")));
    assert_eq!(from_bundle["deletion"], local.json(&words(why))["deletion"]);
}

#[test]
fn the_pages_of_an_answer_add_up_to_what_the_command_prints() {
    let (local, served) = demo();
    let route = served.at("/api/v1/timeline");
    let (mut entries, mut pages) = (Vec::new(), 0);
    let mut query = Some("?object=broker/replay&namespace=queues&pageSize=7".to_owned());
    while let Some(asked) = query {
        let reply = http().get(format!("{route}{asked}")).send().unwrap();
        let link = reply.headers().get("link").map(|link| link.to_str().unwrap());
        query = link.map(|link| link[1..link.find('>').unwrap()].to_owned());
        entries.append(reply.json::<Value>().unwrap()["entries"].as_array_mut().unwrap());
        pages += 1;
    }
    assert!(pages > 1);
    assert_eq!(Value::from(entries), local.json(&words("timeline broker/replay -n queues"))["entries"]);
}

#[test]
fn a_server_that_is_not_there_is_an_error_with_advice() {
    let output = Kinquest::new().run(&["stuck", "--server", &free_address()]);
    assert!(output.code == 2 && output.stderr.contains("port-forward"), "{output:#?}");
}
