//! Answers say what was not seen, and conclude nothing from it.

use kinquest_model::answer::{ErrorKind, Gap, State};
use kinquest_model::question::ObjectQuestion;
use kinquest_model::{Answers, Change, Claim, GroupResource, Record, Scope, Source};

use crate::evidence::*;
use crate::scene::*;

#[test]
fn a_deletion_found_by_relisting_has_a_window_until_a_log_fills_the_gap() {
    let mut scene = Scene::new();
    let config = scene.create(PERSON, scene.ns.config_map("settings"));
    let Some(Record::Revision(created)) =
        scene.records.iter().rfind(|it| matches!(it, Record::Revision(_))).cloned()
    else {
        unreachable!()
    };
    scene.wait(10);
    let blind_from = scene.now;
    scene.unseen_by(&[Source::Watch], |scene| {
        scene.wait(30);
        scene.delete(OTHER_PERSON, &config);
        scene.wait(30);
    });
    let (change, since, resource_version) = (Change::Deleted, Some(blind_from), String::new());
    scene.records.push(
        kinquest_model::Revision {
            time: scene.now,
            change,
            since,
            relisted: true,
            resource_version,
            body: None,
            ..*created
        }
        .into(),
    );

    let verdict = scene.case(WatchAlone).verdict(&config);
    let window = verdict.deletion.unwrap().window.unwrap();
    assert!(window.from <= blind_from && window.to == scene.now, "{window:?}");
    assert_eq!(verdict.coverage.gaps[0].reason, "the connection broke");
    for evidence in [Full, Metadata] {
        assert_eq!(scene.case(evidence).deleter(&config).as_deref(), Some(OTHER_PERSON), "{evidence:?}");
    }
}

#[test]
fn now_is_the_moment_asked_about_or_the_end_of_the_record() {
    let mut scene = Scene::new();
    let cart = scene.managed(scene.custom("Cart", "main"));
    let before = scene.now;
    scene.wait(1);
    scene.delete(PERSON, &cart);
    scene.wait(30);
    let early = scene.now;
    scene.wait(A_WHILE);
    let case = scene.case(Full);
    let at = |at| case.why(&ObjectQuestion { at, ..about(&cart) }).unwrap();
    assert_eq!((at(Some(before)).state, at(Some(before)).deletion), (State::Live, None));
    assert_eq!((at(Some(early)).state, at(Some(early)).finalizers[0].stalled), (State::Terminating, false));
    assert_eq!((at(None).at, at(None).finalizers[0].stalled), (scene.now, true));
}

#[test]
fn no_record_says_whether_the_kind_was_watched() {
    let mut scene = Scene::new();
    scene.records.retain(|record| !matches!(record, Record::Coverage(_)));
    let scope = |resource| Scope { resource: Some(GroupResource::named(resource)), namespace: None };
    scene.claim(Source::Watch, Claim::Sees { scope: scope("configmaps") });
    scene.claim(Source::Watch, Claim::Blind { scope: scope("secrets"), reason: "forbidden".into() });
    scene.wait(10);
    let case = scene.case(WatchAlone);
    let hints = |object| {
        let error = case.why(&by_name(&object)).unwrap_err();
        assert_eq!(error.kind, ErrorKind::NotFound);
        error.hints.join("\n")
    };
    assert_says(&hints(scene.ns.config_map("absent")), &["were being watched"]);
    assert_says(&hints(scene.ns.secret("absent", "")), &["not being watched: forbidden"]);
}

#[test]
fn a_snapshot_says_what_a_recording_would_add() {
    let mut scene = Scene::new();
    let cart = scene.managed(scene.custom("Cart", "main"));
    scene.delete(PERSON, &cart);
    scene.wait(A_WHILE);
    let verdict = scene.case(Snapshot).verdict(&cart);
    assert!(verdict.finalizers[0].stalled && verdict.finalizers[0].added_by.is_none());
    assert_says(&verdict.notes.join("\n"), &["snapshot", "who deleted"]);
}

