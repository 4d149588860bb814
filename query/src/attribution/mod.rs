//! The third layer: who deleted, wrote and handles what.

mod actors;
mod authors;
mod cascade;
mod crashes;
mod deletions;
mod edits;
mod fights;
mod handlers;
mod health;
mod infer;
mod join;
mod motives;
mod platform;
mod rbac;
mod telling;
mod tracking;
mod trigger;

pub use actors::*;
pub use authors::*;
pub use cascade::*;
pub use deletions::*;
pub use edits::*;
pub use fights::*;
pub use handlers::*;
pub use health::*;
pub use infer::*;
pub use join::*;
pub use motives::*;
pub use platform::*;
pub use rbac::*;
pub use telling::*;
pub use tracking::*;
pub use trigger::*;
