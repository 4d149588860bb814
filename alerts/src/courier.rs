//! Takes one receiver's messages from the outbox, in order, for as long as that takes.

use std::time::Duration;

use kinquest_model::Time;
use kinquest_store::{Posting, Reader, Store};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::metrics::Metrics;
use crate::receiver::{Protocol, Receiver};

const LOOK_EVERY: Duration = Duration::from_millis(250);
const FIRST_BACKOFF: Duration = Duration::from_secs(1);
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
/// Alertmanager forgets its alerts when it restarts, and ends those that are not repeated.
const REPEAT_EVERY: Duration = Duration::from_secs(60);
const ALERTS_AT_ONCE: usize = 64;
/// How long a collector that is stopping waits for a reply, so as not to send the message twice.
const LAST_REPLY: Duration = Duration::from_secs(5);

pub struct Courier {
    receiver: Receiver,
    store: Store,
    reader: Reader,
    metrics: Metrics,
    /// Attempts that have failed since the last that did not.
    failures: u32,
    /// What the receiver has taken, and the outbox could not yet be told of.
    taken: Vec<u64>,
}

impl Courier {
    /// The outbox must be open, as [`Dispatcher::open`](crate::Dispatcher::open) leaves it.
    pub fn new(receiver: Receiver, store: Store, metrics: Metrics) -> anyhow::Result<Courier> {
        let reader = Reader::open(store.path())?;
        Ok(Courier { receiver, store, reader, metrics, failures: 0, taken: Vec::new() })
    }

    pub async fn run(mut self, shutdown: CancellationToken) {
        let mut pause = Duration::ZERO;
        while !shutdown.is_cancelled() && shutdown.run_until_cancelled(sleep(pause)).await.is_some() {
            let given_up = async {
                shutdown.cancelled().await;
                sleep(LAST_REPLY).await;
            };
            let attempt = tokio::select! {
                attempt = self.attempt(Time::now()) => attempt,
                () = given_up => return,
            };
            pause = attempt.unwrap_or_else(|error| {
                tracing::warn!(receiver = self.receiver.name(), %error, "cannot use the outbox");
                self.backoff()
            });
        }
    }

    /// Sends the first of what is due, and says how long to wait before the next attempt.
    pub async fn attempt(&mut self, now: Time) -> anyhow::Result<Duration> {
        self.settle(now).await?;
        let (reader, name) = (self.reader.clone(), self.receiver.name().to_owned());
        let most = if self.receiver.protocol == Protocol::Alertmanager { ALERTS_AT_ONCE } else { 1 };
        let look = move || {
            let held =
                reader.outbox_notes(&hold_key(&name))?.pop().and_then(|(_, it)| it.parse::<Time>().ok());
            anyhow::Ok((held, reader.letters(&name, now, most)?))
        };
        let (held_until, letters) = tokio::task::spawn_blocking(look).await??;
        if let Some(until) = held_until.filter(|until| *until > now) {
            return Ok(until - now);
        }
        if letters.is_empty() {
            return Ok(LOOK_EVERY);
        }
        let (numbers, bodies): (Vec<u64>, Vec<String>) = letters.into_iter().unzip();
        let (sent, receiver) = (self.receiver.send(&bodies).await, self.receiver.name());
        match sent {
            Ok(()) => {
                self.metrics.count(receiver, "sent", bodies.len());
                if self.failures > 0 {
                    tracing::info!(receiver, "alerts are being delivered again");
                }
            }
            Err(failure) if failure.is_final => {
                self.metrics.count(receiver, "rejected", bodies.len());
                tracing::warn!(receiver, reason = failure.reason, "an alert was rejected");
            }
            Err(failure) => {
                self.metrics.count(receiver, "failed", bodies.len());
                tracing::warn!(
                    receiver,
                    reason = failure.reason,
                    "cannot deliver an alert; it will be tried again"
                );
                if let Some(hold) = failure.retry_after {
                    // In the store, so that a restart honours it too.
                    let notes = vec![(hold_key(receiver), Some((Time::now() + hold).to_string()))];
                    self.store.post(Posting { notes, ..Posting::default() }).await?;
                }
                return Ok(self.backoff().max(failure.retry_after.unwrap_or_default()));
            }
        }
        self.taken = numbers;
        self.settle(now).await?;
        self.failures = 0;
        Ok(Duration::ZERO)
    }

    async fn settle(&mut self, now: Time) -> anyhow::Result<()> {
        if !self.taken.is_empty() {
            self.store.mark_sent(&self.taken, now + REPEAT_EVERY).await?;
            self.taken.clear();
        }
        Ok(())
    }

    fn backoff(&mut self) -> Duration {
        let pause = FIRST_BACKOFF.saturating_mul(2_u32.saturating_pow(self.failures));
        self.failures = self.failures.saturating_add(1);
        pause.min(LONGEST_BACKOFF)
    }
}

fn hold_key(receiver: &str) -> String {
    format!("hold/{receiver}/")
}
