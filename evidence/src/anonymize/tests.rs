use kinquest_model::{Discovery, GroupResource, LogLine, Outcome};
use serde_json::json;

use super::*;
use crate::samples::{request, revision, text_of};

const ACCOUNT: &str = "system:serviceaccount:payments:janitor";

fn incident() -> Vec<Record> {
    let pod = json!({
        "kind": "Pod",
        "metadata": {
            "name": "ledger-0", "namespace": "payments", "finalizers": ["example.com/hold"],
            "labels": {"app": "ledger", "owner": "dana@corp.example"},
            "annotations": {"note": "call Dana at home"},
            "managedFields": [{"fieldsV1": {"f:status": {"f:podIPs": {"k:{\"ip\":\"10.1.2.3\"}": {}}}}}],
        },
        "spec": {
            "nodeName": "rack7.corp.example", "serviceAccountName": "janitor",
            "containers": [{"name": "app", "image": "registry.corp.example/ledger:1", "args": ["--for=Dana"]}],
        },
        "status": {"podIP": "10.1.2.3", "phase": "Running", "message": "Dana was here"},
    });
    let mut delete = request("deletecollection", "pods", "", json!({"propagationPolicy": "Foreground"}));
    delete.uri = "/api/v1/namespaces/payments/pods?labelSelector=app%3Dledger&for=Dana".into();
    delete.user.groups = vec!["corp-admins".into(), "system:authenticated".into()];
    delete.user.extra.insert("arn".into(), vec!["arn:aws:iam::1:user/Dana".into()]);
    delete.impersonated = Some(User::named(ACCOUNT));
    (delete.source_ips, delete.user_agent) =
        (vec!["10.1.2.3".into()], "kubectl/v1.34.0 (Dana's laptop)".into());
    let message = r#"object is being deleted: pods "ledger-0" already exists, Dana"#.into();
    delete.outcome = Some(Outcome { code: 409, message, ..Outcome::default() });
    vec![
        revision("pods", "etcd-rack7.corp.example", json!({})),
        revision("pods", "ledger-0", pod),
        revision("serviceaccounts", "janitor", json!({"metadata": {"name": "janitor"}})),
        delete.into(),
        LogLine { text: "Dana".into(), ..LogLine::default() }.into(),
    ]
}

fn anonymized(replaces_names: bool) -> String {
    let mut records = incident();
    Anonymizer::new(replaces_names).all(&mut records).unwrap();
    text_of(&records)
}

#[test]
fn no_user_host_address_or_free_text_is_left() {
    for text in [anonymized(false), anonymized(true)] {
        for private in ["dana", "Dana", "corp", "rack7", "10.1.2.3", "janitor"] {
            assert!(!text.contains(private), "{private} in {text}");
        }
        for needed in
            ["example.com/hold", "Running", "Foreground", "object is being deleted", "kubectl/v1.34.0"]
        {
            assert!(text.contains(needed), "{needed} not in {text}");
        }
    }
}

