//! `impact` against what the control plane then does. `KINQUEST_TEST_GRAPHS` says how many graphs to try.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use kinquest_testkit::objects::crd;
use kinquest_testkit::{Client, ControlPlane, Kinquest, Namespace, Object, unique, until};
use serde_json::{Value, json};

use super::graph::{Graph, HOLD};
use super::{Cast, FINALIZER, recorder, verdict};

/// All that a graph has, or that Kubernetes makes for one.
const KINDS: [&str; 16] = [
    "v1 Namespace",
    "v1 ConfigMap",
    "v1 Secret",
    "v1 ServiceAccount",
    "v1 Service",
    "v1 Endpoints",
    "v1 Pod",
    "v1 PersistentVolumeClaim",
    "apps/v1 Deployment",
    "apps/v1 ReplicaSet",
    "discovery.k8s.io/v1 EndpointSlice",
    "networking.k8s.io/v1 IPAddress",
    "rbac.authorization.k8s.io/v1 ClusterRole",
    "apiextensions.k8s.io/v1 CustomResourceDefinition",
    "apiregistration.k8s.io/v1 APIService",
    "coordination.k8s.io/v1 Lease",
];

/// The objects of all graphs, by UID.
fn census(admin: &Client, run: &str, definitions: &[&Value]) -> BTreeMap<String, Value> {
    let built_in = KINDS
        .map(|it| it.split_once(' ').unwrap())
        .map(|(version, kind)| Namespace::named("").object(version, kind, ""));
    let mut found = BTreeMap::new();
    for sample in built_in.into_iter().chain(definitions.iter().map(|it| Namespace::named("").custom(it, "")))
    {
        let list = match admin.send("GET", &sample.collection_path(), None) {
            Ok(list) => list,
            Err(error) if error.code == 404 => continue,
            Err(error) => panic!("{error}"),
        };
        let own = list["items"].as_array().unwrap().iter().filter(|it| it.to_string().contains(run));
        found.extend(own.map(|it| (it.uid().to_owned(), it.clone().with(json!({"kind": sample["kind"]})))));
    }
    found
}

/// Returns once the garbage collector has worked through a chain of its own, which ends in each of these kinds.
fn wait_for_the_collector(admin: &Client, ns: &Namespace, definitions: &[&Value]) {
    let mut chain = vec![admin.create(&ns.config_map(&unique("link")))];
    for _ in 0..5 {
        chain.push(admin.create(&ns.config_map(&unique("link")).owned_by(chain.last().unwrap())));
    }
    let last = chain.pop().unwrap();
    let ends: Vec<_> =
        definitions.iter().map(|it| admin.create(&ns.custom(it, &unique("end")).owned_by(&last))).collect();
    admin.delete(&chain[0]);
    ends.iter().chain([&last]).for_each(|end| admin.wait_gone(end));
}

fn uids(effects: &Value) -> BTreeSet<&str> {
    effects.as_array().unwrap().iter().map(|it| it["object"]["uid"].as_str().unwrap()).collect()
}

