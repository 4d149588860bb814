//! Alerts on scenes of a simulated cluster, sent to receivers on loopback.

mod alertmanager;
mod causes;
mod choosing;
mod delivery;
mod rig;
#[allow(dead_code)]
#[path = "../../../query/tests/query/scene.rs"]
mod scene;
