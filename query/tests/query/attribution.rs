//! Who deleted it, above all where the obvious answer is wrong.

use kinquest_model::answer::{Confidence, State, Via};
use kinquest_model::{Answers, Json, Omission, Record, Source, User};
use kinquest_testkit::Object;
use kinquest_testkit::objects::{Namespace, crd};
use serde_json::{Value, json};

use crate::evidence::*;
use crate::scene::*;

fn held_config() -> (Scene, Value) {
    let mut scene = Scene::new();
    let config = scene.create(OPERATOR, scene.ns.config_map("settings").with_finalizers(&[FINALIZER]));
    scene.wait(10);
    (scene, config)
}

#[test]
fn confidence_follows_the_evidence() {
    let (mut scene, config) = held_config();
    scene.delete(PERSON, &config);
    scene.wait(5);
    let deletion = |evidence| scene.case(evidence).verdict(&config).deletion.unwrap();
    for (evidence, confidence) in
        [(Full, Confidence::Proven), (AuditAlone, Confidence::Proven), (Metadata, Confidence::Correlated)]
    {
        let deletion = deletion(evidence);
        assert_eq!(
            (deletion.actor.unwrap().user.as_str(), deletion.via, deletion.confidence),
            (PERSON, Via::Delete, confidence)
        );
    }
    let unknown = deletion(WatchAlone);
    assert_eq!((unknown.actor, unknown.confidence), (None, Confidence::Unknown));
    assert_says(&unknown.would_settle.unwrap(), &["--audit-log"]);
}

#[test]
fn dry_runs_refusals_repeats_and_the_finalizers_remover_are_not_the_deleter() {
    let (mut scene, config) = held_config();
    scene.dry_run_delete("rehearser", &config);
    scene.wait(3);
    scene.refuse("stale", "delete", &config, 409, "Precondition failed");
    scene.delete(PERSON, &config);
    scene.wait_millis(300);
    scene.delete("latecomer", &config);
    scene.wait(2);
    scene.set_finalizers(OPERATOR, &config, &[]);
    for evidence in WITH_REQUESTS {
        let verdict = scene.case(evidence).verdict(&config);
        assert_eq!(verdict.deletion.unwrap().actor.unwrap().user, PERSON, "{evidence:?}");
        assert_eq!(verdict.finalizers[0].removed_by.as_ref().unwrap().user, OPERATOR, "{evidence:?}");
    }
}

#[test]
fn a_repeat_is_not_blamed_when_the_stamping_delete_is_missing_from_the_log() {
    let (mut scene, config) = held_config();
    scene.stamp(&config, 0);
    scene.wait(3);
    scene.delete("latecomer", &config);
    for evidence in WITH_REQUESTS {
        assert_eq!(scene.case(evidence).deleter(&config), None, "{evidence:?}");
    }
}

#[test]
fn requests_that_ran_at_once_are_candidates() {
    let (mut scene, config) = held_config();
    let start = scene.now;
    scene.delete(PERSON, &config);
    scene.now = start.shifted(1_000);
    scene.delete(OTHER_PERSON, &config);
    let deletion = scene.case(Full).verdict(&config).deletion.unwrap();
    let candidates: Vec<_> = deletion.candidates.iter().map(|it| it.actor.user.as_str()).collect();
    assert_eq!(
        (deletion.actor.is_none(), deletion.confidence, candidates),
        (true, Confidence::Unknown, vec![PERSON, OTHER_PERSON])
    );
}

#[test]
fn a_metadata_log_alone_cannot_tell_a_dry_run_from_the_stamp() {
    let (mut scene, config) = held_config();
    scene.log("rehearser", "delete", &config, 200, |request| {
        request.request_body = Some(Json::from(&json!({"dryRun": ["All"]})))
    });
    scene.wait(3);
    scene.delete(PERSON, &config);
    let verdict = scene.case(MetadataAlone).why(&by_name(&config)).unwrap();
    let deletion = verdict.deletion.unwrap();
    assert_eq!((verdict.object.uid, deletion.actor, deletion.candidates.len()), (None, None, 2));
}

