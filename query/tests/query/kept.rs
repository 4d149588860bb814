//! Kept verdicts are those that would be worked out from scratch, and findings are announced as they change.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use kinquest_model::TransitionKind::{self, Closed, Opened, Retracted};
use kinquest_model::{
    Claim, Coverage, Discovery, GroupResource, History, Journal, Judge, LifeFilter, Record, Source, Time,
    Tracer, pin,
};
use kinquest_query::rows::Visit;
use kinquest_query::{Assessor, Catalogue, Investigator};
use kinquest_store::{Keeper, Options, Reader, Retention, Store};
use kinquest_testkit::objects::{Namespace, Object};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::json;
use tempfile::TempDir;

use crate::evidence::*;
use crate::footprints::skew;
use crate::order::improvise;
use crate::scene::*;

/// A store that a scene is fed to, as a collector would.
struct Recording {
    folder: TempDir,
    store: Store,
    catalogue: Catalogue,
    stall_after: Option<Duration>,
    /// How many of the scene's records it has had.
    fed: usize,
}

fn heartbeat(source: Source, time: Time) -> Record {
    Record::Coverage(Coverage { time, source, run: "run".into(), claim: Claim::Heartbeat })
}

/// Every row of every table of verdicts.
fn rows(investigator: &Investigator) -> Vec<String> {
    let visit = Visit { filter: LifeFilter { without_events: true, ..LifeFilter::default() }, threads: 1 };
    let mut rows = Vec::new();
    let mut add = |row: String| {
        rows.push(row);
        ControlFlow::Continue(())
    };
    investigator.objects(&visit, |row| add(format!("{row:?}"))).unwrap();
    investigator.owners(&visit, |row| add(format!("{row:?}"))).unwrap();
    investigator.deletions(&visit, false, |row| add(format!("{row:?}"))).unwrap();
    investigator.finalizers(&visit, |row| add(format!("{row:?}"))).unwrap();
    investigator.findings(None, 1, |row| add(format!("{row:?}"))).unwrap();
    rows.sort();
    rows
}

impl Recording {
    async fn new() -> Recording {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path().join("kinquest.db"), Options::shared()).await.unwrap();
        Recording { folder, store, catalogue: Catalogue::builtin(), stall_after: None, fed: 0 }
    }

    fn judge(&self) -> Arc<dyn Judge> {
        Arc::new(Assessor::new(self.catalogue.clone(), self.stall_after))
    }

    fn keeper(&self) -> Keeper {
        Keeper::beside_a_collector(self.store.clone(), self.judge()).unwrap()
    }

    fn reader(&self) -> Reader {
        Reader::open(self.store.path()).unwrap()
    }

    /// Returns how many names were judged.
    fn catch_up(&self) -> u64 {
        let (mut keeper, mut judged) = (self.keeper(), 0);
        loop {
            let backlog = keeper.round().unwrap();
            judged += backlog.judged;
            if backlog.is_empty() {
                return judged;
            }
        }
    }

    async fn follow(&mut self, scene: &Scene) -> u64 {
        let mut records = scene.records[std::mem::replace(&mut self.fed, scene.records.len())..].to_vec();
        records.extend([Source::Watch, Source::Audit].map(|source| heartbeat(source, scene.now)));
        self.store.commit(records.into()).await.unwrap();
        self.catch_up()
    }

    /// Returns how many names had a kept verdict that a reader would use.
    #[track_caller]
    fn assert_as_from_scratch(&self, context: &str) -> usize {
        let history = pin(&(Arc::new(self.reader()) as Arc<dyn History>), 1).unwrap();
        let (judge, mut used) = (self.judge(), 0);
        let mut compare = |name: &_, text: Option<&str>| {
            if let Some(text) = text {
                let afresh = judge.judge(&history, std::slice::from_ref(name), false).unwrap().remove(0).text;
                assert_eq!(text, afresh, "{context}: {name:?}");
                used += 1;
            }
            ControlFlow::Continue(())
        };
        history.kept(&*judge, None, &mut compare).unwrap();
        used
    }

    #[track_caller]
    fn assert_same_rows(&self, context: &str) {
        let kept = Investigator::new(Arc::new(self.reader()), self.catalogue.clone());
        // A tracer passes on no kept verdict.
        assert_eq!(rows(&kept), rows(&kept.over(Tracer::new(kept.history()))), "{context}");
    }

    fn told(&self, rule: &str) -> Vec<TransitionKind> {
        let all = self.reader().transitions(0, 100).unwrap();
        all.into_iter().filter(|it| it.finding.rule == rule).map(|it| it.kind).collect()
    }
}

