//! Causes that lie a step away from where they show.

use kinquest_model::answer::Risk;
use kinquest_testkit::Object;
use kinquest_testkit::objects::{Namespace, object};
use serde_json::{Value, json};

use crate::evidence::*;
use crate::scene::*;

#[test]
fn a_webhook_that_misses_a_deleted_object_is_not_the_cause() {
    let mut scene = Scene::new();
    let hook = object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "checks");
    scene.create(OTHER_OPERATOR, hook.with(json!({"webhooks": [{"name": "carts.example.com"}]})));
    let [till, _] = ["front", "back"].map(|name| scene.create(PERSON, scene.custom("Till", name)));
    let cart = scene.managed(scene.custom("Cart", "main"));
    scene.delete(OTHER_PERSON, &till);
    scene.delete(PERSON, &cart);
    for _ in 0..3 {
        scene.wait(10);
        let reply = r#"admission webhook "carts.example.com" denied the request: Till "front" not found"#;
        scene.refuse(OPERATOR, "patch", &cart, 403, reply);
    }
    scene.wait_with(OPERATOR, A_WHILE);
    let finding = scene.fires("cleanup-refused", &cart, &WITH_REQUESTS);
    assert_says(&finding.next[0], &["create Till/front again"]);
    assert!(finding.summary.contains(OTHER_PERSON) && !finding.summary.contains("helper"), "{finding:#?}");
    let afterwards = Case::of([scene.records(Snapshot), scene.records(MetadataAlone)]);
    for case in [scene.case(Full), afterwards] {
        let verdict = case.verdict(&cart);
        assert_eq!(verdict.cause.unwrap().object.name, "front");
        assert!(verdict.findings.iter().flat_map(|it| &it.steps).all(|it| it.risk != Risk::LastResort));
    }
}

#[test]
fn what_names_an_object_in_its_status_may_be_waited_for_until_it_has_finished() {
    let mut scene = Scene::new();
    let till = scene.managed(object("example.com/v1", "Till", "front"));
    for (name, phase) in [("paying", "Running"), ("paid", "Completed")] {
        let cart = scene.create(PERSON, scene.custom("Cart", name));
        scene.patch(OPERATOR, &cart, json!({"status": {"phase": phase, "admission": {"till": "front"}}}));
    }
    scene.delete(PERSON, &till);
    scene.wait_with(OPERATOR, A_WHILE);
    for evidence in WITH_STATES {
        let blockers = scene.case(evidence).verdict(&till).blockers;
        assert_eq!(Vec::from_iter(blockers.iter().map(|it| &it.object.name)), ["paying"], "{evidence:?}");
    }
    assert_says(&scene.fires("stalled-finalizer", &till, &WITH_STATES).next[0], &["Cart/paying"]);
}

#[test]
fn idle_handler_names_a_changed_deletion_policy_and_no_other_edit() {
    for (field, is_named) in [("deletionPolicy", true), ("colour", false)] {
        let mut scene = Scene::new();
        let cart = scene.managed(scene.custom("Cart", "main").with(json!({"spec": {field: "Delete"}})));
        scene.patch(OTHER_PERSON, &cart, json!({"spec": {field: "None"}}));
        scene.wait(5);
        scene.delete(PERSON, &cart);
        scene.wait_with(OPERATOR, A_WHILE);
        let finding = scene.fires("idle-handler", &cart, &WITH_REQUESTS);
        assert_eq!(finding.summary.contains(OTHER_PERSON), is_named, "{finding:#?}");
        assert_eq!(finding.steps.iter().any(|it| it.risk == Risk::Loss), is_named);
    }
}

/// A Cart is deleted after something happens to its operator, whose Deployment an installer's object owns.
fn installed(disturb: impl Fn(&mut Scene, &Value, &Value)) -> (Scene, Value) {
    let mut scene = Scene::new();
    let operators = Namespace::named("operators");
    let package = scene.create(PERSON, operators.object("installer.io/v1", "Package", "carts"));
    let account = json!({"spec": {"template": {"spec": {"serviceAccountName": "manager"}}}});
    let deployment =
        scene.create(OTHER_OPERATOR, operators.deployment("manager", 1).with(account).owned_by(&package));
    let cart = scene.managed(scene.custom("Cart", "main"));
    disturb(&mut scene, &package, &deployment);
    scene.delete(PERSON, &cart);
    scene.wait(A_WHILE);
    (scene, cart)
}

