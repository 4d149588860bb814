//! Something went that was still needed.

use kinquest_model::Source;
use kinquest_testkit::Object;
use kinquest_testkit::objects::Namespace;
use serde_json::{Value, json};

use crate::evidence::*;
use crate::scene::*;

fn cart_and_its_secret() -> (Scene, Value, Value) {
    let mut scene = Scene::new();
    let secret = scene.create(PERSON, scene.ns.secret("login", ""));
    let cart = scene
        .managed(scene.custom("Cart", "main").with(json!({"spec": {"credentialsRef": {"name": "login"}}})));
    scene.delete(OTHER_PERSON, &secret);
    scene.delete(PERSON, &cart);
    (scene, cart, secret)
}

#[test]
fn prerequisite_deleted_says_when_and_by_whom() {
    let (mut scene, cart, secret) = cart_and_its_secret();
    scene.wait(A_WHILE);
    let finding = scene.fires("prerequisite-deleted", &cart, &WITH_STATES);
    assert_names(&finding, &[&cart, &secret]);
    assert_says(&finding.summary, &[OTHER_PERSON, "spec.credentialsRef"]);
}

#[test]
fn prerequisite_deleted_spares_cleanup_that_completed() {
    let (mut scene, cart, _) = cart_and_its_secret();
    scene.wait(5);
    scene.set_finalizers(OPERATOR, &cart, &[]);
    scene.wait(A_WHILE);
    scene.is_quiet();
}

fn shop_and_its_secret() -> (Scene, Value, Value) {
    let mut scene = Scene::new();
    let shop = scene.managed(scene.custom("Shop", "main"));
    let secret =
        scene.create(OPERATOR, scene.ns.secret("login", "").with_finalizers(&[FINALIZER]).owned_by(&shop));
    scene.wait(10);
    (scene, shop, secret)
}

#[test]
fn deleted_while_wanted_fires_for_a_stuck_child_of_a_live_owner() {
    let (mut scene, shop, secret) = shop_and_its_secret();
    scene.delete(OTHER_OPERATOR, &secret);
    scene.wait(A_WHILE);
    assert_names(&scene.fires("deleted-while-wanted", &shop, &WITH_STATES), &[&secret, &shop]);
}

#[test]
fn deleted_while_wanted_spares_a_replacement_and_a_scale_down() {
    let (mut scene, shop, secret) = shop_and_its_secret();
    scene.delete(OPERATOR, &secret);
    scene.set_finalizers(OPERATOR, &secret, &[]);
    let secret =
        scene.create(OPERATOR, scene.ns.secret("login", "").with_finalizers(&[FINALIZER]).owned_by(&shop));
    scene.wait(A_WHILE);
    scene.is_quiet();
    scene.patch(PERSON, &shop, json!({"spec": {"size": 0}}));
    scene.delete(OPERATOR, &secret);
    scene.wait(A_WHILE);
    let findings = scene.case(Full).faults();
    assert!(findings.iter().all(|finding| finding.rule != "deleted-while-wanted"), "{findings:#?}");
}

fn pod_without_its_claim() -> (Scene, Value, Value) {
    let mut scene = Scene::new();
    let claim = scene.create(OPERATOR, scene.ns.claim("data"));
    scene.wait(10);
    scene.delete(PERSON, &claim);
    let pending = json!({"spec": {"nodeName": null}, "status": {"phase": "Pending"}});
    let pod = scene.create(OPERATOR, scene.pod("db", &["data"]).with(pending));
    (scene, pod, claim)
}

#[test]
fn never_replaced_outlasts_the_teardown_of_its_evidence() {
    let (mut scene, pod, claim) = pod_without_its_claim();
    scene.wait(A_WHILE);
    assert_names(&scene.fires("never-replaced", &pod, &WITH_STATES), &[&claim, &pod]);
    scene.delete(PERSON, &pod);
    assert_eq!(scene.fires("never-replaced", &claim, &WITH_STATES).ended_by.unwrap(), "Pod/db was deleted");
}

#[test]
fn never_replaced_spares_a_consumer_that_goes_too() {
    let (mut scene, pod, _) = pod_without_its_claim();
    scene.wait(5);
    scene.delete(PERSON, &pod);
    scene.wait(A_WHILE);
    scene.is_quiet();
}

