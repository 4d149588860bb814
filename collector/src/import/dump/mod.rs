//! What is known of a dump beyond its single objects: its layout, its resources and its time.

pub mod kinds;
pub mod layout;
pub mod snapshots;
