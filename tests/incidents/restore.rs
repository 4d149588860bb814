//! Deletes, restores with kubectl, and compares.

use std::fs;
use std::process::Command;

use kinquest_testkit::objects::object;
use kinquest_testkit::{Client, ControlPlane, Object, tools, until};
use serde_json::{Value, json};

use super::{Cast, FINALIZER, recorder, verdict};

#[track_caller]
fn run(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
}

fn apply(path: &str) -> Command {
    let mut kubectl = ControlPlane::shared().kubectl();
    kubectl.args(["apply", "-f"]).arg(recorder().path(path));
    kubectl
}

fn take_steps(answer: &Value) {
    for command in answer["steps"].as_array().unwrap().iter().filter_map(|step| step["command"].as_str()) {
        run(recorder().program("/bin/sh").args(["-c", command]).env("PATH", tools::kubernetes()));
    }
}

/// Returns them as they were, once the record has seen them all go.
fn deleting(admin: &Client, objects: &[&Value], delete: impl FnOnce()) -> Vec<Value> {
    let before: Vec<_> = objects.iter().map(|it| admin.get(it).unwrap()).collect();
    before.iter().for_each(|it| drop(verdict(it, "to be recorded", |_| true)));
    delete();
    for object in &before {
        verdict(object, "to go", |it| it["state"] == "gone" && it["deletion"]["via"] != "unknown");
    }
    before
}

#[track_caller]
fn assert_back(admin: &Client, before: &[Value]) {
    let essence = |object: &Value| {
        let mut annotations = object["metadata"]["annotations"].as_object().cloned().unwrap_or_default();
        annotations.retain(|key, _| !key.contains("kubernetes.io/"));
        let metadata = json!({"labels": object["metadata"]["labels"], "annotations": annotations});
        let allocated = json!({"clusterIP": null, "clusterIPs": null});
        object
            .clone()
            .with(json!({"status": null, "metadata": null, "spec": allocated}))
            .with(json!({"metadata": metadata}))
    };
    for old in before {
        let new = admin.get(old).unwrap_or_else(|| panic!("{} is not back", old.target()));
        assert_ne!(new.uid(), old.uid());
        assert_eq!(essence(&new), essence(old));
    }
}

fn kinds(list: &Value) -> Vec<&str> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|it| it.get("object").unwrap_or(it)["kind"].as_str().unwrap())
        .collect()
}

#[test]
fn a_helm_release_comes_back_without_its_secrets() {
    let Cast { ns, admin, .. } = Cast::new("release");
    // Each of these means something else in YAML, or to a terminal, unless it is quoted.
    let data = json!({"a": "yes", "b": "0755", "c": "1e3", "d": "~", "e": "two\n lines\n\n", "f": "1_000", "on": "12:30", "n": "2026-01-01"});
    let settings = ns.config_map("settings").with(json!({"data": data}));
    let banner = ns.config_map("banner").with(json!({"data": {"text": "\u{1b}[1m\u{202e}\r\n"}}));
    let service = ns
        .object("v1", "Service", "web")
        .with(json!({"spec": {"selector": {"app": "web"}, "ports": [{"port": 80}]}}));
    let (web, secret) = (ns.deployment("web", 1), ns.secret("login", "correct-horse"));
    let chart = recorder().path(&ns.name);
    fs::create_dir_all(chart.join("templates")).unwrap();
    fs::write(chart.join("Chart.yaml"), "{apiVersion: v2, name: shop, version: 1.0.0}").unwrap();
    for (number, manifest) in [&settings, &banner, &service, &web, &secret].iter().enumerate() {
        fs::write(chart.join(format!("templates/{number}.yaml")), manifest.to_string()).unwrap();
    }
    let helm = |verb: &[&str]| run(recorder().program(tools::helm()).args(verb).args(["-n", &ns.name]));
    helm(&["install", "shop", chart.to_str().unwrap()]);
    let pod = admin.wait_running(&ns.name, 1).remove(0);
    let bystander = admin.create(&ns.config_map("bystander"));
    let before = deleting(&admin, &[&settings, &banner, &service, &web, &secret, &pod, &bystander], || {
        admin.delete(&bystander);
        helm(&["uninstall", "shop"]);
    });

    let question = ["restore", "deploy/web", "-n", &ns.name, "--cascade"];
    let answer = until("the release's record to go", || {
        Some(recorder().json(&question)).filter(|it| kinds(&it["unrecoverable"]).len() == 2)
    });
    assert_eq!(kinds(&answer["manifests"]), ["ConfigMap", "ConfigMap", "Service", "Deployment"]);
    assert_eq!(
        json!([answer["unrecoverable"][0]["object"]["name"], answer["unrecoverable"][0]["keys"]]),
        json!(["login", ["data.password"]])
    );
    assert!(["ReplicaSet", "Pod"].iter().all(|kind| kinds(&answer["omitted"]).contains(kind)), "{answer:#}");
    let printed = recorder().run(&question);
    assert!(
        !format!("{answer}{}", printed.stdout).contains("redacted")
            && printed.stderr.contains("data.password"),
        "{printed:?}"
    );

    let file = format!("{}.yaml", ns.name);
    recorder().write(&file, printed.stdout);
    run(&mut apply(&file));
    assert_back(&admin, &before[..4]);
    admin.wait_running(&ns.name, 1);
    // Helm takes them for its own again.
    helm(&["install", "shop", chart.to_str().unwrap()]);
}

