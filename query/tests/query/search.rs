//! Finding an object, and picking one life of its name.

use std::ops::ControlFlow;

use kinquest_model::answer::State;
use kinquest_model::question::{ObjectQuestion, SearchQuestion, TimelineQuestion};
use kinquest_model::{Answers, LifeFilter};
use kinquest_query::rows::Visit;
use kinquest_testkit::Object;

use crate::evidence::*;
use crate::scene::*;

#[test]
fn an_object_is_found_by_each_form_in_which_answers_write_it() {
    let mut scene = Scene::new();
    scene.create(PERSON, scene.ns.secret("dns", ""));
    scene.create(PERSON, scene.ns.config_map("other"));
    let mut records = scene.records(WatchAlone);
    for record in &mut records {
        if let kinquest_model::Record::Revision(revision) = record
            && revision.key.name == "dns"
        {
            revision.uid = "20465d08-4a2e-439e-9294-e50f57b05064".into();
        }
    }
    let case = Case::of([records]);
    let names = |text: &str| {
        let found = case.search(&SearchQuestion { text: Some(text.into()), ..Default::default() }).unwrap();
        found.objects.into_iter().map(|it| it.object.name).collect::<Vec<_>>()
    };
    let forms = ["shop/dns", "Secret shop/dns", "Secret/dns", "Secret dns", "secret/dns -n shop", "20465d08"];
    for text in forms.into_iter().chain(["secrets/shop/dns", "dns -n shop"]) {
        assert_eq!(names(text), ["dns"], "{text}");
    }
    for text in ["default/dns", "ConfigMap shop/dns", "secret/dns -n default", "20465d09", "a/b/c/d"] {
        assert!(names(text).is_empty(), "{text}");
    }
}

#[test]
fn as_of_a_moment_a_search_knows_nothing_later() {
    let mut scene = Scene::new();
    let config = scene.create(PERSON, scene.ns.config_map("settings"));
    scene.wait(5);
    let at = Some(scene.now);
    scene.wait(5);
    scene.delete(OTHER_PERSON, &config);
    scene.wait(5);
    scene.create(PERSON, scene.ns.config_map("settings"));
    for evidence in [Full, MetadataAlone] {
        let case = scene.case(evidence);
        let found = |deleted| {
            let question =
                SearchQuestion { text: Some("settings".into()), at, deleted, ..Default::default() };
            case.search(&question)
                .unwrap()
                .objects
                .into_iter()
                .map(|it| (it.state, it.deleted_by))
                .collect::<Vec<_>>()
        };
        assert_eq!((found(None), found(Some(true))), (vec![(State::Live, None)], vec![]), "{evidence:?}");
    }
}

#[test]
fn a_life_without_a_uid_is_picked_by_a_time_and_its_end_is_still_known() {
    let mut scene = Scene::new();
    let born = scene.now;
    let config = scene.create(PERSON, scene.ns.config_map("settings"));
    scene.wait(60);
    let deleted = scene.now;
    scene.delete(OTHER_PERSON, &config);
    scene.amend(|request| request.outcome.as_mut().unwrap().uid.clear());
    scene.wait(60);
    let reborn = scene.now;
    scene.create(PERSON, scene.ns.config_map("settings"));
    let case = scene.case(MetadataAlone);
    let why = |time| case.why(&ObjectQuestion { uid: Some(format!("@{time}")), ..by_name(&config) }).unwrap();
    let first = why(born);
    assert_eq!((first.object.uid, first.state), (None, State::Gone));
    assert_eq!(first.deletion.unwrap().actor.unwrap().user, OTHER_PERSON);
    assert_eq!(why(reborn).state, State::Live);

    let lanes = case.timeline(&TimelineQuestion::default()).unwrap().lanes;
    let ends = lanes.iter().filter_map(|lane| Some(lane.gone_at?.whole_second()));
    assert_eq!(ends.collect::<Vec<_>>(), [deleted.whole_second()]);
}

#[test]
fn the_end_of_the_record_is_not_taken_for_the_time_of_a_deletion() {
    let mut scene = Scene::new();
    let [first, second] = ["b-first", "a-second"]
        .map(|name| scene.create(PERSON, scene.ns.config_map(name).with_finalizers(&["example.com/x"])));
    for object in [&first, &second] {
        scene.wait(60);
        scene.delete(PERSON, object);
    }
    let deleted = scene.now;
    scene.wait(3600);
    let case = scene.case(MetadataAlone);
    let found = case.search(&SearchQuestion { deleted: Some(true), ..Default::default() }).unwrap().objects;
    assert_eq!(Vec::from_iter(found.iter().map(|it| &*it.object.name)), ["a-second", "b-first"]);

    let mut times = Vec::new();
    let visit = Visit { filter: LifeFilter::on(&key_of(&second)), threads: 1 };
    case.objects(&visit, |row| {
        times.push(row.deleted_at);
        ControlFlow::Continue(())
    })
    .unwrap();
    assert_eq!(times, [found[0].deleted_at]);
    assert!(times[0].is_some_and(|time| time <= deleted));
}
