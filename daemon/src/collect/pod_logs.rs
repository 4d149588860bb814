//! Follows controllers' logs while collecting.

use kinquest_collector::pod_logs::{Follower, Selector};

use super::Context;

pub fn start(selectors: &[Selector], context: &Context) {
    if !selectors.is_empty() {
        let follower =
            Follower::new(context.client.clone(), context.journal.clone(), selectors, &context.namespaces);
        let shutdown = context.shutdown.clone();
        context.tasks.spawn(async move {
            if let Err(error) = follower.follow(shutdown).await {
                tracing::error!("pod logs are no longer recorded: {error}");
            }
        });
    }
}
