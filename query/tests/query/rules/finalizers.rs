//! Finalizers that come off at the wrong hand or the wrong time.

use kinquest_testkit::Object;
use serde_json::{Value, json};

use crate::evidence::*;
use crate::scene::*;

#[test]
fn finalizer_forced_says_what_may_have_leaked() {
    let mut scene = Scene::new();
    let service = scene.create(PERSON, scene.ns.object("v1", "Service", "edge"));
    scene.wait(3);
    scene.set_finalizers(OPERATOR, &service, &["service.k8s.aws/resources"]);
    scene.wait(3);
    scene.delete(PERSON, &service);
    scene.wait(10);
    scene.set_finalizers(OTHER_PERSON, &service, &[]);
    assert_says(
        &scene.fires("finalizer-forced", &service, &WITH_REQUESTS).summary,
        &[OTHER_PERSON, "operators:manager", "security groups"],
    );
}

fn from_a_manifest(remover: &str) -> (Scene, Value) {
    let mut scene = Scene::new();
    let cart = scene.create(PERSON, scene.custom("Cart", "main").with_finalizers(&[FINALIZER]));
    scene.patch(OPERATOR, &cart, json!({"status": {"ready": true}}));
    scene.wait(10);
    scene.delete(PERSON, &cart);
    scene.wait(10);
    scene.set_finalizers(remover, &cart, &[]);
    (scene, cart)
}

#[test]
fn a_finalizer_from_a_manifest_belongs_to_the_controller_that_writes_the_status() {
    from_a_manifest(OPERATOR).0.is_quiet();
    let (scene, cart) = from_a_manifest(PERSON);
    assert_names(&scene.fires("finalizer-forced", &cart, &WITH_REQUESTS), &[&cart]);
}

#[test]
fn finalizer_flapping_names_both_sides() {
    let mut scene = Scene::new();
    let cart = scene.create(PERSON, scene.custom("Cart", "main"));
    for _ in 0..5 {
        scene.set_finalizers(OPERATOR, &cart, &[FINALIZER]);
        scene.wait(5);
        scene.set_finalizers(OTHER_OPERATOR, &cart, &[]);
        scene.wait(5);
    }
    assert_says(
        &scene.fires("finalizer-flapping", &cart, &WITH_STATES).summary,
        &["manager adds it", "helper removes it"],
    );
}

#[test]
fn finalizer_flapping_spares_a_rename() {
    let mut scene = Scene::new();
    let cart = scene.managed(scene.custom("Cart", "main"));
    scene.set_finalizers(OPERATOR, &cart, &["example.com/renamed"]);
    scene.wait(A_WHILE);
    scene.is_quiet();
}

#[test]
fn cleanup_skipped_sees_a_finalizer_taken_off_before_the_delete() {
    let mut scene = Scene::new();
    let cart = scene.managed(scene.custom("Cart", "main"));
    scene.set_finalizers(OTHER_PERSON, &cart, &[]);
    scene.wait(3);
    scene.delete(PERSON, &cart);
    assert_says(
        &scene.fires("cleanup-skipped", &cart, &WITH_REQUESTS).summary,
        &[OTHER_PERSON, "never cleaned up"],
    );
}

#[test]
fn cleanup_skipped_sees_what_a_paused_or_failing_handler_left_behind() {
    for (is_paused, has_failed) in [(true, false), (false, true), (false, false)] {
        let mut scene = Scene::new();
        let config = scene.create(OPERATOR, scene.ns.config_map("prices"));
        let inventory = json!({"inventory": {"entries": [{"id": "shop_prices__ConfigMap"}]}});
        let bundle = scene.managed(
            scene.custom("Bundle", "main").with(json!({"spec": {"suspend": is_paused}, "status": inventory})),
        );
        scene.delete(PERSON, &bundle);
        if has_failed {
            scene.create(OPERATOR, scene.ns.event(&bundle, "PruneFailed", "unable to prune"));
        }
        scene.set_finalizers(OPERATOR, &bundle, &[]);
        scene.wait(A_WHILE);
        match is_paused || has_failed {
            true => assert_names(&scene.fires("cleanup-skipped", &bundle, &WITH_STATES), &[&config]),
            false => scene.is_quiet(),
        }
    }
}
