//! A real Kubernetes control plane and scripted actors, for tests.
//!
//! Everything here blocks, and panics with what it knows when something goes wrong. Objects are plain
//! [`serde_json::Value`]s with the methods of [`Object`].

mod alertmanager;
mod authority;
mod client;
mod collector;
mod kubelet;
mod net;
pub mod objects;
mod plane;
mod process;
mod runner;
pub mod tools;
mod wait;
mod webhook;

pub use alertmanager::Alertmanager;
pub use authority::{Authority, Issued};
pub use client::{ApiError, Client};
pub use collector::Collector;
pub use kubelet::{NODE, SLOW_TO_STOP};
pub use net::{free_address, free_port, http};
pub use objects::{Namespace, Object, unique};
pub use plane::{Builder, ControlPlane};
pub use process::Process;
pub use runner::{Kinquest, Output};
pub use rustix::process::Signal;
pub use wait::{Reached, until, until_within};
pub use webhook::{Post, Webhook};
