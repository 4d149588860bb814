//! The style sheet, scripts and icon, all inside the binary.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use axum::extract::Path;
use axum::response::{IntoResponse, Response};
use http::{StatusCode, header};

macro_rules! embedded {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../assets/", $name)))),*] };
}

const FILES: &[(&str, &str)] = &embedded![
    "icon.svg",
    "base.css",
    "parts.css",
    "views.css",
    "theme.js",
    "main.js",
    "dom.js",
    "fetching.js",
    "forms.js",
    "keys.js",
    "live.js",
    "console.js",
    "explorer.js",
    "picture.js",
    "gestures.js"
];

fn files() -> impl Iterator<Item = (&'static str, &'static str)> {
    FILES.iter().copied().chain([
        ("document.css", kinquest_present::html::STYLE),
        ("drawing.css", kinquest_evidence::drawing::STYLE),
    ])
}

/// The address changes with the content, so browsers may keep what they fetched.
pub(super) fn url(name: &str) -> String {
    static VERSION: LazyLock<u64> = LazyLock::new(|| {
        let mut hasher = DefaultHasher::new();
        files().for_each(|file| file.hash(&mut hasher));
        hasher.finish()
    });
    format!("/assets/{:x}/{name}", *VERSION)
}

pub(super) async fn asset(Path((_, name)): Path<(String, String)>) -> Response {
    let Some((_, content)) = files().find(|(own, _)| *own == name) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let content_type = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        _ => "image/svg+xml",
    };
    ([(header::CONTENT_TYPE, content_type), (header::CACHE_CONTROL, "max-age=31536000, immutable")], content)
        .into_response()
}
