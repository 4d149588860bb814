//! Puts the routes behind the checks.

use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::middleware::{Next, from_fn_with_state, map_response};
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use kinquest_model::{AnswerError, Answers};

use crate::access::{check_site, harden};
use crate::http_error::HttpError;
use crate::workers::{Priority, Workers};
use crate::{Access, Backend, api, page};

const LARGEST_BODY: usize = 256 << 10;
const QUESTIONS_AT_ONCE: usize = 4;

/// The page and `/api/v1`, ready to be given a listener.
pub struct Server {
    pub backend: Backend,
    pub access: Access,
    /// Whether the listener speaks TLS, so that cookies are kept to it.
    pub over_tls: bool,
    /// Whether a recorder shares the process, and so comes first.
    pub beside_recorder: bool,
    /// The page's stall threshold in seconds, for addresses that give none. The API's default never changes.
    pub stall_after: Option<f64>,
}

/// What every route shares.
pub(crate) struct App {
    pub backend: Backend,
    pub access: Access,
    pub over_tls: bool,
    pub snapshots: api::Snapshots,
    pub page: page::Memory,
    questions: Workers,
    /// SQL and exports, one at a time, so that their memory limits are the process's too.
    pub heavy: Workers,
}

pub(crate) type Shared = Arc<App>;

impl App {
    pub async fn ask<T: Send + 'static>(
        &self,
        question: impl FnOnce(&dyn Answers) -> Result<T, AnswerError> + Send + 'static,
    ) -> Result<T, HttpError> {
        let answers = self.backend.answers.clone();
        self.questions.run(move || question(&*answers)).await
    }
}

impl Server {
    pub fn into_router(self) -> Router {
        let priority = if self.beside_recorder { Priority::Background } else { Priority::Normal };
        let app = Arc::new(App {
            backend: self.backend,
            access: self.access,
            over_tls: self.over_tls,
            snapshots: api::Snapshots::new(),
            page: page::Memory::new(self.stall_after),
            questions: Workers::new(QUESTIONS_AT_ONCE, priority),
            heavy: Workers::new(1, priority),
        });
        // The layer wraps the fallbacks too, so a route is private unless it is merged in after it.
        let private = page::private_routes()
            .nest(api::PREFIX, api::routes())
            .method_not_allowed_fallback(wrong_method)
            .layer(from_fn_with_state(app.clone(), authenticate));
        private
            .merge(page::public_routes())
            .layer(DefaultBodyLimit::max(LARGEST_BODY))
            .layer(from_fn_with_state(app.clone(), refuse_other_sites))
            .layer(map_response(harden))
            .with_state(app)
    }
}

async fn refuse_other_sites(State(app): State<Shared>, request: Request, next: Next) -> Response {
    match check_site(&request, app.access.is_open()) {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    }
}

async fn authenticate(State(app): State<Shared>, request: Request, next: Next) -> Response {
    let asked = request.uri().path_and_query().map_or("/", |asked| asked.as_str()).to_owned();
    match app.access.admit(request.headers()).await {
        Ok(()) => next.run(request).await,
        Err(refusal) if asked.starts_with(api::PREFIX) => refusal.into_response(),
        Err(refusal) => page::ask_to_sign_in(&app, &asked, refusal),
    }
}

async fn wrong_method() -> HttpError {
    HttpError::new(StatusCode::METHOD_NOT_ALLOWED, "this route does not take that method")
}
