//! A cluster with one operator, and the disasters that befall it.

use kinquest_testkit::{Namespace, Object, objects};
use serde_json::{Value, json};

use super::api::{API_SERVER, Api};
use crate::recording::scenario::{FINALIZER, GROUP};

pub const NAMESPACE: &str = "billing";
pub const ON_CALL: &str = "oncall@example.com";
pub const PIPELINE: &str = "system:serviceaccount:operators:deployer";
/// How many of a deleted namespace's Caches never go.
pub const STRANDED: u64 = 5;

const PLATFORM: &str = "platform@example.com";
const OPERATOR: &str = "system:serviceaccount:operators:caches";
const RBAC: &str = "rbac.authorization.k8s.io";

pub struct Site {
    pub api: Api,
    home: Namespace,
    namespace: Value,
    crd: Value,
    grant: Value,
    operator: Value,
}

impl Site {
    pub fn new() -> Site {
        let (mut api, home) = (Api::new(), Namespace::named(NAMESPACE));
        let namespace = home.itself().with(json!({"spec": {"finalizers": ["kubernetes"]}}));
        let access = |kind, fields| objects::object(&format!("{RBAC}/v1"), kind, "caches").with(fields);
        let rules = json!([{"apiGroups": [GROUP, ""], "resources": ["*"], "verbs": ["*"]}]);
        let grant = json!({
            "subjects": [{"kind": "ServiceAccount", "namespace": "operators", "name": "caches"}],
            "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": "caches"},
        });
        let operator = Namespace::named("operators").deployment("caches", 1).with(json!({
            "spec": {"template": {"spec": {"serviceAccountName": "caches"}}},
            "status": {"replicas": 1, "readyReplicas": 1, "availableReplicas": 1},
        }));
        let (role, grant) =
            (access("ClusterRole", json!({"rules": rules})), access("ClusterRoleBinding", grant));
        let [namespace, crd, _, grant, operator] =
            [namespace, objects::crd(GROUP, "Cache"), role, grant, operator]
                .map(|object| api.create(PLATFORM, object));
        api.idle(1);
        Site { api, home, namespace, crd, grant, operator }
    }

    pub fn namespace(&mut self, objects: u64) {
        let secret = self.secret();
        let mut settings: Vec<_> = (0..objects / 2)
            .map(|number| self.api.create(ON_CALL, self.home.config_map(&format!("settings-{number}"))))
            .collect();
        let needs_secret = json!({"secretRef": {"name": secret.name()}});
        let spec = |number| if number < STRANDED { needs_secret.clone() } else { json!({}) };
        let mut caches: Vec<_> =
            (0..objects / 2).map(|number| self.held(&format!("cache-{number}"), spec(number))).collect();
        self.api.idle(1);
        self.namespace["status"] = json!({"phase": "Terminating"});
        self.api.delete(ON_CALL, &mut self.namespace);
        self.api.pause(5000);
        let controller = built_in("namespace-controller");
        for kind in [&mut [secret][..], &mut settings, &mut caches] {
            self.api.delete_collection(&controller, kind);
        }
        for cache in &mut caches[STRANDED as usize..] {
            self.api.patch(OPERATOR, cache, finalizers(&[]));
        }
        let message =
            format!("Some resources are remaining: caches.{GROUP} has {STRANDED} resource instances");
        let left = json!({"status": {"conditions": [{
            "type": "NamespaceContentRemaining", "status": "True", "reason": "SomeResourcesRemain", "message": message,
        }]}});
        self.api.update(&controller, &mut self.namespace, left);
    }

    pub fn operator_gone(&mut self, caches: u64) {
        let mut caches: Vec<_> =
            (0..caches).map(|number| self.held(&format!("cache-{number}"), json!({}))).collect();
        self.api.idle(1);
        self.api.delete(PLATFORM, &mut self.operator);
        self.api.idle(1);
        self.crd["metadata"]["finalizers"] = json!(["customresourcecleanup.apiextensions.k8s.io"]);
        self.api.delete(ON_CALL, &mut self.crd);
        self.api.delete_collection(API_SERVER, &mut caches);
    }

    pub fn hot_loop(&mut self, revisions: u64) {
        self.busy(json!({}), revisions, |api, cache, pass| {
            api.pause(100);
            api.update(OPERATOR, cache, json!({"status": {"passes": pass, "checkedAt": api.instant()}}));
        });
    }

    pub fn flapping(&mut self, revisions: u64) {
        self.busy(json!({}), revisions / 2, |api, cache, _| {
            api.pause(200);
            api.patch(PIPELINE, cache, finalizers(&[]));
            api.patch(OPERATOR, cache, finalizers(&[FINALIZER]));
        });
    }

    /// Each revision shifts every item of a long list by one place.
    pub fn large(&mut self, kilobytes: u64) {
        let shard = |api: &mut Api| json!({"name": api.hex()[..12], "checksum": api.hex() + &api.hex()});
        let mut shards: Vec<_> = (0..kilobytes * 10).map(|_| shard(&mut self.api)).collect();
        self.busy(json!({"shards": shards}), 50, |api, cache, _| {
            api.pause(1000);
            shards.rotate_right(1);
            shards[0] = shard(api);
            api.update(PIPELINE, cache, json!({"spec": {"shards": shards}}));
        });
    }

    pub fn lives(&mut self, lives: u64) {
        let owner = self.held("ledger", json!({}));
        self.api.idle(2);
        for _ in 0..lives {
            let mut life =
                self.api.create(OPERATOR, self.home.config_map("ledger-settings").owned_by(&owner));
            self.api.pause(2000);
            self.api.delete(PIPELINE, &mut life);
        }
    }

    pub fn chain(&mut self, owners: u64) {
        let mut line = self.line(owners);
        let Some((last, owners)) = line.split_last_mut() else { return };
        self.api.patch(OPERATOR, last, finalizers(&[FINALIZER]));
        self.cascade(owners);
        self.api.delete(&built_in("generic-garbage-collector"), last);
    }

    pub fn cycle(&mut self, owners: u64) {
        let mut ring = self.line(owners);
        let closing = json!({}).owned_by(&ring[ring.len() - 1]);
        self.api.patch(OPERATOR, &mut ring[0], closing);
        self.cascade(&mut ring);
    }

    pub fn shared_secret(&mut self, pods: u64) {
        let mut secret = self.secret();
        let pod = self.home.pod("").with(json!({
            "spec": {"volumes": [{"name": "login", "secret": {"secretName": secret.name()}}]},
        }));
        for set in 0..pods.div_ceil(10) {
            let spec = json!({"spec": {"replicas": 10, "template": {"spec": pod["spec"]}}});
            let owner = self.home.object("apps/v1", "ReplicaSet", &format!("app{set}")).with(spec);
            let owner = self.api.create(PIPELINE, owner);
            for number in 0..(pods - set * 10).min(10) {
                let named = pod.clone().with(json!({"metadata": {"name": format!("app{set}-{number}")}}));
                self.api.create(&built_in("replicaset-controller"), named.owned_by(&owner));
            }
        }
        self.api.idle(1);
        self.api.delete(ON_CALL, &mut secret);
    }

    pub fn refusals(&mut self, requests: u64) {
        let mut cache = self.held("ledger", json!({}));
        self.api.idle(1);
        self.api.delete(PLATFORM, &mut self.grant);
        self.api.delete(ON_CALL, &mut cache);
        let message = format!(
            "caches.{GROUP} \"ledger\" is forbidden: User {OPERATOR:?} cannot patch resource \"caches\" \
             in API group {GROUP:?} in the namespace {NAMESPACE:?}"
        );
        for _ in 0..requests {
            self.api.pause(100);
            self.api.refuse_patch(OPERATOR, &cache, &message);
        }
    }

    fn secret(&mut self) -> Value {
        self.api.create(ON_CALL, self.home.object("v1", "Secret", "ledger-login"))
    }

    /// A Cache with the operator's finalizer.
    fn held(&mut self, name: &str, spec: Value) -> Value {
        let mut cache =
            self.api.create(ON_CALL, self.home.custom(&self.crd, name).with(json!({"spec": spec})));
        self.api.patch(OPERATOR, &mut cache, finalizers(&[FINALIZER]));
        cache
    }

    /// One Cache is written to again and again, and then deleted.
    fn busy(&mut self, spec: Value, times: u64, mut write: impl FnMut(&mut Api, &mut Value, u64)) {
        let mut cache = self.held("ledger", spec);
        (0..times).for_each(|number| write(&mut self.api, &mut cache, number));
        self.api.delete(ON_CALL, &mut cache);
    }

    /// Caches of which each owns the one after it.
    fn line(&mut self, length: u64) -> Vec<Value> {
        let mut line = vec![self.api.create(ON_CALL, self.home.custom(&self.crd, "tier-0"))];
        for depth in 1..length as usize {
            let cache = self.home.custom(&self.crd, &format!("tier-{depth}")).owned_by(&line[depth - 1]);
            line.push(self.api.create(OPERATOR, cache));
        }
        line
    }

    fn cascade(&mut self, line: &mut [Value]) {
        self.api.idle(1);
        let collector = built_in("generic-garbage-collector");
        for (user, cache) in [ON_CALL].into_iter().chain(std::iter::repeat(&*collector)).zip(line) {
            self.api.delete_in_foreground(user, cache);
        }
    }
}

fn built_in(controller: &str) -> String {
    format!("system:serviceaccount:kube-system:{controller}")
}

fn finalizers(names: &[&str]) -> Value {
    json!({}).with_finalizers(names)
}
