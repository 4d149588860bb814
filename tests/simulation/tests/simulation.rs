//! A quick batch of histories. docs/reliability.md has the long run.

use std::sync::Arc;

use kinquest_model::question::{DiffQuestion, ObjectQuestion, SurveyQuestion};
use kinquest_model::{Answers, Journal};
use kinquest_query::{Catalogue, Investigator};
use kinquest_simulation::evidence::{Evidence, Loss};
use kinquest_simulation::{STALL_SECONDS, Tally, Truth, try_seed};
use kinquest_store::{Options, Reader, Store};

#[test]
fn every_name_is_the_true_one_and_most_are_given() {
    let mut tally = Tally::default();
    let violations: Vec<_> =
        (0..360).flat_map(|seed| try_seed(seed, &mut tally)).map(|it| it.to_string()).collect();
    assert!(
        violations.is_empty(),
        "`cargo run --bin simulate -p kinquest-simulation -- --show SEED` shows each\n{violations:#?}"
    );
    for (loss, least) in
        [(Loss::Nothing, 0.9), (Loss::LowerLevel, 0.7), (Loss::ShippedPolicy, 0.6), (Loss::Skew, 0.6)]
    {
        assert!(tally.answered(loss).iter().all(|share| *share >= least), "{loss:?}\n{tally}");
    }
    assert!(tally.faulty > 0 && tally.healthy > 0 && tally.compared > 0, "{tally}");
}

/// Each of these is about one history in ten thousand, so the quick batch meets none.
#[test]
fn rare_histories_are_answered_truly() {
    let rare: &[(&str, &[u64])] = &[
        ("a pod is stamped and then forced within one gap", &[67851, 92835]),
        ("an apply makes an object unwatched", &[16287, 68242, 88515]),
        ("namesakes are made in one second", &[15873, 48191, 73054, 96838]),
        ("a create and a delete run at once", &[171850, 206350, 221565]),
        ("an eviction follows a write that a list hides", &[11307, 51363]),
        ("a delete repeats an eviction that the log lacks", &[43638, 44284, 119447, 125471]),
        ("two deletes race, and a create is refused", &[8733, 12417, 87381]),
        ("a sweep stamps what the log has not yet named", &[54719, 65147]),
        ("one write fits two revisions", &[4986, 82203]),
        ("a write that changes nothing precedes a gap in the log", &[106971, 109683]),
        ("the log breaks off in the second of a dry run", &[159755]),
        ("a grace period is cut short by a clock that is ahead", &[168227]),
        ("a backlog spans two files of the log", &[220467]),
        ("the line that let an unwatched object go is damaged", &[310283]),
        ("a slow repeat is answered with a later state", &[121739]),
        ("a backlog hides who wrote the status", &[126099]),
        ("a repeat is answered after the object has gone", &[9622, 67413]),
        ("a name is made again unseen", &[14133, 59723, 72663, 132371]),
        ("an owner's going is dated by another clock", &[24575, 41783, 42611, 99323]),
        ("a parent's deletion is seen late, or not at all", &[24479, 38783, 53950]),
    ];
    for (what, seeds) in rare {
        let violations = seeds.iter().flat_map(|seed| try_seed(*seed, &mut Tally::default()));
        let violations: Vec<_> = violations.map(|it| it.to_string()).collect();
        assert!(violations.is_empty(), "{what}: {violations:#?}");
    }
}

#[tokio::test]
async fn a_history_in_memory_gives_the_answers_of_a_store() {
    let folder = tempfile::tempdir().unwrap();
    for seed in 0..12 {
        let truth = Truth::of(seed);
        let evidence = Evidence::of(&truth, Loss::of(seed));
        let path = folder.path().join(format!("{seed}.db"));
        let store = Store::open(&path, Options::shared()).await.unwrap();
        store.append(evidence.records.clone().into()).await.unwrap();
        store.close().await.unwrap();
        let memory = evidence.investigator();
        let stored = Investigator::new(Arc::new(Reader::open(&path).unwrap()), Catalogue::builtin());
        let uids: Vec<_> = truth.lives.iter().map(|life| Some(life.uid.to_string())).collect();
        let compare = move || {
            let stall_after = Some(STALL_SECONDS);
            let survey = SurveyQuestion { stall_after, ..Default::default() };
            assert_eq!(memory.check(&survey), stored.check(&survey), "seed {seed}");
            for uid in uids {
                let why = ObjectQuestion { uid: uid.clone(), stall_after, ..Default::default() };
                assert_eq!(memory.why(&why), stored.why(&why), "seed {seed}");
                let diff = DiffQuestion { uid, ..Default::default() };
                assert_eq!(memory.diff(&diff), stored.diff(&diff), "seed {seed}");
            }
        };
        tokio::task::spawn_blocking(compare).await.unwrap();
    }
}
