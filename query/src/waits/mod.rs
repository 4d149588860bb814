//! The fourth layer: what holds a deletion, and whether it is moving.

mod chain;
mod stall;

pub use chain::*;
pub use stall::*;
