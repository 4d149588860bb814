//! Versions that a restore sets back, and a clock that is.

use std::time::Duration;

use kinquest_model::answer::State;
use kinquest_model::{Answers, Claim, Coverage, Record, Scope, Source};
use kinquest_testkit::Object;
use serde_json::json;

use crate::evidence::*;
use crate::scene::*;

#[test]
fn a_restore_sets_objects_back_and_brings_them_back() {
    let mut scene = Scene::new();
    let [edited, stamped, removed] = ["edited", "stamped", "removed"].map(|name| scene.ns.config_map(name));
    let [edited, stamped, removed] =
        [edited, stamped.with_finalizers(&[FINALIZER]), removed].map(|it| scene.create(PERSON, it));
    let backup = scene.backup();
    scene.wait(10);
    scene.patch(PERSON, &edited, json!({"data": {"level": "2"}}));
    scene.delete(PERSON, &stamped);
    scene.delete(PERSON, &removed);
    scene.wait(10);
    let before = scene.now;
    scene.restore(backup);
    scene.wait(A_WHILE);
    for evidence in [Full, Metadata, WatchAlone] {
        let case = scene.case(evidence);
        assert_eq!(case.show(&about(&edited)).unwrap().body["data"]["level"], "1");
        for object in [&stamped, &removed] {
            let verdict = case.verdict(object);
            assert_eq!((verdict.state, verdict.deletion), (State::Live, None), "{evidence:?}");
            assert_says(&verdict.notes.join(" "), &["restore"]);
        }
        assert!(case.faults().is_empty() && case.stuck(&Default::default()).unwrap().problems.is_empty());
        let then = kinquest_model::question::ObjectQuestion { at: Some(before), ..about(&removed) };
        assert_eq!(case.why(&then).unwrap().state, State::Gone);
    }

    scene.delete(OTHER_PERSON, &removed);
    scene.wait(1);
    for evidence in [Full, Metadata] {
        assert_eq!(scene.case(evidence).deleter(&removed).as_deref(), Some(OTHER_PERSON), "{evidence:?}");
    }
}

#[test]
fn what_a_restore_brings_back_can_hang_and_hold_others_up() {
    let mut scene = Scene::new();
    let held = scene.create(PERSON, scene.ns.config_map("held").with_finalizers(&[FINALIZER]));
    scene.delete(PERSON, &held);
    scene.wait(10);
    let backup = scene.backup();
    scene.wait(10);
    scene.set_finalizers(OPERATOR, &held, &[]);
    scene.wait(10);
    scene.restore(backup);
    scene.wait(A_WHILE);
    for evidence in [Full, Metadata, WatchAlone] {
        let problems = scene.case(evidence).stuck(&Default::default()).unwrap().problems;
        let stuck: Vec<_> = problems.iter().flat_map(|it| &it.objects).map(|it| &it.object.name).collect();
        assert_eq!(stuck, ["held"], "{evidence:?}");
    }

    let shop = scene.current(&scene.ns.itself());
    scene.delete(PERSON, &shop);
    scene.wait(A_WHILE);
    for evidence in [Full, Metadata, WatchAlone] {
        let blockers = scene.case(evidence).verdict(&shop).blockers;
        assert!(blockers.iter().any(|it| it.object.name == "held"), "{evidence:?}: {blockers:#?}");
    }

    scene.set_finalizers(OPERATOR, &held, &[]);
    scene.wait(1);
    assert!(scene.case(Full).verdict(&shop).blockers.is_empty());
}

#[test]
fn a_clock_that_ran_ahead_does_not_leave_now_in_the_future() {
    const HOUR: Duration = Duration::from_secs(3_600);
    let mut scene = Scene::new();
    let held = scene.create(PERSON, scene.ns.config_map("held").with_finalizers(&[FINALIZER]));
    let stepped = scene.now;
    scene.wait(5);
    let early = scene.create(PERSON, scene.ns.config_map("early"));
    scene.wait(5);
    let set_back = scene.now;
    scene.wait(5);
    scene.delete(PERSON, &held);
    scene.wait(10);
    for evidence in [Full, WatchAlone] {
        let mut records = scene.records(evidence);
        records.retain_mut(|record| match record {
            Record::Revision(it) if (stepped..set_back).contains(&it.time) => {
                it.time = it.time + HOUR;
                true
            }
            Record::Coverage(it) => it.source != Source::Watch || it.claim != Claim::Heartbeat,
            _ => true,
        });
        // Each run resumes where the one before it stopped.
        let runs =
            [("run", stepped, stepped), ("ahead", stepped, set_back + HOUR), ("back", set_back, scene.now)];
        for (run, from, to) in runs {
            let claims = [(from, Claim::Sees { scope: Scope::default() }), (to, Claim::Heartbeat)];
            records.extend(claims.map(|(time, claim)| {
                Record::Coverage(Coverage { time, source: Source::Watch, run: run.into(), claim })
            }));
        }
        let case = Case::of([records]);
        let verdict = case.verdict(&held);
        assert!(verdict.at <= scene.now && !verdict.finalizers[0].stalled, "{verdict:#?}");
        assert!(case.faults().is_empty());
        assert!(case.show(&about(&early)).unwrap().time < set_back);
    }
}
