//! What set a deletion off. Nearness in time or in a name is never enough.

use kinquest_model::answer::Deletion;
use kinquest_testkit::Object;
use kinquest_testkit::objects::{Namespace, object};
use serde_json::{Value, json};

use crate::evidence::*;
use crate::scene::*;

const ARGO: &str = "system:serviceaccount:argocd:argocd-application-controller";
const FLUX: &str = "system:serviceaccount:flux-system:kustomize-controller";
const SETS: &str = "system:serviceaccount:kube-system:statefulset-controller";

fn deletion(scene: &Scene, object: &Value) -> Deletion {
    scene.case(Metadata).verdict(object).deletion.unwrap()
}

#[test]
fn a_label_value_alone_makes_no_origin() {
    let mut scene = Scene::new();
    let claim =
        scene.create(PERSON, scene.ns.claim("staging").with_finalizers(&["kubernetes.io/pvc-protection"]));
    let report = scene.create(OPERATOR, scene.ns.config_map("report").with_label("environment", "staging"));
    scene.delete(PERSON, &claim);
    scene.wait(3);
    scene.delete(OPERATOR, &report);
    assert_eq!(deletion(&scene, &report).origin.object.name, "report");
}

#[test]
fn a_scale_down_explains_only_the_pod_that_it_left_no_place_for() {
    let mut scene = Scene::new();
    let set = scene.create(
        PERSON,
        scene.ns.object("apps/v1", "StatefulSet", "db").with(json!({"spec": {"replicas": 3}})),
    );
    let pods = ["db-0", "db-1", "db-2"].map(|name| scene.create(SETS, scene.pod(name, &[]).owned_by(&set)));
    scene.wait(10);
    scene.patch(OTHER_PERSON, &set, json!({"spec": {"replicas": 2}}));
    scene.delete(SETS, &pods[2]);
    scene.wait(5);
    scene.patch(KUBELET, &pods[0], json!({"status": {"phase": "Failed", "reason": "Evicted"}}));
    pods[..2].iter().for_each(|pod| scene.delete(SETS, pod));
    let [failed, unexplained, scaled] = pods.map(|pod| deletion(&scene, &pod).trigger.unwrap());
    assert_says(&scaled, &["from 3 to 2", OTHER_PERSON]);
    assert_says(&failed, &["had failed", "Evicted"]);
    assert!(!(failed + &unexplained).contains(OTHER_PERSON));
}

#[test]
fn a_pod_is_collected_because_its_node_was_deleted_though_it_was_marked_failed() {
    let mut scene = Scene::new();
    let collector = "system:serviceaccount:kube-system:pod-garbage-collector";
    let pod = scene.create(PERSON, scene.pod("web", &[]));
    scene.delete(OTHER_PERSON, &object("v1", "Node", "node-1"));
    scene.wait(50);
    scene.patch(collector, &pod, json!({"status": {"phase": "Failed"}}));
    scene.delete_with_grace(collector, &pod, 0);
    assert_says(&deletion(&scene, &pod).trigger.unwrap(), &["Node/node-1", OTHER_PERSON]);
}

#[test]
fn a_tracked_object_leads_back_to_its_application_and_the_edit_that_dropped_that() {
    let mut scene = Scene::new();
    let argo = |kind, name| Namespace::named("argocd").object("argoproj.io/v1alpha1", kind, name);
    let set =
        scene.create(PERSON, argo("ApplicationSet", "shops").with(json!({"spec": {"cluster": "staging"}})));
    let app = argo("Application", "staging-shop")
        .owned_by(&set)
        .with_finalizers(&["resources-finalizer.argocd.argoproj.io"]);
    let app = scene.create(OPERATOR, app);
    let mark = "staging-shop:/ConfigMap:shop/prices";
    let prices = scene
        .create(ARGO, scene.ns.config_map("prices").with_annotation("argocd.argoproj.io/tracking-id", mark));
    scene.wait(10);
    scene.patch(OTHER_PERSON, &set, json!({"spec": {"cluster": "preview"}}));
    scene.wait(3);
    scene.patch(PERSON, &set, json!({"spec": {"note": "unrelated"}}));
    scene.wait(3);
    scene.delete(OPERATOR, &app);
    scene.delete(ARGO, &prices);
    scene.set_finalizers(ARGO, &app, &[]);

    let verdict = scene.case(Metadata).verdict(&prices);
    let deletion = verdict.deletion.unwrap();
    assert_eq!(deletion.origin.object.name, "staging-shop");
    assert_says(&deletion.trigger.unwrap(), &["ApplicationSet/shops", "staging → preview", OTHER_PERSON]);
    let cause = verdict.cause.unwrap();
    assert_eq!(
        cause.path.iter().map(|it| &it.object.name).collect::<Vec<_>>(),
        ["shops", "staging-shop", "prices"]
    );
    assert_eq!(cause.change.unwrap().fields[0].path, "spec.cluster");
    scene.is_quiet();
}

