//! The engine and the archive, on real stores filled with made-up records.

mod archive;
mod fleet;
mod language;
mod output;
mod repeats;
mod scans;
mod tables;
mod world;
