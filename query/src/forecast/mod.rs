//! What a deletion that nobody has asked for yet would do.

mod backends;
mod cleanup;
mod companions;
mod consequence;
mod damage;
mod handling;
mod hangs;
mod remaking;
mod sweep;

pub use cleanup::*;
pub use companions::*;
pub use consequence::*;
pub use damage::*;
pub use hangs::*;
pub use remaking::*;
pub use sweep::*;
