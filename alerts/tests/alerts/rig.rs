//! All of a collector that alerts need, stepped by hand on a scene's clock.

use std::sync::Arc;
use std::time::Duration;

use kinquest_alerts::{
    Address, Choice, Courier, Dispatcher, Metrics, Protocol, Receiver, Receivers, Settings,
};
use kinquest_model::answer::Severity;
use kinquest_model::{Claim, Journal, Source, Time};
use kinquest_query::{Assessor, Catalogue};
use kinquest_store::{Keeper, Options, Store};
use kinquest_testkit::Webhook;
use serde_json::Value;
use tempfile::TempDir;

use crate::scene::*;

pub const NOTHING: [&str; 0] = [];
const WAIT: u64 = 5;

pub struct Rig {
    pub scene: Scene,
    pub store: Store,
    pub webhook: Webhook,
    /// These two count from the next start.
    pub receivers: Vec<Receiver>,
    pub choice: Choice,
    _folder: TempDir,
    running: Option<(Dispatcher, Vec<Courier>)>,
    read: usize,
}

pub fn receiver(protocol: Protocol, url: String) -> Receiver {
    let addresses = vec![Address::Given(url)];
    Receivers { protocol, addresses, token_file: None, ca_file: None }.each().next().unwrap()
}

impl Rig {
    /// Alerts are yet to be started.
    pub async fn with(webhook: Webhook) -> Rig {
        let folder = tempfile::tempdir().unwrap();
        Rig {
            scene: Scene::new(),
            store: Store::open(folder.path().join("kinquest.db"), Options::shared()).await.unwrap(),
            receivers: vec![receiver(Protocol::Notify, webhook.url())],
            choice: Choice {
                severity: Severity::Warning,
                rules: Vec::new(),
                ignored: Vec::new(),
                namespaces: Vec::new(),
                deletions: Vec::new(),
            },
            webhook,
            _folder: folder,
            running: None,
            read: 0,
        }
    }

    pub async fn started(choose: impl FnOnce(&mut Choice)) -> Rig {
        let mut rig = Rig::with(Webhook::up()).await;
        choose(&mut rig.choice);
        rig.start().await;
        rig
    }

    /// Whatever was running is lost, as in a kill.
    pub async fn start(&mut self) {
        let (receivers, page) = (self.receivers.clone(), Some("https://kinquest.example.com/prod/"));
        let settings =
            Settings::new(receivers.clone(), self.choice.clone(), page, Duration::from_secs(WAIT)).unwrap();
        let (stall_after, metrics) = (Duration::from_secs(120), Metrics::default());
        let dispatcher =
            Dispatcher::open(self.store.clone(), settings, Catalogue::builtin(), stall_after, metrics);
        let courier = |receiver| Courier::new(receiver, self.store.clone(), Metrics::default()).unwrap();
        self.running = Some((dispatcher.await.unwrap(), receivers.into_iter().map(courier).collect()));
        self.step().await;
    }

    pub async fn record(&mut self) {
        [Source::Watch, Source::Audit]
            .into_iter()
            .for_each(|source| self.scene.claim(source, Claim::Heartbeat));
        self.store.commit(std::mem::take(&mut self.scene.records).into()).await.unwrap();
    }

    /// Records what has been played, keeps its verdicts, and fills the outbox.
    pub async fn step(&mut self) {
        self.record().await;
        let judge = Arc::new(Assessor::new(Catalogue::builtin(), None));
        let mut keeper = Keeper::beside_a_collector(self.store.clone(), judge).unwrap();
        while !keeper.round().unwrap().is_empty() {}
        if let Some((dispatcher, _)) = &mut self.running {
            while dispatcher.round(self.scene.now).unwrap() {}
        }
    }

    /// Steps, and again once the wait is over.
    pub async fn gather(&mut self) {
        self.step().await;
        self.scene.wait(WAIT + 1);
        self.step().await;
    }

    pub fn courier(&mut self) -> &mut Courier {
        &mut self.running.as_mut().unwrap().1[0]
    }

    pub async fn deliver(&mut self, now: Time) {
        for courier in &mut self.running.as_mut().unwrap().1 {
            while courier.attempt(now).await.unwrap().is_zero() {}
        }
    }

    /// What the webhook is sent that it had not been before.
    pub async fn news(&mut self) -> Vec<Value> {
        self.gather().await;
        self.deliver(Time::now()).await;
        let new = self.webhook.taken().split_off(self.read);
        self.read += new.len();
        new
    }

    /// [`Rig::news`], each as its status, rule and count.
    pub async fn gist(&mut self) -> Vec<String> {
        self.news().await.iter().map(gist).collect()
    }

    /// Objects that hang because their operator was deleted.
    pub fn strand(&mut self, count: usize) -> Vec<Value> {
        let scene = &mut self.scene;
        let operator = scene.deploy_operator();
        let held =
            Vec::from_iter((0..count).map(|it| scene.managed(scene.custom("Shop", &format!("shop-{it}")))));
        scene.delete(OTHER_PERSON, &operator);
        scene.wait(10);
        held.iter().for_each(|it| scene.delete(PERSON, it));
        scene.wait(A_WHILE);
        held
    }
}

pub fn gist(message: &Value) -> String {
    let word = |name: &str| message[name].as_str().unwrap_or("deletion");
    format!("{} {} {}", word("status"), word("rule"), message["count"])
}
