//! Seeded cluster histories that know the truth, and a judge of what kinquest says about them.
//!
//! ```text
//! seed ─► stories ─► cluster ─► evidence ─► kinquest ─► judge ─► tally
//!                       └─────────── the truth ───────────┘
//! ```

pub mod cluster;
mod decoys;
mod dice;
pub mod evidence;
mod judge;
mod stories;
mod tally;
mod truth;

pub use judge::{STALL_SECONDS, Violation};
pub use tally::Tally;
pub use truth::Truth;

use crate::evidence::{Evidence, Loss};

/// Judges the answers about one history, from all of its evidence and from less.
pub fn try_seed(seed: u64, tally: &mut Tally) -> Vec<Violation> {
    let truth = Truth::of(seed);
    let evidence = [Loss::Nothing, Loss::of(seed)].map(|loss| Evidence::of(&truth, loss));
    judge::judge(&truth, &evidence, tally)
}
