//! The page on an audit log without bodies or UIDs, of several days with a gap of two.

use kinquest_testkit::Kinquest;
use serde_json::json;

use super::Served;
use super::browser::Browser;

const PIPELINE: &str = "system:serviceaccount:ci:pipeline";

/// Each request is on a ConfigMap in `shop`, on a day of March 2026.
fn log(requests: &[(&str, &str, &str, &str, u16)]) -> String {
    let line = |&(time, user, verb, name, code): &(&str, &str, &str, &str, u16)| {
        let event = json!({
            "apiVersion": "audit.k8s.io/v1", "kind": "Event", "level": "Metadata", "stage": "ResponseComplete",
            "auditID": format!("request-{time}"), "verb": verb, "user": {"username": user},
            "requestURI": format!("/api/v1/namespaces/shop/configmaps/{name}"),
            "objectRef": {"apiVersion": "v1", "resource": "configmaps", "namespace": "shop", "name": name},
            "responseStatus": {"code": code},
            "requestReceivedTimestamp": format!("2026-03-{time}:00.000000Z"),
            "stageTimestamp": format!("2026-03-{time}:00.010000Z"),
        });
        format!("{event}\n")
    };
    requests.iter().map(line).collect()
}

#[test]
fn a_record_of_several_days_is_told_truly() {
    let kinquest = Kinquest::new();
    let first = [
        ("01T09:00", "ann", "create", "twice", 201),
        ("01T09:10", PIPELINE, "delete", "twice", 200),
        ("01T09:20", "ann", "create", "twice", 201),
    ];
    let second = [
        ("03T10:00", PIPELINE, "patch", "old", 200),
        ("03T10:02", PIPELINE, "get", "locked", 403),
        ("03T10:03", PIPELINE, "delete", "locked", 403),
        ("03T10:04", PIPELINE, "delete", "locked", 403),
    ];
    kinquest.write("first.log", log(&first));
    kinquest.write("second.log", log(&second));
    kinquest.ok(&["import", "first.log", "second.log"]);
    let (served, browser) = (Served::start(&kinquest, &[]), Browser::start());

    browser.open(&served.url);
    browser.shows("h1", "Cannot tell what is stuck");
    browser.enter(".find input", "ConfigMap shop/twice");
    browser.until("$$('#found tbody tr').length === 2");
    browser.click("#found tbody tr:last-child a.object", "twice");
    browser.shows("#verdict", "was deleted at 2026-03-01 09:10:00 by ci:pipeline");
    assert!(!browser.shows(".actions", "Export").contains("YAML"));

    browser.enter(".find input", "ci:pipeline");
    browser.click("#found section a.user", PIPELINE);
    for (deed, name) in [("#deleted", "twice"), ("#changed", "old"), ("#refused", "locked")] {
        browser.shows(deed, name);
    }
    browser.shows("#refused", "delete refused with 403\n×2");
    browser.shows("#refused", "get refused with 403\n2026-03-03 10:02:00");
    browser.shows("#headline", "1 gap");
    browser.enter("input[name=since]", "10:01");
    browser.shows("#headline", "no gaps from 2026-03-03 10:01:00 to 10:04:00");

    browser.open(&served.at("/timeline?since=2026-03-03&near=2026-03-03T10:04:00Z&request=request-03T10:04"));
    browser.shows("#entry .request", "request-03T10:04");
    browser.shows("#entries [aria-current]", "delete refused");
    browser.shows("#entries", "get refused");
    browser.shows("#entries", "old patch");
    browser.enter("input[name=namespace]", "shpo");
    browser.shows("label:has([name=namespace])", "no such namespace");

    browser.open(&served.at("/coverage"));
    browser.shows(".strips", "2026-03-01 09:00:00 to 2026-03-03 10:04:00");
    browser.shows("#coverage tbody", "2026-03-03 10:00:00");
    assert_eq!(browser.complaints(), json!([]));
}