#[test]
fn each_life_of_a_name_has_its_own_deleter_within_one_second() {
    let mut scene = Scene::new();
    let lives = [PERSON, OTHER_PERSON].map(|deleter| {
        let config = scene.create(OPERATOR, scene.ns.config_map("settings").with_finalizers(&[FINALIZER]));
        scene.delete(deleter, &config);
        scene.set_finalizers(OPERATOR, &config, &[]);
        (config, deleter)
    });
    for evidence in WITH_REQUESTS {
        let case = scene.case(evidence);
        for (config, deleter) in &lives {
            assert_eq!(case.deleter(config).as_deref(), Some(*deleter), "{evidence:?}");
        }
        assert_eq!(case.why(&by_name(&lives[0].0)).unwrap().object.uid.unwrap(), lives[1].0.uid());
    }
}

#[test]
fn a_deletecollection_hits_only_what_it_selects() {
    let mut scene = Scene::new();
    let old = scene.create(PERSON, scene.ns.config_map("old").with_label("tier", "old"));
    let held = scene
        .create(PERSON, scene.ns.config_map("held").with_label("tier", "old").with_finalizers(&[FINALIZER]));
    let new = scene.create(PERSON, scene.ns.config_map("new").with_label("tier", "new"));
    scene.wait(5);
    scene.delete_collection("sweeper", "tier=old", &[&old, &held]);
    scene.delete(OTHER_PERSON, &new);
    for evidence in WITH_REQUESTS {
        let case = scene.case(evidence);
        for (victim, state) in [(&old, State::Gone), (&held, State::Terminating)] {
            let verdict = case.verdict(victim);
            let deletion = verdict.deletion.unwrap();
            assert_eq!((verdict.state, deletion.via), (state, Via::DeleteCollection), "{evidence:?}");
            assert_eq!(deletion.actor.unwrap().user, "sweeper");
        }
        assert_eq!(case.deleter(&new).as_deref(), Some(OTHER_PERSON));
    }
}

#[test]
fn a_kubelet_only_confirms() {
    let mut scene = Scene::new();
    let pod = scene.create(PERSON, scene.pod("web", &[]));
    scene.wait(10);
    scene.delete(PERSON, &pod);
    scene.delete_with_grace(KUBELET, &pod, 0);
    for evidence in WITH_REQUESTS {
        assert_eq!(scene.case(evidence).deleter(&pod).as_deref(), Some(PERSON), "{evidence:?}");
    }
}

#[test]
fn a_cascade_leads_back_through_an_operator_and_the_garbage_collector() {
    let mut scene = Scene::new();
    let shop = scene.managed(scene.custom("Shop", "main"));
    let cart = scene.create(OPERATOR, scene.custom("Cart", "main").owned_by(&shop));
    let config = scene.create(OPERATOR, scene.ns.config_map("cart").owned_by(&cart));
    scene.wait(5);
    scene.delete(PERSON, &shop);
    scene.delete(OPERATOR, &cart);
    scene.delete(COLLECTOR, &config);
    for evidence in WITH_STATES {
        let deletion = scene.case(evidence).verdict(&config).deletion.unwrap();
        let chain: Vec<_> = deletion.origin.chain.iter().map(|it| it.kind.as_str()).collect();
        assert_eq!(
            (deletion.via, chain),
            (Via::GarbageCollection, vec!["Shop", "Cart", "ConfigMap"]),
            "{evidence:?}"
        );
        let expected = (evidence != WatchAlone).then(|| PERSON.to_owned());
        assert_eq!(deletion.origin.actor.map(|actor| actor.user), expected);
    }
}

#[test]
fn a_crds_instances_go_with_no_request() {
    let mut scene = Scene::new();
    let definition = scene.create(PERSON, crd("example.com", "Cart"));
    let cart = scene.create(OPERATOR, scene.custom("Cart", "main"));
    scene.wait(10);
    scene.delete(OTHER_PERSON, &definition);
    scene.stamp(&cart, 0);
    scene.wait(1);
    for evidence in WITH_REQUESTS {
        let deletion = scene.case(evidence).verdict(&cart).deletion.unwrap();
        assert_eq!(
            (deletion.via, deletion.actor, deletion.confidence),
            (Via::Crd, None, Confidence::Inferred),
            "{evidence:?}"
        );
        assert_eq!(deletion.origin.actor.unwrap().user, OTHER_PERSON);
    }
}

