//! Logs that lack the true request, and distributions whose own parts look different.

use kinquest_model::answer::{Confidence, Via};
use kinquest_model::question::DiffQuestion;
use kinquest_model::{Answers, Record, Source};
use kinquest_testkit::Object;
use kinquest_testkit::objects::{Namespace, object};
use serde_json::{Value, json};

use crate::evidence::*;
use crate::scene::*;

/// The last request reached an API server whose log is missing.
fn unlogged(scene: &mut Scene) {
    assert!(matches!(scene.records.pop(), Some(Record::Request(_))));
}

fn authors(case: &Case, object: &Value) -> Vec<Option<String>> {
    let changes =
        case.diff(&DiffQuestion { uid: Some(object.uid().into()), ..Default::default() }).unwrap().changes;
    changes.into_iter().map(|change| change.actor.map(|actor| actor.user)).collect()
}

#[test]
fn a_repeat_a_dry_run_or_a_confirmation_in_the_stamps_second_is_not_the_deleter() {
    type Decoy = fn(&mut Scene, &Value);
    let after: [(u64, Decoy); 2] = [
        (300, |scene, pod| scene.delete("latecomer", pod)),
        (0, |scene, pod| scene.delete_with_grace(KUBELET, pod, 0)),
    ];
    for (millis, decoy) in after {
        let mut scene = Scene::new();
        let pod = scene.create(PERSON, scene.pod("web", &[]));
        scene.now = scene.now.whole_second();
        scene.wait(10);
        scene.log("rehearser", "delete", &pod, 200, |it| {
            it.request_body = Some((&json!({"dryRun": ["All"]})).into())
        });
        scene.wait_millis(600);
        scene.delete(PERSON, &pod);
        assert_eq!(scene.case(Metadata).deleter(&pod).as_deref(), Some(PERSON));
        unlogged(&mut scene);
        scene.wait_millis(millis);
        decoy(&mut scene, &pod);
        for evidence in [Full, Metadata] {
            assert_eq!(scene.case(evidence).deleter(&pod), None, "{evidence:?}");
        }
    }
}

#[test]
fn a_field_selector_is_held_against_the_object_as_it_was_then() {
    let mut scene = Scene::new();
    let pod = scene.create(PERSON, scene.pod("web", &[]));
    scene.wait(10);
    scene.log("sweeper", "deletecollection", &pod, 200, |request| {
        request.key.name.clear();
        request.uri = format!("{}?fieldSelector=status.phase%3DSucceeded", pod.collection_path());
    });
    scene.delete(PERSON, &pod);
    unlogged(&mut scene);
    scene.wait(2);
    scene.patch(KUBELET, &pod, json!({"status": {"phase": "Succeeded"}}));
    assert_eq!(scene.case(Metadata).deleter(&pod), None);
}

#[test]
fn the_leases_show_that_an_api_servers_log_is_missing() {
    let mut scene = Scene::new();
    let lease = |name| {
        Namespace::named("kube-system")
            .lease(name)
            .with_label("apiserver.kubernetes.io/identity", "kube-apiserver")
    };
    for name in ["apiserver-here", "apiserver-there"] {
        scene.create("system:apiserver", lease(name).with(json!({"spec": {"renewTime": scene.now}})));
    }
    unlogged(&mut scene);
    let held = scene.create(PERSON, scene.ns.config_map("held").with_finalizers(&[FINALIZER]));
    let plain = scene.create(PERSON, scene.ns.config_map("plain"));
    scene.wait(5);
    [&held, &plain].into_iter().for_each(|config| scene.delete(PERSON, config));
    scene.wait(5);
    let case = scene.case(Full);
    let deletion = case.verdict(&held).deletion.unwrap();
    assert_eq!((deletion.actor, deletion.candidates[0].actor.user.as_str()), (None, PERSON));
    assert_says(&deletion.basis, &["apiserver-there"]);
    // Only one request can be told that it removed an object.
    assert_eq!(case.verdict(&plain).deletion.unwrap().confidence, Confidence::Proven);
}

#[test]
fn an_edit_is_not_credited_with_the_status_writes_that_a_policy_leaves_out() {
    let mut scene = Scene::new();
    let deployment = scene.create(PERSON, scene.ns.deployment("web", 1));
    for (replicas, by) in [(2, OTHER_PERSON), (3, PERSON)] {
        scene.patch(by, &deployment, json!({"spec": {"replicas": replicas}}));
        scene.patch("controller", &deployment, json!({"status": {"replicas": replicas}}));
        unlogged(&mut scene);
    }
    let expected =
        [Some(PERSON), Some(OTHER_PERSON), None, Some(PERSON), None].map(|it| it.map(str::to_owned));
    assert_eq!(authors(&scene.case(Metadata), &deployment), expected);
}

#[test]
fn a_name_that_an_apply_makes_again_is_another_life() {
    let mut scene = Scene::new();
    let first = scene.create(PERSON, scene.ns.config_map("settings"));
    scene.delete(OTHER_PERSON, &first);
    scene.create(PERSON, scene.ns.config_map("settings"));
    scene.amend(|request| request.verb = "patch".into());
    scene.wait(5);
    let verdict = scene.case(MetadataAlone).why(&by_name(&first)).unwrap();
    assert_eq!((verdict.deletion, verdict.created_by.unwrap().user.as_str()), (None, PERSON));
}

