//! A validating webhook that allows everything and notes who asked.
//!
//! A reply never waits for the disk: records cross a bounded queue to a writer, and what does not fit is
//! written down as a gap.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::response::Response;
use axum::routing::post;
use axum::{Json, Router};
use http::StatusCode;
use kinquest_model::redact::Redactor;
use kinquest_model::{Journal, Record, Source, Span, Time};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use super::claims::Claims;
use super::intake::{Intake, Rejection};
use super::review::Review;
use super::{Credential, Listener, Metrics};

pub(crate) const PATH: &str = "/witness/";
/// A review holds an object twice, and the API server takes objects of up to 3 MiB.
const MAX_BODY_BYTES: u32 = 8 << 20;
const WAIT_FOR_ROOM: Duration = Duration::from_millis(200);
pub(super) const QUEUE_LENGTH: usize = 8192;
/// Keeps the queue's memory in proportion to its length, whatever a review claims of its user.
const MAX_RECORD_BYTES: usize = 64 << 10;
const BATCH_LENGTH: usize = 512;
const HEARTBEAT_EVERY: Duration = Duration::from_secs(5);
/// After a review the watch shows its effect within moments, and coverage should soon reach past that.
const HEARTBEAT_AFTER_REVIEW: Duration = Duration::from_secs(1);
const PULSE: Duration = Duration::from_millis(500);
/// A process that stood still for this long has made the API server give up on any review meanwhile.
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

pub struct Witness {
    journal: Arc<dyn Journal>,
    desk: Desk,
    queued: mpsc::Receiver<Record>,
}

/// What answering a review needs.
struct Desk {
    secret: Credential,
    redactor: Arc<Redactor>,
    intake: Intake,
    metrics: Metrics,
    claims: Claims,
    queue: mpsc::Sender<Record>,
}

impl Witness {
    /// `namespaces` are those that it is registered for, or none for the whole cluster.
    pub fn new(
        journal: Arc<dyn Journal>,
        redactor: Arc<Redactor>,
        secret: Credential,
        namespaces: &[String],
        metrics: Metrics,
    ) -> Witness {
        metrics.expect_calls(Source::Witness);
        let (queue, queued) = mpsc::channel(QUEUE_LENGTH);
        let (intake, claims) =
            (Intake::new(MAX_BODY_BYTES, WAIT_FOR_ROOM), Claims::new(Source::Witness, namespaces));
        Witness { journal, desk: Desk { secret, redactor, intake, metrics, claims, queue }, queued }
    }

    /// Answers until `shutdown`, and returns once all that it witnessed is in the journal.
    pub async fn serve(self, listener: Listener, shutdown: CancellationToken) {
        self.run(|router| listener.serve(router, shutdown)).await;
    }

    pub(super) async fn run<F: Future<Output = ()>>(self, serve: impl FnOnce(Router) -> F) {
        let (desk, served) = (Arc::new(self.desk), CancellationToken::new());
        let serving = async {
            let router = Router::new().fallback_service(post(answer).with_state(Arc::clone(&desk)));
            tokio::select! {
                () = serve(router) => {}
                () = notice_pauses(&desk.claims) => {}
            }
            served.cancel();
        };
        tokio::join!(write(&*self.journal, &desk, self.queued, &served), serving);
    }
}

async fn answer(State(desk): State<Arc<Desk>>, request: Request) -> Response {
    let time = Time::now();
    let outcome = match request.uri().path().strip_prefix(PATH).is_some_and(|secret| desk.secret.is(secret)) {
        true => desk.review(request.into_body(), time).await.inspect_err(|refusal| {
            desk.lose(time, &format!("the witness refused a review: {}", refusal.message));
        }),
        false => Err(Rejection::new(
            StatusCode::UNAUTHORIZED,
            "the path must be /witness/ and the witness's secret",
        )),
    };
    desk.metrics.reply(Source::Witness, outcome)
}

impl Desk {
    async fn review(&self, body: Body, time: Time) -> Result<Json<Value>, Rejection> {
        let body = self.intake.read(body).await?;
        // The parser's message can quote the body, which may hold a Secret.
        let Review { request } = serde_json::from_slice(&body.bytes)
            .map_err(|_| Rejection::new(StatusCode::BAD_REQUEST, "the body is not an AdmissionReview"))?;
        if let Some(witnessed) = request.witnessed(time) {
            self.enqueue(witnessed.into(), time);
        }
        let response = json!({"uid": request.uid, "allowed": true});
        Ok(Json(
            json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}),
        ))
    }

    fn enqueue(&self, mut record: Record, time: Time) {
        self.redactor.record(&mut record);
        let mut encoded = Vec::new();
        if record.encode(&mut encoded).is_err() || encoded.len() > MAX_RECORD_BYTES {
            self.lose(time, "a review was too large for the witness to record");
        } else if self.queue.try_send(record).is_err() {
            self.lose(time, "the store did not keep up with the witness");
        } else {
            self.metrics.records(Source::Witness, "recorded", 1);
        }
    }

    fn lose(&self, time: Time, reason: &str) {
        self.claims.note_loss(Span::instant(time), reason);
        self.metrics.records(Source::Witness, "lost", 1);
    }
}

async fn notice_pauses(claims: &Claims) {
    loop {
        let (before, time) = (Instant::now(), Time::now());
        sleep(PULSE).await;
        if before.elapsed() > PULSE + LONGEST_PAUSE {
            claims.note_loss(Span::new(time, Time::now().max(time)), "the witness was not responding");
        }
    }
}

async fn write(
    journal: &dyn Journal,
    desk: &Desk,
    mut queued: mpsc::Receiver<Record>,
    served: &CancellationToken,
) {
    let mut records: Vec<Record> = desk.claims.sees(Time::now()).collect();
    let mut next_heartbeat = Instant::now();
    loop {
        let is_last = served.is_cancelled();
        if is_last || Instant::now() >= next_heartbeat {
            // Whatever was witnessed or lost by this time goes ahead of the claim that covers it.
            let time = Time::now();
            records.extend(std::iter::from_fn(|| queued.try_recv().ok()).take(QUEUE_LENGTH));
            if let Some(loss) = desk.claims.take_loss() {
                records.extend(desk.claims.gap(&loss));
            }
            records.push(desk.claims.heartbeat(time));
            next_heartbeat = Instant::now() + HEARTBEAT_EVERY;
        }
        let earliest = records.iter().map(Record::time).min();
        if let Some(earliest) = earliest
            && let Err(error) = journal.append(std::mem::take(&mut records).into()).await
        {
            tracing::warn!(%error, "cannot record what the witness saw");
            desk.claims.note_loss(Span::new(earliest, Time::now().max(earliest)), "the store failed");
        }
        if is_last {
            return;
        }
        tokio::select! {
            () = served.cancelled() => {}
            () = sleep_until(next_heartbeat) => {}
            _ = queued.recv_many(&mut records, BATCH_LENGTH) => {
                next_heartbeat = next_heartbeat.min(Instant::now() + HEARTBEAT_AFTER_REVIEW);
            }
        }
    }
}
