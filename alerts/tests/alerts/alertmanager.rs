//! Against the real Alertmanager.

use std::time::Duration;

use kinquest_alerts::Protocol;
use kinquest_model::Time;
use kinquest_testkit::{Alertmanager, until};
use serde_json::{Value, json};

use crate::rig::*;
use crate::scene::*;

fn firing(alertmanager: &Alertmanager) -> Vec<Value> {
    outside(|| alertmanager.firing())
}

/// The test's own blocking client cannot be used on an async thread.
fn outside<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| scope.spawn(work).join().unwrap())
}

#[tokio::test]
async fn an_alert_keeps_its_labels_comes_back_after_a_restart_and_is_resolved() {
    let mut alertmanager = outside(Alertmanager::start);
    let mut rig = Rig::started(|_| {}).await;
    let held = rig.strand(3);
    assert_eq!(rig.gist().await, ["opened handler-gone 3"]);

    // A receiver that is added is told of what is open, and the other is not told again.
    rig.receivers.push(receiver(Protocol::Alertmanager, alertmanager.url() + "/"));
    rig.start().await;
    assert!(rig.news().await.is_empty());
    let [first] = &firing(&alertmanager)[..] else { panic!("one alert is to fire") };
    let id = &rig.webhook.taken()[0]["id"];
    assert_eq!(
        first["labels"],
        json!({"alertname": "KinquestFinding", "id": id, "rule": "handler-gone", "severity": "error", "namespace": "shop"})
    );
    assert_eq!([&first["annotations"]["deleted_by"], &first["annotations"]["count"]], [PERSON, "3"]);
    assert!(first["annotations"]["cause"].as_str().unwrap().contains(OTHER_PERSON), "{first:#}");
    assert!(first["annotations"]["next"].is_string() && first["generatorURL"].is_string(), "{first:#}");
    let is_paged = |alertmanager: &Alertmanager, status: &str| {
        until(status, || alertmanager.paged.taken().iter().any(|page| page["status"] == status));
    };
    is_paged(&alertmanager, "firing");

    outside(|| alertmanager.restart());
    rig.deliver(Time::now() + Duration::from_secs(61)).await;
    assert_eq!(firing(&alertmanager)[0]["fingerprint"], first["fingerprint"]);

    rig.scene.set_finalizers(OPERATOR, &held[0], &[]);
    rig.scene.wait(30);
    rig.news().await;
    let [fewer] = &firing(&alertmanager)[..] else { panic!("one alert is to fire") };
    assert_eq!([&fewer["fingerprint"], &fewer["annotations"]["count"]], [&first["fingerprint"], &json!("2")]);

    held[1..].iter().for_each(|it| drop(rig.scene.set_finalizers(OPERATOR, it, &[])));
    rig.news().await;
    rig.deliver(Time::now() + Duration::from_secs(600)).await;
    assert!(firing(&alertmanager).is_empty());
}
