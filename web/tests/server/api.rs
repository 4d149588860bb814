use std::sync::atomic::Ordering;

use kinquest_evidence::ExportQuestion;
use kinquest_model::answer::{ErrorKind, Timeline};
use kinquest_model::question::{ObjectQuestion, SearchQuestion, TimelineQuestion};
use kinquest_model::{AnswerError, Answers};
use kinquest_web::{Exporter, Remote, RemoteOptions, Sql, SqlQuestion};
use serde_json::{Value, json};

use crate::stand_in::filled;
use crate::{Served, status};

#[test]
fn every_question_and_answer_crosses_the_wire_unchanged() {
    let served = Served::open();
    let (remote, local) = (served.remote(), &*served.stand_in);
    macro_rules! same {
        ($($method:ident),*) => {$(
            assert_eq!(remote.$method(&filled()), local.$method(&filled()), stringify!($method));
            let asked = std::mem::take(&mut *local.asked.lock());
            assert_eq!(asked[0], asked[1], stringify!($method));
        )*};
    }
    same!(why, show, tree, diff, blame, impact, restore, timeline, stuck, check, search);
    assert_eq!(remote.status(), local.status());
    assert_eq!(remote.reference(), local.reference());

    let absent = ObjectQuestion { object: Some("pod/absent".into()), ..Default::default() };
    assert_eq!(remote.why(&absent).unwrap_err(), local.why(&absent).unwrap_err());
}

#[test]
fn results_and_bundles_arrive_whole_or_not_at_all() {
    let served = Served::open();
    let (remote, local) = (served.remote(), &*served.stand_in);
    let (mut far, mut near) = (Vec::new(), Vec::new());
    assert_eq!(remote.query(&filled(), &mut far), local.query(&filled(), &mut near));
    let everything: ExportQuestion = filled();
    assert_eq!(remote.export(&everything, &mut far), local.export(&everything, &mut near));
    assert_eq!(far, near);
    let asked = local.asked.lock().clone();
    assert_eq!((&asked[0], &asked[2]), (&asked[1], &asked[3]));

    for (query, complaint) in [("fails late", "out of time"), ("endless", "larger than the 64 MiB")] {
        let mut written = Vec::new();
        let error = remote.query(&SqlQuestion { query: query.into(), ..Default::default() }, &mut written);
        assert!(error.unwrap_err().message.contains(complaint) && written.is_empty(), "{query}");
    }
}

#[test]
fn pages_add_up_to_the_answer_that_the_first_was_cut_from() {
    let served = Served::open();
    served.stand_in.recorded_since.store(5, Ordering::SeqCst);
    let whole = served.stand_in.timeline(&TimelineQuestion::default()).unwrap();

    let (mut entries, mut sizes) = (Vec::new(), Vec::new());
    let mut next = Some("?pageSize=3".to_owned());
    while let Some(query) = next {
        let reply = served.get(&format!("/api/v1/timeline{query}")).send().unwrap();
        assert_eq!(reply.headers()["kinquest-total"], "7");
        let link = reply.headers().get("link").map(|link| link.to_str().unwrap());
        next = link.map(|link| link[1..].strip_suffix(">; rel=\"next\"").unwrap().to_owned());
        let page: Timeline = reply.json().unwrap();
        assert_eq!(page.lanes, whole.lanes);
        sizes.push(page.entries.len());
        entries.extend(page.entries);
        served.stand_in.recorded_since.fetch_add(1, Ordering::SeqCst);
    }
    assert_eq!((sizes, entries), (vec![3, 3, 1], whole.entries));
    assert_eq!(status(served.get("/api/v1/timeline?continue=forgotten.3")), 410);
}

#[test]
fn a_malformed_request_gets_the_error_type_and_never_the_code_for_no_record() {
    let served = Served::open();
    for (request, expected) in [
        (served.get("/api/v1/why?at=yesterday"), 400),
        (served.get("/api/v1/why?stallAfter=NaN"), 400),
        (served.get("/api/v1/stuck?stallAfter=-1"), 400),
        (served.get("/api/v1/check?pageSize=0"), 400),
        (served.get("/api/v1/sql"), 400),
        (served.get("/api/v1/nothing"), 404),
        (served.post("/api/v1/why"), 405),
        (served.post("/api/v1/sql").body("SELECT 1"), 415),
        (served.post("/api/v1/sql").json(&json!({"query": 1})), 422),
    ] {
        let reply = request.send().unwrap();
        let url = reply.url().to_string();
        assert_eq!(reply.status(), expected, "{url}");
        assert_eq!(reply.json::<AnswerError>().unwrap().kind, ErrorKind::Invalid, "{url}");
    }
}

#[test]
fn a_limit_is_capped() {
    let served = Served::open();
    served.remote().search(&SearchQuestion { limit: Some(u32::MAX), ..Default::default() }).unwrap();
    assert_eq!(served.stand_in.asked.lock()[0]["limit"], 50_000);
}

#[test]
fn the_openapi_document_describes_routes_that_answer_and_refers_only_to_itself() {
    fn references<'a>(value: &'a Value, found: &mut Vec<&'a str>) {
        found.extend(value["$ref"].as_str());
        let children = value.as_object().into_iter().flat_map(|object| object.values());
        children.chain(value.as_array().into_iter().flatten()).for_each(|child| references(child, found));
    }
    let served = Served::open();
    let document: Value = served.get("/api/v1/openapi.json").send().unwrap().json().unwrap();
    let mut found = Vec::new();
    references(&document, &mut found);
    assert!(found.contains(&"#/components/schemas/Verdict"));
    found.iter().for_each(|target| assert!(document.pointer(&target[1..]).is_some(), "{target}"));

    let paths = document["paths"].as_object().unwrap();
    assert_eq!(paths.len(), 15);
    paths
        .keys()
        .for_each(|path| assert_eq!(status(served.get(&format!("{path}?query=rows"))), 200, "{path}"));
}

#[test]
fn the_client_says_what_is_wrong_with_an_address() {
    let served = Served::open();
    let failure =
        |url: &str| Remote::connect(url, &RemoteOptions::default()).and_then(|it| it.status()).unwrap_err();
    assert!(
        failure(&format!("{}/elsewhere", served.url)).message.contains("did not answer as kinquest does")
    );
    assert!(failure(&served.url.replace("http:", "https:")).message.starts_with("no answer from https://"));
    let with_password = failure(&served.url.replace("//", "//ann:hunter2@"));
    assert!(with_password.kind == ErrorKind::Invalid && !format!("{with_password:?}").contains("hunter2"));

    let bare = served.url.trim_start_matches("http://");
    assert!(Remote::connect(bare, &RemoteOptions::default()).unwrap().status().is_ok());
}
