mod commands;
mod encodings;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::GroupResource;

const PLAIN: &str = "correct-horse-battery";
const ENCODED: &str = "Y29ycmVjdC1ob3JzZS1iYXR0ZXJ5";
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

fn redactor() -> Redactor {
    let paths = ["configmaps:data.dsn", "pods:.spec.containers[*].env[*].value", "*:spec.a\\.b"];
    Redactor::new(Key::new(b"a key for the tests").unwrap())
        .with_paths(paths.map(|path| path.parse().unwrap()))
}

fn assert_clean(text: &str) {
    assert!(!text.contains(PLAIN) && !text.contains(ENCODED), "leaked in {text}");
}

/// Also checks that nothing leaks, and that a second pass changes nothing.
fn redacted(resource: &str, body: Value) -> Value {
    let key = ObjectKey::new(GroupResource::named(resource), "db", "login");
    let mut body = Json::from(&body);
    redactor().body(&key, &mut body);
    assert_clean(body.text());
    let mut again = body.clone();
    redactor().body(&key, &mut again);
    assert_eq!(again, body);
    body.value()
}

fn refusal(code: u16, message: &str, more: Value) -> Request {
    let mut request = json!({
        "received": "2026-01-01T00:00:00Z", "completed": "2026-01-01T00:00:00Z", "source": "audit", "id": "1",
        "level": "Metadata", "verb": "patch", "uri": "/", "user": {},
        "key": {"resource": {"resource": "secrets"}, "namespace": "db", "name": "login"},
        "outcome": {"code": code, "message": message, "causes": [message]},
        "responseBody": {"kind": "Status", "message": message, "details": {"causes": [{"message": message}]}},
    });
    request.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    let mut request: Request = serde_json::from_str(&request.to_string()).unwrap();
    redactor().request(&mut request);
    assert_clean(&serde_json::to_string(&request).unwrap());
    request
}

#[test]
fn one_value_has_one_hash_however_it_is_written() {
    let object = json!({"kind": "Secret", "metadata": {"name": "login"}, "data": {"password": ENCODED}});
    let hash = redacted("secrets", object.clone())["data"]["password"].clone();
    assert!(is_hash(hash.as_str().unwrap()));
    let ways = [
        (json!({"stringData": {"password": PLAIN}}), "/stringData/password"),
        (json!([{"op": "add", "path": "/data/password", "value": ENCODED}]), "/0/value"),
        (json!([{"op": "test", "path": "/data", "value": {"password": ENCODED}}]), "/0/value/password"),
        (json!([{"op": "replace", "path": "", "value": object}]), "/0/value/data/password"),
        (json!({"kind": "SecretList", "items": [object]}), "/items/0/data/password"),
        (json!({"kind": "Table", "rows": [{"object": object}]}), "/rows/0/object/data/password"),
    ];
    for (body, pointer) in ways {
        assert_eq!(redacted("secrets", body).pointer(pointer), Some(&hash), "{pointer}");
    }
}

#[test]
fn the_hash_depends_on_namespace_name_key_and_value() {
    let hash = |namespace: &str, name: &str, key: &str, value: &str| {
        let body = json!({"metadata": {"namespace": namespace, "name": name}, "stringData": {key: value}});
        redacted("secrets", body)["stringData"][key].to_string()
    };
    let all = [
        ["a", "b", "c", "d"],
        ["x", "b", "c", "d"],
        ["a", "x", "c", "d"],
        ["a", "b", "x", "d"],
        ["a", "b", "c", "x"],
        ["ab", "", "c", "d"],
    ];
    let distinct: std::collections::BTreeSet<_> = all.iter().map(|[a, b, c, d]| hash(a, b, c, d)).collect();
    assert_eq!(distinct.len(), all.len());
}

#[test]
fn hashes_under_different_keys_are_told_apart() {
    let hash =
        |key: &str, value: &str| Key::new(key.as_bytes()).unwrap().hash([b"", b"", b"", value.as_bytes()]);
    let (one, other) = ("the first of two keys", "the second of two keys");
    assert!(under_different_keys(&hash(one, "v"), &hash(other, "v")));
    assert!(!under_different_keys(&hash(one, "v"), &hash(one, "w")));
    assert!(!under_different_keys(&hash(one, "v"), "v"));
    assert_eq!(hash(one, "v"), hash(&format!("{one}\n"), "v"));
    assert!(Key::new(b"short").is_err());
}

