//! A verdict from its footprint alone is the verdict from the whole log.

use std::sync::Arc;
use std::time::Duration;

use kinquest_model::answer::State;
use kinquest_model::question::{ObjectQuestion, SurveyQuestion};
use kinquest_model::{Answers, History, Journal, LifeFilter, Lookup, Record, RequestFilter, Source, Tracer};
use kinquest_query::footprint::{Excerpt, Gathering};
use kinquest_query::{Assessor, Catalogue, Investigator};
use kinquest_store::{Options, Reader, Retention, Store};
use kinquest_testkit::Object;
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

use crate::evidence::*;
use crate::order::improvise;
use crate::scene::*;

const EVERY_KIND: [Evidence; 6] = [Full, Metadata, WatchAlone, AuditAlone, MetadataAlone, Snapshot];

#[test]
fn a_verdict_from_its_footprint_is_the_verdict_from_the_whole_log() {
    let (mut whole, mut gathered) = (0, 0);
    for (seed, evidence) in (0..).zip(EVERY_KIND) {
        let mut rng = StdRng::seed_from_u64(seed);
        let (scene, lives) = improvise(&mut rng);
        let mut records = scene.records(evidence);
        if seed % 2 == 1 {
            records.iter_mut().for_each(|record| skew(record, 2_000_000));
        }
        let (count, case) = (records.len(), Case::of([records]));
        for (object, _) in lives.sample(&mut rng, 3) {
            let (source, question) =
                (case.history(), if evidence == MetadataAlone { by_name(object) } else { about(object) });
            let tracer = Tracer::new(source.clone());
            let verdict = case.over(tracer.clone()).why(&question);
            let (footprint, mut gathering) = (tracer.take(), Gathering::new(&*source, u64::MAX));
            gathering.add(&footprint).unwrap();
            let records = gathering.records().unwrap();
            (whole, gathered) = (whole + count, gathered + records.len());

            let excerpt = Arc::new(Excerpt::new(records.clone(), None));
            for lookup in &footprint.lookups {
                assert_eq!(
                    lookup.find(&*excerpt).unwrap(),
                    lookup.find(&*source).unwrap(),
                    "seed {seed}, {lookup:?}"
                );
            }
            assert_eq!(case.over(excerpt).why(&question), verdict, "seed {seed}, in memory");
            assert_eq!(Case::of([records]).why(&question), verdict, "seed {seed}, in a store");
        }
    }
    assert!(gathered < whole, "{gathered} of {whole} records were gathered");
}

/// Puts the collector's clock ahead.
pub fn skew(record: &mut Record, micros: i64) {
    match record {
        Record::Revision(revision) => revision.time = revision.time.shifted(micros),
        Record::Coverage(claim) if claim.source == Source::Watch => claim.time = claim.time.shifted(micros),
        _ => {}
    }
}

#[test]
fn a_footprint_is_bounded_and_says_when_it_was_cut() {
    let (scene, _) = improvise(&mut StdRng::seed_from_u64(0));
    let case = scene.case(Full);
    let tracer = Tracer::bounded(case.history(), 5);
    case.over(tracer.clone()).check(&SurveyQuestion::default()).unwrap();
    let footprint = tracer.take();
    assert!(footprint.is_cut && footprint.lookups.len() == 5);
    assert!(Gathering::new(&*case.history(), u64::MAX).add(&footprint).is_err());
    tracer.lives(&LifeFilter::default()).unwrap();
    assert_eq!(tracer.take().lookups, [Lookup::Lives(LifeFilter::default())]);
}

#[tokio::test]
async fn retention_carries_what_the_verdicts_on_existing_objects_rest_on() {
    for (seed, (evidence, lag)) in (0..).zip([(Full, 20), (Metadata, 0), (Metadata, 20), (AuditAlone, 0)]) {
        let (mut scene, lives) = improvise(&mut StdRng::seed_from_u64(seed));
        let owner = scene.create(PERSON, scene.custom("Shop", "branch"));
        let held = scene.managed(scene.ns.config_map("held").owned_by(&owner));
        scene.delete(OTHER_PERSON, &owner);
        let removal = scene.records.iter_mut().rfind(|record| matches!(record, Record::Revision(_)));
        skew(removal.unwrap(), lag * 1_000_000);
        scene.wait(21);
        scene.delete(COLLECTOR, &held);
        scene.wait(A_WHILE);

        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path().join("kinquest.db"), Options::shared()).await.unwrap();
        for records in scene.records(evidence).chunks(40) {
            store.commit(records.to_vec().into()).await.unwrap();
            store.seal().await.unwrap();
        }
        let reader = Arc::new(Reader::open(store.path()).unwrap());
        let investigator = Investigator::new(reader.clone(), Catalogue::builtin());
        let existing = lives.iter().map(|(object, _)| object).chain([&held]).map(about);
        let existing: Vec<_> =
            existing.filter(|it| investigator.why(it).unwrap().state != State::Gone).collect();
        let blame = |question: &ObjectQuestion| {
            let verdict = investigator.why(question).unwrap();
            let writers: Vec<_> = verdict.finalizers.into_iter().map(|it| (it.name, it.added_by)).collect();
            (verdict.deletion.map(|it| (it.actor, it.confidence, it.origin)), writers)
        };
        let before: Vec<_> = existing.iter().map(blame).collect();
        let origin = &before.last().unwrap().0.as_ref().unwrap().2;
        // A request that far from its effect may have been a dry run, unless its body was logged.
        let deleter = Some(OTHER_PERSON).filter(|_| (evidence, lag) != (Metadata, 20));
        assert_eq!(
            (origin.object.uid.as_deref(), origin.actor.as_ref().map(|it| &*it.user)),
            (Some(owner.uid()), deleter)
        );

        let requests = reader.inventory().unwrap().requests;
        for _ in 0..2 {
            // The collector goes on, as it does when it prunes.
            scene.wait(5);
            let beats = scene.records(evidence).into_iter().filter(|record| record.time() == scene.now);
            let everything = Retention { max_age: Some(Duration::ZERO), max_bytes: None };
            store
                .prune_with(everything, Some(Arc::new(Assessor::new(Catalogue::builtin(), None))))
                .await
                .unwrap();
            store.commit(beats.collect::<Vec<_>>().into()).await.unwrap();
            let deletes = RequestFilter { verbs: &["delete"], ..RequestFilter::on(&key_of(&owner)) };
            assert_eq!(reader.requests(&deletes).unwrap().len(), 1, "seed {seed}");
            assert_eq!(existing.iter().map(blame).collect::<Vec<_>>(), before, "seed {seed}");
        }
        assert!(reader.inventory().unwrap().requests < requests);
    }
}
