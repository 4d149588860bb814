//! `import` and `collect --logs`, on what a real control plane writes.

mod command;
mod damage;
mod incident;
mod memory;
mod oversize;
mod pod_logs;
mod secrets;