#[test]
fn the_garbage_collector_is_known_by_its_account_and_an_add_on_is_not_taken_for_kubernetes() {
    for (by, agent, via) in [
        (COLLECTOR, "k3s/v1.33.1+k3s1 (linux/amd64) kubernetes/99d9153", Via::GarbageCollection),
        (COLLECTOR, "kubelite/v1.32.3", Via::GarbageCollection),
        (COLLECTOR, "kubectl/v1.34.0", Via::Delete),
    ] {
        let mut scene = Scene::new();
        let config = scene.create(PERSON, scene.ns.config_map("child"));
        scene.delete(by, &config);
        scene.amend(|request| request.user_agent = agent.into());
        assert_eq!(scene.case(Full).verdict(&config).deletion.unwrap().via, via, "{agent}");
    }
    // The witness sees no user agent, and Kubernetes' own parts never force a finalizer.
    let mut scene = Scene::new();
    let cart = scene.managed(scene.custom("Cart", "main"));
    scene.patch(OPERATOR, &cart, json!({"status": {"ready": true}}));
    scene.delete(PERSON, &cart);
    scene.wait(A_WHILE);
    scene.set_finalizers("system:serviceaccount:kube-system:janitor", &cart, &[]);
    scene.amend(|request| request.user_agent.clear());
    scene.fires("finalizer-forced", &cart, &[Full]);
}

#[test]
fn whoever_deletes_a_project_is_its_namespaces_deleter() {
    let mut scene = Scene::new();
    let namespace = scene.ns.itself();
    let asked = scene.now;
    scene.wait_millis(20);
    scene.delete("system:serviceaccount:openshift-apiserver:openshift-apiserver-sa", &namespace);
    let deleter = |scene: &Scene| {
        scene.case(Metadata).why(&by_name(&namespace)).unwrap().deletion.unwrap().actor.map(|it| it.user)
    };
    assert_eq!(deleter(&scene), None);
    scene.log(PERSON, "delete", &object("project.openshift.io/v1", "Project", "shop"), 200, |request| {
        request.received = asked
    });
    assert_eq!(deleter(&scene).as_deref(), Some(PERSON));
}

#[test]
fn an_address_names_no_pod_that_has_finished_or_shares_its_nodes() {
    for (phase, host_network, is_named) in
        [("Running", false, true), ("Succeeded", false, false), ("Running", true, false)]
    {
        let mut scene = Scene::new();
        let pod = json!({"spec": {"serviceAccountName": "manager", "hostNetwork": host_network}, "status": {"phase": phase, "podIP": "192.0.2.1"}});
        scene.create(PERSON, Namespace::named("operators").pod("setup").with(pod));
        let config = scene.create(PERSON, scene.ns.config_map("settings"));
        scene.delete(OPERATOR, &config);
        let actor = scene.case(Full).verdict(&config).deletion.unwrap().actor.unwrap();
        assert_eq!(actor.pod.is_some(), is_named, "{phase} {host_network}");
    }
}

#[test]
fn a_log_that_begins_within_the_stamps_second_proves_nothing() {
    let mut scene = Scene::new();
    let held = scene.create(PERSON, scene.ns.config_map("held").with_finalizers(&[FINALIZER]));
    scene.wait(5);
    scene.delete(PERSON, &held);
    let start = scene.now;
    scene.delete("latecomer", &held);
    scene.wait(5);
    let mut records = scene.records(AuditAlone);
    records.retain_mut(|record| match record {
        Record::Coverage(it) if it.source == Source::Audit => {
            it.time = it.time.max(start);
            true
        }
        other => other.time() >= start,
    });
    let deletion = Case::of([records]).verdict(&held).deletion.unwrap();
    assert_eq!(deletion.confidence, Confidence::Correlated);
    assert_says(&deletion.basis, &["may lack the request that came first"]);
}

#[test]
fn of_two_deletes_at_once_the_one_received_first_need_not_be_the_deleter() {
    let mut scene = Scene::new();
    let held = scene.create(PERSON, scene.ns.config_map("held").with_finalizers(&[FINALIZER]));
    scene.wait(5);
    scene.delete(PERSON, &held);
    scene.delete(OTHER_PERSON, &held);
    scene.amend(|slow| slow.received = slow.received.shifted(-25_000));
    scene.create(PERSON, scene.ns.config_map("held"));
    scene.wait(5);
    let deletion = scene.case(MetadataAlone).why(&by_name(&held)).unwrap().deletion.unwrap();
    assert_eq!((deletion.actor, deletion.candidates.len()), (None, 2));
}

#[test]
fn an_apply_that_made_an_object_unwatched_is_the_author_of_its_first_state() {
    let mut scene = Scene::new();
    let mut made = Value::Null;
    scene.unseen_by(&[Source::Watch], |scene| {
        made = scene.create(PERSON, scene.ns.config_map("applied"));
        scene.amend(|it| it.verb = "patch".into());
        scene.log(OTHER_PERSON, "patch", &made, 200, |idle| idle.response_body = Some((&made).into()));
    });
    scene.wait(5);
    assert_eq!(authors(&scene.case(AuditAlone), &made), [Some(PERSON.to_owned())]);
}
