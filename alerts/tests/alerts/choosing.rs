//! Users choose by severity, rule and namespace, and can ask for deletions.

use kinquest_alerts::Choice;
use kinquest_model::Record;
use kinquest_model::answer::Severity;
use kinquest_testkit::{Namespace, Object};

use crate::rig::*;
use crate::scene::*;

fn claims(choice: &mut Choice) {
    choice.deletions = vec!["persistentvolumeclaim".into(), "no-such-kind".into()];
}

#[tokio::test]
async fn findings_are_chosen_by_their_own_rule_or_that_of_their_cause_and_by_namespace() {
    type Choose = fn(&mut Choice);
    let cases: [(Choose, bool); 7] = [
        (|it| it.rules = vec!["handler-gone".into()], true),
        (|it| it.rules = vec!["stalled-finalizer".into()], true),
        (|it| it.rules = vec!["wait-cycle".into()], false),
        (|it| it.ignored = vec!["handler-gone:shop/shop/*".into()], false),
        (|it| it.ignored = vec!["*:shop/elsewhere/*".into()], true),
        (|it| it.namespaces = vec!["shop".into()], true),
        (|it| it.namespaces = vec!["elsewhere".into()], false),
    ];
    for (choose, is_sent) in cases {
        let mut rig = Rig::started(choose).await;
        rig.strand(2);
        assert_eq!(
            rig.gist().await,
            Vec::from_iter(is_sent.then_some("opened handler-gone 2")),
            "{:?}",
            rig.choice
        );
    }
}

#[tokio::test]
async fn a_warning_is_left_out_of_errors_and_a_new_choice_applies_to_what_is_open() {
    let mut rig = Rig::started(|choice| choice.severity = Severity::Error).await;
    let held = rig.strand(2);
    assert_eq!(rig.gist().await, ["opened handler-gone 2"]);
    rig.scene.set_finalizers(PERSON, &held[0], &[]);
    assert_eq!(rig.gist().await, NOTHING);
    rig.choice.namespaces = vec!["elsewhere".into()];
    rig.start().await;
    assert_eq!(rig.gist().await, ["deselected handler-gone 2"]);
    rig.choice.namespaces.clear();
    rig.start().await;
    assert_eq!(rig.gist().await, ["opened handler-gone 1"]);
}

#[tokio::test]
async fn each_deletion_of_a_chosen_kind_is_told_once_with_its_deleter() {
    let mut rig = Rig::started(claims).await;
    let [one, two] = ["one", "two"].map(|name| rig.scene.create(PERSON, rig.scene.ns.claim(name)));
    let other = rig.scene.create(PERSON, rig.scene.ns.config_map("other"));
    rig.scene.wait(3);
    rig.scene.delete(PERSON, &other);
    rig.scene.delete(PERSON, &one);
    let [told] = &rig.news().await[..] else { panic!("{:#?}", rig.webhook.taken()) };
    assert_eq!(gist(told), "happened deletion 1");
    assert_eq!([&told["deletedBy"], &told["objects"][0]["uid"]], [PERSON, one.uid()]);

    // This one's request comes late, and a kill comes between.
    rig.scene.delete(OTHER_PERSON, &two);
    let request = rig.scene.records.pop().filter(|it| matches!(it, Record::Request(_))).unwrap();
    assert_eq!(rig.gist().await, NOTHING);
    rig.start().await;
    rig.scene.records.push(request);
    let [told] = &rig.news().await[..] else { panic!("{:#?}", rig.webhook.taken()) };
    assert_eq!([&told["deletedBy"], &told["objects"][0]["uid"]], [OTHER_PERSON, two.uid()]);
    for _ in 0..3 {
        rig.scene.wait(70);
        assert_eq!(rig.gist().await, NOTHING);
    }
}

#[tokio::test]
async fn a_deletion_with_no_request_names_nobody_and_one_request_is_one_alert() {
    let mut rig = Rig::started(claims).await;
    let claim = |name| Namespace::named("shop").claim(name).with_label("app", "db");
    let [lone, one, two] = ["lone", "one", "two"].map(|name| rig.scene.create(PERSON, claim(name)));
    rig.scene.wait(3);
    rig.scene.stamp(&lone, 0);
    rig.scene.wait(50);
    let [told] = &rig.news().await[..] else { panic!("{:#?}", rig.webhook.taken()) };
    assert!(told["deletedBy"].is_null() && told["text"].as_str().unwrap().contains("unknown"), "{told:#}");
    rig.scene.delete_collection(PERSON, "app=db", &[&one, &two]);
    assert_eq!(rig.gist().await, ["happened deletion 2"]);
}

#[tokio::test]
async fn causes_beyond_the_bound_share_an_alert_that_says_so() {
    let mut rig = Rig::started(claims).await;
    for number in 0..510 {
        let claim = rig.scene.create(PERSON, rig.scene.ns.claim(&format!("c{number}")));
        rig.scene.delete(PERSON, &claim);
    }
    let told = rig.news().await;
    let shared = Vec::from_iter(told.iter().filter(|it| it["count"] != 1));
    assert_eq!((told.len(), shared.len(), gist(shared[0])), (501, 1, "happened deletion 10".into()));
    assert!(shared[0]["text"].as_str().unwrap().contains("causes may differ"), "{:#}", shared[0]);
}
