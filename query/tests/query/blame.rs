//! Who set each field, with each kind of evidence.

use std::ops::ControlFlow;

use kinquest_model::answer::{Blame, BlamedField, Confidence, FieldBasis};
use kinquest_model::question::{BlameQuestion, DiffQuestion};
use kinquest_model::{Answers, Change, Json, Record, Source, Span};
use kinquest_query::rows::Visit;
use kinquest_testkit::Object;
use serde_json::{Value, json};

use crate::evidence::*;
use crate::scene::*;

impl Scene {
    /// A patch whose body is logged.
    fn edit(&mut self, by: &str, object: &Value, patch: Value) {
        self.wait(5);
        self.patch(by, object, patch.clone());
        self.amend(|request| request.request_body = Some(Json::from(&patch)));
    }
}

impl Case {
    fn authors(&self, object: &Value) -> Blame {
        self.blame(&about(object).into()).unwrap()
    }

    fn history(&self, object: &Value, field: &str) -> Blame {
        self.blame(&BlameQuestion { field: Some(field.into()), ..about(object).into() }).unwrap()
    }
}

#[track_caller]
fn field<'a>(blame: &'a Blame, path: &str) -> &'a BlamedField {
    blame.fields.iter().find(|field| field.path == path).expect(path)
}

fn user(field: &BlamedField) -> Option<&str> {
    field.actor.as_ref().map(|actor| actor.user.as_str())
}

/// `managedFields` for managers that own keys of the spec, with the second in which each last wrote.
fn managers(scene: &Scene, entries: &[(&str, &[&str], i64)]) -> Value {
    let entry = |(name, keys, seconds): &(&str, &[&str], i64)| {
        let owned: Value = keys.iter().map(|key| (format!("f:{key}"), json!({}))).collect();
        let time = scene.now.shifted(seconds * 1_000_000).whole_second();
        json!({"manager": name, "operation": "Update", "time": time, "fieldsV1": {"f:spec": owned}})
    };
    json!({"metadata": {"managedFields": entries.iter().map(entry).collect::<Value>()}})
}

#[test]
fn each_field_has_its_last_writer_and_one_field_its_history() {
    let mut scene = Scene::new();
    let cart = scene.create(PERSON, scene.custom("Cart", "main").with(json!({"spec": {"colour": "red"}})));
    scene.amend(|request| request.request_body = request.response_body.clone());
    scene.edit(OPERATOR, &cart, json!({"spec": {"size": 2}}));
    let earlier = scene.now;
    scene.edit(OTHER_OPERATOR, &cart, json!({"spec": {"size": 1}}));
    scene.edit(OPERATOR, &cart, json!({"status": {"ready": true}}));
    for (evidence, confidence) in
        [(Full, Confidence::Proven), (Metadata, Confidence::Correlated), (AuditAlone, Confidence::Correlated)]
    {
        let case = scene.case(evidence);
        let blame = case.authors(&cart);
        let writers = ["spec.colour", "spec.size", "status.ready"].map(|path| user(field(&blame, path)));
        assert_eq!(writers, [PERSON, OTHER_OPERATOR, OPERATOR].map(Some), "{evidence:?}");
        assert_eq!(
            (field(&blame, "spec.size").confidence, blame.truncated),
            (confidence, false),
            "{evidence:?}"
        );
        assert_eq!(user(field(&blame, "metadata.generation")), None);
        let then = case.blame(&BlameQuestion { at: Some(earlier), ..about(&cart).into() }).unwrap();
        assert_eq!(user(field(&then, "spec.size")), Some(OPERATOR));

        let history = case.history(&cart, "spec.size");
        let told: Vec<_> = history.fields.iter().map(|it| json!([it.before, it.value, user(it)])).collect();
        assert_eq!(told, [json!([null, 1, PERSON]), json!([1, 2, OPERATOR]), json!([2, 1, OTHER_OPERATOR])]);
        let question = DiffQuestion {
            uid: Some(cart.uid().into()),
            field: Some(".spec.size".into()),
            limit: Some(2),
            ..Default::default()
        };
        let diffs = case.diff(&question).unwrap();
        let told: Vec<_> = diffs
            .changes
            .iter()
            .map(|it| (it.actor.as_ref().unwrap().user.as_str(), it.fields.len()))
            .collect();
        assert_eq!((told, diffs.truncated), (vec![(OPERATOR, 1), (OTHER_OPERATOR, 1)], true));
        assert_says(
            &case.history(&cart, "spec.siez").notes.join(" "),
            &["No state that was read has that field"],
        );
    }
}

