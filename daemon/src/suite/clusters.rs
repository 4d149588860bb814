//! Records whichever cluster the kubeconfig leads to. A store holds one cluster, so each further cluster gets
//! the next of `kinquest.db`, `kinquest-2.db` and so on.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use kinquest_collector::live::{Connection, Error, Options, Recorder, Selection};
use kinquest_process::{Hint, Note};
use kinquest_store::Store;
use tempfile::TempDir;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::Settings;
use crate::redactor;

/// How often the kubeconfig is read while there is no cluster, and while one is being recorded.
const LOOK_FOR_FIRST: Duration = Duration::from_millis(200);
const LOOK_FOR_NEXT: Duration = Duration::from_secs(1);
const ANSWER_WITHIN: Duration = Duration::from_secs(10);
const MOST_STORES: u32 = 1000;

pub struct Clusters<'a> {
    settings: &'a Settings,
    current: Option<RecordedCluster>,
    /// Every store that this run has written to.
    pub stores: Vec<PathBuf>,
    folder: TempDir,
}

struct RecordedCluster {
    connection: Arc<Connection>,
    server: String,
    store: Store,
    shutdown: CancellationToken,
    tasks: JoinSet<Result<(), Error>>,
}

impl<'a> Clusters<'a> {
    pub fn new(settings: &'a Settings) -> anyhow::Result<Clusters<'a>> {
        let folder = TempDir::with_prefix("kinquest-").context("cannot make a temporary folder")?;
        Ok(Clusters { settings, current: None, stores: Vec::new(), folder })
    }

    /// It exists once a cluster is being watched, and holds that cluster's URL. A command that has just made
    /// its cluster can wait for it, so that nothing that it does next is missed.
    pub fn ready_file(&self) -> PathBuf {
        self.folder.path().join("ready")
    }

    /// Returns once everything is being watched, or at once if the cluster is yet to be made.
    pub async fn begin(&mut self) -> anyhow::Result<()> {
        if !self.settings.wait {
            let connected = async {
                let connection = Connection::open(&self.settings.target).await?;
                connection.discover().await.map(|_| connection)
            };
            let connection = connected.await.hint("if the command makes the cluster itself, pass --wait")?;
            self.record(connection).await?;
        } else if let Some(connection) = self.another_cluster().await {
            self.record(connection).await?;
        }
        // The first task to end is the one that announces readiness, unless another has failed.
        let Some(current) = &mut self.current else { return Ok(()) };
        current.tasks.join_next().await.map_or(Ok(()), |ended| Ok(ended??))
    }

    /// Keeps up with the clusters until `work` is done, and gives what stopped the recording, if anything did.
    pub async fn during<T>(&mut self, work: impl Future<Output = T>) -> (T, Option<anyhow::Error>) {
        let done = CancellationToken::new();
        let working = async {
            let _ends_following = done.drop_guard_ref();
            work.await
        };
        let (result, followed) = tokio::join!(working, self.follow(&done));
        (result, followed.err())
    }

    async fn follow(&mut self, done: &CancellationToken) -> anyhow::Result<()> {
        let pause = |recording: bool| sleep(if recording { LOOK_FOR_NEXT } else { LOOK_FOR_FIRST });
        while done.run_until_cancelled(pause(self.current.is_some())).await.is_some() {
            match self.current.as_mut().and_then(|current| current.tasks.try_join_next()).transpose()? {
                // A new cluster answers at the old one's address.
                Some(Err(Error::OtherCluster { .. })) => self.finish().await?,
                Some(Err(error)) => return Err(error.into()),
                Some(Ok(())) | None => {}
            }
            if (self.settings.wait || self.current.is_none())
                && let Some(connection) = done.run_until_cancelled(self.another_cluster()).await.flatten()
            {
                self.finish().await?;
                match self.record(connection).await {
                    // It went again before it could be identified.
                    Err(error) if matches!(error.downcast_ref(), Some(Error::Unreachable { .. })) => {}
                    recorded => recorded?,
                }
            }
        }
        Ok(())
    }

    /// The kubeconfig's cluster, if it answers and is not the one that is being recorded.
    async fn another_cluster(&self) -> Option<Arc<Connection>> {
        let connection = Connection::open(&self.settings.target).await.ok()?;
        let is_new = self.current.as_ref().is_none_or(|current| current.server != connection.server());
        (is_new && answers(&connection).await).then_some(connection)
    }

    async fn record(&mut self, connection: Arc<Connection>) -> anyhow::Result<()> {
        let (store, recorder) = self.store_for(&connection).await?;
        let (shutdown, mut tasks) = (CancellationToken::new(), JoinSet::new());
        for path in &self.settings.audit_logs {
            tasks.spawn(recorder.audit_log(path)?.follow(shutdown.clone()));
        }
        let (watching, stop) = (recorder.clone(), shutdown.clone());
        tasks.spawn(async move { watching.record(stop).await });
        let server = connection.server();
        tasks.spawn(announce(
            recorder,
            shutdown.clone(),
            self.ready_file(),
            server.clone(),
            self.settings.note,
        ));
        (self.settings.note)(&format!("recording {server} into {}", store.path().display()));
        if !self.stores.iter().any(|known| known == store.path()) {
            self.stores.push(store.path().to_owned());
        }
        self.current = Some(RecordedCluster { connection, server, store, shutdown, tasks });
        Ok(())
    }

    /// The first store that is new or holds this cluster.
    async fn store_for(&self, connection: &Arc<Connection>) -> anyhow::Result<(Store, Recorder)> {
        let first = &self.settings.db;
        for path in (1..=MOST_STORES).map(|number| numbered(first, number)) {
            let store = Store::open(&path, kinquest_store::Options::collector()).await?;
            let redactor = redactor(&path, &self.settings.redact)?;
            let selection = Selection { exclude: self.settings.exclude.clone(), ..Selection::default() };
            // A suite may remove its cluster moments after a wait has become a stall.
            let options =
                Options { selection, ping_after: Some(Duration::from_millis(500)), ..Options::default() };
            let recorder = Recorder::new(connection.clone(), Arc::new(store.clone()), redactor, options);
            match recorder.identify().await {
                Ok(_) => return Ok((store, recorder)),
                Err(Error::OtherCluster { .. } | Error::OtherName { .. }) => store.close().await?,
                Err(error) => return store.close().await.map_err(Into::into).and(Err(error.into())),
            }
        }
        anyhow::bail!("{MOST_STORES} stores beside {} hold other clusters; remove some", first.display())
    }

    /// The store that is being written, for as long as its cluster answers.
    pub async fn active_store(&self) -> Option<PathBuf> {
        let current = self.current.as_ref()?;
        answers(&current.connection).await.then(|| current.store.path().to_owned())
    }

    /// Drains the current recording and closes its store.
    pub async fn finish(&mut self) -> anyhow::Result<()> {
        let Some(RecordedCluster { store, shutdown, tasks, .. }) = self.current.take() else { return Ok(()) };
        shutdown.cancel();
        let failure = tasks
            .join_all()
            .await
            .into_iter()
            .filter_map(Result::err)
            .find(|error| !matches!(error, Error::OtherCluster { .. }));
        // It is not there if the cluster went before all of it was listed.
        std::fs::remove_file(self.ready_file()).ok();
        store.close().await?;
        failure.map_or(Ok(()), Err).context("the recording failed")
    }
}

async fn announce(
    recorder: Recorder,
    stop: CancellationToken,
    file: PathBuf,
    server: String,
    note: Note,
) -> Result<(), Error> {
    if stop.run_until_cancelled(recorder.ready()).await.is_some()
        && let Err(error) = std::fs::write(&file, server + "\n")
    {
        note(&format!("cannot write {}: {error}", file.display()));
    }
    Ok(())
}

async fn answers(connection: &Connection) -> bool {
    matches!(timeout(ANSWER_WITHIN, connection.discover()).await, Ok(Ok(_)))
}

/// `kinquest.db`, `kinquest-2.db`, and so on.
fn numbered(first: &Path, number: u32) -> PathBuf {
    if number == 1 {
        return first.to_owned();
    }
    let mut name = first.file_stem().unwrap_or_default().to_owned();
    name.push(format!("-{number}"));
    first.with_file_name(name).with_added_extension(first.extension().unwrap_or_default())
}
