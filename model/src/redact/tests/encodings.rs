use std::io::{Read, Write};

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::*;

const RANCHER: &str = "objectset.rio.cattle.io/applied";

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    gzip.write_all(bytes).unwrap();
    gzip.finish().unwrap()
}

fn packed(text: &str) -> String {
    BASE64_STANDARD_NO_PAD.encode(gzip(text.as_bytes()))
}

fn secret() -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "stringData": {"dsn": PLAIN}})
}

#[derive(Clone, Copy, Debug)]
enum Layer {
    Json,
    Yaml,
    Base64,
    UrlSafe,
    Wrapped,
    Gzip,
    Percent,
    Script,
}

impl Layer {
    const ALL: &[Layer] = {
        use Layer::*;
        &[Json, Yaml, Base64, UrlSafe, Wrapped, Gzip, Percent, Script]
    };

    fn wrap(self, text: &str) -> String {
        let base64 = BASE64_STANDARD.encode(text);
        match self {
            Layer::Json => json!({"files": [text]}).to_string(),
            Layer::Yaml => {
                format!("# files\n{}", serde_saphyr::to_string(&json!({"files": [text]})).unwrap())
            }
            Layer::Base64 => base64,
            Layer::UrlSafe => BASE64_URL_SAFE_NO_PAD.encode(text),
            Layer::Wrapped => {
                base64.as_bytes().chunks(76).map(|it| str::from_utf8(it).unwrap().to_owned() + "\n").collect()
            }
            Layer::Gzip => packed(text),
            Layer::Percent => format!("data:,{}", utf8_percent_encode(text, NON_ALPHANUMERIC)),
            Layer::Script => format!("echo {base64} | base64 -d | kubectl apply -f -"),
        }
    }

    /// As someone who knows how it was wrapped would. `None` where it was replaced whole.
    fn unwrap(self, text: &str) -> Option<String> {
        let base64 = |text: &str| {
            let letters = text.replace(['\n', '='], "").replace('-', "+").replace('_', "/");
            BASE64_STANDARD_NO_PAD.decode(letters).ok()
        };
        match self {
            Layer::Json | Layer::Yaml => {
                Some(serde_saphyr::from_str::<Value>(text).ok()?["files"][0].as_str()?.to_owned())
            }
            Layer::Base64 | Layer::UrlSafe | Layer::Wrapped => String::from_utf8(base64(text)?).ok(),
            Layer::Gzip => std::io::read_to_string(flate2::read::GzDecoder::new(&base64(text)?[..])).ok(),
            Layer::Percent => {
                Some(percent_decode_str(text.strip_prefix("data:,")?).decode_utf8().ok()?.into())
            }
            Layer::Script => Layer::Base64.unwrap(text.split(' ').nth(1)?),
        }
    }
}

fn spellings() -> Vec<String> {
    let yaml = format!("apiVersion: v1\ndata:\n  dsn: {ENCODED}\nkind: Secret\n");
    vec![
        secret().to_string(),
        format!("\n{:#}", secret()),
        format!("---\n{}\n", secret()),
        format!("# Source: secret.yaml\nkind: Namespace\n---\n{yaml}"),
        yaml.replace('\n', "\r\n"),
        format!("\"data\":\n  \"dsn\": \"{ENCODED}\"\n\"kind\": 'Secret'\n"),
        format!("{{kind: Secret, stringData: {{dsn: {PLAIN}}}}}"),
        format!("x-password: &password {PLAIN}\nkind: Secret\nstringData:\n  dsn: *password\n"),
        format!("echo 'kind: Secret\nstringData:\n  dsn: {PLAIN}' | kubectl apply -f -"),
        format!("kubectl apply -f - <<EOF\n{yaml}EOF\n"),
        format!("{{{{- if .Values.enabled }}}}\n{yaml}{{{{- end }}}}\n"),
        format!("replicas: 1\n# kind: Secret\n# stringData:\n#   dsn: {PLAIN}\n"),
        json!({"kind": "SecretList", "items": [{"data": {"dsn": ENCODED}}]}).to_string(),
    ]
}