#[test]
fn what_is_said_to_be_deleted_is_exactly_what_goes() {
    let count = std::env::var("KINQUEST_TEST_GRAPHS").map_or(7, |count| count.parse().unwrap());
    let plane = ControlPlane::shared();
    let (admin, run, aside) = (plane.admin(), unique("graph"), plane.namespace("chains"));
    let common = admin.define(&crd(&format!("{run}.example.com"), "Piece"));
    let graphs: Vec<_> = (0..count).map(|seed| Graph::build(&admin, &run, seed, &common)).collect();
    let definitions: Vec<_> =
        graphs.iter().filter_map(|it| it.definition.as_ref()).chain([&common]).collect();
    let census = || census(&admin, &run, &definitions);
    wait_for_the_collector(&admin, &aside, &definitions);
    let before = until("the controllers to have made their objects", || {
        let all = census();
        let count = |test: &dyn Fn(&Value) -> bool| all.values().filter(|it| test(it)).count();
        let pods = count(&|it| {
            it["metadata"]["ownerReferences"][0]["kind"] == "ReplicaSet" && it["status"]["phase"] == "Running"
        });
        let is_whole = pods == count(&|it| it["kind"] == "Deployment")
            && count(&|it| it.name() == "kube-root-ca.crt") == graphs.len();
        is_whole.then_some(all)
    });

    let kinquest = Kinquest::new().on(plane);
    kinquest.ok(&["collect", "--once"]);
    let ask = |graph: &Graph, more: &[&str]| {
        kinquest.json(&[&graph.question().iter().map(String::as_str).collect::<Vec<_>>()[..], more].concat())
    };
    let foreseen: Vec<_> = graphs.iter().map(|graph| ask(graph, &[])).collect();
    assert_eq!(ask(&graphs[1], &["--live"])["deleted"], foreseen[1]["deleted"]);
    graphs.iter().for_each(|graph| graph.delete(&admin));

    let has_gone = |now: &BTreeMap<String, Value>, uid: &str| now.get(uid).is_none_or(Value::is_stamped);
    // What is said not to hang has to go altogether, since only then do its dependents follow.
    let is_over = |now: &BTreeMap<String, Value>, impact: &Value| {
        let hangs = uids(&impact["hangs"]);
        uids(&impact["deleted"])
            .iter()
            .all(|uid| has_gone(now, uid) && (hangs.contains(uid) || !now.contains_key(*uid)))
    };
    let (mut after, mut changed) = (BTreeMap::new(), Instant::now());
    until("the deletions to end", || {
        wait_for_the_collector(&admin, &aside, &[]);
        let now = census();
        let is_still = before.keys().all(|uid| has_gone(&now, uid) == has_gone(&after, uid))
            && now.keys().eq(after.keys());
        after = now;
        changed = if is_still { changed } else { Instant::now() };
        // A wrong answer is better told by the comparison below than by running out of patience.
        is_still
            && (foreseen.iter().all(|it| is_over(&after, it)) || changed.elapsed() > Duration::from_secs(60))
    });

    let mut wrong = Vec::new();
    for (graph, impact) in graphs.iter().zip(&foreseen) {
        let own = || before.iter().filter(|(_, it)| it.to_string().contains(&graph.ns.name));
        let went: BTreeSet<_> =
            own().map(|(uid, _)| uid.as_str()).filter(|uid| has_gone(&after, uid)).collect();
        let mut held = went.iter().filter(|uid| before[**uid]["metadata"]["finalizers"][0] == HOLD);
        if went != uids(&impact["deleted"]) || !held.all(|uid| uids(&impact["hangs"]).contains(uid)) {
            let line = |(uid, it): (&String, &Value)| {
                let owners = it["metadata"]["ownerReferences"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .map(|it| it["name"].to_string());
                let (said, went) =
                    (uids(&impact["deleted"]).contains(uid.as_str()), went.contains(uid.as_str()));
                let (finalizers, owners) = (&it["metadata"]["finalizers"], owners.collect::<String>());
                format!(
                    "  {} {} {finalizers} owned by [{owners}]: said {said}, went {went}\n",
                    it["kind"],
                    it.name()
                )
            };
            wrong.push(format!(
                "seed {}: {}\n{}",
                graph.seed,
                graph.question().join(" "),
                own().map(line).collect::<String>()
            ));
        }
    }
    let total = |list: &str| foreseen.iter().map(|it| uids(&it[list]).len()).sum::<usize>();
    println!(
        "{count} graphs of {} objects: {} deleted, {} hanging, {} deferred",
        before.len(),
        total("deleted"),
        total("hangs"),
        total("deferred")
    );
    assert!(wrong.is_empty(), "{} graphs went otherwise:\n{}", wrong.len(), wrong.concat());
}

#[test]
fn an_uninstall_that_takes_the_handler_along_fails_the_gate() {
    let cast = Cast::new("uninstall");
    let (ns, admin, kind) = (&cast.ns, &cast.admin, cast.kind("Database"));
    admin.controller(&ns.name, "manager");
    let deployment = ns
        .deployment("manager", 1)
        .with(json!({"spec": {"template": {"spec": {"serviceAccountName": "manager"}}}}));
    admin.create(&deployment);
    let operator = admin.process_in(&admin.wait_running(&ns.name, 1)[0]);
    let database = cast.person.create(&ns.custom(&kind, "orders"));
    operator.set_finalizers(&database, &[FINALIZER]);
    verdict(&database, "to have its finalizer", |it| it["finalizers"][0]["addedBy"].is_object());

    let gate = |manifests: &[&Value]| {
        let text: String = manifests.iter().map(|it| format!("---\r\n# a comment\r\n{it}\r\n")).collect();
        recorder().run_with_input(
            &["impact", "-f", "-", "-n", &ns.name, "--fail-on", "hangs,lost"],
            format!("\u{feff}{text}"),
        )
    };
    let both =
        until("the hang to be foreseen", || Some(gate(&[&deployment, &database])).filter(|it| it.code == 1));
    let advice = format!("kubectl delete {} -n {} --wait", database.target(), ns.name);
    assert!(
        both.stdout.contains("whose Deployment/manager") && both.stdout.contains(&advice),
        "{}",
        both.stdout
    );
    assert_eq!(gate(&[&database]).code, 0);
    assert!(admin.get(&deployment).is_some_and(|it| !it.is_stamped()));

    let broken = recorder().run_with_input(&["impact", "-f", "-"], "data: {password: hunter2\n");
    assert!(
        broken.code == 2 && broken.stderr.contains("neither YAML") && !broken.stderr.contains("hunter2"),
        "{broken:?}"
    );
}