#[test]
fn a_namespace_comes_back_with_its_claims_on_their_volumes() {
    let Cast { ns, admin, person, .. } = Cast::new("stateful");
    let volume = |number: u32| {
        admin.create(&object("v1", "PersistentVolume", &format!("{}-{number}", ns.name)).with(json!({"spec": {
            "capacity": {"storage": "1Mi"}, "accessModes": ["ReadWriteOnce"], "storageClassName": ns.name,
            "persistentVolumeReclaimPolicy": "Retain", "nfs": {"server": "files.example.com", "path": format!("/{number}")},
        }})))
    };
    let volumes = [volume(0), volume(1)];
    let template = json!({"metadata": {"name": "data"}, "spec": ns.claim("")["spec"].clone().with(json!({"storageClassName": ns.name}))});
    let set = ns.deployment("db", 2).with(
        json!({"kind": "StatefulSet", "spec": {"serviceName": "db", "volumeClaimTemplates": [template]}}),
    );
    let job = ns.object("batch/v1", "Job", "load").with(json!({"spec": {"suspend": true, "template": {"spec": ns.pod("")["spec"].clone().with(json!({"restartPolicy": "Never"}))}}}));
    let (namespace, claims, tool) =
        (ns.itself(), [ns.claim("data-db-0"), ns.claim("data-db-1")], ns.pod("tool"));
    [&set, &job, &tool].iter().for_each(|it| drop(person.create(it)));
    admin.wait_running(&ns.name, 3);
    let before = deleting(&admin, &[&namespace, &set, &claims[0], &claims[1]], || {
        // One volume outlives its claim, and of the other only the disk does.
        person.delete(&volumes[1]);
        person.delete(&namespace);
    });
    verdict(&volumes[1], "to go", |it| it["state"] == "gone");

    let answer = recorder().json(&["restore", &namespace.target(), "--cascade", "--out", &ns.name]);
    let claim = "PersistentVolumeClaim";
    assert_eq!(
        kinds(&answer["manifests"]),
        ["Namespace", "PersistentVolume", claim, claim, "Pod", "StatefulSet", "Job"]
    );
    // A bare pod is refused until its namespace has the default account.
    until("all of it to apply", || apply(&ns.name).output().unwrap().status.success());
    take_steps(&answer);
    admin.wait_running(&ns.name, 3);
    assert_back(&admin, &before);
    assert!(claims.iter().all(|it| admin.get(it).unwrap()["status"]["phase"] == "Bound"));
}

#[test]
fn a_crd_comes_back_with_instances_that_no_stale_owner_gets_collected() {
    let cast = Cast::new("definition");
    let (ns, admin, definition) = (&cast.ns, &cast.admin, cast.kind("Widget"));
    let first = admin.create(&ns.custom(&definition, "first").with_finalizers(&[FINALIZER]));
    let owned = json!({"metadata": {"ownerReferences": [first.reference()]}, "spec": {"size": 2}});
    let second = admin.create(&ns.custom(&definition, "second").with(owned));
    let before = deleting(admin, &[&definition, &first, &second], || {
        cast.person.delete(&definition);
        cast.operator.set_finalizers(&admin.wait_stamped(&first), &[]);
    });

    let answer = recorder().json(&["restore", &definition.target(), "--cascade", "--out", &ns.name]);
    assert_eq!(kinds(&answer["manifests"]), ["CustomResourceDefinition", "Widget", "Widget"]);
    assert_eq!(answer["restored"][1]["dropped"], json!([format!("finalizer {FINALIZER}")]));
    apply(&ns.name).output().unwrap();
    take_steps(&answer);
    run(&mut apply(&ns.name));
    assert_back(admin, &before);
    for instance in [&first, &second].map(|it| admin.get(it).unwrap()) {
        assert_eq!(
            json!([instance["metadata"]["finalizers"], instance["metadata"]["ownerReferences"]]),
            json!([null, null])
        );
    }

    let warned =
        || recorder().run(&["restore", &second.target(), "-n", &ns.name]).stderr.contains("in use again");
    until("a warning of the name", warned);
    assert_eq!(recorder().run(&["restore", &definition.target(), "--out", &ns.name]).code, 2);
}
