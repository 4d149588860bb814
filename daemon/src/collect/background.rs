//! Work that gives way to recording.

use std::sync::mpsc::{self, Receiver};

use tokio_util::sync::CancellationToken;

use super::Context;

/// Runs `work` once the collector is `ready`, and waits for it at the end. Its channel closes when it is to stop.
pub fn start(
    name: &'static str,
    ready: CancellationToken,
    context: &Context,
    work: impl FnOnce(&Receiver<()>) + Send + 'static,
) {
    let shutdown = context.shutdown.clone();
    context.tasks.spawn(async move {
        if shutdown.run_until_cancelled(ready.cancelled()).await.is_none() {
            return;
        }
        let ((stop, stopped), (done, finished)) =
            (mpsc::channel::<()>(), tokio::sync::oneshot::channel::<()>());
        // A thread of its own, because its priority is lowered for good.
        let thread = std::thread::Builder::new().name(name.into()).stack_size(16 << 20).spawn(move || {
            // Elsewhere this would lower the whole process. Not the lowest priority, which a busy machine starves.
            #[cfg(target_os = "linux")]
            rustix::process::setpriority_process(None, 10).ok();
            work(&stopped);
            drop(done);
        });
        if let Err(error) = thread {
            return tracing::warn!(%error, "cannot start the thread for {name}");
        }
        shutdown.cancelled().await;
        drop(stop);
        finished.await.ok();
    });
}
