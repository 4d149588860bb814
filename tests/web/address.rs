//! The address and the view never part, and what the address chooses is in sight on any screen.

use serde_json::json;

use super::browser::{Browser, CONTROL, ENTER};
use super::{SECRET_VIEW, demo};

fn is_in_sight(selector: &str) -> String {
    format!(
        "((box) => box.top >= 0 && box.left >= 0 && box.bottom <= innerHeight && box.right <= innerWidth)
         ($('{selector}').getBoundingClientRect())"
    )
}

#[test]
fn apply_back_and_a_shared_link_keep_the_zoom_and_the_entry() {
    let browser = Browser::start();
    browser.resize(1280, 800);
    browser.open(&demo().1.at(SECRET_VIEW));
    browser.click("#entries .row", "created");
    browser.shows("#entry header", "created");
    browser.press("+");
    browser.until("location.search.includes('from=')");
    let (link, entry) = (browser.url(), browser.value("$('#entry').innerText"));

    browser.click("#record", "");
    browser.enter("input[name=stallAfter]", "30s");
    browser.shows("#record", "stall after 30s");
    assert_eq!(browser.url(), format!("{link}&stallAfter=30s"));
    browser.back();
    browser.until("!$('#record').innerText.includes('stall') && !$('input[name=stallAfter]').value");
    assert_eq!((browser.url(), browser.value("$('#entry').innerText")), (link.clone(), entry));

    browser.open("about:blank");
    browser.open(&link);
    browser.until(&format!("{} && {}", is_in_sight("#entry .change"), is_in_sight(".picture")));

    browser.resize(390, 800);
    browser.click("#record", "");
    browser.until(&format!("{} && document.documentElement.scrollWidth <= 390", is_in_sight(".popup")));
    for field in ["", "&field=spec.replicas"] {
        browser.open(&demo().1.at(&format!("/blame?object=deploy/checkout&namespace=payments{field}")));
        browser.until("$$('#blame .user').length > 5 && $$('#blame .user').every(it => it.getBoundingClientRect().right <= 390)");
    }
    assert_eq!(browser.complaints(), json!([]));
}

#[test]
fn an_edited_query_is_kept_and_a_failed_one_leaves_no_result() {
    let browser = Browser::start();
    browser.open(&demo().1.at("/sql?query=SELECT 1"));
    browser.click("#statement", "");
    browser.press(" + 1");
    browser.click("nav a", "Coverage");
    browser.shows("h1", "What is recorded");
    browser.back();
    browser.until("$('#statement').value === 'SELECT 1 + 1' && $('#result table')");

    // Too long for an address, so the server never sees it as a query.
    browser.value("$('#statement').value += ' '.repeat(100000)");
    browser.click("#statement", "");
    browser.press(&format!("{CONTROL}{ENTER}"));
    browser.until("$('#result .problem') && !$('#result :is(table, button)')");
}