#[test]
fn the_pod_behind_a_shared_account_comes_from_its_token_or_its_address() {
    let mut scene = Scene::new();
    let operators = Namespace::named("operators");
    let pods = [("core", "192.0.2.7"), ("backup", "192.0.2.8")].map(|(name, address)| {
        let deployment = scene.create(PERSON, operators.deployment(name, 1));
        let running = json!({"spec": {"serviceAccountName": "manager"}, "status": {"podIP": address}});
        scene.create(PERSON, operators.pod(name).with(running).owned_by(&deployment))
    });
    let [by_token, by_address, by_neither] =
        ["a", "b", "c"].map(|name| scene.create(PERSON, scene.ns.config_map(name)));
    scene.delete(OPERATOR, &by_token);
    scene.amend(|request| {
        for (key, value) in [("pod-name", "core"), ("pod-uid", pods[0].uid())] {
            request.user.extra.insert(format!("authentication.kubernetes.io/{key}"), vec![value.into()]);
        }
    });
    scene.delete(OPERATOR, &by_address);
    scene.amend(|request| request.source_ips = vec!["192.0.2.8".into()]);
    scene.delete(OPERATOR, &by_neither);
    let case = scene.case(Full);
    let actor = |config| case.verdict(config).deletion.unwrap().actor.unwrap();
    assert_eq!(actor(&by_token).workload.unwrap().name, "core");
    assert_eq!(actor(&by_token).image.unwrap(), "example.com/app:1");
    assert_eq!(actor(&by_address).workload.unwrap().name, "backup");
    assert_eq!(actor(&by_neither).pod, None);
}

#[test]
fn impersonation_names_both() {
    let (mut scene, config) = held_config();
    scene.delete("gateway", &config);
    scene.amend(|request| request.impersonated = Some(User::named(PERSON)));
    let actor = scene.case(Full).verdict(&config).deletion.unwrap().actor.unwrap();
    assert_eq!((actor.user.as_str(), actor.impersonated_by.as_deref()), (PERSON, Some("gateway")));
}

#[test]
fn a_log_with_omissions_proves_nothing() {
    let (mut scene, config) = held_config();
    scene.delete(PERSON, &config);
    scene.amend(|request| request.omissions = vec![Omission::ExactTime]);
    assert_eq!(scene.case(Full).verdict(&config).deletion.unwrap().confidence, Confidence::Correlated);
}

#[test]
fn a_collector_whose_clock_is_off_names_the_same_deleter() {
    let mut scene = Scene::new();
    let config = scene.create(OPERATOR, scene.ns.config_map("settings"));
    scene.wait(20);
    scene.dry_run_delete("rehearser", &config);
    scene.wait(20);
    scene.delete(PERSON, &config);
    scene.wait(60);
    for micros in [-30_000_000, 30_000_000] {
        let mut records = scene.records(Metadata);
        for record in &mut records {
            match record {
                Record::Revision(revision) => revision.time = revision.time.shifted(micros),
                Record::Coverage(it) if it.source == Source::Watch => it.time = it.time.shifted(micros),
                _ => {}
            }
        }
        let case = Case::of([records]);
        assert_eq!(case.deleter(&config).as_deref(), Some(PERSON), "{micros}");
        assert!((case.status().unwrap().clock_skew_seconds.unwrap() - micros as f64 / 1e6).abs() < 0.1);
    }
}

