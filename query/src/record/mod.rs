//! The first layer: records on one clock, and what each source could see.

mod chronicle;
mod clocks;
mod kinds;
mod lookups;
mod newcomers;
mod requests;
mod sight;

pub use chronicle::*;
pub use clocks::*;
pub use kinds::*;
pub use lookups::*;
pub use requests::*;
pub use sight::*;