fn nested(text: &str, layers: &[Layer]) -> Value {
    json!({"spec": {"content": layers.iter().fold(text.to_owned(), |text, layer| layer.wrap(&text))}})
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(14), cases: 400, ..Default::default() })]

    #[test]
    fn no_nesting_of_encodings_keeps_a_canary(
        manifest in prop::sample::select(spellings()),
        layers in prop::collection::vec(prop::sample::select(Layer::ALL), 0..11),
    ) {
        let body = redacted("addons.example.com", nested(&manifest, &layers));
        let mut text = body["spec"]["content"].as_str().unwrap().to_owned();
        for layer in layers.iter().rev() {
            let Some(inner) = layer.unwrap(&text) else {
                prop_assert!(text.contains("redacted:"), "neither readable nor hashed: {text}");
                break;
            };
            text = inner;
        }
        assert_clean(&text);
    }

    #[test]
    fn no_nesting_of_encodings_changes_what_is_harmless(
        layers in prop::collection::vec(prop::sample::select(Layer::ALL), 0..4),
    ) {
        let body = nested("kind: Gateway\ndata: {a: b}\ncertificateRefs:\n- {kind: Secret, name: tls}\n", &layers);
        prop_assert_eq!(redacted("addons.example.com", body.clone()), body);
    }
}

#[test]
fn what_surrounds_a_manifest_stays_readable() {
    let layers = [Layer::Yaml, Layer::Gzip];
    let body = redacted("addons.example.com", nested(&secret().to_string(), &layers));
    let content = body["spec"]["content"].as_str().unwrap().to_owned();
    let inner = layers.iter().rev().fold(content, |text, layer| layer.unwrap(&text).unwrap());
    let inner: Value = serde_json::from_str(&inner).unwrap();
    assert_eq!(inner, redacted("addons.example.com", json!({"spec": secret()}))["spec"]);
}

#[test]
fn what_cannot_be_decoded_within_bounds_is_hashed_whole() {
    let mut bomb = Vec::new();
    std::io::repeat(b' ').take(9 << 20).read_to_end(&mut bomb).unwrap();
    let tar = [&[0xff, 0][..], secret().to_string().as_bytes()].concat();
    let cut_short = packed(&secret().to_string())[..90].to_owned();
    for content in [BASE64_STANDARD.encode(gzip(&bomb)), BASE64_STANDARD.encode(gzip(&tar)), cut_short] {
        let body = redacted("configmaps", json!({"binaryData": {"a": content}}));
        assert!(is_hash(body["binaryData"]["a"].as_str().unwrap()));
    }
}

#[test]
fn a_packed_copy_loses_chosen_paths() {
    let copy = packed(&json!({"data": {"dsn": PLAIN, "mode": "fast"}}).to_string());
    let body = redacted("configmaps", json!({"metadata": {"annotations": {RANCHER: copy}}}));
    let copy = Layer::Gzip.unwrap(body["metadata"]["annotations"][RANCHER].as_str().unwrap()).unwrap();
    assert!(copy.contains("fast") && !copy.contains(PLAIN), "{copy}");
}

#[test]
fn a_secrets_annotation_under_any_name_loses_values_that_the_secret_no_longer_has() {
    let earlier = json!({"data": {"dsn": ENCODED}});
    for copy in [packed(&earlier.to_string()), serde_saphyr::to_string(&earlier).unwrap()] {
        let body = redacted("secrets", json!({"metadata": {"annotations": {"state": copy}}, "data": {}}));
        assert!(is_hash(body["metadata"]["annotations"]["state"].as_str().unwrap()));
    }
}

