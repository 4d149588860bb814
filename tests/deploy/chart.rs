//! Each kind of install, made by Helm or kubectl, with the collector run under its service account.

use std::process::Command;

use kinquest_testkit::{Kinquest, Namespace, Object, Output, Webhook, http, objects, tools, unique, until};
use serde_json::{Value, json};

use super::played_pod::PlayedPod;
use super::{checks, deploy, plane, stdout_of};

const HOLD: &str = "example.com/hold";

fn restricted(name: &str) -> Namespace {
    plane()
        .admin()
        .create(&objects::namespace(name).with_label("pod-security.kubernetes.io/enforce", "restricted"));
    Namespace::named(name)
}

fn install(home: &Namespace, values: &Value) {
    let helm = Kinquest::new().on(plane());
    let mut command: Command = helm.program(tools::helm());
    command.args(["upgrade", "--install", "kinquest", "--namespace", &home.name]).arg(deploy("chart"));
    stdout_of(command.arg("--values").arg(helm.write("values.json", values.to_string())));
}

fn why(pod: &PlayedPod, object: &Value) -> Output {
    pod.kinquest.run(&["why", &object.target(), "-n", object.namespace(), "-o", "json"])
}

fn recorded(pod: &PlayedPod, object: &Value, is_settled: impl Fn(&Value) -> bool) -> Value {
    until(&format!("{} to be recorded", object.target()), || {
        Some(why(pod, object))
            .filter(|output| output.code == 0)
            .map(|output| output.json())
            .filter(&is_settled)
    })
}

fn doctor(pod: &PlayedPod) -> Output {
    let output = pod.kinquest.run(&["doctor", "-o", "json"]);
    assert_eq!(output.code, 0, "{output:#?}");
    output
}

fn is_forbidden(pod: &PlayedPod, method: &str, path: &str) -> bool {
    pod.client.send(method, path, None).is_err_and(|error| error.code == 403)
}

#[test]
fn a_cluster_wide_install_with_every_option_records_and_witnesses_and_can_only_read() {
    let (admin, home, namespace) = (plane().admin(), restricted(&unique("wide")), plane().namespace("shop"));
    for kind in ["ServiceMonitor", "PrometheusRule"] {
        admin.define(&objects::crd("monitoring.coreos.com", kind));
    }
    let on = json!({"enabled": true});
    let selector = json!({"matchLabels": {"kubernetes.io/metadata.name": namespace.name}});
    let webhook = Webhook::up();
    admin.create(&home.object("v1", "Secret", "pager").with(json!({"stringData": {"token": "pager-token"}})));
    let values = json!({
        "alerts": {
            "notify": {"url": webhook.url(), "tokenSecret": {"name": "pager", "key": "token"}},
            "namespaces": [namespace.name], "deletions": ["secrets"], "wait": "0s", "pageURL": "https://k.example",
        },
        "witness": {"enabled": true, "timeoutSeconds": 5, "namespaceSelector": selector},
        "auditWebhook": on, "serve": on, "serviceMonitor": on, "prometheusRule": on,
        "settings": {"cluster": "production"},
    });
    install(&home, &values);
    let secrets = || {
        ["key", "receivers", "tls"].map(|name| {
            admin.get(&home.object("v1", "Secret", &format!("kinquest-{name}"))).unwrap()["data"].take()
        })
    };
    let first = secrets();
    install(&home, &values);
    assert_eq!(secrets(), first, "an upgrade keeps the key, the credentials and the certificate");

    let pod = PlayedPod::start(&home);
    let secret = admin.create(&namespace.secret("held", "value"));
    admin.patch(&secret, json!({"stringData": {"ordinary": "update"}}));
    admin.person("operator").set_finalizers(&secret, &[HOLD]);
    admin.person("on-call").delete(&secret);
    let verdict = recorded(&pod, &secret, |verdict| verdict["deletion"]["actor"].is_object());
    assert_eq!(verdict["deletion"]["actor"]["user"], "on-call");
    assert_eq!(verdict["finalizers"][0]["addedBy"]["user"], "operator");
    assert_eq!(pod.kinquest.json(&["status"])["cluster"], "production");
    let alert = until("an alert", || webhook.posts().into_iter().next());
    assert_eq!([&alert.body["deletedBy"], &alert.body["cluster"]], ["on-call", "production"]);
    assert!(alert.head.contains("Bearer pager-token") && alert.body["url"].is_string(), "{alert:#?}");

    let metrics =
        http().get(format!("http://{}/metrics", pod.address_of("metrics"))).send().unwrap().text().unwrap();
    assert!(metrics.contains("receiver_requests_total{source=\"witness\",code=\"200\"} 2\n"), "{metrics}");
    let alerts = admin.get(&home.object("monitoring.coreos.com/v1", "PrometheusRule", "kinquest")).unwrap();
    for name in regex::Regex::new("kinquest_[a-z_]+").unwrap().find_iter(&alerts["spec"].to_string()) {
        let family = name.as_str().trim_end_matches("_total");
        // Findings have no series until there is one.
        let is_exported = metrics.contains(&format!("# TYPE {family} ")) || family == "kinquest_findings";
        assert!(is_exported, "an alert uses {family}:\n{metrics}");
    }
    let server = format!("http://{}", pod.address_of("serve"));
    let remote = Kinquest::new().with_env("KINQUEST_TOKEN", pod.client.token());
    assert_eq!(remote.json(&["status", "--server", &server])["cluster"], "production");

    let doctor = doctor(&pod);
    assert_eq!(checks(&doctor, "permissions", "ok").len(), 1);
    assert_eq!(
        [checks(&doctor, "permissions", "warning"), checks(&doctor, "permissions", "info")].concat(),
        [] as [Value; 0]
    );
    assert!(is_forbidden(&pod, "GET", &secret.path()) && is_forbidden(&pod, "DELETE", &secret.path()));
    pod.stop();
}

