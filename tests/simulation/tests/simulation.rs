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
