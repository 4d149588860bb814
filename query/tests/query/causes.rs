//! The one cause that a verdict leads with, and its path.

use kinquest_model::Answers;
use kinquest_model::answer::{Cause, Confidence, EntryKind, Mechanism, Risk};
use kinquest_model::question::SurveyQuestion;
use kinquest_testkit::Object;
use kinquest_testkit::objects::{Namespace, object};
use serde_json::{Value, json};

use crate::evidence::*;
use crate::scene::*;

fn path(cause: &Cause) -> Vec<&str> {
    cause.path.iter().map(|link| link.object.name.as_str()).collect()
}

/// A Node whose drain two budgets refuse, beside another whose drain one refuses.
fn two_drains() -> (Scene, Value) {
    let mut scene = Scene::new();
    let budget = |scene: &Scene, name: &str, app: &str| {
        let selector = json!({"matchExpressions": [{"key": "app", "operator": "In", "values": [app]}]});
        scene
            .ns
            .object("policy/v1", "PodDisruptionBudget", name)
            .with(json!({"spec": {"selector": selector}}))
    };
    let nodes = ["old", "other"].map(|name| scene.managed(object("v1", "Node", name)));
    let pods = [("cart", "old"), ("ledger", "other")].map(|(app, node)| {
        scene.create(
            PERSON,
            scene.pod(app, &[]).with_label("app", app).with(json!({"spec": {"nodeName": node}})),
        )
    });
    scene.create(PERSON, budget(&scene, "from-chart", "cart"));
    scene.create(PERSON, budget(&scene, "ledgers", "ledger"));
    scene.wait(5);
    scene.create(OTHER_PERSON, budget(&scene, "from-policy", "cart"));
    nodes.iter().for_each(|node| scene.delete(PERSON, node));
    for _ in 0..10 {
        scene.wait(20);
        scene.refuse(OPERATOR, "evict", &pods[0], 500, "This pod has more than one PodDisruptionBudget");
        (0..3).for_each(|_| {
            scene.refuse(OPERATOR, "evict", &pods[1], 429, "The disruption budget ledgers needs 1")
        });
    }
    (scene, nodes[0].clone())
}

#[test]
fn the_cause_runs_from_the_budget_to_the_node_and_borrows_nothing_from_another_drain() {
    let (scene, node) = two_drains();
    for evidence in WITH_REQUESTS {
        let verdict = scene.case(evidence).verdict(&node);
        let cause = verdict.cause.unwrap();
        assert_eq!(path(&cause), ["from-policy", "cart", "old"], "{evidence:?}");
        assert_eq!(
            cause.path.iter().map(|it| it.mechanism).collect::<Vec<_>>(),
            [Mechanism::Refusal, Mechanism::Wait, Mechanism::Symptom]
        );
        assert_says(&cause.summary, &["10 times", "from-chart", "from-policy"]);
        let change = cause.change.unwrap();
        assert_eq!((change.kind, change.actor.unwrap().user.as_str()), (EntryKind::Created, OTHER_PERSON));
        assert_eq!(verdict.findings[0].summary, cause.summary);
        assert!(verdict.findings.iter().all(|it| !it.summary.contains("ledger")), "{:#?}", verdict.findings);
        assert!(verdict.findings[0].steps.iter().all(|step| step.risk < Risk::Loss));
    }
    assert_eq!(scene.case(Full).stuck(&SurveyQuestion::default()).unwrap().problems.len(), 2);
}

#[test]
fn a_deep_chain_has_one_cause_and_a_long_cycle_is_found() {
    for is_ring in [false, true] {
        let mut scene = Scene::new();
        let mut links = vec![
            scene.create(PERSON, scene.custom("Link", "link-0").with_finalizers(&["foregroundDeletion"])),
        ];
        for number in 1..40 {
            let finalizer = if number == 39 && !is_ring { FINALIZER } else { "foregroundDeletion" };
            let link = scene.custom("Link", &format!("link-{number}")).with_finalizers(&[finalizer]);
            links.push(scene.create(OPERATOR, link.owned_by(&links[number - 1])));
        }
        if is_ring {
            scene.patch(OPERATOR, &links[0], json!({}).owned_by(&links[39]));
        }
        scene.delete(PERSON, &links[0]);
        links[1..].iter().for_each(|link| scene.delete(COLLECTOR, link));
        scene.patch(OPERATOR, &links[39], json!({"status": {"error": "the bucket is not empty"}}));
        scene.wait(A_WHILE);
        let case = scene.case(Full);
        let problems = case.stuck(&SurveyQuestion::default()).unwrap().problems;
        let rule = if is_ring { "wait-cycle" } else { "stalled-finalizer" };
        assert_eq!(
            problems.iter().map(|it| (it.cause.rule.as_str(), it.count)).collect::<Vec<_>>(),
            [(rule, 40)]
        );
        assert_eq!(case.verdict(&links[0]).cause, problems[0].root);
        assert_eq!(case.verdict(&links[39]).deletion.unwrap().origin.object.name, "link-0");
    }
}

