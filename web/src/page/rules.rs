//! A rule's page, the same that `explain` prints.

use askama::Template;
use axum::extract::Path;
use http::StatusCode;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::assets;
use super::frame::{Frame, Rendered, render};
use super::words::Moment;
use crate::http_error::HttpError;

#[derive(Template)]
#[template(path = "rule.html")]
struct Rule {
    frame: Frame,
    name: String,
    /// From the manual, never from a cluster.
    html: String,
}

pub(super) async fn rule(Path(name): Path<String>, frame: Frame) -> Rendered {
    let unknown = || HttpError::new(StatusCode::NOT_FOUND, format!("there is no rule named {name}"));
    let markdown = kinquest_query::pages::page(&name).ok_or_else(unknown)?;
    // Its links lead to other files of the manual, which are not served.
    let is_link = |event: &Event| matches!(event, Event::Start(Tag::Link { .. }) | Event::End(TagEnd::Link));
    let events = Parser::new_ext(markdown, Options::ENABLE_TABLES).filter(|event| !is_link(event));
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    render(&Rule { frame, name, html })
}
