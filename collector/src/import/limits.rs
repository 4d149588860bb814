//! The bounds on input. docs/limits.md states them.

/// One line, event or object; a longer one in JSON is abridged. A list is read in pieces, so it has no bound.
pub const RECORD_BYTES: usize = crate::audit::MAX_RECORD_BYTES;

/// How far the end of a longer line is looked for.
pub const ENDLESS_LINE_BYTES: usize = 1 << 30;

/// The size at which a list in JSON or YAML is handed on in pieces.
pub const PIECE_BYTES: usize = 1 << 20;

/// Brackets within brackets, in JSON that is not one record on one line.
pub const JSON_DEPTH: usize = 256;

/// Envelopes within envelopes.
pub const ENVELOPE_DEPTH: u8 = 8;

/// Compression and archives within each other.
pub const PACKING_DEPTH: u8 = 6;

/// A file may unpack to this much, plus `EXPANSION_RATIO` times the bytes read from it so far.
pub const EXPANSION_ALLOWANCE: u64 = 64 << 20;
pub const EXPANSION_RATIO: u64 = 400;

/// A zip file's index is at its end, so one inside a stream has to be held in memory.
pub const NESTED_ZIP_BYTES: u64 = 128 << 20;

/// What is kept of one log line with its stack trace.
pub const LOG_LINE_BYTES: usize = 16 << 10;

/// How many records are remembered, so that the summary counts a repeat of one once. They take 18 MB.
pub const REMEMBERED_RECORDS: usize = 1_800_000;
