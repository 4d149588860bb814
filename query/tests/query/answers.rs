//! The answers beside the verdict.

use kinquest_model::answer::{EntryKind, ErrorKind, TieKind};
use kinquest_model::question::{
    DiffQuestion, ObjectQuestion, SearchQuestion, SurveyQuestion, TimelineQuestion,
};
use kinquest_model::{Answers, Waiting};
use kinquest_testkit::Object;
use kinquest_testkit::objects::Namespace;
use serde_json::{Value, json};

use crate::evidence::*;
use crate::scene::*;

fn timeline_of(object: &Value) -> TimelineQuestion {
    TimelineQuestion { uid: Some(object.uid().into()), ..Default::default() }
}

#[test]
fn a_family_has_owners_dependents_references_and_labels_at_each_moment() {
    let mut scene = Scene::new();
    let shop = scene.create(
        PERSON,
        scene.custom("Shop", "main").with(json!({"spec": {"tlsSecretRef": {"name": "tls"}}})),
    );
    scene.create(PERSON, scene.ns.secret("tls", ""));
    let cart = scene.create(OPERATOR, scene.custom("Cart", "cart").owned_by(&shop));
    scene.create(OPERATOR, scene.ns.claim("data").with_label("example.com/shop", "main"));
    scene.create(OPERATOR, scene.ns.event(&shop, "Ready", "Events are never family"));
    scene.create(OPERATOR, scene.ns.config_map("stranger"));
    scene.create(
        OPERATOR,
        Namespace::named("other").config_map("elsewhere").with_label("example.com/shop", "main"),
    );
    let earlier = scene.now;
    scene.wait(5);
    scene.delete(OPERATOR, &cart);
    let case = scene.case(Full);
    let members = |at| {
        let tree = case.tree(&ObjectQuestion { at, ..about(&shop) }).unwrap();
        tree.members.into_iter().map(|it| (it.object.name, it.tie.map(|tie| tie.kind))).collect::<Vec<_>>()
    };
    let all = [
        ("main", None),
        ("cart", Some(TieKind::Owner)),
        ("tls", Some(TieKind::Reference)),
        ("data", Some(TieKind::Label)),
    ];
    let mut expected = all.map(|(name, tie)| (name.to_owned(), tie)).to_vec();
    assert_eq!(members(Some(earlier)), expected);
    expected.remove(1);
    assert_eq!(members(None), expected);
}

#[test]
fn a_timeline_tells_changes_refusals_and_events_in_order_with_repeats_folded() {
    let mut scene = Scene::new();
    let cart = scene.managed(scene.custom("Cart", "main"));
    scene.delete(OTHER_PERSON, &cart);
    for _ in 0..5 {
        scene.wait(1);
        scene.create(OTHER_OPERATOR, scene.custom("Cart", "main"));
    }
    scene.wait(1);
    scene.create(OPERATOR, scene.ns.event(&cart, "Draining", "still has items"));
    scene.wait(3);
    scene.set_finalizers(OPERATOR, &cart, &[]);
    for evidence in [Full, Metadata] {
        let timeline = scene.case(evidence).timeline(&timeline_of(&cart)).unwrap();
        let told: Vec<_> = timeline
            .entries
            .iter()
            .map(|it| (it.kind, it.actor.as_ref().map(|actor| actor.user.as_str()), it.count))
            .collect();
        let expected = [
            (EntryKind::Created, Some(PERSON), 1),
            (EntryKind::FinalizerAdded, Some(OPERATOR), 1),
            (EntryKind::Stamped, Some(OTHER_PERSON), 1),
            (EntryKind::Refused, Some(OTHER_OPERATOR), 5),
            (EntryKind::Event, None, 1),
            (EntryKind::FinalizerRemoved, Some(OPERATOR), 1),
            (EntryKind::Deleted, None, 1),
        ];
        assert_eq!(told, expected, "{evidence:?}");
    }
}

