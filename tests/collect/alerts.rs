//! Alerts from a real collector, through kills and receivers that fail.

use kinquest_testkit::{Alertmanager, ControlPlane, Kinquest, Object, Webhook, until};
use serde_json::Value;

const DELETER: &str = "erin@example.com";
const TOKEN: &str = "a-token-for-this-test-only";

fn statuses(messages: &[Value], rule: Option<&str>) -> Vec<Value> {
    messages.iter().filter(|it| it["rule"].as_str() == rule).map(|it| it["status"].clone()).collect()
}

#[test]
fn a_stall_is_told_once_and_resolved_through_kills_and_a_receiver_that_is_down_slow_and_busy() {
    let (plane, alertmanager, webhook) = (ControlPlane::shared(), Alertmanager::start(), Webhook::down());
    let (kinquest, namespace, admin) = (Kinquest::new().on(plane), plane.namespace("alerts"), plane.admin());
    let [url, token] = [kinquest.write("url", webhook.url()), kinquest.write("token", TOKEN)];
    let flags = [
        format!("--namespace={}", namespace.name),
        format!("--audit-log={}", plane.audit_log().display()),
        format!("--alertmanager={}", alertmanager.url()),
        format!("--notify-file={}", url.display()),
        format!("--notify-token-file={}", token.display()),
    ];
    let fixed = "--include=secrets,configmaps --stall-after=1s --alert-wait=1s --alert-deletions=cm --log-level=debug";
    let flags = Vec::from_iter(flags.iter().map(String::as_str).chain(fixed.split(' ')));
    let (mut collector, mut log) = (kinquest.collect(&flags), String::new());

    let held = admin.create(&namespace.secret("held", "value").with_finalizers(&["example.com/cleanup"]));
    admin.person(DELETER).delete(&held);
    let alert = collector.until("the alert to fire", || alertmanager.firing().pop());
    assert_eq!(
        [&alert["labels"]["rule"], &alert["annotations"]["deleted_by"]],
        ["stalled-finalizer", DELETER]
    );
    let failures = r#"kinquest_alert_messages_total{receiver="notify",outcome="failed""#;
    until("a delivery to fail", || collector.metric(failures).is_some());

    webhook.stall_one();
    webhook.refuse_one("429 Too Many Requests\nRetry-After: 1");
    webhook.listen();
    collector.until("the post that gets no answer", || !webhook.posts().is_empty());
    let note = admin.create(&namespace.config_map("note"));
    let is_recorded = || kinquest.run(&["why", &note.target(), "-n", &namespace.name]).code == 0;
    collector.until("recording to go on meanwhile", is_recorded);
    collector.kill();
    log += &collector.log();

    admin.person(DELETER).delete(&note);
    admin.set_finalizers(&held, &[]);
    let mut collector = kinquest.collect(&flags);
    let is_told = |rule, count| statuses(&webhook.taken(), rule).len() == count;
    collector.until("the rest", || is_told(Some("stalled-finalizer"), 2) && is_told(None, 1));
    let is_resolved = |page: &Value| page["status"] == "resolved" && page["commonLabels"] == alert["labels"];
    until("Alertmanager to pass the end on", || alertmanager.paged.taken().iter().any(is_resolved));
    log += &collector.stop();

    let (posts, taken) = (webhook.posts(), webhook.taken());
    assert_eq!(statuses(&taken, Some("stalled-finalizer")), ["opened", "closed"]);
    assert!(taken.iter().any(|it| it["rule"].is_null() && it["deletedBy"] == DELETER), "{taken:#?}");
    assert!(
        posts[..3].iter().all(|post| post.head == posts[0].head && post.head.contains(TOKEN)),
        "{posts:#?}"
    );
    assert!(log.contains("429") && !log.contains(Webhook::SECRET) && !log.contains(TOKEN), "{log}");
    assert_eq!(kinquest.run(&["verify"]).code, 0);
}

#[test]
fn doctor_sends_a_test_only_when_asked_and_says_which_receiver_fails() {
    let (alertmanager, webhook, down) = (Alertmanager::start(), Webhook::up(), Webhook::down());
    let kinquest = Kinquest::new().on(ControlPlane::shared());
    let urls = [alertmanager.url(), webhook.url(), down.url()];
    let doctor = |more: &[&str]| {
        let flags =
            ["doctor", "-o=json", "--alertmanager", &urls[0], "--notify", &urls[1], "--notify", &urls[2]];
        let output = kinquest.run(&[&flags, more].concat());
        assert!(!output.stdout.contains(Webhook::SECRET), "{output:#?}");
        let checks = output.json()["checks"].as_array().unwrap().clone();
        Vec::from_iter(checks.iter().filter(|it| it["topic"] == "alerts").map(|it| it["status"].clone()))
    };
    assert_eq!(doctor(&[]), ["info"; 3]);
    assert!(webhook.posts().is_empty());
    assert_eq!(doctor(&["--test-alert"]), ["ok", "ok", "error"]);
    assert_eq!(webhook.taken()[0]["status"], "test");
    assert_eq!(alertmanager.firing()[0]["labels"]["alertname"], "KinquestTest");
}

#[test]
fn a_mistake_in_the_settings_stops_the_collector_without_showing_a_url() {
    let (kinquest, url) = (Kinquest::new().on(ControlPlane::shared()), Webhook::down().url());
    for (flag, cause) in [
        (format!("--alertmanager=example.com/{}", Webhook::SECRET), "begins with http"),
        ("--notify-token-file=missing".into(), "cannot read missing"),
        ("--alert-rule=handler-gonne".into(), "no rule"),
        ("--alert-page-url=kinquest".into(), "--alert-page-url"),
        ("--check-every=0s".into(), "--check-every"),
    ] {
        let output = kinquest.run(&["collect", "--notify", &url, &flag]);
        assert!(output.code == 2 && output.stderr.contains(cause), "{output:#?}");
        assert!(!output.stderr.contains(Webhook::SECRET) && !kinquest.db().exists(), "{output:#?}");
    }
}