#[test]
fn handler_gone_sees_the_workload_under_an_installers_object() {
    let (scene, cart) = installed(|scene, _, deployment| {
        scene.patch(OTHER_PERSON, deployment, json!({"spec": {"replicas": 0}}));
    });
    assert_says(
        &scene.fires("handler-gone", &cart, &WITH_REQUESTS).next[0],
        &["scale deployment.apps/manager"],
    );

    let (scene, cart) = installed(|scene, package, deployment| {
        scene.delete(OTHER_PERSON, package);
        scene.delete(COLLECTOR, deployment);
    });
    let finding = scene.fires("handler-gone", &cart, &WITH_REQUESTS);
    assert_says(&finding.summary, &["Deployment/manager", "Package/carts", OTHER_PERSON]);
    assert_says(&finding.next[0], &["install Package/carts again"]);
}

#[test]
fn a_namespace_that_leaves_a_selector_is_the_trigger() {
    for (label, is_trigger) in [("mirror", true), ("team", false)] {
        let mut scene = Scene::new();
        let namespace = object("v1", "Namespace", "shop");
        scene.patch(PERSON, &namespace, json!({"metadata": {"labels": {"mirror": "on", "team": "retail"}}}));
        let selector = json!({"spec": {"namespaceSelectors": [{"matchLabels": {"mirror": "on"}}]}});
        let mirror = scene.create(PERSON, object("example.com/v1", "Mirror", "all").with(selector));
        let copy = scene.create(OPERATOR, scene.ns.config_map("copy").owned_by(&mirror));
        scene.wait(20);
        scene.patch(OTHER_PERSON, &namespace, json!({"metadata": {"labels": {label: "off"}}}));
        scene.wait(2);
        scene.delete(OPERATOR, &copy);
        let trigger = scene.case(Metadata).verdict(&copy).deletion.unwrap().trigger;
        assert_eq!(trigger.is_some_and(|it| it.contains(OTHER_PERSON)), is_trigger);
    }
}

#[test]
fn a_uid_in_a_label_leads_a_controllers_deletion_back_to_its_source() {
    for (deleter, origin) in [(OPERATOR, "source"), (PERSON, "copy")] {
        let mut scene = Scene::new();
        let source = scene.create(PERSON, Namespace::named("operators").config_map("source"));
        let uid = source["metadata"]["uid"].as_str().unwrap();
        let copy =
            scene.create(OPERATOR, scene.ns.config_map("copy").with_label("example.com/source-uid", uid));
        scene.wait(20);
        scene.delete(OTHER_PERSON, &source);
        scene.wait(1);
        scene.delete(deleter, &copy);
        assert_eq!(scene.case(Metadata).verdict(&copy).deletion.unwrap().origin.object.name, origin);
    }
}

#[test]
fn hot_loop_names_two_objects_with_one_target() {
    let mut scene = Scene::new();
    let target = json!({"spec": {"secretName": "login"}});
    let carts = ["left", "right", "idle"]
        .map(|it| scene.create(PERSON, scene.custom("Cart", it).with(target.clone())));
    let secret = scene.create(OPERATOR, scene.ns.secret("login", ""));
    for round in 0..90 {
        scene.wait_millis(1_500);
        scene.patch(
            OPERATOR,
            &secret,
            json!({"metadata": {"labels": {"cart": carts[round % 2]["metadata"]["name"]}}}),
        );
    }
    let summary = scene.fires("hot-loop", &secret, &WITH_STATES).summary;
    assert_says(&summary, &["Cart/left", "Cart/right"]);
    assert!(!summary.contains("Cart/idle"));

    scene.delete(PERSON, &secret);
    assert!(scene.case(Full).verdict(&secret).cause.is_none_or(|it| it.rule != "hot-loop"));
}

#[test]
fn field_fight_says_who_adds_and_who_removes() {
    let mut scene = Scene::new();
    let cart = scene.create(OPERATOR, scene.custom("Cart", "main"));
    for _ in 0..5 {
        for (writer, rules) in [(OTHER_OPERATOR, json!(["a", "b"])), (OPERATOR, Value::Null)] {
            scene.wait(15);
            scene.patch(writer, &cart, json!({"spec": {"env": rules}}));
        }
    }
    assert_says(&scene.fires("field-fight", &cart, &WITH_REQUESTS).summary, &["removes it"]);
}

