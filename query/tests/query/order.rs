//! Arrival order and duplicates change no verdict.

use kinquest_model::Answers;
use kinquest_model::question::{SurveyQuestion, TimelineQuestion};
use kinquest_testkit::Object;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::evidence::*;
use crate::scene::*;

/// Random work on a few names. Returns every life, with who really asked for its deletion.
pub fn improvise(rng: &mut StdRng) -> (Scene, Vec<(Value, Option<&'static str>)>) {
    let mut scene = Scene::new();
    let shop = scene.managed(scene.custom("Shop", "main"));
    let mut lives: Vec<(Value, Option<&str>)> = Vec::new();
    let mut present: [Option<usize>; 3] = [None; 3];
    for _ in 0..70 {
        scene.wait_millis(*[0, 0, 40, 300, 1_200, 20_000].choose(rng).unwrap());
        let slot = rng.random_range(0..present.len());
        let user = *[PERSON, OTHER_PERSON, OPERATOR, OTHER_OPERATOR].choose(rng).unwrap();
        let Some(index) = present[slot] else {
            let finalizers: &[&str] = if rng.random_bool(0.6) { &[FINALIZER] } else { &[] };
            let config = scene.ns.config_map(&format!("c{slot}")).with_label("slot", &slot.to_string());
            lives.push((scene.create(user, config.with_finalizers(finalizers).owned_by(&shop)), None));
            present[slot] = Some(lives.len() - 1);
            continue;
        };
        let config = scene.current(&lives[index].0);
        let is_held = config["metadata"]["finalizers"] != json!([]);
        let action = rng.random_range(0..8);
        match action {
            0 => scene.delete(user, &config),
            1 => scene.delete_collection(user, &format!("slot={slot}"), &[&config]),
            2 => {
                scene.dry_run_delete(user, &config);
                // Sooner than this, a Metadata log cannot tell it from the first of two real deletes.
                scene.wait_millis(200);
            }
            3 => scene.refuse(user, "delete", &config, 409, "Precondition failed"),
            4 => drop(scene.create(user, config.clone())),
            5 if config.is_stamped() => drop(scene.set_finalizers(user, &config, &[])),
            _ => drop(scene.patch(user, &config, json!({"data": {"level": scene.now.to_string()}}))),
        }
        if action <= 1 {
            lives[index].1.get_or_insert(user);
        }
        if (action <= 1 && !is_held) || (action == 5 && config.is_stamped()) {
            present[slot] = None;
        }
    }
    scene.wait(A_WHILE);
    (scene, lives)
}

#[test]
fn shuffled_and_repeated_records_give_the_same_answers() {
    for seed in 0..3 {
        let mut rng = StdRng::seed_from_u64(seed);
        let (scene, lives) = improvise(&mut rng);
        let answers = |case: Case| {
            let verdicts: Vec<_> = lives.iter().map(|(config, _)| case.verdict(config)).collect();
            let everything = SurveyQuestion::default();
            (
                verdicts,
                case.check(&everything).unwrap(),
                case.stuck(&everything).unwrap(),
                case.timeline(&TimelineQuestion::default()).unwrap(),
            )
        };
        let evidence = WITH_REQUESTS[seed as usize % WITH_REQUESTS.len()];
        let mut records = scene.records(evidence);
        let expected = answers(Case::of([records.clone()]));
        records.extend(records.clone().into_iter().filter(|_| rng.random_bool(0.5)));
        // The same log at a lower level adds nothing either.
        records.extend(scene.records(MetadataAlone));
        records.shuffle(&mut rng);
        assert!(answers(Case::of(records.chunks(17).map(<[_]>::to_vec))) == expected, "seed {seed}");
    }
}

#[test]
fn whoever_is_named_really_asked_for_it() {
    let (mut deletions, mut named) = (0, 0);
    for seed in 0..8 {
        let (scene, lives) = improvise(&mut StdRng::seed_from_u64(seed));
        for evidence in WITH_REQUESTS {
            let case = scene.case(evidence);
            for (config, deleter) in &lives {
                let actor =
                    case.verdict(config).deletion.and_then(|deletion| deletion.actor).map(|actor| actor.user);
                let context = format!("seed {seed}, {evidence:?}, {}", config.uid());
                assert!(
                    actor.is_none() || actor.as_deref() == *deleter,
                    "{context}: {actor:?} is not {deleter:?}"
                );
                assert!(
                    evidence != Full || actor.as_deref() == *deleter,
                    "{context}: {deleter:?} was not named"
                );
                deletions += usize::from(deleter.is_some());
                named += usize::from(actor.is_some());
            }
        }
    }
    assert!(named * 10 >= deletions * 8, "only {named} of {deletions} deleters were named");
}
