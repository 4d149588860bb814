//! The first layer: records on one clock, and what each source could see.

mod chronicle;
mod clocks;
mod kinds;
mod lacks;
mod leaps;
mod lookups;
mod newcomers;
mod platform;
mod requests;
mod restores;
mod sight;

pub use chronicle::*;
pub use clocks::*;
pub use kinds::*;
pub use lacks::*;
pub use lookups::*;
pub use platform::passes_on_projects;
pub use requests::*;
pub use sight::*;