/// KINQUEST_SEEDS asks for a longer run.
#[tokio::test]
async fn kept_verdicts_equal_those_from_scratch_whatever_happens_to_the_store() {
    let (seeds, mut used) = (std::env::var("KINQUEST_SEEDS").map_or(5, |count| count.parse().unwrap()), 0);
    for (seed, evidence) in
        (0..seeds).zip([Full, Metadata, WatchAlone, AuditAlone, MetadataAlone].into_iter().cycle())
    {
        let mut rng = StdRng::seed_from_u64(seed);
        let mut records = improvise(&mut rng).0.records(evidence);
        if rng.random_bool(0.3) {
            records.iter_mut().for_each(|record| skew(record, 3_000_000));
        }
        records.sort_by_key(Record::time);
        let (mut recording, mut late, mut sources) = (Recording::new().await, Vec::new(), Vec::new());
        for (step, records) in records.chunks(20).enumerate() {
            let (mut batch, end) = (records.to_vec(), records[records.len() - 1].time());
            sources.extend(
                records
                    .iter()
                    .filter_map(|it| if let Record::Coverage(it) = it { Some(it.source) } else { None }),
            );
            late.extend(batch.extract_if(.., |it| matches!(it, Record::Request(_)) && rng.random_bool(0.15)));
            batch.extend(sources.iter().map(|source| heartbeat(*source, end)));
            recording.store.commit(batch.into()).await.unwrap();
            // A stride that meets every event within a few seeds.
            match (seed as usize * 3 + step * 5) % 12 {
                0..=2 => drop(recording.store.commit(std::mem::take(&mut late).into()).await.unwrap()),
                3 => {
                    let everything = Retention { max_age: Some(Duration::ZERO), max_bytes: None };
                    recording.store.prune_with(everything, Some(recording.judge())).await.unwrap();
                }
                4 => recording.stall_after = *[None, Some(Duration::from_secs(15))].choose(&mut rng).unwrap(),
                5 => {
                    let entry = format!(
                        "finalizers: [{{name: {FINALIZER}, handler: operator {step}, waitsFor: a, leaks: b}}]"
                    );
                    recording.catalogue.extend_from(&entry).unwrap();
                }
                6 => recording.store.rebuild().await.unwrap(),
                _ => {}
            }
            let context = format!("seed {seed}, {evidence:?}, step {step}");
            // A keeper may be behind, or be killed after any round.
            match rng.random_range(0..4) {
                0 => {}
                1 => drop(recording.keeper().round().unwrap()),
                _ => {
                    used += recording.assert_as_from_scratch(&context);
                    recording.catch_up();
                }
            }
            used += recording.assert_as_from_scratch(&context);
        }
        recording.stall_after = None;
        recording.catch_up();
        recording.store.commit(late.into()).await.unwrap();
        recording.assert_same_rows(&format!("seed {seed}, behind"));
        recording.catch_up();
        let end = records[records.len() - 1].time() + Duration::from_secs(900);
        recording
            .store
            .commit(Vec::from_iter(sources.iter().map(|source| heartbeat(*source, end))).into())
            .await
            .unwrap();
        used += recording.assert_as_from_scratch(&format!("seed {seed}, later"));
        recording.assert_same_rows(&format!("seed {seed}, later"));
    }
    assert!(used > 100, "only {used} kept verdicts were compared");
}

#[tokio::test]
async fn heartbeats_clock_samples_and_discovery_make_no_other_verdict_stale() {
    let (mut scene, mut recording) = (Scene::new(), Recording::new().await);
    let lease = Namespace::named("kube-system").lease("apiserver-1");
    let lease = scene
        .create("system:apiserver", lease.with_label("apiserver.kubernetes.io/identity", "kube-apiserver"));
    for number in 0..20 {
        let config = scene.create(PERSON, scene.ns.config_map(&format!("c{number}")));
        if number % 2 == 0 {
            scene.delete(PERSON, &config);
        }
    }
    assert!(recording.follow(&scene).await >= 20);
    for _ in 0..2 {
        scene.wait(600);
        recording.follow(&scene).await;
    }
    scene.wait(600);
    assert_eq!(recording.follow(&scene).await, 0);
    let resource = GroupResource::named("widgets.example.com");
    scene.records.push(Record::Discovery(Discovery {
        time: scene.now,
        resource,
        kind: "Widget".into(),
        ..Discovery::default()
    }));
    scene.create(PERSON, scene.ns.config_map("newcomer"));
    assert_eq!(recording.follow(&scene).await, 1);
    scene.patch("system:apiserver", &lease, json!({"spec": {"renewTime": scene.now}}));
    assert!(recording.follow(&scene).await <= 2);
    assert!(recording.assert_as_from_scratch("") > 20);
}

