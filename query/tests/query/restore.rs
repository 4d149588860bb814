//! The manifests that bring back what was deleted. Whether they apply is tested on a real control plane.

use kinquest_model::Answers;
use kinquest_model::answer::{ErrorKind, Restore};
use kinquest_model::question::RestoreQuestion;
use kinquest_testkit::Object;
use kinquest_testkit::objects::object;
use serde_json::{Value, json};

use crate::evidence::*;
use crate::scene::*;

const HASH: &str = "redacted:5c1e09ab:0d7f3a61c2b84e95a0f1d634";

fn question(object: &Value, cascade: bool) -> RestoreQuestion {
    RestoreQuestion { object: Some(object.target()), cascade: Some(cascade), ..Default::default() }
}

fn restore(scene: &Scene, object: &Value, cascade: bool) -> Restore {
    scene.case(Full).restore(&question(object, cascade)).unwrap()
}

fn names(restore: &Restore) -> Vec<&str> {
    restore.manifests.iter().map(Object::name).collect()
}

#[test]
fn the_state_is_the_last_before_the_stamp_or_the_one_asked_for() {
    let mut scene = Scene::new();
    let database = scene.managed(scene.custom("Database", "orders").with(json!({"status": {"ready": true}})));
    assert_eq!(scene.case(Full).restore(&question(&database, false)).unwrap_err().kind, ErrorKind::Invalid);
    let small = scene.now;
    scene.wait(1);
    scene.patch(PERSON, &database, json!({"spec": {"size": 2}}));
    scene.delete(PERSON, &database);
    scene.patch(OPERATOR, &database, json!({"spec": {"size": 0}}));
    assert_says(&restore(&scene, &database, false).warnings[0].reason, &["still Terminating"]);
    scene.set_finalizers(OPERATOR, &database, &[]);

    for evidence in WITH_STATES.into_iter().filter(|it| *it != AuditAlone) {
        let restore = scene.case(evidence).restore(&question(&database, false)).unwrap();
        assert_eq!(
            restore.manifests,
            [scene.custom("Database", "orders").with(json!({"spec": {"size": 2}}))]
        );
        assert_eq!(restore.warnings, []);
    }
    let earlier =
        scene.case(Full).restore(&RestoreQuestion { at: Some(small), ..question(&database, false) });
    assert_eq!(earlier.unwrap().manifests, [scene.custom("Database", "orders")]);
}

#[test]
fn no_hash_or_mask_is_ever_a_value() {
    // The last is `password: [redacted]` and a line of padding, in base64.
    let encoded = "cGFzc3dvcmQ6IFtyZWRhY3RlZF0KcGFkZGluZzogcGFkZGluZyBwYWRkaW5nCg==";
    for hidden in [HASH, &format!("dsn: {HASH}\n"), "[masked 3]", "https://app:[redacted]@db", encoded] {
        let mut scene = Scene::new();
        let settings =
            scene.create(PERSON, scene.ns.config_map("settings").with(json!({"data": {"dsn": hidden}})));
        let noted = scene.create(PERSON, scene.ns.config_map("noted").with_annotation("note", hidden));
        [&settings, &noted].iter().for_each(|it| scene.delete(PERSON, it));

        let withheld = restore(&scene, &settings, false);
        assert_eq!(
            (withheld.manifests.len(), &withheld.unrecoverable[0].keys),
            (0, &vec!["data.dsn".to_owned()])
        );
        assert_eq!(
            withheld.unrecoverable[0].incomplete.as_ref().unwrap()["data"],
            json!({"level": "1", "dsn": null})
        );
        let kept = restore(&scene, &noted, false);
        assert_eq!(
            (&kept.manifests[0]["metadata"]["annotations"], kept.unrecoverable.len()),
            (&json!({}), 1)
        );
    }
}

#[test]
fn a_cascade_has_what_went_with_it_and_what_that_needs() {
    let mut scene = Scene::new();
    let keeper = scene.create(PERSON, scene.ns.config_map("keeper"));
    let (settings, bystander) = (
        scene.create(PERSON, scene.ns.config_map("settings")),
        scene.create(PERSON, scene.ns.config_map("bystander")),
    );
    let database =
        scene.custom("Database", "orders").with(json!({"spec": {"configMapRef": {"name": "settings"}}}));
    let database =
        scene.create(PERSON, database.with(json!({"metadata": {"ownerReferences": [keeper.reference()]}})));
    let made = scene.create(OPERATOR, scene.ns.deployment("made", 1).owned_by(&database));
    let attached = scene
        .ns
        .config_map("attached")
        .with(json!({"metadata": {"ownerReferences": [database.reference()]}}));
    let attached = scene.create(PERSON, attached);
    scene.wait(5);
    [&settings, &bystander, &database].iter().for_each(|it| scene.delete(PERSON, it));
    [&made, &attached].iter().for_each(|it| scene.delete(COLLECTOR, it));

    assert_says(
        &restore(&scene, &database, false).warnings[0].reason,
        &["needs ConfigMap/settings", "its cascade"],
    );
    for evidence in [Full, WatchAlone] {
        let all = scene.case(evidence).restore(&question(&attached, true)).unwrap();
        assert_eq!(names(&all), ["attached", "settings", "orders"], "{evidence:?}");
        assert_eq!(all.omitted[0].object.name, "made");
        let owners = |position: usize| &all.manifests[position]["metadata"]["ownerReferences"];
        assert_eq!((owners(0), owners(2)), (&Value::Null, &json!([keeper.reference()])));
    }
}

#[test]
fn a_claim_whose_volume_was_reclaimed_comes_back_empty() {
    let mut scene = Scene::new();
    let claim = scene.create(PERSON, scene.ns.claim("data").with(json!({"spec": {"volumeName": "disk"}})));
    let spec = json!({"claimRef": claim.reference().with(json!({"namespace": "shop"})), "persistentVolumeReclaimPolicy": "Delete"});
    let volume = scene.create(OPERATOR, object("v1", "PersistentVolume", "disk").with(json!({"spec": spec})));
    scene.delete(PERSON, &claim);
    scene.delete(OPERATOR, &volume);
    let restore = restore(&scene, &claim, true);
    assert_eq!(restore.manifests, [scene.ns.claim("data")]);
    assert!(restore.unrecoverable.iter().any(|it| it.reason.contains("comes back empty")), "{restore:#?}");
}

#[test]
fn it_warns_of_a_deleter_that_would_do_it_again_and_of_a_name_in_use() {
    let mut scene = Scene::new();
    let settings = scene.ns.config_map("settings");
    for _ in 0..2 {
        scene.create(PERSON, settings.clone());
        scene.wait(5);
        scene.delete(OPERATOR, &settings);
        scene.wait(5);
    }
    scene.create(PERSON, settings.clone().with(json!({"data": {"level": "2"}})));
    let restore = restore(&scene, &settings, false);
    assert_eq!(restore.manifests, [settings]);
    assert_says(&restore.warnings[0].reason, &["in use again"]);
    assert_says(&restore.warnings[1].reason, &["operators:manager has deleted this name twice"]);
}
