//! Lets work stop once nobody waits for its answer.

use std::cell::RefCell;
use std::sync::{Arc, Weak};

thread_local! {
    static SERVED: RefCell<Option<Asker>> = const { RefCell::new(None) };
}

/// Held by whoever waits for an answer. Dropping it abandons the question.
#[derive(Debug, Default)]
pub struct Waiting(Arc<()>);

impl Waiting {
    pub fn asker(&self) -> Asker {
        Asker(Arc::downgrade(&self.0))
    }
}

/// The working side's view of a [`Waiting`].
#[derive(Clone, Debug)]
pub struct Asker(Weak<()>);

impl Asker {
    /// For whom this thread works, if that is someone who can leave.
    pub fn current() -> Option<Asker> {
        SERVED.with_borrow(Clone::clone)
    }

    /// Investigations that `work` begins on this thread fail at their next lookup after the asker has left.
    pub fn serve<T>(self, work: impl FnOnce() -> T) -> T {
        struct Restore(Option<Asker>);
        impl Drop for Restore {
            fn drop(&mut self) {
                SERVED.set(self.0.take());
            }
        }
        let _restore = Restore(SERVED.replace(Some(self)));
        work()
    }

    pub fn has_left(&self) -> bool {
        self.0.strong_count() == 0
    }
}
