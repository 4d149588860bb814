//! A file for each answer, which builds its [`Document`](crate::Document).

pub mod blame;
pub mod check;
pub mod diffs;
pub mod impact;
pub mod objects;
pub mod restore;
pub mod shown;
pub mod status;
pub mod stuck;
pub mod timeline;
pub mod tree;
pub mod verdict;

pub use blame::blame;
pub use check::check;
pub use diffs::diffs;
pub use impact::impact;
pub use objects::objects;
pub use restore::restore;
pub use shown::shown;
pub use status::status;
pub use stuck::stuck;
pub use timeline::timeline;
pub use tree::tree;
pub use verdict::verdict;
