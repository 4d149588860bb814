//! Wait chains, followed to their leaves, and progress.

use kinquest_model::answer::{Confidence, Risk, Verdict};
use kinquest_testkit::Object;
use kinquest_testkit::objects::{crd, object};
use serde_json::json;

use crate::evidence::*;
use crate::scene::*;

fn chain(verdict: &Verdict) -> Vec<String> {
    let link = |it: &kinquest_model::answer::Blocker| {
        format!("{} > {}{}", it.waited_on_by.name, it.object.name, if it.leaf { "." } else { "" })
    };
    verdict.blockers.iter().map(link).collect()
}

#[test]
fn a_volume_waits_for_its_attachment_and_its_claims_pods() {
    let mut scene = Scene::new();
    let claim =
        scene.create(PERSON, scene.ns.claim("data").with_finalizers(&["kubernetes.io/pvc-protection"]));
    let bound = json!({"spec": {"claimRef": claim.reference().with(json!({"namespace": "shop"}))}});
    let finalizers = ["kubernetes.io/pv-protection", "external-attacher/disk-example-com"];
    let volume = scene
        .create(PERSON, object("v1", "PersistentVolume", "disk").with(bound).with_finalizers(&finalizers));
    let attached = json!({"spec": {"source": {"persistentVolumeName": "disk"}}});
    scene.create(PERSON, object("storage.k8s.io/v1", "VolumeAttachment", "attachment").with(attached));
    let pod = scene.create(PERSON, scene.pod("db", &["data"]));
    scene.create(PERSON, scene.pod("unscheduled", &["data"]).with(json!({"spec": {"nodeName": null}})));
    scene.delete(PERSON, &volume);
    assert_eq!(chain(&scene.case(Full).verdict(&volume)), ["disk > data.", "disk > attachment."]);
    scene.delete(PERSON, &claim);
    scene.delete(PERSON, &pod);
    for evidence in [Full, WatchAlone, AuditAlone, Snapshot] {
        let expected = ["disk > data", "data > db", "db > node-1.", "disk > attachment."];
        assert_eq!(chain(&scene.case(evidence).verdict(&volume)), expected, "{evidence:?}");
    }
}

#[test]
fn a_foreground_owner_waits_only_for_blocking_dependents() {
    let mut scene = Scene::new();
    let shop = scene.create(PERSON, scene.custom("Shop", "main").with_finalizers(&["foregroundDeletion"]));
    scene.create(OPERATOR, scene.ns.config_map("blocking").owned_by(&shop));
    scene.create(
        OPERATOR,
        scene.ns.config_map("loose").with(json!({"metadata": {"ownerReferences": [shop.reference()]}})),
    );
    assert!(scene.case(Full).verdict(&shop).blockers.is_empty());
    scene.delete(PERSON, &shop);
    assert_eq!(chain(&scene.case(Full).verdict(&shop)), ["main > blocking."]);
}

#[test]
fn a_namespace_waits_for_its_contents_and_a_crd_for_its_instances() {
    let mut scene = Scene::new();
    let definition =
        crd("example.com", "Cart").with_finalizers(&["customresourcecleanup.apiextensions.k8s.io"]);
    let definition = scene.create(PERSON, definition);
    let cart = scene.managed(scene.custom("Cart", "main"));
    scene.create(OPERATOR, scene.ns.event(&cart, "Failed", "Events hold nothing up"));
    let namespace = scene.current(&scene.ns.itself());
    scene.delete(PERSON, &namespace);
    scene.delete(PERSON, &definition);
    scene.delete_collection(NAMESPACE_CONTROLLER, "", &[&cart]);
    let case = scene.case(Full);
    assert_eq!(chain(&case.verdict(&namespace)), ["shop > main."]);
    assert_eq!(chain(&case.verdict(&definition)), ["carts.example.com > main."]);
}

#[test]
fn shrinking_contents_are_progress() {
    let mut scene = Scene::new();
    let shop = scene.managed(scene.custom("Shop", "main"));
    let children =
        ["a", "b", "c", "d"].map(|name| scene.create(OPERATOR, scene.ns.config_map(name).owned_by(&shop)));
    scene.wait(2);
    scene.delete(PERSON, &shop);
    for child in &children[..3] {
        scene.wait(90);
        scene.delete(OPERATOR, child);
    }
    let verdict = scene.case(Full).verdict(&shop);
    assert!(!verdict.finalizers[0].stalled && verdict.findings.is_empty());
    assert_says(&verdict.progress.unwrap(), &["3 objects went"]);
    scene.wait(A_WHILE);
    assert!(scene.case(Full).verdict(&shop).finalizers[0].stalled);
}