#[test]
fn a_request_is_not_credited_with_what_an_unrecorded_one_wrote() {
    for verb in ["patch", "update"] {
        let mut scene = Scene::new();
        let cart = scene.create(PERSON, scene.custom("Cart", "main"));
        scene.edit(OTHER_PERSON, &cart, json!({"spec": {"size": 0}}));
        // It went to another API server.
        scene.records.pop();
        let read = scene.current(&cart);
        scene.edit(OPERATOR, &cart, json!({"spec": {"colour": "red"}}));
        if verb == "update" {
            let whole = read.with(json!({"spec": {"colour": "red"}}));
            scene.amend(|request| {
                (request.verb, request.request_body) = (verb.into(), Some(Json::from(&whole)))
            });
        }
        for evidence in WITH_REQUESTS {
            let case = scene.case(evidence);
            let size = case.authors(&cart);
            assert_eq!(
                (user(field(&size, "spec.size")), field(&size, "spec.size").basis),
                (None, FieldBasis::Unknown),
                "{verb} {evidence:?}"
            );
            let question = DiffQuestion {
                uid: Some(cart.uid().into()),
                field: Some("spec.size".into()),
                ..Default::default()
            };
            assert_eq!(case.diff(&question).unwrap().changes[1].actor, None, "{verb} {evidence:?}");
        }
        let blame = scene.case(AuditAlone).authors(&cart);
        assert_eq!(user(field(&blame, "spec.colour")), (verb == "patch").then_some(OPERATOR));
        assert!(field(&blame, "spec.size").since.is_some());
    }
}

#[test]
fn a_request_that_cannot_reach_a_field_or_is_not_its_manager_is_not_credited() {
    let mut scene = Scene::new();
    let cart = scene.create(PERSON, scene.custom("Cart", "main"));
    scene.edit(OPERATOR, &cart, json!({"spec": {"colour": "red"}}));
    scene.amend(|request| request.subresource = "scale".into());
    scene.edit(
        OPERATOR,
        &cart,
        managers(&scene, &[("scaler", &["size"], 5)]).with(json!({"spec": {"size": 2}})),
    );
    let blame = scene.case(Metadata).authors(&cart);
    assert_eq!(user(field(&blame, "spec.colour")), None);
    let size = field(&blame, "spec.size");
    assert_eq!(
        (user(size), size.basis, size.manager.as_deref()),
        (None, FieldBasis::Manager, Some("scaler"))
    );
}

#[test]
fn without_an_audit_log_the_field_manager_is_given_as_such() {
    let mut scene = Scene::new();
    let owned = managers(&scene, &[("kubectl", &["size", "colour"], 0)])
        .with(json!({"spec": {"colour": "red", "class": "default"}}));
    let cart = scene.create(PERSON, scene.custom("Cart", "main").with(owned));
    let owned = managers(&scene, &[("kubectl", &["colour"], 0), ("manager", &["size"], 5)]);
    scene.edit(OPERATOR, &cart, owned.with(json!({"spec": {"size": 2}})));
    let told = |blame: &Blame, path| {
        let field = field(blame, path);
        json!([field.basis, field.manager, field.actor, field.confidence, field.at.is_some()])
    };
    let watched = scene.case(WatchAlone).authors(&cart);
    assert_eq!(told(&watched, "spec.size"), json!(["manager", "manager", null, "inferred", true]));
    assert_eq!(told(&watched, "spec.colour"), json!(["manager", "kubectl", null, "inferred", true]));
    assert_eq!(told(&watched, "spec.class"), json!(["admission", null, null, "inferred", true]));
    assert_says(&watched.notes.join(" "), &["There is no audit log"]);
    let listed = scene.case(Snapshot).authors(&cart);
    assert_eq!(told(&listed, "spec.size"), json!(["before-record", "manager", null, "inferred", false]));
    assert_eq!(told(&listed, "spec.class"), json!(["before-record", null, null, "unknown", false]));
}

