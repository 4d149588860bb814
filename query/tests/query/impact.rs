//! What a deletion would do. The garbage collector's part is tested against the real one.

use kinquest_model::Answers;
use kinquest_model::answer::{Effect, ErrorKind, Impact, Propagation};
use kinquest_model::question::ImpactQuestion;
use kinquest_testkit::objects::object;
use kinquest_testkit::{Namespace, Object};
use serde_json::{Value, json};

use crate::evidence::*;
use crate::scene::*;

const RBAC: &str = "rbac.authorization.k8s.io/v1";

fn listing(objects: &[&Value]) -> ImpactQuestion {
    let item = |it: &&Value| it.target().replace('/', &format!("/{}/", it.namespace())).replace("//", "/");
    ImpactQuestion {
        objects: Some(objects.iter().map(item).collect::<Vec<_>>().join(",")),
        ..Default::default()
    }
}

fn impact(scene: &Scene, objects: &[&Value]) -> Impact {
    scene.case(Full).impact(&listing(objects)).unwrap()
}

fn names(effects: &[Effect]) -> Vec<&str> {
    effects.iter().map(|it| it.object.name.as_str()).collect()
}

/// A running operator, and an object with its finalizer.
fn operated(spec: Value) -> (Scene, Value, Value) {
    let mut scene = Scene::new();
    let operator = scene.deploy_operator();
    let database = scene.managed(scene.custom("Database", "orders").with(json!({"spec": spec})));
    (scene, operator, database)
}

#[test]
fn a_healthy_handler_is_no_hang_and_earlier_deletions_are_timed() {
    let (mut scene, _, database) = operated(json!({}));
    let earlier = scene.managed(scene.custom("Database", "earlier"));
    scene.delete(PERSON, &earlier);
    scene.wait(12);
    scene.set_finalizers(OPERATOR, &earlier, &[]);
    let impact = impact(&scene, &[&database]);
    assert_eq!((names(&impact.deleted), impact.hangs.len(), impact.unjudged.len()), (vec!["orders"], 0, 0));
    assert_eq!((impact.earlier[0].count, impact.earlier[0].median_seconds.round()), (1, 12.0));
    assert_eq!(scene.case(Full).impact(&listing(&[&earlier])).unwrap_err().kind, ErrorKind::NotFound);
}

#[test]
fn a_hang_keeps_its_dependents_unless_they_go_in_the_foreground() {
    let (mut scene, operator, database) = operated(json!({}));
    scene.create(OPERATOR, scene.ns.config_map("settings").owned_by(&database));
    let before = scene.now;
    scene.wait(1);
    scene.delete(PERSON, &operator);
    let ask = |cascade, at| {
        scene
            .case(Full)
            .impact(&ImpactQuestion { cascade: Some(cascade), at, ..listing(&[&database]) })
            .unwrap()
    };

    let impact = ask(Propagation::Background, None);
    assert_says(&impact.hangs[0].reason, &["Deployment/manager was deleted"]);
    assert_says(&impact.next[0], &["kinquest restore deployment.apps/manager"]);
    assert_eq!((names(&impact.deleted), names(&impact.deferred)), (vec!["orders"], vec!["settings"]));
    assert_eq!(names(&ask(Propagation::Foreground, None).deleted), ["orders", "settings"]);
    assert_eq!(names(&ask(Propagation::Orphan, None).kept), ["settings"]);
    assert_eq!(ask(Propagation::Background, Some(before)).hangs, []);
}

#[test]
fn a_handler_that_goes_too_hangs_the_object_unless_it_goes_afterwards() {
    let (mut scene, operator, database) = operated(json!({}));
    let both = impact(&scene, &[&operator, &database]);
    assert_says(&both.hangs[0].reason, &["Deployment/manager goes too"]);
    assert_says(&both.next[0], &["kubectl delete database.example.com/orders -n shop --wait"]);

    let platform = scene.managed(object("example.com/v1", "Platform", "main"));
    scene.patch(PERSON, &operator, json!({}).owned_by(&platform));
    let owner = impact(&scene, &[&platform]);
    assert_eq!((names(&owner.deleted), owner.hangs.len()), (vec!["main", "manager"], 0));
}

