//! `kinquest collect` against a real control plane. docs/reliability.md says what each fault shows.

mod alerts;
mod audit_log;
mod faults;
mod history;
mod leaks;
mod monitoring;
mod permissions;
mod proofs;
mod resources;
mod settings;
mod support;
