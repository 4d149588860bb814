//! Kept verdicts: what a judge concluded about each name, until a record or the time makes it stale.
//!
//! ```text
//! new records ─► topics ─► review ─► stale names ─► judge ─► pages, views, transitions
//! ```
//!
//! The [`Keeper`] saves each review and works the stale names off. A reader makes the same review of whatever has
//! come since, and saves nothing.

mod glimpses;
mod head;
mod keeper;
mod listening;
mod pages;
mod reading;

mod review;
mod saving;
mod topics;
mod transitions;
mod views;

pub(crate) use head::has_table;
pub use keeper::{Backlog, Keeper};
pub use reading::{Tally, lacks_verdicts};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};

/// Raise this with any change to the tables or to how topics are hashed.
const LAYOUT: i64 = 2;
const LEVEL: i32 = 7;

fn damaged<E>(_: E) -> Error {
    Error::Damaged("a kept verdict cannot be read".into())
}

fn compressed(bytes: &[u8]) -> Result<Vec<u8>> {
    zstd::bulk::compress(bytes, LEVEL).map_err(|error| Error::Failed(format!("zstd: {error}")))
}

fn packed(value: &impl Serialize) -> Result<Vec<u8>> {
    compressed(&serde_json::to_vec(value).map_err(|error| Error::Failed(error.to_string()))?)
}

fn unpacked<T: DeserializeOwned>(data: &[u8]) -> Result<T> {
    serde_json::from_slice(&zstd::decode_all(data).map_err(damaged)?).map_err(damaged)
}
