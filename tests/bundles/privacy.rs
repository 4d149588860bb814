//! What a bundle hides, and that what it shows stays text.

use base64::prelude::{BASE64_STANDARD, Engine};
use kinquest_testkit::Kinquest;

use super::scene::{ACCOUNT, FINALIZER, PERSON, SECRET, Scene, VALUES};
use super::{duckdb, files, text, unpack, with};

/// All the text in a bundle: its paths, its files, and the rows of its compressed tables.
fn everything(kinquest: &Kinquest, bundle: &str) -> String {
    unpack(kinquest, bundle);
    let files = files(kinquest, bundle);
    let tables = files.keys().filter(|path| path.ends_with(".parquet"));
    let rows = duckdb(kinquest, &tables.map(|path| format!("FROM '{path}';")).collect::<String>());
    assert!(rows.contains(FINALIZER));
    files
        .iter()
        .map(|(path, contents)| format!("{path} {}", String::from_utf8_lossy(contents)))
        .chain([rows])
        .collect()
}

#[test]
fn no_secret_token_key_or_value_is_in_it() {
    let scene = Scene::new();
    let said = scene.export("b.tar.gz", &[]);
    assert!(said.contains("ConfigMap values (") && said.contains("environment variable values ("), "{said}");
    let all = everything(&scene.kinquest, "b.tar.gz");
    let encoded = BASE64_STANDARD.encode(SECRET);
    for private in with(&[SECRET, &encoded, &scene.token, &scene.key, "SQLite format"], &VALUES) {
        assert!(!all.contains(private), "{private}");
    }
    let changes = scene.kinquest.ok(&["diff", "cm/settings", "-n", &scene.namespace, "--db", "b.tar.gz"]);
    assert!(changes.contains("[masked 1]") && changes.contains("[masked 2]"), "{changes}");
    let pasted = scene.kinquest.ok(&with(&["why", "-o", "markdown"], &scene.object()));
    assert!(pasted.contains("[masked]") && !pasted.contains("canary"), "{pasted}");
}

#[test]
fn unmasked_keeps_values_and_still_no_secret() {
    let scene = Scene::new();
    scene.export("b.tar.gz", &["--unmasked"]);
    let all = everything(&scene.kinquest, "b.tar.gz");
    assert!(VALUES.iter().all(|value| all.contains(value)) && !all.contains(SECRET));
}

#[test]
fn what_a_bundle_hides_is_never_restored_as_a_value() {
    let scene = Scene::new();
    let restore = |db, flags: &[&str]| {
        scene.kinquest.run(&[&["restore", "--db", db], &scene.object()[..], flags].concat())
    };
    assert!(restore("kinquest.db", &[]).stdout.contains(VALUES[1]));
    scene.export("masked.tar.gz", &[]);
    let answer = restore("masked.tar.gz", &["-o", "json"]).json();
    assert_eq!(answer["unrecoverable"][0]["keys"][0], "spec.template.spec.containers[0].env[0].value");
    assert!(answer["manifests"][0].is_null() && !answer.to_string().contains("[masked"), "{answer:#}");
    let impact = scene.kinquest.ok(&with(&["impact", "--db", "masked.tar.gz"], &scene.object()));
    assert!(impact.contains("Deployment/ledger") && impact.contains("This bundle holds only"), "{impact}");

    scene.export("anonymized.tar.gz", &["--anonymize"]);
    let refused = restore("anonymized.tar.gz", &[]);
    assert!(refused.code == 2 && refused.stderr.contains("aliases"), "{refused:?}");
}

#[test]
fn an_anonymized_verdict_still_reads() {
    for flag in ["--anonymize", "--anonymize-names"] {
        let scene = Scene::new();
        scene.export("b.tar.gz", &[flag]);
        let all = everything(&scene.kinquest, "b.tar.gz");
        // The account's role binding is named after it, and that is a name like any other.
        let account = ["\"", ":", "/", " "].map(|before| format!("{before}{ACCOUNT}"));
        for private in with(
            &account.each_ref().map(String::as_str),
            &[PERSON, "corp.example", "127.0.0.1", "alert(1)", "canary"],
        ) {
            assert!(!all.contains(private), "{private} with {flag}");
        }
        assert!(flag == "--anonymize" || !all.contains(ACCOUNT));
        for name in ["ledger", "payroll"] {
            assert_eq!(all.contains(name), flag == "--anonymize", "{name} with {flag}");
        }
        let verdict: serde_json::Value =
            serde_json::from_slice(&files(&scene.kinquest, "b.tar.gz")["verdict.json"]).unwrap();
        let (deletion, object) = (&verdict["deletion"], &verdict["object"]);
        assert_eq!(deletion["confidence"], "proven");
        let account = format!("system:serviceaccount:{}:account-", object["namespace"].as_str().unwrap());
        assert!(deletion["actor"]["user"].as_str().unwrap().starts_with(&account), "{deletion}");
        assert_eq!(verdict["finalizers"][0]["addedBy"]["user"], verdict["createdBy"]["user"]);
        assert_eq!(
            scene.kinquest.json(&[
                "why",
                object["name"].as_str().unwrap(),
                "--uid",
                object["uid"].as_str().unwrap(),
                "--db",
                "b.tar.gz"
            ])["deletion"],
            *deletion
        );
    }
}

#[test]
fn cluster_text_stays_text() {
    let scene = Scene::new();
    scene.export("b.tar.gz", &[]);
    let files = files(&scene.kinquest, "b.tar.gz");
    let html = text(&files, "report.html");
    assert!(html.contains("alert(1)") && !html.contains("<script") && !html.contains(" src="));
    assert!(html.match_indices("href=\"").all(|(at, found)| html[at + found.len()..].starts_with('#')));

    let markdown = text(&files, "report.md");
    let code = regex::Regex::new("(?s)```diff\n.*?\n```|`[^`\n]+`").unwrap();
    let prose = code.replace_all(&markdown, "");
    for markup in ["<script", "](", "@everyone"] {
        assert!(markdown.contains(markup) && !prose.contains(markup), "{markup} in {prose}");
    }
    assert!(text(&files, "events.csv").contains(",'=1+1 <script>"));
}
