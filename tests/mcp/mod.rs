//! `kinquest mcp`, through the official client.

mod abandoning;

use std::collections::BTreeSet;

use kinquest_testkit::{Kinquest, free_address, http};
use rmcp::model::{CallToolRequestParams, CallToolResult};
use rmcp::service::RunningService;
use rmcp::transport::TokioChildProcess;
use rmcp::{RoleClient, ServiceExt};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::bundles::incidents::demo;
use crate::bundles::scene::{Scene, VALUES};

pub struct Session {
    client: RunningService<RoleClient, ()>,
    runtime: Runtime,
}

impl Session {
    pub fn start(kinquest: &Kinquest, flags: &[&str]) -> Session {
        let runtime = Runtime::new().unwrap();
        let command = tokio::process::Command::from(kinquest.command(&[&["mcp"], flags].concat()));
        let client =
            runtime.block_on(async { ().serve(TokioChildProcess::new(command).unwrap()).await }).unwrap();
        Session { client, runtime }
    }

    fn call(&self, tool: &str, arguments: Value) -> CallToolResult {
        let request = CallToolRequestParams::new(tool.to_owned())
            .with_arguments(arguments.as_object().unwrap().clone());
        self.runtime.block_on(self.client.call_tool(request)).unwrap()
    }

    #[track_caller]
    pub fn answer(&self, tool: &str, arguments: Value) -> Value {
        let result = self.call(tool, arguments);
        assert_ne!(result.is_error, Some(true), "{result:?}");
        result.structured_content.unwrap()
    }

    #[track_caller]
    fn error(&self, tool: &str, arguments: Value) -> String {
        let result = self.call(tool, arguments);
        assert_eq!(result.is_error, Some(true), "{result:?}");
        json!(result.content).to_string()
    }

    pub fn end(self) {
        self.runtime.block_on(self.client.cancel()).unwrap();
    }
}

fn sentences_only(answer: Value) -> Value {
    match answer {
        Value::Array(items) => items.into_iter().map(sentences_only).collect(),
        Value::Object(fields) => {
            let kept = fields.into_iter().filter(|(name, _)| name != "statement" && name != "steps");
            kept.map(|(name, field)| (name, sentences_only(field))).collect()
        }
        other => other,
    }
}

#[test]
fn every_tool_is_listed_read_only_and_answers() {
    assert_every_tool_answers(&demo(), &[]);
}

#[test]
fn every_tool_answers_from_an_archive() {
    let kinquest = crate::sql::demo();
    kinquest.ok(&["archive", "history"]);
    assert_every_tool_answers(&kinquest, &["--db", "history"]);
}

fn assert_every_tool_answers(kinquest: &Kinquest, source: &[&str]) {
    let session = Session::start(kinquest, source);
    let secret = json!({"object": "secret/catalog-admin", "namespace": "search"});
    let calls = [
        ("why", secret.clone(), "/deletion/actor/user"),
        ("stuck", json!({}), "/problems/0/cause/rule"),
        ("check", json!({"namespace": "search"}), "/findings/0/rule"),
        ("timeline", secret.clone(), "/entries/0/summary"),
        ("diff", secret.clone(), "/changes/0/fields/0/path"),
        ("blame", secret.clone(), "/fields/0/actor/user"),
        ("impact", json!({"object": "deploy/storefront", "cascade": "foreground"}), "/deleted/1/reason"),
        ("restore", json!({"object": "service/storefront-old"}), "/manifests/0/metadata/name"),
        ("search", json!({"text": "catalog-ad"}), "/objects/0/object/name"),
        ("status", json!({}), "/head"),
        ("sql", json!({"query": "SELECT name FROM deletions"}), "/rows/0/name"),
        ("sql_schema", json!({}), "/examples/0/sql"),
        ("sql_schema", json!({"table": "requests"}), "/columns/0/description"),
    ];
    let tools = session.runtime.block_on(session.client.list_all_tools()).unwrap();
    let listed: BTreeSet<&str> = tools.iter().map(|tool| &*tool.name).collect();
    assert_eq!(listed, calls.iter().map(|call| call.0).collect());
    assert!(
        tools
            .iter()
            .all(|tool| tool.description.is_some() && json!(tool.annotations)["readOnlyHint"] == true)
    );
    for (tool, arguments, pointer) in calls {
        assert!(session.answer(tool, arguments).pointer(pointer).is_some_and(Value::is_string), "{tool}");
    }
    assert_eq!(
        session.answer("why", secret),
        sentences_only(kinquest.json(&["why", "secret/catalog-admin", "-n", "search"]))
    );

    let large = session.answer("sql", json!({"query": "SELECT body FROM revisions", "limit": 1_000_000}));
    assert!(
        large.to_string().len() <= 48 << 10
            && large["truncated"] == true
            && large["leftOut"]["rows"].is_u64()
    );
    assert!(session.error("why", json!({"object": "secret/never-was"})).contains("not-found"));
    session.error("sql", json!({"query": "COPY (SELECT 1) TO 'out.csv'"}));
    assert!(!kinquest.path("out.csv").exists());
    session.end();
}

