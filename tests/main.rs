//! End-to-end tests of the `kinquest` binary, in one test binary because each has to link DataFusion.

mod archive;
mod bundles;
mod collect;
mod commands;
mod deploy;
mod importing;
mod incidents;
mod mcp;
mod operators;
mod receivers;
mod simulated;
mod sql;
mod store;
mod web;
