//! The store, through its public interface.

mod against_model;
mod files;
mod integrity;
mod journal;
mod model;
mod records;
mod retention;
mod rewriting;
mod scans;
mod support;
