//! The recorder against a scripted server, on a clock that only moves when every task is waiting.

mod audit_log;
mod breaks;
mod journal;
mod platforms;
mod recording;
mod resources;
mod server;
mod simulation;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::Duration;

use kinquest_model::redact::Redactor;
use kinquest_model::{Claim, Coverage, GroupResource, Record, Revision, Span, Time};
use parking_lot::MutexGuard;
use serde_json::json;
use tokio::task::JoinHandle;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use self::journal::Memory;
use self::server::{Server, State};
use super::pulse::Pulse;
use super::shared::Shared;
use super::{Error, Options, Recorder};

const MAPS: &str = "configmaps";

struct World {
    server: Arc<Server>,
    journal: Arc<Memory>,
    options: Options,
    context: &'static str,
    epoch: Instant,
    /// Microseconds by which the wall clock has been stepped.
    step: Arc<AtomicI64>,
    running: Option<(CancellationToken, JoinHandle<Result<(), Error>>)>,
}

async fn pass(seconds: f64) {
    tokio::time::sleep(Duration::from_secs_f64(seconds)).await;
}

fn wall_time(epoch: Instant, step: &AtomicI64) -> Time {
    Time::from_micros(1_800_000_000_000_000 + step.load(Relaxed)) + epoch.elapsed()
}

impl World {
    /// A cluster with one ConfigMap, `a`.
    fn new() -> World {
        let world = World {
            server: Arc::default(),
            journal: Arc::default(),
            options: Options::default(),
            context: "one",
            epoch: Instant::now(),
            step: Arc::default(),
            running: None,
        };
        let mut state = world.api();
        (state.cluster_uid, state.aggregated, state.page_size) = ("first".into(), true, 2);
        state.served.insert(MAPS.into());
        drop(state);
        world.put("a");
        world
    }

    /// The same, being recorded.
    async fn recording() -> World {
        let mut world = World::new();
        world.start().await;
        world
    }

    fn api(&self) -> MutexGuard<'_, State> {
        self.server.0.lock()
    }

    fn put(&self, name: &str) {
        self.api().put(MAPS, name, json!({}));
    }

    fn now(&self) -> Time {
        wall_time(self.epoch, &self.step)
    }

    fn recorder(&self) -> Recorder {
        let (epoch, step) = (self.epoch, self.step.clone());
        let pulse = Pulse::new(move || wall_time(epoch, &step));
        let redactor = Arc::new(Redactor::new(crate::key_file::ephemeral()));
        let (api, journal) = (self.server.clone(), self.journal.clone());
        let shared = Shared::new(api, self.context, journal, redactor, self.options.clone(), pulse);
        Recorder { shared, server: "scripted".into() }
    }

    fn spawn(&mut self) -> Recorder {
        let (recorder, shutdown) = (self.recorder(), CancellationToken::new());
        let task = (recorder.clone(), shutdown.clone());
        self.running = Some((shutdown, tokio::spawn(async move { task.0.record(task.1).await })));
        recorder
    }

    async fn start(&mut self) {
        tokio::time::timeout(Duration::from_secs(60), self.spawn().ready()).await.unwrap();
        pass(5.0).await;
    }

    async fn stop(&mut self) {
        self.finish().await.unwrap();
    }

    async fn finish(&mut self) -> Result<(), Error> {
        let (shutdown, task) = self.running.take().unwrap();
        shutdown.cancel();
        task.await.unwrap()
    }

    async fn crash(&mut self) {
        let (_, task) = self.running.take().unwrap();
        task.abort();
        assert!(task.await.unwrap_err().is_cancelled());
        tokio::task::yield_now().await;
    }

    /// An outage of half a minute, during which `changes` are made.
    async fn outage(&self, changes: impl FnOnce(&mut State)) {
        self.api().go_down();
        pass(15.0).await;
        changes(&mut self.api());
        pass(15.0).await;
        self.api().faults.clear();
        pass(10.0).await;
    }

    fn revisions(&self) -> Vec<Revision> {
        let revision =
            |record: &Record| if let Record::Revision(it) = record { Some((**it).clone()) } else { None };
        self.journal.records.lock().iter().filter_map(revision).collect()
    }

    /// Each revision as `change name`, followed by `late` or `relisted` where it is so marked.
    fn story(&self) -> Vec<String> {
        let tell = |it: Revision| {
            let mark = if it.relisted { " relisted" } else { it.since.map_or("", |_| " late") };
            format!("{} {}{mark}", it.change.as_str(), it.key.name)
        };
        self.revisions().into_iter().map(tell).collect()
    }

    fn claims(&self) -> Vec<Coverage> {
        let claim = |record: &Record| if let Record::Coverage(it) = record { Some(it.clone()) } else { None };
        let mut claims: Vec<Coverage> = self.journal.records.lock().iter().filter_map(claim).collect();
        claims.sort();
        claims
    }

    /// The stretches in which a resource was claimed blind and no run saw it, read as the model says.
    fn gaps(&self, resource: &str) -> Vec<(Span, String)> {
        let (resource, mut runs) = (Some(GroupResource::named(resource)), BTreeMap::<_, Vec<_>>::new());
        self.claims().into_iter().for_each(|claim| runs.entry(claim.run.clone()).or_default().push(claim));
        let (mut seen, mut blind) = (Vec::new(), Vec::new());
        for run in runs.values() {
            let is_own = |it: &&Coverage| match &it.claim {
                Claim::Sees { scope } | Claim::Blind { scope, .. } | Claim::Ended { scope } => {
                    scope.resource == resource
                }
                Claim::Heartbeat => false,
            };
            let own: Vec<&Coverage> = run.iter().filter(is_own).collect();
            for (index, claim) in own.iter().enumerate() {
                let span = Span::new(claim.time, own.get(index + 1).copied().or(run.last()).unwrap().time);
                match &claim.claim {
                    Claim::Sees { .. } => seen.push(span),
                    Claim::Blind { reason, .. } => blind.push((span, reason.clone())),
                    _ => {}
                }
            }
        }
        seen.sort();
        for (gap, _) in &mut blind {
            seen.iter().for_each(|span| gap.from = if span.contains(gap.from) { span.to } else { gap.from });
        }
        blind.retain(|(gap, _)| gap.length() > Duration::from_millis(1));
        blind.sort();
        blind
    }

    #[track_caller]
    fn only_gap(&self, resource: &str, reason: &str) -> Span {
        match &self.gaps(resource)[..] {
            [(span, text)] if text.contains(reason) => *span,
            gaps => panic!("expected one gap for {reason:?}, found {gaps:#?}"),
        }
    }
}
