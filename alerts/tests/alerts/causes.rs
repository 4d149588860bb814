//! One cause is one alert, which holds the verdict and is told once as it opens and once as it ends.

use kinquest_testkit::{Object, Webhook};
use serde_json::{Value, json};

use crate::rig::*;
use crate::scene::*;

/// Makes an owner whose deletion waits for this object.
fn wait_for(scene: &mut Scene, held: &Value) {
    let owner = scene.create(PERSON, scene.custom("Mall", "owner").with_finalizers(&["foregroundDeletion"]));
    let reference = json!({
        "apiVersion": "example.com/v1", "kind": "Mall", "name": "owner", "uid": owner.uid(), "blockOwnerDeletion": true,
    });
    scene.patch(PERSON, held, json!({"metadata": {"ownerReferences": [reference]}}));
    scene.delete(PERSON, &owner);
}

#[tokio::test]
async fn many_objects_behind_one_missing_operator_are_one_alert_that_ends_with_the_last() {
    let mut rig = Rig::started(|_| {}).await;
    let held = rig.strand(30);
    let [opened] = &rig.news().await[..] else { panic!("{:#?}", rig.webhook.taken()) };
    assert_eq!(gist(opened), "opened handler-gone 30");
    assert_eq!([&opened["deletedBy"], &opened["namespace"], &opened["severity"]], [PERSON, "shop", "error"]);
    let (text, url) = (opened["text"].as_str().unwrap(), opened["url"].as_str().unwrap());
    for part in
        ["Shop shop/shop-", "*Cause:*", OTHER_PERSON, "*Deleted:*", PERSON, "*Next:*", "and 25 more so far"]
    {
        assert!(text.contains(part), "{part} is not in:\n{text}");
    }
    assert!(
        url.starts_with("https://kinquest.example.com/prod/object?object=shop.example.com%2Fshop-"),
        "{url}"
    );
    assert!(text.ends_with(&format!("<{}|Open the verdict>", url.replace('&', "&amp;"))), "{text}");

    // Neither a kill nor the loss of every projection says it again.
    rig.store.rebuild().await.unwrap();
    rig.start().await;
    held[1..].iter().for_each(|it| drop(rig.scene.set_finalizers(OPERATOR, it, &[])));
    assert_eq!(rig.gist().await, NOTHING);
    rig.scene.set_finalizers(OPERATOR, &held[0], &[]);
    let [closed] = &rig.news().await[..] else { panic!("{:#?}", rig.webhook.taken()) };
    assert_eq!((gist(closed), &closed["id"]), ("closed handler-gone 30".into(), &opened["id"]));
    assert!(closed["text"].as_str().unwrap().contains("*Ended:*"), "{closed:#}");
    rig.scene.wait(A_WHILE);
    assert_eq!(rig.gist().await, NOTHING);
}

#[tokio::test]
async fn two_causes_are_two_alerts_and_what_waits_for_one_joins_it() {
    let mut rig = Rig::started(|_| {}).await;
    let other =
        rig.scene.create(PERSON, rig.scene.ns.config_map("other").with_finalizers(&["example.org/hold"]));
    rig.scene.delete(PERSON, &other);
    let held = rig.strand(1);
    wait_for(&mut rig.scene, &held[0]);
    rig.scene.wait(A_WHILE);
    let mut told = rig.gist().await;
    told.sort();
    assert_eq!(told, ["opened handler-gone 2", "opened stalled-finalizer 1"]);
}

#[tokio::test]
async fn a_cause_that_is_found_later_supersedes_the_bare_stall() {
    let mut rig = Rig::started(|_| {}).await;
    let operator = rig.scene.deploy_operator();
    let held = rig.scene.managed(rig.scene.custom("Shop", "main"));
    rig.scene.delete(PERSON, &held);
    rig.scene.wait_with(OPERATOR, A_WHILE);
    let [first] = &rig.news().await[..] else { panic!("{:#?}", rig.webhook.taken()) };
    rig.scene.delete(OTHER_PERSON, &operator);
    rig.scene.wait(A_WHILE);
    let superseded = format!("superseded {} 1", first["rule"].as_str().unwrap());
    assert_eq!(rig.gist().await, [&superseded, "opened handler-gone 1"]);
}

