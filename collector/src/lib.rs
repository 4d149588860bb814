//! Turns sources into records: the API server's watch, audit logs and webhooks, dumps and pod logs.

pub mod audit;
pub mod cloud;
pub mod doctor;
pub mod import;
pub mod key_file;
pub mod live;
mod oversize;
pub mod pod_logs;
pub mod receivers;