#[test]
fn never_replaced_concludes_nothing_from_a_gap() {
    let (mut scene, pod, _) = pod_without_its_claim();
    scene.unseen_by(&[Source::Watch, Source::Audit], |scene| scene.wait(A_WHILE));
    scene.delete(PERSON, &pod);
    scene.is_quiet();
}

#[test]
fn invalid_owner_reference_names_the_flaw_and_the_writer() {
    let mut scene = Scene::new();
    let dead = scene.create(PERSON, scene.custom("Shop", "dead"));
    let alive = scene.create(PERSON, scene.custom("Shop", "alive"));
    let foreign = scene.create(PERSON, Namespace::named("other").config_map("foreign"));
    scene.delete(PERSON, &dead);
    scene.wait(30);
    let flaws = [
        (dead, "dead when written"),
        (foreign, "crosses namespaces"),
        (alive.with(json!({"kind": "Cart"})), "has the UID of Shop/alive"),
    ];
    for (owner, flaw) in flaws {
        let child = scene.create(
            OTHER_OPERATOR,
            scene.ns.config_map(&format!("child-of-{}", owner.name())).owned_by(&owner),
        );
        scene.delete(COLLECTOR, &child);
        assert_says(
            &scene.fires("invalid-owner-reference", &child, &WITH_STATES).summary,
            &[flaw, "operators:helper"],
        );
    }
}

#[test]
fn invalid_owner_reference_spares_an_ordinary_cascade() {
    let mut scene = Scene::new();
    let shop = scene.create(PERSON, scene.custom("Shop", "main"));
    let child = scene.create(OPERATOR, scene.ns.config_map("child").owned_by(&shop));
    scene.delete(PERSON, &shop);
    scene.delete(COLLECTOR, &child);
    scene.wait(A_WHILE);
    scene.is_quiet();
}

const SYNC_TOOL: &str = "system:serviceaccount:argocd:argocd-application-controller";

#[test]
fn pruned_by_sync_tool_fires_for_anothers_object_and_for_a_claim() {
    let mut scene = Scene::new();
    let child =
        scene.create(OPERATOR, scene.ns.config_map("child").with_label("app.kubernetes.io/instance", "app"));
    let claim = scene.create(SYNC_TOOL, scene.ns.claim("data"));
    scene.wait(10);
    scene.delete(SYNC_TOOL, &child);
    scene.delete(SYNC_TOOL, &claim);
    assert_says(
        &scene.fires("pruned-by-sync-tool", &child, &WITH_REQUESTS).summary,
        &["Argo CD", "created by operators:manager"],
    );
    assert_says(&scene.fires("pruned-by-sync-tool", &claim, &WITH_REQUESTS).summary, &["held no data"]);
}

#[test]
fn pruned_by_sync_tool_spares_what_the_tool_applied() {
    let mut scene = Scene::new();
    let config = scene.create(SYNC_TOOL, scene.ns.config_map("old"));
    scene.wait(10);
    scene.delete(SYNC_TOOL, &config);
    scene.is_quiet();
}

/// A Shop is deleted and made again, and then the operator deletes the new one's Secret.
fn hit_the_new_life() -> (Scene, [Value; 3]) {
    let mut scene = Scene::new();
    let old = scene.create(PERSON, scene.custom("Shop", "main"));
    scene.wait(60);
    scene.delete(PERSON, &old);
    let new = scene.create(PERSON, scene.custom("Shop", "main"));
    let secret = scene.create(OPERATOR, scene.ns.secret("login", "").owned_by(&new));
    scene.wait(3);
    scene.delete(OPERATOR, &secret);
    (scene, [old, new, secret])
}

#[test]
fn stale_cleanup_names_both_lives_of_the_parent() {
    let (mut scene, [old, new, secret]) = hit_the_new_life();
    scene.wait(A_WHILE);
    assert_names(&scene.fires("stale-cleanup", &new, &WITH_STATES), &[&secret, &new, &old]);
}

#[test]
fn stale_cleanup_spares_a_deliberate_replacement() {
    let (mut scene, [_, new, _]) = hit_the_new_life();
    scene.create(OPERATOR, scene.ns.secret("login", "").owned_by(&new));
    scene.wait(A_WHILE);
    scene.is_quiet();
}