#[test]
fn an_actors_timeline_has_its_execs_its_refusals_and_who_minted_its_token() {
    let mut scene = Scene::new();
    let pod = scene.create(PERSON, scene.pod("web", &[]));
    scene.log(PERSON, "create", &Namespace::named("operators").service_account("manager"), 201, |request| {
        request.subresource = "token".into();
        request
            .annotations
            .insert("authentication.kubernetes.io/issued-credential-id".into(), "JTI=1".into());
    });
    scene.log(OPERATOR, "create", &pod, 101, |request| {
        (request.subresource, request.uri) =
            ("exec".into(), format!("{}/exec?command=cat&command=key", pod.path()));
        request.user.extra.insert("authentication.kubernetes.io/credential-id".into(), vec!["JTI=1".into()]);
    });
    scene.refuse(OPERATOR, "delete", &pod, 403, "forbidden");
    let timeline = scene
        .case(Full)
        .timeline(&TimelineQuestion { actor: Some(OPERATOR.into()), ..Default::default() })
        .unwrap();
    let kinds: Vec<_> = timeline.entries.iter().map(|entry| entry.kind).collect();
    assert_eq!(kinds, [EntryKind::TokenMinted, EntryKind::Exec, EntryKind::Refused]);
    assert_eq!(timeline.entries[0].actor.as_ref().unwrap().user, PERSON);
    assert_eq!(timeline.entries[1].summary, "exec cat key");
}

#[test]
fn show_gives_the_state_at_a_time_and_diff_who_changed_it() {
    let mut scene = Scene::new();
    let config = scene.create(PERSON, scene.ns.config_map("settings"));
    scene.wait(10);
    let earlier = scene.now;
    scene.wait(10);
    scene.patch(OPERATOR, &config, json!({"data": {"level": "2"}}));
    scene.wait(10);
    scene.delete(PERSON, &config);
    for evidence in WITH_REQUESTS {
        let case = scene.case(evidence);
        let level =
            |at| case.show(&ObjectQuestion { at, ..about(&config) }).unwrap().body["data"]["level"].clone();
        assert_eq!([level(Some(earlier)), level(None)], ["1", "2"]);
        let changes = case
            .diff(&DiffQuestion { uid: Some(config.uid().into()), ..Default::default() })
            .unwrap()
            .changes;
        assert_eq!(
            (changes[1].actor.as_ref().unwrap().user.as_str(), changes[1].fields[0].path.as_str()),
            (OPERATOR, "data.level")
        );
    }
}

#[test]
fn many_objects_behind_one_dead_operator_are_one_problem() {
    let mut scene = Scene::new();
    let deployment = scene.deploy_operator();
    let carts: Vec<_> =
        (0..30).map(|number| scene.managed(scene.custom("Cart", &format!("c{number}")))).collect();
    let claim = scene.create(
        PERSON,
        Namespace::named("other").claim("data").with_finalizers(&["kubernetes.io/pvc-protection"]),
    );
    scene.delete(PERSON, &deployment);
    scene.delete(PERSON, &claim);
    scene.delete(PERSON, &scene.ns.itself());
    scene.delete_collection(NAMESPACE_CONTROLLER, "", &carts.iter().collect::<Vec<_>>());
    scene.wait(A_WHILE);
    for evidence in WITH_REQUESTS {
        let stuck = scene.case(evidence).stuck(&SurveyQuestion::default()).unwrap();
        let problems: Vec<_> = stuck.problems.iter().map(|it| (it.cause.rule.as_str(), it.count)).collect();
        assert_eq!(problems, [("handler-gone", 31), ("stalled-finalizer", 1)], "{evidence:?}");
    }
}