#[tokio::test]
async fn what_only_waits_follows_the_cause_of_what_it_waits_for() {
    let mut rig = Rig::started(|_| {}).await;
    let operator = rig.scene.deploy_operator();
    let held = rig.scene.managed(rig.scene.custom("Shop", "main"));
    wait_for(&mut rig.scene, &held);
    rig.scene.delete(PERSON, &held);
    rig.scene.wait_with(OPERATOR, A_WHILE);
    let [first] = &rig.gist().await[..] else { panic!("{:#?}", rig.webhook.taken()) };
    rig.scene.delete(OTHER_PERSON, &operator);
    let mut told = Vec::new();
    for _ in 0..3 {
        rig.scene.wait(A_WHILE);
        told.extend(rig.gist().await);
    }
    assert_eq!(told, ["opened handler-gone 1", &first.replace("opened", "superseded")]);
    rig.scene.set_finalizers(OPERATOR, &held, &[]);
    assert_eq!(rig.gist().await, ["closed handler-gone 2"], "the owner has joined it");
}

#[tokio::test]
async fn what_late_records_disprove_is_retracted() {
    let mut rig = Rig::started(|_| {}).await;
    let held = rig.scene.managed(rig.scene.custom("Shop", "main"));
    rig.scene.delete(PERSON, &held);
    rig.scene.wait(2);
    rig.step().await;
    rig.scene.set_finalizers(OPERATOR, &held, &[]);
    let late = std::mem::take(&mut rig.scene.records);
    rig.scene.wait(A_WHILE);
    let [opened] = &rig.gist().await[..] else { panic!("{:#?}", rig.webhook.taken()) };
    rig.scene.records.extend(late);
    assert_eq!(rig.gist().await, [opened.replace("opened", "retracted")]);
}

#[tokio::test]
async fn what_is_over_at_once_is_told_once_however_many_objects_it_befell() {
    let mut rig = Rig::started(|choice| choice.rules = vec!["finalizer-forced".into()]).await;
    let held = rig.strand(3);
    held.iter().for_each(|it| drop(rig.scene.set_finalizers(PERSON, it, &[])));
    assert_eq!(rig.gist().await, ["happened finalizer-forced 3"]);
    rig.scene.wait(A_WHILE);
    assert_eq!(rig.gist().await, NOTHING);
}

#[tokio::test]
async fn a_first_start_on_an_old_record_announces_only_what_is_still_open() {
    let mut rig = Rig::with(Webhook::up()).await;
    rig.choice.deletions = vec!["shops".into()];
    rig.step().await;
    let held = rig.strand(3);
    rig.step().await;
    rig.scene.set_finalizers(PERSON, &held[0], &[]);
    rig.step().await;
    // The kept verdicts still have this one as open.
    rig.scene.set_finalizers(PERSON, &held[1], &[]);
    rig.scene.wait(2);
    rig.start().await;
    assert_eq!(rig.gist().await, ["opened handler-gone 1"]);
}

#[tokio::test]
async fn values_are_masked_and_what_the_cluster_says_mentions_nobody() {
    const VALUE: &str = "correct-horse-battery";
    let mut rig = Rig::started(|_| {}).await;
    let scene = &mut rig.scene;
    scene.deploy_operator();
    scene.create(PERSON, scene.ns.config_map("settings").with(json!({"data": {"phrase": VALUE}})));
    let held = scene.managed(scene.custom("Shop", "main"));
    scene.delete("<!channel> @here", &held);
    for _ in 0..10 {
        scene.wait_with(OPERATOR, 20);
        scene.refuse(OPERATOR, "patch", &held, 403, &format!("denied <@U012AB> *for* {VALUE}"));
    }
    let [opened] = &rig.news().await[..] else { panic!("{:#?}", rig.webhook.taken()) };
    let text = opened["text"].as_str().unwrap();
    assert!(
        text.contains("denied") && text.contains("[masked") && !opened.to_string().contains(VALUE),
        "{text}"
    );
    assert!(text.contains("&lt;!channel&gt;") && !text.contains("@here"), "{text}");
    assert_eq!(text.matches('<').count(), 1, "only the link is markup: {text}");
}
