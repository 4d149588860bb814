//! Objects over the limit, in a record that can be read whole and in one that cannot.

use kinquest_model::{Json, Omission};

use super::*;
use crate::oversize::OBJECT_BYTES;

const SIZES: [usize; 2] = [OBJECT_BYTES, limits::RECORD_BYTES];

fn widget(rules: &str) -> Value {
    json!({
        "apiVersion": "example.com/v1", "kind": "Widget",
        "metadata": {"name": "big", "namespace": "db", "uid": "u", "resourceVersion": "7", "finalizers": ["a/b"]},
        "spec": {"rules": rules, "size": 1},
    })
}

/// Too large values are put in as text, because a debug build takes seconds to write them as JSON.
fn enlarged(text: &str, bytes: usize) -> String {
    text.replacen("RULES", &"a rule. ".repeat(bytes / 8), 1)
}

fn write(verb: &str, name: &str, reply: Value) -> Value {
    let mut event = event(1);
    event["objectRef"] = json!({"resource": "widgets", "namespace": "db", "name": name});
    (event["verb"], event["responseObject"]) = (verb.into(), reply);
    event
}

fn assert_nothing_else_is_lost(result: &Imported) {
    assert_eq!(result.skipped(), [(Skip::LargeValues, 1)]);
    let is_gap = |it: &Record| matches!(it, Record::Coverage(it) if matches!(it.claim, kinquest_model::Claim::Blind { .. }));
    assert!(!result.records.iter().any(is_gap));
}

#[test]
fn a_request_keeps_all_but_the_large_values_of_its_object() {
    let log = lines([event(0), write("update", "big", widget("RULES")), event(2)]);
    for bytes in SIZES {
        let result = imported(enlarged(&log, bytes));
        assert_nothing_else_is_lost(&result);
        let [_, request, _] = &result.requests()[..] else { panic!("a request is missing") };
        assert_eq!((&*request.user.username, &*request.omissions), ("opérateur", &[Omission::Bodies][..]));
        assert!(request.response_body.as_ref().unwrap().value() == widget(Json::LEFT_OUT));
    }
}

#[test]
fn a_dump_keeps_the_same_and_the_objects_that_follow() {
    let mut next = widget("few");
    next["metadata"] = json!({"name": "next", "uid": "v", "creationTimestamp": "2026-03-14T12:00:00Z"});
    let list = format!("{:#}", json!({"apiVersion": "v1", "items": [widget("RULES"), next], "kind": "List"}));
    for bytes in SIZES {
        let result = imported(enlarged(&list, bytes));
        assert_nothing_else_is_lost(&result);
        let bodies: Vec<_> = result.revisions().iter().map(|it| it.body.as_ref().unwrap().value()).collect();
        assert!(bodies == [widget(Json::LEFT_OUT), next.clone()]);
    }
}

#[test]
fn the_limit_is_on_each_object_of_a_list() {
    let list = json!({"kind": "WidgetList", "items": [widget("RULES"), widget("RULES"), widget("RULES")]});
    let sizes = [OBJECT_BYTES * 4 / 5, OBJECT_BYTES, OBJECT_BYTES / 2];
    let result = imported(
        sizes.iter().fold(lines([write("deletecollection", "", list)]), |log, it| enlarged(&log, *it)),
    );
    let items = &result.requests()[0].response_body.as_ref().unwrap().value()["items"];
    let kept = [0, 1, 2].map(|index| items[index]["spec"]["rules"].as_str().unwrap().len());
    assert_eq!(kept, [sizes[0], Json::LEFT_OUT.len(), sizes[2]]);
}

#[test]
fn an_event_that_an_envelope_holds_as_too_long_a_text_is_reported_as_lost() {
    let wrapped = json!({"log": "RULES", "stream": "stdout", "time": "2026-03-14T12:00:01Z"});
    let result = imported(enlarged(&lines([event(0), wrapped, event(2)]), limits::RECORD_BYTES));
    assert_eq!((result.summary.requests, result.skipped()), (2, vec![(Skip::TooLong, 1)]));
}