#[test]
fn check_selects_and_silences_rules_and_keeps_to_its_range() {
    let mut scene = Scene::new();
    let [ended, lasting] = ["ended", "lasting"].map(|name| scene.managed(scene.custom("Cart", name)));
    scene.delete(PERSON, &ended);
    scene.delete(PERSON, &lasting);
    scene.wait(A_WHILE);
    scene.set_finalizers(OPERATOR, &ended, &[]);
    scene.wait(60);
    let case = scene.case(WatchAlone);
    let names = |question| {
        case.check(&question)
            .unwrap()
            .findings
            .into_iter()
            .map(|it| it.objects[0].name.clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(names(SurveyQuestion::default()), ["lasting", "ended"]);
    assert_eq!(names(SurveyQuestion { since: Some(scene.now), ..Default::default() }), ["lasting"]);
    assert_eq!(
        names(SurveyQuestion { ignore: Some("stalled-*:carts/shop/last*".into()), ..Default::default() }),
        ["ended"]
    );
    assert!(names(SurveyQuestion { rules: Some("wait-cycle".into()), ..Default::default() }).is_empty());
    let unknown = case.check(&SurveyQuestion { rules: Some("no-such-rule".into()), ..Default::default() });
    assert_eq!(unknown.unwrap_err().kind, ErrorKind::Invalid);
}

#[test]
fn an_ambiguous_name_gets_the_choices_and_search_finds_what_is_gone() {
    let mut scene = Scene::new();
    let config = scene.create(PERSON, scene.ns.config_map("settings"));
    scene.create(PERSON, Namespace::named("other").config_map("settings"));
    scene.delete(OTHER_PERSON, &config);
    let case = scene.case(Full);
    let error =
        case.why(&ObjectQuestion { object: Some("cm/settings".into()), ..Default::default() }).unwrap_err();
    assert_eq!(error.hints, ["configmap/settings -n other", "configmap/settings -n shop"]);
    let found = case
        .search(&SearchQuestion { text: Some("SETT".into()), deleted: Some(true), ..Default::default() })
        .unwrap()
        .objects;
    assert_eq!(found.iter().map(|it| it.deleted_by.as_deref()).collect::<Vec<_>>(), [Some(OTHER_PERSON)]);
}

#[test]
fn a_name_that_is_made_again_within_the_second_of_a_dump_is_answered() {
    let mut scene = Scene::new();
    let first = scene.create(PERSON, scene.ns.config_map("settings"));
    scene.delete(PERSON, &first);
    let second = scene.create(PERSON, scene.ns.config_map("settings"));
    let mut records = scene.records(MetadataAlone);
    records.extend(scene.records(Snapshot).into_iter().map(|mut record| {
        if let kinquest_model::Record::Revision(revision) = &mut record {
            (revision.source, revision.time) = (kinquest_model::Source::Dump, revision.time.whole_second());
        }
        record
    }));
    let case = Case::of([records]);
    assert_eq!((case.verdict(&second).deletion, case.faults()), (None, Vec::new()));
}

#[test]
fn a_timeline_folds_a_controllers_retries_but_not_its_steps() {
    let mut scene = Scene::new();
    let cart = scene
        .create(PERSON, scene.custom("Cart", "main").with(json!({"status": {"retries": 0, "phase": "New"}})));
    for retries in 1..=5 {
        scene.wait(5);
        scene.patch(OPERATOR, &cart, json!({"status": {"retries": retries}}));
    }
    for phase in ["Packing", "Sent"] {
        scene.wait(5);
        scene.patch(OPERATOR, &cart, json!({"status": {"phase": phase}}));
    }
    let question = TimelineQuestion { uid: Some(cart.uid().into()), ..Default::default() };
    let entries = scene.case(Full).timeline(&question).unwrap().entries;
    assert_eq!(entries.iter().map(|entry| entry.count).collect::<Vec<_>>(), [1, 5, 1, 1]);
}

#[test]
fn a_question_whose_asker_has_left_fails_rather_than_giving_a_part() {
    let mut scene = Scene::new();
    let config = scene.create(PERSON, scene.ns.config_map("settings").with_finalizers(&[FINALIZER]));
    scene.delete(PERSON, &config);
    scene.wait(300);
    let case = scene.case(Full);
    let waiting = Waiting::default();
    let asker = waiting.asker();
    let stuck = || case.stuck(&SurveyQuestion::default());
    assert_eq!(asker.clone().serve(stuck).unwrap().problems.len(), 1);

    drop(waiting);
    assert_says(&asker.clone().serve(stuck).unwrap_err().message, &["abandoned"]);
    assert_says(&asker.serve(|| case.why(&about(&config))).unwrap_err().message, &["abandoned"]);
    assert_eq!(stuck().unwrap().problems.len(), 1);
}
