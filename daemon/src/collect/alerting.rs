//! Sends alerts while collecting.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use kinquest_alerts::{Courier, Dispatcher, Metrics, Settings};
use kinquest_model::Time;
use kinquest_query::Catalogue;
use tokio_util::sync::CancellationToken;

use super::{Context, background};

const PAUSE: Duration = Duration::from_millis(500);
const AFTER_FAILURE: Duration = Duration::from_secs(10);
/// A round is followed by a rest so many times as long, which bounds the share of a core that alerts take.
const REST: u32 = 3;

/// What waits in the outbox is sent at once. New alerts wait until the first lists are in, as verdicts do.
pub async fn start(
    settings: Settings,
    catalogue: Catalogue,
    stall_after: Duration,
    ready: CancellationToken,
    context: &Context,
) -> anyhow::Result<()> {
    let (metrics, receivers) =
        (Metrics::registered(&mut context.metrics.lock()), settings.receivers().to_vec());
    let dispatcher =
        Dispatcher::open(context.store.clone(), settings, catalogue, stall_after, metrics.clone()).await?;
    for receiver in receivers {
        tracing::info!(receiver = receiver.name(), "sending alerts");
        let courier = Courier::new(receiver, context.store.clone(), metrics.clone())?;
        context.tasks.spawn(courier.run(context.shutdown.clone()));
    }
    background::start("alerts", ready, context, move |stopped| dispatch(dispatcher, stopped));
    Ok(())
}

fn dispatch(mut dispatcher: Dispatcher, stopped: &Receiver<()>) {
    let mut pause = Duration::ZERO;
    while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
        let began = Instant::now();
        pause = match dispatcher.round(Time::now()) {
            Ok(true) => began.elapsed() * REST,
            Ok(false) => PAUSE + began.elapsed() * REST,
            Err(error) => {
                tracing::warn!(%error, "cannot make alerts");
                AFTER_FAILURE
            }
        };
    }
}
