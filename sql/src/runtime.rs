//! The threads that queries and uploads run on, apart from those of whoever calls.

use std::sync::LazyLock;
use std::time::Duration;

use kinquest_model::Asker;
use tokio::runtime::{Builder, Runtime};

use crate::error::{Result, failed};

/// Parsing and planning recurse over the query. Only what is touched becomes memory.
const STACK_BYTES: usize = 64 << 20;

/// How often work that waits looks whether its [`Asker`] has left.
pub const GLANCE: Duration = Duration::from_millis(50);

pub fn runtime() -> Result<&'static Runtime> {
    static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
        Builder::new_multi_thread().thread_name("sql").thread_stack_size(STACK_BYTES).enable_all().build()
    });
    RUNTIME.as_ref().map_err(|error| failed(format!("cannot start threads for SQL: {error}")))
}

/// Fails once whoever this thread works for has left.
pub fn still_wanted() -> Result<()> {
    match Asker::current().is_some_and(|asker| asker.has_left()) {
        true => Err(failed("the question was abandoned")),
        false => Ok(()),
    }
}

/// Drops the work once it is not [`still_wanted`].
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    runtime()?.block_on(async {
        let mut work = std::pin::pin!(work);
        loop {
            still_wanted()?;
            if let Ok(outcome) = tokio::time::timeout(GLANCE, &mut work).await {
                return outcome;
            }
        }
    })
}
