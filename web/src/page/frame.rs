//! What every view has: the bar on top, links that keep the reader's point of view, and a way to fail.

use std::sync::Arc;
use std::time::{Duration, Instant};

use askama::Template;
use axum::Json;
use axum::extract::FromRequestParts;
use axum::response::{Html, IntoResponse, Redirect, Response};
use http::StatusCode;
use http::request::Parts;
use kinquest_model::answer::{Citation, Clock, Covered, ObjectSummary, Status};
use kinquest_model::{Ref, Span, Time, spoken};
use kinquest_present::document::{Document, Target, Text};
use kinquest_present::{answers, html, parts};

use super::address::Address;
use super::form::{self, Form, Mistake, Mistaken};
use super::{assets, words};
use crate::api::PREFIX;
use crate::http_error::HttpError;
use crate::server::Shared;

pub(super) type Rendered = Result<Response, Failure>;

/// The parameters that say from when, and how patiently, the record is looked at. Links carry them on.
const POINT_OF_VIEW: [&str; 2] = ["at", "stallAfter"];

pub(crate) struct Frame {
    pub(super) app: Shared,
    pub(super) address: Address,
    /// Read before anything else, so that what is recorded meanwhile causes another update.
    pub(super) status: Arc<Status>,
    pub(super) at: Option<Time>,
    pub(super) stall_after: Option<f64>,
    /// An open page asked for this, so nobody is looking at a blank screen meanwhile.
    pub(super) is_update: bool,
    /// None, in any view but the one that shows them.
    pub(super) mistakes: Vec<Mistake>,
}

impl FromRequestParts<Shared> for Frame {
    type Rejection = Rendered;

    async fn from_request_parts(parts: &mut Parts, app: &Shared) -> Result<Frame, Rendered> {
        let frame = Frame::read(parts, app).await.map_err(|error| Err(Failure(error)))?;
        // A link must mean the same tomorrow.
        let record = frame.status.coverage.from.zip(frame.status.coverage.to);
        let dated =
            record.and_then(|(from, to)| frame.address.dated(Span::new(from, frame.at.unwrap_or(to))));
        if let Some(dated) = dated {
            return Err(Ok(Redirect::to(&dated.to_string()).into_response()));
        } else if !frame.mistakes.is_empty() {
            return Err(
                render(&Mistaken { frame: &frame }).map(|it| (StatusCode::BAD_REQUEST, it).into_response())
            );
        }
        Ok(frame)
    }
}

impl Frame {
    async fn read(parts: &Parts, app: &Shared) -> Result<Frame, HttpError> {
        let address = Address::of(&parts.uri);
        let mistakes = form::mistakes(&address);
        let at = address.time("at").unwrap_or_default();
        let stall_after = address.seconds("stallAfter").unwrap_or_default().or(app.page.stall_after);
        // Any number of open pages cost one reading a second, and a part of a view costs none.
        let is_part = address.text("part").is_some();
        let known = app.page.status.lock().clone();
        let status = match known.filter(|(read, _)| is_part || read.elapsed() < Duration::from_secs(1)) {
            Some((_, status)) => status,
            None => {
                let status = Arc::new(app.ask(|answers| answers.status()).await?);
                *app.page.status.lock() = Some((Instant::now(), status.clone()));
                status
            }
        };
        let is_update = parts.headers.contains_key("kinquest-update");
        Ok(Frame { app: app.clone(), address, status, at, stall_after, is_update, mistakes })
    }

