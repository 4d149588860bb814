mod answers;

use std::io::{Read, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use kinquest_model::Outcome;
use serde_json::{Value, json};

use super::*;
use crate::samples::{request, revision, text_of};

fn masked(mut records: Vec<Record>) -> (String, Tally) {
    let tally = Masker::default().all(&mut records);
    (text_of(&records), tally)
}

#[test]
fn a_change_shows_but_no_value_does() {
    let settings =
        |mode: &str| revision("configmaps", "app", json!({"data": {"mode": mode, "url": "db.corp"}}));
    let (text, tally) = masked(vec![settings("fast"), settings("safe"), settings("fast")]);
    assert_eq!(text.matches(r#""mode":"[masked 1]","url":"[masked 1]""#).count(), 2);
    assert_eq!(text.matches(r#""mode":"[masked 2]","url":"[masked 1]""#).count(), 1);
    assert_eq!(tally["ConfigMap values"], 6);
}

#[test]
fn values_are_found_wherever_a_client_may_put_them() {
    let container = json!({"containers": [{"name": "app", "env": [{"name": "KEY", "value": "CANARY"}]}]});
    let applied = |copy: Value| json!({"metadata": {"annotations": {"last-applied": copy.to_string()}}});
    let mut deep = json!({"env": [{"name": "KEY", "value": "CANARY"}]});
    (0..200).for_each(|_| deep = json!([deep.take()]));
    let bodies = [
        ("deployments.apps", json!({"spec": {"template": {"spec": container}}})),
        ("pods", applied(json!({"spec": container}))),
        ("pods", json!([{"op": "replace", "path": "/spec/containers/0/env/0/value", "value": "CANARY"}])),
        (
            "pods",
            json!([{"op": "add", "path": "/spec/containers/0/env/-", "value": {"name": "A", "value": "CANARY"}}]),
        ),
        ("pods", json!({"spec": {"containers": [{"args": ["--password=CANARY"]}]}})),
        ("configmaps", applied(json!({"data": {"key": "CANARY"}}))),
        ("configmaps", json!({"items": [{"binaryData": {"key": "CANARY"}}]})),
        ("configmaps", json!([{"op": "add", "path": "/data/name", "value": "CANARY"}])),
        (
            "works.example.com",
            json!({"spec": {"manifests": [{"kind": "ConfigMap", "data": {"key": "CANARY"}}]}}),
        ),
        ("works.example.com", json!({"spec": {"extraEnv": {"KEY": "CANARY"}}})),
        ("works.example.com", json!({"spec": deep})),
    ];
    for (resource, body) in bodies {
        let (text, _) = masked(vec![request("patch", resource, "app", body.clone()).into()]);
        assert!(!text.contains("CANARY"), "{body}");
    }
}

#[test]
fn what_a_verdict_reads_stays_byte_for_byte() {
    let from_secret =
        json!({"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "account", "key": "password"}}});
    let pod =
        json!({"metadata": {"labels": {"env": "prod"}}, "spec": {"containers": [{"env": [from_secret]}]}});
    let records = vec![revision("pods", "app", pod)];
    assert_eq!(masked(records.clone()), (text_of(&records), Tally::new()));
}

#[test]
fn a_message_loses_the_values_that_it_quotes_and_keeps_names_and_words() {
    let message =
        r#"cannot use "two words" or dsn=pg-7f3a91 or Value:"unseen": "orders-db" is being deleted"#;
    let outcome = Some(Outcome { code: 422, message: message.into(), ..Outcome::default() });
    let refusal = Request { outcome, ..request("create", "pods", "orders-db", json!({})) };
    let data = json!({"data": {"a": "two words", "b": "pg-7f3a91", "c": "orders-db", "d": "deleted"}});
    let (text, _) = masked(vec![refusal.into(), revision("configmaps", "app", data)]);
    let expected =
        r#"cannot use "[masked]" or dsn=[masked] or Value:"[masked]": "orders-db" is being deleted"#;
    assert!(text.contains(&Value::from(expected).to_string()), "{text}");
}

#[test]
fn a_suggested_patch_keeps_its_finalizer() {
    let step =
        r#"kubectl patch -p '[{"op":"test","path":"/metadata/finalizers/0","value":"example.com/hold"}]'"#;
    assert_eq!(Echoes::default().remove(step, true), step);
}

#[test]
fn a_credential_that_stands_apart_from_its_flag_or_header_is_masked() {
    let headers =
        json!([{"name": "Authorization", "value": "Basic CANARY"}, {"name": "Accept", "value": "text"}]);
    let container = json!({"args": ["--db-password", "CANARY", "--port", "80"], "httpHeaders": headers});
    let (text, _) = masked(vec![revision("pods", "app", json!({"spec": {"containers": [container]}}))]);
    assert!(
        !text.contains("CANARY") && text.contains(r#""--port","80""#) && text.contains(r#""text""#),
        "{text}"
    );
}

#[test]
fn copies_are_masked_under_their_encodings() {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    gzip.write_all(br#"{"binaryData":{"dsn":"CANARY"}}"#).unwrap();
    let annotations = json!({"applied": BASE64_STANDARD.encode(gzip.finish().unwrap())});
    let mut records = vec![revision("configmaps", "app", json!({"metadata": {"annotations": annotations}}))];
    Masker::default().all(&mut records);
    let Record::Revision(seen) = &records[0] else { unreachable!() };
    let packed = BASE64_STANDARD
        .decode(seen.body.as_ref().unwrap().value()["metadata"]["annotations"]["applied"].as_str().unwrap());
    let mut copy = String::new();
    flate2::read::GzDecoder::new(&packed.unwrap()[..]).read_to_string(&mut copy).unwrap();
    assert_eq!(copy, r#"{"binaryData":{"dsn":"[masked 1]"}}"#);
    for values in
        ["app:\n  env:\n  - name: A\n    value: CANARY\n", "{{ if .a }}\nenv:\n  A: CANARY\n{{ end }}\n"]
    {
        let (text, _) =
            masked(vec![revision("apps.example.com", "app", json!({"spec": {"values": values}}))]);
        assert!(!text.contains("CANARY"), "{text}");
    }
}

#[test]
fn a_value_is_masked_wherever_it_is_repeated_except_in_names() {
    let data = json!({"a": BASE64_STANDARD.encode("pg-7f3a91"), "b": "two \"quoted\" words", "c": "example.com", "d": "swordfish", "e": "orders-eu"});
    let repeating = |[a, b, d]: [&str; 3], recorded: &str| {
        let annotations = json!({"note/a": format!("was {a}."), "note/db-name": a, "note/d": format!("PASSCODE={d}"), "change-cause": recorded});
        let metadata = json!({"labels": {"db": "pg-7f3a91"}, "finalizers": ["example.com/hold"], "annotations": annotations});
        let status = json!({"message": format!("example.com/hold waits on {b} for orders-eu")});
        revision(
            "apps.example.com",
            "app",
            json!({"metadata": metadata, "spec": {"url": format!("db://{a}/x"), "project": "orders-eu"}, "status": status}),
        )
    };
    let mut records = vec![
        repeating(
            ["pg-7f3a91", r#"two \"quoted\" words"#, "swordfish"],
            "kubectl set env deploy/app OLD=x --record",
        ),
        revision("configmaps", "orders-eu", json!({"data": data})),
    ];
    Masker::default().all(&mut records);
    assert_eq!(records[0], repeating([MASKED; 3], "kubectl set env deploy/app OLD=[masked]"));
    assert_eq!(
        commands::recorded("kubectl patch cm a -p '{\"data\":{}}'").unwrap(),
        "kubectl patch cm a -p [masked]"
    );
    assert_eq!(commands::recorded("kubectl set image deploy/app app=app:2 --record=true"), None);
}

#[test]
fn of_a_command_only_the_program_is_left_even_where_values_are_kept() {
    let exec = "/api/v1/namespaces/a/pods/b/exec";
    for (uri, left) in [
        (
            format!("{exec}?command=login&tty=true&command=CANARY"),
            format!("{exec}?command=login&command=[masked]&tty=true"),
        ),
        (format!("{exec}?command=login+CANARY"), format!("{exec}?command=login&command=[masked]")),
        (format!("{exec}?command=A%3DCANARY"), format!("{exec}?command=[masked]")),
        (format!("{exec}?command=sh&tty=true"), format!("{exec}?command=sh&tty=true")),
        ("/api/v1/nodes/n/proxy/run?q=CANARY".into(), "/api/v1/nodes/n/proxy/run?[masked]".into()),
    ] {
        let mut records = vec![Request { uri, ..request("create", "pods", "b", json!({})) }.into()];
        Masker::keeping_values(true).all(&mut records);
        assert!(text_of(&records).contains(&format!("\"{left}\"")), "{}", text_of(&records));
    }
}

#[test]
fn a_secret_that_an_earlier_release_recorded_does_not_leave() {
    let manifest = "\"kind\": \"Secret\"\n\"stringData\":\n  \"dsn\": \"CANARY\"\n";
    let mut records = vec![revision("configmaps", "app", json!({"data": {"secret.yaml": manifest}}))];
    Masker::keeping_values(true).all(&mut records);
    assert!(!text_of(&records).contains("CANARY"));
}