#[test]
fn a_webhook_is_credited_only_where_its_patch_is_logged() {
    let mut scene = Scene::new();
    let sent = scene.custom("Cart", "main").with(json!({"spec": {"parts": [{"name": "app", "image": "a"}]}}));
    let parts = json!([{"name": "proxy", "image": "p"}, {"name": "app", "image": "mirror/a"}]);
    let stored = managers(&scene, &[("kubectl", &["size"], 0)]).with(json!({"spec": {"parts": parts}}));
    let cart = scene.create(PERSON, sent.clone().with(stored));
    let patches = [
        (
            "0_index_2",
            "mirror",
            json!([{"op": "replace", "path": "/spec/parts/0/image", "value": "mirror/a"}]),
        ),
        (
            "0_index_10",
            "inject",
            json!([{"op": "add", "path": "/spec/parts/0", "value": parts[0]}, {"op": "add", "path": "/spec/size", "value": 1}]),
        ),
    ];
    scene.amend(|request| {
        request.request_body = Some(Json::from(&sent));
        for (turn, name, patch) in patches {
            let logged = [("mutation", json!({"mutated": true})), ("patch", json!({"patch": patch}))];
            for (sort, value) in logged {
                let value = value.with(json!({"configuration": "mesh", "webhook": name})).to_string();
                request.annotations.insert(format!("{sort}.webhook.admission.k8s.io/round_{turn}"), value);
            }
        }
    });
    let blame = scene.case(Full).authors(&cart);
    let told =
        |path| json!([user(field(&blame, path)), field(&blame, path).webhook.as_ref().map(|it| &it.name)]);
    assert_eq!(told("spec.parts[name=proxy].image"), json!([null, "inject"]));
    assert_eq!(told("spec.parts[name=app].image"), json!([null, "mirror"]));
    assert_eq!(
        [told("spec.parts[name=app].name"), told("spec.size")],
        [json!([PERSON, null]), json!([PERSON, null])]
    );

    scene.amend(|request| request.annotations.retain(|key, _| key.starts_with("mutation")));
    let blame = scene.case(Metadata).authors(&cart);
    let (image, size) = (field(&blame, "spec.parts[name=proxy].image"), field(&blame, "spec.size"));
    assert_eq!((image.basis, user(image), &image.webhook), (FieldBasis::Admission, None, &None));
    assert_eq!(Vec::from_iter(image.possible_webhooks.iter().map(|it| &it.name)), ["mirror", "inject"]);
    assert_eq!((user(size), size.confidence), (Some(PERSON), Confidence::Inferred));
}

#[test]
fn the_stamp_is_the_deleters_and_the_last_finalizer_has_a_remover() {
    let mut scene = Scene::new();
    let cart = scene.managed(scene.custom("Cart", "main"));
    scene.delete(OTHER_PERSON, &cart);
    scene.edit(OTHER_OPERATOR, &cart, json!({"metadata": {"finalizers": []}}));
    for evidence in [Full, Metadata] {
        let case = scene.case(evidence);
        assert_eq!(user(field(&case.authors(&cart), "metadata.deletionTimestamp")), Some(OTHER_PERSON));
        let history = case.history(&cart, "metadata.finalizers");
        let told: Vec<_> = history.fields.iter().map(|it| json!([it.before, it.value, user(it)])).collect();
        assert_eq!(
            told,
            [json!([null, FINALIZER, OPERATOR]), json!([FINALIZER, null, OTHER_OPERATOR])],
            "{evidence:?}"
        );
    }
}

#[test]
fn a_change_found_by_relisting_has_a_range_and_no_actor() {
    let mut scene = Scene::new();
    let cart = scene.create(PERSON, scene.custom("Cart", "main"));
    let blind = scene.now;
    scene.unseen_by(&[Source::Watch], |scene| scene.edit(OTHER_PERSON, &cart, json!({"spec": {"size": 0}})));
    scene.edit(OPERATOR, &cart, json!({"spec": {"colour": "red"}}));
    let Some(Record::Revision(found)) = scene.records.iter_mut().nth_back(1) else { panic!() };
    (found.relisted, found.since) = (true, Some(blind));
    let blame = scene.case(Metadata).authors(&cart);
    assert_eq!((user(field(&blame, "spec.size")), field(&blame, "spec.size").since), (None, Some(blind)));
    assert_eq!(user(field(&scene.case(Full).authors(&cart), "spec.size")), Some(OTHER_PERSON));
}