#[test]
fn a_namespace_hangs_on_an_object_whose_secret_goes_with_it() {
    let (mut scene, _, database) = operated(json!({"secretRef": {"name": "login"}}));
    let secret = scene
        .create(PERSON, scene.ns.object("v1", "Secret", "login").with(json!({"data": {"password": "x"}})));
    let whole = impact(&scene, &[&scene.ns.itself()]);
    assert_eq!((names(&whole.hangs), names(&whole.lost)), (vec!["orders", "shop"], vec!["login"]));
    assert_says(&whole.hangs[0].reason, &["Secret/login", "spec.secretRef"]);
    assert_eq!(impact(&scene, &[&database]).hangs, []);
    assert_eq!(names(&impact(&scene, &[&secret]).broken), ["orders"]);
}

#[test]
fn a_handler_needs_its_rights_and_no_pause() {
    let mut scene = Scene::new();
    scene.deploy_operator();
    let rules = json!({"rules": [{"apiGroups": ["example.com"], "resources": ["*"], "verbs": ["*"]}]});
    let role = scene.create(PERSON, object(RBAC, "ClusterRole", "role").with(rules));
    let subjects = json!([{"kind": "ServiceAccount", "namespace": "operators", "name": "manager"}]);
    let bound = json!({"roleRef": {"kind": "ClusterRole", "name": "role"}, "subjects": subjects});
    let binding = scene.create(PERSON, object(RBAC, "ClusterRoleBinding", "binding").with(bound));
    let database = scene.managed(scene.custom("Database", "orders"));
    assert_eq!(impact(&scene, &[&database]).hangs, []);
    assert_says(
        &impact(&scene, &[&role, &database]).hangs[0].reason,
        &["may not update", "ClusterRole/role"],
    );
    assert_eq!(names(&impact(&scene, &[&binding]).broken), ["manager"]);

    scene.delete(PERSON, &binding);
    assert_says(
        &impact(&scene, &[&database]).hangs[0].reason,
        &["ClusterRoleBinding/binding no longer lets"],
    );
    scene.patch(PERSON, &database, json!({}).with_annotation("crossplane.io/paused", "true"));
    assert_says(&impact(&scene, &[&database]).hangs[0].reason, &["is paused by"]);
}

#[test]
fn a_handler_needs_the_rights_of_the_account_that_an_object_names() {
    let (mut scene, _, database) = operated(json!({"serviceAccountName": "tenant"}));
    let subjects = json!({"subjects": [{"kind": "ServiceAccount", "name": "tenant"}]});
    let binding = scene.create(PERSON, scene.ns.object(RBAC, "RoleBinding", "rights").with(subjects));
    assert_eq!(impact(&scene, &[&database]).hangs, []);
    scene.delete(PERSON, &binding);
    assert_says(&impact(&scene, &[&database]).hangs[0].reason, &["shop:tenant", "RoleBinding/rights"]);
}

#[test]
fn a_finalizer_of_which_nothing_is_known_is_not_called_a_hang() {
    let (scene, _, database) = operated(json!({}));
    let impact = scene.case(Snapshot).impact(&listing(&[&database])).unwrap();
    assert_eq!((impact.hangs.len(), names(&impact.unjudged)), (0, vec!["orders"]));
}

#[test]
fn a_claim_in_use_hangs_and_its_volume_is_lost_unless_retained() {
    for policy in ["Delete", "Retain"] {
        let mut scene = Scene::new();
        let claim = scene.ns.claim("data").with(json!({"spec": {"volumeName": "disk"}}));
        let claim = scene.create(PERSON, claim.with_finalizers(&["kubernetes.io/pvc-protection"]));
        let spec = json!({"claimRef": claim.reference().with(json!({"namespace": "shop"})), "persistentVolumeReclaimPolicy": policy});
        scene.create(OPERATOR, object("v1", "PersistentVolume", "disk").with(json!({"spec": spec})));
        let pod = scene.create(PERSON, scene.pod("db", &["data"]));
        assert_says(&impact(&scene, &[&claim]).hangs[0].reason, &["Pod/db, which stays"]);

        let both = impact(&scene, &[&claim, &pod]);
        let (fate, other) =
            if policy == "Delete" { (&both.lost, &both.kept) } else { (&both.kept, &both.lost) };
        assert_eq!((names(fate), other.len(), both.hangs.len()), (vec!["disk"], 0, 0));
        assert_eq!(names(&both.deleted).contains(&"disk"), policy == "Delete");
    }
}

