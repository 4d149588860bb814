//! A module for each command: it parses flags and prints, and leaves the work to the other crates.

pub mod archive;
pub mod backup;
#[cfg(feature = "ballista")]
pub mod ballista;
pub mod blame;
pub mod check;
pub mod collect;
pub mod completions;
pub mod demo;
pub mod diff;
pub mod doctor;
pub mod explain;
pub mod export;
pub mod import;
pub mod mcp;
pub mod redact;
pub mod run;
pub mod serve;
pub mod show;
pub mod sql;
pub mod status;
pub mod stuck;
pub mod timeline;
pub mod tree;
pub mod verify;
pub mod why;