#[test]
fn a_short_loss_of_audit_records_is_a_gap_and_not_silence() {
    let mut scene = Scene::new();
    let cart = scene.managed(scene.custom("Cart", "main"));
    scene.unseen_by(&[Source::Audit], |scene| scene.wait(2));
    scene.wait(30);
    let gaps = scene.case(Full).verdict(&cart).coverage.gaps;
    assert_eq!(gaps.iter().map(|gap| gap.source).collect::<Vec<_>>(), [Source::Audit]);
}

#[test]
fn a_life_that_came_and_went_within_a_gap_is_found_in_the_audit_log() {
    let mut scene = Scene::new();
    let first = scene.create(PERSON, scene.ns.config_map("settings"));
    scene.wait(10);
    let since = Some(scene.now);
    let mut missing = None;
    scene.unseen_by(&[Source::Watch], |scene| {
        scene.wait(10);
        scene.delete(PERSON, &first);
        missing = scene.records.iter().rfind(|it| matches!(it, Record::Revision(_))).cloned();
        scene.wait(10);
        let second = scene.create(OPERATOR, scene.ns.config_map("settings"));
        scene.wait(10);
        scene.log(OTHER_PERSON, "delete", &second, 200, |_| {});
        scene.wait(10);
    });
    let Some(Record::Revision(missing)) = missing else { unreachable!() };
    scene.records.push(
        kinquest_model::Revision { time: scene.now, since, relisted: true, body: None, ..*missing }.into(),
    );
    let verdict = scene.case(Metadata).why(&by_name(&first)).unwrap();
    assert_eq!(verdict.deletion.unwrap().actor.unwrap().user, OTHER_PERSON);
    assert_eq!(verdict.other_lives[0].deleted_by.as_deref(), Some(PERSON));
}

#[test]
fn the_moment_before_a_new_resources_first_list_is_a_gap_only_where_it_had_objects() {
    let mut scene = Scene::new();
    let watch = |record: &Record| matches!(record, Record::Coverage(it) if it.source == Source::Watch);
    scene.records.retain(|record| !watch(record));
    let scope = |name: &str| Scope { resource: Some(GroupResource::named(name)), namespace: None };
    scene.claim(Source::Watch, Claim::Sees { scope: scope("configmaps") });
    let install = |scene: &mut Scene, kind: &str, seconds, has_early_one: bool| {
        let scope = scope(&format!("{}s.example.com", kind.to_lowercase()));
        scene.wait(5);
        scene.claim(Source::Watch, Claim::Blind { scope: scope.clone(), reason: "it was new".into() });
        scene.wait_millis(100);
        let early = has_early_one.then(|| scene.create(PERSON, scene.custom(kind, "early")));
        scene.wait(seconds);
        scene.claim(Source::Watch, Claim::Sees { scope });
        scene.wait_millis(100);
        (early, scene.create(PERSON, scene.custom(kind, "late")))
    };
    let (_, cart) = install(&mut scene, "Cart", 0, false);
    let (early, late) = install(&mut scene, "Shop", 0, true);
    install(&mut scene, "Till", 60, false);
    for evidence in [Full, WatchAlone] {
        let case = scene.case(evidence);
        let resources = |gaps: Vec<Gap>| Vec::from_iter(gaps.into_iter().filter_map(|gap| gap.resource));
        let printed = resources(case.check(&Default::default()).unwrap().coverage.gaps);
        assert_eq!(printed, ["shops.example.com", "tills.example.com"], "{evidence:?}");
        assert_eq!(resources(case.status().unwrap().coverage.gaps).len(), 3);
        let counts = [&cart, early.as_ref().unwrap(), &late].map(|it| case.verdict(it).coverage.gaps.len());
        assert_eq!(counts, [0, 1, 0], "{evidence:?}");
    }
}
