//! Keeps watches shorter than a load balancer lets them be idle.
//!
//! Only a watch that the server ends shows that nothing happened in it. If each were cut before that, a quiet
//! resource's resume point would stay at its last change, and one failed resume would be a gap back to then.

use std::time::Duration;

/// A watch that is cut sooner than this after its last word was not cut for being idle.
const SHORTEST: Duration = Duration::from_secs(2);
/// A limit may be lifted, so it is heeded this many times and then tried again.
const WATCHES: u32 = 10;

#[derive(Default)]
pub struct IdleLimit {
    quiet: Duration,
    watches_left: u32,
}

impl IdleLimit {
    /// A watch was cut after it had been `quiet` for so long. Once is any break; twice alike is a limit.
    pub fn notice(&mut self, quiet: Duration) {
        if quiet >= SHORTEST {
            let is_alike = quiet.abs_diff(self.quiet) <= quiet / 10;
            *self = IdleLimit { quiet, watches_left: if is_alike { WATCHES } else { 0 } };
        }
    }

    /// How long the next watch may last.
    pub fn shorten(&mut self, timeout: Duration) -> Duration {
        let Some(left) = self.watches_left.checked_sub(1) else { return timeout };
        self.watches_left = left;
        timeout.min(self.quiet.mul_f64(0.8))
    }
}
