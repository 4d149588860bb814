//! A small Kubernetes: API servers over one store, and the controllers that act on deletions.

mod call;
mod cast;
mod controllers;
mod managed;
mod object;
mod server;
mod world;

pub use call::*;
pub use cast::*;
pub use controllers::*;
pub use managed::*;
pub use object::*;
pub use server::*;
pub use world::*;
