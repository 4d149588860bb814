//! Keeps a store to one cluster, even if another takes over its address while it is being recorded.

use std::time::Duration;

use kinquest_model::{Cluster, Record};
use serde::Deserialize;
use serde_json::Value;
use tokio::time::Instant;

use super::Error;
use super::api::{Api, Failure, JSON, METADATA, patiently, with_query};
use super::shared::{Shared, Trouble};

/// The latest answer to whether the server is up, and is the store's cluster.
pub struct Checked {
    at: Instant,
    outcome: Result<(), Failure>,
}

/// An outage is asked about this often, however many streams are waiting for it to end.
pub const RECHECK: Duration = Duration::from_secs(1);

impl Shared {
    /// Checks that the server is up and is the store's cluster, unless it was within `trusted_for`.
    pub async fn verify_cluster(&self, trusted_for: Duration) -> Result<(), Trouble> {
        let mut checked = self.checked.lock().await;
        if let Some(Checked { at, outcome }) = &*checked
            && at.elapsed() < if outcome.is_ok() { trusted_for } else { RECHECK }
        {
            return Ok(outcome.clone()?);
        }
        let outcome = match self.identify().await {
            Err(Trouble::Fatal(error)) => return Err(error.into()),
            Err(Trouble::Server(failure)) => Err(failure),
            Ok(()) => Ok(()),
        };
        match (&outcome, checked.as_ref().map(|before| &before.outcome)) {
            // An outage that turns into a refusal needs another remedy, so it is logged again.
            (Err(reason), Some(before)) if !before.as_ref().is_err_and(|it| it.code() == reason.code()) => {
                tracing::warn!(%reason, "lost the API server");
            }
            (Ok(()), Some(Err(_))) => tracing::info!("reached the API server"),
            _ => {}
        }
        if outcome.is_err() {
            self.api.refresh().await;
        }
        *checked = Some(Checked { at: Instant::now(), outcome: outcome.clone() });
        Ok(outcome?)
    }

    async fn identify(&self) -> Result<(), Trouble> {
        let known = self.cluster.lock().clone();
        let recorded = match known {
            Some(cluster) => cluster,
            None => self.journal.cluster().await?,
        };
        let uid = match find_named(&*self.api, "/api/v1/namespaces", "kube-system").await {
            Ok(Some(uid)) => uid,
            // A new API server takes a moment to make it, and until then could be any cluster.
            Ok(None) if !recorded.uid.is_empty() => {
                return Err(Failure::Transport("the cluster has no kube-system namespace".into()).into());
            }
            Ok(None) => String::new(),
            Err(failure) if failure.is_lasting() || failure.code() == Some(404) => String::new(),
            Err(failure) => return Err(failure.into()),
        };
        let offered = self.options.cluster.clone().unwrap_or_else(|| self.context.clone());
        let differ = |a: &str, b: &str| !a.is_empty() && !b.is_empty() && a != b;
        if differ(&recorded.uid, &uid) {
            return Err(Error::OtherCluster { recorded: recorded.uid, found: uid }.into());
        }
        if uid.is_empty() && self.cluster.lock().is_none() && differ(&recorded.name, &offered) {
            return Err(Error::OtherName { recorded: recorded.name, found: offered }.into());
        }
        let about: Value = self.api.read("/version", JSON).await.unwrap_or_default();
        let keeps_name = self.options.cluster.is_none() && !recorded.name.is_empty();
        let cluster = Cluster {
            name: if keeps_name { recorded.name.clone() } else { offered },
            uid: if uid.is_empty() { recorded.uid.clone() } else { uid },
            version: about["gitVersion"].as_str().unwrap_or(&recorded.version).to_owned(),
            ..recorded.clone()
        };
        if cluster != recorded {
            let record = Record::Cluster(Cluster { time: self.pulse.now(), ..cluster.clone() });
            self.journal.append(vec![record].into()).await?;
        }
        *self.cluster.lock() = Some(cluster);
        Ok(())
    }
}

/// The UID of a cluster-scoped object, read with a list because the recorder may not be allowed to `get`.
pub async fn find_named(
    api: &(dyn Api + 'static),
    path: &str,
    name: &str,
) -> Result<Option<String>, Failure> {
    #[derive(Deserialize)]
    struct List {
        items: Option<Vec<Value>>,
    }
    let path = with_query(path, &[("fieldSelector", &format!("metadata.name={name}"))]);
    let items = patiently(|| api.read::<List>(&path, METADATA)).await?.items.unwrap_or_default();
    let found = items.iter().map(|item| &item["metadata"]).find(|metadata| metadata["name"] == name);
    Ok(found.map(|metadata| metadata["uid"].as_str().unwrap_or_default().to_owned()))
}
