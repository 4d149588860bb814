//! Why a request was not answered, as an HTTP status and the error type that commands print.

use axum::Json;
use axum::response::{IntoResponse, Response};
use http::{HeaderValue, StatusCode, header};
use kinquest_model::AnswerError;
use kinquest_model::answer::ErrorKind;

pub(crate) const CHALLENGE: &str = "Bearer realm=\"kinquest\"";

#[derive(Clone, Debug)]
pub(crate) struct HttpError {
    pub status: StatusCode,
    pub error: AnswerError,
}

impl HttpError {
    pub fn new(status: StatusCode, message: impl Into<String>) -> HttpError {
        // `not-found` is kept for objects, because it becomes the exit code for "no record".
        let is_callers_fault = status.is_client_error() && status != StatusCode::TOO_MANY_REQUESTS;
        let kind = if is_callers_fault { ErrorKind::Invalid } else { ErrorKind::Failed };
        HttpError { status, error: AnswerError::new(kind, message) }
    }

    pub fn invalid(message: impl Into<String>) -> HttpError {
        HttpError::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn busy() -> HttpError {
        HttpError::new(StatusCode::TOO_MANY_REQUESTS, "the server is busy with other questions")
            .hint("try again in a few seconds")
    }

    pub fn hint(self, hint: impl Into<String>) -> HttpError {
        HttpError { error: self.error.hint(hint), ..self }
    }
}

impl From<AnswerError> for HttpError {
    fn from(error: AnswerError) -> HttpError {
        let status = match error.kind {
            ErrorKind::NotFound => StatusCode::NOT_FOUND,
            ErrorKind::Invalid => StatusCode::BAD_REQUEST,
            ErrorKind::Failed => StatusCode::INTERNAL_SERVER_ERROR,
        };
        HttpError { status, error }
    }
}

impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        let mut response = (self.status, Json(self.error)).into_response();
        let (name, value) = match self.status {
            StatusCode::UNAUTHORIZED => (header::WWW_AUTHENTICATE, CHALLENGE),
            StatusCode::TOO_MANY_REQUESTS => (header::RETRY_AFTER, "5"),
            _ => return response,
        };
        response.headers_mut().insert(name, HeaderValue::from_static(value));
        response
    }
}