/// A Cart's status is written every half minute for five minutes of its deletion.
fn reporting(status: impl Fn(u64) -> Value) -> (Scene, Value) {
    let mut scene = Scene::new();
    let cart = scene.managed(scene.custom("Cart", "main"));
    scene.delete(PERSON, &cart);
    for round in 0..10 {
        scene.patch(OPERATOR, &cart, json!({"status": status(round)}));
        scene.wait(30);
    }
    (scene, cart)
}

#[test]
fn counts_of_work_are_progress_and_counts_of_time_are_not() {
    let stalls = |(scene, cart): (Scene, Value)| scene.case(Full).verdict(&cart).finalizers[0].stalled;
    assert!(!stalls(reporting(|it| json!({"message": format!("{} items remaining", 90 - it)}))));
    assert!(!stalls(reporting(|it| json!({"progress": {"items": it}}))));
    assert!(stalls(reporting(|it| json!({"message": format!("{} seconds left", 90 - it)}))));
    assert!(stalls(reporting(|_| json!({"message": "90 items remaining"}))));
}

#[test]
fn a_stock_timeout_is_a_failure_and_no_wait() {
    let (scene, cart) =
        reporting(|_| json!({"error": "failed to delete: timed out waiting for the condition"}));
    assert_says(&scene.fires("stalled-finalizer", &cart, &WITH_STATES).next.join("\n"), &["mend what"]);
}

#[test]
fn cleanup_skipped_tells_of_a_handler_that_gave_up_for_lack_of_its_secret() {
    for (message, fires) in
        [(r#"secret "login" not found, skipping"#, true), ("bucket not found, skipping", false)]
    {
        let mut scene = Scene::new();
        let secret = scene.create(PERSON, scene.ns.secret("login", ""));
        let cart = scene.managed(scene.custom("Cart", "main"));
        scene.delete(OTHER_PERSON, &secret);
        scene.delete(PERSON, &cart);
        scene.wait(1);
        scene.create(OPERATOR, scene.ns.event(&cart, "Cleanup", message));
        scene.set_finalizers(OPERATOR, &cart, &[]);
        scene.wait(A_WHILE);
        match fires {
            true => assert_names(&scene.fires("cleanup-skipped", &cart, &[Full, WatchAlone]), &[&secret]),
            false => scene.is_quiet(),
        }
    }
}

#[test]
fn prerequisite_deleted_spares_the_source_of_a_finished_snapshot() {
    let mut scene = Scene::new();
    let claim = scene.create(PERSON, scene.ns.claim("data"));
    let taken =
        json!({"spec": {"source": {"persistentVolumeClaimName": "data"}}, "status": {"readyToUse": true}});
    let snapshot = scene.managed(scene.custom("Snapshot", "nightly").with(taken));
    scene.delete(OTHER_PERSON, &claim);
    scene.delete(PERSON, &snapshot);
    scene.wait(A_WHILE);
    scene.never_fires("prerequisite-deleted");
}

#[test]
fn finalizer_forced_spares_a_move_of_what_is_paused() {
    for (is_paused, delay, fires) in [(true, 0, false), (true, 30, true), (false, 0, true)] {
        let mut scene = Scene::new();
        let cart = scene.managed(scene.custom("Cart", "main").with(json!({"spec": {"paused": is_paused}})));
        scene.delete(PERSON, &cart);
        scene.wait(delay);
        scene.set_finalizers(PERSON, &cart, &[]);
        assert_eq!(scene.case(Full).faults().iter().any(|it| it.rule == "finalizer-forced"), fires);
    }
}

#[test]
fn a_lost_reference_is_the_cause_unless_the_handler_gives_another_reason() {
    for (error, rule) in [
        ("Failed to delete cart", "prerequisite-deleted"),
        ("Failed to delete: throttled", "stalled-finalizer"),
    ] {
        let mut scene = Scene::new();
        let till = scene.create(PERSON, scene.custom("Till", "front"));
        let cart = scene.managed(scene.custom("Cart", "main").with(json!({"spec": {"tillName": "front"}})));
        scene.delete(OTHER_PERSON, &till);
        scene.delete(PERSON, &cart);
        scene.patch(OPERATOR, &cart, json!({"status": {"error": error}}));
        scene.wait(A_WHILE);
        assert_eq!(scene.case(Full).verdict(&cart).cause.unwrap().rule, rule);
    }
}
