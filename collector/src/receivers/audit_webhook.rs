//! Receives the batches of the API server's audit webhook backend.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use http::{StatusCode, header};
use kinquest_model::redact::Redactor;
use kinquest_model::{Journal, Record, Source, Span, Time};
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::claims::{Claims, Loss};
use super::intake::{Intake, Rejection};
use super::listener::Certified;
use super::{Credential, Metrics};
use crate::audit::{self, Decoded};

/// Together these stay within the 30 s that the API server waits for a reply.
const WAIT_FOR_ROOM: Duration = Duration::from_secs(5);
const COMMIT_WITHIN: Duration = Duration::from_secs(20);
/// The API server drops a batch that it cannot deliver for about this long, and does not tell us. So a
/// longer silence may be a quiet cluster, but cannot be vouched for.
const LONGEST_SILENCE: Duration = Duration::from_secs(60);

pub struct AuditWebhook {
    journal: Arc<dyn Journal>,
    redactor: Arc<Redactor>,
    token: Option<Credential>,
    intake: Intake,
    metrics: Metrics,
    claims: Claims,
    started: Time,
    /// How far the committed claims reach. It is held across a commit, so that they stay in order.
    covered_to: Mutex<Option<Time>>,
}

impl AuditWebhook {
    /// A caller needs the token, or a certificate from the listener's client authority.
    pub fn new(
        journal: Arc<dyn Journal>,
        redactor: Arc<Redactor>,
        token: Option<Credential>,
        max_body_bytes: u32,
        metrics: Metrics,
    ) -> AuditWebhook {
        metrics.expect_calls(Source::Audit);
        AuditWebhook {
            journal,
            redactor,
            token,
            intake: Intake::new(max_body_bytes, WAIT_FOR_ROOM),
            metrics,
            claims: Claims::new(Source::Audit, &[]),
            started: Time::now(),
            covered_to: Mutex::default(),
        }
    }

    /// Takes a POST at any path.
    pub fn router(self) -> Router {
        Router::new().fallback_service(post(answer).with_state(Arc::new(self)))
    }

    fn admits(&self, request: &Request) -> bool {
        let authorization =
            request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
        let bearer = authorization.and_then(|value| value.split_once(' '));
        let has_token = bearer.zip(self.token.as_ref()).is_some_and(|((scheme, presented), token)| {
            scheme.eq_ignore_ascii_case("bearer") && token.is(presented.trim())
        });
        has_token || request.extensions().get::<Certified>().is_some()
    }

    async fn receive(&self, body: Body) -> Result<(), Rejection> {
        let (body, redactor) = (self.intake.read(body).await?, Arc::clone(&self.redactor));
        let decoding = tokio::task::spawn_blocking(move || (audit::decode(&body.bytes, &redactor), body));
        // The body keeps its room until the commit, so that a slow disk pushes back on the sender.
        let (decoded, _body) = decoding.await.map_err(|_| unreadable("decoding failed"))?;
        let Decoded { records, earliest, latest, rejected } = decoded.map_err(unreadable)?;
        if rejected > 0 {
            self.metrics.records(Source::Audit, "lost", rejected);
            if latest.is_none() {
                return Err(unreadable("none of its items is an audit event"));
            }
            self.claims
                .note_loss(Span::instant(Time::now()), "the audit webhook could not read some records");
        }
        let Some((from, to)) = earliest.zip(latest) else { return Ok(()) };
        let committed = timeout(COMMIT_WITHIN, self.commit(records, Span::new(from, to))).await;
        committed.unwrap_or_else(|_| Err(unavailable("the store is not keeping up")))
    }

    async fn commit(&self, mut records: Vec<Record>, span: Span) -> Result<(), Rejection> {
        let mut covered_to = self.covered_to.lock().await;
        let loss = self.claims.take_loss();
        let (claims, reach) = self.claims_for(span, *covered_to, loss.as_ref());
        let (events, claimed) = (records.len() as u64, claims.len() as u64);
        records.extend(claims);
        let recorded =
            self.journal.commit(records.into()).await.map_err(unavailable)?.saturating_sub(claimed);
        *covered_to = reach;
        self.metrics.records(Source::Audit, "recorded", recorded);
        self.metrics.records(Source::Audit, "repeated", events.saturating_sub(recorded));
        Ok(())
    }

    /// The claims that a batch adds, and how far they then reach.
    fn claims_for(
        &self,
        batch: Span,
        covered_to: Option<Time>,
        loss: Option<&Loss>,
    ) -> (Vec<Record>, Option<Time>) {
        let mut claims = Vec::new();
        let resumed = loss.map_or(batch.from, |loss| loss.span.to.max(batch.from));
        let from = match covered_to {
            // A batch that was retried until we started says nothing of those that were given up on.
            None if batch.to < self.started => return (claims, None),
            None => {
                claims.extend(self.claims.sees(resumed.max(self.started)));
                resumed.max(self.started)
            }
            Some(end) if loss.is_none() && Span::new(end, resumed.max(end)).length() <= LONGEST_SILENCE => {
                end
            }
            Some(end) => {
                let span = Span::new(end.shifted(1), resumed.shifted(-1).max(end.shifted(1)));
                let reason =
                    loss.map_or("the audit webhook was sent nothing", |loss| &loss.reason).to_owned();
                claims.extend(self.claims.gap(&Loss { span, reason }));
                span.to.shifted(1)
            }
        };
        if batch.to > from {
            claims.push(self.claims.heartbeat(batch.to));
        }
        (claims, Some(from.max(batch.to)))
    }
}

async fn answer(State(webhook): State<Arc<AuditWebhook>>, request: Request) -> Response {
    if !webhook.admits(&request) {
        let message = "present the audit webhook's bearer token or a client certificate";
        return webhook
            .metrics
            .reply(Source::Audit, Err::<(), _>(Rejection::new(StatusCode::UNAUTHORIZED, message)));
    }
    // In a task of its own, so that a caller who hangs up cannot part a commit from its claims.
    let receiving = tokio::spawn(async move {
        let outcome = webhook.receive(request.into_body()).await;
        if let Err(Rejection { message, .. }) = &outcome {
            // The API server retries, but not for ever, and we cannot tell which batch came again.
            let reason = format!("the audit webhook refused a batch: {message}");
            webhook.claims.note_loss(Span::instant(Time::now()), &reason);
        }
        webhook.metrics.reply(Source::Audit, outcome)
    });
    receiving.await.unwrap_or_else(|_| unavailable("the collector is stopping").into_response())
}

fn unreadable(problem: impl ToString) -> Rejection {
    Rejection::new(
        StatusCode::BAD_REQUEST,
        format!("the body is not an audit EventList: {}", problem.to_string()),
    )
}

fn unavailable(problem: impl ToString) -> Rejection {
    Rejection::new(StatusCode::SERVICE_UNAVAILABLE, problem.to_string())
}
