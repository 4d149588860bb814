//! The page. Every view is rendered here and has its own URL; the scripts add zoom, keys and live updates.

mod activity;
mod address;
mod assets;
mod console;
mod deletion;
mod entry;
mod explorer;
mod form;
mod frame;
mod object;
mod rules;
mod sign_in;
mod survey;
mod timelines;
mod words;

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::routing::{get, post};
use http::StatusCode;
use kinquest_model::answer::{Status, Timeline};
use parking_lot::Mutex;

use self::frame::Failure;
pub(crate) use self::sign_in::ask_to_sign_in;
pub(crate) use self::words::Inert;
use crate::http_error::HttpError;
use crate::recent::Recent;
use crate::server::Shared;

/// What the page keeps between requests.
pub(crate) struct Memory {
    /// For addresses that name no threshold of their own.
    stall_after: Option<f64>,
    /// With when it was read.
    status: Mutex<Option<(Instant, Arc<Status>)>>,
    /// By question, so that zooming and scrolling only draw.
    timelines: Recent<String, Arc<Timeline>>,
}

impl Memory {
    pub fn new(stall_after: Option<f64>) -> Memory {
        Memory { stall_after, status: Mutex::new(None), timelines: Recent::new(8, Duration::from_secs(600)) }
    }
}

pub(crate) fn private_routes() -> Router<Shared> {
    let unknown = Failure(HttpError::new(StatusCode::NOT_FOUND, "there is no such page"));
    Router::new()
        .route("/", get(survey::overview))
        .route("/findings", get(survey::findings))
        .route("/search", get(survey::search))
        .route("/coverage", get(survey::coverage))
        .route("/object", get(object::verdict))
        .route("/state", get(object::state))
        .route("/blame", get(object::blame))
        .route("/impact", get(deletion::impact))
        .route("/restore", get(deletion::restore))
        .route("/actor", get(activity::actor))
        .route("/timeline", get(activity::everything))
        .route("/sql", get(console::console))
        .route("/rules/{rule}", get(rules::rule))
        .route("/pulse", get(frame::pulse))
        .fallback(async || unknown)
}

/// The routes that show nothing of the cluster.
pub(crate) fn public_routes() -> Router<Shared> {
    Router::new()
        .route("/assets/{version}/{name}", get(assets::asset))
        .route("/sign-in", post(sign_in::sign_in).get(async || axum::response::Redirect::to("/")))
        .route("/sign-out", post(sign_in::sign_out))
}