    pub(super) fn form(&self) -> Form<'_> {
        Form::of(self)
    }

    pub(super) fn mistake(&self, field: &str) -> Option<&str> {
        self.mistakes.iter().find(|it| it.field == field).map(|it| it.words.as_str())
    }

    pub(super) fn to(&self, path: &str) -> Address {
        POINT_OF_VIEW.iter().fold(Address::new(path), |link, name| link.with(name, self.address.get(name)))
    }

    pub(super) fn about(&self, path: &str, object: &Ref) -> Address {
        self.naming(self.to(path), object)
    }

    /// An object that has no UID, and that this view is about, stays the same life.
    pub(super) fn naming(&self, link: Address, object: &Ref) -> Address {
        let link = link.with_object(object);
        let is_own = ["object", "namespace"].iter().all(|name| link.get(name) == self.address.get(name));
        if is_own && object.uid.is_none() { link.with("uid", self.address.get("uid")) } else { link }
    }

    pub(super) fn object(&self, object: &Ref) -> Address {
        self.about("/object", object)
    }

    pub(super) fn life(&self, life: &ObjectSummary) -> String {
        self.link(&answers::objects::target(life)).unwrap_or_default()
    }

    /// The life that a name had at a time.
    pub(super) fn life_at(&self, object: &Ref, time: &Time) -> Address {
        self.to("/object").with_life(object, Some(*time))
    }

    pub(super) fn actor(&self, user: &str) -> Address {
        self.to("/actor").with("user", user)
    }

    /// Where a part of a document leads.
    pub(super) fn link(&self, target: &Target) -> Option<String> {
        let address = match target {
            Target::Object(object) if object.name.is_empty() => return None,
            Target::Object(object) => self.object(object),
            Target::Life(object, at) => self.life_at(object, at),
            Target::Field(object, path) => self.about("/blame", object).with("field", path),
            Target::User(user) => self.actor(user),
            Target::Rule(rule) => self.to(&format!("/rules/{rule}")),
            Target::Record(citation, subject) => {
                return Some(format!("{}#timeline", self.cited(citation, subject.as_ref())));
            }
            Target::Coverage => self.to("/coverage"),
        };
        Some(address.to_string())
    }

    pub(super) fn html(&self, document: &Document) -> String {
        html::Html(&|target| self.link(target)).document(document)
    }

    pub(super) fn text(&self, text: &Text) -> String {
        html::Html(&|target| self.link(target)).text(text)
    }

    pub(super) fn recorded(&self, coverage: &Covered) -> String {
        self.text(&parts::recorded(coverage))
    }

    pub(super) fn clock(&self) -> Clock {
        Clock::of(&self.status.coverage)
    }

    /// The API takes times and seconds in one form only.
    pub(super) fn export(&self) -> Address {
        let link = Address::new(&format!("{PREFIX}/export"));
        link.with_some("at", self.at).with_some("stallAfter", self.stall_after)
    }

    pub(super) fn is_at(&self, path: &str) -> bool {
        self.address.path() == path
    }

    /// The timeline that holds a cited record, with that record chosen.
    fn cited(&self, citation: &Citation, subject: Option<&Ref>) -> Address {
        let object =
            citation.object.as_ref().filter(|object| object.kind != "Event" && !object.name.is_empty());
        let view = match (object, &citation.request, subject) {
            (Some(object), ..) if object.uid.is_some() => self.object(object),
            (_, Some(request), _) => {
                self.actor(&request.user).with("until", citation.time.shifted(60_000_000))
            }
            (Some(object), ..) | (_, _, Some(object)) => self.life_at(object, &citation.time),
            _ => self.to("/timeline").with("until", citation.time),
        };
        view.citing(citation)
    }

    /// What the form for the point of view has to send back.
    pub(super) fn other_parameters(&self) -> Vec<(String, String)> {
        self.address.without(&POINT_OF_VIEW).pairs()
    }

    pub(super) fn stall_threshold(&self) -> String {
        let seconds = self.stall_after.unwrap_or(kinquest_model::question::DEFAULT_STALL_SECONDS);
        spoken(Duration::try_from_secs_f64(seconds).unwrap_or_default())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.status.revisions + self.status.requests + self.status.log_lines == 0
    }
}

pub(super) fn render(view: &impl Template) -> Rendered {
    let failed =
        |error| HttpError::new(StatusCode::INTERNAL_SERVER_ERROR, format!("cannot draw the page: {error}"));
    Ok(Html(view.render().map_err(failed)?).into_response())
}

/// What an open page asks, to learn whether anything new was recorded.
pub(super) async fn pulse(frame: Frame) -> Json<String> {
    Json(frame.status.head.clone())
}

/// A refusal as a page.
#[derive(Clone, Template)]
#[template(path = "failure.html")]
pub(crate) struct Failure(pub HttpError);

impl From<HttpError> for Failure {
    fn from(refusal: HttpError) -> Failure {
        Failure(refusal)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.0.status, Html(self.render().unwrap_or_default())).into_response()
    }
}