#[test]
fn a_namespace_scoped_install_records_its_namespaces_and_nothing_else() {
    let (admin, home) = (plane().admin(), restricted(&unique("scoped")));
    let (inside, outside) = (plane().namespace("inside"), plane().namespace("outside"));
    install(&home, &json!({"namespaces": [inside.name, home.name]}));
    let pod = PlayedPod::start(&home);

    let unseen = admin.create(&outside.config_map("unseen"));
    recorded(&pod, &admin.create(&inside.secret("seen", "value")), |_| true);
    assert_eq!(why(&pod, &unseen).code, 3);
    assert!(
        is_forbidden(&pod, "GET", &unseen.collection_path()) && is_forbidden(&pod, "GET", "/api/v1/nodes")
    );
    assert_eq!(checks(&doctor(&pod), "permissions", "warning"), [] as [Value; 0]);
    pod.stop();
}

#[test]
fn without_secrets_doctor_prints_the_rule_that_a_new_crd_needs() {
    let (admin, home, namespace) =
        (plane().admin(), restricted(&unique("denied")), plane().namespace("shop"));
    let mut values = json!({"rbac": {"secrets": false, "extraGroups": ["monitoring.coreos.com"]}});
    install(&home, &values);
    let pod = PlayedPod::start(&home);
    let secret = admin.create(&namespace.secret("unseen", "value"));
    recorded(&pod, &admin.create(&namespace.config_map("seen")), |_| true);
    assert!(is_forbidden(&pod, "GET", &secret.collection_path()));
    assert_eq!(why(&pod, &secret).code, 3);
    assert_eq!(
        checks(&doctor(&pod), "permissions", "warning"),
        [] as [Value; 0],
        "the chart covers what is built in"
    );

    let crd = admin.define(&objects::crd("shop.example.com", "Basket"));
    let basket = admin.create(&namespace.custom(&crd, "first"));
    let warning = until("doctor to notice the CRD", || checks(&doctor(&pod), "permissions", "warning").pop());
    let rules: Value = serde_saphyr::from_str(warning["snippet"].as_str().unwrap()).unwrap();
    assert_eq!(
        rules,
        json!([{"apiGroups": ["shop.example.com"], "resources": ["baskets"], "verbs": ["list", "watch"]}])
    );

    values["rbac"]["extraGroups"].as_array_mut().unwrap().push("shop.example.com".into());
    install(&home, &values);
    recorded(&pod, &basket, |_| true);
    pod.stop();
}

#[test]
fn the_plain_manifests_install_a_collector_that_records() {
    let (admin, home) = (plane().admin(), restricted("kinquest"));
    let key = json!({"stringData": {"key": "0123456789abcdef0123456789abcdef"}});
    admin.create(&home.object("v1", "Secret", "kinquest-key").with(key));
    stdout_of(
        plane().kubectl().args(["apply", "--validate=strict", "-f"]).arg(deploy("manifests/kinquest.yaml")),
    );
    let pod = PlayedPod::start(&home);
    recorded(&pod, &admin.create(&home.config_map("seen")), |_| true);
    pod.stop();
}

#[test]
fn openshift_chooses_the_ids_and_aks_is_told_to_leave_the_witness_alone() {
    let render = |template: &str, flags: &[&str]| {
        let helm = Kinquest::new();
        let mut command = helm.program(tools::helm());
        command.arg("template").arg(deploy("chart")).args(["--show-only", template]).args(flags);
        stdout_of(&mut command)
    };
    let security = |flags: &[&str]| {
        let mut set: Value = serde_saphyr::from_str(&render("templates/statefulset.yaml", flags)).unwrap();
        let context = set["spec"]["template"]["spec"]["securityContext"].take();
        json!(["runAsUser", "runAsGroup", "fsGroup", "runAsNonRoot"].map(|field| &context[field]))
    };
    let openshift = "--api-versions=security.openshift.io/v1";
    assert_eq!(security(&[]), json!([65532, 65532, 65532, true]));
    assert_eq!(security(&[openshift]), json!([null, null, null, true]));
    assert_eq!(security(&[openshift, "--set=podSecurityContext.runAsUser=1000680000"])[0], 1_000_680_000);

    let witness =
        render("templates/receivers.yaml", &["--set=witness.enabled=true,witness.annotations.own=one"]);
    assert!(
        witness.contains("admissions.enforcer/disabled: \"true\"") && witness.contains("own: one"),
        "{witness}"
    );
}
