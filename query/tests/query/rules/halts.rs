//! A handler that is there, but was paused, no longer claims the object, or cannot run.

use kinquest_model::answer::{Confidence, Risk};
use kinquest_testkit::Object;
use kinquest_testkit::objects::Namespace;
use serde_json::{Value, json};

use crate::evidence::*;
use crate::scene::*;

/// Someone edits a Cart, another adds a label, and a third deletes it.
fn edited(edit: Value) -> (Scene, Value) {
    let mut scene = Scene::new();
    let cart = scene.managed(scene.custom("Cart", "main").with(json!({"spec": {"cartClass": "blue"}})));
    scene.patch(OTHER_PERSON, &cart, edit);
    scene.wait(5);
    scene.patch(PERSON, &cart, json!({"metadata": {"labels": {"team": "retail"}}}));
    scene.wait(5);
    scene.delete(PERSON, &cart);
    scene.wait_with(OPERATOR, A_WHILE);
    (scene, cart)
}

#[test]
fn handler_paused_names_the_mark_and_who_set_it() {
    let marks = [
        (
            json!({"metadata": {"annotations": {"crossplane.io/paused": "true"}}}),
            Confidence::Correlated,
            "crossplane.io/paused-",
        ),
        (
            json!({"metadata": {"labels": {"example.com/reconcile": "disabled"}}}),
            Confidence::Inferred,
            "kubectl label",
        ),
        (json!({"spec": {"suspend": true}}), Confidence::Inferred, r#"{"spec":{"suspend":null}}"#),
    ];
    for (mark, confidence, lifting) in marks {
        let (scene, cart) = edited(mark);
        let finding = scene.fires("handler-paused", &cart, &WITH_STATES);
        assert_says(&finding.summary, &[OTHER_PERSON]);
        assert_says(&finding.next[0], &["may delete", lifting]);
        assert_eq!((finding.confidence, finding.steps[0].risk), (confidence, Risk::Loss));
        scene.never_fires("idle-handler");
    }
}

#[test]
fn handler_paused_looks_at_the_owner_too() {
    let mut scene = Scene::new();
    let shop = scene.create(PERSON, scene.custom("Shop", "main").with(json!({"spec": {"paused": true}})));
    let cart = scene.managed(scene.custom("Cart", "first").owned_by(&shop));
    scene.delete(PERSON, &cart);
    scene.wait(A_WHILE);
    assert_eq!(scene.case(Full).verdict(&cart).cause.unwrap().object.name, "main");
}

#[test]
fn handler_paused_spares_a_mark_that_is_off_and_a_handler_at_work() {
    edited(json!({"spec": {"suspend": false}})).0.never_fires("handler-paused");
    let (mut scene, cart) = edited(json!({"spec": {"suspend": true}}));
    scene.patch(OPERATOR, &cart, json!({"status": {"error": "the bucket is not empty"}}));
    assert!(scene.case(Full).faults().iter().all(|it| it.rule != "handler-paused"));
}

#[test]
fn handler_disowned_names_the_class_until_the_handler_writes_again() {
    let (mut scene, cart) = edited(json!({"spec": {"cartClass": "green"}}));
    assert_says(
        &scene.fires("handler-disowned", &cart, &WITH_STATES).summary,
        &["blue → green", OTHER_PERSON],
    );
    scene.never_fires("idle-handler");
    scene.patch(OPERATOR, &cart, json!({"status": {"error": "the bucket is not empty"}}));
    scene.never_fires("handler-disowned");
    edited(json!({"spec": {"storageClassName": "fast"}})).0.never_fires("handler-disowned");
}

/// The operator's pod gets this status a second after a Cart is deleted.
fn ailing(container: Value) -> (Scene, Value) {
    let mut scene = Scene::new();
    let deployment = scene.deploy_operator();
    let pod = Namespace::named("operators")
        .pod("manager-1")
        .with(json!({"spec": {"serviceAccountName": "manager"}}));
    let pod = scene.create(PERSON, pod.owned_by(&deployment));
    let cart = scene.managed(scene.custom("Cart", "main"));
    scene.delete(PERSON, &cart);
    scene.wait(1);
    scene.patch(KUBELET, &pod, json!({"status": {"containerStatuses": [container]}}));
    scene.wait_with(OPERATOR, A_WHILE);
    (scene, cart)
}

#[test]
fn handler_crashing_says_how_and_whether_it_began_with_the_deletion() {
    let died = |reason| json!({"terminated": {"exitCode": 137, "reason": reason}});
    let waiting = |reason| json!({"waiting": {"reason": reason}});
    let ailments = [
        (
            json!({"restartCount": 4, "state": waiting("CrashLoopBackOff"), "lastState": died("OOMKilled")}),
            ["memory", "this deletion may be"],
        ),
        (
            json!({"restartCount": 0, "state": waiting("ImagePullBackOff")}),
            ["ImagePullBackOff", "that began at"],
        ),
    ];
    for (container, words) in ailments {
        let (scene, cart) = ailing(container);
        assert_says(&scene.fires("handler-crashing", &cart, &WITH_REQUESTS).summary, &words);
        scene.never_fires("idle-handler");
    }
    ailing(json!({"restartCount": 1, "state": {"running": {}}, "lastState": died("Error")}))
        .0
        .never_fires("handler-crashing");
}

#[test]
fn cleanup_refused_names_the_webhook_whose_mutation_made_the_update_invalid() {
    let mut scene = Scene::new();
    let hook = kinquest_testkit::objects::object(
        "admissionregistration.k8s.io/v1",
        "MutatingWebhookConfiguration",
        "injector",
    );
    let hook = scene.create(OTHER_PERSON, hook.with(json!({"webhooks": [{"name": "inject.example.com"}]})));
    let cart = scene.managed(scene.custom("Cart", "main"));
    scene.delete(PERSON, &cart);
    for _ in 0..3 {
        scene.refuse(OPERATOR, "patch", &cart, 422, "spec is immutable");
        let call = json!({"configuration": "injector", "webhook": "inject.example.com", "mutated": true});
        scene.amend(|it| {
            drop(
                it.annotations
                    .insert("mutation.webhook.admission.k8s.io/round_0_index_0".into(), call.to_string()),
            )
        });
    }
    scene.wait(A_WHILE);
    assert_names(&scene.fires("cleanup-refused", &cart, &WITH_REQUESTS), &[&hook]);
}
