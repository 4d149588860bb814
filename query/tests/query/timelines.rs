//! A timeline tells all of what it is kept to, and nothing else.

use kinquest_model::answer::{EntryKind, ErrorKind, Timeline, Unseen};
use kinquest_model::question::{SurveyQuestion, TimelineQuestion};
use kinquest_model::{Answers, Source, Span};
use kinquest_testkit::Object;
use serde_json::json;

use crate::evidence::*;
use crate::scene::*;

const TWO_DAYS: u64 = 2 * 24 * 3600;

fn in_shop() -> TimelineQuestion {
    TimelineQuestion { namespace: Some("shop".into()), ..Default::default() }
}

fn by(actor: &str) -> TimelineQuestion {
    TimelineQuestion { actor: Some(actor.into()), ..Default::default() }
}

fn deleted(timeline: &Timeline) -> Vec<&str> {
    let is_deletion = |kind| matches!(kind, EntryKind::Deleted | EntryKind::Stamped);
    let deletions = timeline.entries.iter().filter(|entry| is_deletion(entry.kind));
    let mut names: Vec<_> = deletions.map(|entry| entry.object.name.as_str()).collect();
    names.sort_unstable();
    names
}

fn told(timeline: &Timeline) -> Vec<(&str, &str, u64)> {
    timeline.entries.iter().map(|it| (it.object.name.as_str(), it.summary.as_str(), it.count)).collect()
}

#[test]
fn an_identity_deleted_what_its_deletecollection_swept_and_is_found_by_its_short_name() {
    let mut scene = Scene::new();
    let [first, second, earlier] =
        ["a", "b", "c"].map(|name| scene.create(PERSON, scene.ns.config_map(name)));
    scene.wait(5);
    scene.delete(PERSON, &earlier);
    // Any sooner, and at level Metadata the sweep is a candidate for this deletion too.
    scene.wait(1);

    scene.delete(PERSON, &scene.ns.itself());
    scene.delete_collection(NAMESPACE_CONTROLLER, "", &[&first, &second]);
    scene.wait(5);
    for evidence in [Full, Metadata, AuditAlone, MetadataAlone] {
        let case = scene.case(evidence);
        for name in [NAMESPACE_CONTROLLER, "kube-system:namespace-controller"] {
            let timeline = case.timeline(&by(name)).unwrap();
            assert_eq!(deleted(&timeline), ["a", "b"], "{evidence:?}");
            assert_eq!(timeline.actor.as_deref(), Some(NAMESPACE_CONTROLLER));
        }
        assert_eq!(deleted(&case.timeline(&in_shop()).unwrap()), ["a", "b", "c", "shop"], "{evidence:?}");
        let own = case.timeline(&TimelineQuestion { actor: Some(PERSON.into()), ..in_shop() }).unwrap();
        assert_eq!(deleted(&own), ["c", "shop"], "{evidence:?}");
    }
}

#[test]
fn writes_and_refusals_are_told_though_nothing_else_shows_their_objects() {
    let mut scene = Scene::new();
    let since = Some(scene.now + std::time::Duration::from_secs(1));
    scene.wait(5);
    let [old, locked] = ["old", "locked"].map(|name| scene.ns.config_map(name));
    for (verb, object, code) in
        [("patch", &old, 200), ("patch", &old, 200), ("get", &locked, 403), ("delete", &locked, 403)]
    {
        scene.log(OPERATOR, verb, object, code, |_| {});
    }
    let case = scene.case(MetadataAlone);
    for question in [in_shop(), by(OPERATOR), TimelineQuestion::default()] {
        let timeline = case.timeline(&TimelineQuestion { since, ..question }).unwrap();
        let expected = [
            ("old", "patch", 2),
            ("locked", "get refused with 403", 1),
            ("locked", "delete refused with 403", 1),
        ];
        assert_eq!(told(&timeline), expected);
    }
}

