//! Records one resource, in one namespace or in all, as a state machine.
//!
//! ```text
//!            no version                    timeout
//!   start ──────────────► List ─────────► Watch ◄──┐
//!     │                    ▲ ▲    410      │ ▲ └───┘
//!     │     version ahead  │ └─────────────┤ │
//!     └──────────────► Resume ◄────────────┘ │    a failure in any state waits, then leads to
//!          version         └─────────────────┘    Resume, or to List if there is no version
//! ```
//!
//! Records travel in one batch with the [`Position`] that they reach, so the future may be dropped,
//! or the process killed, at any point.

mod idle_limit;
mod lateness;
mod list;
mod sight;
mod watch;

use std::sync::Arc;
use std::time::Duration;

use kinquest_model::{Batch, Cursor, Record, Revision, Scope, Source, Time, blindness};
use serde::{Deserialize, Serialize};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use self::idle_limit::IdleLimit;
use self::lateness::Lateness;
use self::sight::Sight;
use super::api::Failure;
use super::health::Standing;
use super::identity::RECHECK;
use super::leases::Leases;
use super::shared::{Run, Shared, Trouble};
use super::{Error, Resource};
use crate::oversize;

/// A failure that passes within this many tries, as a new CRD's 429 does, is not worth a claim.
const QUIET_TRIES: u32 = 3;
/// While nothing fails, the server is taken to be the same cluster for this long.
const TRUSTED_FOR: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_secs(5 * 60);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    /// There is no version to watch from. Lists the scope and records how it differs from the log.
    List,
    /// There is a version, but time has passed. Asks where the server is now, which shows whether the
    /// version is ahead of it and which of the changes to come are old.
    Resume,
    /// Reads changes until the server ends the watch.
    Watch,
    /// The resource is no longer served.
    Ended,
}

/// The resume point, as the journal keeps it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Position {
    /// Absent from the start of a list to its end.
    version: Option<String>,
    /// Every change made before this has been recorded. Absent until the first list has ended.
    current: Option<Time>,
}

/// Coverage that has stopped, and may yet turn out to have missed nothing.
struct Outage {
    from: Time,
    cause: String,
}

pub struct Stream {
    shared: Arc<Shared>,
    scope: Scope,
    resource: Resource,
    position: Position,
    sight: Sight,
    outage: Option<Outage>,
    /// Failures since a watch last worked.
    failures: u32,
    server_was_away: bool,
    lateness: Lateness,
    idle_limit: IdleLimit,
    leases: Leases,
    /// Waiting on a working watch, with all that it has delivered handed to the journal.
    idle: bool,
}

impl Stream {
    pub fn new(shared: &Arc<Shared>, run: &Run, scope: Scope, resource: Resource) -> Stream {
        Stream {
            shared: shared.clone(),
            sight: Sight::new(run.clone(), scope.clone()),
            scope,
            resource,
            position: Position::default(),
            outage: None,
            failures: 0,
            server_was_away: false,
            lateness: Lateness::default(),
            idle_limit: IdleLimit::default(),
            leases: Leases::new(shared.options.lease_interval),
            idle: false,
        }
    }

    /// Records until `stop`, or until the resource is no longer served. `appeared` is the earliest that a
    /// resource which is new to a running recorder may have had objects.
    pub async fn record(mut self, appeared: Option<Time>, stop: CancellationToken) -> Result<Scope, Error> {
        match stop.run_until_cancelled(self.run(appeared)).await {
            Some(ended) => ended?,
            None => self.leave().await?,
        }
        self.shared.health.stand(&self.scope, None);
        Ok(self.scope)
    }

    async fn run(&mut self, appeared: Option<Time>) -> Result<(), Error> {
        self.load().await?;
        let stopped = |from| Outage { from, cause: "the collector was not recording".into() };
        self.outage = self.position.current.map(stopped);
        if let Some(from) = appeared.filter(|_| self.outage.is_none()) {
            self.go_blind(from, blindness::NEW).await?;
        }
        let mut state = self.restart();
        while state != State::Ended {
            state = match self.step(state).await {
                Ok(next) => next,
                Err(Trouble::Server(failure)) => self.recover(state, failure).await?,
                Err(Trouble::Fatal(error)) => return Err(error),
            };
        }
        Ok(())
    }