#[test]
fn an_operators_finalizer_does_not_wait_for_a_child_that_it_leaves_to_the_garbage_collector() {
    let mut scene = Scene::new();
    let parent = scene.managed(scene.ns.config_map("parent"));
    scene.create(OPERATOR, scene.ns.config_map("child").owned_by(&parent));
    scene.delete(PERSON, &parent);
    scene.wait(A_WHILE);
    for evidence in [Full, Metadata, WatchAlone, AuditAlone, Snapshot] {
        let verdict = scene.case(evidence).verdict(&parent);
        let said: Vec<_> =
            verdict.findings.iter().flat_map(|it| it.next.iter().chain([&it.summary])).collect();
        assert!(
            verdict.blockers.is_empty() && !said.is_empty() && said.iter().all(|it| !it.contains("child")),
            "{said:?}"
        );
    }
}

#[test]
fn it_waits_for_what_it_names_and_for_what_it_cleared_in_another_deletion() {
    let mut scene = Scene::new();
    let shops = ["first", "second"].map(|name| scene.managed(scene.custom("Shop", name)));
    let claims =
        [0, 1].map(|n| scene.create(OPERATOR, scene.ns.claim(&format!("data-{n}")).owned_by(&shops[n])));
    scene.create(OPERATOR, scene.ns.config_map("settings").owned_by(&shops[1]));
    scene.create(PERSON, scene.custom("Order", "order-7"));
    scene.wait(3);
    scene.delete(PERSON, &shops[0]);
    scene.delete(OPERATOR, &claims[0]);
    scene.wait(1);
    scene.set_finalizers(OPERATOR, &shops[0], &[]);
    scene.delete(PERSON, &shops[1]);
    let waiting = scene
        .ns
        .event(&shops[1], "Draining", "waiting for Order order-7 to ship")
        .with(json!({"type": "Normal"}));
    scene.create(OPERATOR, waiting);
    assert_eq!(chain(&scene.case(Metadata).verdict(&shops[1])), ["second > order-7.", "second > data-1."]);
}

#[test]
fn referrers_are_inferred_blockers_unless_the_catalogue_says_what_it_waits_for() {
    let mut scene = Scene::new();
    let class = scene.managed(scene.custom("MachineClass", "linux"));
    scene.create(
        PERSON,
        scene.custom("Pool", "general").with(json!({"spec": {"machineClassRef": {"name": "linux"}}})),
    );
    scene.create(PERSON, scene.custom("Machine", "one").with(json!({"spec": {"machineClass": "linux"}})));
    scene.delete(PERSON, &class);
    scene.wait_with(OPERATOR, A_WHILE);
    let verdict = scene.case(Full).verdict(&class);
    assert_eq!(chain(&verdict), ["linux > general.", "linux > one."]);
    assert!(verdict.blockers.iter().all(|it| it.confidence == Some(Confidence::Inferred)));
    assert!(verdict.findings.iter().flat_map(|it| &it.steps).all(|it| it.risk != Risk::Loss));
    scene.never_fires("idle-handler");

    let entry = "{name: example.com/cleanup, handler: it, waitsFor: machines, leaks: some, waitsOn: [{by: referrer, kind: Machine}]}";
    let verdict = scene.case(Full).knowing(&format!("finalizers: [{entry}]")).verdict(&class);
    assert_eq!(
        (chain(&verdict), verdict.blockers[0].confidence),
        (vec!["linux > one.".to_owned()], Some(Confidence::Correlated))
    );
}

#[test]
fn a_machine_waits_for_the_pod_that_its_handler_cannot_evict_from_its_node() {
    let mut scene = Scene::new();
    let [held, _] = ["held", "other"].map(|name| scene.create(PERSON, scene.pod(name, &[])));
    let machine = scene.managed(
        scene
            .custom("Machine", "one")
            .with(json!({"status": {"nodeRef": {"kind": "Node", "name": "node-1"}}})),
    );
    scene.delete(PERSON, &machine);
    scene.refuse(OPERATOR, "evict", &held, 429, "The disruption budget web needs 1 healthy pods");
    assert_eq!(chain(&scene.case(Metadata).verdict(&machine)), ["one > held."]);
}
