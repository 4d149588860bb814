//! A seeded graph of owners and dependents, and one deletion in it.
//!
//! It leaves out the cases in which the garbage collector's own result depends on a race.

use kinquest_testkit::objects::{crd, object};
use kinquest_testkit::{Client, NODE, Namespace, Object};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

/// Nothing removes it.
pub const HOLD: &str = "example.com/hold";

const CHOSEN: &str = "chosen";

pub struct Graph {
    pub seed: u64,
    /// Its name is in every object of the graph, and in no other.
    pub ns: Namespace,
    /// A CRD that no other graph uses.
    pub definition: Option<Value>,
    /// `Background`, `Foreground` or `Orphan`.
    pub policy: &'static str,
    /// Without one, the ConfigMaps that a selector picks are deleted.
    target: Option<Value>,
}

fn has_finalizer(object: &Value, name: &str) -> bool {
    object["metadata"]["finalizers"][0] == name
}

impl Graph {
    /// `common` is a CRD that all graphs may use.
    pub fn build(admin: &Client, run: &str, seed: u64, common: &Value) -> Graph {
        let rng = &mut StdRng::seed_from_u64(seed);
        let ns = Namespace::named(&format!("{run}-{seed}-x"));
        let policy = ["Background", "Foreground", "Background", "Orphan", "Foreground"][seed as usize % 5];
        let aim = ["object", "namespace", "object", "crd", "object", "selector", "object"][seed as usize % 7];
        let has_finalizers = aim != "selector" && rng.random_bool(0.6);

        let namespace = admin.create(&ns.itself());
        admin.ensure(&ns.service_account("default"));
        let definition =
            (aim == "crd").then(|| admin.define(&crd(&format!("{}.example.com", ns.name), "Part")));
        let mut made: Vec<Value> = Vec::new();
        let reference = |rng: &mut StdRng, owner: &Value| {
            // Only a blocking reference is sure to pass the foreground policy on.
            let blocks = (policy == "Foreground" && has_finalizers) || rng.random_bool(0.5);
            owner.reference().with(json!({"blockOwnerDeletion": blocks}))
        };
        for number in 0..rng.random_range(6..14) {
            let name = format!("n{number}");
            let mut new = match rng.random_range(if number == 0 { 0..8 } else { 0..16 }) {
                0..3 => ns.config_map(&name),
                3..8 => ns.custom(definition.as_ref().unwrap_or(common), &name),
                8 => ns.secret(&name, "value"),
                9 => ns.deployment(&name, 1),
                10 => ns.claim(&name),
                11 => {
                    let claims =
                        made.iter().filter(|it| it["kind"] == "PersistentVolumeClaim" && has_finalizers);
                    let volume = |it: &Value| json!({"name": it.name(), "persistentVolumeClaim": {"claimName": it.name()}});
                    ns.pod(&name).with(
                        json!({"spec": {"nodeName": NODE, "volumes": claims.map(volume).collect::<Value>()}}),
                    )
                }
                12 => {
                    admin.create(&ns.object("v1", "Endpoints", &name));
                    let address = if seed.is_multiple_of(4) { "" } else { "None" };
                    ns.object("v1", "Service", &name)
                        .with(json!({"spec": {"clusterIP": address, "ports": [{"port": 80}]}}))
                }
                13 => ns.service_account(&name),
                _ => object("rbac.authorization.k8s.io/v1", "ClusterRole", &format!("{}-{name}", ns.name)),
            };
            let is_clusters = new.namespace().is_empty();
            let mut candidates: Vec<_> = made.iter().filter(|it| it["kind"] != "Service").collect();
            if is_clusters && rng.random_bool(0.8) {
                candidates.retain(|it| it.namespace().is_empty());
                candidates.extend([&namespace].into_iter().chain(&definition));
            }
            let count = *[0, 1, 1, 1, 1, 2, 2, 3].choose(rng).unwrap();
            let mut owners: Vec<&Value> = candidates.sample(rng, count).copied().collect();
            // Whether an orphaned dependent survives its other owners depends on which goes first.
            if let Some(orphaning) = owners.iter().copied().find(|it| has_finalizer(it, "orphan")) {
                owners = vec![orphaning];
            }
            new["metadata"]["ownerReferences"] = owners.iter().map(|owner| reference(rng, owner)).collect();
            new = match rng.random_range(0..10) {
                0 | 1 if has_finalizers => new.with_finalizers(&[HOLD]),
                2 if has_finalizers => new.with_finalizers(&["orphan"]),
                0..5 => new.with_label(CHOSEN, "true"),
                _ => new,
            };
            made.push(admin.create(&new));
        }
        let (first, last) = (&made[0], &made[made.len() - 1]);
        if !has_finalizers && last["kind"] != "Service" && rng.random_bool(0.4) {
            admin.patch(first, json!({"metadata": {"ownerReferences": [reference(rng, last)]}}));
        }
        let target = match aim {
            "namespace" => Some(namespace),
            "crd" => definition.clone(),
            "object" => made[..3].choose(rng).cloned(),
            _ => {
                admin.create(&ns.config_map(CHOSEN).with_label(CHOSEN, "true"));
                None
            }
        };
        Graph { seed, ns, definition, policy, target }
    }

    /// How `impact` is asked about its deletion.
    pub fn question(&self) -> Vec<String> {
        let named = self.target.as_ref().map_or(format!("configmaps -l {CHOSEN}"), Object::target);
        let line = format!("impact {named} -n {} --cascade {}", self.ns.name, self.policy.to_lowercase());
        line.split(' ').map(str::to_owned).collect()
    }

    pub fn delete(&self, admin: &Client) {
        let selected = format!("{}?labelSelector={CHOSEN}", self.ns.config_map("").collection_path());
        let path = self.target.as_ref().map_or(selected, Object::path);
        admin.send("DELETE", &path, Some(&json!({"propagationPolicy": self.policy}))).unwrap();
    }
}
