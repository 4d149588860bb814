//! Writes that go round in circles.

use kinquest_model::Answers;
use kinquest_model::question::SurveyQuestion;
use serde_json::{Value, json};

use crate::evidence::*;
use crate::scene::*;

fn rounds(
    object: impl Fn(&Scene) -> Value,
    writers: [&str; 2],
    edit: impl Fn(u64) -> Value,
) -> (Scene, Value) {
    let mut scene = Scene::new();
    let object = scene.create(PERSON, object(&scene));
    for round in 0..10 {
        scene.wait(15);
        scene.patch(writers[round as usize % 2], &object, edit(if round % 2 == 0 { round + 2 } else { 1 }));
    }
    (scene, object)
}

#[test]
fn field_fight_names_both_writers_the_field_and_the_rate() {
    let (scene, deployment) = rounds(
        |it| it.ns.deployment("web", 1),
        [OPERATOR, OTHER_OPERATOR],
        |n| json!({"spec": {"replicas": n}}),
    );
    let finding = scene.fires("field-fight", &deployment, &WITH_REQUESTS);
    assert_says(
        &finding.summary,
        &["operators:manager and operators:helper", "spec.replicas", "5 times", "every 27s"],
    );
    let (scene, config) = rounds(
        |it| it.ns.config_map("limits"),
        [OPERATOR, OTHER_OPERATOR],
        |n| json!({"data": {"size": n.to_string()}}),
    );
    assert_says(&scene.fires("field-fight", &config, &WITH_REQUESTS).summary, &["data.size"]);
}

#[test]
fn field_fight_spares_one_writer_and_a_person_who_is_overruled() {
    for writers in [[OPERATOR, OPERATOR], [PERSON, OPERATOR]] {
        rounds(|it| it.ns.deployment("web", 1), writers, |n| json!({"spec": {"replicas": n}})).0.is_quiet();
    }
}

fn spinning(write: impl Fn(&mut Scene, &Value, u64)) -> (Scene, Value) {
    let mut scene = Scene::new();
    let cart = scene.create(PERSON, scene.custom("Cart", "main"));
    for round in 0..90 {
        scene.wait_millis(1_500);
        write(&mut scene, &cart, round);
    }
    (scene, cart)
}

#[test]
fn hot_loop_gives_the_rate_of_rewrites_or_of_conflicts() {
    let (scene, cart) = spinning(|scene, cart, _| {
        drop(scene.patch(OPERATOR, cart, json!({"status": {"checkedAt": scene.now}})))
    });
    assert_says(
        &scene.fires("hot-loop", &cart, &WITH_STATES).summary,
        &["operators:manager", "39 times a minute", "status.checkedAt"],
    );
    let (scene, cart) = spinning(|scene, cart, _| {
        scene.refuse(OPERATOR, "update", cart, 409, "the object has been modified")
    });
    assert_says(&scene.fires("hot-loop", &cart, &WITH_REQUESTS).summary, &["409", "39 times a minute"]);
}

#[test]
fn hot_loop_spares_progress() {
    spinning(|scene, cart, round| {
        drop(scene.patch(OPERATOR, cart, json!({"status": {"progress": format!("{round}%")}})))
    })
    .0
    .is_quiet();
}

#[test]
fn hot_loop_counts_rounds_of_work_and_not_their_writes() {
    for (rounds, asker, is_a_loop) in [(6, OPERATOR, false), (40, PERSON, false), (40, OPERATOR, true)] {
        let mut scene = Scene::new();
        let certificate = scene.create(PERSON, scene.custom("Certificate", "site"));
        for round in 0..rounds {
            for (by, phase) in
                [(asker, "Due"), (OPERATOR, "Requested"), (OPERATOR, "Signed"), (OPERATOR, "Ready")]
            {
                scene.wait_millis(700);
                scene.patch(by, &certificate, json!({"status": {"phase": phase, "revision": round}}));
            }
        }
        let question = SurveyQuestion { stall_after: Some(8.0), ..Default::default() };
        let findings = scene.case(Full).check(&question).unwrap().findings;
        assert_eq!(findings.iter().any(|it| it.rule == "hot-loop"), is_a_loop, "{rounds} by {asker}");
    }
}

#[test]
fn field_fight_sees_two_writers_that_take_turns_with_new_values() {
    let mut scene = Scene::new();
    let config = scene.create(PERSON, scene.ns.config_map("trust"));
    for round in 0..10 {
        scene.wait(15);
        scene.patch(
            [OPERATOR, OTHER_OPERATOR][round % 2],
            &config,
            json!({"data": {"bundle": format!("issue {round}")}}),
        );
    }
    assert_says(&scene.fires("field-fight", &config, &WITH_REQUESTS).summary, &["data.bundle"]);
}