#[test]
fn an_event_counts_only_its_repeats_within_the_range() {
    let mut scene = Scene::new();
    let claim = scene.create(PERSON, scene.ns.claim("data"));
    let event = scene.create(OPERATOR, scene.ns.event(&claim, "FailedBinding", "no volume"));
    let mut times = Vec::new();
    for count in 2..=7 {
        scene.wait(15);
        times.push(scene.now);
        scene.patch(OPERATOR, &event, json!({"count": count}));
    }
    let case = scene.case(Full);
    let repeats = |since, until| {
        let entries = case.timeline(&TimelineQuestion { since, until, ..in_shop() }).unwrap().entries;
        let events = entries.into_iter().filter(|entry| entry.kind == EntryKind::Event);
        events.map(|it| (it.time.whole_second(), it.count)).collect::<Vec<_>>()
    };
    let before = |index: usize| Some(times[index].shifted(-7_000_000));
    assert_eq!(repeats(before(2), None), [(times[2].whole_second(), 4)]);
    assert_eq!(repeats(before(2), before(4)), [(times[2].whole_second(), 2)]);
    assert_eq!(repeats(before(2), Some(times[2].shifted(-1))), []);
    assert_eq!(repeats(None, None)[0].1, 7);
}

#[test]
fn as_of_a_moment_no_lane_knows_of_a_later_deletion() {
    let mut scene = Scene::new();
    let config = scene.create(PERSON, scene.ns.config_map("settings"));
    scene.wait(5);
    let at = Some(scene.now);
    scene.wait(5);
    scene.delete(OTHER_PERSON, &config);
    for evidence in [Full, MetadataAlone] {
        for question in [in_shop(), by(PERSON)] {
            let lanes =
                scene.case(evidence).timeline(&TimelineQuestion { at, until: at, ..question }).unwrap().lanes;
            let lane = lanes.iter().find(|lane| lane.object.name == config.name()).unwrap();
            assert_eq!((&lane.deleted_by, lane.gone_at), (&None, None), "{evidence:?}");
        }
    }
}

#[test]
fn gaps_are_counted_for_the_period_that_is_named() {
    let mut scene = Scene::new();
    scene.wait(60);
    let outage = scene.now;
    scene.unseen_by(&[Source::Watch, Source::Audit], |scene| scene.wait(TWO_DAYS));
    scene.wait(60);
    let since = scene.now;
    scene.create(PERSON, scene.ns.config_map("settings"));
    for (evidence, gaps) in [(Full, 2), (MetadataAlone, 1)] {
        let case = scene.case(evidence);
        for question in [in_shop(), by(PERSON)] {
            let ask =
                |since, until| case.timeline(&TimelineQuestion { since, until, ..question.clone() }).unwrap();
            let (whole, later) = (ask(None, None).coverage, ask(Some(since), None).coverage);
            assert_eq!((whole.period, whole.gaps.len()), (None, gaps));
            assert_eq!((later.period, later.gaps.len()), (Some(Span::new(since, scene.now)), 0));
            let within = ask(Some(outage.shifted(60_000_000)), Some(outage.shifted(90_000_000)));
            assert_says(&within.notes.concat(), &["lies in a gap"]);
        }
    }
    let now = scene.case(Full).stuck(&SurveyQuestion::default()).unwrap().coverage;
    assert_eq!((now.period, now.gaps.len()), (Some(Span::instant(scene.now)), 0));
}

#[test]
fn what_the_record_lacks_is_not_taken_for_quiet() {
    let mut scene = Scene::new();
    let before = Some(scene.now.shifted(-3_600_000_000));
    scene.wait(5);
    for evidence in [Full, MetadataAlone] {
        let case = scene.case(evidence);
        let lacks = |namespace: &str, at| {
            let namespace = Some(namespace.to_owned());
            let survey = SurveyQuestion { namespace: namespace.clone(), at, ..Default::default() };
            let timeline =
                case.timeline(&TimelineQuestion { namespace, until: at, ..Default::default() }).unwrap();
            assert_eq!(timeline.coverage.unseen.is_some(), !timeline.notes.is_empty());
            [case.stuck(&survey).unwrap().coverage, case.check(&survey).unwrap().coverage, timeline.coverage]
                .map(|coverage| coverage.unseen)
        };
        assert_eq!(lacks("shpo", None), [Some(Unseen::Namespace); 3]);
        assert_eq!(lacks("shop", before), [Some(Unseen::Period); 3]);
        let states = (evidence == MetadataAlone).then_some(Unseen::States);
        assert_eq!(lacks("shop", None), [states, states, None]);
        let afterwards =
            SurveyQuestion { since: Some(scene.now.shifted(3_600_000_000)), ..Default::default() };
        assert!(
            case.check(&afterwards).unwrap().notes.iter().any(|note| note.contains("outside the record"))
        );
        let reversed = TimelineQuestion { since: Some(scene.now), until: before, ..in_shop() };
        assert_eq!(case.timeline(&reversed).unwrap_err().kind, ErrorKind::Invalid);
    }
}
