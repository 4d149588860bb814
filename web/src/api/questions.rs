//! The routes that stand for the methods of [`Answers`].

use std::sync::Arc;

use axum::Json;
use axum::extract::{RawQuery, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use kinquest_evidence::ExportQuestion;
use kinquest_model::answer::{Search, Status};
use kinquest_model::question::{
    BlameQuestion, DiffQuestion, ImpactQuestion, ObjectQuestion, RestoreQuestion, SearchQuestion,
    SurveyQuestion, TimelineQuestion,
};
use kinquest_model::{AnswerError, Answers};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::paging::{Paged, Paging, link_to_next};
use super::{Api, Asked};
use crate::http_error::HttpError;
use crate::server::Shared;

/// The highest `limit` that a server honours.
pub(crate) const MOST_ITEMS: u32 = 50_000;

type Ask<Q, A> = fn(&dyn Answers, &Q) -> Result<A, AnswerError>;

pub(super) fn add(api: &mut Api) {
    api.whole("why", "Who deleted an object, what holds it, and why", |a, q| a.why(q));
    api.whole("show", "An object's state at a time", |a, q| a.show(q));
    api.paged("tree", "An object's family at a time", |a, q| a.tree(q));
    api.paged("diff", "What changed in an object, and by whom", |a, q| a.diff(q));
    api.whole("blame", "Who last set each field of an object, or one field's history", |a, q| a.blame(q));
    api.whole("impact", "What deleting an object would do; it deletes nothing", |a, q| a.impact(q));
    api.whole("restore", "Manifests that bring back what was deleted; it applies nothing", |a, q| {
        a.restore(q)
    });
    api.paged("timeline", "What happened to a family, or what one identity did", |a, q| a.timeline(q));
    api.paged("stuck", "What hangs, grouped by cause", |a, q| a.stuck(q));
    api.paged("check", "All findings", |a, q| a.check(q));

    api.document.question::<SearchQuestion, Search>("search", "Find objects");
    api.document.links_to_next("search");
    api.route("search", get(search));

    api.document.answer::<Status>("status", "What is recorded, with gaps");
    api.route("status", get(async |State(app): State<Shared>| app.ask(|a| a.status()).await.map(Json)));
}

impl Api {
    pub(super) fn route(&mut self, name: &str, handler: MethodRouter<Shared>) {
        self.router = std::mem::take(&mut self.router).route(&format!("/{name}"), handler);
    }

    fn whole<Q: Question, A>(&mut self, name: &str, summary: &str, ask: Ask<Q, A>)
    where
        A: Serialize + JsonSchema + Send + 'static,
    {
        self.document.question::<Q, A>(name, summary);
        let handler = move |State(app): State<Shared>, Asked(question): Asked<Q>| async move {
            let question = question.bounded()?;
            app.ask(move |answers| Ok(Json(ask(answers, &question)?).into_response())).await
        };
        self.route(name, get(handler));
    }

    fn paged<Q: Question, A: Paged + JsonSchema>(&mut self, name: &str, summary: &str, ask: Ask<Q, A>) {
        self.document.question::<Q, A>(name, summary);
        self.document.pages(name, A::LIST);
        let handler = move |State(app): State<Shared>,
                            Asked(question): Asked<Q>,
                            Asked(paging): Asked<Paging>,
                            RawQuery(query): RawQuery| async move {
            let question = question.bounded()?;
            let cursor = match app.snapshots.resume::<A>(&paging)? {
                Some(cursor) => cursor,
                None => Arc::new(app.ask(move |answers| ask(answers, &question)).await?).into(),
            };
            let pager = app.clone();
            // Writing out a large answer takes long enough to hold up an async thread.
            app.ask(move |_| Ok(pager.snapshots.page(cursor, &paging, query.as_deref()))).await
        };
        self.route(name, get(handler));
    }
}

async fn search(
    State(app): State<Shared>,
    Asked(question): Asked<SearchQuestion>,
    RawQuery(query): RawQuery,
) -> Result<Response, HttpError> {
    let question = question.bounded()?;
    let found = app.ask(move |answers| answers.search(&question)).await?;
    let next = found.next_offset.map(|offset| link_to_next(query.as_deref(), "offset", &offset.to_string()));
    Ok((next, Json(found)).into_response())
}

pub(super) trait Question: DeserializeOwned + JsonSchema + Send + 'static {
    /// Within what a server is willing to work out.
    fn bounded(self) -> Result<Self, HttpError> {
        Ok(self)
    }
}

impl Question for ImpactQuestion {}
impl Question for RestoreQuestion {}

macro_rules! bounded_by {
    ($field:ident, $bound:ident: $($question:ty),*) => {$(
        impl Question for $question {
            fn bounded(self) -> Result<Self, HttpError> {
                Ok(Self { $field: self.$field.map($bound).transpose()?, ..self })
            }
        }
    )*};
}

bounded_by!(limit, bounded_limit: BlameQuestion, DiffQuestion, SearchQuestion, TimelineQuestion);
bounded_by!(stall_after, bounded_seconds: ExportQuestion, ObjectQuestion, SurveyQuestion);

fn bounded_limit(limit: u32) -> Result<u32, HttpError> {
    Ok(limit.min(MOST_ITEMS))
}

fn bounded_seconds(seconds: f64) -> Result<f64, HttpError> {
    match std::time::Duration::try_from_secs_f64(seconds) {
        Ok(_) => Ok(seconds),
        Err(_) => Err(HttpError::invalid("stallAfter must be a number of seconds, zero or more")),
    }
}
