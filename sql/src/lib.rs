//! Read-only SQL over stores and archives, on DataFusion, and the Parquet archive itself.
//!
//! An [`Engine`] runs a query over some [`Source`]s. [`schema`] and [`cookbook`] say what can be asked.

pub mod archive;
#[cfg(feature = "ballista")]
pub mod ballista;
mod cookbook;
mod ends;
mod engine;
mod error;
mod executor;
mod filter;
mod functions;
mod language;
mod limits;
mod output;
mod parquet;
mod provider;
mod queried_store;
mod runtime;
mod session;
mod source;
mod tables;

pub use cookbook::{Example, cookbook};
pub use engine::{Engine, Outcome};
pub use language::take_statement;
pub use limits::Limits;
pub use output::Format;
pub use source::Source;
pub use tables::{ColumnInfo, TableInfo, schema};
