use crate::{Served, VIEWS, status};

#[test]
fn every_view_keeps_cluster_text_as_text_and_allows_nothing_inline() {
    let served = Served::open();
    for view in VIEWS.into_iter().chain(["/object?object=pod/absent"]) {
        let reply = served.get(view).send().unwrap();
        assert_eq!(reply.status(), if view.contains("absent") { 404 } else { 200 }, "{view}");
        let policy = reply.headers()["content-security-policy"].to_str().unwrap();
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{policy}");

        let html = reply.text().unwrap();
        assert!(html.contains("&lt;markup a=&quot;b&quot;"), "{view} shows none of the text");
        for forbidden in
            ["<markup", "a=\"b\"", "c='d'", "\u{202e}", " style=", "<style", "<script>", "\"http"]
        {
            let found =
                html.find(forbidden).map(|at| &html[html.floor_char_boundary(at.saturating_sub(80))..at]);
            let is_namespace = found.is_some_and(|before| before.ends_with("xmlns="));
            assert!(found.is_none() || is_namespace, "{view} has {forbidden} after {found:?}");
        }
    }
}

#[test]
fn zooming_draws_without_asking_again() {
    let served = Served::open();
    assert_eq!(status(served.get("/object?uid=u")), 200);
    served.stand_in.asked.lock().clear();
    for part in ["axis", "lanes", "list"] {
        let zoomed = format!("/object?uid=u&part={part}&from=2026-03-01T00:00:01Z&to=2026-03-01T00:00:02Z");
        assert_eq!(status(served.get(&zoomed)), 200);
    }
    assert!(served.stand_in.asked.lock().is_empty());
}

#[test]
fn links_keep_the_point_of_view() {
    let served = Served::open();
    let html = served.get("/?stallAfter=5s&at=2026-03-01").send().unwrap().text().unwrap();
    assert!(html.contains("href=\"/object?at=2026-03-01&amp;stallAfter=5s&amp;object="));
    let asked = served.stand_in.asked.lock();
    assert!(asked.iter().any(|it| it["stallAfter"] == 5.0 && it["at"] == "2026-03-01T00:00:00.000000Z"));
}

#[test]
fn odd_addresses_are_answered_or_refused_but_never_fail() {
    let served = Served::open();
    for (view, expected) in [
        ("/timeline?part=lanes&group=18446744073709551615&width=0", 200),
        ("/timeline?from=9999-01-01&to=0001-01-01&even=1", 200),
        ("/timeline?from=0001-01-01&to=9999-12-31&even=1", 200),
        ("/timeline?entry=-9223372036854775808.x", 200),
        ("/findings?offset=18446744073709551615", 200),
        ("/timeline?part=other", 400),
        ("/timeline?width=wide", 400),
        ("/?at=noon", 400),
        ("/actor", 400),
        ("/object", 400),
        ("/rules/none", 404),
        ("/assets/any/none.js", 404),
    ] {
        assert_eq!(status(served.get(view)), expected, "{view}");
    }
}

#[test]
fn a_time_of_day_is_given_its_date() {
    let reply = Served::open().get("/timeline?since=0:00&entry=1.a").send().unwrap();
    assert_eq!(reply.headers()["location"], "/timeline?entry=1.a&since=2026-03-01+00:00");
}

#[test]
fn a_mistake_is_shown_as_text_beside_its_field_and_nothing_is_asked() {
    let served = Served::open();
    for (view, field) in [
        ("/timeline?namespace=kept&since=<markup>", "since"),
        ("/actor?user=u&namespace=kept&since=2026-03-02&until=2026-03-01", "since"),
        ("/findings?namespace=kept&rules=<markup>", "rules"),
        ("/search?namespace=kept&selector=<markup> in (", "selector"),
        ("/?namespace=kept&at=<markup>", "at"),
        ("/?namespace=kept&stallAfter=<markup>", "stallAfter"),
    ] {
        let reply = served.get(view).send().unwrap();
        assert_eq!(reply.status(), 400, "{view}");
        let html = reply.text().unwrap();
        let mut labels = html.split("<label").filter_map(|rest| Some(rest.split_once("</label>")?.0));
        let label = labels.find(|label| label.contains("class=\"mistake\"")).unwrap();
        assert!(label.contains(&format!("name=\"{field}\"")), "{view}: {label}");
        assert!(html.contains("value=\"kept\"") && !html.contains("<markup"), "{view}");
    }
    assert!(served.stand_in.asked.lock().is_empty());
}

#[test]
fn a_view_of_the_whole_record_says_that_as_of_does_not_apply() {
    let served = Served::open();
    for view in ["/sql", "/coverage"] {
        let says = |query| {
            served.get(&format!("{view}{query}")).send().unwrap().text().unwrap().contains("not apply")
        };
        assert_eq!((says("?at=2026-03-01"), says("")), (true, false), "{view}");
    }
    served.get("/state?uid=u&at=2026-03-01&time=2026-03-02").send().unwrap();
    assert_eq!(served.stand_in.asked.lock()[0]["at"], "2026-03-01T00:00:00.000000Z");
}
