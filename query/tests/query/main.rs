//! Scenes played on a simulated API server, recorded in a real store, and investigated.

mod answers;
mod attribution;
mod blame;
mod causes;
mod coverage;
mod data;
mod evidence;
mod footprints;
mod impact;
mod kept;
mod layers;
mod order;
mod partial;
mod resets;
mod restore;
mod rules;
mod scene;
mod search;
mod sharing;
mod timelines;
mod triggers;
mod waits;