#[test]
fn without_a_cause_it_says_what_was_ruled_out_and_what_would_settle_it() {
    let mut scene = Scene::new();
    let cart = scene.managed(scene.custom("Cart", "main"));
    scene.delete(PERSON, &cart);
    scene.wait(A_WHILE);
    let verdict = scene.case(WatchAlone).verdict(&cart);
    let unexplained = verdict.unexplained.unwrap();
    assert_eq!(verdict.cause, None);
    assert_says(&unexplained.ruled_out.join("\n"), &["a pause", "a lost prerequisite"]);
    assert_says(&unexplained.would_settle.join("\n"), &["an audit log", "handler's log"]);
}

#[test]
fn what_the_handler_said_is_the_cause_wherever_it_put_it() {
    let progress =
        json!({"retries": 3, "success": false, "message": "three connections are open"}).to_string();
    let long = format!("reconcile failed: {}three connections are open", "while cleaning up: ".repeat(60));
    let reports = [
        json!({"metadata": {"annotations": {"example.com/delete": progress}}}),
        json!({"status": {"conditions": [{"type": "Deletion", "message": "three connections are open"}]}}),
        json!({"status": {"lastOperation": {"errors": [{"description": "three connections are open"}]}}}),
        json!({"status": {"conditions": [{"type": "Ready", "status": "False", "message": long}]}}),
    ];
    for report in reports {
        let mut scene = Scene::new();
        let cart = scene.managed(scene.custom("Cart", "main"));
        scene.create(OPERATOR, scene.ns.claim("data").owned_by(&cart));
        scene.delete(PERSON, &cart);
        scene.wait(1);
        scene.patch(OPERATOR, &cart, report);
        scene.wait_with(OPERATOR, A_WHILE);
        for evidence in WITH_STATES {
            let verdict = scene.case(evidence).verdict(&cart);
            assert_says(&verdict.cause.unwrap().summary, &["three connections are open"]);
            assert!(verdict.blockers.is_empty() && verdict.findings.len() == 1, "{:#?}", verdict.findings);
        }
    }
}

#[test]
fn a_prerequisite_is_found_by_its_bare_name_or_by_the_handlers_word_alone() {
    for (spec, error) in
        [(json!({"project": "payments"}), None), (json!({}), Some("appproject \"payments\" not found"))]
    {
        let mut scene = Scene::new();
        let project = scene.create(PERSON, scene.custom("AppProject", "payments"));
        let app = scene.managed(scene.custom("App", "billing").with(json!({"spec": spec})));
        scene.delete(OTHER_PERSON, &project);
        scene.delete(PERSON, &app);
        scene.patch(OPERATOR, &app, json!({"status": {"error": error}}));
        scene.wait(A_WHILE);
        let cause = scene.case(Metadata).verdict(&app).cause.unwrap();
        assert_eq!(
            (cause.rule.as_str(), path(&cause)),
            ("prerequisite-deleted", vec!["payments", "billing"])
        );
        assert_eq!(
            cause.confidence,
            if error.is_some() { Confidence::Correlated } else { Confidence::Inferred }
        );
    }
}

#[test]
fn operators_that_share_a_finalizer_name_are_not_blamed_for_each_other() {
    let mut scene = Scene::new();
    let deployment = scene.deploy_operator();
    let cache = scene.managed(scene.custom("Cache", "pages"));
    let queues = ["mail", "jobs"].map(|name| {
        let queue = scene.create(PERSON, scene.custom("Queue", name));
        scene.wait(3);
        scene.set_finalizers(OTHER_OPERATOR, &queue, &[FINALIZER])
    });
    scene.wait(3);
    scene.delete(PERSON, &queues[0]);
    scene.wait(3);
    scene.set_finalizers(OTHER_OPERATOR, &queues[0], &[]);
    scene.delete(PERSON, &deployment);
    scene.delete(PERSON, &cache);
    scene.wait_with(OTHER_OPERATOR, A_WHILE);
    let finding = scene.fires("handler-gone", &cache, &WITH_REQUESTS);
    assert!(
        finding.objects.iter().all(|it| it.kind != "Queue") && !finding.summary.contains("helper"),
        "{finding:#?}"
    );
}

