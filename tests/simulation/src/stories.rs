//! What people and pipelines do. A history has one to three stories, which overlap.

use std::time::Duration;

use kinquest_model::Time;

use crate::cluster::{
    Action, BACKUP, CLEANUP, Call, Distribution, Edit, Key, Kind, Object, Options, Selector, Who, World,
};

pub const NAMESPACE: &str = "shop";
pub const DEFINITION: &str = "carts.example.com";

/// Something that goes wrong, of which kinquest should warn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The operator stops, and a Cart hangs.
    Outage,
    /// Someone then takes the finalizer off by hand.
    Forced,
}

/// One story as it is planned, with a clock of its own.
pub struct Story<'a> {
    pub world: &'a mut World,
    pub now: Time,
    /// A teardown waits for this, so that it does not keep a create from being tried again.
    pub retried: Time,
}

impl Story<'_> {
    pub fn healthy(&mut self, number: usize) {
        let name = ["alpha", "beta", "gamma"][number];
        match self.world.dice.below(7) {
            0 => self.plain(name),
            1 => self.reused_name(name),
            2 => self.sweep(name),
            3 => self.pod(name),
            4 => self.workload(name),
            _ => self.operated(name),
        }
    }

    pub fn faulty(&mut self, fault: Fault) {
        let cart = Object { finalizers: vec![CLEANUP], ..Object::new(Kind::Cart.at(NAMESPACE, "stuck")) };
        let (key, creator, deleter) = (cart.key.clone(), self.user(), self.user());
        self.send(creator.creates(cart));
        self.pause(3_000.0, 4_000.0);
        self.world.outage = Some((Who::Operator, self.now));
        self.pause(500.0, 2_000.0);
        self.amid_decoys(&key, deleter.deletes(&key));
        if fault == Fault::Forced {
            self.pause(25_000.0, 30_000.0);
            self.send(Who::Bob.patches(&key, Edit::Remove(CLEANUP)));
        }
    }

    /// The Namespace goes, or the CRD, with whatever is left.
    pub fn teardown(&mut self) {
        self.now = self.now.max(self.retried);
        let by = self.user();
        let key = match self.world.dice.chance(0.7) {
            true if self.world.distribution == Distribution::OpenShift => {
                return self.world.delete_project(self.now, by, NAMESPACE);
            }
            true => Kind::Namespace.at("", NAMESPACE),
            false => Kind::Definition.at("", DEFINITION),
        };
        self.amid_decoys(&key, by.deletes(&key));
    }

    pub fn user(&mut self) -> Who {
        self.world.dice.pick(&Who::USERS)
    }

    pub fn pause(&mut self, least: f64, most: f64) {
        self.now = self.now + self.world.dice.millis(least, most);
    }

    fn send(&mut self, call: Call) {
        self.world.send(self.now, call);
        self.now = self.now + Duration::from_millis(15);
    }

    /// Some are left for the teardown, or for good.
    fn delete(&mut self, key: &Key, policies: &[Option<&'static str>]) {
        let (by, policy) = (self.user(), self.world.dice.pick(policies));
        if self.world.dice.chance(0.85) {
            self.amid_decoys(key, by.calls(key, Action::Delete(Options { policy, ..Options::default() })));
        }
    }

    /// By a create or an apply, and perhaps with the helper's finalizer.
    fn make(&mut self, key: &Key) {
        let (by, is_held) = (self.user(), self.world.dice.chance(0.5));
        if self.world.dice.chance(0.4) {
            self.send(by.calls(key, Action::Apply(1)));
            if is_held {
                self.send(Who::Helper.patches(key, Edit::Add(BACKUP)));
            }
        } else {
            let finalizers = Vec::from_iter(is_held.then_some(BACKUP));
            self.send(by.creates(Object { finalizers, ..Object::new(key.clone()) }));
        }
    }

    /// Among them are writes that change nothing, and dry runs.
    fn edits(&mut self, key: &Key, most: usize) {
        for _ in 0..self.world.dice.below(most + 1) {
            self.pause(1.0, 2_500.0);
            let (by, spec) = (self.user(), self.world.dice.pick(&[1, 2, 3, 4]));
            let call = match self.world.dice.below(8) {
                0 => by.calls(key, Action::Update(Edit::Spec(spec))),
                1 if key.kind != Kind::Deployment => by.calls(key, Action::Apply(spec)),
                2 => by.patches(key, Edit::Tier("old")),
                3 => self.world.dice.pick(&[Who::Helper, by]).patches(key, Edit::Nothing),
                4 => by.patches(key, Edit::Spec(spec)).dry(),
                _ => by.patches(key, Edit::Spec(spec)),
            };
            self.send(call);
        }
    }

    fn plain(&mut self, name: &str) {
        let key = self.world.dice.pick(&[Kind::ConfigMap, Kind::Secret]).at(NAMESPACE, name);
        self.make(&key);
        self.edits(&key, 4);
        self.pause(5.0, 5_000.0);
        self.delete(&key, &[None]);
    }

    fn reused_name(&mut self, name: &str) {
        let key = Kind::ConfigMap.at(NAMESPACE, name);
        for _ in 0..2 + self.world.dice.below(2) {
            self.make(&key);
            self.pause(5.0, 3_000.0);
            self.delete(&key, &[None]);
            self.pause(5.0, 3_000.0);
        }
        // A create may have run into the dying object, and is tried again.
        self.pause(4_000.0, 5_000.0);
        self.make(&key);
        self.retried = self.retried.max(self.now + Duration::from_secs(1));
    }

    fn sweep(&mut self, name: &str) {
        let keys = ["1", "2"].map(|number| Kind::ConfigMap.at(NAMESPACE, &format!("{name}-{number}")));
        keys.iter().for_each(|key| self.make(key));
        self.pause(5.0, 3_000.0);
        let (labeller, sweeper) = (self.user(), self.user());
        self.send(labeller.patches(&keys[0], Edit::Tier("old")));
        self.pause(1.0, 3_000.0);
        // This one is relabelled just before the sweep, or just too late.
        let relabelled = self.now - Duration::from_millis(30) + self.world.dice.millis(1.0, 1_000.0);
        self.world.send(relabelled, labeller.patches(&keys[1], Edit::Tier("old")));
        let selector = self.world.dice.pick(&[
            Selector::Tier("old"),
            Selector::Tier("old"),
            Selector::NotNamed("alpha-2"),
        ]);
        self.amid_decoys(&keys[0], sweeper.sweeps(&keys[0], selector));
        self.pause(1.0, 3_000.0);
        self.delete(&keys[1], &[None]);
    }

    fn pod(&mut self, name: &str) {
        let key = Kind::Pod.at(NAMESPACE, name);
        let finalizers = Vec::from_iter(self.world.dice.chance(0.2).then_some(BACKUP));
        let (creator, deleter) = (self.user(), self.user());
        self.send(creator.creates(Object { finalizers, ..Object::new(key.clone()) }));
        self.pause(2_500.0, 5_000.0);
        if self.world.dice.chance(0.4) {
            // It finishes at about the time of its deletion.
            let finished = self.now - Duration::from_millis(200) + self.world.dice.millis(20.0, 2_000.0);
            self.world.send(finished, Who::Kubelet.patches(&key, Edit::Phase("Succeeded")));
        }
        let call = match self.world.dice.below(5) {
            0 | 1 => deleter.calls(&key, Action::Evict),
            2 => deleter.sweeps(&key, Selector::Phase("Succeeded")),
            _ => deleter.deletes(&key),
        };
        self.amid_decoys(&key, call);
    }

    fn workload(&mut self, name: &str) {
        let key = Kind::Deployment.at(NAMESPACE, name);
        let (creator, scaler, replicas) = (self.user(), self.user(), self.world.dice.pick(&[1, 2]));
        self.send(creator.creates(Object { replicas, ..Object::new(key.clone()) }));
        self.edits(&key, 3);
        if self.world.dice.chance(0.4) {
            self.pause(500.0, 3_000.0);
            self.send(scaler.patches(&key, Edit::Replicas(replicas - 1)));
        }
        self.pause(1_000.0, 5_000.0);
        self.delete(&key, &[None, None, Some("Foreground"), Some("Foreground"), Some("Orphan")]);
    }

    fn operated(&mut self, name: &str) {
        let key = Kind::Cart.at(NAMESPACE, name);
        let finalizers = Vec::from_iter(self.world.dice.chance(0.3).then_some(CLEANUP));
        let creator = self.user();
        self.send(creator.creates(Object { finalizers, ..Object::new(key.clone()) }));
        self.edits(&key, 3);
        self.pause(1_000.0, 5_000.0);
        if self.world.dice.chance(0.25) {
            self.send(Who::FrontEnd.patches(&key, Edit::Add(CLEANUP)));
            return self.amid_decoys(&key, Who::FrontEnd.deletes(&key));
        }
        self.delete(&key, &[None, None, None, Some("Foreground")]);
    }
}
