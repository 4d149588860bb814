//! Trades a token for a session, since a browser cannot be told to send a header.

use askama::Template;
use axum::Form;
use axum::extract::State;
use axum::response::{Html, IntoResponse, Redirect, Response};
use http::{HeaderMap, StatusCode, header};
use serde::Deserialize;

use super::{assets, words};
use crate::http_error::HttpError;
use crate::server::{App, Shared};

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignIn<'a> {
    /// The view that was asked for.
    next: &'a str,
    reviews_tokens: bool,
    problem: Option<&'a HttpError>,
}

/// The form, in place of the view at `next`.
pub(crate) fn ask_to_sign_in(app: &App, next: &str, refusal: HttpError) -> Response {
    let is_only_a_stranger = refusal.status == StatusCode::UNAUTHORIZED;
    form(app, next, &refusal, !is_only_a_stranger)
}

fn form(app: &App, next: &str, refusal: &HttpError, explain: bool) -> Response {
    let view =
        SignIn { next, reviews_tokens: app.access.reviews_tokens(), problem: explain.then_some(refusal) };
    let page = Html(view.render().unwrap_or_default());
    (refusal.status, [(header::WWW_AUTHENTICATE, crate::http_error::CHALLENGE)], page).into_response()
}

#[derive(Deserialize)]
pub(super) struct Submitted {
    token: String,
    #[serde(default)]
    next: String,
}

pub(super) async fn sign_in(State(app): State<Shared>, Form(sent): Form<Submitted>) -> Response {
    let next = if is_on_this_server(&sent.next) { &sent.next } else { "/" };
    if app.access.is_open() {
        return Redirect::to(next).into_response();
    }
    let token = sent.token.trim();
    match app.access.verify(token).await {
        Ok(()) => {
            let cookie = app.access.sessions.begin(token.to_owned(), app.over_tls);
            ([(header::SET_COOKIE, cookie)], Redirect::to(next)).into_response()
        }
        Err(refusal) => form(&app, next, &refusal, true),
    }
}

pub(super) async fn sign_out(State(app): State<Shared>, headers: HeaderMap) -> Response {
    ([(header::SET_COOKIE, app.access.sessions.end(&headers))], Redirect::to("/")).into_response()
}

/// Browsers read `//host` and `/\host` as another site, and skip tabs and line breaks.
fn is_on_this_server(link: &str) -> bool {
    link.strip_prefix('/').is_some_and(|rest| !rest.starts_with(['/', '\\']))
        && link.bytes().all(|byte| byte.is_ascii_graphic())
}
