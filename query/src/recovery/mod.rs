//! What it takes to bring back what was deleted.

mod casualties;
mod cleaning;
mod obstacles;
mod ordering;
mod plan;
mod volumes;
mod withholding;

pub use plan::*;
pub use withholding::*;