#[test]
fn copies_in_annotations_are_redacted_and_other_annotations_stay() {
    let manifest = json!({"kind": "Secret", "stringData": {"password": PLAIN}}).to_string();
    let annotations = json!({
        LAST_APPLIED: manifest, "kapp.k14s.io/original": format!("data:\n  password: {ENCODED}"),
        "note": format!("was {PLAIN}"), "team": "orders",
    });
    let body =
        redacted("secrets", json!({"metadata": {"annotations": annotations}, "data": {"password": ENCODED}}));
    let annotations = &body["metadata"]["annotations"];
    assert!(annotations[LAST_APPLIED].as_str().unwrap().contains(body["data"]["password"].as_str().unwrap()));
    assert_eq!(annotations["team"], "orders");
    let path = format!("/metadata/annotations/{}", LAST_APPLIED.replace('/', "~1"));
    redacted("secrets", json!([{"op": "add", "path": path, "value": manifest}]));
}

#[test]
fn odd_bodies_of_a_secret_are_hashed_too() {
    let deep = (0..200).fold(format!("\"{PLAIN}\""), |inner, _| format!("[{inner}]"));
    let mut deep = Json::parse(&deep).unwrap();
    redactor().body(&ObjectKey::new(GroupResource::named("secrets"), "db", "login"), &mut deep);
    assert_clean(deep.text());
    redacted("secrets", json!({"stringdata": {"password": PLAIN}}));
    redacted("secrets", json!({"kind": "Status", "data": PLAIN}));
    redacted("secrets", json!(format!("stringData:\n  password: {PLAIN}")));
    redacted("secrets", json!([{"op": "add", "path": "data/password", "value": ENCODED}]));
}

#[test]
fn what_investigations_read_stays() {
    for body in [
        json!({"kind": "DeleteOptions", "dryRun": ["All"], "preconditions": {"uid": "u"}, "propagationPolicy": "Orphan"}),
        json!({"metadata": {"finalizers": null}, "data": {"gone": null, "$patch": "replace"}}),
        json!([{"op": "remove", "path": "/metadata/finalizers/0"}, {"op": "add", "path": "/metadata/finalizers/-", "value": "x"}]),
        json!({"kind": "Status", "status": "Success", "details": {"uid": "u", "kind": "secrets"}}),
    ] {
        assert_eq!(redacted("secrets", body.clone()), body);
    }
}

#[test]
fn a_body_without_secrets_keeps_its_bytes() {
    let text = r#"{"kind": "Pod", "data": 1.50, "ref": {"kind": "Secret", "name": "\u003c"}}"#;
    let mut body = Json::parse(text).unwrap();
    redactor().body(&ObjectKey::new(GroupResource::named("pods"), "db", "p"), &mut body);
    assert_eq!(body.text(), text);
}

#[test]
fn tokens_and_embedded_secrets_are_hashed() {
    redacted("serviceaccounts", json!({"kind": "TokenRequest", "status": {"token": PLAIN}}));
    redacted("tokenreviews.authentication.k8s.io", json!({"spec": {"token": PLAIN}}));
    let wrapper = json!({"spec": {"manifests": [{"kind": "Secret", "data": {"password": ENCODED}}]}});
    redacted("works.example.com", json!({"metadata": {"annotations": {LAST_APPLIED: wrapper.to_string()}}}));
    redacted("works.example.com", wrapper);
    redacted("events", json!({"message": format!("cannot reach postgres://app:{PLAIN}@db")}));
}

#[test]
fn chosen_paths_are_hashed_in_objects_patches_and_copies() {
    let settings = json!({"data": {"dsn": PLAIN, "mode": "fast"}});
    assert_eq!(redacted("configmaps", settings.clone())["data"]["mode"], "fast");
    redacted("configmaps", json!({"metadata": {"annotations": {LAST_APPLIED: settings.to_string()}}}));
    redacted("configmaps", json!({"items": [settings]}));
    redacted("pods", json!({"spec": {"containers": [{"env": [{"name": "A", "value": PLAIN}]}]}}));
    redacted("pods", json!([{"op": "add", "path": "/spec/containers/0/env/-", "value": {"value": PLAIN}}]));
    redacted("widgets.example.com", json!({"spec": {"a.b": [PLAIN]}}));
}

#[test]
fn paths_that_would_match_nothing_or_hide_identity_are_refused() {
    let error = |text: &str| text.parse::<SecretPath>().unwrap_err();
    assert_eq!([error("data.x"), error("pods:"), error("pods:a..b")], [InvalidPath::Form; 3]);
    assert_eq!([error("ConfigMap:data"), error("cm:data")], [InvalidPath::Resource; 2]);
    assert_eq!([error("pods:metadata.name"), error("pods:*")], [InvalidPath::Identity; 2]);
    assert!(BUILT_IN.iter().all(|path| path.parse::<SecretPath>().is_ok()));
}

#[test]
fn the_witness_path_is_hashed_in_webhook_configurations() {
    let hooks = json!({"webhooks": [
        {"clientConfig": {"url": format!("https://host:8443/witness/{PLAIN}")}},
        {"clientConfig": {"service": {"path": format!("/witness/{PLAIN}")}}},
    ]});
    let resource = "validatingwebhookconfigurations.admissionregistration.k8s.io";
    redacted(resource, json!({"metadata": {"annotations": {LAST_APPLIED: hooks.to_string()}}}));
    let path = redacted(resource, hooks)["webhooks"][1]["clientConfig"]["service"]["path"].clone();
    assert!(is_hash(path.as_str().unwrap().strip_prefix("/witness/").unwrap()));
}

