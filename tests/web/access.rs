//! Who is let in, with a real API server to review the tokens.

use kinquest_testkit::{
    Authority, Client, ControlPlane, Kinquest, Object, free_address, http, objects, unique, until,
};
use serde_json::{Value, json};

use super::browser::Browser;
use super::{Served, demo};

const RBAC: &str = "rbac.authorization.k8s.io/v1";
const VIEWS: [&str; 14] = [
    "/",
    "/findings",
    "/search",
    "/coverage",
    "/object",
    "/state",
    "/impact",
    "/restore",
    "/actor",
    "/timeline",
    "/sql",
    "/rules/wait-cycle",
    "/pulse",
    "/api/v1/openapi.json",
];

/// A service account that may list Secrets in its own namespace, or in all.
fn secret_reader(plane: &ControlPlane, namespace: &str, name: &str, everywhere: bool) -> Client {
    let (admin, role) = (plane.admin(), unique("secret-reader"));
    let rules = json!([{"apiGroups": [""], "resources": ["secrets"], "verbs": ["list"]}]);
    admin.create(&objects::object(RBAC, "ClusterRole", &role).with(json!({"rules": rules})));
    let binding = match everywhere {
        true => objects::object(RBAC, "ClusterRoleBinding", &role),
        false => objects::Namespace::named(namespace).object(RBAC, "RoleBinding", &role),
    };
    admin.create(&binding.with(json!({
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role},
        "subjects": [{"kind": "ServiceAccount", "namespace": namespace, "name": name}],
    })));
    let reader = admin.service_account(namespace, name);
    let secrets = format!("/api/v1/namespaces/{namespace}/secrets");
    until("the binding to count", || reader.send("GET", &secrets, None).is_ok());
    reader
}

#[test]
fn every_data_route_needs_a_token_that_may_list_secrets_everywhere() {
    let (plane, address) = (ControlPlane::shared(), free_address());
    let namespace = plane.namespace("guarded");
    let private = plane.admin().create(&namespace.config_map(&unique("private")));
    let auditor = secret_reader(plane, &namespace.name, "auditor", true);
    let tenant = secret_reader(plane, &namespace.name, "tenant", false);
    let scope = ["--namespace", &namespace.name, "--namespaced-only", "--include", "configmaps"];
    let audit_log = plane.audit_log();
    let scope = [&scope[..], &["--audit-log", audit_log.to_str().unwrap()]].concat();
    let kinquest = Kinquest::new().on(plane);
    let collector = kinquest.collect(&[&scope[..], &["--serve", &address, "--serve-token-review"]].concat());

    let (http, url) = (http(), format!("http://{address}"));
    let document = http.get(format!("{url}/api/v1/openapi.json")).bearer_auth(auditor.token());
    let document: Value = document.send().unwrap().json().unwrap();
    let api = document["paths"].as_object().unwrap().keys().map(String::as_str);
    let deleted = plane.admin().create(&namespace.config_map(&unique("deleted")));
    plane.admin().delete(&deleted);
    for route in api.chain(VIEWS) {
        let subject = if route.ends_with("/restore") { &deleted } else { &private };
        let query = [("uid", subject.uid()), ("user", "admin"), ("query", "SELECT name FROM objects")];

        let get = || http.get(format!("{url}{route}")).query(&query);
        for (request, status) in [
            (get(), 401),
            (http.post(format!("{url}{route}")).json(&json!({"query": "SELECT name FROM objects"})), 401),
            (get().bearer_auth("not-a-token"), 401),
            (get().bearer_auth(tenant.token()), 403),
        ] {
            let reply = request.send().unwrap();
            assert_eq!(reply.status(), status, "{route}");
            assert!(!reply.text().unwrap().contains(subject.name()), "{route}");
        }
        until(&format!("{route} to answer the auditor"), || {
            get().bearer_auth(auditor.token()).send().unwrap().status() == 200
        });
    }

    let why = |caller: &Client| {
        let laptop = Kinquest::new().with_env("KINQUEST_TOKEN", caller.token());
        laptop.run(&["why", &private.target(), "--server", &url])
    };
    assert!(why(&auditor).stdout.contains(private.name()));
    let refused = why(&tenant);
    assert!(refused.code == 2 && refused.stderr.contains("may not list Secrets"), "{refused:#?}");

    assert_eq!(collector.get("/api/v1/status").0, 404);
    for probe in ["/healthz", "/readyz", "/metrics"] {
        let (status, text) = collector.get(probe);
        assert!(status == 200 && !text.contains(private.name()), "{probe}: {text}");
    }
    let log = collector.stop();
    assert!(!log.contains(auditor.token()) && !log.contains(tenant.token()));
}