#[test]
fn the_handler_is_who_removes_it_elsewhere_and_not_the_front_end_that_adds_it() {
    let mut scene = Scene::new();
    let deployment = scene.deploy_operator();
    let apps = ["blog", "shop"].map(|name| scene.create(PERSON, scene.custom("App", name)));
    for (app, is_last) in apps.iter().zip([false, true]) {
        scene.wait(5);
        scene.set_finalizers(OTHER_OPERATOR, app, &[FINALIZER]);
        scene.wait(1);
        scene.delete(OTHER_OPERATOR, app);
        scene.wait(3);
        if !is_last {
            scene.set_finalizers(OPERATOR, app, &[]);
            scene.is_quiet();
            scene.patch(PERSON, &deployment, json!({"spec": {"replicas": 0}}));
        }
    }
    scene.wait_with(OTHER_OPERATOR, A_WHILE);
    assert_names(&scene.fires("handler-gone", &apps[1], &WITH_REQUESTS), &[&deployment]);
}

fn binding() -> Value {
    let subject = json!({"kind": "ServiceAccount", "namespace": "operators", "name": "manager"});
    let grant = json!({"roleRef": {"kind": "ClusterRole", "name": "carts"}, "subjects": [subject]});
    object("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "manager").with(grant)
}

fn role() -> Value {
    let rules = json!([{"apiGroups": ["example.com"], "resources": ["carts"], "verbs": ["*"]}]);
    object("rbac.authorization.k8s.io/v1", "ClusterRole", "carts").with(json!({"rules": rules}))
}

#[test]
fn advice_is_current() {
    let mut scene = Scene::new();
    scene.create(PERSON, role());
    let first = scene.create(PERSON, binding());
    let cart = scene.managed(scene.custom("Cart", "main"));
    scene.delete(OTHER_PERSON, &first);
    scene.wait(5);
    scene.delete(PERSON, &cart);
    (0..3).for_each(|_| {
        scene.refuse(OPERATOR, "patch", &cart, 403, "carts is forbidden: User \"manager\" cannot patch it")
    });
    scene.wait(A_WHILE);
    assert_says(
        &scene.fires("cleanup-refused", &cart, &WITH_REQUESTS).next[0],
        &["create ClusterRoleBinding/manager again"],
    );
    scene.create(PERSON, binding());
    scene.wait(A_WHILE);
    let finding = scene.fires("cleanup-refused", &cart, &WITH_REQUESTS);
    assert_says(&finding.summary, &["given that right back"]);
    assert!(
        finding.next[0].contains("wake") && !finding.next.join("\n").contains("again"),
        "{:?}",
        finding.next
    );
}

#[test]
fn advice_is_complete() {
    let mut scene = Scene::new();
    let parts = [Namespace::named("operators").service_account("manager"), role(), binding()]
        .map(|it| scene.create(PERSON, it));
    let deployment = scene.deploy_operator();
    let cart = scene.managed(scene.custom("Cart", "main"));
    [&deployment].into_iter().chain(&parts).for_each(|part| scene.delete(PERSON, part));
    scene.delete(PERSON, &cart);
    scene.wait(A_WHILE);
    let step = &scene.fires("handler-gone", &cart, &WITH_REQUESTS).next[0];
    assert_says(
        step,
        &["Deployment/manager", "ServiceAccount/manager", "ClusterRoleBinding/manager", "ClusterRole/carts"],
    );
}

#[test]
fn a_count_that_was_cut_says_so() {
    let mut scene = Scene::new();
    let cart = scene.managed(scene.custom("Cart", "main"));
    scene.delete(PERSON, &cart);
    (0..2_100).for_each(|_| scene.refuse(OPERATOR, "patch", &cart, 503, "etcd is unavailable"));
    scene.wait(A_WHILE);
    assert_says(
        &scene.fires("cleanup-refused", &cart, &[Metadata]).summary,
        &["at least 2000 times", "etcd is unavailable"],
    );
}

#[test]
fn a_namespaces_condition_names_the_api_where_no_api_service_is_recorded() {
    let mut scene = Scene::new();
    let namespace = scene.current(&scene.ns.itself());
    scene.delete(PERSON, &namespace);
    let message = "Discovery failed for some groups, 1 failing: unable to retrieve the complete list of server APIs: metrics.example.com/v1: stale";
    let failure = json!({"type": "NamespaceDeletionDiscoveryFailure", "status": "True", "message": message});
    scene.patch(NAMESPACE_CONTROLLER, &namespace, json!({"status": {"conditions": [failure]}}));
    scene.wait(A_WHILE);
    assert_eq!(scene.case(Snapshot).verdict(&namespace).cause.unwrap().object.name, "v1.metrics.example.com");
}

#[test]
fn one_refusal_is_enough_where_the_right_is_seen_to_have_been_taken() {
    let mut scene = Scene::new();
    let role = scene.create(PERSON, role());
    scene.create(PERSON, binding());
    let cart = scene.managed(scene.custom("Cart", "main"));
    scene.patch(OTHER_PERSON, &role, json!({"rules": []}));
    scene.wait(5);
    scene.delete(PERSON, &cart);
    scene.refuse(OPERATOR, "patch", &cart, 403, "carts is forbidden: User \"manager\" cannot patch it");
    scene.wait(A_WHILE);
    assert_says(
        &scene.fires("cleanup-refused", &cart, &WITH_REQUESTS).summary,
        &["once", "ClusterRole/carts", OTHER_PERSON],
    );
}

#[test]
fn a_handler_that_crashes_for_lack_of_a_right_leads_to_the_binding() {
    let mut scene = Scene::new();
    let deployment = scene.deploy_operator();
    let pod = Namespace::named("operators")
        .pod("manager-1")
        .with(json!({"spec": {"serviceAccountName": "manager"}}));
    let pod = scene.create(PERSON, pod.owned_by(&deployment));
    let binding = scene.create(PERSON, binding());
    let cart = scene.managed(scene.custom("Cart", "main"));
    scene.delete(OTHER_PERSON, &binding);
    scene.delete(PERSON, &cart);
    scene.wait(5);
    let lease = Namespace::named("operators").lease("manager");
    scene.refuse(OPERATOR, "update", &lease, 403, "leases is forbidden: User \"manager\" cannot update it");
    let crashing = json!({"restartCount": 3, "state": {"waiting": {"reason": "CrashLoopBackOff"}}});
    scene.patch(KUBELET, &pod, json!({"status": {"containerStatuses": [crashing]}}));
    scene.wait(A_WHILE);
    let cause = scene.case(Full).verdict(&cart).cause.unwrap();
    assert_eq!(
        (cause.object.kind.as_str(), cause.change.unwrap().actor.unwrap().user.as_str()),
        ("ClusterRoleBinding", OTHER_PERSON)
    );
    assert!(!cause.summary.contains("this deletion may be"), "{}", cause.summary);
}

#[test]
fn the_rights_of_an_account_that_the_object_names_are_a_prerequisite() {
    let mut scene = Scene::new();
    let grant = json!({"roleRef": {"kind": "ClusterRole", "name": "admin"}, "subjects": [{"kind": "ServiceAccount", "name": "deployer"}]});
    let binding = scene
        .create(PERSON, scene.ns.object("rbac.authorization.k8s.io/v1", "RoleBinding", "tenant").with(grant));
    let bundle = scene
        .managed(scene.custom("Bundle", "main").with(json!({"spec": {"serviceAccountName": "deployer"}})));
    scene.delete(OTHER_PERSON, &binding);
    scene.delete(PERSON, &bundle);
    scene.create(OPERATOR, scene.ns.event(&bundle, "PruneFailed", "pruning failed"));
    scene.wait(A_WHILE);
    assert_eq!(path(&scene.case(WatchAlone).verdict(&bundle).cause.unwrap()), ["tenant", "main"]);
}

#[test]
fn a_pod_that_lacks_its_claim_leads_to_the_create_that_was_lost() {
    let mut scene = Scene::new();
    let claim = scene.create(OPERATOR, scene.ns.claim("wal").with_finalizers(&[FINALIZER]));
    scene.wait(10);
    scene.delete(PERSON, &claim);
    scene.create(OPERATOR, scene.ns.claim("wal"));
    let pod =
        scene.create(OPERATOR, scene.pod("join", &["wal"]).with(json!({"status": {"phase": "Pending"}})));
    scene.set_finalizers(OPERATOR, &claim, &[]);
    scene.wait(A_WHILE);
    let cause = scene.case(Full).verdict(&pod).cause.unwrap();
    assert_eq!((cause.rule.as_str(), path(&cause)), ("create-hit-terminating", vec!["wal", "join"]));
}
