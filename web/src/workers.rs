//! Runs blocking work off the async threads, a bounded amount at a time.

use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use kinquest_model::{AnswerError, Waiting};
use tokio::sync::{Semaphore, oneshot};

use crate::http_error::HttpError;

const MOST_WAITING: usize = 64;
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// As large as a main thread's, so that what a command can answer the server can too.
const STACK_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Priority {
    Normal,
    /// Gets the processor only when the recorder in the same process does not want it.
    Background,
}

pub(crate) struct Workers {
    running: Arc<Semaphore>,
    waiting: Semaphore,
    priority: Priority,
}

impl Workers {
    pub fn new(at_once: usize, priority: Priority) -> Workers {
        Workers {
            running: Arc::new(Semaphore::new(at_once)),
            waiting: Semaphore::new(MOST_WAITING),
            priority,
        }
    }

    /// If the caller hangs up, the work is told to stop. It keeps its place until it has, so retries cannot pile up.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, AnswerError> + Send + 'static,
    ) -> Result<T, HttpError> {
        let place = {
            let _queued = self.waiting.try_acquire().map_err(|_| HttpError::busy())?;
            let place = tokio::time::timeout(LONGEST_WAIT, self.running.clone().acquire_owned()).await;
            place.ok().and_then(Result::ok).ok_or_else(HttpError::busy)?
        };
        let (send, receive) = oneshot::channel();
        let waiting = Waiting::default();
        let (asker, priority) = (waiting.asker(), self.priority);

        // A thread of its own, because a priority that was lowered cannot be raised again.
        let thread = std::thread::Builder::new().name("kinquest-answer".into()).stack_size(STACK_BYTES);
        thread
            .spawn(move || {
                if priority == Priority::Background {
                    lower_thread_priority();
                }
                let answer = asker.serve(work);
                // Free before the caller hears, so that its next question does not queue behind this one.
                drop(place);
                let _ = send.send(answer);
            })
            .map_err(|_| HttpError::busy())?;
        let crashed = |_| {
            HttpError::new(StatusCode::INTERNAL_SERVER_ERROR, "the server failed while answering")
                .hint("this is a bug; the server's log says where")
        };
        Ok(receive.await.map_err(crashed)??)
    }
}

/// Linux keeps a priority for each thread. Elsewhere this would slow the recorder too.
fn lower_thread_priority() {
    #[cfg(target_os = "linux")]
    if let Err(error) = rustix::process::nice(10) {
        tracing::debug!(%error, "could not lower the priority of a query");
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use futures::FutureExt;
    use kinquest_model::Asker;

    use super::*;

    #[tokio::test]
    async fn a_full_queue_is_refused_and_abandoned_work_keeps_its_place() {
        let workers = Workers::new(1, Priority::Normal);
        let (release, released) = mpsc::channel::<()>();
        assert!(workers.run(move || Ok(released.recv())).now_or_never().is_none());

        let mut queued: Vec<_> = (0..MOST_WAITING).map(|n| workers.run(move || Ok(n)).boxed()).collect();
        assert!(queued.iter_mut().all(|waiting| waiting.now_or_never().is_none()));
        assert_eq!(workers.run(|| Ok(())).await.unwrap_err().status, StatusCode::TOO_MANY_REQUESTS);

        drop(release);
        let answered = futures::future::try_join_all(queued).await.unwrap();
        assert_eq!(answered, Vec::from_iter(0..MOST_WAITING));
    }

    #[tokio::test]
    async fn work_learns_that_its_caller_has_hung_up() {
        let workers = Workers::new(1, Priority::Normal);
        let has_left = || Asker::current().unwrap().has_left();
        assert!(!workers.run(move || Ok(has_left())).await.unwrap());

        let ((release, released), (tell, told)) = (mpsc::channel::<()>(), mpsc::channel());
        let abandoned = workers.run(move || Ok((released.recv(), tell.send(has_left()))));
        assert!(abandoned.now_or_never().is_none());
        drop(release);
        assert!(told.recv().unwrap());
    }

    #[tokio::test]
    async fn a_panic_fails_one_question_only() {
        let workers = Workers::new(1, Priority::Normal);
        let refusal = workers.run::<()>(|| panic!("a bug")).await.unwrap_err();
        assert_eq!(refusal.status, StatusCode::INTERNAL_SERVER_ERROR);
        assert_eq!(workers.run(|| Ok(7)).await.unwrap(), 7);
    }

    #[cfg(target_os = "linux")]
    #[tokio::test]
    async fn background_work_lowers_its_own_priority_only() {
        let niceness = || rustix::process::getpriority_process(None).unwrap();
        let before = niceness();
        let during = Workers::new(1, Priority::Background).run(move || Ok(niceness())).await.unwrap();
        assert_eq!((during, niceness()), ((before + 10).min(19), before));
    }
}