#[test]
fn values_are_masked_before_any_tool_can_see_them() {
    let scene = Scene::new();
    let address = free_address();
    let mut server = scene.kinquest.spawn(&["serve", "--listen", &address]);
    server.until("it listens", || http().get(format!("http://{address}/")).send().is_ok());
    scene.kinquest.ok(&["archive", "history"]);
    let (archive, unmasked) = (["--db", "history"], ["--unmasked", "--db", "history"]);
    for flags in [&[][..], &["--server", &address], &["--unmasked"], &archive, &unmasked] {
        let session = Session::start(&scene.kinquest, flags);
        let about = |object: &str| json!({"object": object, "namespace": scene.namespace});
        let sql = |query: &str| session.answer("sql", json!({"query": query}));
        let is_shown = flags.contains(&"--unmasked");
        // These come first, while the session has not yet met the values that they quote.
        for tool in ["why", "timeline"] {
            let answer = session.answer(tool, about("deployment/ledger")).to_string();
            assert_eq!(answer.contains("canary"), is_shown, "{tool} {flags:?}");
        }
        for object in ["configmap/settings", "deployment/ledger"] {
            for (tool, field) in
                [("blame", Some("metadata")), ("blame", Some(".")), ("diff", Some(".")), ("blame", None)]
            {
                let question = json!({"object": object, "namespace": scene.namespace, "field": field});
                let shows = session.answer(tool, question).to_string().contains("canary");
                assert!(
                    shows == is_shown || (is_shown && field == Some("metadata")),
                    "{tool} {object} {field:?} {flags:?}"
                );
            }
        }
        for (object, value) in [("deployment/ledger", VALUES[0]), ("configmap/settings", VALUES[3])] {
            assert_eq!(
                session.answer("diff", about(object)).to_string().contains(value),
                is_shown,
                "{flags:?}"
            );
        }
        let restored = session.answer("restore", about("deployment/ledger"));
        assert_eq!(restored["manifests"][0].is_object(), is_shown, "{flags:?}");
        assert!(
            restored.to_string().contains("canary") == is_shown && !restored.to_string().contains("[masked")
        );
        let quoted = sql("SELECT message FROM events");
        assert_eq!(quoted.to_string().contains("canary"), is_shown, "{flags:?}");
        for table in ["findings", "deletions", "requests", "timeline('deployment/ledger')"] {
            let rows = sql(&format!("SELECT * FROM {table} WHERE name = 'ledger'")).to_string();
            assert!(rows.contains("ledger") || table == "findings", "{table} {flags:?}");
            assert!(is_shown || !rows.contains("canary"), "{table} {flags:?}");
        }
        let changed = sql("SELECT count(*) AS found FROM changes WHERE new LIKE '%canary%'");
        assert_eq!(changed["rows"][0]["found"] != 0, is_shown, "{flags:?}");
        let reversed = sql("SELECT reverse(body->'data'->>'mode') FROM revisions WHERE name = 'settings'");
        assert_eq!(reversed.to_string().contains("yranac"), is_shown, "{flags:?}");
        let found = sql("SELECT count(*) AS found FROM revisions WHERE body LIKE '%canary%'");
        assert_eq!(found["rows"][0]["found"] != 0, is_shown, "{flags:?}");
        session.end();
    }
}