#[test]
fn what_is_left_without_its_service_breaks_and_holds_up_deletions() {
    let (mut scene, _, database) = operated(json!({}));
    let service = scene.create(PERSON, scene.ns.object("v1", "Service", "hooks"));
    let called = json!({"service": {"namespace": "shop", "name": "hooks"}});
    let rules = json!([{"operations": ["UPDATE"], "apiGroups": ["example.com"], "resources": ["databases"]}]);
    let webhooks = json!({"webhooks": [{"clientConfig": called, "rules": rules}]});
    let guard = scene.create(
        PERSON,
        object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "guard").with(webhooks),
    );
    scene.create(
        PERSON,
        object("apiregistration.k8s.io/v1", "APIService", "v1.metrics.example.com")
            .with(json!({"spec": called})),
    );
    assert_eq!(names(&impact(&scene, &[&service]).broken), ["guard", "v1.metrics.example.com"]);
    assert_says(&impact(&scene, &[&service, &database]).hangs[0].reason, &["guard refuses the update"]);
    assert_eq!(impact(&scene, &[&service, &database, &guard]).hangs, []);
    assert_says(&impact(&scene, &[&scene.ns.itself(), &guard]).hangs[0].reason, &["fails discovery"]);
}

#[test]
fn a_service_takes_its_endpoints_and_its_address() {
    let mut scene = Scene::new();
    let service = scene.create(PERSON, scene.ns.object("v1", "Service", "web"));
    scene.create(PERSON, scene.ns.object("v1", "Endpoints", "web"));
    let parent = json!({"spec": {"parentRef": {"resource": "services", "namespace": "shop", "name": "web"}}});
    scene.create(PERSON, object("networking.k8s.io/v1", "IPAddress", "192.0.2.7").with(parent));
    assert_eq!(names(&impact(&scene, &[&service]).deleted), ["web", "192.0.2.7", "web"]);
}

#[test]
fn a_controller_that_stays_makes_its_objects_again() {
    let mut scene = Scene::new();
    let web = scene.create(PERSON, scene.ns.deployment("web", 1));
    let set = scene.create(PERSON, scene.ns.object("apps/v1", "ReplicaSet", "web-1").owned_by(&web));
    scene.create(PERSON, scene.pod("web-1-a", &[]).owned_by(&set));
    assert_eq!(names(&impact(&scene, &[&set]).recreated), ["web-1", "web-1-a"]);
    assert_eq!(impact(&scene, &[&web]).recreated, []);
}

#[test]
fn a_sync_tool_takes_what_it_applied_but_for_what_is_spared() {
    let mut scene = Scene::new();
    let tracked = |name: &str| {
        Namespace::named("shop").config_map(name).with_label("app.kubernetes.io/instance", "store")
    };
    let applied = scene.create(PERSON, tracked("applied"));
    scene.create(PERSON, tracked("copied"));
    scene.create(
        PERSON,
        tracked("spared").with_annotation("argocd.argoproj.io/sync-options", "Prune=false,Delete=false"),
    );
    let resources =
        ["applied", "spared"].map(|name| json!({"kind": "ConfigMap", "namespace": "shop", "name": name}));
    let state = json!({"spec": {"syncPolicy": {"automated": {"selfHeal": true}}}, "status": {"resources": resources}});
    let application =
        scene.create(PERSON, scene.ns.object("argoproj.io/v1alpha1", "Application", "store").with(state));
    assert_eq!(names(&impact(&scene, &[&application]).deleted), ["store"]);
    assert_says(&impact(&scene, &[&applied]).recreated[0].reason, &["Argo CD applies it again"]);
    scene.set_finalizers(PERSON, &application, &["resources-finalizer.argocd.argoproj.io"]);
    assert_eq!(names(&impact(&scene, &[&application]).deleted), ["store", "applied"]);
}
