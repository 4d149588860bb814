//! An object over the limit is answered for, and every answer says what it lacks.

use kinquest_testkit::Kinquest;
use serde_json::json;

#[test]
fn an_oversize_object_keeps_its_deleter_and_is_not_restored_as_if_whole() {
    let object = json!({"apiVersion": "example.com/v1", "kind": "Widget", "spec": {"rules": "RULES", "size": 3}, "metadata": {
        "name": "big", "namespace": "shop", "uid": "u", "resourceVersion": "7", "finalizers": ["example.com/cleanup"],
        "creationTimestamp": "2026-03-14T11:00:00Z", "deletionTimestamp": "2026-03-14T12:00:00Z",
    }});
    let event = json!({
        "kind": "Event", "apiVersion": "audit.k8s.io/v1", "level": "RequestResponse", "auditID": "1",
        "stage": "ResponseComplete", "verb": "delete", "user": {"username": "on-call"},
        "requestURI": "/apis/example.com/v1/namespaces/shop/widgets/big",
        "objectRef": {"resource": "widgets", "apiGroup": "example.com", "apiVersion": "v1", "namespace": "shop", "name": "big"},
        "responseStatus": {"code": 200}, "requestObject": {"kind": "DeleteOptions"}, "responseObject": object,
        "requestReceivedTimestamp": "2026-03-14T12:00:00.100000Z", "stageTimestamp": "2026-03-14T12:00:00.200000Z",
    });
    let kinquest = Kinquest::new();
    kinquest.write("audit.log", event.to_string().replace("RULES", &"a rule. ".repeat(4_000_000)) + "\n");
    assert!(kinquest.ok(&["import", "audit.log"]).contains("an object of over 10 MiB"));

    let [why, shown, restored] =
        ["why", "show", "restore"].map(|command| kinquest.json(&[command, "widget/big"]));
    assert_eq!(why["deletion"]["actor"]["user"], "on-call");
    assert_eq!(why["finalizers"][0]["name"], "example.com/cleanup");
    assert_eq!(shown["body"]["spec"], json!({"rules": "[left out: too large to record]", "size": 3}));
    for answer in [why, shown] {
        assert!(answer["notes"].to_string().contains("too large to record whole"), "{answer}");
    }
    assert_eq!(restored["manifests"], json!([]));
    assert_eq!(restored["unrecoverable"][0]["keys"], json!(["spec.rules"]));
}
