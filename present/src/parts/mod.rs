//! Pieces that several answers share.

mod actor;
pub(crate) mod cause;
mod coverage;
pub(crate) mod effects;
mod evidence;
mod fields;
pub(crate) mod finding;
mod yaml;

pub use actor::{author, whereabouts};
pub use coverage::{gaps, limits, recorded, unseen};
pub(crate) use evidence::{evidence, key_evidence, remark};
pub use fields::{fields, in_a_line, in_full};
pub use finding::cards;
pub(crate) use yaml::{YamlLine, yaml_lines};