#[test]
fn a_prune_leads_to_the_change_of_the_source() {
    let mut scene = Scene::new();
    let flux = Namespace::named("flux-system");
    let source = flux
        .object("source.toolkit.fluxcd.io/v1", "GitRepository", "apps")
        .with(json!({"spec": {"ref": {"branch": "main"}}}));
    let source = scene.create(PERSON, source);
    let spec = json!({"spec": {"sourceRef": {"kind": "GitRepository", "name": "apps"}, "interval": "1m"}});
    let tracker = scene
        .create(PERSON, flux.object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "shop").with(spec));
    let marked = scene.ns.config_map("prices").with_label("kustomize.toolkit.fluxcd.io/name", "shop");
    let prices =
        scene.create(FLUX, marked.with_label("kustomize.toolkit.fluxcd.io/namespace", "flux-system"));
    scene.wait(10);
    scene.patch(OTHER_PERSON, &source, json!({"spec": {"ref": {"branch": "next"}}}));
    scene.wait(10);
    scene.patch(PERSON, &tracker, json!({"spec": {"interval": "5m"}}));
    scene.wait(1);
    scene.delete(FLUX, &prices);
    let trigger = deletion(&scene, &prices).trigger.unwrap();
    assert_says(&trigger, &["Kustomization/shop", "GitRepository/apps", "main → next", OTHER_PERSON]);
    assert!(!trigger.contains(PERSON), "{trigger}");
}

#[test]
fn helm_gives_the_revision_and_the_operation_and_only_an_upgrade_that_drops_a_claim_warns() {
    for (status, operation) in [("pending-upgrade", "upgrade"), ("uninstalling", "uninstall")] {
        let mut scene = Scene::new();
        let as_helm = |scene: &mut Scene| scene.amend(|request| request.user_agent = "Helm/3.17.0".into());
        let claim =
            scene.create(PERSON, scene.ns.claim("data").with_annotation("meta.helm.sh/release-name", "shop"));
        as_helm(&mut scene);
        let hook = scene
            .create(PERSON, scene.ns.config_map("migrate").with_annotation("helm.sh/hook", "pre-upgrade"));
        as_helm(&mut scene);
        scene.wait(10);
        let labels = json!({"owner": "helm", "name": "shop", "version": "2", "status": status});
        scene.create(
            PERSON,
            scene.ns.secret("sh.helm.release.v1.shop.v2", "").with(json!({"metadata": {"labels": labels}})),
        );
        for object in [&claim, &hook] {
            scene.delete(PERSON, object);
            as_helm(&mut scene);
        }
        assert_says(&deletion(&scene, &claim).trigger.unwrap(), &[operation, "release shop", "revision 2"]);
        assert_says(&deletion(&scene, &hook).trigger.unwrap(), &["pre-upgrade hook", "revision 2"]);
        assert_eq!(scene.case(Metadata).faults().len(), usize::from(operation == "upgrade"));
    }
}

#[test]
fn a_delete_that_ends_an_apply_is_probably_its_pruning() {
    let mut scene = Scene::new();
    let applied = |scene: &Scene, name| {
        scene
            .ns
            .config_map(name)
            .with_label("app", "shop")
            .with_annotation("kubectl.kubernetes.io/last-applied-configuration", "{}")
    };
    let [kept, pruned, deleted] =
        ["kept", "pruned", "deleted"].map(|name| scene.create(PERSON, applied(&scene, name)));
    scene.wait(10);
    scene.patch(PERSON, &kept, json!({"data": {"mode": "off"}}));
    scene.amend(|request| request.uri += "?fieldManager=kubectl-client-side-apply");
    scene.delete(PERSON, &pruned);
    scene.wait(10);
    scene.delete(PERSON, &deleted);
    assert_says(&deletion(&scene, &pruned).trigger.unwrap(), &["probably", "apply --prune"]);
    assert_eq!(deletion(&scene, &deleted).trigger, None);
}

#[test]
fn an_annotation_of_the_owners_own_project_is_a_trigger_and_another_is_not() {
    for (key, is_trigger) in [("db.example.com/hibernation", true), ("team.test/note", false)] {
        let mut scene = Scene::new();
        let cluster = scene.create(PERSON, scene.custom("Cluster", "wiki"));
        let pod = scene.create(OPERATOR, scene.pod("wiki-1", &[]).owned_by(&cluster));
        scene.wait(10);
        scene.patch(OTHER_PERSON, &cluster, json!({}).with_annotation(key, "on"));
        scene.wait(1);
        scene.delete(OPERATOR, &pod);
        assert_eq!(deletion(&scene, &pod).trigger.is_some_and(|it| it.contains(OTHER_PERSON)), is_trigger);
    }
}

#[test]
fn without_a_change_the_controllers_own_event_says_why() {
    let mut scene = Scene::new();
    let machine = scene.create(OPERATOR, scene.custom("Machine", "one"));
    scene.wait(30);
    scene.create(
        OPERATOR,
        scene.ns.event(&machine, "Disrupting", "it is underused").with(json!({"type": "Normal"})),
    );
    scene.delete(OPERATOR, &machine);
    assert_says(&deletion(&scene, &machine).trigger.unwrap(), &["it is underused"]);
}
