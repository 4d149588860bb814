//! `/api/v1`: each reading command as a route, with the question as the query string.

mod openapi;
mod paging;
mod questions;
mod results;

use axum::Router;
use axum::extract::FromRequestParts;
use axum::routing::get;
use http::StatusCode;
use http::request::Parts;
use serde::de::DeserializeOwned;

use self::openapi::Document;
pub(crate) use self::paging::Snapshots;
pub(crate) use self::questions::MOST_ITEMS;
pub(crate) use self::results::{ROWS_HEADER, TRUNCATED_HEADER, run_sql};
use crate::http_error::HttpError;
use crate::server::Shared;

pub(crate) const PREFIX: &str = "/api/v1";

/// Routes and their description are added together, so that neither can lack the other.
struct Api {
    router: Router<Shared>,
    document: Document,
}

pub(crate) fn routes() -> Router<Shared> {
    let mut api = Api { router: Router::new(), document: Document::new() };
    questions::add(&mut api);
    results::add(&mut api);
    let document = axum::Json(std::sync::Arc::new(api.document.finish()));
    let unknown = HttpError::new(StatusCode::NOT_FOUND, "this server has no such route")
        .hint(format!("{PREFIX}/openapi.json lists them; an older server may lack what a newer client asks"));
    api.router.route("/openapi.json", get(async || document)).fallback(async || unknown)
}

/// A query string as a `T`. One that does not fit is refused in the API's own error type.
pub(crate) struct Asked<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Asked<T> {
    type Rejection = HttpError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, HttpError> {
        match axum::extract::Query::try_from_uri(&parts.uri) {
            Ok(query) => Ok(Asked(query.0)),
            Err(rejection) => Err(HttpError::invalid(rejection.body_text())),
        }
    }
}