#[test]
fn writes_in_quick_succession_are_told_apart_by_their_order() {
    let mut scene = Scene::new();
    let cart = scene.create(PERSON, scene.custom("Cart", "main"));
    scene.set_finalizers(OPERATOR, &cart, &["a"]);
    scene.set_finalizers(OTHER_OPERATOR, &cart, &["a", "b"]);
    scene.delete(PERSON, &cart);
    scene.set_finalizers(OTHER_PERSON, &cart, &["b"]);
    scene.set_finalizers(OTHER_OPERATOR, &cart, &[]);
    let users = |scene: &Scene| {
        let finalizers = scene.case(Metadata).verdict(&cart).finalizers;
        finalizers
            .into_iter()
            .flat_map(|it| [it.added_by, it.removed_by])
            .map(|actor| actor.map(|it| it.user))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        users(&scene),
        [OPERATOR, OTHER_PERSON, OTHER_OPERATOR, OTHER_OPERATOR].map(|user| Some(user.to_owned()))
    );

    // A write that changed nothing leaves open who made those before the delete.
    let end = scene.now;
    scene.now = end - std::time::Duration::from_millis(70);
    scene.log("bystander", "patch", &cart, 200, |_| {});
    scene.now = end;
    assert_eq!(users(&scene)[..3], [None, Some(OTHER_PERSON.to_owned()), None]);
}

#[test]
fn a_cleanup_passes_a_deletion_on_to_what_its_object_refers_to() {
    let mut scene = Scene::new();
    let secret = scene.create(OPERATOR, scene.ns.secret("login", ""));
    let cart = scene.managed(scene.custom("Cart", "main").with(json!({"spec": {"secretName": "login"}})));
    scene.delete(PERSON, &cart);
    scene.delete(OPERATOR, &secret);
    assert_eq!(scene.case(Full).verdict(&secret).deletion.unwrap().origin.actor.unwrap().user, PERSON);
}

#[test]
fn a_namespace_that_was_forced_leaves_its_contents() {
    let mut scene = Scene::new();
    let cart = scene.managed(scene.custom("Cart", "main"));
    scene.delete(PERSON, &scene.ns.itself());
    scene.delete_collection(NAMESPACE_CONTROLLER, "", &[&cart]);
    scene.wait(30);
    scene.patch(OTHER_PERSON, &scene.ns.itself(), json!({"spec": {"finalizers": []}}));
    scene.wait(30);
    assert_eq!(scene.case(AuditAlone).verdict(&cart).state, State::Terminating);
}

#[test]
fn a_child_that_went_just_before_its_owner_was_not_collected() {
    let mut scene = Scene::new();
    let shop = scene.create(PERSON, scene.custom("Shop", "main"));
    let child = scene.create(OPERATOR, scene.ns.config_map("child").owned_by(&shop));
    scene.delete(PERSON, &child);
    scene.delete(PERSON, &shop);
    let deletion = scene.case(WatchAlone).verdict(&child).deletion.unwrap();
    assert_eq!((deletion.via, deletion.origin.chain.len()), (Via::Unknown, 1));
}

#[test]
fn a_metadata_log_alone_does_not_call_live_what_a_deletecollection_may_have_hit() {
    let mut scene = Scene::new();
    let config = scene.create(PERSON, scene.ns.config_map("old").with_label("tier", "old"));
    let secret = scene.create(PERSON, scene.ns.secret("any", ""));
    scene.wait(5);
    scene.delete_collection("sweeper", "tier=old", &[&config]);
    scene.delete_collection("sweeper", "", &[&secret]);
    let case = scene.case(MetadataAlone);
    assert_eq!(case.why(&by_name(&secret)).unwrap().deletion.unwrap().actor.unwrap().user, "sweeper");
    let doubtful = case.why(&by_name(&config)).unwrap();
    assert_says(
        &(doubtful.headline + &doubtful.notes.join(" ")),
        &["may still be live", "sweeper", "may have deleted it"],
    );
    assert_says(
        &case.stuck(&Default::default()).unwrap().notes.join(" "),
        &["cannot show what is Terminating"],
    );
}

#[test]
fn a_delete_that_timed_out_is_a_candidate() {
    let (mut scene, config) = held_config();
    scene.refuse(PERSON, "delete", &config, 504, "Timeout");
    scene.stamp(&config, 0);
    scene.wait(1);
    let deletion = scene.case(Full).verdict(&config).deletion.unwrap();
    assert_eq!((deletion.actor, deletion.candidates[0].actor.user.as_str()), (None, PERSON));
}
