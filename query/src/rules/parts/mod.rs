//! What rules are made of, and what several of them share.

pub mod advice;
mod conflicts;
mod data;
mod draft;
mod intent;
mod needs;
mod pauses;
mod reassignment;
mod refusal;
mod refuser;
mod retirement;
mod rule;

pub use conflicts::*;
pub use data::*;
pub use draft::*;
pub use intent::*;
pub use needs::*;
pub use pauses::*;
pub use reassignment::*;
pub use refusal::*;
pub use refuser::*;
pub use retirement::*;
pub use rule::*;
