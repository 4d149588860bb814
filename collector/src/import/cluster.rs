//! Keeps files from different clusters out of one store.
//!
//! Few files name their cluster. Most show landmarks instead: the UIDs of the namespaces that cannot be
//! deleted, and of the built-in controllers' service accounts, which audit events carry as `user.uid`.

use std::collections::BTreeMap;

use kinquest_model::{Cluster, Cursor, GroupResource, Journal, ObjectKey, Scope, Time, User};

use super::options::{ImportError, Options};
use super::phrases::Note;

const CURSOR: &str = "import/landmarks";
const SYSTEM: &str = "kube-system";
const NAMESPACES: [&str; 3] = [SYSTEM, "default", "kube-public"];
const MOST_LANDMARKS: usize = 200;

/// What one file or dump shows of its cluster.
#[derive(Clone, Debug, Default)]
pub(super) struct Signs {
    pub cluster: Cluster,
    /// A second provider's identifier in the same file.
    rival: Option<String>,
    landmarks: BTreeMap<String, String>,
}

impl Signs {
    pub fn provider(&mut self, id: &str, name: &str) {
        if self.cluster.provider_id.is_empty() {
            (self.cluster.provider_id, self.cluster.name) = (id.to_owned(), name.to_owned());
        } else if self.cluster.provider_id != id {
            self.rival.get_or_insert_with(|| id.to_owned());
        }
    }

    pub fn caller(&mut self, user: &User) {
        if let Some(name) = user.username.strip_prefix("system:serviceaccount:kube-system:") {
            self.account(name, &user.uid);
        }
    }

    pub fn object(&mut self, key: &ObjectKey, uid: &str) {
        if key.resource.is("serviceaccounts") && key.namespace == SYSTEM {
            self.account(&key.name, uid);
        } else if key.resource.is("namespaces") && NAMESPACES.contains(&key.name.as_str()) {
            self.landmark(&key.name, uid);
        }
    }

    /// Add-ons in `kube-system` are reinstalled too often to count.
    fn account(&mut self, name: &str, uid: &str) {
        const BUILT_IN: [&str; 14] = [
            "generic-garbage-collector",
            "pod-garbage-collector",
            "namespace-controller",
            "node-controller",
            "deployment-controller",
            "replicaset-controller",
            "statefulset-controller",
            "daemon-set-controller",
            "job-controller",
            "endpoint-controller",
            "endpointslice-controller",
            "resourcequota-controller",
            "service-account-controller",
            "root-ca-cert-publisher",
        ];
        if BUILT_IN.contains(&name) {
            self.landmark(name, uid);
        }
    }

    fn landmark(&mut self, name: &str, uid: &str) {
        if !uid.is_empty() && !self.landmarks.contains_key(name) && self.landmarks.len() < MOST_LANDMARKS {
            self.landmarks.insert(name.to_owned(), uid.to_owned());
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Conflict {
    #[error("it holds several clusters ({0} and {1}); choose one with --only-cluster NAME")]
    Several(String, String),
    #[error(
        "it is from another cluster ({0}); give it its own --db, or add --same-cluster if it is the same"
    )]
    Other(String),
}

/// What is known of the store's cluster.
pub(super) struct Identity {
    known: Signs,
    /// A name from `--cluster` that the store does not have yet.
    new_name: Option<String>,
    is_lenient: bool,
    /// Whether the store holds anything that more input could be mixed up with.
    is_in_use: bool,
}

impl Identity {
    pub async fn of(journal: &dyn Journal, options: &Options) -> Result<Identity, ImportError> {
        let cluster = journal.cluster().await?;
        let new_name = options.cluster.clone().filter(|name| *name != cluster.name);
        if new_name.is_some() && !cluster.name.is_empty() && !options.same_cluster {
            return Err(ImportError::OtherName(cluster.name));
        }
        let saved = journal.cursor(CURSOR).await?;
        let is_in_use = saved.is_some() || !cluster.uid.is_empty();
        let landmarks = saved.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
        let mut known = Signs { landmarks, ..Signs::default() };
        known.landmark(SYSTEM, &cluster.uid);
        known.cluster = cluster;
        for (resource, namespace) in [("serviceaccounts", SYSTEM), ("namespaces", "")] {
            let scope =
                Scope { resource: Some(GroupResource::named(resource)), namespace: Some(namespace.into()) };
            journal.present(&scope, None).await?.iter().for_each(|it| known.object(&it.key, &it.uid));
        }
        Ok(Identity { known, new_name, is_lenient: options.same_cluster, is_in_use })
    }

    /// What remains in doubt if input with these signs is taken as this cluster's.
    pub fn check(&self, signs: &Signs) -> Result<Option<Note>, Conflict> {
        let (ours, theirs) = (&self.known.cluster.provider_id, &signs.cluster.provider_id);
        if self.is_lenient {
            return Ok(None);
        }
        if let Some(rival) = &signs.rival {
            return Err(Conflict::Several(theirs.clone(), rival.clone()));
        }
        if !ours.is_empty() && !theirs.is_empty() && ours != theirs {
            return Err(Conflict::Other(format!("{theirs}, where the store has {ours}")));
        }
        let shared = signs.landmarks.iter().filter_map(|(name, uid)| {
            self.known.landmarks.get(name).map(|known| (name.as_str(), known == uid))
        });
        let (same, differing): (Vec<_>, Vec<_>) = shared.partition(|(_, is_same)| *is_same);
        let is_namespace = |(name, _): &&(&str, bool)| NAMESPACES.contains(name);
        if let Some((name, _)) = differing.iter().find(is_namespace) {
            return Err(Conflict::Other(format!("its namespace {name} has another UID")));
        }
        match differing.len() {
            _ if same.iter().any(|it| is_namespace(&it)) => Ok(None),
            0 if same.is_empty() && (ours.is_empty() || theirs.is_empty()) => {
                Ok(self.is_in_use.then_some(Note::UnknownCluster))
            }
            0 => Ok(None),
            1 => Ok(Some(Note::DoubtfulCluster)),
            _ => Err(Conflict::Other("the built-in controllers' service accounts have other UIDs".into())),
        }
    }

    /// Takes the signs as this cluster's, and returns the record of what is new in them.
    pub fn learn(&mut self, signs: &Signs, time: Time) -> Option<Cluster> {
        self.is_in_use = true;
        signs.landmarks.iter().for_each(|(name, uid)| self.known.landmark(name, uid));
        let before = self.known.cluster.clone();
        let (known, seen) = (&mut self.known.cluster, &signs.cluster);
        let uid = signs.landmarks.get(SYSTEM).unwrap_or(&seen.uid);
        for (field, value) in [
            (&mut known.name, &seen.name),
            (&mut known.uid, uid),
            (&mut known.provider_id, &seen.provider_id),
            (&mut known.version, &seen.version),
        ] {
            if field.is_empty() {
                field.clone_from(value);
            }
        }
        // The latest record names the cluster.
        let time = self.new_name.take().map_or(time, |name| {
            known.name = name;
            time.max(before.time.shifted(1))
        });
        (*known != before).then(|| Cluster { time, ..known.clone() })
    }

    pub fn name(&self) -> Option<String> {
        [&self.known.cluster.name, &self.known.cluster.provider_id]
            .into_iter()
            .find(|it| !it.is_empty())
            .cloned()
    }

    pub fn cursor(&self) -> Option<Cursor> {
        let value = serde_json::to_string(&self.known.landmarks).ok();
        self.is_in_use.then(|| Cursor { key: CURSOR.to_owned(), value })
    }
}
