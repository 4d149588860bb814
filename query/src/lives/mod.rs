//! The second layer: each object's turning points, its ties to others, and what is said of it.

mod citing;
mod creations;
mod family;
mod fitting;
mod holds;
mod life;
mod loader;
mod managers;
mod mentions;
mod occurrences;
mod order;
mod recorded;
mod remarks;
mod reports;
mod requested;
mod sweeps;
mod ties;
mod unwatched;
mod walk;

pub use citing::*;
pub use creations::*;
pub use family::*;
pub use fitting::*;
pub use holds::*;
pub use life::*;
pub use loader::*;
pub use managers::*;
pub use mentions::*;
pub use order::*;
pub use recorded::*;
pub use remarks::*;
pub use reports::*;
pub use requested::*;
pub use ties::*;
pub use unwatched::*;
pub use walk::*;
