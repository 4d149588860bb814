//! `--live` against a stand-in API server that throttles, and under the variables that people have set.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use kinquest_testkit::{ControlPlane, Kinquest};
use serde_json::{Value, json};

use super::{assert_says, each};

const BUSY: &str = "429 Too Many Requests";

fn held() -> Value {
    json!({"metadata": {
        "name": "held", "namespace": "shop", "uid": "u-1", "resourceVersion": "7", "finalizers": ["example.com/hold"],
        "creationTimestamp": "2026-03-01T08:00:00Z", "deletionTimestamp": "2026-03-01T12:00:00Z",
        "deletionGracePeriodSeconds": 0,
    }})
}

/// A cluster with one pod, which is stuck. The first lists of its pods get this status, in plain text.
fn cluster(status: &'static str, times: usize) -> Kinquest {
    let (listener, lists) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(AtomicUsize::new(0)));
    let server = format!("http://{}", listener.local_addr().unwrap());
    let resource =
        |name, kind| json!({"name": name, "kind": kind, "namespaced": true, "verbs": ["list", "watch"]});
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head = lines.take_while(|line| !line.is_empty()).collect::<String>();
            let list = |items: &[Value]| json!({"metadata": {"resourceVersion": "9"}, "items": items});
            let body = match head.split([' ', '?']).nth(1).unwrap_or_default() {
                "/api" => Some(json!({"versions": ["v1"]})),
                "/api/v1" => {
                    Some(json!({"resources": [resource("pods", "Pod"), resource("configmaps", "ConfigMap")]}))
                }
                "/api/v1/pods" => (lists.fetch_add(1, SeqCst) >= times).then(|| list(&[held()])),
                "/api/v1/configmaps" => {
                    Some(list(&[json!({"metadata": {"name": "fine", "namespace": "shop", "uid": "u-2"}})]))
                }
                _ => Some(list(&[])),
            };
            let (status, body) =
                body.map_or((status, "Try again later.".into()), |it| ("200 OK", it.to_string()));
            write!(stream, "HTTP/1.1 {status}\r\nRetry-After: 0\r\nConnection: close\r\n\r\n{body}").ok();
        }
    });
    let kinquest = Kinquest::new();
    let kubeconfig = json!({
        "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "c"}}],
        "clusters": [{"name": "c", "cluster": {"server": server}}],
    });
    let kubeconfig = kinquest.write("kubeconfig", kubeconfig.to_string());
    kinquest.with_kubeconfig(kubeconfig)
}

#[test]
fn a_list_that_is_throttled_is_asked_for_again() {
    let stuck = cluster(BUSY, 5).json(&["stuck", "--live"]);
    assert_eq!(each(&stuck["problems"], "/objects/0/object/name"), ["held"]);
    assert_eq!(stuck["unlisted"], json!([]));
}

#[test]
fn no_all_clear_rests_on_a_list_that_failed() {
    for status in [BUSY, "500 Internal Server Error"] {
        let kinquest = cluster(status, usize::MAX);
        kinquest.ok(&["collect", "--once"]);
        for command in [&["stuck", "--live"][..], &["stuck"], &["check"], &["check", "-n", "shop"]] {
            let output = kinquest.run(command);
            assert_eq!(output.code, 2, "{output:#?}");
            assert_says(&output.stderr, &["no all-clear", "pods", &status[..3]]);
            assert_says(&output.stdout, &["says nothing of pods"]);
            assert!(
                output.stdout.starts_with("Cannot tell") || output.stdout.starts_with("Incomplete"),
                "{output:#?}"
            );
        }
        assert_says(&kinquest.run(&["check", "-o", "junit"]).stdout, &["errors=\"1\"", "kinquest.unlisted"]);
        let check = kinquest.json(&["check", "--fail-on", "never"]);
        assert_eq!(
            (&check["unlisted"][0]["resource"], &check["unlisted"][0]["failed"]),
            (&json!("pods"), &json!(true))
        );
        assert_eq!(kinquest.json(&["stuck", "--live", "--exclude", "pods"])["unlisted"], json!([]));
    }
}

#[test]
fn a_list_that_is_forbidden_limits_the_answer_and_is_no_error() {
    let kinquest = cluster("403 Forbidden", usize::MAX);
    assert_says(
        &kinquest.ok(&["stuck", "--live"]),
        &["What could be listed is not stuck", "says nothing of pods", "forbidden"],
    );
}

#[test]
fn the_audit_log_of_a_forced_pod_is_sought_since_its_creation_and_may_hold_several_clusters() {
    let kinquest = cluster(BUSY, 0);
    let why = ["why", "--live", "pod/held", "-n", "shop"];
    let missing = kinquest.json(&why)["deletion"]["wouldSettle"].take();
    assert_says(
        missing.as_str().unwrap(),
        &["datetime(2026-03-01T07:58:00Z) .. datetime(2026-03-01T12:02:00Z)"],
    );

    let record = |cluster: &str| {
        let event = json!({
            "kind": "Event", "apiVersion": "audit.k8s.io/v1", "level": "RequestResponse", "stage": "ResponseComplete",
            "auditID": cluster, "verb": "delete", "requestURI": "/api/v1/namespaces/shop/pods/held",
            "user": {"username": format!("admin-of-{cluster}")}, "responseStatus": {"code": 200},
            "objectRef": {"resource": "pods", "namespace": "shop", "name": "held", "apiVersion": "v1"},
            "requestReceivedTimestamp": "2026-03-01T12:00:00.1Z", "stageTimestamp": "2026-03-01T12:00:00.2Z",
        });
        let id = format!(
            "/subscriptions/1/resourceGroups/g/providers/Microsoft.ContainerService/managedClusters/{cluster}"
        );
        json!({"category": "kube-audit-admin", "resourceId": id, "properties": {"log": event.to_string()}})
    };
    kinquest.write("audit.json", format!("{}\n{}\n", record("staging"), record("prod")));
    let with_log = [&why[..], &["--audit-log", "audit.json"]].concat();
    assert_says(&kinquest.run(&with_log).stderr, &["--only-cluster"]);
    let verdict = kinquest.json(&[&with_log[..], &["--only-cluster", "prod"]].concat());
    assert_eq!(verdict["deletion"]["actor"]["user"], "admin-of-prod");
}

#[test]
fn a_missing_file_in_the_kubeconfig_list_is_passed_over_and_loopback_takes_no_proxy() {
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    proxy.set_nonblocking(true).unwrap();
    let kinquest = Kinquest::new();
    let list = [kinquest.path("absent"), kinquest.write("empty", ""), ControlPlane::shared().kubeconfig()];
    let kinquest = kinquest
        .with_env("KUBECONFIG", std::env::join_paths(list).unwrap())
        .with_env("HTTPS_PROXY", format!("http://{}", proxy.local_addr().unwrap()));
    kinquest.ok(&["collect", "--once", "--include", "namespaces"]);
    assert_eq!(proxy.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}