    async fn step(&mut self, state: State) -> Result<State, Trouble> {
        self.shared.verify_cluster(if self.outage.is_some() { RECHECK } else { TRUSTED_FOR }).await?;
        if let Some(resource) = self.shared.served.borrow().get(&self.resource.name) {
            self.resource.clone_from(resource);
        }
        match state {
            State::List => {
                self.list().await?;
                self.notice_definitions();
                if self.position.version.is_none() {
                    return Ok(self.poll().await?);
                }
                self.shared.health.stand(&self.scope, Some(Standing::Watching));
                Ok(State::Watch)
            }
            State::Resume => self.resume().await,
            State::Watch => self.watch().await,
            State::Ended => Ok(State::Ended),
        }
    }

    /// Some aggregated APIs give no version to watch from, so only their lists can be compared.
    async fn poll(&mut self) -> Result<State, Error> {
        if self.go_blind(self.shared.pulse.now(), blindness::UNWATCHABLE).await? {
            tracing::warn!(resource = %self.resource.name, namespace = self.scope.namespace, reason = blindness::UNWATCHABLE, "cannot record");
        }
        self.failures = 0;
        self.shared.health.stand(&self.scope, Some(Standing::Blind));
        sleep(POLL_INTERVAL).await;
        Ok(State::List)
    }

    fn restart(&self) -> State {
        if self.position.version.is_some() { State::Resume } else { State::List }
    }

    async fn resume(&mut self) -> Result<State, Trouble> {
        let own = self.position.version.as_deref().and_then(|version| version.parse::<u64>().ok());
        if self.mark_backlog().await?.zip(own).is_some_and(|(server, own)| own > server) {
            // A watch from there would succeed, and stay silent.
            tracing::warn!(
                resource = %self.resource.name,
                "the server has gone back to an older version, as after an etcd restore"
            );
            self.give_up_version("its resume point was ahead of the server, as after a restore").await?;
            return Ok(State::List);
        }
        Ok(State::Watch)
    }

    async fn recover(&mut self, state: State, failure: Failure) -> Result<State, Error> {
        // A server that is back is not to be kept waiting for how long it was away.
        if std::mem::replace(&mut self.server_was_away, failure.is_general()) && !failure.is_general() {
            self.failures = 0;
        }
        self.failures += 1;
        let resource = &self.resource.name;
        tracing::debug!(%resource, ?state, %failure, failures = self.failures, "a request failed");
        match failure.code() {
            Some(410) if state == State::Watch => {
                self.give_up_version("its resume point had expired (410)").await?;
                if self.failures > QUIET_TRIES {
                    sleep(failure.backoff(self.failures - QUIET_TRIES)).await;
                }
                return Ok(State::List);
            }
            Some(404) if self.is_withdrawn() => return self.end().await.map(|()| State::Ended),
            Some(404) => self.shared.rediscover.notify_one(),
            _ => {}
        }
        let from = self.interrupt(&failure.to_string(), failure != Failure::Silence);
        if failure.is_lasting() || failure == Failure::Silence || self.failures > QUIET_TRIES {
            // An outage of the whole server is logged once, where it is checked for.
            if self.go_blind(from, &failure.to_string()).await? && !failure.is_general() {
                tracing::warn!(resource = %self.resource.name, namespace = self.scope.namespace, reason = %failure, "cannot record");
            }
            let standing = if failure.is_forbidden() { Standing::Forbidden } else { Standing::Blind };
            self.shared.health.stand(&self.scope, Some(standing));
        }
        if failure == Failure::Silence {
            // What silenced this connection has probably silenced the idle ones, and each would cost a timeout.
            self.shared.api.refresh().await;
        }
        sleep(failure.backoff(self.failures)).await;
        Ok(self.restart())
    }

    /// Notes when coverage stopped, unless it already had. A connection that was `live` until it broke
    /// had delivered as much as any other; a silent one is good only up to its own last word.
    fn interrupt(&mut self, cause: &str, live: bool) -> Time {
        let own = self.position.current.unwrap_or_else(|| self.shared.pulse.now());
        let from =
            if live && !self.lateness.is_behind() { own.max(self.shared.pulse.last_heard()) } else { own };
        self.outage.get_or_insert_with(|| Outage { from, cause: cause.to_owned() }).from
    }

