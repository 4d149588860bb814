//! The fourth layer: what holds a deletion, and whether it is moving.

mod chain;
mod direct;
mod operators;
mod stall;

pub use chain::*;
pub use direct::*;
pub use operators::*;
pub use stall::*;
