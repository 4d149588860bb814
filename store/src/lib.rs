//! The append-only log in SQLite, and its projections.
//!
//! ```text
//! Store ─► queue ─► one transaction ─► log (blocks, hash chain) ◄─ Reader
//!                                   └► projections (indexes)    ◄─┘
//! ```
//!
//! A [`Store`] is the model's `Journal` and a [`Reader`] its `History`. docs/storage.md has the format.

mod backup;
mod db;
mod error;
mod file;
mod kept;
mod leftovers;
mod log;
mod outbox;
mod projection;
mod reader;
mod retention;
mod rewrite;
mod scratch;
mod verify;
mod writer;

pub use backup::backup;
pub use error::{Error, Result};
pub use file::{has_collector, is_store};
pub use kept::{Backlog, Keeper, Tally, lacks_verdicts};
pub use leftovers::{remove_temporary_stores, temporary_folder};
pub use log::{Block, Entry, Head};
pub use outbox::{Letter, MOST_LETTERS, Posting};
pub use projection::VERSION as INDEX_VERSION;
pub use projection::codes::fingerprint;
pub use reader::{Pages, Reader, RequestRow, Scan, Share};
pub use rewrite::{Rewritten, rewrite};
pub use scratch::Scratch;
pub use verify::{Verification, verify};
pub use writer::{Options, Stats, Store};

pub use retention::{ARCHIVED_CURSOR, Obstacle, Pruned, Retention};
