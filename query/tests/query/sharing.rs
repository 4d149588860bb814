//! Questions that share their work get the answers that they would get alone.

use std::collections::BTreeSet;
use std::sync::Arc;

use kinquest_model::question::SurveyQuestion;
use kinquest_model::{Answers, Judge, LifeFilter, Tracer};
use kinquest_query::footprint::{Excerpt, Gathering};
use kinquest_query::{Assessor, Catalogue, Sitting};
use kinquest_testkit::Object;
use rand::SeedableRng;
use rand::rngs::StdRng;

use crate::evidence::*;
use crate::order::improvise;
use crate::scene::*;

#[test]
fn a_name_that_is_judged_among_others_has_a_footprint_that_suffices_alone() {
    let judge = Assessor::new(Catalogue::builtin(), None);
    for (seed, evidence) in (10..).zip([Full, Metadata, AuditAlone]) {
        let case = improvise(&mut StdRng::seed_from_u64(seed)).0.case(evidence);
        let history = case.history();
        let lives = history.lives(&LifeFilter { without_events: true, ..LifeFilter::default() }).unwrap();
        let names = Vec::from_iter(BTreeSet::from_iter(lives.into_iter().map(|life| life.key)));
        assert!(names.len() > 3);
        for (name, among) in names.iter().zip(judge.judge(&history, &names, false).unwrap()) {
            let alone = judge.judge(&history, std::slice::from_ref(name), false).unwrap().remove(0);
            assert_eq!(among.text, alone.text, "seed {seed}, {name:?}");

            let mut gathering = Gathering::new(&*history, u64::MAX);
            gathering.add(&among.footprint).unwrap();
            let excerpt = Arc::new(Excerpt::new(gathering.records().unwrap(), None));
            let again = judge.judge(&(excerpt as _), std::slice::from_ref(name), false).unwrap().remove(0);
            assert_eq!(again.text, alone.text, "seed {seed}, {name:?} from its footprint");
        }
    }
}

#[test]
fn a_sitting_gives_the_same_answers_and_looks_nothing_up_for_a_rule_that_has_run() {
    let (scene, lives) = improvise(&mut StdRng::seed_from_u64(3));
    let case = scene.case(Full);
    let tracer = Tracer::new(case.history());
    let traced = case.over(tracer.clone());
    let all = || Vec::from_iter(lives.iter().map(|(object, _)| traced.why(&about(object))));
    let (alone, lookups) = (all(), tracer.take().lookups.len());

    let _sitting = Sitting::begin();
    assert_eq!(all(), alone);
    tracer.take();
    assert_eq!(all(), alone);
    let repeated = tracer.take().lookups.len();
    assert!(repeated * 4 < lookups, "{repeated} of {lookups} lookups were made again");
}

#[test]
fn more_stuck_objects_than_are_remembered_at_once_are_one_problem_in_order() {
    let mut scene = Scene::new();
    let held: Vec<_> = (0..1100)
        .map(|number| {
            scene.ns.config_map(&format!("held-{number:04}")).with_finalizers(&["example.com/cleanup"])
        })
        .collect();
    for object in held.into_iter().rev() {
        let object = scene.create(PERSON, object);
        scene.delete(PERSON, &object);
    }
    scene.wait(600);
    let problems = scene.case(WatchAlone).stuck(&SurveyQuestion::default()).unwrap().problems;
    let [problem] = &problems[..] else { panic!("{} problems", problems.len()) };
    assert_eq!((problem.count, problem.objects.len()), (1100, 1000));
    assert_eq!(problem.cause.objects[0], problem.objects[0].object);
    assert_eq!(problem.objects[0].object.name, "held-1099");
    assert!(problem.objects.is_sorted_by_key(|it| it.since));
}
