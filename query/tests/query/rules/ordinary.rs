//! Ordinary life that looks like a fault.

use kinquest_testkit::Object;
use serde_json::json;

use crate::evidence::*;
use crate::scene::*;

#[test]
fn a_pipeline_or_a_test_that_reuses_a_name() {
    let pipeline = "system:serviceaccount:ci:pipeline";
    for (agent, manager) in
        [("kubectl/v1.34.0", "kubectl-create"), ("suite.test/v0.0.0 kubernetes/$Format", "suite.test")]
    {
        let mut scene = Scene::new();
        for _ in 0..6 {
            let config = scene
                .ns
                .config_map("smoke")
                .with(json!({"metadata": {"managedFields": [{"manager": manager}]}}));
            let config = scene.create(pipeline, config);
            scene.amend(|request| request.user_agent = agent.into());
            scene.wait(2);
            scene.delete(pipeline, &config);
            scene.amend(|request| request.user_agent = agent.into());
            scene.wait(2);
        }
        scene.wait(A_WHILE);
        scene.is_quiet();
    }
}

#[test]
fn a_slow_cleanup_that_reaches_new_steps_but_not_one_that_only_counts_its_tries() {
    for is_moving in [true, false] {
        let mut scene = Scene::new();
        let database = scene.managed(scene.custom("Database", "orders"));
        scene.delete(PERSON, &database);
        for step in 1..=6 {
            let message =
                if is_moving { format!("step {step} of 6") } else { format!("still deleting after {step}m") };
            scene.patch(OPERATOR, &database, json!({"status": {"phase": "Deleting", "message": message}}));
            scene.wait_with(OPERATOR, 60);
        }
        for evidence in WITH_STATES {
            let verdict = scene.case(evidence).verdict(&database);
            assert_eq!(
                (verdict.finalizers[0].stalled, verdict.progress.is_some()),
                (!is_moving, is_moving),
                "{evidence:?}"
            );
        }
    }
}

#[test]
fn a_finalizer_that_waits_for_the_pods_of_a_workload_that_it_deleted() {
    let mut scene = Scene::new();
    let queue = scene.managed(scene.custom("Queue", "mail"));
    let set = scene.create(OPERATOR, scene.ns.object("apps/v1", "StatefulSet", "brokers").owned_by(&queue));
    let pod = scene.create(OPERATOR, scene.pod("brokers-0", &[]).owned_by(&set));
    scene.wait(5);
    scene.delete(PERSON, &queue);
    scene.delete(OPERATOR, &set);
    scene.delete_with_grace(COLLECTOR, &pod, 600);
    scene.wait_with(OPERATOR, A_WHILE);
    WITH_STATES
        .into_iter()
        .for_each(|evidence| assert_eq!(scene.case(evidence).faults(), [], "{evidence:?}"));
}

#[test]
fn a_drain_that_was_given_up_but_not_one_that_goes_on() {
    let mut scene = Scene::new();
    let pod = scene.create(PERSON, scene.pod("web", &[]));
    for _ in 0..30 {
        scene.wait(5);
        scene.refuse(PERSON, "evict", &pod, 429, "The disruption budget web needs 1 healthy pods");
    }
    scene.fires("cleanup-refused", &pod, &WITH_REQUESTS);
    scene.wait(A_WHILE);
    scene.is_quiet();
}

#[test]
fn a_finalizer_that_follows_the_objects_use() {
    let mut scene = Scene::new();
    let profile = scene.create(PERSON, scene.custom("Profile", "public"));
    for round in 0..5 {
        let router =
            scene.custom("Router", &format!("edge-{round}")).with(json!({"spec": {"profileName": "public"}}));
        let router = scene.create(PERSON, router);
        scene.set_finalizers(OPERATOR, &profile, &[FINALIZER]);
        scene.wait(2);
        scene.delete(PERSON, &router);
        scene.set_finalizers(OPERATOR, &profile, &[]);
        scene.wait(2);
    }
    scene.is_quiet();
}

#[test]
fn a_child_that_lost_the_race_with_its_owners_deletion() {
    let mut scene = Scene::new();
    let shop = scene.create(PERSON, scene.custom("Shop", "main"));
    scene.wait(5);
    scene.delete(PERSON, &shop);
    let late = scene.create(OPERATOR, scene.ns.config_map("late").owned_by(&shop));
    scene.delete(COLLECTOR, &late);
    scene.wait(A_WHILE);
    scene.is_quiet();
}

#[test]
fn a_member_that_its_owners_policy_retains() {
    let mut scene = Scene::new();
    let shops = [("kept", "Retain"), ("cache", "Delete")].map(|(name, policy)| {
        scene.create(PERSON, scene.custom("Shop", name).with(json!({"spec": {"retentionPolicy": policy}})))
    });
    scene.create(OPERATOR, scene.ns.claim("data-kept").with_label("example.com/shop", "kept"));
    scene.create(
        OPERATOR,
        scene.ns.claim("data-cache").with_label("example.com/shop", "cache").owned_by(&shops[1]),
    );
    scene.wait(10);
    scene.delete(PERSON, &shops[0]);
    scene.wait(A_WHILE);
    scene.is_quiet();
}

#[test]
fn a_snapshot_that_cannot_show_that_a_prerequisite_ever_existed() {
    let mut scene = Scene::new();
    let cart = scene
        .managed(scene.custom("Cart", "main").with(json!({"spec": {"secretRef": {"name": "never-made"}}})));
    scene.delete(PERSON, &cart);
    scene.wait(A_WHILE);
    scene.never_fires("prerequisite-deleted");
}