    /// Whether this made a new claim.
    async fn go_blind(&mut self, from: Time, reason: &str) -> Result<bool, Error> {
        let now = self.shared.pulse.now();
        let Some(claim) = self.sight.lose(from.min(now), now, reason) else { return Ok(false) };
        self.shared.journal.append(vec![claim].into()).await?;
        Ok(true)
    }

    /// From here on the outage is a gap for good.
    async fn give_up_version(&mut self, why: &str) -> Result<(), Error> {
        let reason = match &self.outage {
            Some(outage) => format!("{}, and {why}", outage.cause),
            None => format!("the watch could not go on: {why}"),
        };
        // What is left of a watch that had just been renewed is good only up to its own last word.
        let from = self.interrupt(why, false);
        if !self.sight.is_blind() {
            self.go_blind(from, &reason).await?;
        }
        tracing::debug!(resource = %self.resource.name, reason, "listing again");
        self.shared.health.count_gap(Source::Watch);
        self.position.version = None;
        Ok(())
    }

    /// Whether discovery agrees that this scope no longer exists.
    fn is_withdrawn(&self) -> bool {
        let served = self.shared.served.borrow();
        let scopes = served.get(&self.resource.name).map(|it| self.shared.options.selection.scopes(it));
        !scopes.is_some_and(|scopes| scopes.contains(&self.scope))
    }

    fn notice_definitions(&self) {
        let definitions =
            ["customresourcedefinitions.apiextensions.k8s.io", "apiservices.apiregistration.k8s.io"];
        if definitions.iter().any(|name| self.resource.name.is(name)) {
            self.shared.rediscover.notify_one();
        }
    }

    /// Says how far a stream that is being stopped had got.
    async fn leave(&mut self) -> Result<(), Error> {
        let now = self.shared.pulse.now();
        if !self.shared.pulse.is_steady(now) {
            return Ok(());
        }
        if self.idle && self.outage.is_none() {
            if !self.lateness.is_behind() {
                self.advance(self.shared.pulse.last_heard());
            }
            return self.write(Vec::new()).await;
        }
        if !self.sight.is_blind() {
            let from = self.interrupt("the collector stopped before it had caught up", false);
            let cause = self.outage.take().map(|outage| outage.cause).unwrap_or_default();
            self.go_blind(from, &cause).await?;
        }
        Ok(())
    }

    fn advance(&mut self, current: Time) {
        self.position.current = self.position.current.max(Some(current));
    }

    /// Redacts a revision into `records`, unless it is a renewal that need not be kept.
    fn keep(&mut self, mut revision: Revision, records: &mut Vec<Record>) {
        if self.leases.keeps(&revision) {
            self.shared.health.count_revision(revision.change);
            if revision.body.as_mut().is_some_and(oversize::abridge) {
                tracing::warn!(resource = %self.resource.name, name = revision.key.name, "{}", oversize::WARNING);
            }
            self.shared.redactor.revision(&mut revision);
            records.push(revision.into());
        }
    }

    fn cursor_key(&self) -> String {
        format!("watch/{}/{}", self.resource.name, self.scope.namespace.as_deref().unwrap_or_default())
    }

    async fn load(&mut self) -> Result<(), Error> {
        let cursor = self.shared.journal.cursor(&self.cursor_key()).await?;
        self.position = cursor.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
        // The clock may have been set back since.
        self.position.current = self.position.current.map(|current| current.min(self.shared.pulse.now()));
        Ok(())
    }

    async fn write(&self, records: Vec<Record>) -> Result<(), Error> {
        let mut position = self.position.clone();
        if let Some(since) = self.sight.seeing_since() {
            // The next run claims from here, which must meet the end of this run's coverage after a crash.
            position.current = position.current.min(Some(since.max(self.shared.pulse.last_vouched())));
        }
        let cursor = Cursor { key: self.cursor_key(), value: serde_json::to_string(&position).ok() };
        Ok(self.shared.journal.append(Batch { records, cursors: vec![cursor] }).await?)
    }
}