#[test]
fn a_write_that_left_no_revision_is_credited_by_its_body() {
    let mut scene = Scene::new();
    let cart = scene.create(PERSON, scene.custom("Cart", "main"));
    for (by, size) in [(PERSON, 3), (OTHER_PERSON, 2), (OTHER_OPERATOR, 3), (PERSON, 3)] {
        scene.edit(by, &cart, json!({"spec": {"size": size}}));
        scene.amend(|request| (request.subresource, request.response_body) = ("scale".into(), None));
    }
    scene.edit(OPERATOR, &cart, json!({"status": {"ready": true}}));
    let blame = scene.case(AuditAlone).authors(&cart);
    assert_eq!(
        ["spec.size", "status.ready"].map(|path| user(field(&blame, path))),
        [Some(OTHER_OPERATOR), Some(OPERATOR)]
    );
}

#[test]
fn a_very_long_life_is_cut_in_an_answer_and_whole_in_the_table() {
    const BEATS: usize = 5_100;
    let mut scene = Scene::new();
    let cart = scene.create(PERSON, scene.custom("Cart", "main"));
    scene.edit(OPERATOR, &cart, json!({"spec": {"size": 2}}));
    for beat in 0..BEATS {
        scene.patch(OPERATOR, &cart, json!({"status": {"beat": beat}}));
    }
    // A resumed watch delivers hundreds at one instant.
    let is_change =
        |record: &&mut Record| matches!(record, Record::Revision(it) if it.change == Change::Modified);
    for record in scene.records.iter_mut().rev().filter(is_change).take(600) {
        let Record::Revision(revision) = record else { continue };
        (revision.since, revision.time) = (Some(revision.time), scene.now);
    }
    let case = scene.case(WatchAlone);
    let blame = case.authors(&cart);
    let size = field(&blame, "spec.size");
    assert_eq!((blame.truncated, size.basis, size.at), (true, FieldBasis::Unread, None));
    assert_says(&blame.notes.join(" "), &["Earlier changes are left out", &size.seen_at.to_string()]);
    let further = case.blame(&BlameQuestion { at: Some(size.seen_at), ..about(&cart).into() }).unwrap();
    assert_eq!((further.truncated, &field(&further, "spec.size").before), (false, &Some(json!(1))));

    let mut beats = Vec::new();
    let each = |row: kinquest_query::rows::ChangeRow| {
        beats.extend(row.field.value.and_then(|beat| beat.as_u64()));
        ControlFlow::Continue(())
    };
    case.changes(&Visit::default(), Span::ALL, Some("status.beat"), each).unwrap();
    assert!(beats.into_iter().eq((0..BEATS as u64).rev()));
}

#[test]
fn managers_without_times_or_without_their_fields_mislead_nobody() {
    let owning = |fields: Value| {
        let entry = json!({"manager": "manager", "operation": "Update", "fieldsV1": {"f:spec": fields}});
        json!({"metadata": {"managedFields": [entry]}})
    };
    let mut scene = Scene::new();
    let scaled = scene.create(OPERATOR, scene.custom("Cart", "scaled").with(owning(json!({"f:size": {}}))));
    scene.edit(OPERATOR, &scaled, json!({"spec": {"size": 2}}));
    let anonymized = scene.create(OPERATOR, scene.custom("Cart", "anonymized").with(owning(json!({}))));
    let watched = scene.case(WatchAlone);
    assert_eq!(field(&watched.authors(&scaled), "spec.size").manager.as_deref(), Some("manager"));
    assert_eq!(field(&watched.authors(&anonymized), "spec.size").basis, FieldBasis::Unknown);
    assert_eq!(user(field(&scene.case(Metadata).authors(&anonymized), "spec.size")), Some(OPERATOR));
}
