//! The third layer: who deleted, wrote and handles what.

mod actors;
mod authors;
mod cascade;
mod deletions;
mod handlers;
mod health;
mod infer;
mod join;
mod rbac;
mod trigger;

pub use actors::*;
pub use authors::*;
pub use cascade::*;
pub use deletions::*;
pub use handlers::*;
pub use health::*;
pub use infer::*;
pub use join::*;
pub use rbac::*;
pub use trigger::*;
