//! Controllers that work against each other, or against a teardown.

use kinquest_testkit::Object;
use serde_json::{Value, json};

use crate::evidence::*;
use crate::scene::*;

fn rounds(count: u64, changes_spec: bool) -> (Scene, Value) {
    let mut scene = Scene::new();
    let shop = scene.create(PERSON, scene.custom("Shop", "main"));
    for round in 0..count {
        let config = scene.create(OPERATOR, scene.ns.config_map("listener").owned_by(&shop));
        scene.wait(5);
        scene.patch(
            PERSON,
            &shop,
            if changes_spec {
                json!({"spec": {"round": round}})
            } else {
                json!({"status": {"round": round}})
            },
        );
        scene.delete(OTHER_OPERATOR, &config);
    }
    scene.wait(A_WHILE);
    (scene, shop)
}

#[test]
fn delete_create_loop_names_both_sides() {
    let (scene, shop) = rounds(5, false);
    assert_says(
        &scene.fires("delete-create-loop", &shop, &WITH_STATES).summary,
        &["manager creates it", "helper deletes it"],
    );
}

#[test]
fn delete_create_loop_spares_two_rounds_and_rounds_that_follow_the_spec() {
    rounds(2, false).0.is_quiet();
    let (scene, _) = rounds(6, true);
    WITH_STATES.into_iter().for_each(|evidence| assert_eq!(scene.case(evidence).faults(), []));
}

/// In the teardown of a Shop, the operator deletes a labelled object.
fn teardown(object: impl Fn(&Scene) -> Value) -> (Scene, Value, Value) {
    let mut scene = Scene::new();
    let shop = scene.managed(scene.custom("Shop", "main"));
    let wanted = object(&scene).with_label("example.com/shop", "main");
    let first = scene.create(OPERATOR, wanted.clone());
    scene.wait(10);
    scene.delete(PERSON, &shop);
    scene.delete(OPERATOR, &first);
    scene.wait(2);
    (scene, shop, wanted)
}

#[test]
fn recreated_during_teardown_fires_for_what_outlives_its_ancestor() {
    let (mut scene, shop, wanted) = teardown(|scene| scene.ns.secret("tls", ""));
    let second = scene.create(OTHER_OPERATOR, wanted);
    scene.set_finalizers(OPERATOR, &shop, &[]);
    scene.wait(A_WHILE);
    let finding = scene.fires("recreated-during-teardown", &shop, &WITH_STATES);
    assert_names(&finding, &[&second, &shop]);
    assert_says(&finding.summary, &["operators:helper", "still there"]);
}

#[test]
fn recreated_during_teardown_spares_a_cleanup_job() {
    let (mut scene, shop, wanted) = teardown(|scene| scene.ns.object("batch/v1", "Job", "cleanup"));
    scene.create(OPERATOR, wanted);
    scene.set_finalizers(OPERATOR, &shop, &[]);
    scene.wait(A_WHILE);
    scene.is_quiet();
}

#[test]
fn recreated_during_teardown_spares_a_reinstall() {
    let (mut scene, shop, wanted) = teardown(|scene| scene.ns.secret("tls", ""));
    scene.set_finalizers(OPERATOR, &shop, &[]);
    scene.create(PERSON, scene.custom("Shop", "main"));
    scene.create(OPERATOR, wanted);
    scene.wait(A_WHILE);
    scene.is_quiet();
}

/// Two Shops with a claim each, of which the second Shop is deleted and its claim has no owner.
fn leaked_claim(is_peer_owned: bool) -> (Scene, Value, Value) {
    let mut scene = Scene::new();
    let [first, second] = ["first", "second"].map(|name| scene.create(PERSON, scene.custom("Shop", name)));
    let [peer, odd] = ["first", "second"]
        .map(|name| scene.ns.claim(&format!("data-{name}")).with_label("example.com/shop", name));
    scene.create(OPERATOR, if is_peer_owned { peer.owned_by(&first) } else { peer });
    let odd = scene.create(OTHER_OPERATOR, odd);
    scene.wait(10);
    scene.delete(PERSON, &second);
    scene.wait(A_WHILE);
    (scene, second, odd)
}

#[test]
fn missing_owner_reference_compares_with_a_peer() {
    let (scene, shop, claim) = leaked_claim(true);
    let finding = scene.fires("missing-owner-reference", &shop, &WITH_STATES);
    assert_names(&finding, &[&claim, &shop]);
    assert_says(&finding.summary, &["data-first", "operators:helper"]);
}

#[test]
fn missing_owner_reference_spares_a_kind_that_never_has_one() {
    leaked_claim(false).0.is_quiet();
}

fn mutual(owns: bool) -> (Scene, Value, Value) {
    let mut scene = Scene::new();
    let left =
        scene.managed(scene.custom("Cart", "left").with(json!({"spec": {"cartRef": {"name": "right"}}})));
    let right =
        scene.managed(scene.custom("Cart", "right").with(json!({"spec": {"cartRef": {"name": "left"}}})));
    for (dependent, owner) in [(&left, &right), (&right, &left)].into_iter().filter(|_| owns) {
        scene.patch(OPERATOR, dependent, json!({}).owned_by(owner));
        scene.set_finalizers(PERSON, dependent, &["foregroundDeletion"]);
    }
    scene.delete(PERSON, &left);
    scene.delete(PERSON, &right);
    scene.wait(A_WHILE);
    (scene, left, right)
}

#[test]
fn wait_cycle_is_one_finding_for_all_its_members() {
    let (scene, left, right) = mutual(true);
    assert_names(
        &scene.fires("wait-cycle", &right, &[Full, WatchAlone, AuditAlone, Snapshot]),
        &[&left, &right],
    );
    assert_eq!(scene.case(Full).faults().iter().filter(|finding| finding.rule == "wait-cycle").count(), 1);
}

#[test]
fn wait_cycle_spares_mutual_references() {
    mutual(false).0.never_fires("wait-cycle");
}