#[tokio::test]
async fn a_stall_is_announced_when_its_time_comes_and_again_when_it_ends() {
    let (mut scene, mut recording) = (Scene::new(), Recording::new().await);
    let held = scene.managed(scene.custom("Shop", "main"));
    scene.delete(PERSON, &held);
    for seconds in [1, 60, 55] {
        scene.wait(seconds);
        recording.follow(&scene).await;
        assert_eq!(recording.told("stalled-finalizer"), []);
    }
    scene.wait(5);
    recording.follow(&scene).await;
    assert_eq!(recording.told("stalled-finalizer"), [Opened]);
    assert_eq!(recording.reader().tally(scene.now).unwrap().stuck, 1);

    // Neither a restart nor the loss of the kept tables announces it again.
    recording.store.rebuild().await.unwrap();
    recording.store.close().await.unwrap();
    recording.store =
        Store::open(recording.folder.path().join("kinquest.db"), Options::shared()).await.unwrap();
    scene.wait(60);
    recording.follow(&scene).await;
    let mut open = Vec::new();
    let number = recording.reader().open_findings(|finding| open.push(finding)).unwrap();
    let stall = open.iter().find(|finding| finding.rule == "stalled-finalizer").unwrap();

    scene.set_finalizers(OPERATOR, &held, &[]);
    recording.follow(&scene).await;
    assert_eq!(recording.told("stalled-finalizer"), [Opened, Closed]);
    let closed = recording
        .reader()
        .transitions(number, 100)
        .unwrap()
        .into_iter()
        .find(|it| it.id == stall.id())
        .unwrap();
    assert!(closed.finding.to.is_some() && closed.finding.ended_by.is_some(), "{closed:?}");
    assert_eq!(recording.reader().tally(scene.now).unwrap().stuck, 0);
}

#[tokio::test]
async fn a_finding_that_late_records_disprove_is_retracted() {
    let (mut scene, mut recording) = (Scene::new(), Recording::new().await);
    let held = scene.managed(scene.custom("Shop", "main"));
    scene.delete(PERSON, &held);
    scene.wait(2);
    let start = scene.records.len();
    scene.patch(OPERATOR, &held, json!({"metadata": {"finalizers": []}}));
    let late = scene.records.split_off(start);
    scene.wait(A_WHILE);
    recording.follow(&scene).await;
    scene.records.extend(late);
    recording.follow(&scene).await;
    assert_eq!(recording.told("stalled-finalizer"), [Opened, Retracted]);
    recording.reader().open_findings(|finding| panic!("{finding:?} is still open")).unwrap();
}

#[tokio::test]
async fn what_an_import_concluded_is_announced_once_a_collector_has_looked() {
    let (mut scene, mut recording) = (Scene::new(), Recording::new().await);
    let [first, second] = ["first", "second"].map(|name| scene.managed(scene.custom("Shop", name)));
    scene.delete(PERSON, &first);
    scene.wait(A_WHILE);
    recording.follow(&scene).await;

    scene.set_finalizers(OPERATOR, &first, &[]);
    scene.delete(PERSON, &second);
    scene.wait(A_WHILE);
    recording.store.commit(scene.records(Full).into()).await.unwrap();
    let mut importer = Keeper::on_every_core(recording.store.clone(), recording.judge()).unwrap();
    while !importer.round().unwrap().is_empty() {}
    assert!(recording.assert_as_from_scratch("") > 0);
    assert_eq!(recording.told("stalled-finalizer"), [Opened]);

    scene.wait(1);
    recording.follow(&scene).await;
    assert_eq!(recording.told("stalled-finalizer"), [Opened, Opened, Closed]);
}

#[tokio::test]
async fn a_first_look_at_an_old_record_announces_only_what_is_still_open() {
    let (mut scene, mut recording) = (Scene::new(), Recording::new().await);
    let [over, open] = ["over", "open"].map(|name| scene.managed(scene.custom("Shop", name)));
    scene.delete(PERSON, &over);
    scene.delete(PERSON, &open);
    scene.wait(A_WHILE);
    scene.set_finalizers(PERSON, &over, &[]);
    scene.wait(10);
    recording.follow(&scene).await;
    let told = recording.reader().transitions(0, 100).unwrap();
    assert!(
        !told.is_empty() && told.iter().all(|it| it.kind == Opened && it.finding.to.is_none()),
        "{told:#?}"
    );
}
