//! Keeps other sites that are open in the same browser from reading the history.

use std::net::IpAddr;

use axum::extract::Request;
use axum::response::Response;
use http::uri::Authority;
use http::{HeaderValue, Method, StatusCode, header};

use crate::http_error::HttpError;

const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    // With `no-referrer`, the page's own forms would post `Origin: null`.
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// Adds the headers that every reply has, unless the route set its own.
pub(crate) async fn harden(mut response: Response) -> Response {
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

/// Refuses requests that another site made. A server without credentials also answers to loopback names
/// only, because anyone can point a name of their own at 127.0.0.1.
pub(crate) fn check_site(request: &Request, loopback_only: bool) -> Result<(), HttpError> {
    let text = |name: &str| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    let host = text(header::HOST.as_str()).or(request.uri().authority().map(Authority::as_str)).unwrap_or("");
    if loopback_only && !is_loopback(host) {
        return Err(HttpError::new(StatusCode::FORBIDDEN, "this server answers only to localhost")
            .hint("to reach it by another name, start it with a token"));
    }
    let is_ours = |origin: &str| origin.split_once("://").is_some_and(|(_, o)| o.eq_ignore_ascii_case(host));
    // Browsers leave `Origin` out of plain GETs, such as an image's. Following a link here is fine.
    let is_link = request.method() == Method::GET && text("sec-fetch-dest") == Some("document");
    let is_embedded = matches!(text("sec-fetch-site"), Some("cross-site" | "same-site")) && !is_link;
    if is_embedded || !text(header::ORIGIN.as_str()).is_none_or(is_ours) {
        return Err(HttpError::new(StatusCode::FORBIDDEN, "requests from other sites are refused")
            .hint("a proxy in front of this server must pass on the Host header"));
    }
    Ok(())
}

fn is_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host();
        let address = name.trim_matches(['[', ']']).parse::<IpAddr>();
        name.eq_ignore_ascii_case("localhost") || address.is_ok_and(|ip| ip.to_canonical().is_loopback())
    })
}
