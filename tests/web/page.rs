//! The page, used as a person would use it.

use kinquest_testkit::{ControlPlane, Kinquest, Object, free_address};
use serde_json::json;

use super::browser::{Browser, CONTROL, ENTER};
use super::{SECRET_VIEW, Served, demo};

#[test]
fn the_front_page_leads_to_the_cause_its_evidence_and_a_bundle() {
    let (kinquest, served) = demo();
    let verdict = kinquest.json(&["why", "secret/catalog-admin", "-n", "search"]);
    let deleter = verdict["deletion"]["actor"]["user"].as_str().unwrap();
    let browser = Browser::start();

    browser.open(&served.url);
    browser.shows("h1", "stuck");
    browser.shows("#overview", "never-replaced");
    browser.click("[data-part=cause] a.object", "catalog-admin");
    let shown = browser.shows("#verdict", deleter);
    for fact in ["proven", "snapshot-restorer", "search.example.com/protect", "deleted-while-wanted"] {
        assert!(shown.contains(fact), "{fact} is not in: {shown}");
    }
    browser.shows("#verdict [data-row=Cause]", verdict["cause"]["rule"].as_str().unwrap());
    browser.until("$('.kq-subject [data-finalizer] .kq-holding') && $('.kq-subject .kq-refused')");

    browser.click("#verdict .finding summary", "create-hit-terminating");
    browser.click("#verdict .finding[open] [data-row=Evidence] a", "409");
    browser.shows("#entry .request", "409");

    browser.click(".kq-subject .kq-mark.kq-stamped", "");
    browser.shows("#entry .request", "delete /api/v1/namespaces/search/secrets/catalog-admin");
    browser.shows("#entry .diff", "metadata.deletionTimestamp");

    browser.click(".export button", "Export");
    let bundle = browser.downloaded("kinquest-secret-catalog-admin.tar.gz");
    let bundle = bundle.to_str().unwrap();
    kinquest.ok(&["verify", bundle]);

    browser.click("#verdict a.user", deleter);
    browser.shows("#deleted", "catalog-admin");
    browser.shows("#refused", "catalog-admin");

    let from_bundle = Served::start(kinquest, &["--db", bundle]);
    browser.open(&from_bundle.at(SECRET_VIEW));
    browser.shows("#verdict", verdict["headline"].as_str().unwrap());
    browser.open(&from_bundle.at("/sql?query=SELECT name FROM deletions"));
    browser.shows("#result", "catalog-admin");
    assert_eq!(browser.complaints(), json!([]));
}

#[test]
fn the_console_runs_a_query_and_saves_it_as_csv() {
    const QUERY: &str = "SELECT kind, name FROM objects WHERE name = 'catalog-admin'";
    let browser = Browser::start();
    browser.open(&demo().1.at("/sql"));
    browser.shows(".schema", "deletions");

    browser.click("#statement", "");
    browser.press(&format!("{QUERY}{CONTROL}{ENTER}"));
    browser.shows("#result table", "catalog-admin");
    browser.click("#result button", "Download CSV");
    let csv = std::fs::read_to_string(browser.downloaded("kinquest.csv")).unwrap();
    assert_eq!(csv.lines().collect::<Vec<_>>(), ["kind,name", "Secret,catalog-admin"]);

    browser.open(&browser.url());
    browser.shows("#result table", "catalog-admin");
    browser.click("#statement", "");
    browser.press(&format!(" AND nonsense{CONTROL}{ENTER}"));
    browser.shows("#result .problem", "nonsense");

    browser.click(".examples a", "");
    browser.until("$('#result tbody tr')");
    assert_eq!(browser.complaints(), json!([]));
}

#[test]
fn a_signed_in_page_follows_the_cluster_and_keeps_its_markup_as_text() {
    // A Role's name may hold anything but a slash and a percent sign.
    const MARKUP: &str = "\"'><img data-injected src=x onerror=alert(1)><svg data-injected>";
    const TOKEN: &str = "a-token-for-this-test-only";
    let (plane, address) = (ControlPlane::shared(), free_address());
    let (namespace, kinquest) = (plane.namespace("markup"), Kinquest::new().on(plane));
    kinquest.write("token", TOKEN);
    let audit_log = plane.audit_log();
    let scope = ["--namespace", &namespace.name, "--namespaced-only", "--include", "roles,events"];
    let serving = ["--serve", &address, "--serve-token-file", "token", "--stall-after", "1s"];
    let _collector =
        kinquest.collect(&[&scope[..], &serving, &["--audit-log", audit_log.to_str().unwrap()]].concat());

    let browser = Browser::start();
    browser.open(&format!("http://{address}/search?kind=role&namespace={}", namespace.name));
    browser.click("input[name=token]", "");
    browser.press(&format!("{TOKEN}{ENTER}"));
    browser.shows("#found", "No recorded object matches");
    browser.complaints();

    let person = plane.admin().person(MARKUP).with_user_agent(MARKUP);
    let role = namespace.object("rbac.authorization.k8s.io/v1", "Role", MARKUP);
    let role = person.create(&role.with_finalizers(&["example.com/hold"]));
    let annotation = format!("</title></textarea></pre><script data-injected>alert(1)</script>{MARKUP}");
    person.patch(&role, json!({"metadata": {"annotations": {"note": annotation}}}));
    let event = namespace.event(&role, "Markup", &annotation);
    person.create(&event.with(json!({"metadata": {"name": "markup", "generateName": null}})));
    let is_inert = |selector: &str| {
        browser.shows(selector, MARKUP);
        assert_eq!(browser.value("$$('[data-injected]').length"), 0, "in {selector} of {}", browser.url());
    };

    // From here on nothing is reloaded: what appears has come by itself.
    is_inert("#found");
    browser.click("#found a.object", "");
    browser.shows("h1", "live");
    person.delete(&role);
    browser.shows("h1", "terminating");
    is_inert("#verdict a.user");
    browser.until("$('.kq-mark.kq-stamped')");
    browser.click("#entries .row", "annotations");
    is_inert("#entry .diff");

    let object_view = browser.url();
    browser.click("#verdict a.user", "");
    is_inert("#deleted");
    browser.open(&object_view.replace("/object?", "/state?"));
    is_inert(".body");
    for (view, selector) in [
        (format!("/?namespace={}", namespace.name), ".deletions"),
        (format!("/timeline?namespace={}", namespace.name), "#entries"),
        (format!("/sql?query=SELECT name, body FROM revisions WHERE uid = '{}'", role.uid()), "#result"),
    ] {
        browser.open(&format!("http://{address}{view}"));
        is_inert(selector);
    }
    assert_eq!(browser.complaints(), json!([]));

    browser.click("button", "Sign out");
    browser.shows("h1", "Sign in");
    person.set_finalizers(&role, &[]);
}