#[test]
fn a_patch_need_not_repeat_the_kind() {
    let sent = |patch: &Value, reply: Value| {
        let key = json!({"resource": {"group": "example.com", "resource": "objects"}, "name": "db"});
        let request = refusal(200, "", json!({"key": key, "requestBody": patch, "responseBody": reply}));
        request.request_body.unwrap().value()
    };
    for patch in [
        json!({"spec": {"manifest": {"data": {"dsn": ENCODED}}}}),
        json!([{"op": "replace", "path": "/spec/manifests/0/data/dsn", "value": ENCODED}]),
    ] {
        sent(&patch, json!({"spec": {"manifest": secret()}}));
        sent(&patch, Value::Null);
    }
    let harmless = json!({"spec": {"manifest": {"data": {"mode": "fast"}}}});
    assert_eq!(sent(&harmless, json!({"spec": {"manifest": {"kind": "ConfigMap"}}})), harmless);
    let own = json!({"data": {"mode": "fast"}});
    assert_eq!(sent(&own, Value::Null), own);
    let patch = format!("- op: add\n  path: /data/dsn\n  value: {ENCODED}\n");
    redacted(
        "kustomizations.example.com",
        json!({"patches": [{"target": {"kind": "Secret"}, "patch": patch}]}),
    );
}

#[test]
fn what_rules_read_survives_beside_a_secret() {
    let progress =
        |quoted: &str| json!({"retries": 3, "message": format!("login {quoted} refused")}).to_string();
    let immutable = r#"cannot patch "db" with kind Secret: Secret "db" is invalid: data: Forbidden"#;
    let object = |quoted: &str| {
        let annotations = json!({
            "kopf.zalando.org/cleanup": progress(quoted), "meta.helm.sh/release-name": "orders-app",
            "argocd.argoproj.io/tracking-id": "orders-app:/Secret:db/login",
        });
        json!({"labels": {"owner": "helm", "name": "orders-app"}, "annotations": annotations})
    };
    let values = json!({"user": "orders-app", "dsn": PLAIN});
    assert_eq!(
        redacted("secrets", json!({"metadata": object(PLAIN), "stringData": values}))["metadata"],
        object(MASK)
    );
    let status = json!({
        "message": immutable,
        "lastError": format!("apply {}: timed out", secret()),
        "conditions": [{"message": format!("invalid manifest:\nkind: Secret\ndata:\n  dsn: {ENCODED}")}],
    });
    let status = &redacted("addons.example.com", json!({"status": status}))["status"];
    assert_eq!(status["message"], immutable);
    assert!(status["lastError"].as_str().unwrap().starts_with("apply {"));
    assert!(status["lastError"].as_str().unwrap().ends_with(": timed out"));
    assert_eq!(status["conditions"][0]["message"], "invalid manifest:\nkind: Secret\ndata:[redacted]");
}

#[test]
fn a_log_line_is_decoded_too() {
    let mut line =
        LogLine { text: format!("applying {} now", packed(&secret().to_string())), ..LogLine::default() };
    redactor().log_line(&mut line);
    assert_clean(&Layer::Gzip.unwrap(line.text.split(' ').nth(1).unwrap()).unwrap());
}

#[test]
fn a_reader_masks_what_is_in_clear_and_keeps_hashes() {
    let key = ObjectKey::new(GroupResource::named("addons.example.com"), "db", "login");
    let hashed = redacted("addons.example.com", json!({"spec": secret()}));
    let mut body = Json::from(&json!({"old": hashed, "missed": format!("\n{}", secret())}));
    Redactor::keyless().body(&key, &mut body);
    assert_eq!(body.value()["old"], hashed);
    assert_eq!(body.value()["missed"], secret().to_string().replace(PLAIN, MASK));
}

#[test]
fn documents_as_deep_as_can_be_parsed_fit_the_stack_in_every_layer() {
    let deep = |inner: String| (0..120).fold(json!(inner), |inner, _| json!({"a": inner})).to_string();
    let content = (0..9).fold(secret().to_string(), |inner, _| deep(inner));
    redacted("addons.example.com", json!({"spec": content}));
}
