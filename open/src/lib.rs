//! Opens evidence: a store, a bundle, an archive, a live cluster or a server.
//!
//! An [`Origin`] says where it is and turns that into answers, SQL sources or a bundle. A [`live::Snapshot`]
//! stands in where nothing was recorded, and a [`Naming`] picks the objects to ask about.

mod archived;
mod archiver;
mod catalogue;
mod confined;
pub mod demo;
pub mod export;
pub mod live;
mod local;
pub mod manifests;
mod naming;
mod origin;
mod place;
mod served;
pub mod verify;

pub use archiver::Archiver;
pub use catalogue::load_catalogue;
pub use confined::{Confined, answer_confined, run_confined};
pub use local::Local;
pub use naming::{Naming, Target};
pub use origin::{Origin, named_path};
pub use place::Place;
pub use served::format_for_server;
