//! The HTTP API, its client, the page and MCP.
//!
//! A [`Server`] turns a [`Backend`] into a router, and [`Remote`] turns that router back into answers.
//! Nothing here knows where the records are kept.

mod access;
mod api;
mod backend;
mod http_error;
mod mcp;
mod page;
mod recent;
mod remote;
mod server;
mod workers;

pub use access::{Access, AccessError, Credentials, TokenReview};
pub use backend::*;
pub use mcp::Mcp;
pub use remote::{Remote, RemoteOptions};
pub use server::Server;
