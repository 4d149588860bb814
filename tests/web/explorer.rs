//! The timeline in a browser: keys, zoom, links that can be shared, and many lanes.

use kinquest_testkit::{Kinquest, Namespace, Object};
use serde_json::{Value, json};

use super::browser::{Browser, ENTER};
use super::{Served, demo};

#[test]
fn the_keyboard_reaches_an_entry_and_its_link_opens_the_same_view() {
    let served = &demo().1;
    let browser = Browser::start();
    browser.open(&served.url);
    browser.press(&format!("/broker/replay{ENTER}"));
    browser.shows("#found", "replay");
    browser.press(&format!("j{ENTER}"));
    browser.shows("#verdict", "Waits for");
    browser.until("$$('#waits .kq-card').length > 1 && $('#waits .kq-leaf')");

    browser.shows("#entry header", "deletion asked");
    let row = "$$('#entries .row').findIndex((row) => row.matches('[aria-current]'))";
    let stamp = browser.value(row);
    browser.press("jjj");
    browser.until(&format!("{row} === {stamp} + 3"));
    browser.press("k");
    browser.until(&format!("{row} === {stamp} + 2"));
    let window = "$('.kq-time-axis').dataset.from + $('.kq-time-axis').dataset.to";
    for zoom in [&(|| browser.press("+")) as &dyn Fn(), &|| browser.drag(".picture", 200)] {
        let before = browser.value(window);
        zoom();
        browser.until(&format!("{window} !== {before}"));
    }
    let (zoomed, entry) = (browser.value(window), browser.value("$('#entry').innerText"));

    let ground = "getComputedStyle(document.body).backgroundColor";
    let light = browser.value(ground);
    browser.press("d");
    browser.open(&browser.url());
    assert_eq!((browser.value(window), browser.value("$('#entry').innerText")), (zoomed, entry));
    assert_ne!(browser.value(ground), light);

    browser.press("0");
    browser.until("!location.search.includes('from=')");
    browser.press("gc");
    browser.shows("h1", "What is recorded");
    assert_eq!(browser.complaints(), json!([]));
}

#[test]
fn of_five_hundred_lanes_only_those_in_sight_are_drawn() {
    let object = |number: u32| {
        let created = format!("2026-03-01T00:{:02}:{:02}Z", number / 60, number % 60);
        let metadata =
            json!({"uid": format!("uid-{number}"), "resourceVersion": "1", "creationTimestamp": created});
        Namespace::named("wide")
            .config_map(&format!("member-{number:03}"))
            .with(json!({"metadata": metadata}))
    };
    let items: Vec<Value> =
        [object(0)].into_iter().chain((1..500).map(|n| object(n).owned_by(&object(0)))).collect();
    let kinquest = Kinquest::new();
    kinquest.write("family.json", json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string());
    kinquest.ok(&["import", "family.json"]);
    let served = Served::start(&kinquest, &[]);

    let browser = Browser::start();
    browser.open(&served.at("/object?uid=uid-0"));
    browser.shows("#timeline-size", "500 lanes");
    browser.until("$('[data-lane=\"0\"]') && !$('[data-lane=\"499\"]')");
    browser.value("$('.picture').scrollTop = $('.picture').scrollHeight");
    browser.until("$('[data-lane=\"499\"]') && !$('[data-lane=\"0\"]') && $$('[data-lane]').length < 64");
    browser.click("[data-lane=\"499\"] .kq-mark", "");
    browser.shows("#entry h3", "member-499");
    assert_eq!(browser.complaints(), json!([]));
}