#[test]
fn a_browser_signs_in_by_token_review_at_the_address_that_it_asked_for_and_follows_the_collector() {
    let (plane, address) = (ControlPlane::shared(), free_address());
    let namespace = plane.namespace("reviewed");
    let auditor = secret_reader(plane, &namespace.name, "auditor", true);
    let tenant = secret_reader(plane, &namespace.name, "tenant", false);
    let scope = ["--namespace", &namespace.name, "--namespaced-only", "--include", "configmaps"];
    let kinquest = Kinquest::new().on(plane);
    let _collector = kinquest.collect(&[&scope[..], &["--serve", &address, "--serve-token-review"]].concat());

    let view = format!("http://{address}/timeline?namespace={}&even=true#timeline", namespace.name);
    let browser = Browser::start();
    browser.open(&view);
    browser.enter("input[name=token]", tenant.token());
    browser.shows(".problem", "may not list Secrets");
    browser.enter("input[name=token]", auditor.token());
    browser.shows("h1", &namespace.name);
    assert_eq!(browser.url(), view);

    plane.admin().create(&namespace.config_map("made-meanwhile"));
    browser.shows("#entries", "made-meanwhile");
}

#[test]
fn with_an_audience_only_tokens_minted_for_it_are_accepted() {
    let plane = ControlPlane::shared();
    let namespace = plane.namespace("audience");
    let auditor = secret_reader(plane, &namespace.name, "auditor", true);
    let request = objects::object("authentication.k8s.io/v1", "TokenRequest", "auditor");
    let request = request.with(json!({"spec": {"audiences": ["kinquest"]}}));
    let path = format!("/api/v1/namespaces/{}/serviceaccounts/auditor/token", namespace.name);
    let minted = plane.admin().send("POST", &path, Some(&request)).unwrap();

    let kinquest = demo().0.clone().on(plane);
    let served = Served::start(&kinquest, &["--token-review", "--token-audience", "kinquest"]);
    let status =
        |token: &str| http().get(served.at("/api/v1/status")).bearer_auth(token).send().unwrap().status();
    assert_eq!(status(minted["status"]["token"].as_str().unwrap()), 200);
    assert_eq!(status(auditor.token()), 401);
}

#[test]
fn over_tls_a_client_needs_the_authority_and_the_token() {
    let (authority, laptop) = (Authority::new(), Kinquest::new());
    let (issued, token) = (authority.issue("server"), laptop.write("token", "a-token-for-this-test-only\n"));
    let [certificate, key, token, ca] =
        [issued.certificate, issued.key, token, authority.file()].map(|file| file.display().to_string());
    let mut served =
        Served::start(&demo().0, &["--tls-cert", &certificate, "--tls-key", &key, "--token-file", &token]);
    let status = |flags: &[&str]| laptop.run(&[&["status", "--server", &served.url], flags].concat());

    assert_eq!(status(&["--server-ca-file", &ca, "--server-token-file", &token]).code, 0);
    assert!(status(&["--server-ca-file", &ca]).stderr.contains("KINQUEST_TOKEN"));
    assert!(status(&["--server-token-file", &token]).stderr.contains("--server-ca-file"));
    assert!(served.process.terminate().success());
}

#[test]
fn a_server_that_cannot_start_safely_says_what_to_do() {
    let (kinquest, served) = demo();
    let refusal = |kinquest: &Kinquest, flags: &[&str]| {
        let output = kinquest.run(&[&["serve", "--listen"], flags].concat());
        assert_eq!(output.code, 2, "{output:#?}");
        output.stderr
    };
    let in_a_pod = kinquest.clone().with_env("KUBERNETES_SERVICE_HOST", "127.0.0.1");
    assert!(refusal(&in_a_pod, &["127.0.0.1:0"]).contains("--token-review"));
    assert!(refusal(kinquest, &["127.0.0.1:0", "--token-file", "missing"]).contains("cannot read the token"));
    assert!(refusal(kinquest, &[served.url.trim_start_matches("http://")]).contains("--listen"));
    assert!(refusal(&Kinquest::new(), &["127.0.0.1:0"]).contains("there is no store"));
}