#[test]
fn one_thing_has_one_stand_in_everywhere() {
    let text = anonymized(false);
    assert_eq!(text.matches("198.18.0.1").count(), 2, "the pod's address and the caller's");
    assert_eq!(text.matches("account-1").count(), 4, "the pod's, the object's key and name, and the caller");
    assert!(text.contains(r#""name":"etcd-host-1""#) && text.contains(r#""nodeName":"host-1""#), "{text}");
    assert!(text.contains(r#""owner":"user-1""#) && text.contains(r#""username":"user-1""#), "{text}");
    assert!(text.contains("/api/v1/namespaces/payments/pods?labelSelector=app%3Dledger\""), "{text}");
}

#[test]
fn replaced_names_keep_their_ties() {
    let text = anonymized(true);
    assert!(!text.contains("ledger") && !text.contains("payments"), "{text}");
    let label = text.split(r#""app":""#).nth(1).unwrap().split('"').next().unwrap();
    assert!(text.contains(&format!(r#""name":"{label}-0""#)), "{text}");
    assert!(text.contains(&format!("labelSelector=app%3D{label}")), "{text}");
}

#[test]
fn a_registry_that_shares_its_domain_changes_no_type_or_finalizer() {
    let metadata = json!({
        "finalizers": ["queues.corp.example/drain"],
        "ownerReferences": [{"apiVersion": "queues.corp.example/v1"}],
    });
    let spec = json!({"image": "corp.example/app:1", "sourceRef": {"apiGroup": "queues.corp.example"}});
    let served =
        Discovery { resource: GroupResource::named("brokers.queues.corp.example"), ..Discovery::default() };
    let mut records =
        vec![revision("pods", "a", json!({"metadata": metadata, "spec": spec})), Record::Discovery(served)];
    Anonymizer::new(false).all(&mut records).unwrap();
    let text = text_of(&records);
    assert!(text.contains("host-1/app:1") && text.matches("host-1").count() == 1, "{text}");
}

#[test]
fn a_refusal_still_says_what_refused() {
    let mut anonymizer = Anonymizer::new(true);
    for (message, left) in [
        (
            r#"pods "a" is forbidden: User "dana" cannot patch resource "pods" in API group """#,
            r#"is forbidden: User "user-1" cannot patch resource"#,
        ),
        (
            r#"admission webhook "guard.corp" denied the request: ask Dana"#,
            r#"admission webhook "amber.birch" denied the request"#,
        ),
        (
            "ValidatingAdmissionPolicy 'guard' with binding 'corp' denied request: no",
            "ValidatingAdmissionPolicy 'amber' with binding 'birch' denied request",
        ),
        ("ask Dana", "[left out]"),
    ] {
        assert_eq!(anonymizer.message(message), left);
    }
}

#[test]
fn a_fields_name_alone_keeps_no_string() {
    let on = |key: &str| json!({"key": key, "operator": "In", "values": ["CANARY"]});
    let terms = json!({"matchExpressions": [on("kubernetes.io/hostname"), on("topology.lvm.io/node")], "matchFields": [on("metadata.name")]});
    let spec = json!({
        "commonName": "CANARY.corp", "displayName": "Dana CANARY", "holderIdentity": "CANARY_0", "terms": terms,
        "values": "host: CANARY", "helm": {"values": ["CANARY"]}, "maintainers": [{"name": "CANARY"}],
        "group": "CANARY", "manager": "CANARY", "storage": "CANARY", "version": "dana-CANARY", "gitRef": "CANARY",
        "resources": ["CANARY", {"name": "CANARY"}], "users": {"CANARY": {}}, "service": {"name": "CANARY.corp"},
        "quotas": {"CANARY@corp": 1, "CANARY.corp": 2},
    });
    for (field, value) in spec.as_object().unwrap() {
        let patch = json!([{"op": "add", "path": "/spec/quotas/CANARY.corp", "value": 1}]);
        let mut records = vec![
            revision("things.example.com", "a", json!({"spec": {field: value}})),
            request("patch", "things.example.com", "a", patch).into(),
        ];
        Anonymizer::new(false).all(&mut records).unwrap();
        assert!(!text_of(&records).contains("CANARY"), "{field}");
    }
}

#[test]
fn what_ties_objects_together_stays() {
    let annotations = json!({
        "argocd.argoproj.io/tracking-id": "shop:apps/Deployment:payments/web", "meta.helm.sh/release-name": "shop",
        "crossplane.io/paused": "true", "cnpg.io/reconciliationLoop": "disabled",
    });
    let spec = json!({
        "project": "billing", "bucketName": "billing", "secretName": "absent", "sourceRef": {"kind": "Repo", "name": "git"},
        "holderIdentity": "billing_0b6f3c1e-7f5a-4c59-9d0e-2a8c1f4b7e63",
        "selector": {"matchExpressions": [{"key": "app", "operator": "In", "values": ["web"]}]},
        "rules": [{"apiGroups": ["apps"], "resources": ["deployments/scale"], "verbs": ["patch"]}],
    });
    let mut records = vec![
        revision(
            "things.example.com",
            "web",
            json!({"metadata": {"annotations": annotations}, "spec": spec}),
        ),
        revision("projects.example.com", "billing", json!({})),
    ];
    let original = text_of(&records);
    Anonymizer::new(false).all(&mut records).unwrap();
    assert_eq!(text_of(&records), original);
}

#[test]
fn a_failing_operator_and_a_mutating_webhook_still_show() {
    let progress = json!({"retries": 3, "message": "CANARY not found", "subrefs": ["CANARY"]}).to_string();
    let mut update = request(
        "update",
        "pods",
        "a",
        json!({"metadata": {"annotations": {"kopf.zalando.org/f": progress}}}),
    );
    let call = json!({"configuration": "CANARY", "webhook": "inject.example.com", "mutated": true});
    update.annotations.insert(format!("{MUTATION}round_0_index_0"), call.to_string());
    let mut records = vec![update.into()];
    Anonymizer::new(false).all(&mut records).unwrap();
    let text = text_of(&records).replace('\\', "");
    assert!(!text.contains("CANARY"), "{text}");
    for left in
        [r#"{"retries":3,"message":"not found"}"#, r#"{"webhook":"inject.example.com","mutated":true}"#]
    {
        assert!(text.contains(left), "{text}");
    }
}