#[test]
fn a_refusal_does_not_quote_the_secret() {
    let quoted = Value::from(json!({"data": {"password": ENCODED}}).to_string());
    let request =
        refusal(422, &format!(r#" "" is invalid: patch: Invalid value: {quoted}: not a string"#), json!({}));
    assert_eq!(request.message(), r#" "" is invalid: patch: Invalid value: "[redacted]": not a string"#);
    for message in [
        format!("Invalid value: map[data:map[password:{ENCODED}]]"),
        format!(".stringData.password: expected map, got {PLAIN}"),
        format!("error found in #10 byte of ...|{ENCODED}|..."),
        format!("Invalid value: \"cut off in {PLAIN}"),
    ] {
        refusal(500, &message, json!({}));
    }
    let sent = json!({"requestBody": {"data": {"password": ENCODED}}});
    refusal(400, &format!("admission webhook \"w\" denied the request: {PLAIN} is weak"), sent);
    let patch = json!({"webhook": "w", "patch": [{"op": "add", "path": "/data/x", "value": ENCODED}]});
    refusal(
        200,
        "",
        json!({"annotations": {"patch.webhook.admission.k8s.io/round_0_index_0": patch.to_string()}}),
    );
}

#[test]
fn refusals_that_diagnoses_read_stay_whole() {
    for (code, message) in [
        (409, r#"object is being deleted: secrets "login" already exists"#),
        (
            403,
            r#"secrets "login" is forbidden: User "u" cannot delete resource "secrets" in API group "" in the namespace "db""#,
        ),
        (
            422,
            r#"Secret "login" is invalid: metadata.finalizers: Forbidden: no new finalizers can be added if the object is being deleted, found new finalizers []string{"a/b"}"#,
        ),
        (
            500,
            r#"failed calling webhook "w.example.com": Post "https://w.db.svc:443/v?timeout=10s": service "w" not found"#,
        ),
    ] {
        assert_eq!(refusal(code, message, json!({})).message(), message);
    }
}

#[test]
fn recognisable_credentials_are_masked_in_text() {
    for text in [
        format!("Authorization: Bearer {PLAIN}"),
        format!("dial postgres://app:{PLAIN}@db:5432"),
        format!("token eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJ4In0.{PLAIN} expired"),
        format!(r#"{{"msg":"sent {{\"apiKey\": \"a {PLAIN}\"}}"}}"#),
        format!("GET /x?access_token={PLAIN}&y=1 DB_PASSWORD=\"{PLAIN}\""),
        format!("-----BEGIN RSA PRIVATE KEY-----\\n{ENCODED}\\n-----END RSA PRIVATE KEY-----"),
        format!(r#"bad Secret {{"data":{{"a":"x}}y","b":"{ENCODED}"}},"kind":"Secret"}}"#),
        format!("Post \"https://kinquest.svc:443/witness/{PLAIN}?timeout=1s\""),
    ] {
        let masked = mask(&text);
        assert_clean(&masked);
        assert_eq!(mask(&masked), masked);
    }
    for text in
        [r#"failed to fetch token: secrets "a" not found"#, r#"{"secret":"db/login"} secret=db/login"#]
    {
        assert_eq!(mask(text), text);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(7), cases: 64, ..Default::default() })]

    #[test]
    fn no_place_under_data_keeps_a_value(steps in prop::collection::vec("[a-z~/0-9-]{0,4}", 0..4), as_patch: bool) {
        let pointer: String = steps.iter().map(|step| format!("/{step}")).collect();
        let nested = steps.iter().fold(json!([PLAIN]), |inner, step| json!({ step: inner }));
        let patch = json!([{"op": "add", "path": format!("/data{pointer}"), "value": PLAIN}]);
        let mut body = Json::from(&if as_patch { patch } else { json!({"data": nested}) });
        redactor().body(&ObjectKey::new(GroupResource::named("secrets"), "db", "login"), &mut body);
        assert_clean(body.text());
    }
}

#[test]
fn a_recorded_command_and_a_manifest_in_yaml_are_hashed() {
    let command = format!("kubectl create secret generic login --from-literal=p={PLAIN}");
    redacted("secrets", json!({"metadata": {"annotations": {"kubernetes.io/change-cause": command}}}));
    let manifest = format!("apiVersion: v1\nkind: Secret\nstringData:\n  p: {PLAIN}\n");
    let harmless = "kind: SecretStore\ndata: {}\n";
    let kept = redacted("addons.example.com", json!({"spec": {"manifest": manifest, "other": harmless}}));
    assert_eq!(kept["spec"]["other"], harmless);
}
